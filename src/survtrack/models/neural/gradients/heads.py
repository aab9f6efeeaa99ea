"""Forward and back through the heads. Forward gives the outputs, and each subject's share in each component."""

import numpy as np
from scipy.special import expit

from survtrack.core.arrays import Array
from survtrack.models.neural.gradients import kernels
from survtrack.models.neural.gradients.parameters import Gradients, Parameter
from survtrack.models.neural.heads import LinearHead, SoftTreeHead


class LinearPass:
    def __init__(self, head: LinearHead, gradients: Gradients) -> None:
        self.weight = Parameter.of(head.weight, gradients)
        self.bias = Parameter.of(head.bias, gradients)

    def forward(self, hidden: Array) -> tuple[Array, Array]:
        self.hidden = hidden
        return hidden @ self.weight.values + self.bias.values, np.ones((len(hidden), 1))

    def backward(self, of_outputs: Array, _of_log_shares: Array) -> Array:
        of_outputs = of_outputs.astype(np.float32)
        np.matmul(self.hidden.T, of_outputs, out=self.weight.gradient)
        of_outputs.sum(axis=0, out=self.bias.gradient)
        return of_outputs @ self.weight.values.T


class TreePass:
    def __init__(self, head: SoftTreeHead, gradients: Gradients) -> None:
        self.weight = Parameter.of(head.decisions.weight, gradients)
        self.bias = Parameter.of(head.decisions.bias, gradients)
        self.leaves = Parameter.of(head.leaves, gradients)

    def forward(self, hidden: Array) -> tuple[Array, Array]:
        self.hidden = hidden
        self.left = expit(hidden @ self.weight.values.T + self.bias.values, dtype=float)
        shares = np.empty((len(hidden), len(self.leaves.values)))
        kernels.route(self.left, shares)
        return SoftTreeHead.LEAF_SCALE * self.leaves.values, shares

    def backward(self, of_outputs: Array, of_log_shares: Array) -> Array:
        self.leaves.gradient[:] = SoftTreeHead.LEAF_SCALE * of_outputs
        of_logits = np.empty(self.left.shape, np.float32)
        kernels.back_through_routes(self.left, of_log_shares, of_logits)
        np.matmul(of_logits.T, self.hidden, out=self.weight.gradient)
        of_logits.sum(axis=0, out=self.bias.gradient)
        return of_logits @ self.weight.values
