"""Encoding, imputation and scaling, learned from training rows and blind to the outcome."""

from collections.abc import Iterable
from functools import partial
from itertools import compress
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat

from survtrack.core.arrays import Array, Flags, Floats, Integers
from survtrack.core.cache import fingerprint, memoised
from survtrack.core.errors import InputError, listed
from survtrack.core.estimator import Estimator
from survtrack.core.privacy import is_few, subject_codes
from survtrack.core.stored import Stored
from survtrack.core.training import OUTLIER_BOUND, Features
from survtrack.prepare.categories import Category
from survtrack.prepare.columns import as_frame, holds_numbers, numbers
from survtrack.prepare.counts import LogCounts, is_unlogged, is_whole, learn_log_counts
from survtrack.prepare.forest_imputer import ForestImputer
from survtrack.prepare.scaling import robust_centre_and_scale

# Where no omics are named, this many columns of whole numbers may still be a count matrix.
_FEWEST_UNNAMED_GENES = 200
_LEAST_SHARE_FOR_DEPTH = 0.8


class Preparer(Estimator):
    """Numbers are centred and scaled robustly, and take the median where missing.

    A category becomes one 0/1 column for each level but its commonest; missing is a level, rare labels
    are pooled, and one not seen in training is unknown. Constant columns are left out, and so are numbers that under
    five subjects have. `omics` names the columns that are genes or the like, whose outliers are pulled in for every
    model; `columns` can limit it to them, or to the rest. Omics that are `counts` become log counts per million first,
    and a gene needs `min_count` in `min_share` of the samples. The `forest` imputer fills clinical numbers and
    categories. A gap in the omics is 0 where `omics_missing` is `undetected`.

    `only` limits it to some columns by name, and those in `categorical` are labels even if they hold numbers.
    """

    omics: tuple[str, ...] = ()
    columns: Literal["all", "clinical", "omics"] = "all"
    omics_missing: Literal["unknown", "undetected"] = "unknown"
    imputer: Literal["median", "forest"] = "median"
    counts: bool | Literal["auto"] = "auto"
    only: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    min_count: NonNegativeFloat = 10.0
    min_share: Annotated[float, Field(ge=0, le=1)] = 0.2

    stored = Stored(
        "columns_",
        "log_counts_",
        "counted_",
        "numeric_",
        "centre_",
        "scale_",
        "categories_",
        "imputed_categories_",
        "names_",
        "sources_",
        "is_omics_",
        "needed_",
        "imputer_",
    )

    def fit(self, X: Any, y: object = None, groups: Array | None = None) -> Self:
        self.check_params()
        frame = as_frame(X)
        self.columns_: list[str] = frame.columns.tolist()
        names = self.columns_
        omics = set(self.omics)
        if self.columns != "all":
            names = [name for name in names if (name in omics) == (self.columns == "omics")]
            frame = frame[names]
        if self.only:
            if absent := [name for name in self.only if name not in frame]:
                raise InputError(f"X lacks column {listed(absent)}, which the model names. It has {listed(names)}.")
            # Counts are normalised by all of a sample's genes.
            has_omics = self._are_omics(list(self.only)).any()
            names = list(dict.fromkeys([*self.only, *(self.omics if has_omics else ())]))
            frame = frame[names]
        numeric = holds_numbers(frame) & ~frame.columns.isin(self.categorical)
        subjects = subject_codes(len(frame), groups)
        self._fit_numbers(frame, list(compress(names, numeric)), subjects)
        self._fit_categories(frame.loc[:, ~numeric], subjects)
        indicators = [(name, level) for name, category in self.categories_.items() for level in category.levels[1:]]
        sources = self.numeric_ + [name for name, _ in indicators]
        self.names_ = np.array(self.numeric_ + [f"{n}={level or 'missing'}" for n, level in indicators], str)
        self.sources_ = np.array(sources, str) if indicators else self.names_
        self.is_omics_ = self._are_omics(sources)
        self.needed_: list[str] = [*self.numeric_, *self.categories_]
        self.imputer_: ForestImputer | None = None
        if self.imputer == "forest":
            clinical = ~self.is_omics_
            is_level = np.arange(len(self.names_)) >= len(self.numeric_)
            known = self._encoded(frame)[:, clinical], self.sources_[clinical], is_level[clinical]
            # Every model of a study imputes from the same rows.
            self.imputer_ = memoised(fingerprint("imputer", *known), partial(ForestImputer, *known))
        return self

    def transform(self, X: Any) -> Features:
        frame = as_frame(X, self.columns_)
        given = set(frame.columns.tolist())
        if absent := [name for name in self.needed_ if name not in given]:
            raise InputError(f"The table lacks column {listed(absent)}, which the model was trained on.")
        values = self._encoded(frame)
        if self.imputer_ is not None:
            values[:, ~self.is_omics_] = self.imputer_(values[:, ~self.is_omics_])
        values[np.isnan(values)] = 0.0
        scales = np.append(self.scale_, np.ones(len(self.names_) - len(self.scale_)))
        origins: dict[str, float | str] = dict(zip(self.numeric_, self.centre_.tolist(), strict=True))
        origins |= {name: category.levels[0] for name, category in self.categories_.items()}
        return Features(values, self.names_, self.sources_, self.is_omics_, scales=scales, origins=origins)

    def unscaled(self, frame: pd.DataFrame) -> Floats:
        """The columns `numeric_`, with counts as log counts per million, before centring and imputation."""
        if self.log_counts_ is None:
            return self._numbers(frame, self.numeric_)
        names = pd.Index(self.counted_).union(self.numeric_, sort=False)
        if self.log_counts_.reference is not None:
            found = pd.Index(self.counted_).isin(frame.columns)
            if found.mean() < _LEAST_SHARE_FOR_DEPTH:
                raise InputError(
                    f"Normalising counts needs most of the {len(found):,} genes that it was learned on, and the "
                    f"table has {found.sum():,}. Give the whole matrix."
                )
        values = self._numbers(frame, names.tolist()).copy("K")
        values[:, : len(self.counted_)] = self.log_counts_(values[:, : len(self.counted_)])
        return values if names.tolist() == self.numeric_ else values.take(names.get_indexer(self.numeric_), axis=1)

    def count_normaliser(self, frame: pd.DataFrame) -> LogCounts | None:
        """What a fit to `frame` would learn of its counts, if it holds any."""
        names = frame.columns[holds_numbers(frame)].tolist()
        values = self._numbers(frame, names)
        counted = self._count_columns(values, names)
        return LogCounts(values[:, counted], self.min_count, self.min_share) if counted.any() else None

    def need_only(self, sources: Iterable[str]) -> None:
        """Let new tables lack the omics columns that are not among `sources`, since no later step reads them."""
        unused = set(self.omics) - set(sources)
        self.needed_ = [name for name in self.needed_ if name not in unused]

    def holds_training_rows(self) -> bool:
        """Whether a subject's own values are stored: as TMM's reference sample, or in the imputer's leaves."""
        has_reference = self.log_counts_ is not None and self.log_counts_.reference is not None
        return has_reference or bool(self.imputer_ and self.imputer_.forests)

    def __sklearn_clone__(self) -> Self:
        """scikit-learn would clone each of the omics' names in turn."""
        return type(self)(**self.get_params(deep=False))

    def _are_omics(self, names: list[str]) -> Flags:
        omics = set(self.omics)
        return np.array([name in omics for name in names], bool) if omics else np.zeros(len(names), bool)

    def _numbers(self, frame: pd.DataFrame, names: list[str]) -> Floats:
        values = numbers(frame if frame.columns.tolist() == names else frame.reindex(columns=names))
        if self.omics_missing == "undetected":
            measured = self._are_omics(names) & pd.Index(names).isin(frame.columns)
            return np.where(np.isnan(values) & measured, 0.0, values)
        return values

    def _fit_numbers(self, frame: pd.DataFrame, names: list[str], subjects: Integers) -> None:
        values = self._numbers(frame, names)
        counted = self._count_columns(values, names)
        self.log_counts_: LogCounts | None = None
        self.counted_: list[str] = []
        if counted.any():
            key = fingerprint(values, counted, self.min_count, self.min_share)
            learn = partial(learn_log_counts, values, counted, self.min_count, self.min_share)
            self.log_counts_, centre, scale = memoised(key, learn)
            self.counted_ = list(compress(compress(names, counted), self.log_counts_.kept))
        else:
            centre, scale = robust_centre_and_scale(values)
        is_kept = scale > 0
        if self.only:
            is_kept &= np.isin(names, self.only)
        is_gap = np.isnan(values)
        # The centre and scale of a few subjects' values would give those away.
        for place in np.flatnonzero(is_kept & is_gap.any(axis=0)):
            is_kept[place] = not is_few(subjects[~is_gap[:, place]])
        self.numeric_: list[str] = list(compress(names, is_kept.tolist()))
        self.centre_ = centre[is_kept]
        self.scale_ = scale[is_kept]

    def _fit_categories(self, frame: pd.DataFrame, subjects: Integers) -> None:
        learned = {name: Category.learn(frame[name], subjects, self.imputer == "median") for name in frame}
        self.categories_ = {name: category for name, category in learned.items() if len(category.levels) > 1}
        # Forests are grown only for what has gaps in training, and need another column to go by.
        has_forests = self.imputer == "forest" and len(self.categories_) + (~self._are_omics(self.numeric_)).sum() > 1
        self.imputed_categories_ = [
            name for name in self.categories_ if has_forests and learned[name].indicators(frame[name])[1].any()
        ]

    def _count_columns(self, values: Floats, names: list[str]) -> Flags:
        none = np.zeros(len(names), bool)
        if self.counts != "auto":
            return (self._are_omics(names) if self.omics else ~none) & self.counts
        # One row is enough to rule out most tables.
        if not self.omics and any(is_whole(rows).sum() < _FEWEST_UNNAMED_GENES for rows in (values[:1], values)):
            return none
        genes = self._are_omics(names) if self.omics else is_whole(values)
        return genes if is_unlogged(values if genes.all() else values[:, genes]) else none

    def _encoded(self, frame: pd.DataFrame) -> Floats:
        """Scaled numbers, then indicators. What is still to be imputed is NaN."""
        values = np.empty((len(frame), len(self.names_)))
        at = len(self.numeric_)
        scaled = np.subtract(self.unscaled(frame), self.centre_, out=values[:, :at])
        scaled /= self.scale_
        if self.omics:
            bound = np.where(self.is_omics_[:at], OUTLIER_BOUND, np.inf)
            np.clip(scaled, -bound, bound, out=scaled)
        for name, category in self.categories_.items():
            indicators, is_unknown = category.indicators(frame[name])
            if name in self.imputed_categories_:
                indicators[is_unknown] = np.nan
            values[:, at : at + indicators.shape[1]] = indicators
            at += indicators.shape[1]
        return values
