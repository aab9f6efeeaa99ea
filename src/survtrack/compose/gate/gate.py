"""New rows are read as training's were, and checked against them."""

import copy
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from survtrack.cohort.recipe import Recipe
from survtrack.cohort.unlabeled import read_as_trained
from survtrack.compose.gate import columns, rows
from survtrack.compose.gate.allowances import Allowances
from survtrack.compose.gate.standardising import standardised
from survtrack.core.arrays import Array, Flags, Floats, Integers
from survtrack.core.blocks import UNNAMED
from survtrack.core.errors import InputError, listed
from survtrack.core.training import Features
from survtrack.files.gene_ids import with_versions_of
from survtrack.prepare.columns import as_frame
from survtrack.prepare.preparer import Preparer
from survtrack.prepare.profile import Cells, Profile


@dataclass(frozen=True, eq=False)
class Admission:
    """For each row: its prepared `features`, its `problems` ("" for none), and how many inputs were `imputed`.

    The `notes` hold counts and column names alone, so they may be shared.
    """

    features: Features
    problems: Array
    imputed: Integers
    notes: list[str]

    @property
    def is_usable(self) -> Flags:
        return self.problems == ""

    @property
    def remedy(self) -> str:
        return rows.remedy(self.problems)

    def require_all(self) -> Features:
        faulty = np.flatnonzero(~self.is_usable)
        if len(faulty):
            causes = " ".join(f"Data row {row + 1}: {self.problems[row]}." for row in faulty[:3])
            count = f"{len(faulty):,} of {len(self.problems):,}"
            raise InputError(f"{count} rows get no prediction. {causes} {self.remedy}")
        return self.features


