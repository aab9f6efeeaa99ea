"""Survival by group: Kaplan-Meier curves, the log-rank test, and a family fitted to each group.

Where events compete, the curves are of risk, the test is Gray's, and no family is fitted.
"""

from itertools import pairwise
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.core.arrays import Integers
from survtrack.core.errors import InputError, suggestion
from survtrack.core.outcome import Outcome
from survtrack.core.privacy import FEWEST_SUBJECTS, STAR, STAR_MEANING, hidden_events, is_few, subject_codes
from survtrack.core.settings import Several
from survtrack.core.tables import Tables, TableSpec
from survtrack.prepare.columns import holds_numbers, pooled_labels
from survtrack.report.blocks import Block, Section, Table
from survtrack.report.figures import new_figure, picture, time_label
from survtrack.report.group_curves import draw_group_curves, log_rank_label, panel_height
from survtrack.report.wording import NPMLE, share
from survtrack.stats.group_curves import group_curves
from survtrack.stats.log_rank import compare_curves
from survtrack.stats.parametric.families import FAMILIES, FamilyName
from survtrack.stats.parametric.goodness import Hypothesis
from survtrack.stats.parametric.rounding import Rounding
from survtrack.study.design.plan import Plan
from survtrack.study.results.reading import StudyResult

GROUP_CURVES = TableSpec(
    "group_curves",
    [
        "column", "group", "subjects", "time", "survival", "low", "high", "at_risk", "is_tick", "family",
        "fitted",
    ],
    per_subject=False,
)  # fmt: skip
GROUP_TESTS = TableSpec(
    "group_tests",
    [
        "column", "group", "subjects", "observed", "expected", "statistic", "degrees_of_freedom", "p",
    ],
    per_subject=False,
)  # fmt: skip

_USUAL_COLUMNS = ("age", "sex", "gender")
_AGE_BANDS = [45.0, 55.0, 65.0, 75.0]
_MOST_GROUPS = 7
_FEW_VALUES = 5
_LEAST_EVENTS = 10


class Groups(Analysis):
    """Kaplan-Meier curves by group, with the log-rank test and a parametric family fitted to each group.

    Where events compete, the curves are of risk, the test is Gray's, and no family is fitted.
    """

    name: ClassVar[str] = "groups"
    takes_causes: ClassVar[bool] = True
    takes_illness_death: ClassVar[bool] = True

    by: Several[str] = Field(
        default_factory=list, description="the columns to group by; by default those named age, sex or gender"
    )
    bands: dict[str, Several[float]] = Field(
        default_factory=dict, description="for a numeric column, its cut points; by default age bands or quartiles"
    )
    family: FamilyName = Field("pareto", description="the family that is fitted to each group")

    def check(self, plan: Plan) -> None:
        table = plan.cohort.features
        y = plan.cohort.outcome
        if y.has_intervals and y.entry is not None and y.end is None:
            raise InputError("analyses.groups does not take delayed entry together with interval-censored outcomes.")
        for name in [*self.by, *self.bands]:
            if name not in table:
                raise InputError(
                    f"analyses.groups: there is no feature {name!r}. {suggestion(name, list(table.columns))}"
                )
            if name in self.bands and not holds_numbers(table[[name]])[0]:
                raise InputError(
                    f"analyses.groups: column {name!r} holds text, so it has no bands. List it under `by`."
                )

    def run(self, study: ComparedStudy) -> Tables:
        table = study.plan.cohort.features
        y = study.plan.cohort.outcome
        usual = [name for name in table if name.casefold() in _USUAL_COLUMNS]
        columns = list(dict.fromkeys([*(self.by or usual), *self.bands]))
        if not columns:
            study.notes.append("No curves by group: no feature is named age or sex. List some in analyses.groups.by.")
            return {}
        if study.plan.cohort.groups is not None:
            study.notes.append("Bands and tests take rows as independent, so with grouped rows they overstate.")
        hypothesis = Hypothesis(self.family, rounding=Rounding.seen_in(y))
        curves = []
        tests = []
        subjects = subject_codes(len(y), study.plan.cohort.groups)
        for name in columns:
            groups = _grouped(table[name], self.bands.get(name), subjects)
            # A curve of a few subjects would show when each had the event.
            is_shown = ~groups.isin([group for group in groups.categories if is_few(subjects[groups == group])])
            if not is_shown.all():
                study.notes.append(f"Curves by {name} leave out any group of fewer than {FEWEST_SUBJECTS} subjects.")
                # A lone group has nothing to be compared with, and its size would give away the rest's.
                if len(groups[is_shown].unique()) < 2:
                    continue
            members = [np.asarray(groups == group) for group in groups.categories]
            hidden = groups.categories[hidden_events(members, study.plan.cohort.outcome.event, subjects)]
            y = study.plan.cohort.outcome[is_shown]
            groups = groups[is_shown]
            own = group_curves(y, groups).assign(family="" if y.causes else self.family, fitted=np.nan)
            for group, rows in own.groupby("group"):
                own.loc[rows.index, "fitted"] = _fitted(hypothesis, y[groups == group], rows["time"].to_numpy())
            test = _tested(y, groups).assign(column=name)
            test.loc[test["group"].isin(hidden), ["observed", "expected"]] = np.nan
            tests.append(test)
            curves.append(pd.DataFrame({"column": name, **own}))
        if not curves:
            return {}
        return {GROUP_CURVES: pd.concat(curves, ignore_index=True), GROUP_TESTS: pd.concat(tests, ignore_index=True)}

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        curves = result.table(GROUP_CURVES)
        tests = result.table(GROUP_TESTS)
        if curves is None or tests is None:
            return None
        causes = result.manifest.cohort.causes
        blocks: list[Block] = []
        for column, own in curves.groupby("column", sort=False):
            test = tests[tests["column"] == column]
            figure = new_figure(panel_height(own))
            title = f"By {column}. {log_rank_label(test['p'].iloc[0], causes)}"
            draw_group_curves(figure, own, result.time_unit, causes).set_title(title)
            table = _table(own, test, str(column), time_label(result.time_unit), is_risk=causes is not None)
            blocks += [picture(figure, _caption(own, causes)), table]
        return Section("Risk by group" if causes else "Survival by group", blocks)


