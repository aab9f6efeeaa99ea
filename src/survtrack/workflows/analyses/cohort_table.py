"""The clinical columns before imputation, among those with the event and those censored."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from survtrack.core.arrays import Flags, Floats
from survtrack.core.errors import InputError, listed, suggestion
from survtrack.core.settings import Settings, Several
from survtrack.prepare.columns import holds_numbers, labels, numbers
from survtrack.stats.group_tests import ancova_p, chi_square_p
from survtrack.study.plan import Plan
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
    rows = []
    for name, is_number in zip(clinical, holds_numbers(clinical), strict=True):
        column = clinical[name]
        covariates = options.covariates_for.get(name, options.covariates)
        # A column that others are adjusted for is itself compared plainly.
        adjusting = cohort.features[[] if name in covariates else covariates]
        is_quantity = is_number and column.nunique() > 2
        found = _number(column, event, adjusting) if is_quantity else _category(column, event)
        rows += [{"column": name, "missing": column.isna().mean()} | row for row in found]
    if not rows:
        return {}
    table = pd.DataFrame(rows)
    if cohort.groups is not None and len(np.unique(cohort.groups)) < len(cohort):
        # The tests take rows to be independent.
        table = table.assign(test="", p=np.nan)
    return {"cohort_table": table}


def _sides(event: Flags) -> dict[str, Flags]:
    return {"all": np.ones_like(event), "event": event, "censored": ~event}


def _number(column: pd.Series, event: Flags, adjusting: pd.DataFrame) -> Iterator[dict[str, Any]]:
    values = pd.Series(numbers(column.to_frame())[:, 0])
    test = f"ANCOVA on {listed(adjusting.columns)}" if adjusting.shape[1] else "ANOVA"
    row = {"level": "", "test": test, "p": ancova_p(values.to_numpy(), event, _design(adjusting))}
    for side, rows in _sides(event).items():
        row |= {
            f"{side}_n": values[rows].count(),
            f"{side}_mean": values[rows].mean(),
            f"{side}_sd": values[rows].std(),
        }
    yield row


def _category(column: pd.Series, event: Flags) -> Iterator[dict[str, Any]]:
    """`mean` is the level's share of the rows that have a value. Rare levels are shown as one, but tested apart."""
    texts = np.asarray(labels(column))
    counts = pd.DataFrame(
        {side: pd.Series(texts[rows & (texts != "")]).value_counts() for side, rows in _sides(event).items()}
    )
    counts = counts.fillna(0).astype(int).sort_index()
    p, is_sparse = chi_square_p(counts[["event", "censored"]].to_numpy())
    if len(counts) > _MOST_LEVELS:
        rare = counts["all"].nsmallest(len(counts) - _MOST_LEVELS + 1).index
        counts = pd.concat([counts.drop(rare), counts.loc[rare].sum().to_frame(f"{len(rare)} other levels").T])
    for level, shares in (counts / counts.sum()).iterrows():
        row = {"level": level, "test": "chi-square, sparse" if is_sparse else "chi-square", "p": p}
        for side in counts:
            row |= {f"{side}_n": counts.loc[level, side], f"{side}_mean": shares[side], f"{side}_sd": np.nan}
        yield row


def _design(covariates: pd.DataFrame) -> Floats:
    """Numbers as they are, and categories as indicators, with NaN across a row that has a gap."""
    is_number = holds_numbers(covariates)
    indicators = [pd.get_dummies(labels(covariates[name])).to_numpy(float) for name in covariates.columns[~is_number]]
    design = np.hstack([numbers(covariates.loc[:, is_number]), *indicators])
    design[covariates.isna().any(axis=1).to_numpy()] = np.nan
    return design
