"""Absolute risks from a network's outputs, where a subject has several hazards."""

import numpy as np
import torch
from torch import Tensor

from survtrack.core.arrays import Floats
from survtrack.core.stored import Storable, Stored
from survtrack.core.training import TrainingSet
from survtrack.models.neural.curves import Curving, area_cells, as_tensor, hazard_ratios
from survtrack.stats.illness.no_covariates import without_covariates
from survtrack.stats.spline_likelihood import MarginalHazard

_CELLS_BY_EVENTS = 24
_EVEN_CELLS = 24
_LEAST_HAZARD = 1e-12
_LEAST_CHANCE = 1e-100
_ROWS_AT_ONCE = 4000


class TransitionFamily(Storable):
    """For each transition, the training rows' marginal hazard times a ratio for each stretch of time between `cuts`.

    The first `n_causes` transitions leave the event-free state, and any other is death after onset. Hazards are
    constant between `edges`, where `baselines` holds their integrals, so risks have a closed form.
    Outputs of zero give the marginal risks.
    """

    stored = Stored("edges", "baselines", "cuts", "n_causes")

    def __init__(self, data: TrainingSet, cuts: Floats) -> None:
        y = data.outcome
        by_events = np.quantile(y.event_times, np.linspace(0, 1, _CELLS_BY_EVENTS + 1))
        self.edges = np.unique([*by_events, *np.linspace(y.origin, y.follow_up, _EVEN_CELLS + 1), *cuts])
        self.baselines = _marginal_hazards(data, self.edges)
        self.cuts = cuts
        self.n_causes = len(y.causes or ())

    @property
    def n_outputs(self) -> int:
        return len(self.baselines) * (len(self.cuts) + 2)

    def gathered(self, times: Floats) -> Floats:
        """(*times.shape, transitions, stretches): the marginal cumulative hazard of each stretch by each time."""
        bounds = np.concatenate(([-np.inf], self.cuts, [np.inf]))
        within = np.clip(times[..., None], bounds[:-1], bounds[1:])
        by_transition = [
            np.interp(within, self.edges, own) - np.interp(bounds[:-1], self.edges, own) for own in self.baselines
        ]
        return np.stack(by_transition, axis=-2)

    def stretch_of(self, times: Floats) -> Floats:
        """(times, 1, stretches): 1 for the stretch that holds each time."""
        return np.eye(len(self.cuts) + 1)[np.searchsorted(self.cuts, times), None]

    def relative_rates(self, times: Floats) -> Floats:
        """(times, transitions): the marginal hazards just before each time, as shares of their sum."""
        cells = np.clip(np.searchsorted(self.edges, times) - 1, 0, len(self.edges) - 2)
        rises = np.maximum(np.diff(self.baselines).T[cells], _LEAST_HAZARD)
        return rises / rises.sum(axis=1, keepdims=True)

    def exposure(self, times: Floats) -> Floats:
        """(times, causes, stretches): what is gathered in the step to each of the rising times."""
        return np.diff(self.gathered(times)[:, : self.n_causes], axis=0, prepend=0.0)

    def curves(self, times: Floats) -> Curving:
        """Incidences as (rows, causes, times). They are exact, so none depends on what other times are asked for."""
        steps = np.union1d(self.edges[self.edges < times.max()], times)
        exposure = torch.tensor(self.exposure(steps))
        places = np.searchsorted(steps, times)
        return _in_parts(lambda outputs: incidence_curves(outputs, exposure)[:, :, places])

    def while_ill(self) -> Curving:
        """(rows, 2, cells): the mean chance of being ill and alive, and that times the cell's hazard of death."""
        exposure = torch.tensor(self.exposure(self.edges))
        of_death = torch.tensor(np.diff(self.gathered(self.edges)[:, self.n_causes], axis=0))

        def in_cells(outputs: Tensor) -> Tensor:
            onsets = incidence_curves(outputs, exposure)[:, 0].diff()
            hazards = transition_ratios(outputs, len(self.cuts) + 1)[:, self.n_causes] @ of_death.T
            at_edges = [torch.zeros(len(outputs), dtype=outputs.dtype)]
            for onset, hazard in zip(onsets.T, hazards.T, strict=True):
                at_edges.append(at_edges[-1] * torch.exp(-hazard) + onset * torch.exp(-hazard / 2))
            ill = torch.stack(at_edges, dim=1)
            means = (ill[:, :-1] + ill[:, 1:]) / 2 + _LEAST_CHANCE
            return torch.stack((means, means * hazards), dim=1)

        return _in_parts(in_cells)

    def time_lost_rule(self, taus: Floats) -> tuple[Tensor, Tensor]:
        """The exposure up to the middles of cells, and the (cells, K) widths that sum incidences there to areas."""
        middles, widths = area_cells(taus)
        return as_tensor(self.exposure(middles)), as_tensor(widths)


def transition_ratios(outputs: Tensor, n_stretches: int) -> Tensor:
    """(rows, transitions, stretches)."""
    return hazard_ratios(outputs.unflatten(1, (-1, n_stretches + 1)))


def incidence_curves(outputs: Tensor, exposure: Tensor) -> Tensor:
    """(rows, causes, steps). Over a step, F_k grows by S (1 - exp(-sum dH)) dH_k / sum dH."""
    _, n_causes, n_stretches = exposure.shape
    ratios = transition_ratios(outputs, n_stretches)[:, :n_causes]
    hazards = torch.einsum("rks,tks->rkt", ratios, exposure)
    total = hazards.sum(dim=1, keepdim=True).clamp(min=_LEAST_HAZARD)
    free_before = torch.exp(-torch.nn.functional.pad(total[:, :, :-1], (1, 0)).cumsum(dim=2))
    return (hazards * (free_before * -torch.expm1(-total) / total)).cumsum(dim=2)


def _marginal_hazards(data: TrainingSet, times: Floats) -> Floats:
    """(transitions, times). A cause that training never saw has none."""
    y = data.outcome
    if y.end is not None:
        return np.array([own(times) for own in without_covariates(y, data.weights).transitions.baselines])
    by_cause = [data.of_cause(place) for place in range(len(y.causes or ()))]
    return np.array(
        [
            MarginalHazard.fit(own.outcome, own.weights).baseline(times) if own.outcome.event.any() else 0 * times
            for own in by_cause
        ]
    )


def _in_parts(curves: Curving) -> Curving:
    """In double precision, and for few enough rows at once that the steps fit in memory."""
    return lambda outputs: torch.cat([curves(part) for part in outputs.double().split(_ROWS_AT_ONCE)])
