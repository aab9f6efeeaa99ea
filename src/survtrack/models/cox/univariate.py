"""One Cox model for each column, with Efron's ties, weights and delayed entry."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from survtrack.core.arrays import Floats, Integers
from survtrack.core.kernels import compiled
from survtrack.core.outcome import Outcome
from survtrack.models.cox.partial_likelihood import PartialLikelihood

_CELLS_AT_ONCE = 2**16
_MOST_STEPS = 40
# In standard errors. Newton's next step would be about the square of this.
_CONVERGED = 1e-5
_LARGEST_EXPONENT = 300.0


@dataclass(frozen=True, eq=False)
class UnivariateFits:
    """A column that is constant among those at risk has a coefficient of 0 and an infinite error."""

    coef: Floats
    standard_error: Floats

    @property
    def p_value(self) -> Floats:
        """Wald's, two-sided."""
        return 2 * ndtr(-np.abs(self.coef / self.standard_error))


def univariate_cox(x: Floats, y: Outcome, weights: Floats) -> UnivariateFits:
    """Newton's method on a block of columns at a time, kept within a bracket of each root."""
    sets = PartialLikelihood(x[:, :0], y, weights)
    by_exit = np.argsort(-sets.exited)
    by_entry = np.argsort(-sets.entered)
    layout = (weights, by_exit, sets.exited, by_entry, sets.entered, sets.events, sets.slot, sets.fraction)
    coef = np.zeros(x.shape[1])
    information = np.zeros(x.shape[1])
    width = max(_CELLS_AT_ONCE // len(x) // 8, 2) * 8
    for start in range(0, x.shape[1], width):
        at = slice(start, start + width)
        block = np.subtract(x[:, at], x[0, at], order="C")
        high = _LARGEST_EXPONENT / np.maximum(np.abs(block).max(axis=0), 1e-100)
        low = -high
        ratios = np.ones_like(block)
        for _ in range(_MOST_STEPS):
            score, information[at] = _derivatives(block, ratios, *layout, sets.mean_weight)
            if _step(coef[at], score, information[at], low, high) < _CONVERGED:
                break
            np.exp(np.multiply(block, coef[at], out=ratios), out=ratios)
    with np.errstate(divide="ignore"):
        return UnivariateFits(coef, np.maximum(information, 0) ** -0.5)


@compiled(error_model="numpy")
def _step(coef: Floats, score: Floats, information: Floats, low: Floats, high: Floats) -> float:
    """Move `coef`, bisecting where Newton would leave the bracket. Returns the longest move, in standard errors."""
    longest = 0.0
    for j in range(len(coef)):
        if information[j] > 0 and score[j] != 0:
            if score[j] > 0:
                low[j] = coef[j]
            else:
                high[j] = coef[j]
            moved = coef[j] + score[j] / information[j]
            moved = moved if low[j] <= moved <= high[j] else (low[j] + high[j]) / 2
            longest = max(longest, abs(moved - coef[j]) * np.sqrt(information[j]))
            coef[j] = moved
    return longest


@compiled(error_model="numpy", fastmath={"contract"})
def _accumulate(sums: Floats, x: Floats, ratios: Floats, row: int, weight: float) -> None:
    for j in range(x.shape[1]):
        risk = weight * ratios[row, j]
        sums[0, j] += risk
        sums[1, j] += risk * x[row, j]
        sums[2, j] += risk * x[row, j] * x[row, j]


@compiled(error_model="numpy", fastmath={"contract"})
def _derivatives(
    x: Floats,
    ratios: Floats,
    weights: Floats,
    by_exit: Integers,
    exited: Integers,
    by_entry: Integers,
    entered: Integers,
    events: Integers,
    slot: Integers,
    fraction: Floats,
    mean_weight: Floats,
) -> tuple[Floats, Floats]:
    """Each column's score and information: over events, x less the risk set's mean, and the risk set's variance."""
    n, width = x.shape
    score = np.zeros(width)
    information = np.zeros(width)
    at_risk = np.zeros((3, width))
    tied = np.zeros((3, width))
    joined = left = 0
    for k in range(len(events) - 1, -1, -1):
        while joined < n and exited[by_exit[joined]] > slot[k]:
            _accumulate(at_risk, x, ratios, by_exit[joined], weights[by_exit[joined]])
            joined += 1
        while left < n and entered[by_entry[left]] > slot[k]:
            _accumulate(at_risk, x, ratios, by_entry[left], -weights[by_entry[left]])
            left += 1
        if fraction[k] > 0 and (k + 1 == len(events) or slot[k + 1] != slot[k]):
            tied[:] = 0.0
            for other in range(np.searchsorted(slot, slot[k]), k + 1):
                _accumulate(tied, x, ratios, events[other], weights[events[other]])
        row = events[k]
        share = fraction[k]
        own = weights[events[k]]
        mean_own = mean_weight[k]
        for j in range(width):
            inverse = 1 / (at_risk[0, j] - share * tied[0, j])
            mean = (at_risk[1, j] - share * tied[1, j]) * inverse
            score[j] += own * x[row, j] - mean_own * mean
            information[j] += mean_own * ((at_risk[2, j] - share * tied[2, j]) * inverse - mean * mean)
    return score, information
