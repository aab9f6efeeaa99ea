"""Coordinates in which a kernel machine is a linear model."""

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from survtrack.core.arrays import Floats, row_dots
from survtrack.core.stored import Storable, Stored
from survtrack.stats.matrices import spectrum

MOST_LANDMARKS = 500
# On a larger matrix, finding uncorrelated coordinates costs more steps than they save.
_LARGEST_ROTATED = 600


class KernelScore(Storable):
    """(inputs - centre) coef. The inputs are the columns, or their Gaussian kernel with each of the `landmarks`."""

    stored = Stored("landmarks", "gamma", "centre", "coef")

    def __init__(self, values: Floats, gamma: float | None, rng: np.random.Generator) -> None:
        """`gamma` is in units of one over the total variance, and None is the linear kernel."""
        self.landmarks = None
        self.gamma = None
        if gamma is not None:
            self.landmarks = values[np.sort(rng.permutation(len(values))[:MOST_LANDMARKS])]
            self.gamma = gamma / (float(values.var(axis=0).sum()) or 1.0)
        self.centre: Floats | float = 0.0
        self.coef = np.empty(0)

    def __call__(self, values: Floats) -> Floats:
        return row_dots(self.inputs(values), self.coef)

    def inputs(self, values: Floats) -> Floats:
        if self.landmarks is not None:
            values = rbf_kernel(values, self.landmarks, self.gamma)
        return values - self.centre

    def principal_axes(self, values: Floats) -> tuple[Floats, Floats]:
        """Centres the inputs on these rows. Returns the rows' uncorrelated coordinates, and the axes that give them.

        With coef = axes w, the score's squared norm in the kernel's space is |w|^2.
        """
        inputs = self.inputs(values)
        self.centre = inputs.mean(axis=0)
        inputs -= self.centre
        if min(inputs.shape) > _LARGEST_ROTATED:
            return inputs, sparse.eye_array(inputs.shape[1])
        if self.landmarks is None and inputs.shape[1] > len(inputs):
            spread, vectors = spectrum(inputs @ inputs.T)
            return vectors * spread, inputs.T @ (vectors / spread)
        whitening = np.eye(inputs.shape[1])
        if self.landmarks is not None:
            spread, vectors = spectrum(rbf_kernel(self.landmarks, gamma=self.gamma))
            whitening = vectors / spread
            inputs = inputs @ whitening
        rotation = spectrum(inputs.T @ inputs)[1]
        return inputs @ rotation, whitening @ rotation
