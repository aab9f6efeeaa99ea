"""The k-nearest-neighbour graph of training subjects, and new subjects' links into it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances_chunked
from sklearn.neighbors import KDTree, NearestNeighbors

from survtrack.core.arrays import Array, Floats
from survtrack.core.stored import Storable, Stored

# Rounded distances keep ties tied, whatever batch they were computed in.
_DECIMALS = 6
_CHUNK_MEGABYTES = 64
# With many subjects in few columns, trees beat comparing every pair.
_TREE_ROWS = 2000
_TREE_COLUMNS = 10


@dataclass(frozen=True, eq=False)
class Links:
    """Rows of the normalised adjacency D^-1/2 (A + I) D^-1/2: weights on training subjects, and on oneself."""

    to_training: sparse.csr_array
    to_self: Floats


class NeighbourGraph(Storable):
    """Two subjects are linked if either is among the other's k nearest.

    A new subject links to training subjects by the same rule and changes nothing for them, so its prediction
    does not depend on who is predicted with it.
    """

    stored = Stored("points", "k", "radius", "neighbours", "offsets")

    def __init__(self, points: Floats, n_neighbors: int) -> None:
        n = len(points)
        self.points = points
        self.k = min(n_neighbors, n - 1)
        distances, nearest = NearestNeighbors(n_neighbors=self.k).fit(points).kneighbors()
        self.radius = (distances[:, -1] ** 2).round(_DECIMALS)
        directed = sparse.csr_array((np.ones(nearest.size), nearest.ravel(), np.arange(n + 1) * self.k), (n, n))
        linked = (directed + directed.T).tocsr().sorted_indices()
        self.neighbours = linked.indices
        self.offsets = linked.indptr

    def training_links(self) -> Links:
        n = len(self.points)
        return self._normalised(
            sparse.csr_array((np.ones(len(self.neighbours)), self.neighbours, self.offsets), (n, n))
        )

    def links(self, points: Floats) -> Links:
        if not len(points):
            return self._normalised(sparse.csr_array((0, len(self.points))))
        if len(self.points) > _TREE_ROWS and self.points.shape[1] <= _TREE_COLUMNS:
            return self._normalised(self._link_by_trees(points))
        chunks = pairwise_distances_chunked(
            points, self.points, reduce_func=self._link, working_memory=_CHUNK_MEGABYTES, squared=True
        )
        return self._normalised(sparse.vstack(list(chunks), format="csr"))

    def _link(self, squared: Array, _start: int) -> sparse.csr_array:
        squared.round(_DECIMALS, out=squared)
        linked = squared < self.radius
        np.put_along_axis(linked, np.argpartition(squared, self.k - 1)[:, : self.k], True, axis=1)
        rows, columns = np.divmod(np.flatnonzero(linked), linked.shape[1])
        starts = np.searchsorted(rows, np.arange(len(linked) + 1))
        return sparse.csr_array((np.ones(len(rows), bool), columns, starts), linked.shape)

    def _link_by_trees(self, points: Floats) -> sparse.csr_array:
        nearest = KDTree(self.points).query(points, self.k, return_distance=False)
        reach = self.radius - 0.5 * 10.0**-_DECIMALS
        reaching = np.flatnonzero(reach > 0)
        reached = KDTree(points).query_radius(self.points[reaching], np.sqrt(reach[reaching])) if len(reaching) else []
        rows = np.concatenate([np.repeat(np.arange(len(points)), self.k), *reached])
        columns = np.append(nearest, np.repeat(reaching, [len(found) for found in reached]))
        return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), (len(points), len(self.points)))

    def _normalised(self, linked: sparse.csr_array) -> Links:
        degree = np.diff(linked.indptr) + 1.0
        training_degree = np.diff(self.offsets) + 1.0
        weights = (np.repeat(degree, np.diff(linked.indptr)) * training_degree[linked.indices]) ** -0.5
        return Links(sparse.csr_array((weights, linked.indices, linked.indptr), linked.shape), 1 / degree)
