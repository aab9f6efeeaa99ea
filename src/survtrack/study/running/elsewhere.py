"""Held-out predictions that another program made, read as if a task had made them."""

import math
import re
from pathlib import Path

import numpy as np
import pandas as pd

from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError, listed
from survtrack.core.splits import Split
from survtrack.files.formats.layout import distinct_names
from survtrack.files.reading import read_table, require_columns
from survtrack.metrics.curves import Curves, along_lines
from survtrack.metrics.predictions import Predictions
from survtrack.study.design.plan import Plan

# Files are often rounded to a few decimals.
_ROUNDING = 1e-3
_NUMBER = r"\d+\.?\d*(?:e[+-]?\d+)?"


def read_predictions(file: str, plan: Plan, split: Split) -> Predictions:
    """Curves are joined by straight lines. Without a `risk` column, subjects are ranked by the area under theirs."""
    y = plan.cohort.outcome
    if y.end is not None:
        raise InputError("Predictions from a file do not take illness seen at visits, with death. Use st.score.")
    if not Path(file).is_file():
        raise InputError(f"There is no file of predictions {file!r}. Name one as params: {{file: PATH}}.")
    table = read_table(file, as_text=["id"])
    table.columns = distinct_names([name.casefold() for name in table])
    rows = _rows_of(table, file, plan, split)
    timeline = plan.timeline
    if y.causes is None:
        times, survival = _curve(rows, "survival", file, timeline.times[-1])
        curves = Curves(timeline.times, along_lines(survival, times, timeline.times[None, :]))
        spared = survival
    else:
        others = [f"incidence_of_{re.sub(r'\W+', '_', cause.casefold())}" for cause in y.causes[1:]]
        by_cause = [_curve(rows, prefix, file, timeline.times[-1]) for prefix in ["incidence", *others]]
        incidences = np.stack([along_lines(own, at, timeline.times[None, :]) for at, own in by_cause], axis=1)
        if (incidences.sum(axis=1) > 1 + _ROUNDING * len(by_cause)).any():
            raise InputError(f"{file}: some risks add up to more than 1. Give each cause's cumulative incidence.")
        curves = Curves.of_causes(timeline.times, incidences)
        times, incidence = by_cause[0]
        spared = 1 - incidence
    rmst = np.column_stack([_area(spared, times, tau) for tau in timeline.taus])
    risk = _numbers(rows[["risk"]], file)[:, 0] if "risk" in rows else -_area(spared, times, timeline.times[-1])
    return Predictions(risk, curves, timeline.taus, rmst)


def _rows_of(table: pd.DataFrame, file: str, plan: Plan, split: Split) -> pd.DataFrame:
    """Those of the split's test subjects, in its order. The `fold` column shows that the folds were the study's."""
    has_repeats = len({each.repeat for each in plan.splits}) > 1
    require_columns(table, ["id", "fold", *["repeat"] * has_repeats], file)
    is_here = (table["fold"] == split.fold) & (table.get("repeat", split.repeat) == split.repeat)
    rows = table[is_here].astype({"id": str})
    ids = pd.Series(plan.cohort.ids[split.test])
    place = f"repeat {split.repeat} fold {split.fold}"
    if sorted(rows["id"]) != sorted(ids):
        raise InputError(
            f"{file} has {len(rows)} rows for {place}, and they are not the {len(ids)} that the study tests there. "
            "Fit and predict on the folds that `survtrack folds` writes, or give yours as `fold_file`."
        )
    # Rows that share an id keep the cohort's order.
    wanted = pd.MultiIndex.from_arrays([ids, ids.groupby(ids).cumcount()])
    return rows.set_index([rows["id"], rows.groupby("id").cumcount()]).loc[wanted]


def _curve(rows: pd.DataFrame, prefix: str, file: str, last: float) -> tuple[Floats, Floats]:
    """Its times from 0, and each subject's values."""
    time_of = {name: float(found[1]) for name in rows if (found := re.fullmatch(rf"{prefix}_({_NUMBER})", name))}
    names = sorted(time_of, key=time_of.__getitem__)
    times = np.array([time_of[name] for name in names])
    if not names or times[-1] < last * (1 - 1e-6):
        raise InputError(
            f"{file} needs columns {prefix}_T, for times T in the cohort's unit that reach {math.ceil(last)}. "
            f"It has {listed(names[-1:]) or 'none'}."
        )
    if (np.diff(times) == 0).any():
        raise InputError(f"{file} has two {prefix} columns for one time. Keep one.")
    values = _numbers(rows[names], file)
    start = 1.0 if prefix == "survival" else 0.0
    gone = np.abs(values - start)
    if (values < 0).any() or (values > 1).any() or (np.diff(gone) < -_ROUNDING).any():
        direction = "rise" if start else "fall"
        raise InputError(f"{file}: {prefix}_T must lie between 0 and 1, and never {direction} with time. Check them.")
    values = np.abs(start - np.maximum.accumulate(gone, axis=1))
    if times[0] == 0:
        return times, values
    return np.append(0.0, times), np.pad(values, ((0, 0), (1, 0)), constant_values=start)


def _numbers(columns: pd.DataFrame, file: str) -> Floats:
    values = columns.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    if (is_bad := ~np.isfinite(values).all(axis=0)).any():
        raise InputError(f"{file}: {listed(columns.columns[is_bad])} must hold a number for every subject.")
    return values


def _area(curves: Floats, times: Floats, tau: float) -> Floats:
    at = np.append(times[times < tau], tau)
    return np.asarray(np.trapezoid(along_lines(curves, times, at[None, :]), at))
