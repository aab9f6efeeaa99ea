"""The contract that every model keeps."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError

from survtrack.core.arrays import Floats, as_times, as_weights
from survtrack.core.errors import BeyondFollowUpWarning, InputError
from survtrack.core.outcome import Outcome, as_outcome
from survtrack.core.training import Features, TrainingSet
from survtrack.metrics.concordance import concordance
from survtrack.models.step import OutcomeEstimator
from survtrack.prepare.columns import as_frame
from survtrack.prepare.preparer import Preparer
from survtrack.stats.npmle import marginal_curve

_EVEN_KNOTS, _EVENT_KNOTS = 65, 256
_ROWS_AT_ONCE = 4000


class SurvivalModel(OutcomeEstimator):
    """Gives a risk, survival curves and RMSTs from a user's raw columns.

    A family writes `_fit` and `_survival`. With no usable column, every model predicts the marginal curve.
    """

    def _fit(self, data: TrainingSet) -> None:
        raise NotImplementedError

    def _survival(self, features: Features, times: Floats) -> Floats:
        raise NotImplementedError

    def _risk(self, features: Features) -> Floats:
        return -self._rmst(features, self.knots_[-1:])[:, 0]

    def _rmst(self, features: Features, taus: Floats) -> Floats:
        """The area under the curve by the midpoint rule, which is exact for steps at the knots."""
        widths = np.diff(self.knots_, append=np.inf)
        middles = np.append(self.knots_[:-1] + widths[:-1] / 2, self.knots_[-1])
        overlap = np.clip(taus - self.knots_[:, None], 0, widths[:, None])
        blocks, reached = range(0, max(len(features), 1), _ROWS_AT_ONCE), self.knots_ <= taus.max()
        areas = [self._survival(features[i : i + _ROWS_AT_ONCE], middles[reached]) @ overlap[reached] for i in blocks]
        return np.minimum(np.concatenate(areas), taus)

    def _thin_knots(self, y: Outcome) -> None:
        """For a family whose curves are smooth, so that fewer knots give their area."""
        self.knots_: Floats = np.unique([*self.knots_[::4], *np.linspace(y.origin, y.follow_up, 17)])

    def new_preparer(self) -> Preparer:
        return Preparer()

    def uses_unlabeled(self) -> bool:
        """Whether the model learns from subjects with no outcome. Others are not given them."""
        return False

    def settled_params(self) -> dict[str, Any]:
        """Parameters that make a new fit take over what this one chose by inner validation."""
        return {}

    def fit(
        self,
        X: Any,
        y: Any,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        unlabeled: Any = None,
    ) -> Self:
        """Rows of one group stay together in any inner split. Rows of weight 0 are ignored.

        `unlabeled` has the columns of `X` for further subjects, who have no outcome.
        """
        outcome = as_outcome(y)
        table = as_frame(X)
        codes = None if groups is None else pd.factorize(pd.Series(np.asarray(groups)), sort=True)[0]
        if len(table) != len(outcome) or (codes is not None and len(codes) != len(outcome)):
            raise InputError(f"X has {len(table)} rows, so y and any groups must have {len(table)} too.")
        weights = as_weights(sample_weight, len(outcome))
        if not weights.all():
            used = weights > 0
            codes = None if codes is None else codes[used]
            return self.fit(table[used], outcome[used], codes, weights[used], unlabeled)
        self.preparer_ = self.new_preparer().fit(table, groups=codes)
        others = self.preparer_.transform(unlabeled) if unlabeled is not None and self.uses_unlabeled() else None
        return self.fit_prepared(TrainingSet(self.preparer_.transform(table), outcome, weights, codes, None, others))

    def fit_prepared(self, data: TrainingSet) -> Self:
        """Fit as a step of another model. The `predict` methods then take `Features`."""
        y = data.outcome
        self.check_fit(y)
        self.time_unit_, self.follow_up_ = y.unit, y.follow_up
        ends = np.unique(y.right[y.event])
        ends = ends[np.linspace(0, len(ends) - 1, min(len(ends), _EVENT_KNOTS)).round().astype(int)]
        self.knots_ = np.unique([0.0, *np.linspace(y.origin, y.follow_up, _EVEN_KNOTS), *ends])
        self.marginal_ = None if len(data.features.names) else marginal_curve(y, data.weights)
        if self.marginal_ is None:
            self._fit(data)
        return self

    def prepare(self, X: Any) -> Features:
        """The matrix that the model sees. Every `predict` method takes it in place of `X`."""
        if not hasattr(self, "marginal_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return X if isinstance(X, Features) else self.preparer_.transform(X)

    def predict(self, X: Any) -> Floats:
        """(n,) risk: higher means an earlier event."""
        features = self.prepare(X)
        return self._risk(features) if self.marginal_ is None else np.zeros(len(features))

    def predict_survival(self, X: Any, times: ArrayLike) -> Floats:
        """(n, len(times)): the chance of being event-free after each time."""
        return self.survival(self.prepare(X), self._checked_times(times, "times"))

    def predict_rmst(self, X: Any, taus: ArrayLike) -> Floats:
        """(n, len(taus)): the expected event-free time up to each tau."""
        return self.rmst(self.prepare(X), self._checked_times(taus, "taus"))

    def survival(self, features: Features, times: Floats) -> Floats:
        """`predict_survival` without its checks, for callers within the package."""
        if self.marginal_ is None:
            return self._survival(features, times)
        return np.tile(self.marginal_.survival(times), (len(features), 1))

    def rmst(self, features: Features, taus: Floats) -> Floats:
        """`predict_rmst` without its checks."""
        if self.marginal_ is None:
            return self._rmst(features, taus)
        return np.tile(self.marginal_.rmst(taus), (len(features), 1))

    def extra_predictions(self, features: Features) -> dict[str, Floats]:
        """Further columns for a table of predictions, by name."""
        return {}

    def score(self, X: Any, y: Any) -> float:
        """Harrell's C."""
        return concordance(y, self.predict(X))

    def _checked_times(self, values: ArrayLike, name: str) -> Floats:
        times = as_times(values, name)
        if times.max() > self.follow_up_:
            message = f"Time {times.max():g} is past the training follow-up, which ends at {self.follow_up_:g}."
            warnings.warn(message, BeyondFollowUpWarning, stacklevel=3)
        return times
