"""Choosing the columns that a model may see, with a reason for each that it may not."""

import re

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.covariates.endpoints import other_endpoints, times_of_death
from survtrack.cohort.covariates.leaks import find_leaks, suspects
from survtrack.cohort.covariates.objections import is_outcome_name, kind_objections, objection
from survtrack.cohort.covariates.types import typed_columns
from survtrack.cohort.recipe import Recipe
from survtrack.cohort.sources.source import Source
from survtrack.cohort.stand_ins import refuse_far_codes
from survtrack.core.blocks import column_name
from survtrack.core.errors import InputError, listed
from survtrack.core.outcome import Outcome
from survtrack.files.names import Names, words
from survtrack.files.table import NotANumberError, Table

UNASKED = "not asked for"
_HARMLESS = ("empty", "constant", "record-keeping")
# A quick sieve, which spares thousands of gene symbols the full test of their names.
_HINT = r"(?i)^(?:os|[dpr]fs|dss|pfi)$|time|event|status|dea[dt]|surv|days|month|censor"


class Choice:
    """The user's choice among the table's `clinical` columns and the matrix's `omics`, and then the screens'."""

    def __init__(self, table: Table[DataConfig], omics: pd.Index, bundled: list[str], visit_time: str | None) -> None:
        config = table.config
        # The time of the first visit, such as an age, is known at baseline.
        roles = {config.id, config.group, config.weight, config.entry, *config.outcome_columns}
        roles -= {config.visits and config.time}
        clinical = [name for name in table.frame if name not in roles]
        self.table = table
        self.blocks = _columns_by_block(config, omics)
        # A block's name stands for all its columns, unless the table has a column of that name.
        of_blocks = self.blocks.keys() - set(table.frame)
        features, drop, keep = (
            [w for w in own if w not in of_blocks] for own in (config.features, config.drop, config.keep)
        )
        named = [*features, *drop, *keep, *config.categorical]
        names = Names([*table.frame, *(omics.tolist() if set(named) - {"omics", *table.frame} else ())], table.source)
        whole = "omics" in config.features and "omics" not in clinical
        if whole and not (len(omics) or bundled):
            raise InputError("--features omics needs a matrix. Give one with --omics.")
        wanted = {names.require(word) for word in features if not (whole and word == "omics")}
        wanted.update(*(self.blocks[name] for name in of_blocks & set(config.features)))
        self.kept = set(map(names.require, keep))
        dropped = set(map(names.require, drop))
        dropped.update(*(self.blocks[name] for name in of_blocks & set(config.drop)))
        self.categorical = list(map(names.require, config.categorical))
        # For an id or a column of times, --keep says that it is to be taken as it stands.
        vouched = {config.id, config.entry, *config.outcome_columns} - {config.event}
        if taken := (wanted | (self.kept - vouched)) & roles:
            raise InputError(
                f"Column {listed(taken)} is the id, group or outcome, or the weight. "
                "Take it out of --features or --keep."
            )

        def asked(columns: pd.Index, every: bool) -> pd.Index:
            chosen = columns if every else columns[columns.isin([*wanted, *self.kept, *bundled * whole])]
            return chosen[~chosen.isin(dropped)] if dropped else chosen

        self.clinical = asked(pd.Index(clinical), not config.features)
        self.omics = asked(omics, whole or not config.features)
        self.left_out = {name: UNASKED for name in clinical if name not in self.clinical}
        self.bundled = bundled
        self.screens_presence = True
        if visit_time and visit_time in self.clinical and "age" not in words(visit_time).split("_"):
            self._leave_out({visit_time: "the time of the visit"})

    def clinical_features(self, source: Source | None, y: Outcome, trained: Recipe | None) -> pd.DataFrame:
        """The columns of a `trained` model keep their types, and are never screened out."""
        table = self.table
        self.screens_presence = trained is None
        trained = trained or Recipe()
        self.kept |= set(trained.columns)
        for name in self.clinical:
            if reason := (source and source.objection(name)) or objection(table, name):
                self._leave_out({name: "empty" if table.texts(name).isna().all() else reason})
        names = [name for name in self.clinical if name not in self.left_out]
        coded = [name for name in names if source and re.search(source.categories, words(name))]
        levels = {name: list[str]() for name in (*coded, *self.categorical)} | trained.levels
        features, faults = typed_columns(table, names, trained.numbers, levels)
        for name, fault in faults.items():
            if not source or name in self.kept:
                raise NotANumberError(f"{fault} Or leave the column out with --drop, or give it as --categorical.")
            self._leave_out({name: "numbers mixed with text"})
        self._leave_out(kind_objections(features))
        if source or table.config.visits:
            same = features.columns[(features.nunique(dropna=False) == 1).to_numpy()]
            self._leave_out({name: "constant" for name in same if name not in self.left_out})
        self._leave_out(find_leaks(self._in_doubt(features), y))
        self._leave_out(times_of_death(table, self._in_doubt(features), y))
        self._leave_out(other_endpoints(table, self._in_doubt(features), y))
        numbers = self._in_doubt(features).select_dtypes("number").drop(columns=self.bundled, errors="ignore")
        refuse_far_codes(table, dict(zip(numbers, numbers.to_numpy(float).T, strict=True)))
        return features.loc[:, ~features.columns.isin(self.left_out)]

    def screened(self, matrix: pd.DataFrame, y: Outcome, clinical: pd.Index) -> pd.DataFrame:
        """A matrix too may carry the outcome, as a row or column of its own."""
        own_names = matrix.columns.str.replace(r"^[^:]*:", "", regex=True) if self.blocks else matrix.columns
        is_hinted = own_names.str.contains(_HINT)
        hinted = zip(matrix.columns[is_hinted], own_names[is_hinted], strict=True)
        reasons = {} if self.blocks else _leaks_among(matrix, y)
        for block, columns in self.blocks.items():
            reasons |= self._leaks_in_block(block, matrix.loc[:, matrix.columns.isin(columns)], y)
        reasons |= {name: "named like an outcome" for name, own in hinted if is_outcome_name(own)}
        self._leave_out(reasons)
        if leaking := reasons.keys() - self.kept:
            matrix = matrix.drop(columns=list(leaking))
        if len(shared := matrix.columns[matrix.columns.isin(clinical)]):
            raise InputError(f"Column {listed(shared)} is in both {self.table.source} and the omics. Rename it.")
        return matrix

    def _leaks_in_block(self, block: str, matrix: pd.DataFrame, y: Outcome) -> dict[str, str]:
        """Among the subjects who have it. Who does may itself tell of the outcome, and a forest would find that out."""
        has_it = matrix.notna().to_numpy().any(axis=1)
        if not has_it.any():
            return {}
        if has_it.all():
            return _leaks_among(matrix, y)
        presence = pd.DataFrame({block: np.where(has_it, 1.0, np.nan)})
        if self.screens_presence and block not in self.table.config.keep and (found := find_leaks(presence, y)):
            raise InputError(
                f"Block {block} is {found[block]}, so a model could read the outcome from who has it. Leave it out, "
                f"or if that is known at baseline, add --keep {block}."
            )
        return _leaks_among(matrix[has_it], y[has_it]) if y.event[has_it].any() else {}

    def leave_out_splitting(self, names: list[str]) -> None:
        """No model would have met, in training, the values that its test subjects have there."""
        self._leave_out({name: "decides who is tested" for name in names if name in self.clinical})

    def notes(self) -> list[str]:
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.left_out.items():
            by_reason.setdefault(reason, []).append(name)
        by_reason.pop(UNASKED, None)
        lines = [
            f"Left out ({why}): {listed(names, 4 if why in _HARMLESS else 50)}." for why, names in by_reason.items()
        ]
        return lines + (["--keep COLUMN brings one back."] if by_reason.keys() - set(_HARMLESS) else [])

    def _in_doubt(self, features: pd.DataFrame) -> pd.DataFrame:
        return features.loc[:, ~features.columns.isin([*self.left_out, *self.kept])]

    def _leave_out(self, reasons: dict[str, str]) -> None:
        self.left_out |= {name: reason for name, reason in reasons.items() if name not in self.kept}


def _columns_by_block(config: DataConfig, omics: pd.Index) -> dict[str, pd.Index]:
    named = config.omics if isinstance(config.omics, dict) else ()
    return {block: omics[omics.str.startswith(column_name(block, ""))] for block in named}


def _leaks_among(matrix: pd.DataFrame, y: Outcome) -> dict[str, str]:
    return find_leaks(matrix.iloc[:, suspects(matrix.to_numpy(), y)], y)
