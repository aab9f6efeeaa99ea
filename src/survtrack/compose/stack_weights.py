"""The weights under which a mixture of survival curves best predicts held-out outcomes."""

import numpy as np
from scipy import optimize, special

from survtrack.core.arrays import Floats
from survtrack.metrics.binned_outcome import PROBABILITY_FLOOR

# The pull towards equal weights is that of this many subjects for each member, plus _FEW_EVENTS / events.
_LEAST_PULL = 0.1
_FEW_EVENTS = 50.0


class HeldOutLikelihood:
    """Each member's chance of each outcome given entry, and of that entry, as (members, subjects)."""

    def __init__(self, given_entry: Floats, of_entry: Floats, events: int, weights: Floats) -> None:
        self.weights = weights / weights.mean()
        self.events = events
        self.given_entry = np.maximum(given_entry, PROBABILITY_FLOOR)
        self.of_entry = of_entry + 1e-100

    def of_each(self) -> Floats:
        """Each member's mean log-likelihood."""
        return np.average(np.log(self.given_entry), axis=1, weights=self.weights)

    def best_weights(self) -> Floats:
        """The first member is the fallback. The others are drawn towards equal shares of what it leaves them.

        Under delayed entry it is the mixture that is conditioned on entry, not each member.
        """
        joint = self.given_entry * self.of_entry
        others = len(self.given_entry) - 1
        pull = _LEAST_PULL + _FEW_EVENTS / self.events
        # The fallback as a whole stands against the others as a whole, at prior odds of 1 to 3.
        counts = np.append(_LEAST_PULL, np.full(others, pull))
        surplus = (others * pull - 3 * _LEAST_PULL) * (np.arange(others + 1) > 0)

        def loss(logits: Floats) -> tuple[float, Floats]:
            logs = special.log_softmax(logits)
            w = np.exp(logs)
            mixed = w @ joint
            entered = w @ self.of_entry
            rest = w[1:].sum()
            value = self.weights @ np.log(mixed / entered) + counts @ logs - surplus[1] * np.log(rest)
            by_log = w * (joint @ (self.weights / mixed) - self.of_entry @ (self.weights / entered) - surplus / rest)
            by_log += counts
            return -value, w * by_log.sum() - by_log

        bounds = [(-15, 15)] * (others + 1)
        return special.softmax(optimize.minimize(loss, np.zeros(others + 1), jac=True, bounds=bounds).x)
