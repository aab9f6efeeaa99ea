"""Curves from a network that gives each bin of time its chance."""

import numpy as np
import torch
from torch import Tensor

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.core.stored import Storable, Stored
from survtrack.core.training import TrainingSet
from survtrack.models.marginal import KaplanMeier
from survtrack.models.neural.curves import Curving

_LEAST_CHANCE = 1e-4


class TimeBins(Storable):
    """A slot for each cause in each bin, and a last for no event by the end. Within a bin, risk rises evenly.

    Outputs shift the slots' marginal log chances, so zeros give the marginal curve. If `is_cumulative`, as in MTLR,
    an output shifts its own bin and all before it.
    """

    stored = Stored("edges", "log_marginal", "n_causes", "has_causes", "is_cumulative")

    def __init__(self, data: TrainingSet, count: int, is_cumulative: bool) -> None:
        y = data.outcome
        any_event = y.of_any_cause
        by_events = np.quantile(any_event.event_times, np.linspace(0, 1, count + 1)[1:-1], method="inverted_cdf")
        self.edges = np.unique([y.origin, *by_events, y.follow_up])
        self.has_causes = y.causes is not None
        self.n_causes = len(y.causes or [None])
        self.is_cumulative = is_cumulative
        marginal = KaplanMeier().fit_prepared(data).incidences(data.features[:1], self.edges[1:])[0]
        chances = np.append(np.diff(marginal, prepend=0.0), 1 - marginal[:, -1].sum())
        self.log_marginal = np.log(np.maximum(chances, _LEAST_CHANCE))

    @property
    def n_bins(self) -> int:
        return len(self.edges) - 1

    @property
    def n_outputs(self) -> int:
        return self.n_causes * self.n_bins

    def spread(self) -> Floats:
        """(outputs, slots): how much each output adds to each slot's log chance."""
        if self.is_cumulative:
            return np.tri(self.n_outputs, self.n_outputs + 1)
        return np.eye(self.n_outputs, self.n_outputs + 1)

    def passed(self, times: Floats) -> Floats:
        """(times, bins): the share of each bin that lies before each time."""
        return np.clip((times[:, None] - self.edges[:-1]) / np.diff(self.edges), 0.0, 1.0)

    def after(self, times: Floats) -> Floats:
        """(times, slots): the share of each slot's chance that is left at each time."""
        return np.column_stack((np.tile(1 - self.passed(times), self.n_causes), np.ones(len(times))))

    def own_slots(self, y: Outcome) -> Floats:
        """(subjects, slots): the share of each slot's chance that agrees with what was seen."""
        first = y.of_any_cause
        own_bin = np.clip(np.searchsorted(self.edges, y.left) - 1, 0, self.n_bins - 1)
        in_interval = self.passed(first.right) - self.passed(y.left)
        within = np.where(first.exact[:, None], np.eye(self.n_bins)[own_bin], in_interval)
        causes = np.eye(self.n_causes)[np.zeros(len(y), int) if y.competing is None else y.competing]
        with_event = (causes[:, :, None] * within[:, None, :]).reshape(len(y), self.n_outputs)
        return np.where(first.event[:, None], np.pad(with_event, ((0, 0), (0, 1))), self.after(y.left))

    def curves(self, times: Floats) -> Curving:
        """Survival as (rows, times), or where causes compete, incidences as (rows, causes, times)."""
        log_marginal, spread, passed = map(torch.tensor, (self.log_marginal, self.spread(), self.passed(times)))

        def of_outputs(outputs: Tensor) -> Tensor:
            chances = torch.addmm(log_marginal, outputs.double(), spread).softmax(dim=1)
            incidences = chances[:, :-1].unflatten(1, (self.n_causes, self.n_bins)) @ passed.T
            return incidences if self.has_causes else (1 - incidences[:, 0]).clamp(min=0.0)

        return of_outputs