def _tested(y: Outcome, groups: pd.Categorical) -> pd.DataFrame:
    """A row for each group that has subjects. Where no test applies, it holds the counts alone."""
    events = pd.Series(y.event).groupby(groups, observed=True)
    counts = pd.DataFrame({"subjects": events.size(), "observed": events.sum().astype(float)})
    counts = counts.set_axis(counts.index.astype(str)).reset_index(names="group")
    test = compare_curves(y, groups)
    if test is None:
        return counts.assign(expected=np.nan, statistic=np.nan, degrees_of_freedom=0, p=np.nan)
    return counts.assign(
        expected=test.expected, statistic=test.statistic, degrees_of_freedom=test.degrees_of_freedom, p=test.p
    )


def _caption(curves: pd.DataFrame, causes: list[str] | None) -> str:
    if causes is None:
        observed = NPMLE if curves["low"].isna().all() else "Kaplan-Meier with 95% bands"
        family = FAMILIES[curves["family"].iloc[0]].label
        return (
            f"Solid lines are {observed}. Dashed lines are the "
            f"{family} distribution, fitted to each group that has ten events or more."
        )
    if curves["low"].isna().all():
        return "The absolute risk in each group, allowing for deaths and for illness that no visit found."
    return "The absolute risk in each group, allowing for competing events: Aalen-Johansen with 95% bands."


def _fitted(hypothesis: Hypothesis, y: Outcome, times: np.ndarray) -> np.ndarray:
    # A family of one kind of event would reach a risk of 1, as if nothing competed.
    if y.causes or y.event.sum() < _LEAST_EVENTS:
        return np.full(len(times), np.nan)
    return hypothesis.fit(y).distribution().survival_given(times, y.origin)


def _grouped(column: pd.Series, bands: list[float] | None, subjects: Integers) -> pd.Categorical:
    """Numbers go into bands, quartiles unless they are ages. A category's rarest levels are pooled."""
    if bands or (holds_numbers(column.to_frame())[0] and column.nunique() > _FEW_VALUES):
        values = column.to_numpy(float, na_value=np.nan)
        spans_ages = str(column.name).casefold() == "age" and _AGE_BANDS[1] < np.nanmax(values) < 130
        quartiles = [float(f"{value:.3g}") for value in np.nanquantile(values, [0.25, 0.5, 0.75])]
        cuts = np.unique(bands or (_AGE_BANDS if spans_ages else quartiles))
        between = [f"{low:g} to under {high:g}" for low, high in pairwise(cuts)]
        names = [f"under {cuts[0]:g}", *between, f"{cuts[-1]:g} or more", "missing"]
        return pd.Categorical.from_codes(np.where(np.isnan(values), len(cuts) + 1, np.digitize(values, cuts)), names)
    texts = pd.Series(pooled_labels(column, subjects), dtype=str).replace("", "missing")
    counts = texts.value_counts()
    if len(counts) > _MOST_GROUPS:
        texts = texts.where(texts.isin(counts.index[: _MOST_GROUPS - 1]), "all others")
    return pd.Categorical(texts)


def _table(curves: pd.DataFrame, test: pd.DataFrame, column: str, time: str, is_risk: bool) -> Table:
    ticks = curves[curves["is_tick"] & (curves["time"] > curves["time"].min())]
    texts = [
        share(1 - row.survival) if is_risk else f"{share(row.survival)}\nfitted {share(row.fitted)}"
        for row in ticks.itertuples()
    ]
    cells = ticks.assign(text=texts)
    frame = cells.pivot(index="group", columns="time", values="text").loc[test["group"]].rename(columns="{:,g}".format)
    first = test.iloc[0]
    events = test["observed"].map("{:,.0f}".format)
    caption = f"Events by {column}, "
    if pd.notna(first["statistic"]):
        events += test["expected"].map("\n{:,.1f} expected".format)
        caption += (
            f"with those expected if all groups were alike (chi-square {first['statistic']:,.1f} on "
            f"{first['degrees_of_freedom']} df), "
        )
    caption += f"and {'the risk' if is_risk else 'observed against fitted survival'} by {time.lower()}."
    is_hidden = test["observed"].isna()
    frame.insert(0, "Events", np.where(is_hidden, STAR, events))
    if is_hidden.any():
        caption += f" {STAR_MEANING}"
    return Table(caption, frame.reset_index(names="Group"))
