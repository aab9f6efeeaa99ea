"""A fitted soft tree as a table that can be drawn."""

import numpy as np
import torch

from survtrack.core.arrays import Array, Floats
from survtrack.models.neural.curves import CurveFamily
from survtrack.models.neural.encoders import Subjects
from survtrack.models.neural.modules import CurveModule


def tree_table(
    network: CurveModule, subjects: Subjects, names: Array, family: CurveFamily, taus: Floats
) -> dict[str, Array]:
    """A row for each node, in heap order: its share of the training subjects, and their RMST at the last tau.

    A decision reads every column, so `feature` only names that with the largest `correlation` with going left.
    """
    exposure, widths = family.rmst_rule(taus)
    with torch.no_grad():
        hidden = network.encoder(subjects)
        shares = [network.head.leaf_shares(hidden).double().mean(dim=0).numpy()]
        totals = [shares[0] * (network.head.leaf_survival(exposure) @ widths)[:, -1].numpy()]
        correlations = (_unit_columns(subjects.x).T @ _unit_columns(network.head.decisions(hidden))).double().numpy()
    while len(shares[0]) > 1:
        for levels in (shares, totals):
            levels.insert(0, levels[0].reshape(-1, 2).sum(axis=1))
    share = np.concatenate(shares)
    closest = np.abs(correlations).argmax(axis=0)
    n_leaves = len(shares[-1])
    return {
        "node": np.arange(len(share)),
        "share": share,
        "tau": np.full(len(share), taus[-1]),
        "rmst": np.concatenate(totals) / np.maximum(share, 1e-300),
        "feature": np.append(names[closest], [""] * n_leaves),
        "correlation": np.append(correlations[closest, np.arange(len(closest))], np.zeros(n_leaves)),
    }


def _unit_columns(values: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.normalize(values - values.mean(dim=0), dim=0)
