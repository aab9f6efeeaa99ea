"""Internal-external validation: each centre is scored by a model that never saw it."""

import contextlib
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import logit

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.analyses.performance.centres.section import centres_section
from survtrack.analyses.performance.centres.tables import CENTRES, POOLED, SCALES
from survtrack.core.errors import InputError, UndefinedScoreError, listed
from survtrack.core.privacy import FEWEST_SUBJECTS, hidden_events, subject_codes
from survtrack.core.splits import group_codes
from survtrack.core.tables import Tables
from survtrack.core.times.horizons import since_entry
from survtrack.metrics.concordance import HARRELL_C
from survtrack.metrics.estimates import ScoredRows
from survtrack.report.blocks import Section
from survtrack.stats.meta_analysis import pool
from survtrack.stats.paired import Z_95
from survtrack.study.calibration.measures import calibration
from survtrack.study.design.folds import centre_splits
from survtrack.study.design.plan import Plan
from survtrack.study.results.comparison import scored_rows
from survtrack.study.results.reading import StudyResult


@dataclass(frozen=True)
class _Found:
    """A score, and the `middle` and `error` of its interval on the scale where it is pooled."""

    value: float
    middle: float
    error: float


class Centres(Analysis):
    """Scores each centre by a model that never saw it, and pools the scores by random effects.

    It gives C for every model, and calibration for the chosen one and Cox. It runs unasked with `--split-by`.
    """

    name: ClassVar[str] = "centres"
    takes_weights: ClassVar[bool] = True
    takes_causes: ClassVar[bool] = True
    takes_illness_death: ClassVar[bool] = True

    @classmethod
    def is_default(cls, plan: Plan) -> bool:
        return plan.config.data.split_by is not None

    def check(self, plan: Plan) -> None:
        if not plan.config.data.split_by:
            raise InputError("The analysis centres needs to know each subject's centre. Add --split-by COLUMN.")

    def run(self, study: ComparedStudy) -> Tables:
        plan = study.plan
        centres = _described(plan, study.notes)
        rows = []
        for model, splits in scored_rows(plan, study.results).items():
            for centre in centres if model != "km" else ():
                split = splits[centre["fold"]]
                found = _concordance(plan, split)
                if model in (study.chosen, "cox"):
                    found |= _calibration(plan, split)
                rows += [{"model": model, **centre, "metric": name, **vars(own)} for name, own in found.items()]
        return _pooled(pd.DataFrame(rows)) if rows else {}

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        return centres_section(result)


def _described(plan: Plan, notes: list[str]) -> list[dict[str, Any]]:
    """The centres that have enough events for a score of their own."""
    cohort = plan.cohort
    event = cohort.outcome.event
    splits = centre_splits(cohort)
    members = [split.is_test for split in splits.values()]
    is_hidden = hidden_events(members, event, subject_codes(len(cohort), cohort.groups))
    # A subject's landmark rows count once.
    counted = np.arange(len(cohort)) if cohort.landmarks is None else cohort.ids
    centres = []
    too_small = []
    for name, split in splits.items():
        events = len(set(counted[split.is_test & event]))
        if events < FEWEST_SUBJECTS:
            too_small.append(name)
            continue
        size = len(set(counted[split.test]))
        shown = np.nan if is_hidden[split.fold] else events
        centres.append({"centre": name, "fold": split.fold, "subjects": size, "events": shown})
    if too_small:
        notes.append(f"Left out of the forest plot and its pooling, for too few events: {listed(too_small, 30)}.")
    return centres


def _concordance(plan: Plan, split: ScoredRows) -> dict[str, _Found]:
    """A C of 1 in a small centre has no influence to show its error, so the number of events sets a least one."""
    try:
        measured = split.truth.measure(HARRELL_C, split.rows, split.predicted)
    except UndefinedScoreError:
        return {}
    events = plan.cohort.outcome.event[split.rows].sum()
    edge = 0.5 / (events + 1)
    c_index = float(np.clip(measured.value, edge, 1 - edge))
    spread = c_index * (1 - c_index)
    by_group = np.bincount(_units(plan, split), measured.influence()[split.rows])
    error = max(np.linalg.norm(by_group) / spread, 0.5 / np.sqrt(events * spread))
    return {"c_index": _Found(measured.value, logit(c_index), error)}


def _calibration(plan: Plan, split: ScoredRows) -> dict[str, _Found]:
    y = since_entry(plan.cohort.outcome[split.rows])
    last = plan.timeline.reported_times[-1:]
    if (y.event & (y.midpoint <= last[0])).sum() < FEWEST_SUBJECTS:
        return {}
    times = np.array([plan.timeline.halfway_to(last[0]), last[0]])
    earlier, chance = 1 - split.truth.spared(split.rows, split.predicted, times).T
    found = {}
    with contextlib.suppress(UndefinedScoreError):
        measured = calibration(y, chance, last[0], _units(plan, split), plan.cohort.weights_of(split.rows), earlier)
        estimates = {"observed_over_expected": measured.observed_over_expected, "calibration_slope": measured.slope}
        for name, estimate in estimates.items():
            if estimate is not None and estimate.low < estimate.high:
                forward = SCALES[name].forward
                error = (forward(estimate.high) - forward(estimate.low)) / (2 * Z_95)
                found[name] = _Found(estimate.mean, forward(estimate.mean), error)
    return {name: own for name, own in found.items() if np.isfinite(own.error)}


def _units(plan: Plan, split: ScoredRows) -> np.ndarray:
    """What is independent within a centre: its groups, unless the centre is itself the group."""
    codes = group_codes(len(split.rows), plan.cohort.groups_of(split.rows))
    return codes if codes.max() > 0 else group_codes(len(codes), plan.cohort.ids[split.rows])


def _pooled(table: pd.DataFrame) -> Tables:
    rows = []
    table = table.assign(low=np.nan, high=np.nan, weight=np.nan)
    for (model, metric), own in table.groupby(["model", "metric"], sort=False):
        back = SCALES[metric].back
        margin = Z_95 * own["error"]
        table.loc[own.index, "low"] = np.minimum((own["middle"] - margin).map(back), own["value"])
        table.loc[own.index, "high"] = np.maximum((own["middle"] + margin).map(back), own["value"])
        if len(own) > 1:
            found = pool(own["middle"].to_numpy(), own["error"].to_numpy())
            table.loc[own.index, "weight"] = found.shares
            limits = found.mean.mean, found.mean.low, found.mean.high, found.new_centre.low, found.new_centre.high
            rows.append((model, metric, len(own), *map(back, limits), found.tau, found.i_squared, found.p))
    return {CENTRES: table[list(CENTRES.columns)], POOLED: pd.DataFrame(rows, columns=POOLED.columns)}
