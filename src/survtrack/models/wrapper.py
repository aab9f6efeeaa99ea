"""What every model shares that leaves its predictions to another."""

from survtrack.core.arrays import Floats
from survtrack.core.training import Features
from survtrack.metrics.curves import Curves
from survtrack.models.base import SurvivalModel


class Wrapper(SurvivalModel):
    """A subclass says which fitted model predicts, and what that model is handed."""

    def _wrapped(self) -> SurvivalModel:
        raise NotImplementedError

    def _handed_on(self, features: Features) -> Features:
        return features

    def curves(self, features: Features, times: Floats) -> Curves:
        if self.substitute_:
            return self.substitute_.curves(features, times)
        return self._wrapped().curves(self._handed_on(features), times)

    def spared_time(self, features: Features, taus: Floats) -> Floats:
        if self.substitute_:
            return self.substitute_.spared_time(features, taus)
        return self._wrapped().spared_time(self._handed_on(features), taus)

    def _risk(self, features: Features) -> Floats:
        return self._wrapped().predict(self._handed_on(features))

    def _survival(self, features: Features, times: Floats) -> Floats:
        return self._wrapped().survival(self._handed_on(features), times)

    def _incidences(self, features: Features, times: Floats) -> Floats:
        return self._wrapped().incidences(self._handed_on(features), times)

    def _after_onset(self, features: Features, times: Floats) -> Floats:
        return self._wrapped().after_onset(self._handed_on(features), times)

    def _rmst(self, features: Features, taus: Floats) -> Floats:
        return self._wrapped().rmst(self._handed_on(features), taus)
