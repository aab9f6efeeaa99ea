"""`auto`: a weighted mean of several models' curves."""

import math
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, ClassVar, cast

import numpy as np
from pydantic import Field
from scipy.special import exprel

from survtrack.compose.stack_weights import HeldOutLikelihood
from survtrack.core.arrays import Floats, Integers
from survtrack.core.splits import independent_events
from survtrack.core.stored import Stored
from survtrack.core.tables import Records, TableSpec
from survtrack.core.times.horizons import risk_times
from survtrack.core.training import Features, TrainingSet
from survtrack.metrics.binned_outcome import BinnedOutcome, likelihood_grid
from survtrack.models.base import SurvivalModel
from survtrack.models.bayes.linear import DenseLinear
from survtrack.models.bayes.smooth import SmoothEffects
from survtrack.models.bayes.sparse import SparseBayes
from survtrack.models.changes import FollowsChanges, WhenChanged, for_each_copy
from survtrack.models.forest.forests import RandomSurvivalForest
from survtrack.models.illness.shrunken import LinearTransitions, SmoothTransitions
from survtrack.models.inner_folds import inner_folds
from survtrack.models.marginal import KaplanMeier
from survtrack.models.parametric import Weibull
from survtrack.stats.joined_hazards import between_steps

# The first is the fallback.
MEMBERS: dict[str, type[SurvivalModel]] = {
    "km": KaplanMeier,
    "linear": DenseLinear,
    "smooth": SmoothEffects,
    "sparse_bayes": SparseBayes,
    "rsf": RandomSurvivalForest,
}
ILLNESS_MEMBERS: dict[str, type[SurvivalModel]] = {
    "km": KaplanMeier,
    "linear": LinearTransitions,
    "smooth": SmoothTransitions,
    "weibull": Weibull,
}
# Once this many events have been held out, further folds would not change five weights.
_ENOUGH_EVENTS = 1000
# The more rows, the less a tree differs from the next, so the forest has fewer: from 300 down to 100.
_ROWS_IN_ALL_TREES = 1_500_000
_LEAF_OVER_ROOT_OF_ROWS = 0.3
_MOST_COLUMNS_TRIED = 15

STACK_WEIGHTS = TableSpec("stack_weights", ["member", "weight", "log_likelihood"], per_subject=False)


