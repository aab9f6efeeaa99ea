"""What every classifier of survival time shares."""

from typing import Any

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.core.stored import Stored
from survtrack.core.times.classes import TimeClasses, class_probabilities
from survtrack.core.times.horizons import default_taus
from survtrack.core.times.units import Duration, in_unit
from survtrack.core.training import Features, TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.models.classes.curves import ClassCurves
from survtrack.stats.npmle import marginal_curve

_TYPICAL_ROWS = 1000


class TimeClassifier(SurvivalModel):
    """`cuts` such as ("12 months", "24 months") part the classes; a bare number is in the outcome's unit.

    Without cuts, the default RMST times serve. `binary` keeps the first cut alone. A subclass writes
    `_fit_classes` and `_probabilities`.
    """

    cuts: tuple[Duration, ...] = ()
    binary: bool = False

    stored = Stored("classes_", "curves_")

    def _fit_classes(self, data: TrainingSet) -> None:
        raise NotImplementedError

    def _probabilities(self, x: Floats) -> Floats:
        raise NotImplementedError

    def time_classes(self, y: Outcome) -> TimeClasses:
        cuts = list(self.cuts) or default_taus(y).tolist()
        classes = TimeClasses.of([cuts[np.argmin(in_unit(cuts, y.unit))]] if self.binary else cuts, y.unit)
        classes.check_supported(y)
        return classes

    def _begin_fit(self, y: Outcome) -> None:
        """The classes are set even with no usable column, when the marginal curve gives their chances."""
        super()._begin_fit(y)
        self.classes_ = self.time_classes(y)

    def _fit(self, data: TrainingSet) -> None:
        self._fit_classes(data)
        self._fit_curves(data)

    def _fit_curves(self, data: TrainingSet) -> None:
        typical = data[np.random.default_rng(0).permutation(len(data))[:_TYPICAL_ROWS]]
        probabilities = self._probabilities(typical.features.bounded())
        marginal = marginal_curve(data.outcome, data.weights)
        self.curves_ = ClassCurves(marginal, self.classes_.edges, probabilities, typical.weights)

    def predict_proba(self, X: Any) -> Floats:
        """(n, cuts + 1): the chance of each class in `classes_.names`."""
        features = self.prepare(X)
        return class_probabilities(self.survival(features, self.classes_.edges))

    def extra_predictions(self, features: Features) -> dict[str, Floats]:
        return self.classes_.columns(self.predict_proba(features))

    def _risk(self, features: Features) -> Floats:
        """Minus the expected number of cuts that the subject outlives."""
        probabilities = self._probabilities(features.bounded())
        # Rounded, so that equal rows count as ties wherever they sit in a matrix product.
        return -np.round(probabilities @ np.arange(probabilities.shape[1]), 12)

    def _survival(self, features: Features, times: Floats) -> Floats:
        return self.curves_.survival(self._probabilities(features.bounded()), times)
