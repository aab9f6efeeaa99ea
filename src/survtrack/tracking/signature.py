"""What MLflow shows of a model's inputs, outputs and parameters."""

from typing import Any

import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

from survtrack.compose.gate.allowances import Allowances
from survtrack.study.results.saved_model import SavedModel

# MLflow checks a request column by column, which for a whole transcriptome takes longer than the prediction.
_MOST_LISTED_INPUTS = 2000
# A parameter must have a default. For a model of visits, 0 may be a landmark and cannot stand for none.
NOT_GIVEN = -1.0


def input_example(saved: SavedModel) -> pd.DataFrame:
    """A made-up subject: each number's median in round figures, and each category's commonest label."""
    preparer = saved.pipeline.preparer_
    row: dict[str, Any] = dict.fromkeys(_inputs(saved))
    for name, centre in zip(preparer.numeric_, preparer.centre_, strict=True):
        row[name] = _round_figure(centre)
    # Those centres are log counts per million. A gene that has none was too faint to keep.
    row |= {name: round(2 ** (row[name] or 0.0) * 30) for name in preparer.counted_}
    for name, category in preparer.categories_.items():
        row[name] = next(iter(category.labels), None)
    if saved.card.id_column:
        row[saved.card.id_column] = "example"
    return pd.DataFrame([row])


def model_signature(saved: SavedModel, answer: pd.DataFrame | None) -> ModelSignature:
    """`answer` is the model's for the example.

    MLflow's own types refuse whole numbers for floats, categoricals, and cells such as ">90", all of which the model
    reads. So inputs are of any type and optional, and the model's gate says what is wrong with a request.
    """
    names = _inputs(saved)
    # A model of visits is sent other columns than those that it was fitted on.
    is_listed = 0 < len(names) <= _MOST_LISTED_INPUTS and not saved.visits
    inputs = Schema([ColSpec(AnyType(), name, required=False) for name in names]) if is_listed else None
    outputs = None if answer is None else Schema([ColSpec(_output_type(name), name) for name in answer])
    times = [NOT_GIVEN] if saved.visits else saved.card.times
    params = [ParamSpec("times", "double", times, (-1,)), ParamSpec("time_unit", "string", "")]
    params.append(ParamSpec("given", "double", NOT_GIVEN if saved.visits else 0.0))
    params += [ParamSpec(name, "boolean", False) for name in Allowances.model_fields]
    return ModelSignature(inputs, outputs, ParamSchema(params))


def _inputs(saved: SavedModel) -> list[str]:
    """MLflow drops any other column before the model sees it."""
    preparer = saved.pipeline.preparer_
    return list(dict.fromkeys(filter(None, [saved.card.id_column, *preparer.needed_, *preparer.counted_])))


def _round_figure(value: float) -> float:
    """Two digits, unless that would move a value such as a year far from all that were seen."""
    return float(round(value)) if abs(value) >= 100 else float(f"{value:.2g}")


def _output_type(name: str) -> str:
    return {"id": "string", "problem": "string", "imputed": "long"}.get(name, "double")
