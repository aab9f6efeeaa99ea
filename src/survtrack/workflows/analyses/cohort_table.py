"""The clinical columns before imputation, among those with the event and those censored."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from survtrack.core.arrays import Flags, Floats, Integers
from survtrack.core.errors import InputError, listed, suggestion
from survtrack.core.privacy import RARE, is_few, subject_codes
from survtrack.core.settings import Settings, Several
from survtrack.prepare.columns import holds_numbers, labels, numbers, pooled_labels
from survtrack.stats.group_tests import ancova_p, chi_square_p
from survtrack.study.design.plan import Plan
from survtrack.workflows.analysis import Finished

_MOST_COLUMNS_UNASKED, _MOST_LEVELS = 40, 10


class Options(Settings):
    """Numbers are compared net of `covariates`, or of those that `covariates_for` gives their column."""

    covariates: Several[str] = Field(default_factory=list)
    covariates_for: dict[str, Several[str]] = Field(default_factory=dict)


def by_default(plan: Plan) -> bool:
    return 0 < plan.cohort.features.shape[1] - len(plan.cohort.omics) <= _MOST_COLUMNS_UNASKED


def check(plan: Plan, options: Options) -> None:
    known = plan.cohort.features.columns.tolist()
    for name in [
        *options.covariates,
        *options.covariates_for,
        *(n for ns in options.covariates_for.values() for n in ns),
    ]:
        if name not in known:
            raise InputError(f"analyses.cohort_table: there is no column {name!r}. {suggestion(name, known)}")


def run(finished: Finished, options: Options) -> dict[str, pd.DataFrame]:
    cohort = finished.plan.cohort
    clinical, event = cohort.features.drop(columns=list(cohort.omics)), cohort.outcome.event
    subjects, rows = subject_codes(len(cohort), cohort.groups), []
    for name, is_number in zip(clinical, holds_numbers(clinical), strict=True):
        column = clinical[name]
        covariates = options.covariates_for.get(name, options.covariates)
        # A column that others are adjusted for is itself compared plainly.
        adjusting = cohort.features[[] if name in covariates else covariates]
        is_quantity = is_number and column.nunique() > 2
        found = _number(column, event, adjusting, subjects) if is_quantity else _category(column, event, subjects)
        is_missing = column.isna().to_numpy()
        is_telling = is_few(subjects[is_missing]) or is_few(subjects[~is_missing])
        rows += [{"column": name, "missing": np.nan if is_telling else is_missing.mean()} | row for row in found]
    if not rows:
        return {}
    table = pd.DataFrame(rows)
    if cohort.groups is not None and len(np.unique(cohort.groups)) < len(cohort):
        # The tests take rows to be independent.
        table = table.assign(test="", p=np.nan)
    return {"cohort_table": table}


def _sides(event: Flags) -> dict[str, Flags]:
    return {"all": np.ones_like(event), "event": event, "censored": ~event}


def _number(column: pd.Series, event: Flags, adjusting: pd.DataFrame, subjects: Integers) -> Iterator[dict[str, Any]]:
    values = pd.Series(numbers(column.to_frame())[:, 0])
    test = f"ANCOVA on {listed(adjusting.columns)}" if adjusting.shape[1] else "ANOVA"
    row = {"level": "", "test": test, "p": ancova_p(values.to_numpy(), event, _design(adjusting))}
    sides = {side: rows & values.notna().to_numpy() for side, rows in _sides(event).items()}
    small = {side for side, rows in sides.items() if is_few(subjects[rows])}
    # Either side would give the other away, by subtraction.
    hidden = small | {"event", "censored"} if small else small
    for side, rows in sides.items():
        figures = {"n": values[rows].count(), "mean": values[rows].mean(), "sd": values[rows].std()}
        row |= {f"{side}_{name}": np.nan if side in hidden else figure for name, figure in figures.items()}
    yield row | {"p": np.nan} if hidden else row


def _category(column: pd.Series, event: Flags, subjects: Integers) -> Iterator[dict[str, Any]]:
    """`mean` is a level's share of the rows with a value. The least common are shown as one, but tested apart."""
    texts = pd.Series(np.asarray(pooled_labels(column, subjects))).replace("", None)
    p, is_sparse = chi_square_p(pd.crosstab(texts, event).reindex(columns=[True, False], fill_value=0).to_numpy())
    sizes = texts.value_counts().sort_index()
    if sizes.empty:
        return
    if len(sizes) > _MOST_LEVELS:
        least = sizes.nsmallest(len(sizes) - _MOST_LEVELS + 1).index
        texts = texts.mask(texts.isin(least), f"{len(least)} other levels")
    order = sorted(texts.dropna().unique(), key=lambda level: (level not in sizes.index or level == RARE, level))
    members = {
        (level, side): rows & (texts == level).to_numpy() for level in order for side, rows in _sides(event).items()
    }
    counts = pd.Series({cell: rows.sum() for cell, rows in members.items()}, dtype=float).unstack().loc[order]
    is_small = pd.Series({cell: is_few(subjects[rows]) for cell, rows in members.items()}).unstack().loc[order]
    is_hidden = _hidden_cells(is_small, counts["all"])
    shares = (counts / counts.sum()).mask(is_hidden)
    counts = counts.mask(is_hidden)
    for level in order:
        row = {"level": level, "test": "chi-square, sparse" if is_sparse else "chi-square", "p": p}
        for side in _sides(event):
            row |= {f"{side}_n": counts.loc[level, side], f"{side}_mean": shares.loc[level, side], f"{side}_sd": np.nan}
        yield row


def _hidden_cells(is_small: pd.DataFrame, sizes: pd.Series) -> pd.DataFrame:
    """A small cell takes with it those from which it could be worked out: its neighbour, and another level's pair."""
    is_split_hidden = is_small.any(axis=1)
    named = sizes.index[is_split_hidden].drop(RARE, errors="ignore")
    if len(named) == is_split_hidden.sum() == 1 and len(sizes) > 1:
        is_split_hidden[sizes[~is_split_hidden].idxmin()] = True
    return is_small.assign(event=is_split_hidden, censored=is_split_hidden)


def _design(covariates: pd.DataFrame) -> Floats:
    """Numbers as they are, and categories as indicators, with NaN across a row that has a gap."""
    is_number = holds_numbers(covariates)
    indicators = [pd.get_dummies(labels(covariates[name])).to_numpy(float) for name in covariates.columns[~is_number]]
    design = np.hstack([numbers(covariates.loc[:, is_number]), *indicators])
    design[covariates.isna().any(axis=1).to_numpy()] = np.nan
    return design
