"""Models and selectors by name."""

from collections.abc import Mapping
from typing import Any, TypeVar

from survtrack.compose.pipeline import Pipeline
from survtrack.core.discovery import modules_of
from survtrack.core.errors import InputError, suggestion
from survtrack.models.base import SurvivalModel
from survtrack.prepare.preparer import Preparer
from survtrack.selection.base import Selector

T = TypeVar("T")

_ENTRIES = {name: cls for module in modules_of("survtrack.compose.entries") for name, cls in module.ENTRIES.items()}
MODELS: dict[str, type[SurvivalModel]] = {n: cls for n, cls in _ENTRIES.items() if issubclass(cls, SurvivalModel)}
SELECTORS: dict[str, type[Selector]] = {n: cls for n, cls in _ENTRIES.items() if issubclass(cls, Selector)}


def make_model(name: str, **params: Any) -> SurvivalModel:
    """A model by its catalog name. Selectors go in front, as in `selector+model`."""
    if "+" in name or any("__" in key for key in params):
        return make_pipeline(name).set_params(**params)
    return _look_up(name, MODELS, "model").from_params(params)


def make_pipeline(name: str) -> Pipeline:
    *selectors, model = name.split("+")
    return Pipeline(
        model=_look_up(model, MODELS, "model")(),
        selectors=tuple((selector, _look_up(selector, SELECTORS, "selector")()) for selector in selectors),
        preparer=Preparer(),
    )


def _look_up(name: str, entries: Mapping[str, T], kind: str) -> T:
    if name not in entries:
        raise InputError(f"There is no {kind} {name!r}. {suggestion(name, list(entries))}")
    return entries[name]
