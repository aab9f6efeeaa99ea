"""A place in a study for a model that was fitted by another program."""

from survtrack.core.errors import InputError
from survtrack.core.training import TrainingSet
from survtrack.models.base import SurvivalModel


class Elsewhere(SurvivalModel):
    """Held-out predictions that were made elsewhere, on the same folds."""

    file: str = ""

    def _fit(self, data: TrainingSet) -> None:
        raise InputError("These predictions were made elsewhere, so there is no model to fit. Name another model.")
