"""Forward and back through the dense and graph encoders."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from torch import Tensor, nn

from survtrack.core.arrays import Array
from survtrack.models.neural.encoders import DenseEncoder, GraphEncoder, LinkedSubjects, Subjects
from survtrack.models.neural.gradients import kernels
from survtrack.models.neural.gradients.parameters import Gradients, Parameter
from survtrack.models.neural.layers import Gather, SlidingDropout

_ALL_KEPT = np.empty((0, 0), np.uint8)


class Layer:
    """dropout(relu(inputs W' + bias)), where W is `weights` side by side. Any further inputs are ignored."""

    def __init__(self, weights: list[Tensor], bias: Tensor, dropout: SlidingDropout, gradients: Gradients) -> None:
        self.weights = [Parameter.of(weight, gradients) for weight in weights]
        self.bias = Parameter.of(bias, gradients)
        self.dropout = dropout

    def forward(self, inputs: Array, is_training: bool) -> Array:
        parts = [weight.values for weight in self.weights]
        self.matrix = np.concatenate(parts, axis=1) if len(parts) > 1 else parts[0]
        self.n_inputs = inputs.shape[1]
        self.inputs = inputs[:, : self.matrix.shape[1]]
        self.hidden = self.inputs @ self.matrix.T
        rate = self.dropout.rate if is_training else 0.0
        kept = self.dropout.kept(*self.hidden.shape) if rate else _ALL_KEPT
        self.scale = np.float32(1 / (1 - rate))
        kernels.activate(self.hidden, self.bias.values, kept, self.scale)
        return self.hidden

    def backward(self, gradient: Array) -> None:
        """Writes the parameters' gradients, and leaves `gradient` as it is before the activation."""
        kernels.back_through_activation(gradient, self.hidden, self.scale, self.bias.gradient)
        of_matrix = gradient.T @ self.inputs
        width = self.weights[0].values.shape[1]
        for place, weight in enumerate(self.weights):
            weight.gradient[:] = of_matrix[:, place * width : (place + 1) * width]

    def of_inputs(self, gradient: Array) -> Array:
        of_used = gradient @ self.matrix
        ignored = self.n_inputs - of_used.shape[1]
        return np.pad(of_used, ((0, 0), (0, ignored))) if ignored else of_used


class DensePass:
    def __init__(self, layers: Iterable[tuple[nn.Linear, SlidingDropout]], gradients: Gradients) -> None:
        self.layers = [Layer([linear.weight], linear.bias, dropout, gradients) for linear, dropout in layers]

    @classmethod
    def of(cls, encoder: DenseEncoder, gradients: Gradients) -> Self:
        return cls([(linear, encoder.dropout) for linear in encoder.layers], gradients)

    def forward(self, subjects: Subjects, is_training: bool) -> Array:
        hidden = subjects.x.numpy()
        for layer in self.layers:
            hidden = layer.forward(hidden, is_training)
        return hidden

    def backward(self, gradient: Array) -> None:
        for layer in self.layers[:0:-1]:
            layer.backward(gradient)
            gradient = layer.of_inputs(gradient)
        self.layers[0].backward(gradient)


class GraphPass:
    def __init__(self, encoder: GraphEncoder, gradients: Gradients) -> None:
        self.layers = [Layer(*parameters, encoder.dropout, gradients) for parameters in encoder.layer_parameters()]

    def forward(self, subjects: LinkedSubjects, is_training: bool) -> Array:
        inputs, self.gathers = subjects.for_layers(len(self.layers))
        hidden = self.layers[0].forward(inputs.numpy(), is_training)
        for gather, layer in zip(self.gathers, self.layers[1:], strict=True):
            hidden = layer.forward(_gathered(gather, hidden), is_training)
        return hidden

    def backward(self, gradient: Array) -> None:
        for depth in range(len(self.gathers), 0, -1):
            layer = self.layers[depth]
            layer.backward(gradient)
            gradient = _scattered(self.gathers[depth - 1], layer.of_inputs(gradient), self.layers[depth - 1].hidden)
        self.layers[0].backward(gradient)


def _gathered(gather: Gather, hidden: Array) -> Array:
    columns, starts, weights = gather.arrays
    pairs = np.zeros((len(starts) - 1, hidden.shape[1]), np.float32)
    kernels.add_sparse_product(columns, starts, weights, hidden, False, pairs)
    return pairs.reshape(-1, 2 * hidden.shape[1])


def _scattered(gather: Gather, gradient: Array, hidden: Array) -> Array:
    """The gradient of `hidden`, from that of what was gathered from it."""
    of_hidden = np.zeros(hidden.shape, np.float32)
    kernels.add_sparse_product(*gather.arrays, gradient.reshape(-1, hidden.shape[1]), True, of_hidden)
    return of_hidden
