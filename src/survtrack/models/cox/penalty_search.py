"""Cross-validation along the penalty path."""

from dataclasses import dataclass

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.models.cox.breslow import RiskSets, log_likelihoods
from survtrack.models.cox.path import Path

# Where penalty factors differ, the curve can rise with the favoured columns and fall again when the others enter.
# So patience does not run out while the model is small, when steps are cheap.
_FEW_COLUMNS = 50
_STEPS_WHILE_FEW = 5


@dataclass(frozen=True, eq=False)
class PenaltyCurve:
    """Minus twice the held-out log partial likelihood, per event, with its standard error."""

    penalties: Floats
    deviance: Floats
    error: Floats

    def best(self, within_one_error: bool) -> int:
        least = int(self.deviance.argmin())
        return int(np.argmax(self.deviance <= self.deviance[least] + within_one_error * self.error[least]))


def cross_validate(
    folds: list[Path], held_out: Floats, everyone: RiskSets, penalties: Floats, patience: int | None
) -> PenaltyCurve:
    """Verweij and van Houwelingen: a fold scores the likelihood of all rows less that of its training rows.

    `held_out` has a row of flags for each fold. The curve ends with the shortest path, or `patience` steps
    after its minimum once the model has many columns.
    """
    tested_events = held_out @ everyone.events
    trained = 1 - held_out @ everyone.weights
    losses = np.empty((len(folds), 0))
    ahead = patience or len(penalties)
    end = ahead + 1
    while len(chunk := penalties[losses.shape[1] : end]):
        parts = []
        for path, share in zip(folds, trained, strict=True):
            linears = path.advance(chunk)
            # A fold's weights add up to 1 in its own risk sets, and to `share` in everyone's.
            own = share * (log_likelihoods(path.sets, linears) - path.sets.deaths.sum() * np.log(share))
            parts.append(-2 * (log_likelihoods(everyone, linears) - own))
        reached = min(map(len, parts))
        losses = np.hstack((losses, np.nan_to_num([part[:reached] for part in parts], nan=1e100, posinf=1e100)))
        if reached < len(chunk):
            break
        is_small = max(path.n_penalised for path in folds) < _FEW_COLUMNS
        end = max(int(losses.sum(axis=0).argmin()) + ahead + 1, end + is_small * _STEPS_WHILE_FEW)
    deviance = losses.sum(axis=0) / tested_events.sum()
    variance = np.average((losses / tested_events[:, None] - deviance) ** 2, axis=0, weights=tested_events)
    # Weights that add up to n rather than to 1 give the usual scale.
    deviance += 2 * np.log(held_out.shape[1])
    return PenaltyCurve(penalties[: len(deviance)], deviance, np.sqrt(variance / (len(folds) - 1)))
