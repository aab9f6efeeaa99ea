"""The chosen pipeline on disk, and the one way in which it turns raw columns into a table of predictions."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field, ValidationError

from survtrack.cohort.recipe import Recipe, VisitRecipe
from survtrack.cohort.visits.reading import followed_in
from survtrack.compose.gate.allowances import Allowances
from survtrack.compose.gate.gate import Admission, Gate
from survtrack.compose.gate.visits import admit_with_visits
from survtrack.compose.pipeline import Pipeline
from survtrack.core.arrays import Floats, as_times
from survtrack.core.errors import InputError
from survtrack.core.history import HISTORY
from survtrack.core.output.ownership import OwnedFolder
from survtrack.core.output.writing import file_hash
from survtrack.core.times.units import conversion
from survtrack.metrics.curves import Curves, at_times
from survtrack.models.cox.partial_likelihood import StepBaseline
from survtrack.storage import archive
from survtrack.storage.objects import storables_within

MODEL_FOLDER = "model"
PIPELINE_FILE = "model.npz"
CARD_FILE = "model.json"
_LEAST_CHANCE = 1e-8
_NO_CHANCE = "the model gives it no chance of being event-free at the given time"


class ModelCard(BaseModel):
    """The readable part of a saved model. `times` are those at which it answers if asked for none."""

    format: int = archive.FORMAT_VERSION
    model: str
    tuned: dict[str, Any] = {}
    id_column: str | None
    time_unit: str | None = None
    times: list[float] = Field(min_length=1)
    data_hash: str | None = None
    recipe: Recipe | None = None


@dataclass(frozen=True, eq=False)
class Predicted:
    """`table` has a row for each subject: a number in each column, or else a `problem`."""

    table: pd.DataFrame
    notes: list[str]


@dataclass(frozen=True, eq=False)
class SavedModel:
    """A pipeline behind its gate."""

    pipeline: Pipeline
    card: ModelCard
    gate: Gate
    file: Path

    @classmethod
    def load(cls, folder: Path, allowed: Allowances | None = None) -> Self:
        """From a results folder, or its `model` folder."""
        for place in (folder / MODEL_FOLDER, folder):
            if (place / PIPELINE_FILE).is_file():
                pipeline = archive.load(place / PIPELINE_FILE, Pipeline)
                card = _read_card(place / CARD_FILE)
                return cls(pipeline, card, pipeline.guard(card.recipe, allowed or Allowances()), place / PIPELINE_FILE)
        raise InputError(f"{folder} holds no saved model. Give the --out folder of a study that has finished.")

    @property
    def hash(self) -> str:
        return file_hash(self.file)[:16]

    def shareable_bytes(self, exact_at: ArrayLike) -> bytes:
        """Its file, for use elsewhere: any Cox baseline is pooled between the times `exact_at`, to hide subjects."""
        pipeline = archive.load(self.file, Pipeline)
        for part in storables_within(pipeline):
            if isinstance(part, StepBaseline):
                part.pool_steps(exact_at)
        return archive.to_bytes(pipeline)

    def shareable_copy(self, folder: Path) -> Self:
        """In an empty folder. At its own times, and with one kind of event, it predicts as this one does."""
        shutil.copyfile(self.file.with_name(CARD_FILE), folder / CARD_FILE)
        (folder / PIPELINE_FILE).write_bytes(self.shareable_bytes(self.card.times))
        return self.load(folder)

    def allowing(self, allowed: Allowances) -> Self:
        """The same model for one request, which leaves the gate as it is for others."""
        return replace(self, gate=replace(self.gate, allowed=allowed))

    @property
    def visits(self) -> VisitRecipe | None:
        """How it reads a subject's visits, if it predicts from them."""
        return self.card.recipe.visits if self.card.recipe else None

    def subject_rows(self, table: pd.DataFrame, given: float | None, unit: str | None) -> pd.DataFrame:
        """A model of visits takes a row for each visit, and makes of them one for each subject at the `given` time."""
        if not (self.card.recipe and self.visits) or HISTORY in table:
            return table
        return followed_in(table, self.card.recipe, unit).everyone_at(self.landmark(given, unit))

    def landmark(self, given: float | None, unit: str | None) -> float:
        """For a model of visits, the time of prediction in the model's unit."""
        if given is None:
            raise InputError("This model predicts from the visits up to some time. Say which with --given.")
        landmark = given * self._factor(unit)
        (self.visits or VisitRecipe()).check_landmark(landmark)
        return landmark

    def times_after(self, given: float | None, unit: str | None) -> Floats:
        """Those at which a model of visits answers if asked for none."""
        return (self.landmark(given, unit) + np.array(self.card.times)) / self._factor(unit)

    def predict(self, table: Any, times: ArrayLike, unit: str | None = None, given: float | None = None) -> Predicted:
        """Risk, and curves at `times`, which are in `unit` or else in the model's own.

        The curves are of someone who is still event-free at `given`, if there is one. A model of visits needs
        one, and reads the visits up to it.
        """
        times = as_times(times, unit=unit or self.pipeline.time_unit_)
        own_times, start = self.own_clock(times, unit, given)
        rows = self.subject_rows(table, given, unit)
        admitted = admit_with_visits(self.gate, rows) if self.visits else self.gate.admit(rows)
        if start is None:
            curves = self.pipeline.curves(admitted.features, own_times)
        else:
            curves, admitted = self._curves_given(admitted, own_times, start)
        predicted = curve_columns(replace(curves, times=times), self.pipeline.causes_)
        predicted.insert(0, "risk", self.pipeline.predict(admitted.features))
        predicted = predicted.assign(**self.pipeline.extra_predictions(admitted.features))
        predicted.loc[~admitted.is_usable] = np.nan
        return Predicted(predicted.assign(imputed=admitted.imputed, problem=admitted.problems), admitted.notes)

    def _curves_given(self, admitted: Admission, times: Floats, start: Floats) -> tuple[Curves, Admission]:
        """A subject who could not have got that far has a problem, and spoils no other row."""
        model = self.pipeline
        is_possible = model.survival(admitted.features, start)[:, 0] >= _LEAST_CHANCE
        incidences = np.full((len(is_possible), len(model.causes_ or [None]), len(times)), np.nan)
        if is_possible.any():
            incidences[is_possible] = model.incidences_given(admitted.features[is_possible], times, start)
        problems = np.where(admitted.is_usable & ~is_possible, _NO_CHANCE, admitted.problems)
        return Curves.of_causes(times, incidences), replace(admitted, problems=problems)

    def own_clock(self, times: ArrayLike, unit: str | None, given: float | None) -> tuple[Floats, Floats | None]:
        """The times as the pipeline counts them, and the one at which subjects are known to be event-free."""
        if self.visits is None:
            return self.own_times(times, unit), self.own_given(given, times, unit)
        factor = self._factor(unit)
        landmark = self.landmark(given, unit)
        ahead = as_times(times) * factor - landmark
        if ahead.min() <= 0 or not self.visits.reaches(ahead.max()):
            last = (landmark + (self.visits.window or 0.0)) / factor
            raise InputError(
                f"Times count from time zero, and from time {given:g} this model predicts up to {last:g}. Ask for "
                "times between the two."
            )
        return ahead, None

    def own_given(self, given: float | None, times: ArrayLike, unit: str | None) -> Floats | None:
        if given is None:
            return None
        check_given(given, as_times(times))
        return self.own_times([given], unit)

    def own_times(self, times: ArrayLike, unit: str | None) -> Floats:
        asked = as_times(times, unit=unit or self.pipeline.time_unit_)
        own_unit = self.pipeline.time_unit_
        factor = self._factor(unit)
        if asked.max() * factor > self.pipeline.follow_up_:
            raise InputError(
                f"Time {asked.max():g} is past the training follow-up, which ends at "
                f"{self.pipeline.follow_up_ / factor:g} {unit or own_unit or 'in the unit of the training table'}. "
                "Ask for earlier times."
            )
        return asked * factor

    def _factor(self, unit: str | None) -> float:
        own_unit = self.pipeline.time_unit_
        if unit and not own_unit:
            raise InputError("The study was run without --time-unit, so times cannot be converted. Give no unit.")
        return conversion(unit, own_unit) if unit and own_unit else 1.0


