"""All of a cohort's matrices, side by side."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.omics.block import Block, NoMatchError, read_block
from survtrack.core.arrays import Array, Flags, Integers
from survtrack.core.blocks import UNNAMED, column_name


@dataclass(frozen=True, eq=False)
class Omics:
    """One matrix without a name, or any number with names. `rows` have a column for each block, and -1 for none."""

    blocks: list[Block]

    @property
    def are_named(self) -> bool:
        return self.blocks[0].name != UNNAMED

    @cached_property
    def columns(self) -> pd.DataFrame:
        """For each column, by its name in the cohort: the number of its `block`, and its `position` there."""
        parts = [
            pd.DataFrame({"block": number, "position": block.columns}).set_axis(
                column_name(block.name, "") + block.columns.index
            )
            for number, block in enumerate(self.blocks)
        ]
        return pd.concat(parts)

    @property
    def meaning_of_gaps(self) -> str | dict[str, str]:
        meanings = {block.name: "undetected" if block.gaps_are_zero else "unknown" for block in self.blocks}
        return meanings if self.are_named else meanings[UNNAMED]

    def by_block(self, names: list[str]) -> dict[str, tuple[str, ...]]:
        """These columns under their blocks, if those have names. A block that has none of them is left out."""
        if not self.are_named:
            return {}
        numbers = self.columns["block"]
        groups = numbers[numbers.index.isin(names)].groupby(numbers)
        return {self.blocks[number].name: tuple(own.index) for number, own in groups}

    def rows_of(self, ids: Array) -> Integers:
        return np.column_stack([block.rows_of(ids) for block in self.blocks])

    def leaves_out(self, rows: Integers) -> Flags:
        """A subject who lacks a named block is kept. One who is not in the only matrix is not."""
        return (rows[:, 0] < 0) & (not self.are_named)

    def take(self, rows: Integers, names: pd.Index) -> pd.DataFrame:
        wanted = self.columns if names.equals(self.columns.index) else self.columns.loc[names]
        first, *others = self.blocks
        if not others and first.is_ready_as(rows[:, 0], wanted["position"].to_numpy()):
            return pd.DataFrame(first.values, columns=names, copy=False)
        taken = np.empty((len(names), len(rows)), np.float32)
        for number, block in enumerate(self.blocks):
            places = np.flatnonzero(wanted["block"].to_numpy() == number)
            block.fill(taken, places, rows[:, number], wanted["position"].to_numpy()[places])
        return pd.DataFrame(taken.T, columns=names, copy=False)


def read_omics(config: DataConfig, ids: Array, notes: list[str], are_new: bool = False) -> Omics:
    """Subjects who `are_new` may be few, so that none of them is in one of the matrices."""
    if not isinstance(config.omics, dict):
        return Omics([read_block(UNNAMED, str(config.omics), config, ids, notes)])
    blocks = []
    unmatched = []
    for name, source in config.omics.items():
        own: list[str] = []
        try:
            block = read_block(name, source, config, ids, own)
        except NoMatchError as error:
            unmatched.append(error)
            if not are_new or len(unmatched) == len(config.omics):
                raise unmatched[0] from None
            block = Block.of_nobody(name, error.labels, config)
        if lacking := np.count_nonzero(block.rows_of(ids) < 0):
            own.append(f"Subjects who lack it, and are kept: {lacking:,} of {len(ids):,}.")
        notes.append(" ".join([f"Block {name}:", *own]))
        blocks.append(block)
    return Omics(blocks)
