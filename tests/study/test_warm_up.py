import joblib
import psutil
import pytest

from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from survtrack.study.running import warm_up


@pytest.fixture
def mark(tmp_path, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    monkeypatch.setattr(warm_up, "_mark", lambda: tmp_path / "compiled")
    return tmp_path / "compiled"


def helpers_during(**settings):
    before = set(psutil.Process().children())
    with warm_up.compiling_aside(make_plan(load_config("veterans", settings))):
        started = set(psutil.Process().children()) - before
    assert not any(helper.is_running() for helper in started)
    return len(started)


def test_the_forest_is_compiled_aside_once_and_only_on_a_spare_core(mark):
    assert helpers_during(models="auto") == 1
    assert helpers_during(models="auto", jobs=1) == 0
    assert helpers_during(models="cox") == 0
    warm_up._compile_forest()
    assert helpers_during(models="auto") == 0