@dataclass(frozen=True, eq=False)
class Gate:
    """`risk` is the model's, and `median_risk` its median in training. A `recipe` says how a file's cells were read."""

    preparer: Preparer
    profile: Profile
    risk: Callable[[Features], Floats]
    median_risk: float
    recipe: Recipe | None
    allowed: Allowances

    def admit(self, X: Any) -> Admission:
        notes: list[str] = []
        table, preparer = self._read(X, notes)
        absent = pd.Index(preparer.needed_).difference(table.columns, sort=False).tolist()
        self._check_present(absent, "lacks column", notes)
        if absent:
            table = table.reindex(columns=[*table.columns, *absent])
        cells = Cells.read(preparer, table, self.profile.inputs)
        empty = pd.Index(columns.empty_inputs(cells, self.profile)).difference(absent, sort=False).tolist()
        self._check_present(empty, "has no value in column", notes)
        columns.refuse_recoded(table, preparer, self.profile, self.allowed.allow_shift)
        if not self.allowed.allow_shift:
            columns.refuse_shifted(cells, preparer, self.profile, notes)
        problems = self._problems(table, cells, waived=[*absent, *empty])
        features = preparer.transform(table)
        is_usable = problems == ""
        # A high-risk subgroup is one-sided too, and a model that MLflow holds from 0.1 takes no allowance.
        is_waived = self.allowed.standardise or self.allowed.allow_shift or self.profile.is_guessed
        if self._reads_genes and is_usable.sum() >= columns.FEWEST_FOR_SPREAD and not is_waived:
            columns.refuse_one_sided(self.risk(features[is_usable]), self.median_risk)
        is_imputed = self._imputed(table, cells)
        notes += self._block_notes(cells.lacks_block[is_usable])
        notes += self._imputation_notes((is_imputed & ~cells.lacks_block)[is_usable]) + self._pooling_notes(table)
        return Admission(features, problems, is_imputed.sum(axis=1), notes)

    @property
    def _reads_genes(self) -> bool:
        return not self.preparer.omics_names.isdisjoint(self.profile.inputs)

    def _read(self, X: Any, notes: list[str]) -> tuple[pd.DataFrame, Preparer]:
        """The table, and the preparer that suits it."""
        table = with_versions_of(self.preparer.columns_, as_frame(X, self.preparer.columns_))
        if not len(table):
            raise InputError("The table has no rows.")
        if self.recipe:
            table = read_as_trained(table, self.recipe)
        if not self.allowed.standardise:
            return table, self.preparer
        if not self._reads_genes:
            notes.append("The model has no omics, so there is nothing to standardise.")
            return table, self.preparer
        after_counts = copy.copy(self.preparer)
        after_counts.normalisers_ = {}
        return standardised(table, self.preparer, notes), after_counts

    def _check_present(self, lacking: list[str], fault: str, notes: list[str]) -> None:
        if not lacking:
            return
        blocks = [block for block, own in self.preparer.omics_blocks.items() if not set(own).isdisjoint(lacking)]
        named = [block for block in blocks if block != UNNAMED]
        whose = f" (block {listed(named)})" if named else ""
        fact = f"The table {fault} {listed(lacking)}{whose}, which the model was trained on."
        has_genes = bool(blocks)
        if self.profile.inputs and set(lacking) >= set(self.profile.inputs):
            advice = "Check --omics, and that both name their genes alike." if has_genes else "Check its columns."
            raise InputError(f"{fact} That leaves the model nothing to go by. {advice}")
        if not self.allowed.fill_missing:
            advice = "Check --omics, run the study with --shared-with this matrix" if has_genes else "Supply the values"
            raise InputError(f"{fact} {advice}, or add --fill-missing to treat them as missing for everyone.")
        notes.append(f"{fact} Its values are treated as missing for everyone, so this is only a part of the model.")

    def _problems(self, table: pd.DataFrame, cells: Cells, waived: list[str]) -> Array:
        preparer = self.preparer
        profile = self.profile
        checks = [
            rows.unseen_labels(table, preparer, profile),
            rows.mostly_missing(cells, profile, waived),
        ]
        if not self.allowed.allow_shift:
            checks += [rows.far_values(cells, preparer, profile), rows.far_genes(cells, preparer, profile)]
        problems = np.full(len(table), "", object)
        for row, text in itertools.chain(*checks):
            problems[row] += f"; {text}" if problems[row] else text
        return problems

    def _imputed(self, table: pd.DataFrame, cells: Cells) -> Flags:
        """A label that is let through with no pool to take it is as good as missing."""
        is_imputed = cells.is_missing.copy()
        for name in self.profile.open_categories:
            is_imputed[:, self.profile.inputs.index(name)] |= self.preparer.categories_[name].is_new(table[name])
        return is_imputed

    def _block_notes(self, lacks_block: Flags) -> list[str]:
        inputs = pd.Index(self.profile.inputs)
        counts = {
            block: lacks_block[:, inputs.isin(own)].any(axis=1).sum()
            for block, own in (self.preparer.blocks or {}).items()
        }
        each = [f"{block} {count:,}" for block, count in counts.items() if count]
        return [f"Subjects who lack a block, and take its training medians: {listed(each)}."] if each else []

    def _imputation_notes(self, is_missing: Flags) -> list[str]:
        counts = pd.Series(is_missing.sum(axis=0), self.profile.inputs).sort_values(ascending=False, kind="stable")
        if not counts.any():
            return []
        each = [f"{name} {count:,} ({count / len(is_missing):.0%})" for name, count in counts[counts > 0].items()]
        return [f"Missing values that were imputed: {listed(each)}."]

    def _pooling_notes(self, table: pd.DataFrame) -> list[str]:
        pools = [
            name for name, own in self.preparer.categories_.items() if own.has_pool and name in self.profile.inputs
        ]
        notes = []
        for names, fate in ((pools, "are pooled"), (self.profile.open_categories, "count as missing")):
            counts = {name: self.preparer.categories_[name].is_new(table[name]).sum() for name in names}
            if each := [f"{name} {count:,}" for name, count in counts.items() if count]:
                notes.append(f"Labels that are new, or were rare in training, and {fate}: {listed(each)}.")
        return notes
