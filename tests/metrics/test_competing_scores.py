import numpy as np
import pandas as pd
import pytest

import survtrack as st
from survtrack.metrics.binned_outcome import likelihood_grid
from survtrack.metrics.curves import Curves
from survtrack.metrics.predictions import Predictions, SinceEntry, Timeline
from survtrack.metrics.scorer import METRICS, Scorer
from tests.helpers import simulate_causes, true_incidences


def timeline_of(y):
    return Timeline(2.0, np.array([1.0, 2.0]), likelihood_grid(y), SinceEntry.of(y))


def predictions(hazards, timeline):
    fine = np.linspace(0, 1, 201)
    lost = [np.trapezoid(true_incidences(hazards, tau * fine)[:, 0], tau * fine) for tau in timeline.taus]
    curves = Curves.of_causes(timeline.times, true_incidences(hazards, timeline.times))
    return Predictions(
        true_incidences(hazards, [2])[:, 0, 0], curves, timeline.taus, timeline.taus - np.transpose(lost)
    )


@pytest.mark.parametrize("cohort", ["melanoma", "mgus2"])
def test_scores_and_errors_equal_risk_regression(real_data, cohort):
    folder = real_data.parent / "reference" / "competing"
    table, theirs = (pd.read_csv(folder / f"{cohort}_{name}.csv") for name in ("score_input", "scores"))
    theirs = theirs.query("censoring == 'km' and not conservative and model == 'full'")
    times = theirs["time"].unique()
    y = st.Outcome.competing_risks(table["time"], table["status"])
    ours = st.score(y, 1 - table[[f"full_{time}" for time in times]].clip(upper=1), times).dropna(subset="time")
    for metric in ("AUC", "Brier"):
        own, other = ours[ours["metric"] == metric.lower()], theirs[theirs["metric"] == metric]
        np.testing.assert_allclose(own["value"], other["value"], atol=1e-8)
        np.testing.assert_allclose((own["high"] - own["low"]) / 2 / 1.965, other["se"], rtol=0.015)


def test_uno_c_equals_pec_on_melanoma(real_data):
    table = pd.read_csv(real_data.parent / "reference/competing/melanoma_score_input.csv")
    y = st.Outcome.competing_risks(table["time"], table["status"])
    found = [st.uno_concordance(y, table[column], 1000) for column in ("full_1000", "small_1000")]
    np.testing.assert_allclose(found, [0.790241166015, 0.622779133227], atol=1e-9)


def test_harrell_c_equals_counting_the_pairs():
    X, y, _ = simulate_causes(150)
    y, risk = st.Outcome.competing_risks(y.left.round(1), y.event + 2 * y.competing), X["marker"].round().to_numpy()
    outlasts = (y.left > y.left[:, None]) | ((y.left == y.left[:, None]) & ~y.event)
    is_pair = y.event[:, None] & (outlasts | y.had_competing)
    assert st.concordance(y, risk) == pytest.approx(((np.sign(risk[:, None] - risk) + 1) / 2)[is_pair].mean())


@pytest.mark.parametrize("name", ["c_index", "uno_c", "auc", "ibs", "log_likelihood"])
def test_influence_is_the_derivative_by_a_subjects_weight(name):
    _, y, hazards = simulate_causes(300)
    rng, timeline, rows = np.random.default_rng(0), timeline_of(y), np.arange(100, 250)
    weights, direction, predicted = rng.uniform(0.5, 2, 300), rng.normal(size=300), predictions(hazards, timeline)
    before, after = (
        METRICS[name].compute(Scorer(y, timeline, None, weights * np.exp(step * direction)), rows, predicted[rows])
        for step in (0, 1e-6)
    )
    influence = before.influence()
    slope = (after.value - before.value) / 1e-6
    assert influence @ direction == pytest.approx(slope, abs=0.01 * np.linalg.norm(influence))


@pytest.mark.parametrize("has_entry", [False, True])
def test_the_true_model_beats_one_that_ignores_death(has_entry):
    _, y, hazards = simulate_causes(4000, has_entry=has_entry)
    timeline = timeline_of(y)
    true, wrong = (
        Scorer(y, timeline).scores(np.arange(4000), predictions(hazards * [1, share], timeline)).values
        for share in (1, 0.3)
    )
    for name in ("ibs", "log_likelihood", "auc", "c_index", *([] if has_entry else ["mse"])):
        assert METRICS[name].sign * (true[name] - wrong[name]) > 0


def test_noise_scores_one_half():
    X, y, _ = simulate_causes(20000)
    np.testing.assert_allclose(st.score(y, X["noise"])["value"], 0.5, atol=0.015)
