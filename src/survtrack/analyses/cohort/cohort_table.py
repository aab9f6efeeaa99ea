"""The clinical columns before imputation, among those with the event, with a competing one, and censored."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field
from scipy import stats

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.core.arrays import Flags, Floats, Integers
from survtrack.core.errors import InputError, listed, suggestion
from survtrack.core.outcome import Outcome
from survtrack.core.privacy import RARE, STAR, STAR_MEANING, hidden_events, hidden_sizes, is_few, subject_codes
from survtrack.core.settings import Several
from survtrack.core.tables import Tables, TableSpec
from survtrack.prepare.columns import holds_numbers, labels, numbers, pooled_labels
from survtrack.report.blocks import Section, Table
from survtrack.report.wording import p_value
from survtrack.stats.group_tests import ancova_p, chi_square_p
from survtrack.study.design.plan import Plan
from survtrack.study.results.manifest import CohortFacts
from survtrack.study.results.reading import StudyResult

_QUARTILES = {"median": 0.5, "q1": 0.25, "q3": 0.75}

COHORT_TABLE = TableSpec(
    "cohort_table",
    [
        "column", "missing", "level", "test", "p", "all_n", "all_mean", "all_sd", "event_n", "event_mean",
        "event_sd", "competing_n", "competing_mean", "competing_sd", "censored_n", "censored_mean", "censored_sd",
        "is_skewed", *(f"{side}_{part}" for side in ("all", "event", "competing", "censored") for part in _QUARTILES),
    ],
    per_subject=False,
)  # fmt: skip

_MOST_COLUMNS_UNASKED = 40
_MOST_LEVELS = 10
_SKEWED = 1.0
# Among fewer, three quartiles would be a large share of the subjects' own values.
_FEWEST_FOR_QUARTILES = 10
SUMMARIES = (
    "Mean (standard deviation), median [quartiles] for a skewed column, or count (share of those with a value), "
    "before imputation."
)
# By the name under which the outcome counts them.
_COMPETING_HEADINGS = {"competing": "Competing event", "died undiagnosed": "Died undiagnosed"}


class CohortTable(Analysis):
    """A paper's Table 1: the clinical columns by outcome, with their missing values and a test of each difference.

    It runs unasked on up to 40 clinical columns.
    """

    name: ClassVar[str] = "cohort_table"
    takes_causes: ClassVar[bool] = True
    takes_illness_death: ClassVar[bool] = True

    covariates: Several[str] = Field(
        default_factory=list, description="columns to adjust for when numbers are compared"
    )
    covariates_for: dict[str, Several[str]] = Field(
        default_factory=dict, description="for a column, its own covariates in place of those"
    )

    @classmethod
    def is_default(cls, plan: Plan) -> bool:
        return 0 < plan.cohort.features.shape[1] - len(plan.cohort.omics) <= _MOST_COLUMNS_UNASKED

    def check(self, plan: Plan) -> None:
        known = plan.cohort.features.columns.tolist()
        for name in [
            *self.covariates,
            *self.covariates_for,
            *(n for ns in self.covariates_for.values() for n in ns),
        ]:
            if name not in known:
                raise InputError(f"analyses.cohort_table: there is no column {name!r}. {suggestion(name, known)}")

    def run(self, study: ComparedStudy) -> Tables:
        cohort = study.plan.cohort
        clinical = cohort.features.drop(columns=list(cohort.omics))
        table = self.describe(clinical, cohort.outcome, cohort.groups, {}, cohort.features)
        return {COHORT_TABLE: table} if len(table) else {}

    def describe(
        self,
        clinical: pd.DataFrame,
        y: Outcome,
        groups: Integers | None,
        quantities: Mapping[str, bool],
        features: pd.DataFrame | None = None,
    ) -> pd.DataFrame:
        """`quantities` overrules whether a column of numbers is one. Covariates are among the `features`."""
        features = clinical if features is None else features
        sides = _sides(y)
        subjects = subject_codes(len(y), groups)
        rows = []
        for name, is_number in zip(clinical, holds_numbers(clinical), strict=True):
            column = clinical[name]
            covariates = self.covariates_for.get(name, self.covariates)
            # A column that others are adjusted for is itself compared plainly.
            adjusting = features[[] if name in covariates else covariates]
            is_quantity = is_number and quantities.get(name, column.nunique() > 2)
            found = _number(column, sides, adjusting, subjects) if is_quantity else _category(column, sides, subjects)
            is_missing = column.isna().to_numpy()
            is_telling = is_few(subjects[is_missing]) or is_few(subjects[~is_missing])
            rows += [{"column": name, "missing": np.nan if is_telling else is_missing.mean()} | row for row in found]
        table = pd.DataFrame(rows).reindex(columns=list(COHORT_TABLE.columns))
        if groups is not None and len(np.unique(groups)) < len(y):
            # The tests take rows to be independent.
            table = table.assign(test="", p=np.nan)
        return table

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        table = result.table(COHORT_TABLE)
        if table is None:
            return None
        headings = _headings(result.manifest.cohort)
        is_first = ~table["column"].duplicated()
        shown = pd.DataFrame({"Column": table["column"].where(is_first, ""), "Level": table["level"]})
        for side, heading in headings.items():
            shown[heading] = [summary_text(row, side, row.get("is_skewed", False)) for _, row in table.iterrows()]
        shown["Missing"] = table["missing"].map(_percent).where(is_first, "")
        caption = f"{SUMMARIES} "
        if (shown == STAR).any(axis=None):
            caption += f"{STAR_MEANING} "
        if table["test"].any():
            is_p_hidden = table["p"].isna() & table["censored_n"].isna().groupby(table["column"]).transform("any")
            shown["p"] = table["p"].map(p_value).mask(is_p_hidden, STAR).where(is_first, "")
            shown["Test"] = table["test"].where(is_first, "")
            caption += (
                "The tests only describe: they ignore how long each subject was followed, and are not adjusted for "
                "their number."
            )
            if table["test"].str.endswith(", sparse").any():
                caption += " A sparse chi-square test has too few expected counts to trust."
        else:
            caption += "There are no tests, since rows of one group are not independent."
        return Section("Cohort by outcome", [Table(caption, shown, label_columns=2)])


def _sides(y: Outcome) -> dict[str, Flags]:
    """Everyone, and then the parts into which the outcome divides them."""
    sides = {"all": np.ones(len(y), bool), "event": y.event}
    if y.causes is None:
        return sides | {"censored": ~y.event}
    competing = y.had_competing | y.died_undiagnosed
    return sides | {"competing": competing, "censored": ~y.event & ~competing}


def _parts(sides: dict[str, Flags]) -> Integers:
    """For each row, the number of the part that it is in."""
    return np.argmax([rows for side, rows in sides.items() if side != "all"], axis=0)


def _headings(cohort: CohortFacts) -> dict[str, str]:
    headings = {"all": f"All (n = {cohort.rows:,})", "event": f"Event (n = {cohort.events:,})"}
    censored = cohort.rows - cohort.events
    for kind, heading in _COMPETING_HEADINGS.items():
        if kind in cohort.censoring:
            headings["competing"] = f"{heading} (n = {cohort.censoring[kind]:,})"
            censored -= cohort.censoring[kind]
    return headings | {"censored": f"Censored (n = {censored:,})"}


def _number(
    column: pd.Series, sides: dict[str, Flags], adjusting: pd.DataFrame, subjects: Integers
) -> Iterator[dict[str, Any]]:
    values = pd.Series(numbers(column.to_frame())[:, 0])
    test = f"ANCOVA on {listed(adjusting.columns)}" if adjusting.shape[1] else "ANOVA"
    row = {"level": "", "test": test, "p": ancova_p(values.to_numpy(), _parts(sides), _design(adjusting))}
    row["is_skewed"] = bool(abs(values.skew()) > _SKEWED)
    if row["is_skewed"] and not adjusting.shape[1]:
        row |= {"test": "Kruskal-Wallis", "p": _kruskal_p(values, _parts(sides))}
    known = {side: rows & values.notna().to_numpy() for side, rows in sides.items()}
    hidden = {side for side, rows in known.items() if is_few(subjects[rows])}
    # The other parts would give a small one away, by subtraction.
    if "event" in hidden or is_few(subjects[known["all"] & ~known["event"]]):
        hidden |= {"event", "competing", "censored"}
    elif hidden:
        hidden |= {"competing", "censored"}
    for side, rows in known.items():
        figures = {"n": values[rows].count(), "mean": values[rows].mean(), "sd": values[rows].std()}
        if len(np.unique(subjects[rows])) >= _FEWEST_FOR_QUARTILES:
            figures |= {name: values[rows].quantile(share) for name, share in _QUARTILES.items()}
        row |= {f"{side}_{name}": np.nan if side in hidden else figure for name, figure in figures.items()}
    yield row | {"p": np.nan} if hidden else row


def _kruskal_p(values: pd.Series, parts: Integers) -> float:
    samples = [own for _, own in values.dropna().groupby(parts[values.notna()])]
    return float(stats.kruskal(*samples).pvalue) if len(samples) > 1 else np.nan


def _category(column: pd.Series, sides: dict[str, Flags], subjects: Integers) -> Iterator[dict[str, Any]]:
    """`mean` is a level's share of the rows with a value. The least common are shown as one, but tested apart."""
    texts = pd.Series(np.asarray(pooled_labels(column, subjects))).replace("", None)
    p, is_sparse = chi_square_p(pd.crosstab(texts, _parts(sides)).to_numpy(int))
    sizes = texts.value_counts().sort_index()
    if sizes.empty:
        return
    if len(sizes) > _MOST_LEVELS:
        least = sizes.nsmallest(len(sizes) - _MOST_LEVELS + 1).index
        texts = texts.mask(texts.isin(least), f"{len(least)} other levels")
    order = sorted(texts.dropna().unique(), key=lambda level: (level not in sizes.index or level == RARE, level))
    members = [(texts == level).to_numpy(bool, na_value=False) for level in order]
    cells = {side: [(own & rows).sum() for own in members] for side, rows in sides.items()}
    counts = pd.DataFrame(cells, order, dtype=float)
    is_hidden = pd.DataFrame(_hidden_cells(members, sides, subjects), order)
    if is_hidden.any(axis=None):
        # Few tables give the same p-value, so it would give the cells away.
        p = np.nan
    shares = (counts / counts.sum()).mask(is_hidden)
    counts = counts.mask(is_hidden)
    for level in order:
        row = {"level": level, "test": "chi-square, sparse" if is_sparse else "chi-square", "p": p, "is_skewed": False}
        for side in sides:
            row |= {f"{side}_n": counts.loc[level, side], f"{side}_mean": shares.loc[level, side], f"{side}_sd": np.nan}
        yield row


