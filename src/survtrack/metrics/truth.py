"""What predictions are scored against."""

from dataclasses import dataclass
from functools import cached_property

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.metrics.predictions import Timeline
from survtrack.metrics.status import Status, require_observed_from_zero, status_at
from survtrack.stats.pseudo_values import cached_pseudo_rmst


@dataclass(eq=False)
class Truth:
    """Its censoring weights and pseudo-values come from all of `outcome`. They serve scoring alone, and reach no model.

    A simulation may give `true_rmst` in place of pseudo-values.
    """

    outcome: Outcome
    timeline: Timeline
    true_rmst: Floats | None = None

    @cached_property
    def status(self) -> Status:
        return status_at(self.outcome, self.timeline.brier_times)

    @cached_property
    def rmst_targets(self) -> Floats:
        if self.true_rmst is not None:
            return self.true_rmst
        require_observed_from_zero(self.outcome, "The RMST error")
        return cached_pseudo_rmst(self.outcome, self.timeline.taus)
