"""A saved model as an MLflow model. It holds no code: MLflow loads it through this module, so the name must stay."""

import importlib.metadata
import json
import warnings
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types import ParamSchema, ParamSpec

from survtrack.core.errors import InputError
from survtrack.study.saved_model import SavedModel
from survtrack.tracking.locations import without_credentials

_PINNED = ("numpy", "pandas", "scipy", "scikit-learn", "mlflow")


def save_mlflow_model(model_folder: Path, destination: Path) -> None:
    """The signature has no input schema: MLflow's would refuse nulls, categoricals and integers for floats."""
    times = SavedModel.load(model_folder).card["times"]
    params = ParamSchema([ParamSpec("times", "double", times, (-1,)), ParamSpec("time_unit", "string", "")])
    # An example would be a real subject's row.
    warnings.filterwarnings("ignore", ".*An input example was not provided")
    mlflow.pyfunc.save_model(
        str(destination),
        loader_module=__name__,
        data_path=str(model_folder),
        signature=ModelSignature(params=params),
        pip_requirements=[*_own_requirement(), *(f"{name}=={importlib.metadata.version(name)}" for name in _PINNED)],
    )


class ServedModel:
    def __init__(self, saved: SavedModel) -> None:
        self.saved = saved

    def predict(self, subjects: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        params = params or {}
        # MLflow's `inputs` format wraps each value in an array.
        is_table = isinstance(subjects, pd.DataFrame)
        table = subjects if is_table else pd.DataFrame(subjects).map(lambda value: np.asarray(value).item())
        try:
            predicted = self.saved.predict(
                table, params.get("times", self.saved.card["times"]), params.get("time_unit")
            )
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        if self.saved.card["id_column"] in table:
            predicted.insert(0, "id", table[self.saved.card["id_column"]].to_numpy())
        return predicted


def _load_pyfunc(path: str) -> ServedModel:
    return ServedModel(SavedModel.load(Path(path)))


def _own_requirement() -> list[str]:
    """Where this survtrack was installed from. Its bare name could fetch someone else's package from an index."""
    origin = json.loads(importlib.metadata.distribution("survtrack").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin:
        return [f"survtrack @ git+{without_credentials(origin['url'])}@{origin['vcs_info']['commit_id']}"]
    return [f"survtrack @ {without_credentials(origin['url'])}"] if origin else []