class Auto(SurvivalModel):
    """A stack of linear, smooth, sparse and forest models, weighted by held-out likelihood. It needs no tuning.

    The risk is the chance of the event, averaged over times that are spread as the training events are.
    For illness and death, the members are a linear, a smooth and a Weibull model of the three transitions.
    """

    learns_causes: ClassVar[bool] = True
    takes_illness_death: ClassVar[bool] = True

    cv_folds: Annotated[int, Field(ge=2)] = 5

    stored = Stored("weights_", "held_out_", "members_", "risk_times_")

    def records(self) -> Records:
        names = np.array(list(self.members_))
        weights = STACK_WEIGHTS.record(member=names, weight=self.weights_, log_likelihood=self.held_out_)
        return weights if self.is_illness_death_ else weights | self.members_["sparse_bayes"].records()

    def holds_training_rows(self) -> bool:
        return any(member.holds_training_rows() for member in self.members_.values())

    def risk_when_changed(self, features: Features) -> WhenChanged:
        if self.causes_:
            return super().risk_when_changed(features)
        members = [_survival_when_changed(member, features, self.risk_times_) for member in self.members_.values()]

        def risk_for(columns: Integers) -> Callable[[Features], Floats]:
            curves = [survival_for(columns) for survival_for in members]
            return lambda copies: 1 - self._mixed([survival(copies) for survival in curves]).mean(axis=1)

        return risk_for

    @property
    def _families(self) -> dict[str, type[SurvivalModel]]:
        return ILLNESS_MEMBERS if self.is_illness_death_ else MEMBERS

    def _fit(self, data: TrainingSet) -> None:
        y = data.outcome
        self.weights_ = np.full(len(self._families), 1 / len(self._families))
        self.held_out_ = np.full(len(self._families), np.nan)
        if independent_events(y, data.groups) > 1 and y.has_time_at_risk:
            likelihood = self._cross_validate(data)
            self.weights_ = likelihood.best_weights()
            self.held_out_ = likelihood.of_each()
        self.members_ = {name: self._member(cls, data) for name, cls in self._families.items()}
        if self.is_illness_death_:
            self._thin_knots(y)
        self.risk_times_ = risk_times(y)

    def _cross_validate(self, data: TrainingSet) -> HeldOutLikelihood:
        """Any selectors in front choose again in each fold. The members take their shortcuts."""
        y = data.outcome
        grid = likelihood_grid(data.outcome)
        binned = BinnedOutcome.of(y, grid, data.weights)
        given_entry, of_entry = np.empty((2, len(self._families), len(y)))
        is_done = np.zeros(len(y), bool)
        for fold in inner_folds(data, self.cv_folds, self.random_state):
            held_out = binned[fold.rows]
            for place, cls in enumerate(self._families.values()):
                member = self._member(cls, fold.training, **cls.search_shortcuts)
                curves = member.curves(fold.held_out.features, grid)
                given_entry[place, fold.rows] = held_out.probabilities(curves)
                of_entry[place, fold.rows] = held_out.chances_of_entry(curves)
            is_done[fold.rows] = True
            if y.event[is_done].sum() >= _ENOUGH_EVENTS:
                break
        events = int(y.event[is_done].sum())
        return HeldOutLikelihood(given_entry[:, is_done], of_entry[:, is_done], events, data.weights[is_done])

    def _member(self, cls: type[SurvivalModel], data: TrainingSet, **params: Any) -> SurvivalModel:
        """Rows with no time at risk support no hazard model, and give the marginal curve."""
        if cls is RandomSurvivalForest:
            params = _forest_settings(data) | params
        model = cls(random_state=self.random_state, **params) if data.outcome.has_time_at_risk else KaplanMeier()
        return model.fit_prepared(data).in_effect()

    def _risk(self, features: Features) -> Floats:
        return 1 - self.spared(features, self.risk_times_).mean(axis=1)

    def _survival(self, features: Features, times: Floats) -> Floats:
        return np.minimum(self._mixed([member.survival(features, times) for member in self.members_.values()]), 1)

    def _incidences(self, features: Features, times: Floats) -> Floats:
        return self._mixed([member.incidences(features, times) for member in self.members_.values()])

    def _after_onset(self, features: Features, times: Floats) -> Floats:
        """The members' hazards, each by its weight and by how many it has ill and alive at the time."""
        members = self.members_.values()
        steps = [np.diff(member.after_onset(features, self.knots_)) for member in members]
        onsets = [-np.diff(member.spared(features, self.knots_)) for member in members]
        ill = [_ill_and_alive(own, step) for own, step in zip(onsets, steps, strict=True)]
        mixed = self._mixed([share * step for share, step in zip(ill, steps, strict=True)]) / self._mixed(ill)
        return between_steps(np.pad(mixed.cumsum(axis=1), ((0, 0), (1, 0))), self.knots_, times)

    def _rmst(self, features: Features, taus: Floats) -> Floats:
        return np.minimum(self._mixed([member.rmst(features, taus) for member in self.members_.values()]), taus)

    def _mixed(self, predictions: list[Floats]) -> Floats:
        return np.add.reduce([weight * own for weight, own in zip(self.weights_, predictions, strict=True)])


def _survival_when_changed(member: SurvivalModel, features: Features, times: Floats) -> WhenChanged:
    """Every member follows changes but one that reads no column, as `km` does."""
    if member.used_columns(features.names).any():
        return cast(FollowsChanges, member).survival_when_changed(features, times)
    return lambda _columns: partial(for_each_copy, member.survival(features, times))


def _forest_settings(data: TrainingSet) -> dict[str, Any]:
    """Leaves are large enough to hide their subjects. That leaves fewer splits, so each tries more clinical columns."""
    n, p = data.features.values.shape
    tried = max(min(math.ceil(p / 2), _MOST_COLUMNS_TRIED), math.ceil(math.sqrt(p)), 1)
    return {
        "n_estimators": int(np.clip(_ROWS_IN_ALL_TREES // n, 100, 300)),
        "min_samples_leaf": math.ceil(_LEAF_OVER_ROOT_OF_ROWS * math.sqrt(n)),
        "hide_subjects": True,
        "max_features": "sqrt" if data.features.is_omics.any() else tried,
    }


def _ill_and_alive(onsets: Floats, hazards: Floats) -> Floats:
    """At the end of each step, from the chance of an onset within it and the hazard of death over it. Never 0."""
    ill = np.maximum(onsets, 0.0) * exprel(-hazards)
    for step in range(1, ill.shape[1]):
        ill[:, step] += ill[:, step - 1] * np.exp(-hazards[:, step])
    return ill + 1e-100
