"""What ordinary rows looked like in training."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from survtrack.core.arrays import Flags, Floats, Integers
from survtrack.core.blocks import UNNAMED, of_block
from survtrack.core.stored import Storable
from survtrack.prepare.columns import labels
from survtrack.prepare.preparer import Preparer

# What all but this share of the training rows do is ordinary.
_UNUSUAL_SHARE = 0.005
# Without the training rows, a skewed column's range can only be guessed: so many robust deviations.
_GUESSED_REACH = 30.0
_GUESSED_GENE_DISTANCE = 3.0
_LEAST_GENE_DISTANCE = 2.0
# Fewer values show little of a column's tails, so its limits are wider.
_FEWEST_FOR_RANGE = 30
# The least, the median, the upper quartile, the tail and the most.
MARKS = (0.0, 0.5, 0.75, 0.95, 1.0)


@dataclass(frozen=True, eq=False)
class Cells:
    """A table as a preparer reads it. `numbers` has its `numeric_` columns, and `is_missing` the model's inputs."""

    numbers: Floats
    is_missing: Flags
    # For each row and input: whether the gap is that of a whole named block, which a subject may well lack.
    lacks_block: Flags
    # For each row and block, the median over its genes of the distance from training's centre, in robust deviations.
    gene_distance: Floats

    @classmethod
    def read(cls, preparer: Preparer, table: pd.DataFrame, inputs: list[str]) -> Self:
        numbers = preparer.unscaled(table)
        blocks = preparer.numeric_blocks()
        is_gap = np.isnan(numbers)
        if UNNAMED in blocks and of_block(preparer.omics_missing, UNNAMED, "unknown") == "undetected":
            genes = table.columns.intersection(preparer.omics)
            # Gaps mean zero only in a sample that was measured.
            is_gap |= table[genes].isna().to_numpy().all(axis=1, keepdims=True) & blocks[UNNAMED]
        places = pd.Index(preparer.numeric_).get_indexer(inputs)
        is_missing = np.empty((len(table), len(inputs)), bool)
        is_missing[:, places >= 0] = is_gap[:, places[places >= 0]]
        for place in np.flatnonzero(places < 0):
            is_missing[:, place] = labels(table[inputs[place]]) == ""
        lacks_block = np.zeros_like(is_missing)
        gene_distance = np.zeros((len(table), len(blocks)))
        for number, (block, own) in enumerate(blocks.items()):
            distances = np.abs(numbers[:, own] - preparer.centre_[own]) / preparer.scale_[own]
            gene_distance[:, number] = np.nan_to_num(_row_medians(distances))
            if block != UNNAMED:
                lacks_block |= np.outer(is_gap[:, own].all(axis=1), (places >= 0) & own[places])
        return cls(numbers, is_missing, lacks_block, gene_distance)


@dataclass(frozen=True, eq=False)
class Profile(Storable):
    """`inputs` are the user's columns that the model reads, and `missing_shares` how often each had a gap.

    A value outside `low` and `high`, which follow the preparer's `numeric_`, is far from training. So is a row with
    over `most_missing` of its inputs missing, or with a block's genes beyond its `gene_distance`. A clinical column has
    its quantiles at `MARKS` in `marks`, in round figures, and `is_whole` if it held no fraction. In the
    `open_categories`, a label that is no level was ordinary, although too few rows had one for a pool.
    """

    inputs: list[str]
    missing_shares: Floats
    low: Floats
    high: Floats
    most_missing: float
    gene_distance: Floats | float
    marks: Floats
    is_whole: Flags
    open_categories: list[str]
    is_guessed: bool = False

    @classmethod
    def learn(cls, preparer: Preparer, inputs: list[str], table: pd.DataFrame) -> Self:
        cells = Cells.read(preparer, table, inputs)
        clinical, genes = input_places(preparer, inputs)
        low, high, marks, is_whole = _unknown_columns(len(preparer.numeric_))
        for place in clinical:
            column = cells.numbers[:, place]
            values = column[~np.isnan(column)]
            low[place], high[place] = _limits(values, preparer.scale_[place])
            marks[:, place] = _marks(values, preparer.scale_[place])
            is_whole[place] = not has_fractions(values)
        for own in genes.values():
            low[own], high[own] = _gene_limits(cells.numbers[:, own])
        shares = cells.is_missing.mean(axis=0)
        lacking = lacking_share(cells.is_missing, cells.lacks_block, shares)
        most_missing = np.quantile(lacking, 1 - _UNUSUAL_SHARE, method="higher")
        gene_distance = np.maximum(
            1.5 * np.quantile(cells.gene_distance, 1 - _UNUSUAL_SHARE, axis=0), _LEAST_GENE_DISTANCE
        )
        categories = _open_categories(preparer, inputs, table)
        return cls(inputs, shares, low, high, max(most_missing, 0.5), gene_distance, marks, is_whole, categories)

    @classmethod
    def guess(cls, preparer: Preparer, inputs: list[str]) -> Self:
        """For a model that was saved without one. Any share of gaps may have been usual."""
        clinical, genes = input_places(preparer, inputs)
        low, high, marks, is_whole = _unknown_columns(len(preparer.numeric_))
        centre = preparer.centre_
        lowest, highest = guessed_limits(preparer)
        low[clinical] = lowest[clinical]
        high[clinical] = highest[clinical]
        blocks = preparer.numeric_blocks()
        for block, own in genes.items():
            low[own] = lowest[blocks[block]].min()
            high[own] = highest[blocks[block]].max()
        # A column that keeps well clear of zero has few values under a fifth of its median.
        marks[0, clinical] = np.where(centre > preparer.scale_, centre / 5, lowest)[clinical]
        marks[-1, clinical] = highest[clinical]
        return cls(inputs, np.zeros(len(inputs)), low, high, np.inf, _GUESSED_GENE_DISTANCE, marks, is_whole, [], True)

    def is_far(self, numbers: Floats) -> Flags:
        return (numbers < self.low) | (numbers > self.high)

    def is_outside_range(self, numbers: Floats) -> Flags:
        return (numbers < self.marks[0]) | (numbers > self.marks[-1])


