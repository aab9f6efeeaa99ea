"""A linear baseline for the RMST networks."""

from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat
from sklearn.linear_model import RidgeCV

from survtrack.core.arrays import Floats, row_dots
from survtrack.core.splits import holdout
from survtrack.core.stored import Stored
from survtrack.core.times.horizons import default_taus
from survtrack.core.training import Features, TrainingSet
from survtrack.models.adapter import AdaptedModel
from survtrack.stats.fast_pseudo import fast_pseudo_rmst


class FastPseudoRidge(AdaptedModel):
    """Ridge regression of FastPseudo's RMST pseudo-values, with the penalty chosen by cross-validation."""

    takes_entry: ClassVar[bool] = False

    taus: tuple[PositiveFloat, ...] | None = None

    stored = Stored(coef="scaled_coef_")

    def holds_training_rows(self) -> bool:
        return False

    def _fit_scorer(self, data: TrainingSet) -> None:
        # Ridge is linear in its targets, so the mean of the K fits is the fit of their mean.
        y = data.outcome
        x = data.features.bounded()
        targets = fast_pseudo_rmst(y, default_taus(y) if self.taus is None else np.array(self.taus)).mean(axis=1)
        penalties = x.shape[1] * np.logspace(-2, 4, 13)
        if data.groups is None:
            ridge = RidgeCV(penalties, gcv_mode="svd" if len(x) > x.shape[1] else "eigen")
        else:
            # Leaving one row out would leave its group's others in.
            splits = [holdout(y, data.groups, 0.5, self.random_state or 0, repeat) for repeat in range(2)]
            ridge = RidgeCV(penalties, cv=[(s.train, s.test) for s in splits], scoring="neg_mean_squared_error")
        self.scaled_coef_ = ridge.fit(x, targets, data.weights / data.weights.mean()).coef_

    def _risk(self, features: Features) -> Floats:
        return -row_dots(features.bounded(), self.scaled_coef_)
