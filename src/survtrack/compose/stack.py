"""`auto`: a weighted mean of several models' curves."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from survtrack.compose.stack_weights import HeldOutLikelihood
from survtrack.core.arrays import Floats
from survtrack.core.splits import independent_events, k_fold
from survtrack.core.training import Features, TrainingSet
from survtrack.metrics.likelihood import likelihood_grid
from survtrack.models.base import Records, SurvivalModel
from survtrack.models.bayes.linear import DenseLinear
from survtrack.models.bayes.smooth import SmoothEffects
from survtrack.models.bayes.sparse import SparseBayes
from survtrack.models.forest.forests import RandomSurvivalForest
from survtrack.models.marginal import KaplanMeier

# The first is the fallback.
MEMBERS: dict[str, type[SurvivalModel]] = {
    "km": KaplanMeier,
    "linear": DenseLinear,
    "smooth": SmoothEffects,
    "sparse_bayes": SparseBayes,
    "rsf": RandomSurvivalForest,
}
# Once this many events have been held out, further folds would not change five weights.
_ENOUGH_EVENTS = 1000
_RISK_TIMES = 12


class Auto(SurvivalModel):
    """A stack of linear, smooth, sparse and forest models, weighted by held-out likelihood. It needs no tuning.

    The risk is the chance of the event, averaged over times that are spread as the training events are.
    """

    cv_folds: Annotated[int, Field(ge=2)] = 5

    def records(self) -> Records:
        table = {"member": np.array(list(self.members_)), "weight": self.weights_, "log_likelihood": self.held_out_}
        return {"stack_weights": table} | self.members_["sparse_bayes"].records()

    def _fit(self, data: TrainingSet) -> None:
        y = data.outcome
        self.weights_, self.held_out_ = np.full(len(MEMBERS), 1 / len(MEMBERS)), np.full(len(MEMBERS), np.nan)
        if independent_events(y, data.groups) > 1:
            likelihood = self._cross_validate(data)
            self.weights_, self.held_out_ = likelihood.best_weights(), likelihood.of_each()
        self.members_ = {name: cls(random_state=self.random_state).fit_prepared(data) for name, cls in MEMBERS.items()}
        self.risk_times_ = np.quantile(y.midpoint[y.event], np.linspace(0, 1, _RISK_TIMES + 1)[1:])

    def _cross_validate(self, data: TrainingSet) -> HeldOutLikelihood:
        """Any selectors in front choose again in each fold. The members take their shortcuts."""
        y, grid = data.outcome, likelihood_grid(data.outcome)
        curves, is_done = np.empty((len(MEMBERS), len(y), len(grid))), np.zeros(len(y), bool)
        folds = min(self.cv_folds, independent_events(y, data.groups))
        for split in k_fold(y, data.groups, folds, self.random_state or 0):
            features = data.reselect(split.train) if data.reselect else data.features
            training, held_out = replace(data, features=features)[split.train], features[split.test]
            for place, cls in enumerate(MEMBERS.values()):
                member = cls(random_state=self.random_state, **cls.search_shortcuts).fit_prepared(training)
                curves[place, split.test] = member.survival(held_out, grid)
            is_done |= split.is_test
            if y.event[is_done].sum() >= _ENOUGH_EVENTS:
                break
        return HeldOutLikelihood(curves[:, is_done], grid, y[is_done], data.weights[is_done])

    def _risk(self, features: Features) -> Floats:
        return 1 - self._survival(features, self.risk_times_).mean(axis=1)

    def _survival(self, features: Features, times: Floats) -> Floats:
        return np.minimum(self._mixed([member.survival(features, times) for member in self.members_.values()]), 1)

    def _rmst(self, features: Features, taus: Floats) -> Floats:
        return np.minimum(self._mixed([member.rmst(features, taus) for member in self.members_.values()]), taus)

    def _mixed(self, predictions: list[Floats]) -> Floats:
        return (self.weights_[:, None, None] * predictions).sum(axis=0)