def check_given(given: float, times: Floats) -> None:
    if not np.isfinite(given) or given < 0:
        raise InputError(f"The given time must be a finite number, and not negative; got {given:g}.")
    if given >= times.max():
        raise InputError(
            f"Times count from time zero, and the last, {times.max():g}, is not after the given time, {given:g}. "
            "Give an earlier time, or ask for later ones."
        )


def curve_columns(curves: Curves, causes: Sequence[str] | None) -> pd.DataFrame:
    """survival_T, and where `causes` compete, incidence_T for the first and incidence_of_NAME_T for each other."""
    parts = [at_times("survival", curves.times, curves.survival)]
    if causes and curves.incidences is not None:
        for place, prefix in enumerate(incidence_prefixes(causes)):
            parts.append(at_times(prefix, curves.times, curves.incidences[:, place]))
    return pd.concat(parts, axis=1)


def incidence_prefixes(causes: Sequence[str]) -> list[str]:
    names = [re.sub(r"\W+", "_", cause) for cause in causes[1:]]
    if len(set(names)) < len(names):
        names = [f"{name}_{place}" for place, name in enumerate(names, start=1)]
    return ["incidence", *(f"incidence_of_{name}" for name in names)]


def save_model(pipeline: Pipeline, card: ModelCard, folder: OwnedFolder, place: str) -> list[str]:
    """Returns the names of the files."""
    files: dict[str, str | bytes] = {
        f"{place}/{CARD_FILE}": card.model_dump_json(indent=2) + "\n",
        f"{place}/{PIPELINE_FILE}": archive.to_bytes(pipeline),
    }
    folder.require_free(files)
    for name, content in files.items():
        folder.write(name, content)
    return list(files)


def _read_card(path: Path) -> ModelCard:
    remedy = "Restore it from a copy, or delete it and run the study's command again."
    try:
        card = ModelCard.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        raise InputError(f"{path} is missing. Restore it from a copy, or run the study's command again.") from None
    except ValidationError as error:
        first = error.errors()[0]
        cause = " ".join([*map(str, first["loc"]), first["msg"]])
        raise InputError(f"{path} is damaged ({cause}). {remedy}") from None
    archive.check_format(card.format, path)
    return card
