"""The passes of a training step that are not matrix products."""

import math

import numpy as np

from survtrack.core.arrays import Array
from survtrack.core.kernels import compiled

# A cumulative hazard past which the event is as good as sure.
SURE_HAZARD = 30.0
_LEAST_CHANCE = 1e-300


@compiled()
def activate(values: Array, bias: Array, kept: Array, scale: np.float32) -> None:
    """In place: max(values + bias, 0), and then times `kept` and `scale`, unless `kept` is empty."""
    zero = np.float32(0)
    for row in range(len(values)):
        own = values[row]
        for j in range(len(own)):
            summed = own[j] + bias[j]
            own[j] = zero if summed < zero else summed * scale
        if len(kept):
            for j in range(len(own)):
                own[j] *= np.float32(kept[row, j])


@compiled()
def back_through_activation(gradient: Array, activated: Array, scale: np.float32, of_bias: Array) -> None:
    """In place: the gradient times `scale` where `activated` is positive, and else 0. Column sums fill `of_bias`."""
    zero = np.float32(0)
    for j in range(len(of_bias)):
        of_bias[j] = zero
    for row in range(len(gradient)):
        own = gradient[row]
        for j in range(len(own)):
            passed = own[j] * (scale if activated[row, j] > zero else zero)
            own[j] = passed
            of_bias[j] += passed


@compiled()
def add_sparse_product(
    columns: Array, starts: Array, weights: Array, values: Array, transposed: bool, out: Array
) -> None:
    """Adds M values to `out`, or else M' values, for a matrix M in compressed rows."""
    for row in range(len(starts) - 1):
        for place in range(starts[row], starts[row + 1]):
            source = values[row if transposed else columns[place]]
            target = out[columns[place] if transposed else row]
            weight = weights[place]
            for j in range(len(target)):
                target[j] += weight * source[j]


@compiled()
def route(left: Array, shares: Array) -> None:
    """Fills `shares` with each leaf's product of the chances along its path, from each node's chance of going left."""
    n_nodes = left.shape[1]
    reach = np.ones(2 * n_nodes + 1)
    for row in range(len(left)):
        for node in range(n_nodes):
            reach[2 * node + 1] = reach[node] * left[row, node]
            reach[2 * node + 2] = reach[node] * (1 - left[row, node])
        for leaf in range(n_nodes + 1):
            shares[row, leaf] = reach[n_nodes + leaf]


@compiled()
def back_through_routes(left: Array, of_log_shares: Array, of_logits: Array) -> None:
    """A node's logit gets G(left child) - left x G(node), where G sums the gradients of the leaves below."""
    n_nodes = left.shape[1]
    below = np.ones(2 * n_nodes + 1)
    for row in range(len(left)):
        for leaf in range(n_nodes + 1):
            below[n_nodes + leaf] = of_log_shares[row, leaf]
        for node in range(n_nodes - 1, -1, -1):
            below[node] = below[2 * node + 1] + below[2 * node + 2]
            of_logits[row, node] = below[2 * node + 1] - left[row, node] * below[node]


@compiled(error_model="numpy")
def add_likelihood(
    before: Array, within: Array, weights: Array, ratios: Array, shares: Array, of_ratios: Array, of_log_shares: Array
) -> float:
    """Minus the weighted sum of log(sum over c of share_c exp(-before . r_c) (1 - exp(-within . r_c))).

    Its gradients are added to the last two arrays. Where `shares` has one column, each subject has its own ratios r.
    """
    n_components = shares.shape[1]
    n_stretches = ratios.shape[1]
    survived = np.ones(n_components)
    chances = np.ones(n_components)
    slopes = np.ones(n_components)
    loss = 0.0
    for row in range(len(weights)):
        first = row if n_components == 1 else 0
        least = math.inf
        for c in range(n_components):
            earlier = 0.0
            during = 0.0
            for s in range(n_stretches):
                earlier += before[row, s] * ratios[first + c, s]
                during += within[row, s] * ratios[first + c, s]
            happens = 1.0 if during > SURE_HAZARD else -math.expm1(-during)
            survived[c] = earlier
            chances[c] = shares[row, c] * happens
            slopes[c] = (1 - happens) / happens
            least = min(least, earlier)
        total = _LEAST_CHANCE
        for c in range(n_components):
            chances[c] *= math.exp(least - survived[c])
            total += chances[c]
        loss += weights[row] * (least - math.log(total))
        for c in range(n_components):
            part = chances[c] * (weights[row] / total)
            of_log_shares[row, c] -= part
            for s in range(n_stretches):
                of_ratios[first + c, s] += part * (before[row, s] - within[row, s] * slopes[c])
    return loss
