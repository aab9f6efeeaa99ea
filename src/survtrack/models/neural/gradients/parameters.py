"""A module's parameters and their gradients as arrays, which share the tensors' memory."""

from typing import NamedTuple

from torch import Tensor

from survtrack.core.arrays import Array

# The tensor into which each parameter's gradient is written.
Gradients = dict[Tensor, Tensor]


class Parameter(NamedTuple):
    values: Array
    gradient: Array

    @classmethod
    def of(cls, tensor: Tensor, gradients: Gradients) -> Parameter:
        return cls(tensor.detach().numpy(), gradients[tensor].numpy())
