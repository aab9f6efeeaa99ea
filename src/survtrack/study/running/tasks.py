"""One candidate on one split. A task reads its arguments, returns its result, and writes nothing."""

import time
import traceback
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from survtrack.compose.pipeline import Pipeline
from survtrack.core import cache
from survtrack.core.errors import InputError, plain_interrupts
from survtrack.core.splits import Split
from survtrack.core.stored import Storable
from survtrack.core.tables import Records
from survtrack.core.training import relative
from survtrack.metrics.curves import Curves
from survtrack.metrics.predictions import Predictions
from survtrack.metrics.scorer import Scores
from survtrack.study.design.candidates import Candidate
from survtrack.study.design.hidden_outcomes import final_split, unlabeled_table
from survtrack.study.design.plan import Plan
from survtrack.study.design.provenance import TASK_SOURCE
from survtrack.study.running.elsewhere import read_predictions
from survtrack.study.running.search import SearchResult, search
from survtrack.study.running.trial_scorer import TrialScorer


@dataclass(frozen=True, eq=False)
class Task:
    """With no split, the task tunes and fits on all rows, and its result carries the model."""

    candidate: Candidate
    split: Split | None

    @property
    def place(self) -> str:
        return "all rows" if self.split is None else f"repeat {self.split.repeat} fold {self.split.fold}"

    @property
    def file_name(self) -> str:
        return self.file_name_under(self.candidate.fingerprint)

    def file_name_under(self, settings_hash: str) -> str:
        return f"{self.candidate.label}.{self.place.replace(' ', '-')}.{settings_hash}.npz"


@dataclass(frozen=True, eq=False)
class TaskResult(Storable):
    search: SearchResult
    seconds: float
    finished: float
    predictions: Predictions
    scores: Scores
    records: Records
    model: Pipeline | None = None


@dataclass(frozen=True)
class TaskFailure:
    message: str
    details: str


def run_task(plan: Plan, task: Task, cache_folder: Path | None) -> TaskResult | TaskFailure:
    if plan.source != TASK_SOURCE:
        raise InputError(
            "A worker has other survtrack code than the process that started the study. Install the same on every "
            "worker, change none of it during the run, and run the command again."
        )
    if task.candidate.own_code and not task.candidate.own_code.is_what_runs_here():
        raise InputError(
            f"A worker has other code for {task.candidate.label!r} than the study started with. Put the same files and "
            "libraries on every worker, change none during the run, and run the command again."
        )
    try:
        # One thread everywhere gives the same numbers for any number of workers.
        with plain_interrupts(), cache.reading_from(cache_folder), threadpool_limits(1):
            return _evaluate(plan, task)
    except Exception as error:
        return TaskFailure(f"{task.place}: {type(error).__name__}: {error}", traceback.format_exc())


def fit_task(plan: Plan, task: Task, params: dict[str, object]) -> Pipeline:
    """The task's pipeline, fitted on its training rows. The same `params` give the same model again."""
    cohort = plan.cohort
    split = _split(plan, task)
    rows = split.train
    unlabeled = unlabeled_table(task.candidate, cohort, split)
    if task.split is None:
        params = {**task.candidate.pipeline.model.final_params, **params}
    pipeline = task.candidate.configured(params, _seed(plan, task))
    weights = relative(cohort.weights_of(rows))
    return pipeline.fit(cohort.features.iloc[rows], cohort.outcome[rows], cohort.groups_of(rows), weights, unlabeled)


def _evaluate(plan: Plan, task: Task) -> TaskResult:
    started = time.time()
    if task.split and (file := task.candidate.predictions_file):
        given = read_predictions(file, plan, task.split)
        scores = plan.scorer_of(task.split).scores(task.split.test, given)
        return TaskResult(SearchResult(plan.lead_metric, {}, []), 0.0, time.time(), given, scores, {})
    timeline = plan.timeline
    config = plan.config
    cohort = plan.cohort
    split = _split(plan, task)
    seed = _seed(plan, task)
    unlabeled = unlabeled_table(task.candidate, cohort, split)
    inner = TrialScorer(
        task.candidate, cohort, split.train, timeline, config.inner_folds, seed, config.inner_holdout, unlabeled
    )
    found = search(inner, config.sampler)
    model = fit_task(plan, task, found.params)
    if task.split is None:
        nothing = Predictions(np.empty(0), Curves(*np.empty((2, 0))), *np.empty((2, 0)))
        return TaskResult(found, time.time() - started, time.time(), nothing, Scores({}, {}), model.records(), model)
    predicted = model.predictions(model.prepare(cohort.features.iloc[split.test]), timeline)
    if not predicted.are_finite:
        raise ArithmeticError("some predictions are not finite")
    scores = plan.scorer_of(task.split).scores(task.split.test, predicted)
    return TaskResult(found, time.time() - started, time.time(), predicted, scores, model.records())


def _split(plan: Plan, task: Task) -> Split:
    return task.split or final_split(plan.config, plan.cohort)


def _seed(plan: Plan, task: Task) -> int:
    """Shared by all candidates on a split, so that they meet the same inner folds."""
    place = () if task.split is None else (task.split.repeat + 1, task.split.fold)
    return int(np.random.SeedSequence([plan.config.seed, *place]).generate_state(1)[0] >> 1)
