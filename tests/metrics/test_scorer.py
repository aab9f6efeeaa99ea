import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sksurv.metrics import cumulative_dynamic_auc, integrated_brier_score
from sksurv.util import Surv

from survtrack import Outcome, make_model
from survtrack.metrics.auc import aucs
from survtrack.metrics.binned_outcome import BinnedOutcome, likelihood_grid
from survtrack.metrics.brier import brier_scores
from survtrack.metrics.curves import Curves
from survtrack.metrics.predictions import Part, Predictions, Timeline
from survtrack.metrics.scorer import METRICS, Scorer
from survtrack.metrics.status import status_at
from tests.helpers import censor, simulate


def exponential(hazard, timeline):
    rmst = -np.expm1(-np.outer(hazard, timeline.taus)) / hazard[:, None]
    return Predictions(hazard, Curves(timeline.times, np.exp(-np.outer(hazard, timeline.times))), timeline.taus, rmst)


def scorer_for(y, horizon=2.0):
    return Scorer(y, Timeline(horizon, np.array([horizon / 2, horizon]), likelihood_grid(y)))


def test_ibs_and_auc_equal_scikit_survival():
    X, y = simulate(400)
    scorer, hazard = scorer_for(y), np.exp(X["marker"].to_numpy())
    times, structured = scorer.timeline.brier_times, Surv.from_arrays(y.event, y.left)
    survival = np.exp(-np.outer(hazard, times))
    everyone = scorer.scores(np.arange(400), exponential(hazard, scorer.timeline)).values
    assert everyone["auc"] == pytest.approx(cumulative_dynamic_auc(structured, structured, hazard, times)[1], abs=1e-9)
    fold = np.arange(200)
    ours = scorer.scores(fold, exponential(hazard[fold], scorer.timeline)).values
    assert ours["ibs"] == pytest.approx(integrated_brier_score(structured, structured[fold], survival[fold], times))


@pytest.mark.parametrize("kind", ["right", "interval"])
def test_brier_and_auc_estimate_their_uncensored_values(kind):
    rng = np.random.default_rng(0)
    hazard = 0.5 * rng.lognormal(size=20000)
    true_times, times = rng.exponential(1 / hazard), np.array([1.0, 2.5])
    survival, alive = np.exp(-np.outer(hazard, times)), true_times[:, None] > times
    status = status_at(censor(true_times, kind, rng), times)
    np.testing.assert_allclose(brier_scores(status, survival), np.square(alive - survival).mean(axis=0), atol=0.006)
    np.testing.assert_allclose(aucs(status, -survival), [roc_auc_score(~a, hazard) for a in alive.T], atol=0.012)


def test_outcome_probabilities_by_hand():
    y = Outcome.interval([0, 1, 3, 0, 3, 3], [0, 1, np.inf, 3, 4, np.inf], entry=[0, 0, 0, 0, 0, 2])
    curves = np.tile([1, 0.6, 0.2], (6, 1))
    np.testing.assert_allclose(
        BinnedOutcome.of(y, np.array([0.0, 2, 4])).probabilities(Curves(np.array([0.0, 2, 4]), curves)),
        [0.4, 0.4, 0.4, 0.6, 0.2, 2 / 3],
    )


@pytest.mark.parametrize("kind", ["right", "interval", "mixed"])
def test_the_true_model_beats_miscalibrated_ones(kind):
    rng = np.random.default_rng(1)
    hazard = 0.5 * rng.lognormal(size=3000)
    scorer, rows = scorer_for(censor(rng.exponential(1 / hazard), kind, rng)), np.arange(3000)
    true, *wrong = (scorer.scores(rows, exponential(hazard * k, scorer.timeline)).values for k in (1, 0.7, 1.4))
    for other in wrong:
        assert true["log_likelihood"] > other["log_likelihood"]
        assert true["ibs"] < other["ibs"]
        assert true["mse"] < other["mse"]


def test_impossible_rows_are_floored_and_counted():
    y = simulate(100)[1]
    scorer = scorer_for(y)
    immortal = scorer.scores(np.arange(100), exponential(np.full(100, 1e-12), scorer.timeline)).values
    is_counted = y.right <= scorer.timeline.likelihood_grid[-1]
    assert immortal["floored_rows"] == is_counted.sum()
    assert immortal["log_likelihood"] == pytest.approx(is_counted.mean() * np.log(1e-6))


def test_a_fold_whose_one_event_is_last_has_no_c_but_has_the_rest():
    scorer = scorer_for(Outcome.right_censored([1, 2, 3, 4, 5, 6, 9], [0, 0, 1, 1, 0, 0, 1]), horizon=6)
    scores = scorer.scores(np.array([0, 1, 6]), exponential(np.array([0.1, 0.2, 0.3]), scorer.timeline))
    assert np.isnan(scores.values["c_index"])
    assert "no pair" in scores.reasons["c_index"]
    assert np.isfinite([scores.values[name] for name in ("ibs", "log_likelihood", "mse")]).all()


def test_scores_that_ignore_delayed_entry_refuse_it_by_name():
    X, y = simulate(100)
    scorer = scorer_for(Outcome.interval(y.left, y.right, y.left / 3))
    reasons = scorer.scores(np.arange(100), exponential(np.exp(X["marker"].to_numpy()), scorer.timeline)).reasons
    assert set(reasons) == {"uno_c", "auc", "ibs", "mae", "mse"}
    assert all("delayed entry" in reason for reason in reasons.values())


def test_predictions_give_only_the_times_that_they_hold():
    predicted = exponential(np.array([0.5, 2.0]), scorer_for(simulate(50)[1]).timeline)
    stored = Predictions.from_frame(predicted.to_frame())
    np.testing.assert_array_equal(stored.spared_at(predicted.curves.times[::-1]), predicted.curves.survival[:, ::-1])
    for time in (1.0001, 99):
        with pytest.raises(KeyError, match="nothing was predicted"):
            predicted.spared_at([time])


@pytest.mark.parametrize("name", METRICS)
def test_a_metric_reads_only_what_it_says_that_it_needs(name):
    X, y = simulate(100)
    model, scorer, rows = make_model("cox").fit(X, y), scorer_for(y), np.arange(100)
    whole, needed = (
        model.predictions(model.prepare(X), scorer.timeline, parts) for parts in (Part, [METRICS[name].needs])
    )
    assert scorer.scores(rows, needed, [name]).values == scorer.scores(rows, whole, [name]).values
