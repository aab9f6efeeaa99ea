"""A fitted soft tree as tables that can be drawn. Nodes are in heap order."""

import numpy as np
import torch

from survtrack.core.arrays import Array, Floats
from survtrack.models.neural.curves import CurveFamily, area_cells, survival_curves
from survtrack.models.neural.encoders import Subjects
from survtrack.models.neural.modules import CurveModule
from survtrack.models.neural.transitions import TransitionFamily


class FittedTree:
    """What the tree makes of the training subjects."""

    @torch.no_grad()
    def __init__(self, network: CurveModule, subjects: Subjects, family: CurveFamily | TransitionFamily) -> None:
        hidden = network.encoder(subjects)
        self.family = family
        self.outputs = network.head.outputs(hidden)
        self.leaf_shares = network.head.leaf_shares(hidden).double().mean(dim=0).numpy()
        decisions = _unit_columns(network.head.decisions(hidden))
        self.correlations = (_unit_columns(subjects.x).T @ decisions).double().numpy()

    def nodes(self, names: Array, taus: Floats) -> dict[str, Array]:
        """Each node's share of the subjects, and their RMST: the last tau, less the time lost to the event of interest.

        A decision reads every column, so `feature` only names that with the largest `correlation` with going left.
        """
        share = _summed_upwards(self.leaf_shares)
        closest = np.abs(self.correlations).argmax(axis=0)
        n_leaves = len(self.leaf_shares)
        return {
            "node": np.arange(len(share)),
            "share": share,
            "tau": np.full(len(share), taus[-1]),
            "rmst": self._node_means(self._spared_time(taus)),
            "feature": np.append(names[closest], [""] * n_leaves),
            "correlation": np.append(self.correlations[closest, np.arange(len(closest))], np.zeros(n_leaves)),
        }

    def risks(self, causes: tuple[str, ...], taus: Floats) -> dict[str, Array]:
        """Each node's incidence of each cause by the last tau."""
        of_leaves = self.family.curves(taus[-1:])(self.outputs)[:, :, 0].numpy()
        of_nodes = np.column_stack([self._node_means(own) for own in of_leaves.T])
        node = np.arange(len(of_nodes)).repeat(len(causes))
        return {"node": node, "cause": np.tile(causes, len(of_nodes)), "incidence": of_nodes.ravel()}

    def _spared_time(self, taus: Floats) -> Floats:
        if isinstance(self.family, CurveFamily):
            exposure, weights = self.family.rmst_rule(taus)
            return (survival_curves(self.outputs, exposure) @ weights)[:, -1].numpy()
        middles, widths = area_cells(taus)
        return taus[-1] - self.family.curves(middles)(self.outputs)[:, 0].numpy() @ widths[:, -1]

    def _node_means(self, of_leaves: Floats) -> Floats:
        return _summed_upwards(self.leaf_shares * of_leaves) / np.maximum(_summed_upwards(self.leaf_shares), 1e-300)


def _summed_upwards(of_leaves: Floats) -> Floats:
    levels = [of_leaves]
    while len(levels[0]) > 1:
        levels.insert(0, levels[0].reshape(-1, 2).sum(axis=1))
    return np.concatenate(levels)


def _unit_columns(values: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.normalize(values - values.mean(dim=0), dim=0)
