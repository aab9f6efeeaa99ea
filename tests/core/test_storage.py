import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from survtrack import InputError
from survtrack.core import storage
from survtrack.core.curve import SurvivalCurve
from survtrack.core.output.writing import write_csv

SAVED = Path("saved.npz")


def save_document(value, version=storage.FORMAT_VERSION):
    np.savez(SAVED, document=np.frombuffer(json.dumps({"format": version, "value": value}).encode(), np.uint8))


def test_nested_values_come_back():
    curve = SurvivalCurve(np.array([1.0]), np.array([2.0]), np.array([0.5]))
    SAVED.write_bytes(storage.to_bytes({1: (None, "é", np.inf), "curves": [curve]}))
    loaded = storage.load(SAVED, dict)
    assert loaded[1] == (None, "é", np.inf)
    assert loaded["curves"][0].survival([1.5]).tolist() == [0.75]


@pytest.mark.parametrize("name", ["pathlib:Path", "survtrack.core.storage:Path"])
def test_only_storable_classes_are_built(name):
    save_document({"class": name, "state": {}})
    with pytest.raises(InputError, match="not one of survtrack's storable classes"):
        storage.load(SAVED, object)


def test_a_later_format_asks_for_an_upgrade():
    save_document(1, storage.FORMAT_VERSION + 1)
    with pytest.raises(InputError, match="Upgrade"):
        storage.load(SAVED, int)


def test_a_cut_file_is_named():
    SAVED.write_bytes(storage.to_bytes([np.ones(100)])[:-50])
    with pytest.raises(InputError, match=r"saved\.npz is damaged"):
        storage.load(SAVED, list)


def test_text_in_a_csv_is_never_a_formula():
    write_csv(Path("out.csv"), pd.DataFrame({"=name": ["=1+1", "@a", "-5", "ok"], "x": [-1.0, 2, 3, 4]}))
    assert Path("out.csv").read_text() == "'=name,x\n'=1+1,-1.0\n'@a,2.0\n-5,3.0\nok,4.0\n"
