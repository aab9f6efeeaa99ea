"""No look ahead, no credit for noise or for knowing the time, and a known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sksurv.metrics import brier_score, cumulative_dynamic_auc
from sksurv.util import Surv

import survtrack as st
from survtrack.cohort.simulation.config import SimulationConfig
from survtrack.cohort.simulation.markers import simulate_markers
from survtrack.metrics.auc import auc_at
from survtrack.metrics.brier import brier_at
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from survtrack.study.results.comparison import Comparison
from survtrack.study.running.tasks import Task, fit_task, run_task

TIMES = {"visit_time": "year", "landmarks": [1, 2, 3], "window": 2}


def planned(cohort, **settings):
    return make_plan(load_config({"models": "cox", "trials": 0, "folds": 2} | settings), cohort)


def held_out(plan, label):
    candidate = next(each for each in plan.candidates if each.label == label)
    return [run_task(plan, Task(candidate, split), None) for split in plan.splits]


def simulated(n, seed, **design):
    return simulate_markers(SimulationConfig(experiment="visits", subjects=n, features=3, **design), seed)


@pytest.mark.parametrize("label", ["cox", "last_value", "baseline_only"])
def test_no_visit_after_a_landmark_changes_a_prediction_at_it(tables, read, label):
    subjects, visits = tables()
    plan = planned(read(subjects, visits, **TIMES))
    test = plan.splits[0].test
    before = held_out(plan, label)[0].predictions.curves.survival
    for landmark in TIMES["landmarks"]:
        # Training subjects' visits before the last landmark are rows to learn from, so those stay.
        is_later = (visits["year"] > 3) | (visits["id"].isin(plan.cohort.ids[test]) & (visits["year"] > landmark))
        altered = visits[is_later].assign(marker=lambda own: -own["marker"].fillna(7), grade="other")
        changed = pd.concat([visits[~is_later], altered.iloc[::2], altered.iloc[::3].assign(year=landmark + 2.01)])
        changed = changed[changed["year"] < changed["id"].map(subjects.set_index("id")["time"])]
        after = held_out(planned(read(subjects, changed, **TIMES)), label)[0].predictions.curves.survival
        is_earlier = plan.cohort.landmarks[test] <= landmark
        np.testing.assert_array_equal(after[is_earlier], before[is_earlier])
        assert np.array_equal(after, before) == (landmark == 3 or label == "baseline_only")


def test_markers_of_pure_noise_score_a_half_at_every_landmark(read):
    """The hazard falls steeply with time, so an AUC of all rows together is far above a half."""
    rng = np.random.default_rng(0)
    n = 3000
    onset = np.where(rng.random(n) < 0.6, rng.uniform(1, 2, n), rng.exponential(12, n))
    subjects = pd.DataFrame({"id": range(n), "time": np.minimum(onset, 6), "event": (onset < 6) * 1})
    visits = subjects[["id"]].merge(pd.DataFrame({"year": [0, 0.9, 1.8, 2.9]}), "cross")
    visits[["a", "b"]] = rng.normal(size=(n, 2)).repeat(4, axis=0) + rng.normal(size=(len(visits), 2))
    plan = planned(read(subjects, visits, **TIMES))
    results = held_out(plan, "cox")
    comparison = Comparison(plan, {"cox": results})
    aucs = comparison.by_time().query("metric == 'auc' and time == 2")
    assert aucs["landmark"].tolist() == [1, 2, 3]
    standard_errors = (aucs["high"] - aucs["low"]) / 4
    assert (abs(aucs["value"] - 0.5) < 3 * standard_errors).all()
    assert standard_errors.max() < 0.035
    assert comparison.scores["cox"]["auc"].estimate.mean == pytest.approx(0.5, abs=0.04)
    pooled = auc_at(2).compute(plan.scorer, plan.splits[0].test, results[0].predictions)
    assert pooled.value > 0.7


def test_each_landmark_has_its_own_censoring_weights():
    plan = planned(simulated(400, 0))
    cohort = plan.cohort
    model = fit_task(plan, Task(plan.candidates[1], None), {})
    predicted = model.predictions(model.prepare(cohort.features), plan.timeline)
    time = 1.0
    aucs, briers = [], []
    for landmark in np.unique(cohort.landmarks):
        own = cohort.landmarks == landmark
        y = Surv.from_arrays(cohort.outcome.event[own], cohort.outcome.left[own])
        survival = predicted[own].spared_at([time])
        aucs.append(cumulative_dynamic_auc(y, y, -survival[:, 0], time)[1])
        briers.append(brier_score(y, y, survival, time)[1][0])
    for metric, expected in ((auc_at(time), aucs), (brier_at(time), briers)):
        assert plan.scorer.measure(metric, np.arange(len(cohort)), predicted).value == pytest.approx(np.mean(expected))


def test_the_simulated_risks_come_true():
    cohort = simulated(20_000, 0)
    # Nobody is censored within this landmark's window.
    own = cohort.landmarks == 2
    for risk in (cohort.true_risk(2)[own], cohort.knowable_risk(2)[own]):
        fifths = pd.DataFrame({"surprise": cohort.outcome.event[own] - risk, "variance": risk * (1 - risk)})
        sums = fifths.groupby(pd.qcut(risk, 5)).sum()
        assert stats.chi2.sf((sums["surprise"] ** 2 / sums["variance"]).sum(), 5) > 0.001
    assert cohort.true_rmst(np.array([2.0]))[own].mean() == pytest.approx(cohort.outcome.left[own].mean(), abs=0.01)


def test_the_history_closes_half_the_gap_from_the_last_value_to_the_true_risk_given_the_visits():
    plan = planned(simulated(1000, 1))
    new = simulated(3000, 2)
    truth = new.knowable_risk(2)
    errors = {}
    for candidate in plan.candidates:
        risk = fit_task(plan, Task(candidate, None), {}).predict_incidence(new.features, [2])[:, 0]
        errors[candidate.label] = np.mean((risk - truth) ** 2)
    assert errors["cox"] < errors["last_value"] / 2
    assert errors["last_value"] < errors["baseline_only"]


def test_the_baseline_only_model_is_always_there():
    plan = planned(simulated(200, 0), models="rsf")
    assert [each.label for each in plan.candidates] == ["km", "cox", "baseline_only", "last_value", "rsf"]
    model = fit_task(plan, Task(plan.candidates[2], None), {})
    assert model.inputs() == ["risk_factor", "x1 at baseline", "x2 at baseline", "x3 at baseline", "landmark"]
    with pytest.raises(st.InputError, match="with --given"):
        model.predict(plan.cohort.at_baseline.features)
