"""The squared hinge loss over all comparable pairs, in n log n time."""

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.kernels import compiled
from survtrack.core.outcome import Outcome


class RankingLoss:
    """Half the mean of max(0, 1 - risk[i] + risk[j])^2, over pairs in which i's event is known to come first.

    A pair weighs the product of its subjects' weights, and all pairs together weigh `total`.
    """

    def __init__(self, y: Outcome, weights: Floats) -> None:
        by_time = np.argsort(y.open_left, kind="stable")
        # Subject j is later than subject i where place[j] >= first_later[i].
        self.place = np.argsort(by_time)
        self.first_later = np.searchsorted(y.open_left[by_time], y.right)
        self.weights = weights
        from_place_on = np.append(weights[by_time][::-1].cumsum()[::-1], 0.0)
        self.total = float(weights @ from_place_on[self.first_later]) or 1.0

    def __call__(self, risk: Floats) -> tuple[float, Floats]:
        """The loss and its gradient."""
        order = np.argsort(risk)
        n = len(risk)
        w = self.weights
        as_later = w * _slack_sums(risk, order, w, self.first_later, self.place)
        as_earlier = w * _slack_sums(-risk, order[::-1].copy(), w, n - self.place, n - self.first_later)
        gradient = (as_later - as_earlier) / self.total
        return float(as_earlier.sum() / self.total + gradient @ risk) / 2, gradient


@compiled()
def _slack_sums(risk: Floats, order: Integers, weights: Floats, key: Integers, limit: Integers) -> Floats:
    """For each j, the sum of weights[i] max(0, 1 - risk[i] + risk[j]) over those i with key[i] <= limit[j].

    Sweeping up the risks, Fenwick trees by key hold the weight and the weighted risk of those with any slack.
    """
    n = len(risk)
    weight_tree = np.zeros(n + 2)
    risk_tree = np.zeros(n + 2)
    sums = np.zeros(n)
    added = 0
    for j in order:
        while added < n and risk[order[added]] < risk[j] + 1:
            i = order[added]
            node = key[i] + 1
            while node < n + 2:
                weight_tree[node] += weights[i]
                risk_tree[node] += weights[i] * risk[i]
                node += node & -node
            added += 1
        node = limit[j] + 1
        while node > 0:
            sums[j] += weight_tree[node] * (1 + risk[j]) - risk_tree[node]
            node &= node - 1
    return sums
