"""How each score moved between two results, and which moves count as worse."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from survtrack.core.errors import UndefinedScoreError
from survtrack.metrics.scorer import METRICS
from survtrack.stats.paired import Z_95, Estimate, holm
from survtrack.study.changes.pairing import NotComparableError, pairing
from survtrack.study.results.reading import StudyResult

ALL_COHORTS = "(all cohorts)"
WORSE = "worse"
BETTER = "better"
_LEVEL = 0.05
_COLUMNS = ["cohort", "model", "metric", "old", "new", "difference", "low", "high", "p", "is_judged"]


@dataclass(frozen=True)
class Criteria:
    """What is judged: by default, every model's lead score. `margin` is a share of the old score."""

    metrics: Sequence[str] = ()
    models: Sequence[str] = ()
    margin: float = 0.001

    def covers(self, model: str) -> bool:
        return not self.models or model in self.models


@dataclass(frozen=True, eq=False)
class Moves:
    """`obstacles` say what could not be judged, and `notes` how the rest was."""

    table: pd.DataFrame
    obstacles: list[str]
    notes: list[str]


def paired_moves(old: Mapping[str, StudyResult], new: Mapping[str, StudyResult], criteria: Criteria) -> Moves:
    """Of each model in both results, and of the saved model if that is now another."""
    rows: list[tuple] = []
    obstacles: list[str] = []
    notes: list[str] = []
    for cohort in (name for name in old if name in new):
        found = _one_cohort(old[cohort], new[cohort], criteria)
        where = f"{cohort}: " if cohort else ""
        rows += [(cohort, *row) for row in found.rows]
        obstacles += [where + obstacle for obstacle in dict.fromkeys(found.obstacles)]
        notes += [f"{where}{found.basis}"] if found.basis else []
    table = pd.DataFrame(rows, columns=_COLUMNS)
    table = pd.DataFrame([*rows, *_pooled(table)], columns=_COLUMNS)
    # A model that did not change is no further chance of a false alarm.
    is_tested = table["is_judged"] & (table["difference"] != 0)
    table["holm_p"] = holm(table["p"].where(is_tested).to_numpy(float))
    is_clear = ~(table["holm_p"] >= _LEVEL)
    return Moves(_with_verdicts(table, is_clear, criteria.margin), obstacles, notes)


def unpaired_moves(old: pd.Series, new: pd.Series, leads: Mapping[str, str], criteria: Criteria) -> Moves:
    """Of mean scores, indexed by cohort, model and metric. With no interval, any move beyond the margin counts."""
    rows = []
    obstacles = []
    for (cohort, model, metric), was in old.items():
        if metric not in METRICS or cohort not in leads:
            continue
        is_judged = criteria.covers(model) and metric in (criteria.metrics or [leads[cohort]])
        now = new.get((cohort, model, metric))
        if now is not None:
            rows.append((cohort, model, metric, was, now, now - was, np.nan, np.nan, np.nan, is_judged))
        elif is_judged:
            obstacles.append(f"{model} no longer has a score for {metric}{f' on {cohort}' if cohort else ''}")
    table = pd.DataFrame(rows, columns=_COLUMNS).assign(holm_p=np.nan)
    note = "mean scores alone have no intervals, so any move beyond the margin counts"
    return Moves(_with_verdicts(table, pd.Series(True, table.index), criteria.margin), obstacles, [note])


@dataclass
class _Found:
    rows: list[tuple]
    obstacles: list[str]
    basis: str = ""


def _one_cohort(old: StudyResult, new: StudyResult, criteria: Criteria) -> _Found:
    failed = [model for model in new.failures if model in old.means.index and criteria.covers(model)]
    found = _Found([], [f"{model} now fails, in {new.failures[model]}" for model in failed])
    try:
        both = pairing(old, new)
    except NotComparableError as error:
        return replace(found, obstacles=[*found.obstacles, f"the scores cannot be paired: {error}"])
    for label, before, after in _model_pairs(old, new):
        for metric in METRICS.values():
            is_judged = criteria.covers(label) and metric.name in (criteria.metrics or [new.lead_metric])
            try:
                with contextlib.suppress(UndefinedScoreError):
                    was, now, moved = both.paired(before, after, metric)
                    found.rows.append((label, metric.name, was, now, *_as_cells(moved), is_judged))
            except NotComparableError as error:
                if is_judged:
                    found.obstacles.append(f"{metric.name} cannot be paired: {error}")
    return replace(found, basis=both.basis)


def _model_pairs(old: StudyResult, new: StudyResult) -> Iterator[tuple[str, str, str]]:
    for model in new.means.index.intersection(old.means.index):
        yield model, model, model
    if old.chosen and new.chosen and old.chosen != new.chosen:
        yield f"saved: {old.chosen} -> {new.chosen}", old.chosen, new.chosen


def _pooled(table: pd.DataFrame) -> Iterator[tuple]:
    """The mean move over independent cohorts, which shows a harm that is too small for any one of them.

    Scores in units of time are left out, since cohorts count time differently.
    """
    unitless = table[~table["metric"].isin(["mae", "mse"])]
    for (model, metric), rows in unitless.groupby(["model", "metric"], sort=False):
        errors = (rows["high"] - rows["low"]) / (2 * Z_95)
        if len(rows) < max(table["cohort"].nunique(), 2) or errors.isna().any():
            continue
        error = float(np.linalg.norm(errors)) / len(rows)
        mean = rows["difference"].mean()
        p = 2 * stats.norm.sf(abs(mean) / error) if error else 1.0
        moved = Estimate(mean, mean - Z_95 * error, mean + Z_95 * error, p)
        yield ALL_COHORTS, model, metric, *rows[["old", "new"]].mean(), *_as_cells(moved), rows["is_judged"].all()


def _as_cells(moved: Estimate) -> tuple[float, float, float, float]:
    return moved.mean, moved.low, moved.high, moved.p


def _with_verdicts(table: pd.DataFrame, is_clear: pd.Series, margin: float) -> pd.DataFrame:
    gain = table["difference"] * table["metric"].map(lambda name: METRICS[name].sign)
    counts = table["is_judged"] & is_clear & (gain.abs() > margin * table["old"].abs())
    return table.assign(verdict=np.where(counts, np.where(gain > 0, BETTER, WORSE), ""))
