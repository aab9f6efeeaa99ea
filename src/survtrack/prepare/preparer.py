"""Encoding, imputation and scaling, learned from training rows and blind to the outcome."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, compress
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat

from survtrack.core.arrays import Array, Flags, Floats, Integers
from survtrack.core.blocks import CLINICAL, UNNAMED, Blocks, in_block, of_block
from survtrack.core.cache import fingerprint, memoised
from survtrack.core.errors import InputError, listed, suggestion
from survtrack.core.estimator import Estimator
from survtrack.core.privacy import FEWEST_SUBJECTS, is_few, subject_codes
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
_MIN_COUNT = 10.0
_MIN_SHARE = 0.2

Share = Annotated[float, Field(ge=0, le=1)]
Gaps = Literal["unknown", "undetected"]
Counts = bool | Literal["auto"]


class Preparer(Estimator):
    """Numbers are centred and scaled robustly, and take the median where missing.

    A category becomes one 0/1 column for each level but its commonest; missing is a level, rare labels
    are pooled, and one not seen in training is unknown. Constant columns are left out, and so are numbers that under
    five subjects have. `omics` names the columns that are genes or the like, whose outliers are pulled in for every
    model; `columns` can limit it to them, or to the rest. Omics that are `counts` become log counts per million first,
    and a gene needs `min_count` in `min_share` of the samples. TMM's reference is the samples' mean or, as in edgeR,
    one `sample`. The `forest` imputer fills clinical numbers and categories. A gap in the omics is 0 where
    `omics_missing` is `undetected`.

    `blocks` names the columns of each of several kinds of omics. Each is normalised and filtered on its own, and the
    settings for omics may be given by block. `columns` may then list blocks, and `clinical`. A subject with no value in
    a block lacks it, and takes its medians.

    `only` limits it to some columns by name, and those in `categorical` are labels even if they hold numbers.
    """

    omics: tuple[str, ...] = ()
    blocks: dict[str, tuple[str, ...]] | None = None
    columns: Literal["all", "clinical", "omics"] | tuple[str, ...] = "all"
    omics_missing: Gaps | dict[str, Gaps] = "unknown"
    imputer: Literal["median", "forest"] = "median"
    counts: Counts | dict[str, Counts] = "auto"
    min_count: NonNegativeFloat | dict[str, NonNegativeFloat] = _MIN_COUNT
    min_share: Share | dict[str, Share] = _MIN_SHARE
    tmm_reference: Literal["mean", "sample"] = "mean"
    only: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()

    stored = Stored(
        "columns_",
        "normalisers_",
        "counted_",
        "numeric_",
        "centre_",
        "scale_",
        "categories_",
        "imputed_categories_",
        "names_",
        "sources_",
        "blocks_",
        "needed_",
        "imputer_",
    )

    @property
    def omics_blocks(self) -> Blocks:
        """Every block's columns. Omics that are in no named block make one more."""
        if not self.blocks:
            return {UNNAMED: self.omics} if self.omics else {}
        named = set(chain(*self.blocks.values()))
        rest = tuple(name for name in self.omics if name not in named)
        return self.blocks | ({UNNAMED: rest} if rest else {})

    @property
    def omics_names(self) -> set[str]:
        return set(chain(*self.omics_blocks.values()))

    @property
    def is_omics_(self) -> Flags:
        return self.blocks_ > 0

    def numeric_blocks(self) -> dict[str, Flags]:
        """For each block that was kept, which of the columns `numeric_` are its own."""
        numbers = self.blocks_[: len(self.numeric_)]
        every = {name: numbers == number for number, name in enumerate(self.omics_blocks, start=1)}
        return {name: columns for name, columns in every.items() if columns.any()}

    def fit(self, X: Any, y: object = None, groups: Array | None = None) -> Self:
        self.check_params()
        frame = as_frame(X)
        self.columns_: list[str] = frame.columns.tolist()
        self._check_blocks()
        names = self._wanted(self.columns_)
        if self.columns != "all":
            frame = frame[names]
        if self.only:
            if absent := [name for name in self.only if name not in frame]:
                raise InputError(f"X lacks column {listed(absent)}, which the model names. It has {listed(names)}.")
            # Counts are normalised by all of a sample's genes.
            genes = [own for own in self.omics_blocks.values() if not set(own).isdisjoint(self.only)]
            names = list(dict.fromkeys(chain(self.only, *genes)))
            frame = frame[names]
        numeric = holds_numbers(frame) & ~frame.columns.isin(self.categorical)
        subjects = subject_codes(len(frame), groups)
        self._fit_numbers(frame, list(compress(names, numeric)), subjects)
        self._fit_categories(frame.loc[:, ~numeric], subjects)
        indicators = [(name, level) for name, category in self.categories_.items() for level in category.levels[1:]]
        sources = self.numeric_ + [name for name, _ in indicators]
        self.names_ = np.array(self.numeric_ + [f"{n}={level or 'missing'}" for n, level in indicators], str)
        self.sources_ = np.array(sources, str) if indicators else self.names_
        self.blocks_ = self._block_numbers(sources)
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
        block_names = tuple(self.omics_blocks) or (UNNAMED,)
        return Features(
            values, self.names_, self.sources_, self.blocks_, scales=scales, block_names=block_names, origins=origins
        )

    def blank_subject(self) -> Features:
        """One with every value missing. It carries the prepared columns' names, scales and origins."""
        return self.transform(pd.DataFrame(np.nan, [0], self._plain_columns()))

    def _plain_columns(self) -> list[str]:
        """Those of a table from which nothing more need be derived."""
        return self.columns_

    def unscaled(self, frame: pd.DataFrame) -> Floats:
        """The columns `numeric_`, with counts as log counts per million, before centring and imputation."""
        if not self.normalisers_:
            return self._numbers(frame, self.numeric_)
        names = pd.Index(self.counted_).union(self.numeric_, sort=False)
        values = self._numbers(frame, names.tolist()).copy("K")
        start = 0
        for block, normaliser in self.normalisers_.items():
            own = slice(start, start + normaliser.kept.sum())
            values[:, own] = self._normalised(block, values[:, own], names[own], frame.columns)
            start = own.stop
        return values if names.tolist() == self.numeric_ else values.take(names.get_indexer(self.numeric_), axis=1)

    def count_normaliser(self, frame: pd.DataFrame) -> dict[str, LogCounts] | None:
        """What a fit to `frame` would learn of each block of counts, if it holds any."""
        names = self._wanted(frame.columns[holds_numbers(frame)].tolist())
        values = self._numbers(frame, names)
        counted = self._count_columns(values, names)
        return {
            block: LogCounts(values[:, own], *self._count_settings(block)) for block, own in counted.items()
        } or None

    def need_only(self, sources: Iterable[str]) -> None:
        """Let new tables lack the omics columns that are not among `sources`, since no later step reads them."""
        unused = self.omics_names - set(sources)
        self.needed_ = [name for name in self.needed_ if name not in unused]

    def holds_training_rows(self) -> bool:
        """Whether a subject's own values are stored: as TMM's reference sample, or in the imputer's leaves."""
        has_reference = any(own.reference is not None and not own.is_pooled for own in self.normalisers_.values())
        return has_reference or bool(self.imputer_ and self.imputer_.forests)

    def __sklearn_clone__(self) -> Self:
        """scikit-learn would clone each of the omics' names in turn."""
        return type(self)(**self.get_params(deep=False))

    def _check_blocks(self) -> None:
        known = list(self.omics_blocks)
        settings = self.omics_missing, self.counts, self.min_count, self.min_share
        named = [block for setting in settings if isinstance(setting, dict) for block in setting]
        named += [] if isinstance(self.columns, str) else [block for block in self.columns if block != CLINICAL]
        for block in named:
            if block not in known:
                raise InputError(f"There is no block {block!r}. {suggestion(block, known) if known else 'Name some.'}")
        blocks = self.blocks or {}
        if taken := blocks.keys() & {CLINICAL, UNNAMED}:
            raise InputError(f"A block cannot be called {listed(taken)}. Give it another name.")
        columns = pd.Index(chain(*blocks.values()))
        if columns.has_duplicates:
            raise InputError(f"Column {listed(columns[columns.duplicated()])} is in two blocks. Rename one of each.")

    def _wanted(self, names: list[str]) -> list[str]:
        """Those that `columns` asks for."""
        if self.columns == "all":
            return names
        labels = [CLINICAL, *self.omics_blocks]
        asked = (
            {"clinical": labels[:1], "omics": labels[1:]}[self.columns]
            if isinstance(self.columns, str)
            else self.columns
        )
        return list(compress(names, np.isin(labels, asked)[self._block_numbers(names)]))

    def _block_numbers(self, names: list[str]) -> Integers:
        """As `Features.blocks` has them."""
        numbers: dict[str, int] = {}
        for number, columns in enumerate(self.omics_blocks.values(), start=1):
            numbers.update(dict.fromkeys(columns, number))
        return np.array([numbers.get(name, 0) for name in names], int) if numbers else np.zeros(len(names), int)

    def _numbers(self, frame: pd.DataFrame, names: list[str]) -> Floats:
        values = numbers(frame if frame.columns.tolist() == names else frame.reindex(columns=names))
        for block, columns in self.omics_blocks.items():
            if of_block(self.omics_missing, block, "unknown") == "undetected":
                given = frame.columns.intersection(columns)
                is_zero = np.isnan(values) & pd.Index(names).isin(given)
                if block != UNNAMED:
                    is_zero &= frame[given].notna().to_numpy().any(axis=1, keepdims=True)
                values = np.where(is_zero, 0.0, values)
        return values

    def _normalised(self, block: str, counts: Floats, genes: pd.Index, given: pd.Index) -> Floats:
        normaliser = self.normalisers_[block]
        found = genes.isin(given)
        is_too_few = normaliser.reference is not None and found.mean() < _LEAST_SHARE_FOR_DEPTH
        if block != UNNAMED and (np.isnan(counts).all() or (is_too_few and not genes.isin(self.needed_).any())):
            return np.full(counts.shape, np.nan)
        if is_too_few:
            raise InputError(
                f"Normalising counts{in_block(block)} needs most of the {len(found):,} genes that it was learned on, "
                f"and the table has {found.sum():,}. Give the whole matrix."
            )
        with _naming(block):
            return normaliser(counts)

    def _count_settings(self, block: str) -> tuple[float, float, bool]:
        min_count = of_block(self.min_count, block, _MIN_COUNT)
        return min_count, of_block(self.min_share, block, _MIN_SHARE), self.tmm_reference == "mean"

    def _fit_numbers(self, frame: pd.DataFrame, names: list[str], subjects: Integers) -> None:
        values = self._numbers(frame, names)
        self.normalisers_: dict[str, LogCounts] = {}
        # The genes that each of the normalisers keeps, in turn.
        self.counted_: list[str] = []
        centre, scale = np.zeros((2, len(names)))
        is_plain = np.ones(len(names), bool)
        for block, own in self._count_columns(values, names).items():
            counts = values if own.all() else values[:, own]
            settings = self._count_settings(block)
            with _naming(block):
                learned = memoised(fingerprint(counts, *settings), partial(learn_log_counts, counts, *settings))
            self.normalisers_[block], centre[own], scale[own] = learned
            self.counted_ += compress(compress(names, own), self.normalisers_[block].kept)
            is_plain &= ~own
        centre[is_plain], scale[is_plain] = robust_centre_and_scale(values if is_plain.all() else values[:, is_plain])
        is_kept = scale > 0
        if self.only:
            is_kept &= np.isin(names, self.only)
        is_gap = np.isnan(values)
        # The centre and scale of a few subjects' values would give those away.
        is_kept &= ~_are_few(~is_gap, is_kept & is_gap.any(axis=0), subjects)
        if self.blocks:
            # A mutation that only a few subjects have is a rare label too.
            is_named = self._block_numbers(names) > 0
            is_kept &= ~_are_few(~is_gap & (values != centre), is_kept & is_plain & is_named, subjects)
        self.numeric_: list[str] = list(compress(names, is_kept.tolist()))
        self.centre_ = centre[is_kept]
        self.scale_ = scale[is_kept]

    def _fit_categories(self, frame: pd.DataFrame, subjects: Integers) -> None:
        learned = {name: Category.learn(frame[name], subjects, self.imputer == "median") for name in frame}
        self.categories_ = {name: category for name, category in learned.items() if len(category.levels) > 1}
        n_clinical = np.count_nonzero(self._block_numbers(self.numeric_) == 0)
        # Forests are grown only for what has gaps in training, and need another column to go by.
        has_forests = self.imputer == "forest" and len(self.categories_) + n_clinical > 1
        self.imputed_categories_ = [
            name for name in self.categories_ if has_forests and learned[name].indicators(frame[name])[1].any()
        ]

    def _count_columns(self, values: Floats, names: list[str]) -> dict[str, Flags]:
        """The columns of each block that holds counts."""
        if not self.omics_blocks:
            counts = of_block(self.counts, UNNAMED, "auto")
            genes = _unnamed_counts(values) if counts == "auto" else np.full(len(names), counts)
            return {UNNAMED: genes} if genes.any() else {}
        numbers = self._block_numbers(names)
        counted = {}
        for number, block in enumerate(self.omics_blocks, start=1):
            genes = numbers == number
            counts = of_block(self.counts, block, "auto")
            if counts == "auto":
                counts = is_unlogged(values if genes.all() else values[:, genes])
            if counts and genes.any():
                counted[block] = genes
        return counted

    def _encoded(self, frame: pd.DataFrame) -> Floats:
        """Scaled numbers, then indicators. What is still to be imputed is NaN."""
        values = np.empty((len(frame), len(self.names_)))
        at = len(self.numeric_)
        scaled = np.subtract(self.unscaled(frame), self.centre_, out=values[:, :at])
        scaled /= self.scale_
        if self.is_omics_.any():
            bound = np.where(self.is_omics_[:at], OUTLIER_BOUND, np.inf)
            np.clip(scaled, -bound, bound, out=scaled)
        for name, category in self.categories_.items():
            indicators, is_unknown = category.indicators(frame[name])
            if name in self.imputed_categories_:
                indicators[is_unknown] = np.nan
            values[:, at : at + indicators.shape[1]] = indicators
            at += indicators.shape[1]
        return values


def _unnamed_counts(values: Floats) -> Flags:
    """Where no omics are named: the columns of whole numbers, if they look like a count matrix."""
    none = np.zeros(values.shape[1], bool)
    # One row is enough to rule out most tables.
    if any(is_whole(rows).sum() < _FEWEST_UNNAMED_GENES for rows in (values[:1], values)):
        return none
    genes = is_whole(values)
    return genes if is_unlogged(values if genes.all() else values[:, genes]) else none


def _are_few(cells: Flags, asked: Flags, subjects: Integers) -> Flags:
    """For each column that is `asked` about: are its flagged cells those of only a few subjects?"""
    found = np.zeros(len(asked), bool)
    # So many rows hold enough subjects even if each has the most rows, which spares most columns a closer look.
    enough = FEWEST_SUBJECTS * np.bincount(subjects).max()
    for place in np.flatnonzero(asked)[cells[:, asked].sum(axis=0) < enough]:
        found[place] = is_few(subjects[cells[:, place]])
    return found


@contextmanager
def _naming(block: str) -> Iterator[None]:
    """An error says which block it is about."""
    try:
        yield
    except InputError as error:
        raise error if block == UNNAMED else InputError(f"Block {block}: {error}") from None
