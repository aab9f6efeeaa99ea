"""The partial likelihood with Breslow's ties, as a function of the linear predictor. Each kernel takes time n."""

from typing import NamedTuple, Self

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.kernels import compiled
from survtrack.core.outcome import Outcome


class RiskSets(NamedTuple):
    """A subject is at risk at event times number `entered`, ..., `exited` - 1.

    `weights` add up to 1, `events` are those of subjects with an event, and `deaths` their sum at each time.
    """

    entered: Integers
    exited: Integers
    weights: Floats
    events: Floats
    deaths: Floats

    @classmethod
    def of(cls, y: Outcome, weights: Floats) -> Self:
        """Rows of weight 0 take no part."""
        shares = weights / weights.sum()
        events = shares * y.event
        times, slot = np.unique(y.left[events > 0], return_inverse=True)
        entered, exited = (np.searchsorted(times, ends, side="right") for ends in (y.at_risk_after, y.left))
        return cls(entered, exited, shares, events, np.bincount(slot, events[events > 0]).astype(float))

    @property
    def saturated(self) -> float:
        """The bound that no linear predictor's log-likelihood exceeds."""
        return float(-self.deaths @ np.log(self.deaths))


@compiled(error_model="numpy")
def _over_risk_sets(sets: RiskSets, values: Floats) -> Floats:
    """At each event time, the sum of `values` over those at risk."""
    sums = np.zeros(len(sets.deaths) + 1)
    for i in range(len(values)):
        sums[sets.exited[i]] += values[i]
        if sets.entered[i]:
            sums[sets.entered[i]] -= values[i]
    for t in range(len(sums) - 2, 0, -1):
        sums[t] += sums[t + 1]
    return sums[1:]


@compiled(error_model="numpy")
def evaluate(sets: RiskSets, linear: Floats) -> tuple[float, Floats, Floats, Floats]:
    """The log-likelihood, its gradient, each subject's risk w exp(linear), and the risk sets' sums of that."""
    n = len(linear)
    top = -np.inf
    for i in range(n):
        if sets.weights[i] > 0:
            top = max(top, linear[i])
    risk = np.zeros(n)
    value = 0.0
    for i in range(n):
        if sets.weights[i] > 0:
            risk[i] = sets.weights[i] * np.exp(linear[i] - top)
            value += sets.events[i] * (linear[i] - top)
    faced = _over_risk_sets(sets, risk)
    hazard = np.zeros(len(faced) + 1)
    for t in range(len(faced)):
        value -= sets.deaths[t] * np.log(faced[t])
        hazard[t + 1] = hazard[t] + sets.deaths[t] / faced[t]
    gradient = np.empty(n)
    for i in range(n):
        gradient[i] = sets.events[i] - risk[i] * (hazard[sets.exited[i]] - hazard[sets.entered[i]])
    return value, gradient, risk, faced


@compiled(error_model="numpy")
def information_times(sets: RiskSets, gradient: Floats, risk: Floats, faced: Floats, vector: Floats) -> Floats:
    """Minus the Hessian, at the point where `evaluate` gave the three arrays, times `vector`."""
    product = np.empty(len(vector))
    for i in range(len(vector)):
        product[i] = risk[i] * vector[i]
    sums = _over_risk_sets(sets, product)
    running = np.zeros(len(faced) + 1)
    for t in range(len(faced)):
        running[t + 1] = running[t] + sets.deaths[t] / faced[t] * (sums[t] / faced[t])
    for i in range(len(vector)):
        expected = sets.events[i] - gradient[i]
        product[i] = expected * vector[i] - risk[i] * (running[sets.exited[i]] - running[sets.entered[i]])
    return product


@compiled()
def log_likelihoods(sets: RiskSets, linears: Floats) -> Floats:
    values = np.empty(len(linears))
    for k in range(len(linears)):
        values[k] = evaluate(sets, linears[k])[0]
    return values
