"""Many small linear effects."""

from dataclasses import replace

import numpy as np
from scipy import optimize

from survtrack.core.arrays import Floats
from survtrack.core.training import Features, TrainingSet
from survtrack.models.bayes.bases import principal_axes
from survtrack.models.bayes.evidence import Block, baseline_for, fit_blocks
from survtrack.models.cox.cox import Cox
from survtrack.models.cox.linear import ProportionalHazards
from survtrack.models.cox.spline_likelihood import SplineLikelihood

# First ideas of the variance that each kind of column adds to the log hazard.
CLINICAL_VARIANCE, _OMICS_VARIANCE = 0.5, 0.1
_MOST_COMPONENTS = 400
# In standard errors.
_CLEARLY = 3.0


class DenseLinear(ProportionalHazards):
    """Ridge regression for every censoring type, in which clinical and omics columns each have their own penalty.

    The penalties are learned on the leading principal components, which bounds the cost.
    """

    def _fit(self, data: TrainingSet) -> None:
        x, is_omics = data.features.bounded(), data.features.is_omics
        self._note_columns(replace(data, features=replace(data.features, values=x)))
        x = x - self.centre_
        kinds = [kind for kind in ((~is_omics, CLINICAL_VARIANCE), (is_omics, _OMICS_VARIANCE)) if kind[0].any()]
        axes = [principal_axes(x[:, columns], _MOST_COMPONENTS, self.random_state or 0) for columns, _ in kinds]
        blocks = [Block.adding(variance, x[:, columns] @ a) for (columns, variance), a in zip(kinds, axes, strict=True)]
        found, variances, log_baseline, left_out = fit_blocks(blocks, data)
        self.penalties_ = 1 / variances
        self.coef_, spreads = np.zeros(x.shape[1]), np.zeros(x.shape[1])
        for k, (columns, _) in enumerate(kinds):
            self.coef_[columns], spreads[columns] = axes[k] @ found[k], np.sqrt(variances[k])
        if max(map(len, found)) == _MOST_COMPONENTS:
            self.coef_, log_baseline = _mode_in_all_columns(x, spreads, self.coef_, log_baseline, data)
        self.baseline_ = baseline_for(x @ self.coef_, log_baseline, data)
        self._undo_clear_overshrinking(left_out, data)

    def _undo_clear_overshrinking(self, left_out: Floats, data: TrainingSet) -> None:
        """Laplace's approximation shrinks too hard where effects are so strong that outcomes all but separate.

        The left-out predictions then have a calibration slope clearly above 1, which is applied.
        """
        cox = Cox().fit_prepared(replace(data, features=Features.numbered(left_out[:, None])))
        if cox.standard_errors_ is not None and cox.coef_[0] > 1 + _CLEARLY * cox.standard_errors_[0]:
            self.centre_ = self.centre_ + self.coef_ * cox.centre_[0] / (self.coef_ @ self.coef_)
            self.coef_, self.baseline_ = self.coef_ * cox.coef_[0], cox.baseline_

    def _risk(self, features: Features) -> Floats:
        return super()._risk(replace(features, values=features.bounded()))


def _mode_in_all_columns(
    x: Floats, spreads: Floats, coef: Floats, log_baseline: Floats, data: TrainingSet
) -> tuple[Floats, Floats]:
    """L-BFGS from the components' solution, under priors of standard deviation `spreads`. It forms no Hessian."""
    spline, p = SplineLikelihood(x[:, :0], data.outcome, data.weights), x.shape[1]
    event, own, smoothing = spline.event, data.weights[spline.event], spline.penalty(np.empty(0))

    def loss(at: Floats) -> tuple[float, Floats]:
        sizes, logs = at[:p], at[p:]
        scale = np.exp(np.clip((x @ (spreads * sizes))[:, None] + logs, -200, 200))
        terms, within = data.weights[:, None] * spline.survived * scale, spline.within * scale[event]
        d = within.sum(axis=1)
        value = terms.sum() - own @ np.log(np.where(spline.exact, d, -np.expm1(-d)))
        terms[event] -= (own / np.where(spline.exact, d, np.expm1(np.minimum(d, 300))))[:, None] * within
        gradient = np.append(spreads * (terms.sum(axis=1) @ x) + sizes, terms.sum(axis=0) + smoothing @ logs)
        return value + (sizes @ sizes + logs @ smoothing @ logs) / 2, gradient

    start = np.append(coef / spreads, log_baseline)
    mode = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 100, "ftol": 1e-7}).x
    return spreads * mode[:p], mode[p:]
