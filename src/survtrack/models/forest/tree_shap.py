"""Hands trees to shap.TreeExplainer."""

from typing import Any

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.models.forest.trees import Trees

# shap numbers a tree's nodes in 16 bits when it uses background rows.
MOST_NODES_WITH_BACKGROUND = 32_767
_NODE_VALUES_AT_ONCE = 1 << 23
_ROWS_A_HAND = 10
_TREES_A_HAND = 20


def largest_tree(trees: Trees) -> int:
    return int(np.diff(trees.roots, append=len(trees.skip)).max())


def forest_shap(trees: Trees, values: Floats, background: Floats | None, times: Floats | None) -> tuple[Floats, Floats]:
    """Values (rows, columns, outputs) and base values, of the risk or else of survival at `times`.

    Background rows and trees are dealt into hands, so that a tree meets about ten rows: the trees' errors cancel,
    and the values still add up. With no `background`, an absent column is averaged over both branches, by their rows.
    """
    # shap's work grows with the number of columns, so it sees only those that some tree uses.
    used, column = np.unique(trees.column, return_inverse=True)
    n_trees = len(trees.roots)
    n_outputs = 1 if times is None else len(times)
    shares = np.zeros((*values.shape, n_outputs))
    base = np.zeros(n_outputs)
    nodes = np.split(np.arange(len(trees.skip)), trees.roots[1:])
    at_once = max(_NODE_VALUES_AT_ONCE // (largest_tree(trees) * n_outputs), 1)
    rows = values[:, used].astype(np.float32)
    hands = 1 if background is None else max(min(len(background) // _ROWS_A_HAND, n_trees // _TREES_A_HAND), 1)
    for hand in range(hands):
        known = None if background is None else background[hand::hands, used].astype(np.float32)
        own = nodes[hand::hands]
        for first in range(0, len(own), at_once):
            handed = [_as_shap_tree(trees, column, each, times) for each in own[first : first + at_once]]
            model = {"trees": handed, "input_dtype": np.float32, "internal_dtype": np.float64}
            found, expected = tree_explainer_values(model, rows, known)
            shares[:, used] += found / n_trees
            base += expected / n_trees
    return shares, base


def tree_explainer_values(model: Any, values: Any, background: Any) -> tuple[Floats, Floats]:
    import shap

    masker = None if background is None else shap.maskers.Independent(background, max_samples=len(background))
    explainer = shap.TreeExplainer(model, masker)
    found = explainer.shap_values(values, check_additivity=False)
    return np.reshape(found, (*values.shape, -1)).astype(np.float64), np.ravel(explainer.expected_value)


def _as_shap_tree(trees: Trees, column: Any, nodes: Any, times: Floats | None) -> dict[str, Any]:
    is_leaf = trees.skip[nodes] == 0
    left = np.where(is_leaf, -1, np.arange(len(nodes)) + trees.skip[nodes])
    if times is None:
        outputs = trees.risk[nodes, None].astype(np.float64)
    else:
        outputs = 1 - trees.total_fallen(nodes[None].astype(np.uint32), times)
    return {
        "children_left": left,
        "children_right": np.where(is_leaf, -1, left + 1),
        "children_default": left,
        "features": np.where(is_leaf, -1, column[nodes]),
        "thresholds": np.where(is_leaf, 0, trees.threshold[nodes]).astype(np.float64),
        # shap fills in the inner nodes' values in place, and silently fails to on any other layout.
        "values": np.ascontiguousarray(outputs),
        "node_sample_weight": trees.n_rows[nodes].astype(np.float64),
    }
