"""Everything about a study that is settled before any model is fitted."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from survtrack.cohort.cohort import Cohort
from survtrack.cohort.reading import read_cohort
from survtrack.cohort.simulation.cohorts import simulate_cohort
from survtrack.cohort.simulation.markers import simulate_markers
from survtrack.cohort.visits.landmarks import LandmarkCohort
from survtrack.core.arrays import Flags, Floats
from survtrack.core.cache import cache_file, fingerprint
from survtrack.core.errors import InputError, listed, suggestion
from survtrack.core.history import HISTORY
from survtrack.core.outcome import Outcome
from survtrack.core.output.writing import parquet_bytes
from survtrack.core.privacy import FEWEST_SUBJECTS, RARE, subject_codes
from survtrack.core.splits import Split
from survtrack.core.times.horizons import default_horizon, default_taus, last_sound_time, rounded_down, thick_follow_up
from survtrack.core.times.round_times import round_times, round_times_to
from survtrack.metrics.binned_outcome import scoring_grid
from survtrack.metrics.curves import at_times
from survtrack.metrics.landmarks import make_scorer
from survtrack.metrics.predictions import SinceEntry, Timeline
from survtrack.metrics.scorer import Scorer, lead_metric
from survtrack.prepare.columns import holds_numbers, pooled_labels
from survtrack.prepare.counts import LogCounts
from survtrack.stats.pseudo_values import cached_pseudo_rmst, cached_pseudo_time_lost, pseudo_key, pseudo_refusal
from survtrack.study.design.candidates import Candidate, build_candidates
from survtrack.study.design.config import StudyConfig
from survtrack.study.design.folds import are_random, outer_splits, shared_follow_up
from survtrack.study.design.hidden_outcomes import hidden_outcome_notes, with_hidden_outcomes
from survtrack.study.design.provenance import TASK_SOURCE


@dataclass(frozen=True, eq=False)
class Plan:
    config: StudyConfig
    cohort: Cohort
    splits: list[Split]
    timeline: Timeline
    candidates: list[Candidate]
    notes: list[str]
    source: str = TASK_SOURCE

    @property
    def lead_metric(self) -> str:
        return lead_metric(self.cohort.outcome)

    @cached_property
    def test_to_train(self) -> float:
        """The mean ratio of the two sides' sizes, which the corrected t-test takes."""
        return float(np.mean([len(split.test) / len(split.train) for split in self.splits]))

    @cached_property
    def log_counts(self) -> dict[str, LogCounts] | None:
        """If the models see counts: how they would be normalised, were all rows training rows."""
        preparers = [candidate.pipeline.preparer for candidate in self.candidates if candidate.name != "km"]
        first = next((preparer for preparer in preparers if preparer.columns != "clinical"), None)
        return first and first.count_normaliser(self.cohort.features)

    @cached_property
    def scorer(self) -> Scorer:
        cohort = self.cohort
        true_rmst = cohort.true_rmst(self.timeline.taus)
        return make_scorer(cohort.outcome, self.timeline, true_rmst, cohort.weights, cohort.landmarks)

    @cached_property
    def has_random_splits(self) -> bool:
        return are_random(self.splits, self.config, self.cohort)

    def scorers(self, is_member: Flags | None = None) -> list[Scorer]:
        """One for each split, perhaps within a subgroup. Censoring weights belong to the rows that are scored.

        The whole cohort's serve only for a random sample of it.
        """
        whole = self.scorer if is_member is None else self.scorer.among(is_member)
        return [whole if self.has_random_splits else whole.among(split.is_test) for split in self.splits]

    @cached_property
    def split_scorers(self) -> dict[tuple[int, int], Scorer]:
        """By repeat and fold."""
        return {(split.repeat, split.fold): scorer for split, scorer in zip(self.splits, self.scorers(), strict=True)}

    def scorer_of(self, split: Split) -> Scorer:
        return self.split_scorers[split.repeat, split.fold]

    @cached_property
    def fingerprint(self) -> str:
        """Covers all that a task's result depends on, apart from its candidate."""
        return fingerprint(
            [self.cohort.fingerprint, self.config.seed, self.config.inner_folds, self.timeline.horizon],
            [self.config.sampler, self.config.inner_holdout],
            [(split.repeat, split.fold) for split in self.splits],
            np.array([split.is_test for split in self.splits]),
            self.timeline.taus,
            *(
                [self.config.hide_outcomes, *(split.train for split in self.splits)]
                if self.config.hide_outcomes
                else []
            ),
        )


