"""Survival curves for a model that gives only a score, or only RMSTs."""

import copy
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy import stats

from survtrack.core.arrays import Floats
from survtrack.core.stored import Storable, Stored
from survtrack.core.training import OUTLIER_BOUND, Features, TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.models.cox.cox import Cox
from survtrack.models.inner_folds import inner_folds
from survtrack.models.marginal import KaplanMeier

_QUANTILES = 64


class CurveAdapter(Storable):
    """Proportional hazards in one score, for which higher means an earlier event.

    `scores` must be held out, or the curves inherit their optimism. The log hazard is linear in the score or in
    its normal score, whichever fits better. A score that points the wrong way gives everyone the marginal curve.
    """

    stored = Stored("knots", "levels", cox="model")

    def __init__(self, scores: Floats, data: TrainingSet) -> None:
        self.knots = np.unique(np.quantile(scores, np.linspace(0, 1, _QUANTILES + 1)))
        distinct, counts = np.unique(scores, return_counts=True)
        ranks = np.interp(self.knots, distinct, (counts.cumsum() - counts / 2) / len(scores))
        linear = np.clip((self.knots - scores.mean()) / (scores.std() or 1.0), -OUTLIER_BOUND, OUTLIER_BOUND)
        fits = []
        for levels in (linear, stats.norm.ppf(ranks)):
            self.levels = levels
            fits.append((Cox().fit_prepared(replace(data, features=self._column(scores), reselect=None)), levels))
        cox, self.levels = max(fits, key=lambda fit: fit[0].log_likelihood_)
        self.model: SurvivalModel = cox if cox.coef_[0] > 0 else KaplanMeier().fit_prepared(data)

    def survival(self, scores: Floats, times: Floats) -> Floats:
        """A score beyond those seen in fitting counts as the nearest of them."""
        return self.model.survival(self._column(scores), times)

    def _column(self, scores: Floats) -> Features:
        return Features.numbered(np.interp(scores, self.knots, self.levels)[:, None])


class AdaptedModel(SurvivalModel):
    """A family writes `_fit_scorer` and `_risk`; one that predicts RMSTs gives minus their mean as its risk.

    The scorer is fitted on all rows, and once without each of `adapter_folds` parts of them to get held-out scores.
    Any selectors choose again without that part. `_fit_scorer` must set its fitted attributes afresh.
    """

    adapter_folds: Annotated[int, Field(ge=2)] = 5

    stored = Stored("risk_centre_", "risk_scale_", "adapter_")

    def _fit_scorer(self, data: TrainingSet) -> None:
        raise NotImplementedError

    def _risk(self, features: Features) -> Floats:
        raise NotImplementedError

    def _fit(self, data: TrainingSet) -> None:
        held_out = np.zeros(len(data))
        for fold in inner_folds(data, self.adapter_folds, self.random_state):
            if len(fold.training.features.names):
                part = copy.copy(self)
                part._fit_with_scale(fold.training)
                held_out[fold.rows] = part._standard_risk(fold.held_out.features)
        self._fit_with_scale(data)
        self.adapter_ = CurveAdapter(held_out, data)

    def _survival(self, features: Features, times: Floats) -> Floats:
        return self.adapter_.survival(self._standard_risk(features), times)

    def _fit_with_scale(self, data: TrainingSet) -> None:
        """Each fit has its own origin and unit of risk, so all are put on that of their own training rows."""
        self._fit_scorer(data)
        risk = self._risk(data.features)
        self.risk_centre_ = float(risk.mean())
        self.risk_scale_ = float(risk.std()) or 1.0

    def _standard_risk(self, features: Features) -> Floats:
        return (self._risk(features) - self.risk_centre_) / self.risk_scale_
