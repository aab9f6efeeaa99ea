"""The chosen pipeline on disk, and the one way in which it turns raw columns into a table of predictions."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd
from numpy.typing import ArrayLike

from survtrack.compose.pipeline import Pipeline
from survtrack.core import storage
from survtrack.core.arrays import Floats, as_times
from survtrack.core.errors import InputError, listed, suggestion
from survtrack.core.files import write_whole
from survtrack.core.units import DAYS_IN, conversion
from survtrack.data.recipe import Recipe
from survtrack.prepare.columns import labels, level_codes
from survtrack.study.results import at_times

MODEL_FOLDER = "model"
_PIPELINE, _CARD = "model.npz", "model.json"


@dataclass(frozen=True, eq=False)
class SavedModel:
    """`card` is the readable part: the model's name, its tuned settings, the id column and default times."""

    pipeline: Pipeline
    card: dict[str, Any]

    @classmethod
    def load(cls, folder: Path) -> Self:
        """From a results folder, or its `model` folder."""
        for place in (folder / MODEL_FOLDER, folder):
            if (place / _PIPELINE).is_file():
                saved = cls(storage.load(place / _PIPELINE, Pipeline), json.loads((place / _CARD).read_bytes()))
                if recipe := saved.card.get("recipe"):
                    saved.pipeline.read_by(Recipe.parsed(recipe, "The model's recipe"))
                return saved
        raise InputError(f"{folder} holds no saved model. Give the --out folder of a study that has finished.")

    def save(self, folder: Path) -> None:
        write_whole(folder / _CARD, json.dumps({"format": storage.FORMAT_VERSION} | self.card, indent=2) + "\n")
        write_whole(folder / _PIPELINE, storage.to_bytes(self.pipeline))

    def predict(self, table: pd.DataFrame, times: ArrayLike, unit: str | None = None) -> pd.DataFrame:
        """Risk, and survival at `times`, which are in `unit` or else in the model's own."""
        own_times, features = self.own_times(times, unit), self.pipeline.prepare(table)
        predicted = at_times("survival", as_times(times), self.pipeline.survival(features, own_times))
        predicted.insert(0, "risk", self.pipeline.predict(features))
        return predicted.assign(**self.pipeline.extra_predictions(features))

    def own_times(self, times: ArrayLike, unit: str | None) -> Floats:
        asked, own_unit = as_times(times), self.pipeline.time_unit_
        if unit and unit not in DAYS_IN:
            raise InputError(f"{unit!r} is no unit of time. {suggestion(unit, list(DAYS_IN))}")
        if unit and not own_unit:
            raise InputError("The study was run without --time-unit, so times cannot be converted. Give no unit.")
        factor = conversion(unit, own_unit) if unit and own_unit else 1.0
        if asked.max() * factor > self.pipeline.follow_up_:
            raise InputError(
                f"Time {asked.max():g} is past the training follow-up, which ends at "
                f"{self.pipeline.follow_up_ / factor:g} {unit or own_unit or 'in the unit of the training table'}. "
                "Ask for earlier times."
            )
        return asked * factor

    def unseen_levels(self, table: pd.DataFrame) -> list[str]:
        """A note for each column that holds a level which training did not."""
        return [
            f"Column {name!r}: {listed(map(repr, unseen))} was not in training and counts as {levels[0]!r}."
            for name, levels in self.pipeline.preparer_.levels_.items()
            if (unseen := sorted(set(labels(table[name])[level_codes(table[name], levels) < 0])))
        ]
