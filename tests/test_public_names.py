"""Every public name is typed, and has a docstring with its parameters and an example that runs."""

import ast
import doctest
import inspect
from pathlib import Path

import numpy as np
import pytest
from sksurv.datasets import load_gbsg2

import survtrack as st
from survtrack.models.base import SurvivalModel
from survtrack.models.lightning.model import NetworkModel

MODEL_METHODS = ["fit", "predict", "predict_survival", "predict_rmst", "score"]


def is_ours(member):
    is_method = inspect.isfunction(member) or inspect.ismethod(member)
    return is_method and member.__module__.startswith("survtrack")


def own_methods(cls):
    members = {name: getattr(cls, name) for name in vars(cls) if not name.startswith("_")}
    return {f"{cls.__name__}.{name}": member for name, member in members.items() if is_ours(member)}


PUBLIC = {
    **{name: getattr(st, name) for name in st.__all__},
    **own_methods(st.Outcome),
    **own_methods(st.StudyResult),
    **own_methods(NetworkModel),
    **{f"SurvivalModel.{name}": getattr(SurvivalModel, name) for name in MODEL_METHODS},
    "SurvivalModel": SurvivalModel,
    "NetworkModel": NetworkModel,
}


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    X, data = load_gbsg2()
    y = st.Outcome.right_censored(data["time"], data["cens"], unit="days")
    study = {"models": "cox", "folds": 3, "trials": 0, "tracking.enabled": False}
    return {
        "st": st,
        "np": np,
        "X": X,
        "y": y,
        "FOLDER": st.run_study("gbsg2", tmp_path_factory.mktemp("a"), **study).folder,
    }


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", PUBLIC)
def test_its_example_runs(name, given):
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, dict(given), name, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.parametrize("name", [name for name in PUBLIC if name != "InputError"])
def test_its_parameters_are_described(name):
    parameters = set(inspect.signature(PUBLIC[name]).parameters) - {"self"}
    if name == "NetworkModel":
        parameters.remove("random_state")
    assert {parameter for parameter in parameters if f"{parameter}: " not in PUBLIC[name].__doc__} == set()


def test_type_checkers_see_every_name():
    imports = [node for node in ast.walk(ast.parse(Path(st.__file__).read_text())) if isinstance(node, ast.ImportFrom)]
    seen = {alias.asname: node.module for node in imports for alias in node.names if alias.asname}
    assert seen == {name: getattr(st, name).__module__ for name in st.__all__}
