"""The Aalen-Johansen estimate of each cause's cumulative incidence, and its exact jackknife."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from survtrack.core.arrays import Floats, as_weights
from survtrack.core.causes import place_of_cause
from survtrack.core.curve import SurvivalCurve
from survtrack.core.outcome import Outcome, as_outcome
from survtrack.core.stored import Storable
from survtrack.stats.kaplan_meier import RiskTable, risk_table


@dataclass(frozen=True, eq=False)
class CauseTable:
    """`table` counts events of any cause, and `by_cause` is (causes, times of the table)."""

    table: RiskTable
    by_cause: Floats

    @classmethod
    def of(cls, y: Outcome, weights: Floats) -> Self:
        table = risk_table(y.of_any_cause, weights)
        flags = [y.of_cause(place).event for place in range(len(y.causes or [None]))]
        return cls(table, np.array([np.bincount(table.slot, weights * own, len(table.times)) for own in flags]))

    def hazards(self, at_risk: Floats) -> Floats:
        return np.divide(self.by_cause, at_risk, out=np.zeros_like(self.by_cause), where=at_risk > 0)


@dataclass(frozen=True, eq=False)
class Incidence(Storable):
    """`cumulative` is (causes, `times`): the chance of having had each cause as the first event."""

    causes: tuple[str, ...] | None
    times: Floats
    cumulative: Floats

    def incidence(self, times: ArrayLike, cause: Any = None) -> Floats:
        """By each time, of that cause or else of the event of interest."""
        return self.of_each(times)[place_of_cause(cause, self.causes)]

    def of_each(self, times: ArrayLike) -> Floats:
        passed = np.searchsorted(self.times, np.asarray(times, float), side="right")
        return np.pad(self.cumulative, ((0, 0), (1, 0)))[:, passed]

    def survival(self, times: ArrayLike) -> Floats:
        """The chance of being free of every event."""
        return np.maximum(1 - self.of_each(times).sum(axis=0), 0.0)

    @property
    def spared(self) -> SurvivalCurve:
        """The chance of not having had the event of interest."""
        return SurvivalCurve(self.times, self.times, 1 - self.cumulative[0])


def aalen_johansen(y: Any, sample_weight: ArrayLike | None = None) -> Incidence:
    """Each cause's cumulative incidence without covariates, with delayed entry if the outcome has it.

    Args:
        y: An `Outcome` with competing risks.
        sample_weight: A weight for each subject.

    Example:
        >>> outcome = st.Outcome.competing_risks([1, 2, 3, 4], [2, 1, 0, 1])
        >>> st.aalen_johansen(outcome).incidence([2, 4])
        array([0.25, 0.75])
    """
    outcome = as_outcome(y)
    counts = CauseTable.of(outcome, as_weights(sample_weight, len(outcome)))
    hazards = counts.hazards(counts.table.at_risk)
    steps = counts.table.events > 0
    cumulative = np.cumsum(hazards * _free_before(hazards), axis=1)
    return Incidence(outcome.causes, counts.table.times[steps], np.minimum(cumulative[:, steps], 1.0))


def incidence_errors(y: Outcome, times: Floats) -> Floats:
    """(causes, times): the standard errors of the Aalen-Johansen estimate, by the delta method.

    With n at risk at u, d events of which e are of the cause, and D = F(t) - F(u), the variance at t is the sum over
    u <= t of D^2 d / (n (n - d)) - 2 D S(u-) e / n^2 + S(u-)^2 e (n - e) / n^3.
    """
    counts = CauseTable.of(y, np.ones(len(y)))
    table = counts.table
    hazards = counts.hazards(table.at_risk)
    free = _free_before(hazards)
    steps = hazards * free
    incidence = steps.cumsum(axis=1)
    at_risk = np.maximum(table.at_risk, 1)
    # Where no one remains the curve goes no further, so D is 0.
    remaining = np.maximum(at_risk - table.events, 1)
    squared = table.events / at_risk / remaining
    crossed = steps / at_risk
    own = crossed * free * (1 - hazards)
    # Expanding D in powers of F(t) leaves running sums.
    variance = (
        incidence**2 * squared.cumsum()
        - 2 * incidence * (squared * incidence + crossed).cumsum(axis=1)
        + (squared * incidence**2 + 2 * crossed * incidence + own).cumsum(axis=1)
    )
    passed = np.searchsorted(table.times, times, side="right")
    return np.sqrt(np.pad(np.maximum(variance, 0.0), ((0, 0), (1, 0)))[:, passed])


def spared_band(y: Outcome, times: Floats, level: float = 0.95) -> tuple[Floats, Floats]:
    """Pointwise limits for 1 less the incidence of interest, on the log(-log) scale as for Kaplan-Meier."""
    spared = 1 - aalen_johansen(y).incidence(times)
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = incidence_errors(y, times)[0] / (spared * -np.log(spared))
    factor = np.where(spared < 1, np.exp(ndtri((1 + level) / 2) * spread), 1.0)
    return spared**factor, spared ** (1 / factor)


def pseudo_time_lost(y: Outcome, taus: Floats) -> Floats:
    """(subjects, causes, taus): n L - (n - 1) L without the subject, where L is the area under an incidence.

    Leaving a subject out shrinks the risk sets up to its exit by one, and rescales all that follows.
    """
    n = len(y)
    counts = CauseTable.of(y, np.ones(n))
    table = counts.table
    remaining = np.maximum(taus - table.times[:, None], 0.0)
    hazards = counts.hazards(table.at_risk)
    free = _free_before(hazards)
    areas = (hazards * free).T[:, :, None] * remaining[:, None, :]
    whole = areas.sum(axis=0)
    free_after = np.append(free[1:], 0.0)[:, None, None]
    later = np.cumsum(areas[::-1], axis=0)[::-1] - areas
    given_free = np.divide(later, free_after, out=np.zeros_like(later), where=free_after > 0)

    fewer = counts.hazards(table.at_risk - 1)
    free_with_fewer = _free_before(fewer)
    areas_with_fewer = (fewer * free_with_fewer).T[:, :, None] * remaining[:, None, :]
    earlier = np.cumsum(areas_with_fewer, axis=0) - areas_with_fewer

    slot = table.slot
    own = np.column_stack([y.of_cause(place).event for place in range(len(hazards))])
    at_exit = (counts.by_cause.T[slot] - own) / np.maximum(table.at_risk[slot] - 1, 1)[:, None]
    going_on = 1 - at_exit.sum(axis=1)[:, None, None]
    from_exit = at_exit[:, :, None] * remaining[slot, None, :] + going_on * given_free[slot]
    without = earlier[slot] + free_with_fewer[slot, None, None] * from_exit
    return n * whole - (n - 1) * without


def _free_before(hazards: Floats) -> Floats:
    return np.append(1.0, np.cumprod(np.maximum(1 - hazards.sum(axis=0), 0.0))[:-1])
