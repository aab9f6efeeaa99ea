"""The classifier's gradients in closed form, for training on a processor."""

from typing import Any

import numpy as np
from torch import nn

from survtrack.core.arrays import Array
from survtrack.models.lightning.steps import ClosedFormSteps
from survtrack.models.neural.encoders import Subjects
from survtrack.models.neural.gradients.encoders import DensePass
from survtrack.models.neural.gradients.parameters import Parameter
from survtrack.models.neural.layers import SlidingDropout

_HIDDEN_LAYER = [nn.Linear, nn.ReLU, SlidingDropout]


class ClassSteps(ClosedFormSteps):
    """For an `ANNModule`."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__(module)
        *hidden, output = module.network
        self.encoder = DensePass(zip(hidden[::3], hidden[2::3], strict=True), self.gradients)
        self.weight = Parameter.of(output.weight, self.gradients)
        self.bias = Parameter.of(output.bias, self.gradients)

    @classmethod
    def suit(cls, module: nn.Module) -> bool:
        """Nor with another activation than ReLU."""
        parts = [type(part) for part in module.network.children()]
        return parts == [*_HIDDEN_LAYER * (len(parts) // 3), nn.Linear] and super().suit(module)

    def _loss(self, batch: Any, is_training: bool, goes_back: bool) -> float:
        hidden = self.encoder.forward(Subjects(batch.x), is_training)
        # With a row for each class, NumPy sums over the classes far sooner.
        logits = self.weight.values @ hidden.T + self.bias.values[:, None]
        entered = logits if batch.log_entered is None else logits + batch.log_entered.numpy().T
        log_entered, of_entered = _log_sum_exp(entered)
        log_possible, of_possible = _log_sum_exp(logits + batch.log_possible.numpy().T)
        weights = batch.weights.numpy() / len(hidden)
        if goes_back:
            of_logits = (of_entered - of_possible) * weights
            np.matmul(of_logits, hidden, out=self.weight.gradient)
            of_logits.sum(axis=1, out=self.bias.gradient)
            self.encoder.backward(of_logits.T @ self.weight.values)
        return (log_entered - log_possible) @ weights


def _log_sum_exp(logs: Array) -> tuple[Array, Array]:
    """Of each column, and its gradient."""
    largest = logs.max(axis=0)
    raised = np.exp(logs - largest)
    total = raised.sum(axis=0)
    return largest + np.log(total), raised / total
