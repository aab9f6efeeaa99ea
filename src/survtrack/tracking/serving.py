"""A saved model as an MLflow model. MLflow loads it through this module, so the name must stay."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import Model

from survtrack.compose.gate.allowances import Allowances
from survtrack.core.errors import InputError
from survtrack.core.output.writing import write_whole
from survtrack.prepare.columns import as_frame
from survtrack.storage.needs import needs_of
from survtrack.study.results.saved_model import CARD_FILE, MODEL_FOLDER, PIPELINE_FILE, SavedModel
from survtrack.tracking.packaging import own_wheel, pinned_libraries
from survtrack.tracking.signature import NOT_GIVEN, input_example, model_signature


def save_mlflow_model(saved: SavedModel, destination: Path, description: Model | None = None) -> None:
    """The folder holds all that another machine needs to make the model's environment."""
    example = None if saved.visits else input_example(saved)
    wheel = own_wheel()
    needs = needs_of(saved.file)
    with tempfile.TemporaryDirectory() as scratch:
        # The model's folder may hold the user's files too.
        files = Path(scratch, MODEL_FOLDER)
        files.mkdir()
        for name in (PIPELINE_FILE, CARD_FILE):
            shutil.copyfile(saved.file.with_name(name), files / name)
        mlflow.pyfunc.save_model(
            str(destination),
            loader_module=__name__,
            data_path=str(files),
            mlflow_model=description,
            signature=model_signature(saved, None if example is None else _answer(saved, example)),
            input_example=example,
            pip_requirements=list(dict.fromkeys([wheel.path, *pinned_libraries(), *needs.requirements])),
            code_paths=needs.copy_code(Path(scratch, "code")) or None,
            # For whoever serves the model to read. Only they can grant the trust.
            metadata={"needs_trust": ",".join(needs.trusted)} if needs.trusted else None,
            # MLflow would otherwise take the lock file of any uv project in the working directory.
            uv_project_path=scratch,
        )
    write_whole(destination / wheel.path, wheel.content)


def _answer(saved: SavedModel, example: pd.DataFrame) -> pd.DataFrame | None:
    """None if the gate refuses the example, which must not keep a model from being logged."""
    try:
        return ServedModel(saved).predict(example, {"allow_shift": True})
    except MlflowException:
        return None


class ServedModel:
    def __init__(self, saved: SavedModel) -> None:
        self.saved = saved

    def predict(self, subjects: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        params = params or {}
        card = self.saved.card
        allowed = Allowances.model_validate({name: params[name] for name in Allowances.model_fields if name in params})
        try:
            table = as_frame(subjects, self.saved.pipeline.preparer_.columns_)
            if isinstance(subjects, list | dict):
                # MLflow's `inputs` format wraps each value in an array.
                table = table.map(lambda value: np.asarray(value).item())
            model = self.saved.allowing(allowed)
            times = params.get("times", card.times)
            unit = params.get("time_unit")
            given = params.get("given") or None
            if model.visits:
                given = None if params.get("given") == NOT_GIVEN else params.get("given")
                table = model.subject_rows(table, given, unit)
                times = model.times_after(given, unit) if np.min(params.get("times", NOT_GIVEN)) < 0 else times
            predicted = model.predict(table, times, unit, given).table
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        if card.id_column in table:
            predicted.insert(0, "id", table[card.id_column].to_numpy())
        if (predicted["problem"] != "").any():
            # JSON has no NaN.
            return predicted.astype(object).where(predicted.notna(), None)
        return predicted


def _load_pyfunc(path: str) -> ServedModel:
    return ServedModel(SavedModel.load(Path(path)))
