"""A command loads only what it uses."""

import subprocess
import sys

import survtrack as st
from tests.helpers import cohort_table

# A deferred module has its name in sys.modules from the start, so each library is known by one of its own modules.
SCIPY_STATS = "scipy.stats.distributions"


def python(code, *arguments):
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True).stdout


def loaded_by(*arguments):
    code = "import sys; from survtrack.cli.main import main; assert main() == 0; print(*sys.modules)"
    return set(python(code, *arguments).splitlines()[-1].split())


def test_inspect_and_predict_load_little(monkeypatch):
    monkeypatch.setattr("survtrack.workflows.run.SECTIONS", ())
    cohort_table().to_csv("cohort.csv", index=False)
    unused = {SCIPY_STATS, "clevercsv", "chardet", "matplotlib", "mlflow", "optuna", "torch"}
    assert not loaded_by("inspect", "cohort.csv") & {*unused, "numba", "sklearn"}
    st.run_study("cohort.csv", "out", models="cox", folds=2, trials=0, tracking={"enabled": False}, progress=False)
    assert not loaded_by("predict", "out", "cohort.csv", "--times=1", "--out=predicted.csv") & unused


def test_a_deferred_module_serves_as_the_module():
    code = f"""
import pickle, sys
from survtrack.cli.process import tune_process
tune_process()
import scipy.stats
from scipy import stats
print({SCIPY_STATS!r} in sys.modules)
from scipy.stats.contingency import margins
print(stats.norm is scipy.stats.norm, "norm" in dir(stats), pickle.loads(pickle.dumps(stats)) is scipy.stats)
"""
    assert python(code).split() == ["False", "True", "True", "True"]
