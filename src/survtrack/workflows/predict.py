"""Use a study's saved model."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from numpy.typing import ArrayLike

from survtrack.compose.pipeline import Pipeline
from survtrack.core.arrays import as_times
from survtrack.core.errors import InputError
from survtrack.data.config import DataConfig
from survtrack.data.reading import read_subjects
from survtrack.study.saved_model import SavedModel


@dataclass(frozen=True, eq=False)
class Predicted:
    table: pd.DataFrame
    notes: list[str]


def load_model(folder: str | Path) -> Pipeline:
    """The chosen pipeline of a results folder, or of its `model` folder. It takes the raw columns."""
    return SavedModel.load(Path(folder)).pipeline


def predict_table(folder: Path, data: DataConfig, times: ArrayLike) -> Predicted:
    """Each subject's id, risk and survival. `times` are in `data.time_unit` if given, else the model's."""
    saved = SavedModel.load(folder)
    saved.own_times(as_times(times, "--times"), data.time_unit)
    unit = data.time_unit or saved.pipeline.time_unit_ or "the unit of the training table"
    notes = [f"Model {saved.card['model']}; times are in {unit}."]
    ids, table = read_subjects(data, saved.pipeline.preparer_.levels_, notes, saved.card.get("recipe"))
    try:
        predicted = saved.predict(table, times, data.time_unit)
    except InputError as error:
        raise InputError(f"{data.table}: {error}") from None
    predicted.insert(0, "id", ids)
    return Predicted(predicted, notes + saved.unseen_levels(table))
