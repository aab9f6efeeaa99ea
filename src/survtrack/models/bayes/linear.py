"""Many small linear effects."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import optimize

from survtrack.core.arrays import Flags, Floats, Integers
from survtrack.core.stored import Stored
from survtrack.core.training import Features, TrainingSet
from survtrack.models.bayes.bases import principal_axes
from survtrack.models.bayes.evidence import Block, baseline_for, fit_blocks
from survtrack.models.changes import WhenChanged, bounded_change, for_each_copy
from survtrack.models.cox.cox import Cox
from survtrack.models.cox.linear import ProportionalHazards
from survtrack.models.cox.partial_likelihood import StepBaseline
from survtrack.stats.spline_likelihood import SplineLikelihood

# First ideas of the variance that each kind of column adds to the log hazard.
CLINICAL_VARIANCE = 0.5
OMICS_VARIANCE = 0.1
_MOST_COMPONENTS = 400
# In standard errors.
_CLEARLY = 3.0


class DenseLinear(ProportionalHazards):
    """Ridge regression for every censoring type, with one penalty for the clinical columns and one for each block.

    The penalties are learned on the leading principal components, which bounds the cost.
    """

    stored = Stored("penalties_")

    def survival_when_changed(self, features: Features, times: Floats) -> WhenChanged:
        risks = self._risk(features)
        baseline = self.baseline_(times)

        def survival(columns: Integers, copies: Features) -> Floats:
            moved = (
                for_each_copy(risks, copies) + bounded_change(features, copies, columns) @ self.scaled_coef_[columns]
            )
            return proportional_survival(moved, baseline)

        return lambda columns: partial(survival, columns)

    def _fit(self, data: TrainingSet) -> None:
        x = data.features.bounded()
        self._note_columns(replace(data, features=replace(data.features, values=x)))
        x = x - self.centre_
        kinds, axes, blocks = blocks_by_kind(x, data.features.blocks, _MOST_COMPONENTS, self.random_state or 0)
        found, variances, log_baseline, left_out = fit_blocks(blocks, data)
        self.penalties_ = 1 / variances
        self.scaled_coef_ = np.zeros(x.shape[1])
        spreads = np.zeros(x.shape[1])
        for k, columns in enumerate(kinds):
            self.scaled_coef_[columns] = axes[k] @ found[k]
            spreads[columns] = np.sqrt(variances[k])
        if np.any(np.equal([len(own) for own in found], _allowances(data.features.blocks, len(x), _MOST_COMPONENTS))):
            self.scaled_coef_, log_baseline = _mode_in_all_columns(x, spreads, self.scaled_coef_, log_baseline, data)
        self.baseline_ = baseline_for(x @ self.scaled_coef_, log_baseline, data)
        self._undo_clear_overshrinking(left_out, data)

    def _undo_clear_overshrinking(self, left_out: Floats, data: TrainingSet) -> None:
        """Laplace's approximation shrinks too hard where effects are so strong that outcomes all but separate.

        The left-out predictions then have a calibration slope clearly above 1, which is applied.
        """
        cox = Cox().fit_prepared(replace(data, features=Features.numbered(left_out[:, None])))
        if cox.scaled_errors_ is not None and cox.scaled_coef_[0] > 1 + _CLEARLY * cox.scaled_errors_[0]:
            self.centre_ = self.centre_ + self.scaled_coef_ * cox.centre_[0] / (self.scaled_coef_ @ self.scaled_coef_)
            self.scaled_coef_ = self.scaled_coef_ * cox.scaled_coef_[0]
            self.baseline_ = cox.baseline_
            if isinstance(self.baseline_, StepBaseline):
                self.baseline_.pool_steps()

    def _risk(self, features: Features) -> Floats:
        return super()._risk(replace(features, values=features.bounded()))


def proportional_survival(log_ratios: Floats, baseline: Floats) -> Floats:
    return np.exp(np.outer(-np.exp(np.minimum(log_ratios, 300.0)), baseline))


def blocks_by_kind(x: Floats, kind: Integers, most: int, seed: int) -> tuple[list[Flags], list[Floats], list[Block]]:
    """For the clinical columns of the centred `x`, and each block's: which they are, their leading axes, and a prior.

    `kind` numbers the columns as `Features.blocks` does.
    """
    numbers = np.unique(kind)
    kinds = [kind == number for number in numbers]
    axes = []
    blocks = []
    for number, columns, allowed in zip(numbers, kinds, _allowances(kind, len(x), most), strict=True):
        own = x[:, columns]
        axes.append(principal_axes(own, allowed, seed))
        blocks.append(Block.adding(OMICS_VARIANCE if number else CLINICAL_VARIANCE, own @ axes[-1]))
    return kinds, axes, blocks


def _allowances(kind: Integers, n_rows: int, most: int) -> list[int]:
    """The most components of each kind. The blocks of omics share `most`, so several cost no more than one."""
    numbers, sizes = np.unique(kind, return_counts=True)
    ranks = np.minimum(sizes[numbers > 0], n_rows)
    each = next((limit for limit in range(most, 1, -1) if np.minimum(ranks, limit).sum() <= most), 1)
    return [each if number else most for number in numbers]


def _mode_in_all_columns(
    x: Floats, spreads: Floats, coef: Floats, log_baseline: Floats, data: TrainingSet
) -> tuple[Floats, Floats]:
    """L-BFGS from the components' solution, under priors of standard deviation `spreads`. It forms no Hessian."""
    spline = SplineLikelihood(x[:, :0], data.outcome, data.weights)
    p = x.shape[1]
    event = spline.event
    own = data.weights[spline.event]
    smoothing = spline.penalty(np.empty(0))

    def loss(at: Floats) -> tuple[float, Floats]:
        sizes = at[:p]
        logs = at[p:]
        scale = np.exp(np.clip((x @ (spreads * sizes))[:, None] + logs, -200, 200))
        terms = data.weights[:, None] * spline.survived * scale
        within = spline.within * scale[event]
        d = within.sum(axis=1)
        value = terms.sum() - own @ np.log(np.where(spline.exact, d, -np.expm1(-d)))
        terms[event] -= (own / np.where(spline.exact, d, np.expm1(np.minimum(d, 300))))[:, None] * within
        gradient = np.append(spreads * (terms.sum(axis=1) @ x) + sizes, terms.sum(axis=0) + smoothing @ logs)
        return float(value + (sizes @ sizes + logs @ smoothing @ logs) / 2), gradient

    start = np.append(coef / spreads, log_baseline)
    mode = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 100, "ftol": 1e-7}).x
    return spreads * mode[:p], mode[p:]
