"""Use a study's saved model."""

import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from numpy.typing import ArrayLike

from survtrack.compose.pipeline import Pipeline
from survtrack.core import storage
from survtrack.core.arrays import as_times
from survtrack.core.errors import InputError, listed
from survtrack.core.units import conversion
from survtrack.data.config import DataConfig
from survtrack.data.reading import read_subjects
from survtrack.prepare.columns import labels
from survtrack.study.folder import MODEL_CARD, MODEL_FILE
from survtrack.study.results import at_times


@dataclass(frozen=True, eq=False)
class Predicted:
    table: pd.DataFrame
    notes: list[str]


def load_model(folder: str | Path) -> Pipeline:
    """The chosen pipeline of a results folder, or of its `model` folder. It takes the raw columns."""
    return storage.load(_model_folder(Path(folder)) / MODEL_FILE.name, Pipeline)


def predict_table(folder: Path, data: DataConfig, times: ArrayLike) -> Predicted:
    """Each subject's id, risk and survival. `times` are in `data.time_unit` if given, else the model's."""
    model = load_model(folder)
    card = json.loads((_model_folder(folder) / MODEL_CARD.name).read_bytes())
    asked = as_times(times, "--times")
    if data.time_unit and not model.time_unit_:
        raise InputError("The study was run without --time-unit, so times cannot be converted. Leave it out.")
    unit = data.time_unit or model.time_unit_
    factor = conversion(unit, model.time_unit_) if unit and model.time_unit_ else 1.0
    if asked.max() * factor > model.follow_up_:
        raise InputError(
            f"Time {asked.max():g} is past the training follow-up, which ends at {model.follow_up_ / factor:g} "
            f"{unit or 'in the unit of the training table'}. Ask for earlier --times."
        )
    notes = [f"Model {card['model']}; times are in {unit or 'the unit of the training table'}."]
    data = data.model_copy(update={"id": data.id or card["id_column"] or "id"})
    ids, table = read_subjects(data, model.preparer_.levels_, notes)
    try:
        features = model.prepare(table)
    except InputError as error:
        raise InputError(f"{data.table}: {error}") from None
    for name, levels in model.preparer_.levels_.items():
        if unseen := sorted(set(labels(table[name])) - set(levels)):
            notes.append(
                f"Column {name!r}: {listed(map(repr, unseen))} was not in training and counts as {levels[0]!r}."
            )
    survival = at_times("survival", asked, model.survival(features, asked * factor))
    return Predicted(
        pd.DataFrame({"id": ids, "risk": model.predict(features)})
        .join(survival)
        .assign(**model.extra_predictions(features)),
        notes,
    )


def _model_folder(folder: Path) -> Path:
    for place in (folder / MODEL_FILE.parent, folder):
        if (place / MODEL_FILE.name).is_file():
            return place
    raise InputError(f"{folder} holds no saved model. Give the --out folder of a study that has finished.")
