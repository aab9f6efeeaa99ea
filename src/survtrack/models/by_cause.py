"""Competing risks for any model: one fit for each cause's hazard."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from sklearn.base import clone

from survtrack.core.arrays import Array, Flags, Floats
from survtrack.core.causes import FEWEST_EVENTS_FOR_COLUMNS
from survtrack.core.stored import Stored
from survtrack.core.tables import Records
from survtrack.core.times.horizons import risk_times
from survtrack.core.training import Features, TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.models.equation.equation import Equation, Predictor, Ratio
from survtrack.models.equation.uncertainty import HazardErrors
from survtrack.models.marginal import KaplanMeier
from survtrack.stats.joined_hazards import shared_out

_STEPS_BY_EVENTS = 48
_EVEN_STEPS = 16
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

    def equation(self, columns: Features) -> Equation | None:
        first = self._fitted[0].equation(columns)
        if first is None:
            return None
        predictors = []
        for place, member in enumerate(self.members_):
            if member is not None:
                own = member.equation(columns)
                predictor = _without_columns(member, len(first.terms)) if own is None else own.predictors[0]
                ratio = Ratio.CAUSE_SPECIFIC if predictor.ratio is Ratio.HAZARD else predictor.ratio
                predictors.append(replace(predictor, place=place, ratio=ratio))
        return replace(first, predictors=predictors, steps=self.steps_)

    def _fit(self, data: TrainingSet) -> None:
        y = data.outcome
        self.members_ = [self._member(data.of_cause(place), place) for place in range(len(y.causes or ()))]
        any_event = y.left[y.of_any_cause.event]
        by_events = np.quantile(any_event, np.linspace(0, 1, _STEPS_BY_EVENTS + 1), method="inverted_cdf")
        self.steps_ = np.unique([*by_events, *np.linspace(y.origin, y.follow_up, _EVEN_STEPS + 1)])
        self.risk_times_ = risk_times(y)

    def _member(self, data: TrainingSet, place: int) -> SurvivalModel | None:
        events = data.outcome.event.sum()
        if not events:
            return None
        model = clone(self.model) if place == 0 or events >= FEWEST_EVENTS_FOR_COLUMNS else KaplanMeier()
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
            parts.append(shared_out(hazards, passed))
        return np.concatenate(parts)


def _without_columns(member: SurvivalModel, n_terms: int) -> Predictor:
    """A cause with under five events has one hazard for everyone, whose error is too small a part to count."""

    def baseline(times: Floats) -> Floats:
        return member.cumulative_hazard(Features.numbered(np.empty((1, 0))), times)

    def errors(features: Features, times: Floats) -> HazardErrors:
        hazards = np.repeat(baseline(times), len(features), axis=0)
        return HazardErrors(hazards, np.empty((*hazards.shape, 0)), np.empty((0, 0)), np.zeros_like(hazards))

    nothing = np.zeros(n_terms)
    return Predictor(
        ratio=Ratio.HAZARD,
        intercept=0.0,
        coefficients=nothing,
        is_stabilised=nothing > 0,
        baseline=baseline,
        errors=errors,
    )
