"""Adam's step with nothing around it. For a small network, torch's checks and hooks take a third of all training."""

import torch


class BareAdam:
    """Takes the steps that a new `torch.optim.Adam(fused=True)` would, by calling the same kernel."""

    def __init__(self, optimizer: torch.optim.Adam) -> None:
        self.groups = [group for group in optimizer.param_groups if group["params"]]
        self.means = [[torch.zeros_like(values) for values in group["params"]] for group in self.groups]
        self.squares = [[torch.zeros_like(values) for values in group["params"]] for group in self.groups]
        self.steps = torch.zeros((), device=self.groups[0]["params"][0].device)

    def zero_grad(self) -> None:
        for group in self.groups:
            for values in group["params"]:
                values.grad = None

    @torch.no_grad()
    def step(self) -> None:
        """Every parameter must have a gradient."""
        self.steps += 1
        for group, means, squares in zip(self.groups, self.means, self.squares, strict=True):
            parameters = group["params"]
            torch._fused_adam_(
                parameters,
                [values.grad for values in parameters],
                means,
                squares,
                [],
                [self.steps] * len(parameters),
                lr=group["lr"],
                beta1=group["betas"][0],
                beta2=group["betas"][1],
                weight_decay=group["weight_decay"],
                eps=group["eps"],
                amsgrad=False,
                maximize=False,
            )
