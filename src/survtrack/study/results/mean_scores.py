"""Mean scores as the JSON that DVC tracks: by model and metric, within each cohort if there are several."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from survtrack.core.errors import InputError
from survtrack.study.results.destinations import metrics_text
from survtrack.study.results.reading import StudyResult


def mean_scores(studies: Mapping[str, StudyResult]) -> pd.Series:
    """Indexed by cohort, model and metric, to six digits."""
    means = pd.concat({name: study.summary.set_index(["model", "metric"])["mean"] for name, study in studies.items()})
    return means.dropna().map(lambda value: float(f"{value:.6g}"))


def mean_scores_text(means: pd.Series) -> str:
    nested: dict[str, Any] = {}
    for (cohort, model, metric), value in means.items():
        nested.setdefault(cohort, {}).setdefault(model, {})[metric] = value
    return metrics_text(nested.get("", nested))


def read_mean_scores(path: Path) -> pd.Series:
    try:
        nested = json.loads(path.read_bytes())
        # Every study has km.
        is_one_cohort = isinstance(next(iter(nested.get("km", {}).values()), None), float | int)
        means = {
            (cohort, model, metric): float(value)
            for cohort, models in ({"": nested} if is_one_cohort else nested).items()
            for model, scores in models.items()
            for metric, value in scores.items()
        }
    except ValueError, AttributeError, TypeError, RecursionError:
        means = {}
    if not means:
        raise InputError(f"{path} holds no mean scores. Give a results folder, or the JSON of `survtrack metrics`.")
    return pd.Series(means)
