"""Competing risks for any model: one fit for each cause's hazard."""

from typing import ClassVar

import numpy as np
from sklearn.base import clone

from survtrack.core.arrays import Array, Flags, Floats
from survtrack.core.kernels import compiled
from survtrack.core.stored import Stored
from survtrack.core.tables import Records
from survtrack.core.training import Features, TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.models.marginal import KaplanMeier

# A cause with fewer events gets no covariates.
_FEWEST_EVENTS = 5
_STEPS_BY_EVENTS = 48
_EVEN_STEPS = 16
_RISK_TIMES = 12
_ROWS_AT_ONCE = 4000


class ByCause(SurvivalModel):
    """Fits `model` to each cause with the others as censoring, and joins the hazards into absolute risks.

    `members_` is None for a cause that training never saw. Records are those of the event of interest's model.
    """

    learns_causes: ClassVar[bool] = True
    needs_columns: ClassVar[bool] = False

    model: SurvivalModel

    stored = Stored("members_", "steps_", "risk_times_")

    @property
    def _fitted(self) -> list[SurvivalModel]:
        return [member for member in self.members_ if member is not None]

    def records(self) -> Records:
        return self._fitted[0].records()

    def holds_training_rows(self) -> bool:
        return any(member.holds_training_rows() for member in self._fitted)

    def used_whole_budget(self) -> bool:
        return any(member.used_whole_budget() for member in self._fitted)

    def used_columns(self, names: Array) -> Flags:
        return np.logical_or.reduce([member.used_columns(names) for member in self._fitted])

    def _fit(self, data: TrainingSet) -> None:
        y = data.outcome
        self.members_ = [self._member(data.of_cause(place), place) for place in range(len(y.causes or ()))]
        any_event = y.left[y.of_any_cause.event]
        by_events = np.quantile(any_event, np.linspace(0, 1, _STEPS_BY_EVENTS + 1), method="inverted_cdf")
        self.steps_ = np.unique([*by_events, *np.linspace(y.origin, y.follow_up, _EVEN_STEPS + 1)])
        self.risk_times_ = np.quantile(y.left[y.event], np.linspace(0, 1, _RISK_TIMES + 1)[1:])

    def _member(self, data: TrainingSet, place: int) -> SurvivalModel | None:
        events = data.outcome.event.sum()
        if not events:
            return None
        model = clone(self.model) if place == 0 or events >= _FEWEST_EVENTS else KaplanMeier()
        return model.fit_prepared(data).in_effect()

    def _risk(self, features: Features) -> Floats:
        return self._incidences(features, self.risk_times_)[:, 0].mean(axis=1)

    def _incidences(self, features: Features, times: Floats) -> Floats:
        """Each time is reached from the last of the fixed steps, so that no answer depends on what else is asked."""
        steps = self.steps_[: np.searchsorted(self.steps_, times.max(), side="right") + 1]
        at = np.append(steps, times)
        passed = np.searchsorted(steps, times, side="right")
        parts = []
        for start in range(0, max(len(features), 1), _ROWS_AT_ONCE):
            rows = features[start : start + _ROWS_AT_ONCE]
            hazards = np.zeros((len(self.members_), len(rows), len(at)))
            for place, member in enumerate(self.members_):
                if member is not None:
                    hazards[place] = member.cumulative_hazard(rows, at)
            parts.append(_shared_out(hazards, passed))
        return np.concatenate(parts)


@compiled()
def _shared_out(hazards: Floats, passed: Array) -> Floats:
    """Over a step, F_k grows by S (1 - exp(-sum dH)) dH_k / sum dH, so that the risks and S add up to 1.

    `hazards` is (causes, subjects, steps and then times), and `passed` counts the steps up to each time.
    """
    causes, n, width = hazards.shape
    steps = width - len(passed)
    result = np.empty((n, causes, len(passed)))
    so_far = np.zeros((width + 1, causes))
    free = np.ones(width + 1)
    rates = np.empty(width)
    gained = np.empty(causes)
    for i in range(n):
        for j in range(width):
            start = j if j < steps else passed[j - steps]
            total = 0.0
            for k in range(causes):
                gained[k] = max(hazards[k, i, j] - (hazards[k, i, start - 1] if start else 0.0), 0.0)
                total += gained[k]
            lost = -free[start] * np.expm1(-total)
            free[j + 1] = free[start] - lost
            rates[j] = lost / total if total > 0 else 0.0
            # Part of a step goes at the whole step's rate, which keeps every risk rising.
            rate = rates[start] if start < steps else rates[j]
            for k in range(causes):
                so_far[j + 1, k] = so_far[start, k] + rate * gained[k]
                if j >= steps:
                    result[i, k, j - steps] = min(so_far[j + 1, k], 1.0)
    return result
