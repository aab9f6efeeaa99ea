"""Adam's step with nothing around it. For a small network, torch's checks and hooks take a third of all training."""

from typing import Any

import torch
from torch import Tensor


class BareAdam:
    """Takes the steps that a new `torch.optim.Adam(fused=True)` would, by calling the same kernel."""

    def __init__(self, optimizer: torch.optim.Adam, parameters: list[Tensor]) -> None:
        places = {values: place for place, values in enumerate(parameters)}
        self.count = torch.zeros((), device=parameters[0].device)
        self.groups = [_Group(group, places, self.count) for group in optimizer.param_groups if group["params"]]

    def step(self, gradients: list[Tensor]) -> None:
        """There must be one for each of `parameters`, in their order."""
        self.count.add_(1)
        for group in self.groups:
            group.step(gradients)


class _Group:
    def __init__(self, group: dict[str, Any], places: dict[Tensor, int], count: Tensor) -> None:
        self.places = [places[values] for values in group["params"]]
        self.parameters = [values.detach() for values in group["params"]]
        self.means = [torch.zeros_like(values) for values in self.parameters]
        self.squares = [torch.zeros_like(values) for values in self.parameters]
        self.counts = [count] * len(self.parameters)
        self.settings = {name: group[name] for name in ("lr", "weight_decay", "eps", "amsgrad", "maximize")}
        self.settings["beta1"], self.settings["beta2"] = group["betas"]

    def step(self, gradients: list[Tensor]) -> None:
        own = [gradients[place] for place in self.places]
        torch._fused_adam_(self.parameters, own, self.means, self.squares, [], self.counts, **self.settings)
