"""A candidate's search space in Optuna's terms."""

import itertools
import math
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from survtrack.core.space import Dimension, Range
from survtrack.study.design.candidates import Candidate


def enqueue(study: optuna.Study, candidate: Candidate) -> int:
    """Queue the defaults, or every combination if the budget covers them all. Returns the number of trials."""
    choices = {name: values for name, values in candidate.space.items() if isinstance(values, list)}
    if len(choices) == len(candidate.space) and math.prod(map(len, choices.values())) <= candidate.trials:
        for combination in itertools.product(*choices.values()):
            study.enqueue_trial(dict(zip(choices, map(as_scalar, combination), strict=True)))
        return len(study.trials)
    defaults = candidate.params
    study.enqueue_trial(
        {k: as_scalar(defaults[k]) for k, values in candidate.space.items() if _holds(values, defaults[k])}
    )
    return candidate.trials


def _holds(dimension: Dimension, value: Any) -> bool:
    if isinstance(dimension, Range):
        return isinstance(value, int | float) and dimension.low <= value <= dimension.high
    return value in dimension


def as_scalar(value: Any) -> Any:
    """Optuna stores only scalars, so layer sizes and the like go by their text."""
    return str(list(value)) if isinstance(value, tuple | list) else value


def real_values(shown: dict[str, Any], space: dict[str, Dimension]) -> dict[str, Any]:
    return {
        name: shown[name] if isinstance(values, Range) else next(v for v in values if as_scalar(v) == shown[name])
        for name, values in space.items()
    }


def distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, list):
        return CategoricalDistribution([as_scalar(value) for value in dimension])
    if isinstance(dimension.low, int) and isinstance(dimension.high, int):
        return IntDistribution(dimension.low, dimension.high, log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)
