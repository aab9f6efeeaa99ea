"""The members of `auto` for illness and death, whose effects are shrunk as far as the marginal likelihood says."""

from dataclasses import replace

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.stored import Stored
from survtrack.core.training import Features, TrainingSet
from survtrack.models.bayes.evidence import Block, posterior_mode
from survtrack.models.bayes.linear import blocks_by_kind
from survtrack.models.bayes.smooth import SmoothBasis
from survtrack.models.illness.three_hazards import ThreeHazards
from survtrack.stats.illness.baselines import shapes_for
from survtrack.stats.illness.likelihood import IllnessLikelihood
from survtrack.stats.illness.transitions import Transitions

# Each costs three parameters.
_MOST_COMPONENTS = 150


class LinearTransitions(ThreeHazards):
    """Ridge regression on the leading principal components, with a penalty for each transition and kind of column."""

    stored = Stored("centre_")

    def _fit(self, data: TrainingSet) -> None:
        self.centre_ = data.features.bounded().mean(axis=0)
        x = self._design(data.features)
        kinds, axes, blocks = blocks_by_kind(x, data.features.blocks, _MOST_COMPONENTS, self.random_state or 0)
        found = _shrunken(blocks, data)
        edges = np.cumsum([own.shape[1] for own in axes])[:-1]
        coefficients = np.zeros((3, x.shape[1]))
        for columns, own, on_axes in zip(kinds, axes, np.hsplit(found.coefficients, edges), strict=True):
            coefficients[:, columns] = on_axes @ own.T
        self._keep(replace(found, coefficients=coefficients), data.outcome)

    def _design(self, features: Features) -> Floats:
        return features.bounded() - self.centre_


class SmoothTransitions(SmoothBasis, ThreeHazards):
    """A curve in each input for each transition. Inputs are screened, and chosen for products, by the illness alone."""

    def _fit(self, data: TrainingSet) -> None:
        self._keep(_shrunken(self._learn_blocks(data.of_cause(0)), data), data.outcome)


def _shrunken(blocks: list[Block], data: TrainingSet) -> Transitions:
    """Each block has a variance of its own in each transition."""
    x = np.hstack([block.values for block in blocks])
    likelihood = IllnessLikelihood(x, data.outcome, data.weights, shapes_for(data.outcome, data.weights))
    return likelihood.transitions(posterior_mode(likelihood, blocks * 3)[0])
