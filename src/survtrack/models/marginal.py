"""The model that every other must beat."""

from survtrack.core.training import TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.stats.npmle import marginal_curve


class KaplanMeier(SurvivalModel):
    """No covariates: Kaplan-Meier, or the NPMLE for interval data."""

    def holds_training_rows(self) -> bool:
        return False

    def _fit(self, data: TrainingSet) -> None:
        self.marginal_ = marginal_curve(data.outcome, data.weights)
