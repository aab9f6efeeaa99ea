"""Survival by group: Kaplan-Meier curves, the log-rank test, and a family fitted to each group."""

from itertools import pairwise

import numpy as np
import pandas as pd
from pydantic import Field

from survtrack.core.arrays import Integers
from survtrack.core.errors import InputError, suggestion
from survtrack.core.outcome import Outcome
from survtrack.core.privacy import FEWEST_SUBJECTS, is_few, subject_codes
from survtrack.core.settings import Settings, Several
from survtrack.prepare.columns import holds_numbers, pooled_labels
from survtrack.stats.group_curves import group_curves
from survtrack.stats.log_rank import log_rank
from survtrack.stats.parametric.families import FamilyName
from survtrack.stats.parametric.goodness import Hypothesis
from survtrack.stats.parametric.rounding import Rounding
from survtrack.study.design.plan import Plan
from survtrack.workflows.analysis import Finished

_USUAL_COLUMNS = ("age", "sex", "gender")
_AGE_BANDS = [45.0, 55.0, 65.0, 75.0]
_MOST_GROUPS, _FEW_VALUES, _LEAST_EVENTS = 7, 5, 10


class Options(Settings):
    """`by` defaults to the columns named age, sex or gender. `bands` gives a numeric column's cut points."""

    by: Several[str] = Field(default_factory=list)
    bands: dict[str, Several[float]] = Field(default_factory=dict)
    family: FamilyName = "pareto"


def check(plan: Plan, options: Options) -> None:
    table, y = plan.cohort.features, plan.cohort.outcome
    if y.has_intervals and y.entry is not None:
        raise InputError("analyses.groups does not take delayed entry together with interval-censored outcomes.")
    for name in [*options.by, *options.bands]:
        if name not in table:
            raise InputError(f"analyses.groups: there is no feature {name!r}. {suggestion(name, list(table.columns))}")
        if name in options.bands and not holds_numbers(table[[name]])[0]:
            raise InputError(f"analyses.groups: column {name!r} holds text, so it has no bands. List it under `by`.")


def run(finished: Finished, options: Options) -> dict[str, pd.DataFrame]:
    table, y = finished.plan.cohort.features, finished.plan.cohort.outcome
    usual = [name for name in table if name.casefold() in _USUAL_COLUMNS]
    columns = list(dict.fromkeys([*(options.by or usual), *options.bands]))
    if not columns:
        finished.notes.append("No curves by group: no feature is named age or sex. List some in analyses.groups.by.")
        return {}
    if finished.plan.cohort.groups is not None:
        finished.notes.append("Bands and log-rank tests take rows as independent, so with grouped rows they overstate.")
    hypothesis, curves, tests = Hypothesis(options.family, rounding=Rounding.seen_in(y)), [], []
    subjects = subject_codes(len(y), finished.plan.cohort.groups)
    for name in columns:
        groups = _grouped(table[name], options.bands.get(name), subjects)
        # A curve of a few subjects would show when each had the event.
        is_shown = ~groups.isin([group for group in groups.categories if is_few(subjects[groups == group])])
        if not is_shown.all():
            finished.notes.append(f"Curves by {name} leave out any group of fewer than {FEWEST_SUBJECTS} subjects.")
        if not is_shown.any():
            continue
        y, groups = finished.plan.cohort.outcome[is_shown], groups[is_shown]
        own = group_curves(y, groups).assign(family=options.family, fitted=np.nan)
        for group, rows in own.groupby("group"):
            own.loc[rows.index, "fitted"] = _fitted(hypothesis, y[groups == group], rows["time"].to_numpy())
        test = log_rank(y, groups)
        counts = {"group": test.groups, "subjects": groups.value_counts()[test.groups].to_numpy()}
        counts |= {"observed": test.observed, "expected": test.expected}
        verdict = {"statistic": test.statistic, "degrees_of_freedom": test.degrees_of_freedom, "p": test.p}
        tests.append(pd.DataFrame({"column": name} | counts | verdict))
        curves.append(pd.DataFrame({"column": name, **own}))
    if not curves:
        return {}
    return {"group_curves": pd.concat(curves, ignore_index=True), "group_tests": pd.concat(tests, ignore_index=True)}


def _fitted(hypothesis: Hypothesis, y: Outcome, times: np.ndarray) -> np.ndarray:
    if y.event.sum() < _LEAST_EVENTS:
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
