import importlib
import shutil
import sys
from pathlib import Path

import pytest

from tests.helpers import cohort_table


@pytest.fixture(autouse=True)
def users_folder(monkeypatch):
    shutil.copy(Path(__file__).with_name("my_models.py"), "my_models.py")
    cohort_table(150).to_csv("cohort.csv", index=False)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delenv("SURVTRACK_TRUST", raising=False)
    yield
    for name in [name for name in sys.modules if name.startswith("my_")]:
        del sys.modules[name]


@pytest.fixture
def my_models():
    sys.path.append(str(Path.cwd()))
    return importlib.import_module("my_models")
