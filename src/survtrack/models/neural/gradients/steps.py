"""A whole step of training."""

from typing import Any

import numpy as np
import torch
from torch import nn

from survtrack.core.arrays import Array
from survtrack.models.lightning.steps import ClosedFormSteps
from survtrack.models.neural.batches import CurveBatch
from survtrack.models.neural.encoders import DenseEncoder, GraphEncoder
from survtrack.models.neural.gradients.encoders import DensePass, GraphPass
from survtrack.models.neural.gradients.heads import LinearPass, TreePass
from survtrack.models.neural.gradients.losses import CLOSED_FORMS
from survtrack.models.neural.heads import LinearHead, SoftTreeHead

_ENCODERS: dict[type, Any] = {DenseEncoder: DensePass.of, GraphEncoder: GraphPass}
_HEADS: dict[type, Any] = {LinearHead: LinearPass, SoftTreeHead: TreePass}


class CurveSteps(ClosedFormSteps):
    """For a `CurveModule`. torch goes back through the head only where the loss has no closed form here."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__(module)
        self.encoder = _ENCODERS[type(module.encoder)](module.encoder, self.gradients)
        self.head = _HEADS[type(module.head)](module.head, self.gradients)

    @classmethod
    def suit(cls, module: nn.Module) -> bool:
        """Nor once a user has replaced a part, or added one."""
        parts = [type(part) for part in module.children()]
        return len(parts) == 2 and parts[0] in _ENCODERS and parts[1] in _HEADS and super().suit(module)

    def _loss(self, batch: CurveBatch, is_training: bool, goes_back: bool) -> float:
        hidden = self.encoder.forward(batch.subjects, is_training)
        through_head = self._in_closed_form if type(batch.losses) in CLOSED_FORMS else self._by_torch
        loss, of_hidden = through_head(batch, hidden, goes_back)
        if of_hidden is not None:
            self.encoder.backward(of_hidden)
        return loss

    def _in_closed_form(self, batch: CurveBatch, hidden: Array, goes_back: bool) -> tuple[float, Array | None]:
        closed_form = CLOSED_FORMS[type(batch.losses)]
        outputs, shares = self.head.forward(hidden)
        slopes = closed_form(batch.losses, outputs, shares, batch.weights.numpy())
        return slopes.loss, self.head.backward(slopes.of_outputs, slopes.of_log_shares) if goes_back else None

    def _by_torch(self, batch: CurveBatch, hidden: Array, goes_back: bool) -> tuple[float, Array | None]:
        leaf = torch.from_numpy(hidden).requires_grad_(goes_back)
        with torch.set_grad_enabled(goes_back):
            loss = self.module.head_loss(batch, leaf)
        if not goes_back:
            return loss.item(), None
        parameters = list(self.module.head.parameters())
        of_hidden, *of_parameters = torch.autograd.grad(loss, [leaf, *parameters])
        for values, gradient in zip(parameters, of_parameters, strict=True):
            self.gradients[values].copy_(gradient)
        return loss.item(), np.ascontiguousarray(of_hidden.numpy())
