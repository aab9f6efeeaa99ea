"""Use a study's saved model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
from numpy.typing import ArrayLike

from survtrack.cohort.config import DataConfig
from survtrack.cohort.reading import read_subjects
from survtrack.cohort.recipe import Recipe
from survtrack.cohort.visits.followed import Followed
from survtrack.cohort.visits.reading import read_followed
from survtrack.compose.gate.allowances import Allowances
from survtrack.compose.gate.rows import remedy
from survtrack.compose.pipeline import Pipeline
from survtrack.core.arrays import Array, as_times
from survtrack.core.errors import InputError
from survtrack.core.output.writing import csv_text, write_whole
from survtrack.core.trust import trusting
from survtrack.study.results.compared_models import model_folder
from survtrack.study.results.destinations import check_out, is_predictions
from survtrack.study.results.events import Events
from survtrack.study.results.further_columns import FurtherColumns
from survtrack.study.results.reading import study_config
from survtrack.study.results.saved_model import Predicted, SavedModel, incidence_prefixes


def load_model(
    folder: str | Path,
    *,
    model: str | None = None,
    standardise: bool = False,
    allow_shift: bool = False,
    fill_missing: bool = False,
    trust: str | Sequence[str] = (),
) -> Pipeline:
    """Load a study's saved model. It takes the raw columns, and raises `InputError` for rows unlike training's.

    Args:
        folder: A results folder, or a model's folder within one.
        model: The label of any model that the study compared. By default, the chosen one.
        standardise: Scale each gene within the table that is given, as another platform needs.
        allow_shift: Go on although values lie far from those of training.
        fill_missing: Impute the model's columns that the table lacks or leaves empty.
        trust: For a model that is not survtrack's own, the packages whose code it may run.

    Example:
        >>> st.load_model(FOLDER).predict_survival(X[:1], [1825]).round(2)
        array([[0.47]])
    """
    allowed = Allowances(standardise=standardise, allow_shift=allow_shift, fill_missing=fill_missing)
    with trusting(trust):
        return SavedModel.load(model_folder(Path(folder), model), allowed).pipeline


def write_predictions(
    folder: Path,
    data: DataConfig,
    times: ArrayLike,
    allowed: Allowances,
    out: Path,
    given: float | None = None,
    further: FurtherColumns | None = None,
) -> Predicted:
    """Each subject's id, risk and curves. `times` and `given` are in any `data.time_unit`, else the model's."""
    check_out(out, is_predictions, data.model_dump(), study_config(folder))
    saved = SavedModel.load(folder, allowed)
    saved.own_clock(as_times(times, "--times"), data.time_unit, given)
    if further:
        further.check(saved, given)
    unit = data.time_unit or saved.pipeline.time_unit_ or "the unit of the training table"
    notes = [f"Model {saved.card.model}; times are in {unit}."]
    if causes := saved.pipeline.causes_:
        columns = zip(incidence_prefixes(causes), Events(causes).names, strict=True)
        risks = "; ".join(f"{prefix}_T is the risk of {name} by T" for prefix, name in columns)
        notes.append(f"{risks}; survival_T is the chance of none of these.")
    if given is not None:
        notes.append(f"Each subject is taken to be event-free at {given:g}. Times still count from time zero.")
    ids, table = read_new_subjects(saved.pipeline, saved.card.recipe, data, notes)
    if followed := read_new_visits(saved.card.recipe, data, ids, table, notes):
        table = followed.everyone_at(saved.landmark(given, data.time_unit))
        notes.append(f"Visits after {given:g} are not used.")
    try:
        predicted = saved.predict(table, times, data.time_unit, given)
    except InputError as error:
        raise InputError(f"{data.table}: {error}") from None
    if further:
        predicted = further.added_to(predicted, saved, table, as_times(times), data.time_unit)
    predicted.table.insert(0, "id", ids)
    write_whole(out, csv_text(predicted.table))
    notes += predicted.notes
    problems = predicted.table["problem"]
    if count := (problems != "").sum():
        note = f"{count:,} of {len(ids):,} rows get no prediction, and their `problem` says why. {remedy(problems)}"
        notes.append(note.strip())
    return replace(predicted, notes=notes)


def read_new_visits(
    recipe: Recipe | None, data: DataConfig, ids: Array, subjects: pd.DataFrame, notes: list[str]
) -> Followed | None:
    """None for a model that was trained without visits."""
    if recipe and recipe.visits:
        return read_followed(data, recipe, ids, subjects, notes)
    if data.uses_history:
        raise InputError("The model was trained without visits. Leave out --history and --visit-time.")
    return None


def read_new_subjects(
    model: Pipeline, recipe: Recipe | None, data: DataConfig, notes: list[str]
) -> tuple[Array, pd.DataFrame]:
    """A model that was not trained from a file has no recipe, but still knows which columns hold labels."""
    levels = {name: category.labels for name, category in model.preparer_.categories_.items()}
    return read_subjects(data, recipe or Recipe(levels=levels), notes)