def make_plan(config: StudyConfig, cohort: Cohort | None = None) -> Plan:
    """Of a grid of simulations, this plans the first cohort."""
    if cohort is None:
        cohort = _cohort(config)
    splits = [with_hidden_outcomes(split, config, cohort) for split in outer_splits(config, cohort)]
    timeline = _window(config, cohort) if isinstance(cohort, LandmarkCohort) else _timeline(config, cohort, splits)
    notes = list(cohort.notes)
    candidates = build_candidates(config, cohort, timeline.taus, notes)
    labels = [candidate.label for candidate in candidates]
    if config.choose and config.choose not in labels:
        raise InputError(f"--choose {config.choose} names no model of this study. {suggestion(config.choose, labels)}")
    notes += hidden_outcome_notes(config, cohort, candidates) + _pooling_notes(cohort)
    return Plan(config, cohort, splits, timeline, candidates, notes)


def _cohort(config: StudyConfig) -> Cohort:
    design = config.simulation
    if design is None:
        return read_cohort(config.data)
    if design.experiment[0] == "visits":
        return simulate_markers(design, config.seed, config.data.landmarks, config.data.window)
    return simulate_cohort(design, config.seed)


def pseudo_value_files(plan: Plan, folder: Path) -> Iterator[tuple[str, bytes]]:
    """The names and contents of those that `folder` lacks: one for each fold's training rows, and one for all."""
    cohort = plan.cohort
    taus = plan.timeline.taus
    if pseudo_refusal(cohort.outcome):
        return
    for rows in [*(split.train for split in plan.splits), np.arange(len(cohort))]:
        y = cohort.outcome[rows]
        path = cache_file(folder, pseudo_key(y, taus))
        if not path.exists():
            table = _pseudo_value_table(y, taus)
            table.insert(0, "id", cohort.ids[rows])
            yield path.name, parquet_bytes(table)


def _pseudo_value_table(y: Outcome, taus: Floats) -> pd.DataFrame:
    if y.causes is None:
        return at_times("rmst", taus, cached_pseudo_rmst(y, taus))
    by_cause = zip(y.causes, cached_pseudo_time_lost(y, taus).swapaxes(0, 1), strict=True)
    return pd.concat([at_times(f"lost_to_{cause}", taus, values) for cause, values in by_cause], axis=1)


def _timeline(config: StudyConfig, cohort: Cohort, splits: list[Split]) -> Timeline:
    y = cohort.outcome
    limit = last_sound_time(y)
    given = config.taus or (config.simulation.taus if config.simulation else [])
    horizon = config.horizon or min(max(given, default=_default_horizon(config, cohort, splits)), limit)
    taus = np.unique(given) if given else _default_taus(y, horizon)
    latest = max(horizon, taus[-1]) if cohort.true_rmst(taus) is None else horizon
    if latest > limit:
        raise InputError(
            f"Time {latest:g} is too late: few subjects are still observed, so scores and pseudo-values there are "
            f"unsound. Keep `horizon` and `taus` at or below {limit:g}."
        )
    if horizon <= y.origin:
        raise InputError(f"The horizon {horizon:g} is before anyone's entry. Set `horizon` above {y.origin:g}.")
    return Timeline(horizon, taus, scoring_grid(y), SinceEntry.of(y))


def _window(config: StudyConfig, cohort: LandmarkCohort) -> Timeline:
    """Times count from the landmark, and every landmark is known to have follow-up through the window."""
    y = cohort.outcome
    horizon = config.horizon or cohort.window
    taus = np.unique(config.taus) if config.taus else _default_taus(y, horizon)
    if max(horizon, taus[-1]) > cohort.window:
        raise InputError(
            f"`horizon` and `taus` count from each landmark. Keep them at or below {cohort.window:g}, or give a "
            "longer --window."
        )
    return Timeline(horizon, taus, scoring_grid(y))


def _default_horizon(config: StudyConfig, cohort: Cohort, splits: list[Split]) -> float:
    y = cohort.outcome
    latest = thick_follow_up(y)
    if not are_random(splits, config, cohort):
        # Those of a later era, say, have been followed for less long.
        latest = min(latest, shared_follow_up(y, splits))
    usual = min(default_horizon(y), rounded_down(latest))
    times = round_times(_unit_from_zero(y), usual, latest)
    return usual if times is None else float(times[-1])


def _default_taus(y: Outcome, horizon: float) -> Floats:
    times = round_times_to(_unit_from_zero(y), horizon)
    return default_taus(y, horizon) if times is None else times


def _unit_from_zero(y: Outcome) -> str | None:
    """On a scale such as age, which starts late, no duration is round."""
    return y.unit if y.origin == 0 else None


def _pooling_notes(cohort: Cohort) -> list[str]:
    clinical = cohort.features.drop(columns=[*cohort.omics, HISTORY], errors="ignore")
    subjects = subject_codes(len(cohort), cohort.groups)
    categories = clinical.columns[~holds_numbers(clinical)]
    pooled = [name for name in categories if RARE in pooled_labels(clinical[name], subjects).categories]
    return [f"Labels of fewer than {FEWEST_SUBJECTS} subjects are pooled, in: {listed(pooled, 30)}."] if pooled else []
