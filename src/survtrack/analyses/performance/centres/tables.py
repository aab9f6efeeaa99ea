"""The tables of the analysis, and the scale on which each score is pooled."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from survtrack.core.tables import TableSpec

CENTRES = TableSpec(
    "centres",
    ["model", "centre", "fold", "subjects", "events", "metric", "value", "low", "high", "weight"],
    per_subject=False,
)
POOLED = TableSpec(
    "centres_pooled",
    ["model", "metric", "centres", "value", "low", "high", "new_low", "new_high", "tau", "i_squared", "p"],
    per_subject=False,
)


@dataclass(frozen=True)
class Scale:
    """`forward` takes a score to where it is about normal. A figure has a line at `reference`."""

    label: str
    reference: float
    forward: Callable[[float], float]
    back: Callable[[float], float]


SCALES = {
    "c_index": Scale("Harrell C", 0.5, logit, expit),
    "observed_over_expected": Scale("Observed/expected", 1.0, np.log, np.exp),
    "calibration_slope": Scale("Calibration slope", 1.0, float, float),
}
