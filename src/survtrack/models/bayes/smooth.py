"""Smooth additive effects, and weak interactions."""

from functools import partial

import numpy as np

from survtrack.core.arrays import Floats, Integers, row_dots
from survtrack.core.stored import Stored
from survtrack.core.training import Features, TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.models.bayes.bases import NormalScores, bends, principal_axes, products
from survtrack.models.bayes.evidence import Block, baseline_for, fit_blocks
from survtrack.models.bayes.linear import CLINICAL_VARIANCE, OMICS_VARIANCE, proportional_survival
from survtrack.models.changes import WhenChanged, bounded_change, for_each_copy
from survtrack.stats.screens.score_test import forward_screen
from survtrack.stats.screens.sieve import Sieve

# First ideas of the variance that one column's curve, and all the products, add to the log hazard.
_BEND_VARIANCE = 0.02
_PRODUCTS_VARIANCE = 0.03
_MOST_COLUMNS = 300
_MOST_CURVES = 40
_MOST_SCREENED = 10
_MOST_INTERACTING = 12
# For one block, for all together, and the least that one gets among many.
_OMICS_COMPONENTS = 10
_COMPONENTS_IN_ALL = 20
_FEWEST_COMPONENTS = 3


class SmoothBasis(SurvivalModel):
    """A model that is linear in a curve of each input, and in products of the strongest.

    The inputs are the clinical columns, screened if they are many, and each block's leading principal components.
    """

    stored = Stored("columns_", "axes_", "scores_", "interacting_", "centre_")

    def holds_training_rows(self) -> bool:
        return False

    def _learn_blocks(self, data: TrainingSet) -> list[Block]:
        x = data.features.bounded()
        is_omics = data.features.is_omics
        self.columns_ = np.flatnonzero(~is_omics)
        clinical = x[:, ~is_omics]
        if clinical.shape[1] > _MOST_COLUMNS or sum(len(np.unique(column)) > 2 for column in clinical.T) > _MOST_CURVES:
            sieve = Sieve(data.outcome, data.weights, "hazards")
            self.columns_ = self.columns_[forward_screen(sieve, x[:, :0], clinical, _MOST_SCREENED, data.groups)]
        self.axes_, widths = _block_axes(x[:, is_omics], data.features.blocks[is_omics], self.random_state or 0)
        inputs = self._inputs(data.features)
        self.scores_ = NormalScores(inputs)
        scores = self.scores_(inputs)
        slopes = np.concatenate(fit_blocks(_lines(scores, widths), data).coefficients)
        self.interacting_ = np.argsort(-np.abs(slopes) * scores.std(axis=0), kind="stable")[:_MOST_INTERACTING]
        parts = self._parts(scores)
        self.centre_ = np.hstack(parts).mean(axis=0)
        lines, pairs, *curves = (part - part.mean(axis=0) for part in parts)
        bent = [Block.adding(_BEND_VARIANCE, curve) for curve in curves]
        return [*_lines(lines, widths), Block.adding(_PRODUCTS_VARIANCE, pairs), *bent]

    def _inputs(self, features: Features) -> Floats:
        components = features.select(features.is_omics).bounded() @ self.axes_
        return np.hstack((features.values[:, self.columns_], components))

    def _parts(self, scores: Floats) -> list[Floats]:
        return [scores, products(scores[:, self.interacting_]), *map(bends, scores.T[self.scores_.can_bend])]

    def _design(self, features: Features) -> Floats:
        return self._design_of(self._inputs(features))

    def _design_of(self, inputs: Floats) -> Floats:
        return np.hstack(self._parts(self.scores_(inputs))) - self.centre_


class SmoothEffects(SmoothBasis):
    """A curve in each input, and products of the strongest, each shrunk as far as the marginal likelihood says."""

    stored = Stored("baseline_", coef="basis_coef_")

    def survival_when_changed(self, features: Features, times: Floats) -> WhenChanged:
        components = self._inputs(features)[:, len(self.columns_) :]
        axes = np.zeros((len(features.names), components.shape[1]))
        axes[features.is_omics] = self.axes_
        baseline = self.baseline_(times)

        def survival(columns: Integers, copies: Features) -> Floats:
            moved = for_each_copy(components, copies) + bounded_change(features, copies, columns) @ axes[columns]
            design = self._design_of(np.hstack((copies.values[:, self.columns_], moved)))
            return proportional_survival(row_dots(design, self.basis_coef_), baseline)

        return lambda columns: partial(survival, columns)

    def _fit(self, data: TrainingSet) -> None:
        posterior = fit_blocks(self._learn_blocks(data), data)
        self.basis_coef_ = np.concatenate(posterior.coefficients)
        self.baseline_ = baseline_for(self._risk(data.features), posterior.log_baseline, data)

    def _risk(self, features: Features) -> Floats:
        return row_dots(self._design(features), self.basis_coef_)

    def _survival(self, features: Features, times: Floats) -> Floats:
        return proportional_survival(self._risk(features), self.baseline_(times))


def _block_axes(omics: Floats, blocks: Integers, seed: int) -> tuple[Floats, list[int]]:
    """(columns, components), in which each component lies within one block; and how many each block has."""
    numbers = np.unique(blocks)
    most = int(np.clip(_COMPONENTS_IN_ALL // max(len(numbers), 1), _FEWEST_COMPONENTS, _OMICS_COMPONENTS))
    parts = []
    for number in numbers:
        own = omics[:, blocks == number]
        axes = principal_axes(own - own.mean(axis=0), most, seed)
        parts.append(np.zeros((len(blocks), axes.shape[1])))
        parts[-1][blocks == number] = axes
    return np.hstack(parts or [np.empty((0, 0))]), [part.shape[1] for part in parts]


def _lines(scores: Floats, widths: list[int]) -> list[Block]:
    """The last inputs are the blocks' components. Among several blocks each has its own prior, so noise can shrink."""
    if len(widths) < 2:
        return [Block.adding(CLINICAL_VARIANCE, scores)]
    n_clinical = scores.shape[1] - sum(widths)
    clinical, *blocks = np.hsplit(scores, np.cumsum([n_clinical, *widths[:-1]]))
    return [Block.adding(CLINICAL_VARIANCE, clinical), *(Block.adding(OMICS_VARIANCE, own) for own in blocks)]
