"""Models that the catalog does not list: those named by an import path or an entry point, and objects."""

import copy
import importlib.metadata
import inspect
import pkgutil
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor

from survtrack.compose.pipeline import Pipeline
from survtrack.core.errors import InputError
from survtrack.core.user_code import is_ours, look_in
from survtrack.models.base import SurvivalModel
from survtrack.models.own.elsewhere import Elsewhere
from survtrack.models.own.identity import identity_of, is_plain
from survtrack.models.own.scikit import ScikitModel

ENTRY_POINTS = "survtrack.models"
ELSEWHERE = "predictions"

# A config is text, so an object that no text describes waits here, under the name that the config has for it.
_objects: dict[str, SurvivalModel] = {}


def plugged_in() -> dict[str, str]:
    """The import path of each model that an installed package offers."""
    return {point.name: point.value for point in importlib.metadata.entry_points(group=ENTRY_POINTS)}


def import_path(name: str) -> str | None:
    return name if ":" in name else plugged_in().get(name)


def own_model(name: str) -> SurvivalModel | None:
    """A new, unfitted one. None if `name` names nothing."""
    if name == ELSEWHERE:
        return Elsewhere()
    if name in _objects:
        return clone(_objects[name])
    if "@" in name:
        raise InputError(
            f"{name.partition('@')[0]} was an object in the Python session that ran the study. "
            "Put it in a module, and run the study with its import path, as in my_models:pipeline."
        )
    path = import_path(name)
    return as_model(_imported(path)) if path else None


def as_model(given: Any) -> SurvivalModel:
    """An unfitted copy of an estimator, or one made by a class or a function."""
    _refuse_bare_module(given)
    if inspect.isfunction(given) or (isinstance(given, type) and issubclass(given, BaseEstimator)):
        try:
            inspect.signature(given).bind()
        except TypeError as error:
            raise InputError(f"{given.__name__} needs arguments ({error}). Give each a default.") from None
        given = given()
        _refuse_bare_module(given)
    if isinstance(given, SurvivalModel):
        _check_subclass(given)
        return clone(given)
    if not (isinstance(given, BaseEstimator) and hasattr(given, "predict")):
        name = getattr(given, "__name__", type(given).__name__)
        raise InputError(
            f"{name} is no model. Give a subclass of st.SurvivalModel or st.LightningModel, "
            "or a scikit-survival estimator or pipeline."
        )
    if is_classifier(given) or (is_regressor(given) and type(given).__module__.startswith("sklearn.")):
        raise InputError(f"This {type(given).__name__} does not learn from censored times. Use a survival estimator.")
    return ScikitModel(estimator=clone(given))


def as_settings(given: Any, catalog: Mapping[str, str]) -> dict[str, Any]:
    """A config's settings for an object. What it sets is fixed, and so is not searched."""
    if isinstance(given, type) or inspect.isfunction(given):
        if path := _lasting_path(given):
            return {"model": _catalog_name(path, catalog), "params": {}}
        given = as_model(given)
    if isinstance(given, Pipeline):
        return _pipeline_settings(given, catalog)
    model = as_model(given)
    changed = _changed_params(given)
    plain = {name: value for name, value in changed.items() if is_plain(value)}
    path = _lasting_path(type(given))
    if path and len(plain) == len(changed):
        return {"model": _catalog_name(path, catalog), "params": copy.deepcopy(plain)}
    name = f"{type(given).__name__}@{identity_of(model).hash[:8]}"
    _objects[name] = model
    return {"model": name, "params": {key: value for key, value in plain.items() if key in model.get_params()}}


def _pipeline_settings(pipeline: Pipeline, catalog: Mapping[str, str]) -> dict[str, Any]:
    """A study makes a pipeline of its own, from the same steps."""
    last = pipeline.model
    own = as_settings(last.estimator if isinstance(last, ScikitModel) else last, catalog)
    params = own["params"] | ({} if pipeline.random_state is None else {"random_state": pipeline.random_state})
    for name, step in [("preparer", pipeline.preparer), *pipeline.selectors]:
        params |= {f"{name}__{key}": value for key, value in _changed_params(step).items()}
    name = "+".join([*dict(pipeline.selectors), own["model"]])
    columns = {"formula": pipeline.formula, "features": list(pipeline.features), "strata": pipeline.strata}
    return {"model": name, "params": params} | {key: value for key, value in columns.items() if value}


def _catalog_name(path: str, catalog: Mapping[str, str]) -> str:
    return next((name for name, listed in catalog.items() if listed == path), path)


def _lasting_path(definition: Any) -> str | None:
    """The import path by which another process would find it."""
    module = definition.__module__
    is_found = getattr(sys.modules.get(module), definition.__qualname__, None) is definition
    return f"{module}:{definition.__qualname__}" if is_found and module != "__main__" else None


def _changed_params(estimator: BaseEstimator) -> dict[str, Any]:
    defaults = inspect.signature(type(estimator)).parameters
    values = {name: getattr(estimator, name) for name in defaults if name in vars(estimator)}
    return {name: value for name, value in values.items() if repr(value) != repr(defaults[name].default)}


def _imported(path: str) -> Any:
    look_in(Path.cwd())
    try:
        found = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(
            f"{path} cannot be imported ({error}). Write it as module:Name, and have the module installed, "
            "in the working directory, or beside the study file."
        ) from None
    # It is about to be called, and trust in a package does not reach what that only imports.
    if inspect.isfunction(found) and found.__module__.partition(".")[0] != re.split(r"[.:]", path)[0]:
        raise InputError(f"{path} is defined in another package. Name it as {found.__module__}:{found.__qualname__}.")
    return found


def _refuse_bare_module(given: Any) -> None:
    cls = given if isinstance(given, type) else type(given)
    if any(base.__name__ == "LightningModule" for base in cls.__mro__):
        raise InputError(f"{cls.__name__} needs an adapter: a subclass of st.LightningModel whose `build` returns it.")


def _check_subclass(model: SurvivalModel) -> None:
    cls = type(model)
    if is_ours(cls.__module__):
        return
    if set(model.get_params(deep=False)) != set(cls.stored_parameters()):
        raise InputError(f"{cls.__name__} has its own __init__. Declare parameters as attributes: `depth: int = 3`.")
    if cls._fit is SurvivalModel._fit:
        raise InputError(f"{cls.__name__} must write `_fit(data)` and `_survival(features, times)`, and leave `fit`.")
