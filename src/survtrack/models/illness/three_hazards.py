"""What every model of illness and death with proportional hazards shares."""

from typing import ClassVar

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.core.stored import Stored
from survtrack.core.times.horizons import risk_times
from survtrack.core.training import Features
from survtrack.models.base import SurvivalModel
from survtrack.stats.illness.transitions import Transitions


class ThreeHazards(SurvivalModel):
    """A family writes `_design`, and ends its `_fit` with `_keep`.

    The risk is the chance of illness, averaged over times that are spread as the training onsets are.
    """

    takes_illness_death: ClassVar[bool] = True
    learns_causes: ClassVar[bool] = True

    stored = Stored("transitions_", "risk_times_")

    def holds_training_rows(self) -> bool:
        return False

    def _design(self, features: Features) -> Floats:
        """The centred columns in which the log hazards are linear."""
        raise NotImplementedError

    def _keep(self, transitions: Transitions, y: Outcome) -> None:
        self.transitions_ = transitions
        self.risk_times_ = risk_times(y)
        self._thin_knots(y)

    def _risk(self, features: Features) -> Floats:
        return self._incidences(features, self.risk_times_)[:, 0].mean(axis=1)

    def _incidences(self, features: Features, times: Floats) -> Floats:
        return self.transitions_.incidences(self._design(features), times)

    def _after_onset(self, features: Features, times: Floats) -> Floats:
        return self.transitions_.cumulative_hazard(2, self._design(features), times)
