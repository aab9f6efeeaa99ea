"""The Optuna search within one fold's training rows."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from survtrack.core.arrays import Integers
from survtrack.core.space import Dimension, Range
from survtrack.core.splits import Split, holdout, independent_events, k_fold
from survtrack.core.storage import Storable
from survtrack.core.training import Features, TrainingSet
from survtrack.data.cohort import Cohort
from survtrack.metrics.likelihood import likelihood_grid
from survtrack.metrics.scorer import METRICS, Predictions, Scorer, Timeline, lead_metric
from survtrack.study.candidates import Candidate

_RANDOM_TRIALS = 6


@dataclass(frozen=True)
class Trial(Storable):
    """An Optuna trial in storable form. Times are POSIX seconds."""

    params: dict[str, Any]
    distributions: dict[str, str]
    state: str
    value: float | None
    steps: dict[int, float]
    started: float
    ended: float

    def thawed(self) -> FrozenTrial:
        trial = optuna.trial.create_trial(
            state=TrialState[self.state],
            value=self.value,
            params=self.params,
            distributions={k: optuna.distributions.json_to_distribution(v) for k, v in self.distributions.items()},
            intermediate_values=self.steps,
        )
        trial.datetime_start, trial.datetime_complete = map(datetime.fromtimestamp, (self.started, self.ended))
        return trial


@dataclass(frozen=True)
class SearchResult(Storable):
    """`params` is empty where nothing was searched or no trial finished, and the defaults then stand."""

    metric: str
    params: dict[str, Any]
    trials: list[Trial]


class InnerFolds:
    """Scores settings by cross-validation within `rows`, or on one held-out `share` of them.

    Each inner fold is prepared once, for all trials.
    """

    def __init__(
        self,
        candidate: Candidate,
        cohort: Cohort,
        rows: Integers,
        timeline: Timeline,
        folds: int,
        seed: int,
        share: float | None = None,
    ) -> None:
        self.candidate, self.seed = candidate, seed
        self.table, self.y = cohort.features.iloc[rows], cohort.outcome[rows]
        self.groups = None if cohort.groups is None else cohort.groups[rows]
        self.metric = lead_metric(self.y)
        # The study's own grid was placed with the test rows' outcomes, so the search gets another.
        self.scorer = Scorer(self.y, replace(timeline, likelihood_grid=likelihood_grid(self.y)))
        folds = min(folds, independent_events(self.y, self.groups))
        self.splits = k_fold(self.y, self.groups, folds, seed) if folds > 1 else []
        if share and self.splits:
            self.splits = [holdout(self.y, self.groups, max(share, 1 / len(self.y)), seed)]
        self._prepared: dict[tuple[int, str], tuple[TrainingSet, Features]] = {}

    def scores(self, params: dict[str, Any]) -> Iterator[float]:
        pipeline = self.candidate.configured(params | self.candidate.shortcuts, self.seed)
        for split in self.splits:
            training, held_out = self._prepare(split, params)
            survival = pipeline.fit_prepared(training).survival(held_out, self.scorer.timeline.times)
            predicted = Predictions(risk=np.empty(0), survival=survival, rmst=np.empty(0))
            yield self.scorer.scores(split.test, predicted, [self.metric]).values[self.metric]

    def _prepare(self, split: Split, params: dict[str, Any]) -> tuple[TrainingSet, Features]:
        settings = {name: value for name, value in params.items() if name.startswith("preparer__")}
        key = (split.fold, repr(settings))
        if key not in self._prepared:
            preparer = self.candidate.configured(settings, self.seed).new_preparer()
            features = preparer.fit(self.table.iloc[split.train]).transform(self.table)
            everyone = TrainingSet(features, self.y, np.ones(len(self.y)), self.groups)
            self._prepared[key] = everyone[split.train], features[split.test]
        return self._prepared[key]


def search(inner: InnerFolds, sampler: str = "tpe") -> SearchResult:
    """The defaults go first. A trial stops after any inner fold that leaves it behind the median."""
    candidate = inner.candidate
    if not candidate.trials or not inner.splits:
        return SearchResult(inner.metric, {}, [])
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        direction=direction(inner.metric),
        sampler=optuna.samplers.RandomSampler(inner.seed)
        if sampler == "random"
        else optuna.samplers.TPESampler(seed=inner.seed, n_startup_trials=_RANDOM_TRIALS),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=_RANDOM_TRIALS),
    )
    distributions = {name: _distribution(values) for name, values in candidate.space.items()}
    known: dict[str, list[float]] = {}
    for _ in range(_enqueue(study, candidate)):
        trial = study.ask(distributions)
        params = _values(trial.params, candidate.space)
        scores: list[float] = []
        for score in known.get(repr(params)) or inner.scores(params):
            scores.append(score)
            trial.report(float(np.mean(scores)), len(scores))
            if len(scores) < len(inner.splits) and trial.should_prune():
                break
        if not np.isfinite(scores).all():
            study.tell(trial, state=TrialState.FAIL)
        elif len(scores) < len(inner.splits):
            study.tell(trial, state=TrialState.PRUNED)
        else:
            known[repr(params)] = scores
            study.tell(trial, float(np.mean(scores)))
    best = _values(study.best_params, candidate.space) if known else {}
    return SearchResult(inner.metric, best, [_frozen(trial) for trial in study.trials])


def direction(metric: str) -> Literal["maximize", "minimize"]:
    return "maximize" if METRICS[metric].higher_is_better else "minimize"


def _enqueue(study: optuna.Study, candidate: Candidate) -> int:
    """Queue the defaults, or every combination if the budget covers them all. Returns the number of trials."""
    choices = {name: values for name, values in candidate.space.items() if isinstance(values, list)}
    if len(choices) == len(candidate.space) and math.prod(map(len, choices.values())) <= candidate.trials:
        for combination in itertools.product(*choices.values()):
            study.enqueue_trial(dict(zip(choices, map(_shown, combination), strict=True)))
        return len(study.trials)
    defaults = candidate.params
    study.enqueue_trial(
        {k: _shown(defaults[k]) for k, values in candidate.space.items() if _holds(values, defaults[k])}
    )
    return candidate.trials


def _holds(dimension: Dimension, value: Any) -> bool:
    if isinstance(dimension, Range):
        return isinstance(value, int | float) and dimension.low <= value <= dimension.high
    return value in dimension


def _shown(value: Any) -> Any:
    """Optuna stores only scalars, so layer sizes and the like go by their text."""
    return str(list(value)) if isinstance(value, tuple | list) else value


def _values(shown: dict[str, Any], space: dict[str, Dimension]) -> dict[str, Any]:
    return {
        name: shown[name] if isinstance(values, Range) else next(v for v in values if _shown(v) == shown[name])
        for name, values in space.items()
    }


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, list):
        return CategoricalDistribution([_shown(value) for value in dimension])
    if isinstance(dimension.low, int) and isinstance(dimension.high, int):
        return IntDistribution(dimension.low, dimension.high, log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)


def _frozen(trial: FrozenTrial) -> Trial:
    started, ended = ((time or datetime.now()).timestamp() for time in (trial.datetime_start, trial.datetime_complete))
    distributions = {name: optuna.distributions.distribution_to_json(d) for name, d in trial.distributions.items()}
    return Trial(trial.params, distributions, trial.state.name, trial.value, trial.intermediate_values, started, ended)
