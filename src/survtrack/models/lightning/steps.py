"""What the lean loop asks of a module at each step."""

from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn


class Steps(Protocol):
    def backpropagate(self, batch: Any) -> tuple[float, list[Tensor]]:
        """The loss in training, and its gradient for each of the module's parameters, in their order."""

    def evaluate(self, batch: Any) -> float:
        """The loss without dropout."""


class AutogradSteps:
    """For any module that has a `loss`."""

    def __init__(self, module: nn.Module) -> None:
        self.module = module
        self.parameters = list(module.parameters())

    def backpropagate(self, batch: Any) -> tuple[float, list[Tensor]]:
        for values in self.parameters:
            values.grad = None
        loss = self.module.loss(batch)
        # This lays each gradient out as its parameter is, which fused Adam needs.
        loss.backward()
        return loss.item(), [values.grad for values in self.parameters]

    def evaluate(self, batch: Any) -> float:
        self.module.eval()
        with torch.no_grad():
            loss = self.module.loss(batch).item()
        self.module.train()
        return loss


class ClosedFormSteps:
    """For a module whose gradients are written out. A subclass gives `_loss`, which also fills `gradients`."""

    def __init__(self, module: nn.Module) -> None:
        self.module = module
        self.gradients = {values: torch.zeros_like(values) for values in module.parameters()}

    @classmethod
    def suit(cls, module: nn.Module) -> bool:
        """Not on a GPU or in another precision, nor once a user has frozen a part."""
        return all(each.is_cpu and each.dtype == torch.float32 and each.requires_grad for each in module.parameters())

    def backpropagate(self, batch: Any) -> tuple[float, list[Tensor]]:
        return self._rounded_loss(batch, is_training=True, goes_back=True), list(self.gradients.values())

    def evaluate(self, batch: Any) -> float:
        return self._rounded_loss(batch, is_training=False, goes_back=False)

    def loss(self, batch: Any) -> Tensor:
        """As a tensor that any Trainer can go back through."""
        value = self._rounded_loss(batch, self.module.training, torch.is_grad_enabled())
        return _KnownGradients.apply(value, list(self.gradients.values()), *self.gradients)

    def _loss(self, batch: Any, is_training: bool, goes_back: bool) -> float:
        raise NotImplementedError

    def _rounded_loss(self, batch: Any, is_training: bool, goes_back: bool) -> float:
        """As a Trainer would log it. A network that diverges is caught by its loss, and needs no warnings."""
        with np.errstate(all="ignore"):
            return float(np.float32(self._loss(batch, is_training, goes_back)))


class _KnownGradients(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, loss: float, gradients: list[Tensor], *_parameters: Tensor) -> Tensor:
        context.gradients = gradients
        return torch.tensor(loss, dtype=torch.float32)

    @staticmethod
    def backward(context: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *(scale * gradient for gradient in context.gradients)
