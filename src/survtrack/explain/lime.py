"""LIME for any model: a weighted linear fit to its risk around one subject."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from survtrack.core.arrays import Floats, Integers
from survtrack.core.training import Features
from survtrack.explain.columns import Units, final_step, units_to_vary
from survtrack.models.base import SurvivalModel

_KERNEL_WIDTH = 0.75
_SHORTLIST = 50


def lime(model: SurvivalModel, X: Any, background: Any, samples: int = 1000, seed: int = 0) -> pd.DataFrame:
    """A row for each subject of `X` and a column for each of the user's that the model uses.

    A weight is how much the subject's own value raises its risk, beside values drawn from `background`.
    `attrs["r2"]` holds the share of the risk's local variance that each subject's fit explains.
    """
    (step, subjects) = final_step(model, X)
    others = final_step(model, background)[1]
    subjects = step.narrowed(subjects)
    others = step.narrowed(others)
    units = units_to_vary(step, subjects, most=len(subjects.names))
    rng = np.random.default_rng(seed)
    weights = np.zeros((len(subjects), len(units.names)))
    r2 = np.zeros(len(subjects))
    for i, own in enumerate(subjects.values if len(units.names) else ()):
        varied = np.arange(len(units.names))
        if len(varied) > _SHORTLIST:
            # Few samples cannot weigh thousands of columns well, but they can tell which are worth weighing.
            varied = np.argsort(-np.abs(_fit(step, own, others, units, varied, samples, rng)[0]))[:_SHORTLIST]
        weights[i, varied], r2[i] = _fit(step, own, others, units, varied, samples, rng)
    table = pd.DataFrame(weights, columns=pd.Index(units.names, name="feature"))
    table.attrs["r2"] = r2.tolist()
    return table


def _fit(
    model: SurvivalModel,
    own: Floats,
    others: Features,
    units: Units,
    varied: Integers,
    samples: int,
    rng: np.random.Generator,
) -> tuple[Floats, float]:
    """In each sample, a varied column keeps the subject's value or takes that of someone in the background."""
    keeps = np.ones((samples, len(units.names) + 1), bool)
    keeps[:, varied] = rng.random((samples, len(varied))) < 0.5
    donors = rng.integers(len(others), size=keeps.shape)[:, units.unit]
    values = np.where(keeps[:, units.unit], own, np.take_along_axis(others.values, donors, axis=0))
    risk = model.predict(replace(others, values=values))
    design = 1.0 * keeps[:, varied]
    closeness = np.exp(-(1 - design.mean(axis=1)) / (2 * _KERNEL_WIDTH**2))
    line = Ridge().fit(design, risk, closeness)
    return line.coef_, line.score(design, risk, closeness)
