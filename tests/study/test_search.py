from collections import Counter

import numpy as np
import optuna
import pytest

from survtrack.cohort.cohort import Cohort
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from survtrack.study.running.pruning import RunningMeanPruner
from survtrack.study.running.search import search
from survtrack.study.running.trial_scorer import TrialScorer
from tests.helpers import simulate


def inner_folds(model, trials, share=None, **settings):
    config = load_config({"models": model, "trials": trials, "settings": {model: settings}})
    plan = make_plan(config, Cohort(np.arange(150).astype(str), *simulate(150)))
    return TrialScorer(plan.candidates[-1], plan.cohort, np.arange(150), plan.timeline, 2, 0, share)


def test_halving_narrows_the_grid_keeps_the_defaults_and_scores_the_winner_in_full():
    space = {"loss": ["likelihood"], "hidden_layer_sizes": [[64, 32]]}
    space |= {"weight_decay": [0.01, 0.1, 1], "learning_rate": [0.01, 0.003, 1e-6]}
    found = search(inner_folds("dnn", 9, search=space))
    reached = Counter(step for trial in found.trials for step in trial.steps)
    assert reached[1] == 9
    assert 2 <= reached[3] <= reached[2] <= 4
    assert found.trials[0].state == "COMPLETE"
    assert {trial.state for trial in found.trials if trial.params["learning_rate"] == 1e-6} == {"PRUNED"}
    fresh = inner_folds("dnn", 9, search=space)
    in_full = np.mean([fresh.score(found.params, split) for split in fresh.splits])
    assert in_full == min(trial.value for trial in found.trials if trial.state == "COMPLETE")


def test_a_wider_network_goes_on_only_if_it_leads_clearly(monkeypatch):
    def winner(lead):
        space = {"loss": ["likelihood"], "hidden_layer_sizes": [[64, 32], [256, 128]], "weight_decay": [0.01, 0.1]}
        inner = inner_folds("dnn", 4, search=space)
        monkeypatch.setattr(inner, "score", lambda params, *_: 0.2 - lead * (params["hidden_layer_sizes"][0] > 64))
        return search(inner).params["hidden_layer_sizes"]

    assert winner(0.0003) == (64, 32)
    assert winner(0.003) == (256, 128)


def test_a_fit_that_its_budget_cut_short_is_run_again():
    inner, slow = inner_folds("dnn", 1), {"learning_rate": 0.001}
    assert inner.score(slow, inner.splits[0], {"max_epochs": 4}) > inner.score(slow, inner.splits[0])


def test_random_search_ignores_the_scores_and_tpe_does_not():
    def tried(sampler, share):
        inner = inner_folds("cox", 12, share, search={"alpha": {"low": 0.1, "high": 1000, "log": True}})
        assert len(inner.splits) == (1 if share else 2)
        return [trial.params for trial in search(inner, sampler).trials]

    assert tried("random", None) == tried("random", 0.1)
    assert tried("tpe", None) != tried("tpe", 0.1)


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_a_trial_is_pruned_on_its_running_mean_and_not_its_best_fold(direction, sign):
    study = optuna.create_study(direction=direction, pruner=RunningMeanPruner(1))
    verdicts = []
    for means in ([1.0, 2.0], [0.5, 3.0]):
        trial = study.ask()
        for step, mean in enumerate(means, start=1):
            trial.report(sign * mean, step)
            verdicts.append(trial.should_prune())
        study.tell(trial, sign * means[-1])
    assert verdicts == [False, False, False, True]
