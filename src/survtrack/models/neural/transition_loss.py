"""The likelihood of competing risks, and of an illness that is seen at visits in subjects who may die."""

import numpy as np
import torch
from torch import Tensor, nn

from survtrack.core.arrays import Array, Flags, Floats, Integers
from survtrack.core.outcome import Outcome
from survtrack.models.neural.curves import as_tensor
from survtrack.models.neural.heads import Head
from survtrack.models.neural.transitions import TransitionFamily, transition_ratios

_EVEN_PIECES = 4
# In place of a transition, where follow-up just ended.
_NONE = -1
# An exact onset is an interval this narrow, in marginal cumulative hazard.
_INSTANT = 1e-7
# The log chance of a route that is ruled out. Minus infinity would spoil the gradient.
_RULED_OUT = -1e30
_NEAR_ZERO = 1e-2


class TransitionLoss(nn.Module):
    """Minus the log of the chance of what was seen, given that the subject was event-free on entry.

    Two routes lead to the end of follow-up, and their chances add. One stays event-free until then. The other has the
    event of interest at an unknown time within an interval. Someone who died undiagnosed may have taken either.
    """

    def __init__(self, family: TransitionFamily, y: Outcome) -> None:
        super().__init__()
        self.n_stretches = len(family.cuts) + 1
        self.routes = nn.ModuleList([DirectRoute(family, y)])
        if y.has_intervals:
            self.routes.append(OnsetRoute(family, y))
        self.on_entry = None if y.entry is None else _buffer(_while_free(family, y.entry))

    def forward(self, head: Head, hidden: Tensor) -> Tensor:
        ratios = transition_ratios(head.outputs(hidden), self.n_stretches).flatten(1)
        logs = torch.stack([route(head, ratios) for route in self.routes]).logsumexp(dim=0)
        if self.on_entry is None:
            return -head.log_mean(hidden, logs)
        return head.log_mean(hidden, -head.hazards(self.on_entry, ratios)) - head.log_mean(hidden, logs)


class DirectRoute(nn.Module):
    """log S0(t), plus the log hazard of any event that ended follow-up at t."""

    def __init__(self, family: TransitionFamily, y: Outcome) -> None:
        super().__init__()
        end = y.left if y.end is None else y.end
        transition = np.where(y.exact & (y.end is None), 0, _NONE)
        if y.competing is not None:
            transition[y.had_competing] = y.competing[y.had_competing]
        transition[y.died_undiagnosed] = 1
        self.survived = _buffer(_while_free(family, end))
        self.last_step = LastStep(family, end, transition, is_open=~y.event | (transition == 0))

    def forward(self, head: Head, ratios: Tensor) -> Tensor:
        return self.last_step(head, ratios) - head.hazards(self.survived, ratios)


class OnsetRoute(nn.Module):
    """The log of the integral of S0(u) h01(u) exp(H12(u) - H12(t)) over the onset u, plus log h12(t) for a death.

    The interval is cut into pieces, each of which has a closed form if the hazards keep their proportions in it.
    """

    def __init__(self, family: TransitionFamily, y: Outcome) -> None:
        super().__init__()
        end = y.undiagnosed_until if y.end is None else y.end
        evenly = np.linspace(y.left, y.undiagnosed_until, _EVEN_PIECES + 1)
        # The ratios jump at the cuts, so no piece may span one.
        bounds = np.sort(np.vstack((evenly, family.cuts[:, None].clip(evenly[0], evenly[-1]))), axis=0)
        gathered = family.gathered(bounds)
        after_onset = (family.gathered(end) - gathered) * _only(family, family.n_causes)
        self.survived = _buffer(_while_free(family, bounds) + after_onset)
        within = np.diff(gathered, axis=0) + _INSTANT * family.stretch_of(y.left)
        self.onset = _buffer(within * _only(family, 0))
        is_open = y.left < y.undiagnosed_until
        transition = np.full(len(y), _NONE)
        if y.died is not None:
            is_open |= y.exact
            transition[y.died] = family.n_causes
        self.last_step = LastStep(family, end, transition, is_open)

    def forward(self, head: Head, ratios: Tensor) -> Tensor:
        survived = head.hazards(self.survived, ratios)
        pieces = head.hazards(self.onset, ratios).log() + _log_mean_exp(-survived[:-1], -survived[1:])
        return pieces.logsumexp(dim=0) + self.last_step(head, ratios)


class LastStep(nn.Module):
    """The log hazard of each subject's `transition` at its `end`, or 0 if it made none. It also closes a route."""

    def __init__(self, family: TransitionFamily, end: Floats, transition: Integers, is_open: Flags) -> None:
        super().__init__()
        is_own = transition[:, None] == np.arange(len(family.baselines))
        self.rates = _buffer((family.relative_rates(end) * is_own)[:, :, None] * family.stretch_of(end))
        self.without_step = _buffer(transition[:, None, None] == _NONE)
        self.closed = _buffer(np.where(is_open, 0.0, _RULED_OUT)[:, None, None])

    def forward(self, head: Head, ratios: Tensor) -> Tensor:
        return torch.log(head.hazards(self.rates, ratios) + self.without_step) + self.closed


def _log_mean_exp(first: Tensor, last: Tensor) -> Tensor:
    """The log of the mean of exp(x), as x goes in a straight line from `first` to `last`."""
    gap = (last - first).abs().clamp(min=_NEAR_ZERO)
    return (first + last + gap) / 2 + torch.log(-torch.expm1(-gap) / gap)


def _while_free(family: TransitionFamily, times: Floats) -> Floats:
    return family.gathered(times) * (1 - _only(family, family.n_causes))


def _only(family: TransitionFamily, transition: int) -> Floats:
    """(transitions, 1). It is all 0 for death after onset, in a family that has no such transition."""
    return 1.0 * (np.arange(len(family.baselines)) == transition)[:, None]


def _buffer(exposure: Array) -> Tensor:
    """Transitions and stretches share the last axis, as in the ratios."""
    return nn.Buffer(as_tensor(exposure).flatten(-2), persistent=False)