def guessed_limits(preparer: Preparer) -> tuple[Floats, Floats]:
    reach = _GUESSED_REACH * preparer.scale_
    return preparer.centre_ - reach, preparer.centre_ + reach


def has_fractions(values: Floats) -> bool:
    return bool((values % 1 > 0).any())


def lacking_share(is_missing: Flags, is_excused: Flags, usual_shares: Floats) -> Floats:
    """How much of each row's inputs is missing. A column counts by how often it was filled in training."""
    weights = 1 - usual_shares
    expected = ~is_excused @ weights
    return (is_missing & ~is_excused) @ weights / np.where(expected > 0, expected, 1.0)


def input_places(preparer: Preparer, inputs: list[str]) -> tuple[Integers, dict[str, Integers]]:
    """Among the preparer's numbers: the model's clinical columns, and its genes in each block that has any."""
    is_gene = preparer.is_omics_[: len(preparer.numeric_)]
    is_input = pd.Index(preparer.numeric_).isin(inputs)
    genes = {block: np.flatnonzero(is_input & own) for block, own in preparer.numeric_blocks().items()}
    return np.flatnonzero(is_input & ~is_gene), {block: own for block, own in genes.items() if len(own)}


def _open_categories(preparer: Preparer, inputs: list[str], table: pd.DataFrame) -> list[str]:
    """Columns keep their check of labels, cleanest first, while it would flag only an unusual share of training."""
    shares = {
        name: category.is_new(table[name]).mean()
        for name, category in preparer.categories_.items()
        if name in inputs and not category.has_pool
    }
    flagged = pd.Series(shares, dtype=float).sort_values(kind="stable").cumsum()
    # Where rare labels abound, new rows also bring some in columns that had none, so the limit leaves room for those.
    limit = _UNUSUAL_SHARE if sum(shares.values()) <= _UNUSUAL_SHARE else _UNUSUAL_SHARE / 3
    return [name for name in shares if flagged[name] > limit]


def _unknown_columns(count: int) -> tuple[Floats, Floats, Floats, Flags]:
    """A profile's `low`, `high`, `marks` and `is_whole`, such that no value is at fault."""
    return np.full(count, -np.inf), np.full(count, np.inf), np.full((len(MARKS), count), np.nan), np.zeros(count, bool)


def _limits(values: Floats, scale: float) -> tuple[float, float]:
    """The training range with each side's length added again, up to three times on a skewed column's long side."""
    least, median, most = np.quantile(values, [0, 0.5, 1])
    is_flag = (least, most) in ((0, 1), (1, 2)) and np.isin(values, (least, most)).all()
    if is_flag:
        return least - 0.5, most + 0.5
    widening = max(_FEWEST_FOR_RANGE / len(values), 1) ** 2
    sides = np.maximum([median - least, most - median], scale)
    below, above = sides * np.clip(sides / sides[::-1], 1, 3) * widening
    low, high = _round_outwards(least - below, most + above, _power_of_ten(scale))
    return max(low, _floor(values, widening)), high


def _floor(values: Floats, widening: float) -> float:
    """Where training had no negative value, one is a code for missing, unless the lower tail may run on past zero."""
    least = values.min()
    if least < 0:
        return -np.inf
    if len(values) >= _FEWEST_FOR_RANGE and not has_fractions(values):
        return 0.0
    # A logarithm thins out towards its least value, whereas an amount piles up there.
    tail = np.quantile(values, min(max(0.1, 10 / len(values)), 1)) - least
    reach = least - 2 * tail * widening
    return min(float(f"{reach:.1g}"), 0.0)


def _gene_limits(genes: Floats) -> tuple[float, float]:
    """One wide pair for all. A gene that was silent in training may be as high as any other in a new sample."""
    least = np.nanmin(genes)
    most = np.nanmax(genes)
    span = most - least
    return _round_outwards(least - 2 * span, most + 2 * span, _power_of_ten(span))


def _marks(values: Floats, scale: float) -> Floats:
    least, *inner, most = np.quantile(values, MARKS)
    step = _power_of_ten(scale)
    # A least value of 3 must not become 0, which may be a code.
    step_below = min(step, _power_of_ten(least)) if least > 0 else step
    rounded = [float(f"{value:.2g}") for value in inner]
    return np.array([np.floor(least / step_below) * step_below, *rounded, np.ceil(most / step) * step])


def _power_of_ten(size: float) -> float:
    return 10 ** np.floor(np.log10(size))


def _round_outwards(low: float, high: float, step: float) -> tuple[float, float]:
    """Round figures do not give away the most extreme subject's value."""
    return np.floor(low / step) * step, np.ceil(high / step) * step


def _row_medians(values: Floats) -> Floats:
    """Of what is not NaN. NumPy's own takes a slow path, and warns of an empty row."""
    if not values.size:
        return np.zeros(len(values))
    counts = np.count_nonzero(~np.isnan(values), axis=1)
    return np.sort(values, axis=1)[np.arange(len(values)), np.maximum(counts - 1, 0) // 2]
