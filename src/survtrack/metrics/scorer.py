"""Every score, and the scoring of a cohort's rows by them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from survtrack.core.arrays import Integers
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.outcome import Outcome
from survtrack.core.stored import Storable
from survtrack.metrics.auc import AUC, auc_at
from survtrack.metrics.brier import IBS, brier_at, scaled_brier_at
from survtrack.metrics.concordance import HARRELL_C, UNO_C
from survtrack.metrics.likelihood import FLOORED_ROWS, LOG_LIKELIHOOD
from survtrack.metrics.predictions import Predictions
from survtrack.metrics.rmst_errors import MAE, MSE
from survtrack.metrics.truth import Truth

# In the order of every table's columns.
_LISTED = (
    HARRELL_C,
    UNO_C,
    AUC,
    IBS,
    LOG_LIKELIHOOD,
    MAE,
    MSE,
)
METRICS = {metric.name: metric for metric in _LISTED}
# Each makes the metric for one time.
AT_ONE_TIME = (auc_at, brier_at, scaled_brier_at)


def lead_metric(y: Outcome) -> str:
    """The proper score that tunes and ranks models."""
    return LOG_LIKELIHOOD.name if y.has_intervals or y.entry is not None else IBS.name


@dataclass(frozen=True)
class Scores(Storable):
    """A score that is undefined is NaN in `values`, and has its reason in `reasons`."""

    values: dict[str, float]
    reasons: dict[str, str]


class Scorer(Truth):
    def scores(self, rows: Integers, predicted: Predictions, names: Iterable[str] | None = None) -> Scores:
        """Of the `rows`, which `predicted` follows. Without `names`, by every metric."""
        metrics = [METRICS[name] for name in names] if names else [*METRICS.values(), FLOORED_ROWS]
        values: dict[str, float] = {}
        reasons: dict[str, str] = {}
        for metric in metrics:
            try:
                values[metric.name] = self.measure(metric, rows, predicted).value
            except UndefinedScoreError as error:
                values[metric.name] = np.nan
                reasons[metric.name] = str(error)
        return Scores(values, reasons)
