import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from survtrack import InputError, make_model
from survtrack.compose.catalog import MODELS, SELECTORS
from survtrack.core.curve import SurvivalCurve
from survtrack.core.output.writing import csv_text
from survtrack.core.stored import Storable, Stored
from survtrack.core.trust import trusting
from survtrack.storage import archive, kinds
from survtrack.storage.migrations import MIGRATIONS
from tests.helpers import simulate

SAVED = Path("saved.npz")


def save_document(value, version=archive.FORMAT_VERSION):
    np.savez(SAVED, document=np.frombuffer(json.dumps({"format": version, "value": value}).encode(), np.uint8))


def test_nested_values_come_back():
    curve = SurvivalCurve(np.array([1.0]), np.array([2.0]), np.array([0.5]))
    SAVED.write_bytes(archive.to_bytes({1: (None, "é", np.inf), "curves": [curve]}))
    loaded = archive.load(SAVED, dict)
    assert loaded[1] == (None, "é", np.inf)
    assert loaded["curves"][0].survival([1.5]).tolist() == [0.75]


@pytest.mark.parametrize(
    "node", [{"class": "pathlib:Path", "state": {}}, {"kind": "pathlib:Path", "version": 1, "params": {}, "state": {}}]
)
def test_only_listed_kinds_and_trusted_models_are_built(node):
    save_document(node)
    with pytest.raises(InputError, match="damaged" if "class" in node else "--trust pathlib.Path"):
        archive.load(SAVED, object)
    with trusting("pathlib"), pytest.raises(InputError, match="damaged"):
        archive.load(SAVED, object)


def test_no_module_or_class_name_is_stored():
    content = archive.to_bytes(make_model("univariate+auto").fit(*simulate(80)))
    assert not re.search(rb"survtrack|Pipeline|DenseLinear", content)


def test_every_storable_class_has_one_tag():
    paths = kinds.paths()
    assert len(set(paths.values())) == len(paths) == len(kinds._PARTS) + len(MODELS) + len(SELECTORS)
    assert [kinds.tag_of(kinds.class_of(tag)) for tag in paths] == list(paths)


@dataclass
class Moved(Storable):
    """`SurvivalCurve` as a later release might have it: elsewhere, and with an attribute renamed."""

    left: np.ndarray
    right: np.ndarray
    remaining: np.ndarray


@pytest.fixture
def moved(monkeypatch):
    SAVED.write_bytes(archive.to_bytes(SurvivalCurve(np.array([1.0]), np.array([2.0]), np.array([0.4]))))
    monkeypatch.setitem(kinds._PARTS, "survival_curve", f"{__name__}:Moved")


def test_a_renamed_attribute_is_refused_on_loading_until_it_keeps_its_key(moved, monkeypatch):
    with pytest.raises(InputError, match="survival_curve lacks remaining"):
        archive.load(SAVED, Moved)
    monkeypatch.setattr(Moved, "stored", Stored(after="remaining"))
    assert archive.load(SAVED, Moved).remaining.tolist() == [0.4]


def test_a_migration_runs_once_and_an_earlier_release_refuses_its_result(moved, monkeypatch):
    def as_percent(record):
        record.state["remaining"] = 100 * record.state.pop("after")

    monkeypatch.setitem(MIGRATIONS, "survival_curve", [as_percent])
    SAVED.write_bytes(archive.to_bytes(archive.load(SAVED, Moved)))
    assert archive.load(SAVED, Moved).remaining.tolist() == [40]
    monkeypatch.delitem(MIGRATIONS, "survival_curve")
    with pytest.raises(InputError, match=r"version 2\. Upgrade"):
        archive.load(SAVED, Moved)


def test_an_attribute_that_is_not_declared_is_not_silently_lost():
    model = make_model("cox").fit(*simulate(80))
    model.extra_ = 1
    with pytest.raises(TypeError, match="should not have extra_"):
        archive.to_bytes(model)


def test_a_later_format_asks_for_an_upgrade():
    save_document(1, archive.FORMAT_VERSION + 1)
    with pytest.raises(InputError, match="Upgrade"):
        archive.load(SAVED, int)


def test_a_cut_file_is_named():
    SAVED.write_bytes(archive.to_bytes([np.ones(100)])[:-50])
    with pytest.raises(InputError, match=r"saved\.npz is damaged"):
        archive.load(SAVED, list)


def test_text_in_a_csv_is_never_a_formula():
    text = csv_text(pd.DataFrame({"=name": ["=1+1", "@a", "-5", "ok"], "x": [-1.0, 2, 3, 4]}))
    assert text == "'=name,x\n'=1+1,-1.0\n'@a,2.0\n-5,3.0\nok,4.0\n"
