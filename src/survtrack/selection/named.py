"""A list of features that was settled elsewhere."""

import numpy as np

from survtrack.core.arrays import Flags
from survtrack.core.training import TrainingSet
from survtrack.selection.base import Selector


class NamedFeatures(Selector):
    """Keeps the features in `names`."""

    names: tuple[str, ...] = ()

    def _choose(self, data: TrainingSet, candidates: Flags) -> Flags:
        return np.isin(data.features.names[candidates], self.names)
