"""LIME's weights for held-out subjects, averaged into a ranking of the columns."""

import math

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from survtrack.explain.lime import lime
from survtrack.workflows.analysis import Finished
from survtrack.workflows.explained_models import ModelOptions
from survtrack.workflows.explained_models import check as check


class Options(ModelOptions):
    subjects: PositiveInt = 50
    samples: int = Field(1000, ge=100)


def run(finished: Finished, options: Options) -> dict[str, pd.DataFrame]:
    tables = [_ranking(finished, label, options) for label in options.labels(finished)]
    return {"lime": pd.concat(tables, ignore_index=True)} if tables else {}


def _ranking(finished: Finished, label: str, options: Options) -> pd.DataFrame:
    """Each subject is explained by the model of its own fold. A column that a fold does not use counts as 0."""
    plan, parts, r2 = finished.plan, [], []
    table, rng = plan.cohort.features, np.random.default_rng(plan.config.seed)
    for split, model in finished.fold_models(label):
        rows = rng.permutation(split.test)[: math.ceil(options.subjects / len(plan.splits))]
        weights = lime(model, table.iloc[rows], table.iloc[split.train], options.samples, plan.config.seed)
        parts.append(weights)
        r2 += weights.attrs["r2"]
    importance = pd.concat(parts).fillna(0.0).abs().mean().sort_values(ascending=False, kind="stable")
    ranking = {"feature": importance.index.astype(str), "importance": importance.to_numpy(float)}
    return pd.DataFrame({"model": label, **ranking, "subjects": len(r2), "r2": np.mean(r2)})
