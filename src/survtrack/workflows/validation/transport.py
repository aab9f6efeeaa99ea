"""Another cohort in a frozen model's terms, or a refusal that names what does not carry over."""

import copy
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from survtrack.compose.pipeline import Pipeline
from survtrack.core.errors import InputError, listed
from survtrack.core.outcome import Outcome
from survtrack.core.training import Features
from survtrack.core.units import conversion
from survtrack.prepare.columns import labels
from survtrack.prepare.preparer import Preparer
from survtrack.prepare.scaling import robust_centre_and_scale

# The nearest units that are often confused, days and weeks, differ sevenfold.
_FOLLOW_UP_RATIO = 4.0
# In training standard deviations, and as a ratio of them: for the typical gene, and for any one column.
_GENE_SHIFT, _GENE_SPREAD = 1.0, 2.5
_COLUMN_SHIFT, _COLUMN_SPREAD = 3.0, 5.0
_FEWEST_TO_STANDARDISE = 10
SHIFT_REMEDY = (
    "If it comes from another platform, add --standardise, which scales each gene within the cohort. If the "
    "subjects really differ so, add --allow-shift."
)


@dataclass(frozen=True)
class Transport:
    model: Pipeline
    standardise: bool = False
    fill_missing: bool = False
    allow_shift: bool = False
    notes: list[str] = field(default_factory=list)

    def outcome(self, y: Outcome, training_unit: str | None) -> Outcome:
        """In the model's unit of time."""
        unit = self.model.time_unit_ or training_unit
        if training_unit not in (None, unit):
            raise InputError(f"The model was trained in {unit}. Leave out --training-unit.")
        if unit and y.unit:
            factor = conversion(y.unit, unit)
            self.notes.extend([f"Times are converted from {y.unit} to {unit}."] * (y.unit != unit))
            y = Outcome(y.left * factor, y.right * factor, None if y.entry is None else y.entry * factor, unit)
        ranges = f"Follow-up reaches {y.follow_up:,.4g} here and reached {self.model.follow_up_:,.4g} in training"
        fits = 1 / _FOLLOW_UP_RATIO <= y.follow_up / self.model.follow_up_ <= _FOLLOW_UP_RATIO
        if unit and y.unit:
            self.notes.extend([f"{ranges}, in {unit}. Check that both units are right."] * (not fits))
            return y
        options = " and ".join(["--time-unit for this cohort"] * (not y.unit) + ["--training-unit"] * (not unit))
        if not fits:
            raise InputError(f"{ranges}, so the units of time may differ. Give {options}.")
        self.notes.append(f"{ranges}, so both are taken to be in one unit. To be sure, give {options}.")
        return replace(y, unit=unit or y.unit)

    def features(self, table: pd.DataFrame) -> Features:
        preparer = copy.copy(self.model.preparer_)
        genes = pd.Index(preparer.sources_[preparer.is_omics_])
        table = table.dropna(axis=1, how="all")
        if self.standardise:
            table, preparer.log_counts_ = self._standardised(table, genes), None
        table = self._completed(table, genes)
        self._check_levels(table)
        if not self.allow_shift:
            try:
                values = preparer.unscaled(table)
            except InputError as error:
                raise InputError(f"{error} For another platform, add --standardise." if len(genes) else error) from None
            self._check_scales(values)
        return preparer.transform(table)

    def _standardised(self, table: pd.DataFrame, genes: pd.Index) -> pd.DataFrame:
        """Each gene gets the median and spread that it had in training. No outcome is read."""
        trained, present = self.model.preparer_, table.columns.intersection(self.model.preparer_.omics)
        if genes.empty:
            self.notes.append("The model has no omics, so there is nothing to standardise.")
            return table
        if len(table) < _FEWEST_TO_STANDARDISE:
            raise InputError(
                f"--standardise needs {_FEWEST_TO_STANDARDISE} subjects or more, and there are {len(table)}."
            )
        own = Preparer(omics=tuple(present), min_count=0).fit(table[present])
        scores = pd.DataFrame(own.transform(table[present]).values, table.index, own.names_)
        scores = scores.mask(table[scores.columns].isna()).loc[:, scores.columns.isin(genes)]
        at = pd.Index(trained.numeric_).get_indexer(scores.columns)
        self.notes.append(
            f"Each gene is {'normalised from counts and ' * (own.log_counts_ is not None)}standardised within this "
            "cohort, blind to the outcome. That removes any real difference in level between the cohorts too."
        )
        return pd.concat([table.drop(columns=present), scores * trained.scale_[at] + trained.centre_[at]], axis=1)

    def _completed(self, table: pd.DataFrame, genes: pd.Index) -> pd.DataFrame:
        needed = pd.Index(self.model.preparer_.needed_)
        absent = needed.difference(table.columns, sort=False)
        if absent.empty:
            return table
        fact = f"{len(absent):,} of the model's {len(needed):,} columns have no usable values here: {listed(absent)}."
        if len(absent) == len(needed):
            raise InputError(f"{fact} Check --omics, and that both cohorts name their genes alike.")
        if not self.fill_missing:
            advice = (
                "Run the study with --shared-with this cohort's matrix" if absent.isin(genes).any() else "Supply them"
            )
            raise InputError(f"{fact} {advice}, or add --fill-missing to treat them as missing for everyone.")
        self.notes.append(f"{fact} They are treated as missing for everyone, so this tests only a part of the model.")
        return table.reindex(columns=table.columns.append(absent))

    def _check_levels(self, table: pd.DataFrame) -> None:
        for name, levels in self.model.preparer_.levels_.items():
            seen = set(labels(table[name])) - {""}
            if seen and seen.isdisjoint(levels):
                raise InputError(
                    f"Column {name!r} holds {listed(sorted(seen))}, and in training {listed(filter(None, levels))}. "
                    "They share no level: recode this cohort's."
                )

    def _check_scales(self, values: np.ndarray) -> None:
        trained = self.model.preparer_
        centre, scale = robust_centre_and_scale(values)
        present, is_gene = ~np.isnan(values).all(axis=0), trained.is_omics_[: len(centre)]
        is_used = np.isin(np.arange(len(centre)), self.model.used())
        shift, spread = np.abs(centre - trained.centre_) / trained.scale_, scale / trained.scale_
        if (is_gene & is_used).any() and (genes := present & is_gene & (scale > 0)).any():
            typical_shift, typical_spread = np.median(shift[genes]), np.median(spread[genes])
            if typical_shift > _GENE_SHIFT or not 1 / _GENE_SPREAD < typical_spread < _GENE_SPREAD:
                raise InputError(
                    f"The omics are on another scale: the typical gene's median is {typical_shift:.3g} training "
                    f"deviations away, and its spread is {typical_spread:.3g} times as wide. {SHIFT_REMEDY}"
                )
        is_narrow = (spread > 0) & (spread < 1 / _COLUMN_SPREAD) & ~is_gene
        for j in np.flatnonzero(present & is_used & ((shift > _COLUMN_SHIFT) | (spread > _COLUMN_SPREAD) | is_narrow)):
            remedy = (
                SHIFT_REMEDY if is_gene[j] else "Convert its unit or, if the subjects differ so, add --allow-shift."
            )
            raise InputError(
                f"Column {trained.numeric_[j]!r} has a median of {centre[j]:.4g} and a spread of {scale[j]:.3g}, "
                f"against {trained.centre_[j]:.4g} and {trained.scale_[j]:.3g} in training. {remedy}"
            )
