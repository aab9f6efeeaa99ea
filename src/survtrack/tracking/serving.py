"""A saved model as an MLflow model. It holds no code: MLflow loads it through this module, so the name must stay."""

import importlib.metadata
import json
import shutil
import tempfile
import warnings
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types import ParamSchema, ParamSpec

from survtrack.compose.gate.allowances import Allowances
from survtrack.core.errors import InputError
from survtrack.prepare.columns import as_frame
from survtrack.study.design.provenance import versions
from survtrack.study.results.saved_model import CARD_FILE, MODEL_FOLDER, PIPELINE_FILE, SavedModel
from survtrack.tracking.locations import without_credentials

_NOT_GIVEN = -1.0
_PINNED = ("numpy", "pandas", "scipy", "scikit-learn", "numba", "xgboost", "torch", "torch-geometric", "mlflow")


def save_mlflow_model(saved: SavedModel, destination: Path) -> None:
    """The signature has no input schema: MLflow's would refuse nulls, categoricals and integers for floats."""
    times = [_NOT_GIVEN] if saved.visits else saved.card.times
    params = [ParamSpec("times", "double", times, (-1,)), ParamSpec("time_unit", "string", "")]
    # A parameter must have a default, so 0 stands for none, unless it may be a landmark.
    params.append(ParamSpec("given", "double", _NOT_GIVEN if saved.visits else 0.0))
    params += [ParamSpec(name, "boolean", False) for name in Allowances.model_fields]
    pins = [f"{name}=={version.partition('+')[0]}" for name, version in versions().items() if name in _PINNED]
    # An example would be a real subject's row.
    warnings.filterwarnings("ignore", ".*An input example was not provided")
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
            signature=ModelSignature(params=ParamSchema(params)),
            pip_requirements=[*_own_requirement(), *pins],
        )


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
                given = None if params.get("given") == _NOT_GIVEN else params.get("given")
                table = model.subject_rows(table, given, unit)
                times = model.times_after(given, unit) if np.min(params.get("times", _NOT_GIVEN)) < 0 else times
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


def _own_requirement() -> list[str]:
    """Where this survtrack was installed from. Its bare name could fetch someone else's package from an index."""
    origin = json.loads(importlib.metadata.distribution("survtrack").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin:
        return [f"survtrack @ git+{without_credentials(origin['url'])}@{origin['vcs_info']['commit_id']}"]
    return [f"survtrack @ {without_credentials(origin['url'])}"] if origin else []
