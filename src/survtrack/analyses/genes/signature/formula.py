"""A fitted signature as tables from which its predictions can be worked out by hand."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from survtrack.compose.pipeline import Pipeline
from survtrack.core.arrays import Floats
from survtrack.core.blocks import CLINICAL
from survtrack.core.training import OUTLIER_BOUND
from survtrack.models.forms import LinearForm


def formula_table(label: str, pipeline: Pipeline, frequency: Mapping[str, float]) -> pd.DataFrame:
    """The prognostic index is the sum of coefficient x (value - centre), with the value kept within low and high."""
    preparer = pipeline.preparer_
    model = _linear(pipeline)
    used = model.scaled_coef != 0
    columns = pipeline.used()
    levels = len(preparer.names_) - len(preparer.numeric_)
    median = np.append(preparer.centre_, np.zeros(levels))[columns]
    scale = np.append(preparer.scale_, np.ones(levels))[columns]
    reach = np.where(preparer.is_omics_[columns], OUTLIER_BOUND * scale, np.inf)
    names = preparer.names_[columns]
    is_level = columns >= len(preparer.numeric_)
    blocks = np.array([CLINICAL, *preparer.omics_blocks])[preparer.blocks_[columns]]
    with_depth = [block for block, own in preparer.normalisers_.items() if own.reference is not None]
    # Counts that were found in a table with no matrix belong to no block.
    has_depth = np.isin(blocks, with_depth) if preparer.omics_blocks else bool(with_depth)
    logged = np.where(has_depth, "TMM log2 CPM", "log2(count + 0.5)")
    coefficient = model.coef[used]
    unknown = np.concatenate([preparer.centre_, *(own.unknown for own in preparer.categories_.values())])[columns]
    table = pd.DataFrame(
        {
            "model": label,
            "feature": names,
            "is_selected": model.is_candidate[used],
            "coefficient": coefficient,
            "hazard_ratio": np.exp(coefficient.clip(max=700)),
            "hazard_ratio_per_sd": np.where(is_level, np.nan, np.exp(model.scaled_coef[used])),
            "selection_frequency": np.where(model.is_candidate[used], [frequency.get(n, 0.0) for n in names], np.nan),
            "value": np.select([is_level, np.isin(names, preparer.counted_)], ["1 if so, else 0", logged], "as given"),
            "centre": median + scale * model.centre[used],
            "low": median - reach,
            "high": median + reach,
            "if_missing": unknown if preparer.imputer_ is None else np.where(np.isfinite(reach), median, np.nan),
            "high_risk_above": pipeline.median_risk_,
            "block": blocks,
        }
    )
    return table.iloc[np.lexsort((-np.abs(model.scaled_coef[used]), ~table["is_selected"]))].reset_index(drop=True)


def baseline_table(label: str, pipeline: Pipeline, times: Floats) -> pd.DataFrame:
    """Survival is `baseline_survival` to the power exp(prognostic index)."""
    return pd.DataFrame(
        {"model": label, "time": times, "baseline_survival": np.exp(-_linear(pipeline).baseline(times))}
    )


def _linear(pipeline: Pipeline) -> LinearForm:
    form = pipeline.model_.linear_form()
    assert form is not None
    return form
