"""Encoding, imputation and scaling, learned from training rows and blind to the outcome."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from survtrack.core.errors import InputError, listed
from survtrack.core.estimator import Estimator
from survtrack.core.training import OUTLIER_BOUND, Features
from survtrack.prepare.columns import as_frame, holds_numbers, labels, numbers
from survtrack.prepare.scaling import robust_centre_and_scale

MOST_LEVELS = 200


class Preparer(Estimator):
    """Numbers are centred and scaled robustly, and take the median where missing.

    A category becomes one 0/1 column for each level but its commonest; missing is a level, and a level not
    seen in training counts as the commonest. Constant columns are left out. `omics` names the columns that
    are genes or the like, whose outliers are pulled in for every model; `columns` can limit it to
    them, or to the rest.
    """

    omics: tuple[str, ...] = ()
    columns: Literal["all", "clinical", "omics"] = "all"

    def fit(self, X: Any, y: object = None) -> Self:
        self.check_params()
        frame = as_frame(X)
        self.columns_: list[str] = frame.columns.tolist()
        if self.columns != "all":
            frame = frame.loc[:, frame.columns.isin(self.omics) == (self.columns == "omics")]
        numeric = holds_numbers(frame)
        centre, scale = robust_centre_and_scale(numbers(frame.loc[:, numeric]))
        varies = scale > 0
        self.numeric_: list[str] = frame.columns[numeric][varies].tolist()
        self.centre_, self.scale_ = centre[varies], scale[varies]
        levels = {name: _levels(frame[name]) for name in frame.columns[~numeric]}
        self.levels_ = {name: found for name, found in levels.items() if len(found) > 1}
        indicators = [(name, level) for name, found in self.levels_.items() for level in found[1:]]
        self.names_ = np.array(self.numeric_ + [f"{n}={level or 'missing'}" for n, level in indicators], str)
        self.sources_ = np.array(self.numeric_ + [name for name, _ in indicators], str)
        self.is_omics_ = pd.Index(self.sources_).isin(self.omics)
        return self

    def transform(self, X: Any) -> Features:
        frame = as_frame(X, self.columns_)
        needed = pd.Index([*self.numeric_, *self.levels_])
        absent = needed.difference(frame.columns, sort=False)
        if len(absent):
            raise InputError(f"The table lacks column {listed(absent)}, which the model was trained on.")
        scaled = numbers(frame[self.numeric_])
        scaled -= self.centre_
        scaled /= self.scale_
        scaled[np.isnan(scaled)] = 0.0
        bound = np.where(self.is_omics_[: len(self.numeric_)], OUTLIER_BOUND, np.inf)
        np.clip(scaled, -bound, bound, out=scaled)
        indicators = [
            labels(frame[name]).set_categories(found).codes[:, None] == np.arange(1, len(found))
            for name, found in self.levels_.items()
        ]
        values = np.ascontiguousarray(np.hstack([scaled, *indicators]) if indicators else scaled)
        return Features(values, self.names_, self.sources_, self.is_omics_)


def _levels(column: pd.Series) -> list[str]:
    """The levels that occur, commonest first."""
    counts = labels(column).value_counts().sort_values(ascending=False, kind="stable")
    levels = counts.index[counts > 0].tolist()
    if len(levels) > MOST_LEVELS:
        raise InputError(
            f"Column {column.name!r} has {len(levels)} different texts, and a category may have {MOST_LEVELS}. "
            "Drop it, or merge its levels."
        )
    return levels
