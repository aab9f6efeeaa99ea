"""SHAP values of a model's risk, and SurvSHAP(t) values of its curve."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survtrack.core.arrays import Array, Floats, Integers, as_times
from survtrack.core.errors import InputError
from survtrack.core.training import Features
from survtrack.explain.columns import Units, final_step, units_to_vary
from survtrack.explain.sampling import sampled_shapley
from survtrack.models.base import SurvivalModel
from survtrack.models.boosting.trees import BoostedTrees
from survtrack.models.cox.linear import ProportionalHazards
from survtrack.models.forest.forests import RandomSurvivalForest
from survtrack.models.forest.tree_shap import (
    MOST_NODES_WITH_BACKGROUND,
    forest_shap,
    largest_tree,
    tree_explainer_values,
)

BACKGROUND_ROWS, MOST_SAMPLED = 100, 200


@dataclass(frozen=True, eq=False)
class Shapley:
    """`values` is (rows, names), with a last axis of times for a curve. With `base` they add up to the prediction."""

    names: Array
    values: Floats
    base: Floats

    @property
    def prediction(self) -> Floats:
        return self.base + self.values.sum(axis=1)

    @property
    def importance(self) -> pd.Series:
        """The mean absolute value of each column."""
        sizes = np.abs(self.values).mean(axis=0)
        return pd.Series(sizes if sizes.ndim == 1 else sizes.mean(axis=1), self.names)


def shap_values(
    model: SurvivalModel, X: Any, background: Any, times: ArrayLike | None = None, seed: int = 0
) -> Shapley:
    """Each of the user's columns' share in the risk of each row of `X`, or in its survival at `times`.

    `background` should be training rows, of which up to 100 are drawn.
    """
    step, features, known = opened(model, X, background, seed)
    at = None if times is None else as_times(times)
    direct = _by_form(step, features, known, at)
    if direct is None:
        units = units_to_vary(step, features, MOST_SAMPLED)
        draw_order = partial(np.random.default_rng(seed).permutation, len(units.names))
        return walked(step, features, known, units, draw_order, at)
    units = Units.of(features.sources)
    return _shaped(units.names, units.pooled(direct[0], axis=1), direct[1], at)


def opened(model: SurvivalModel, X: Any, background: Any, seed: int) -> tuple[SurvivalModel, Features, Floats]:
    """The final step, the rows to explain, and a sample of the background, both as that step sees them."""
    step, features = final_step(model, X)
    known = final_step(model, background)[1].values
    if not len(known) or not len(features):
        raise InputError("SHAP needs at least one row to explain and one background row.")
    return step, features, known[some_rows(len(known), BACKGROUND_ROWS, seed)]


def some_rows(n_rows: int, most: int, seed: int) -> Integers:
    return np.sort(np.random.default_rng(seed).choice(n_rows, min(n_rows, most), replace=False))


def walked(
    step: SurvivalModel,
    features: Features,
    known: Floats,
    units: Units,
    draw_order: Callable[[], Integers],
    times: Floats | None,
) -> Shapley:
    def predict(values: Floats) -> Floats:
        mixed = replace(features, values=values)
        return step.predict(mixed)[:, None] if times is None else step.survival(mixed, times)

    if not len(units.names):
        base = predict(known).mean(axis=0)
        return _shaped(units.names, np.zeros((len(features), 0, len(base))), base, times)
    return _shaped(units.names, *sampled_shapley(predict, features.values, known, units.unit, draw_order), times)


def _by_form(
    step: SurvivalModel, features: Features, known: Floats, times: Floats | None
) -> tuple[Floats, Floats] | None:
    """For each prepared column, where the model's form gives the values without sampling orders."""
    if step.marginal_ is not None:
        return None
    if isinstance(step, RandomSurvivalForest):
        # With background rows shap walks the trees again for each time; following branches serves all times at once.
        follows_branches = times is not None or largest_tree(step.trees_) > MOST_NODES_WITH_BACKGROUND
        return forest_shap(step.trees_, features.values, None if follows_branches else known, times)
    if times is not None:
        return None
    if isinstance(step, BoostedTrees):
        margins = tree_explainer_values(step.booster(), features.values, known)[0]
        return step.margin_sign * margins, step.predict(replace(features, values=known)).mean(keepdims=True)
    if isinstance(step, ProportionalHazards):
        mean = known.mean(axis=0)
        return ((features.values - mean) * step.coef_)[:, :, None], np.array([(mean - step.centre_) @ step.coef_])
    return None


def _shaped(names: Array, values: Floats, base: Floats, times: Floats | None) -> Shapley:
    return Shapley(names, values[:, :, 0], base[0]) if times is None else Shapley(names, values, base)
