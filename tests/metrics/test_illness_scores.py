from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import survtrack as st
from survtrack.cohort.cohort import Cohort
from survtrack.core.times.horizons import default_taus
from survtrack.metrics.binned_outcome import BinnedOutcome, likelihood_grid
from survtrack.metrics.curves import Curves
from survtrack.metrics.predictions import Predictions, SinceEntry, Timeline
from survtrack.metrics.scorer import Scorer
from survtrack.metrics.status import status_at, status_since_entry
from survtrack.stats.illness.baselines import shapes_for
from survtrack.stats.illness.likelihood import IllnessLikelihood
from tests.illness_helpers import simulate_illness, true_illness_curves, true_illness_risk

BOTH_CLOCKS = pytest.mark.parametrize("entry", [False, True])


def _scorer(y):
    return Scorer(y, Timeline(9.0, default_taus(y, 9.0), likelihood_grid(y), SinceEntry.of(y)))


@BOTH_CLOCKS
def test_under_constant_hazards_the_binned_likelihood_is_the_exact_one(entry):
    X, y = simulate_illness(200, entry=entry)
    y = replace(y, left=np.where(np.arange(200) % 5, y.left, y.undiagnosed_until))
    ones = np.ones(200)
    exact = IllnessLikelihood(X.to_numpy(), y, ones, shapes_for(y, ones))
    at = np.append(np.linspace(-0.4, 0.4, 9), exact.start[9:])
    grid = np.linspace(y.origin, y.follow_up, 7)
    hazards = np.array([exact.transitions(at).cumulative_hazard(k, X.to_numpy(), grid) for k in range(3)])
    chances = BinnedOutcome.of(y, grid).probabilities(Curves.of_transitions(hazards, grid, grid))
    windows = (1 * y.died + y.exact) * np.log(np.ptp(grid) / 16)
    np.testing.assert_allclose(np.log(chances), exact.of_each(at) + windows, atol=1e-6)


@BOTH_CLOCKS
def test_the_likelihood_is_best_at_the_true_level_of_each_hazard(entry):
    X, y = simulate_illness(30_000, entry=entry)
    grid = likelihood_grid(y)
    binned = BinnedOutcome.of(y, grid)
    true = true_illness_curves(X.iloc[:, :2].round(1).drop_duplicates(), grid)
    true = true[X.iloc[:, :2].round(1).groupby(["x0", "x1"], sort=False).ngroup().to_numpy()]
    rises = np.diff(true.incidences)
    steps = rises / rises.sum(axis=1, keepdims=True) * -np.diff(np.log(true.survival + 1e-300))[:, None]
    steps = np.array([steps[:, 0], steps[:, 1], np.diff(true.after_onset)])
    hazards = np.pad(steps.cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))

    def score(factors):
        chances = binned.probabilities(Curves.of_transitions(hazards * factors[:, None, None], grid, grid))
        return np.log(np.maximum(chances, 1e-6)).mean()

    assert score(np.ones(3)) > max(score(np.exp(step)) for step in 0.1 * np.vstack((np.eye(3), -np.eye(3))))


@BOTH_CLOCKS
def test_noise_gains_nothing_on_any_score(entry):
    gains = []
    for seed in range(8):
        X, y = simulate_illness(1500, seed, entry=entry, effect=0.0)
        scorer = _scorer(y)
        rows = np.arange(500, 1500)
        models = [st.make_model(name).fit(X[:500], y[:500]) for name in ("cox", "km")]
        predicted = [model.predictions(model.prepare(X[500:]), scorer.timeline) for model in models]
        cox, km = (pd.Series(scorer.scores(rows, own).values) for own in predicted)
        gains.append(cox - km)
    mean = pd.DataFrame(gains).mean()
    assert mean["log_likelihood"] < 0 < mean["ibs"]
    assert abs(mean["c_index"]) < 0.03
    assert mean["auc"] < 0.02
    assert mean[["uno_c", "mae", "mse"]].isna().all()


@BOTH_CLOCKS
def test_cases_and_controls_add_up_to_the_true_risk(entry):
    X, y = simulate_illness(6000, entry=entry, effect=0.0)
    status = (status_since_entry if entry else status_at)(y, np.array([11.0]), np.ones(6000))
    curves = true_illness_curves(X[:1], np.linspace(0, 20, 201), effect=0.0)[np.zeros(6000, int)]
    true = 1 - curves.spared_since(y.entries, np.array([11.0])).mean()
    assert status.case.mean() == pytest.approx(true, abs=0.04)
    assert status.case.mean() + status.control.mean() == pytest.approx(1)


def test_anyones_risks_are_scored_and_noise_is_within_its_interval():
    X, y = simulate_illness(2000, gap=1.0)
    times = np.array([4.0, 9.0])
    true = 1 - true_illness_risk(X, times)
    good, noise = (st.score(y, own, times).groupby("metric").last() for own in (true, np.roll(true, 1, axis=0)))
    assert set(good.index) == {"c_index", "auc", "ibs", "brier", "scaled_brier"}
    assert good.low["auc"] > 0.6
    assert good.low["scaled_brier"] > 0 > noise.value["scaled_brier"]
    ranking = noise.loc[["c_index", "auc"]]
    assert (abs(ranking.value - 0.5) < ranking.high - ranking.low).all()


def test_a_study_tunes_and_ranks_by_the_likelihood(tmp_path):
    X, y = simulate_illness(400, entry=True, effect=1.5)
    settings = {"models": ["km", "cox"], "folds": 2, "trials": 2, "jobs": 1, "tracking": {"enabled": False}}
    result = st.run_study(settings, tmp_path / "study", cohort=Cohort(np.arange(400).astype(str), X, y), progress=False)
    assert result.means.index.tolist() == ["cox", "km"]
    assert result.means["log_likelihood"].is_monotonic_decreasing
    curves = Predictions.from_frame(pd.read_parquet(tmp_path / "study" / "predictions.parquet")).curves
    assert curves.after_onset.shape == curves.survival.shape