def _hidden_cells(members: list[Flags], sides: dict[str, Flags], subjects: Integers) -> dict[str, Flags]:
    """For each side, which levels' counts are hidden. Those without the event are split, and hidden, in their turn."""
    by_event = hidden_events(members, sides["event"], subjects)
    hidden = {"all": hidden_sizes(members, subjects), "event": by_event, "censored": by_event}
    if "competing" in sides:
        spared = [rows & ~sides["event"] for rows in members]
        hidden["competing"] = hidden["censored"] = by_event | hidden_events(spared, sides["competing"], subjects)
    return hidden


def _design(covariates: pd.DataFrame) -> Floats:
    """Numbers as they are, and categories as indicators, with NaN across a row that has a gap."""
    is_number = holds_numbers(covariates)
    indicators = [pd.get_dummies(labels(covariates[name])).to_numpy(float) for name in covariates.columns[~is_number]]
    design = np.hstack([numbers(covariates.loc[:, is_number]), *indicators])
    design[covariates.isna().any(axis=1).to_numpy()] = np.nan
    return design


def summary_text(row: pd.Series, side: str, as_median: bool) -> str:
    """One cell, from a row of the table."""
    count, mean, sd = (row[f"{side}_{part}"] for part in ("n", "mean", "sd"))
    if math.isnan(count):
        return STAR
    if math.isnan(mean):
        return "-"
    if row["level"]:
        return f"{count:,.0f} ({_percent(mean)})"
    decimals = max(2 - math.floor(math.log10(row["all_sd"] or 1.0)), 0)
    # A year takes no comma.
    form = f",.{decimals}f" if abs(row["all_mean"]) >= 10_000 else f".{decimals}f"
    if as_median and not math.isnan(row[f"{side}_median"]):
        median, first, third = (row[f"{side}_{part}"] for part in _QUARTILES)
        return f"{_short(median)} [{_short(first)} to {_short(third)}]"
    return f"{mean:{form}}" + ("" if math.isnan(sd) else f" ({sd:{form}})")


def _short(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _percent(share: float) -> str:
    if math.isnan(share):
        return STAR
    return f"{share:.1%}" if share else "0%"
