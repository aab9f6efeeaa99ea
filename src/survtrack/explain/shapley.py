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

BACKGROUND_ROWS = 100
MOST_SAMPLED = 200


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
    """Each of the user's columns' share in the risk of each subject, or in its survival.

    Args:
        model: A fitted model.
        X: The subjects to explain.
        background: Training rows, against which the subjects are set. Up to 100 are drawn.
        times: If given, explain survival at these times (SurvSHAP(t)) in place of the risk. Where causes compete,
            explain the cumulative incidence of the event of interest.
        seed: Seeds the draws.

    Example:
        >>> model = st.make_model("cox").fit(X, y)
        >>> shares = st.shap_values(model, X[:50], background=X)
        >>> np.allclose(shares.prediction, model.predict(X[:50]))
        True
    """
    step, features, known = opened(model, X, background, seed)
    at = None if times is None else as_times(times)
    # A family's exact curve is of survival.
    exact = None if step.causes_ and at is not None else step.exact_shap(features, known, at)
    if exact is None:
        units = units_to_vary(step, features, MOST_SAMPLED)
        draw_order = partial(np.random.default_rng(seed).permutation, len(units.names))
        return walked(step, features, known, units, draw_order, at)
    units = Units.of(features.sources)
    return _shaped(units.names, units.pooled(exact.values, axis=1), exact.base, at)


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
        if times is None:
            return step.predict(mixed)[:, None]
        return step.incidences(mixed, times)[:, 0] if step.causes_ else step.survival(mixed, times)

    if not len(units.names):
        base = predict(known).mean(axis=0)
        return _shaped(units.names, np.zeros((len(features), 0, len(base))), base, times)
    return _shaped(units.names, *sampled_shapley(predict, features.values, known, units.unit, draw_order), times)


def _shaped(names: Array, values: Floats, base: Floats, times: Floats | None) -> Shapley:
    return Shapley(names, values[:, :, 0], base[0]) if times is None else Shapley(names, values, base)
