"""A model that was fitted outside a study, saved as a study saves its own."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from survtrack.compose.catalog import MODELS
from survtrack.compose.pipeline import Pipeline
from survtrack.core.errors import InputError
from survtrack.core.output.ownership import OwnedFolder
from survtrack.core.training import Features
from survtrack.core.user_code import is_ours
from survtrack.models.base import SurvivalModel
from survtrack.prepare.columns import as_frame
from survtrack.storage.round_trip import check_round_trip
from survtrack.study.results.manifest import MANIFEST
from survtrack.study.results.saved_model import MODEL_FOLDER, ModelCard, save_model

_DEFAULT_TIMES = np.array([0.25, 0.5, 0.75])


def save_single_model(model: SurvivalModel, folder: Path, X: Any) -> None:
    if (folder / MANIFEST).exists():
        raise InputError(f"{folder} holds a study, whose own model would be replaced. Give another folder.")
    # A copy, since saving must not change the caller's model.
    pipeline = copy.copy(model) if isinstance(model, Pipeline) else _as_pipeline(model, X)
    if X is not None:
        pipeline.learn_profile(as_frame(X, pipeline.preparer_.columns_))
    if not is_ours(type(pipeline.model).__module__) or pipeline.model.holds_foreign_objects:
        check_round_trip(pipeline, _central_subject(pipeline))
    # A model that was loaded goes on reading files as it did.
    recipe = pipeline._gate.recipe if pipeline._gate else None
    card = ModelCard(
        model=_name(pipeline.model),
        id_column=recipe.id if recipe else None,
        recipe=recipe,
        time_unit=model.time_unit_,
        times=np.quantile(model.knots_[1:], _DEFAULT_TIMES).tolist(),
    )
    files = OwnedFolder(folder)
    with files.locked():
        save_model(pipeline, card, files, MODEL_FOLDER)


def _as_pipeline(model: SurvivalModel, X: Any) -> Pipeline:
    """One with no selector, in the state that its own `fit` would have left."""
    pipeline = Pipeline(model=clone(model), preparer=clone(model.preparer_))
    centre = _central_subject(model)
    step = copy.copy(model.in_effect())
    step.__dict__.pop("preparer_", None)
    of_every_model = SurvivalModel.stored_state().keys
    pipeline.__dict__.update({name: value for name, value in vars(model).items() if name in of_every_model})
    pipeline.substitute_ = None
    pipeline.selectors_ = {}
    pipeline.kept_ = np.arange(len(centre.names))
    pipeline.kept_names_ = centre.names
    pipeline.model_ = step
    pipeline.median_risk_ = float(np.median(model.predict(centre if X is None else X)))
    return pipeline


def _central_subject(model: SurvivalModel) -> Features:
    blank = model.preparer_.blank_subject()
    return replace(blank, values=np.zeros_like(blank.values))


def _name(model: SurvivalModel) -> str:
    path = f"{type(model).__module__}:{type(model).__qualname__}"
    return next((name for name, listed in MODELS.items() if listed == path), type(model).__name__)
