"""The Optuna search within one fold's training rows."""

import math
import time
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

import numpy as np
import optuna
from optuna.samplers import RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState

from survtrack.core.stored import Storable
from survtrack.metrics.scorer import METRICS
from survtrack.study.running.optuna_space import as_scalar, distribution, enqueue, real_values
from survtrack.study.running.pruning import RunningMeanPruner
from survtrack.study.running.trial_scorer import TrialScorer

_RANDOM_TRIALS = 6
_CUT = 4
# As a share of the score. It decides who goes on to the next rung, and never the winner.
_HANDICAP_PER_DOUBLING = 0.004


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


def search(inner: TrialScorer, sampler: str = "tpe") -> SearchResult:
    """The defaults go first. A model with rungs is searched by successive halving, and any other fold by fold."""
    candidate = inner.candidate
    if not candidate.trials or not inner.splits:
        return SearchResult(inner.metric, {}, [])
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    tpe = TPESampler(seed=inner.seed, n_startup_trials=_RANDOM_TRIALS)
    study = optuna.create_study(
        direction=direction(inner.metric),
        sampler=RandomSampler(inner.seed) if sampler == "random" else tpe,
        pruner=RunningMeanPruner(_RANDOM_TRIALS),
    )
    distributions = {name: distribution(values) for name, values in candidate.space.items()}
    count = enqueue(study, candidate)
    # Fewer trials need fewer cuts, so they start on a higher rung.
    rungs = candidate.rungs[-max(round(math.log(count, _CUT)), 1) :]
    for _ in range(count):
        trial = study.ask(distributions)
        params = real_values(trial.params, candidate.space)
        value = _on_first_rung(inner, trial, params, rungs[0]) if rungs else _fold_by_fold(inner, trial, params)
        if value is None or not np.isfinite(value):
            study.tell(trial, state=TrialState.PRUNED if value is None else TrialState.FAIL)
        else:
            study.tell(trial, _handicapped(value, params, inner.metric) if rungs else value)
    trials = [_frozen(trial) for trial in study.trials]
    trials = _halved(inner, trials, rungs[1:]) if rungs else trials
    ranked = _best_first(trials, inner.metric)
    return SearchResult(inner.metric, real_values(trials[ranked[0]].params, candidate.space) if ranked else {}, trials)


def _fold_by_fold(inner: TrialScorer, trial: optuna.Trial, params: dict[str, Any]) -> float | None:
    """None if the trial fell behind the median before its last inner fold."""
    scores = []
    for split in inner.splits:
        scores.append(inner.score(params, split))
        trial.report(float(np.mean(scores)), len(scores))
        if len(scores) < len(inner.splits) and np.isfinite(scores).all() and trial.should_prune():
            return None
    return float(np.mean(scores))


def _on_first_rung(inner: TrialScorer, trial: optuna.Trial, params: dict[str, Any], budget: dict[str, int]) -> float:
    trial.report(value := inner.score(params, inner.splits[0], budget), 1)
    return value


def _halved(inner: TrialScorer, trials: list[Trial], rungs: list[dict[str, int]]) -> list[Trial]:
    """The best quarter go on to a larger budget and one more inner fold. The last rung has no cap, and every fold.

    The defaults always go on, so that a lucky first fold cannot displace them.
    """
    candidate = inner.candidate
    trials = list(trials)
    defaults = {name: as_scalar(value) for name, value in candidate.params.items() if name in candidate.space}
    for step, budget in enumerate([*rungs, None], start=2):
        ranked = _most_promising_first(trials, inner)
        shown = [trials[i].params for i in ranked]
        distinct = [i for place, i in enumerate(ranked) if shown[place] not in shown[:place]]
        kept = distinct[: max(round(len(ranked) / _CUT), 2)] + [i for i in distinct if trials[i].params == defaults]
        for i in ranked:
            if i not in kept:
                trials[i] = replace(trials[i], state="PRUNED", value=None)
                continue
            params = real_values(trials[i].params, candidate.space)
            splits = inner.splits[: step if budget else None]
            value = float(np.mean([inner.score(params, split, budget) for split in splits]))
            trials[i] = replace(trials[i], value=value, steps=trials[i].steps | {step: value}, ended=time.time())
            if not np.isfinite(value):
                trials[i] = replace(trials[i], state="FAIL", value=None)
    return trials


def _most_promising_first(trials: list[Trial], inner: TrialScorer) -> list[int]:
    def judged(trial: Trial) -> Trial:
        params = real_values(trial.params, inner.candidate.space)
        return replace(trial, value=_handicapped(trial.steps[max(trial.steps)], params, inner.metric))

    return _best_first([judged(trial) for trial in trials], inner.metric)


def _handicapped(value: float, params: dict[str, Any], metric: str) -> float:
    """A wider network learns sooner, which a small budget flatters, and costs more. It must lead by more than that."""
    doublings = math.log2(sum(params.get("hidden_layer_sizes", [1])))
    return value - METRICS[metric].sign * abs(value) * _HANDICAP_PER_DOUBLING * doublings


def _best_first(trials: list[Trial], metric: str) -> list[int]:
    sign = -METRICS[metric].sign
    values = {i: sign * t.value for i, t in enumerate(trials) if t.state == "COMPLETE" and t.value is not None}
    return sorted(values, key=values.__getitem__)


def direction(metric: str) -> Literal["maximize", "minimize"]:
    return "maximize" if METRICS[metric].higher_is_better else "minimize"


def _frozen(trial: FrozenTrial) -> Trial:
    started, ended = ((at or datetime.now()).timestamp() for at in (trial.datetime_start, trial.datetime_complete))
    distributions = {name: optuna.distributions.distribution_to_json(d) for name, d in trial.distributions.items()}
    return Trial(trial.params, distributions, trial.state.name, trial.value, trial.intermediate_values, started, ended)
