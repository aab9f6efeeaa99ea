"""Fine and Gray's weighted partial likelihood, with Breslow's ties, in time proportional to the rows."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.kernels import compiled
from survtrack.core.outcome import Outcome
from survtrack.models.cox.partial_likelihood import StepBaseline
from survtrack.models.equation.uncertainty import StepUncertainty
from survtrack.stats.kaplan_meier import RiskTable
from survtrack.stats.matrices import weighted_gram


class LingeringSets(NamedTuple):
    """Risk sets in which a subject stays after a competing event at T, with weight G(t-) / G(T-).

    G is the chance of still being followed. Subjects are in order of time, and `passed` counts the event `times` up to
    each one's exit. `lingering` is 1 / G(T-) after a competing event, or else 0, and `followed` is G(t-) at `times`.
    `own_events` is each subject's weight if it had the event, and `events` their sum at each time.
    """

    times: Floats
    events: Floats
    followed: Floats
    passed: Integers
    lingering: Floats
    weights: Floats
    own_events: Floats

    @classmethod
    def of(cls, y: Outcome, weights: Floats, exits: RiskTable) -> Self:
        """`exits` counts events of any cause. As in R's `crr`, a tied event is at risk of being censored."""
        followed = np.append(1.0, np.cumprod(1 - exits.censored[:-1] / exits.at_risk[:-1]))
        own_events = weights * y.event
        events = np.bincount(exits.slot, own_events)
        steps = np.flatnonzero(events)
        passed = np.cumsum(events > 0)[exits.slot]
        lingering = y.had_competing / followed[exits.slot]
        return cls(exits.times[steps], events[steps], followed[steps], passed, lingering, weights, own_events)


@dataclass(frozen=True, eq=False)
class Scan:
    """At some coefficients: each subject's weighted `risk`, and at each event time the risk set's total and mean row.

    Risks are divided by exp(`shift`), so that none overflows.
    """

    shift: float
    risk: Floats
    faced: Floats
    means: Floats


class SubdistributionLikelihood:
    """The rows of `x` are in order of time. Without competing events, this is Cox's partial likelihood."""

    def __init__(self, x: Floats, sets: LingeringSets) -> None:
        self.x = np.ascontiguousarray(x)
        self.sets = sets
        self.event_sum = sets.own_events @ self.x
        self.start = np.zeros(x.shape[1])

    def penalty(self, ridge: Floats) -> Floats:
        return np.diag(ridge)

    def __call__(self, parameters: Floats) -> tuple[float, Floats, Floats]:
        scan = self.scan(parameters)
        events = self.sets.events
        expected = expected_events(self.sets, scan.risk, scan.faced)
        return (
            float(self.event_sum @ parameters - events @ (np.log(scan.faced) + scan.shift)),
            self.event_sum - events @ scan.means,
            weighted_gram(self.x, expected) - weighted_gram(scan.means, events),
        )

    def scan(self, beta: Floats) -> Scan:
        linear = self.x @ beta
        shift = float(linear.max())
        risk = self.sets.weights * np.exp(linear - shift)
        return Scan(shift, risk, *_over_risk_sets(self.sets, self.x, risk))

    def baseline(self, scan: Scan) -> StepBaseline:
        return StepBaseline(
            self.sets.times, np.cumsum(self.sets.events / scan.faced) * np.exp(-scan.shift), self.sets.events
        )

    def uncertainty(self, scan: Scan) -> StepUncertainty:
        """As for Cox's baseline, which takes the censoring weights as known."""
        jumps = self.sets.events / scan.faced * np.exp(-scan.shift)
        return StepUncertainty.of(jumps, jumps**2 / self.sets.events, scan.means)


@compiled(error_model="numpy")
def _over_risk_sets(sets: LingeringSets, x: Floats, risk: Floats) -> tuple[Floats, Floats]:
    """At each event time, the total risk and the mean of x: a scan back for the followed, and forward for the rest."""
    n, p = x.shape
    n_times = len(sets.times)
    faced = np.empty(n_times)
    means = np.empty((n_times, p))
    total = 0.0
    sums = np.zeros(p)
    i = n - 1
    for t in range(n_times - 1, -1, -1):
        while i >= 0 and sets.passed[i] > t:
            total += risk[i]
            for j in range(p):
                sums[j] += risk[i] * x[i, j]
            i -= 1
        faced[t] = total
        for j in range(p):
            means[t, j] = sums[j]
    total = 0.0
    sums[:] = 0.0
    i = 0
    for t in range(n_times):
        while sets.passed[i] <= t:
            if sets.lingering[i]:
                kept = risk[i] * sets.lingering[i]
                total += kept
                for j in range(p):
                    sums[j] += kept * x[i, j]
            i += 1
        faced[t] += sets.followed[t] * total
        share = 1 / faced[t]
        for j in range(p):
            means[t, j] = (means[t, j] + sets.followed[t] * sums[j]) * share
    return faced, means


@compiled(error_model="numpy")
def expected_events(sets: LingeringSets, risk: Floats, faced: Floats) -> Floats:
    """Each subject's risk, times the baseline hazard up to its exit and any that it lingers through."""
    n_times = len(faced)
    before = np.zeros(n_times + 1)
    after = np.zeros(n_times + 1)
    for t in range(n_times):
        before[t + 1] = before[t] + sets.events[t] / faced[t]
    for t in range(n_times - 1, -1, -1):
        after[t] = after[t + 1] + sets.followed[t] * sets.events[t] / faced[t]
    expected = np.empty(len(risk))
    for i in range(len(risk)):
        expected[i] = risk[i] * (before[sets.passed[i]] + sets.lingering[i] * after[sets.passed[i]])
    return expected
