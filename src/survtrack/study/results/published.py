"""A regression's equation as the tables from which anyone can work out its risks."""

import numpy as np
import pandas as pd

from survtrack.compose.pipeline import Pipeline
from survtrack.core.arrays import Floats
from survtrack.core.tables import TableSpec
from survtrack.models.equation.equation import Equation
from survtrack.models.equation.expressions import level_name

EQUATION = TableSpec(
    "equation",
    [
        "model", "cause", "term", "definition", "coefficient", "standard_error", "ratio_of", "ratio", "low", "high",
        "p", "part", "part_p",
    ],
    per_subject=False,
)  # fmt: skip
# A row `is_reported` at a time for which risks are wanted, and `is_step` at one of those over which causes are joined.
BASELINE = TableSpec(
    "equation_baseline",
    [
        "model", "cause", "stratum", "time", "cumulative_hazard", "is_reported", "is_step", "family", "shape",
        "location",
    ],
    per_subject=False,
)  # fmt: skip
INPUTS = TableSpec("equation_inputs", ["model", "column", "holds", "if_missing"], per_subject=False)


def equation_table(label: str, model: Pipeline, equation: Equation) -> pd.DataFrame:
    return EQUATION.checked(equation.summary(model.causes_).assign(model=label))


def baseline_table(label: str, model: Pipeline, equation: Equation, times: Floats) -> pd.DataFrame:
    """Each cause's and stratum's cumulative hazard where the linear predictor is 0."""
    steps = np.empty(0) if equation.steps is None else equation.steps
    steps = steps[: np.searchsorted(steps, times.max(), side="right") + 1]
    at = np.union1d(steps, times)
    strata: list[str | None] = [term.name for term in equation.strata] or [None]
    parts = []
    for predictor in equation.predictors:
        own = predictor.distribution
        shared = {
            "model": label,
            "cause": model.causes_[predictor.place] if model.causes_ else None,
            "time": at,
            "is_reported": np.isin(at, times),
            "is_step": np.isin(at, steps),
            "family": own and own.family,
            "shape": own.shape if own else np.nan,
            "location": own.location if own else np.nan,
        }
        hazards = np.broadcast_to(predictor.baselines(at), (len(strata), len(at)))
        for stratum, values in zip(strata, hazards, strict=True):
            parts.append(pd.DataFrame(shared | {"stratum": stratum, "cumulative_hazard": values}))
    return BASELINE.checked(pd.concat(parts, ignore_index=True))


def missing_shares(model: Pipeline, column: str) -> dict[str, float]:
    """How much of each level a subject is taken to have, whose label is missing."""
    category = model.preparer_.categories_[column]
    shares = [1 - category.unknown.sum(), *category.unknown]
    return {level_name(level): float(share) for level, share in zip(category.levels, shares, strict=True)}


def inputs_table(label: str, model: Pipeline, equation: Equation) -> pd.DataFrame:
    """What each column holds, and what stands in where a subject lacks it."""
    preparer = model.preparer_
    medians = dict(zip(preparer.numeric_, preparer.centre_.tolist(), strict=True))
    rows = []
    for column in equation.columns:
        if column in medians:
            holds = "log2 counts per million" if column in preparer.counted_ else "a number"
            stand_in = f"{medians[column]:.12g}"
        else:
            shares = missing_shares(model, column)
            holds = f"one of: {'; '.join(shares)}"
            stand_in = "; ".join(f"[{column} is {level}] = {share:.6g}" for level, share in shares.items() if share)
        rows.append((label, column, holds, stand_in if preparer.imputer_ is None else "imputed by a forest"))
    return pd.DataFrame(rows, columns=INPUTS.columns)
