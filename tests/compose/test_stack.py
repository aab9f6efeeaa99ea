"""`auto`: its weights against known mixtures, and its promises on simulated cohorts."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

from survtrack import Outcome, concordance, make_model, run_study
from survtrack.cohort.cohort import Cohort
from survtrack.compose.stack_weights import HeldOutLikelihood
from survtrack.metrics.binned_outcome import BinnedOutcome
from survtrack.metrics.curves import Curves
from tests.helpers import censor, simulate, small_outcomes

RATES = np.array([0.2, 1.0, 5.0])


def weights_for(y):
    grid = np.linspace(0, 6, 121)
    curves = np.repeat(np.exp(-np.outer(RATES, grid))[:, None], len(y), axis=1)
    binned = BinnedOutcome.of(y, grid)
    chances = np.array(
        [[read(Curves(grid, own)) for own in curves] for read in (binned.probabilities, binned.chances_of_entry)]
    )
    return HeldOutLikelihood(*chances, y.event.sum(), np.ones(len(y))).best_weights()


def weights_of(model):
    table = model.records()["stack_weights"]
    return pd.Series(table["weight"], table["member"])


@pytest.mark.parametrize("has_entry", [False, True])
def test_the_weights_recover_a_known_mixture(has_entry):
    rng, shares = np.random.default_rng(0), [0.2, 0.3, 0.5]
    times = rng.exponential(1 / rng.choice(RATES, 12_000, p=shares))
    entry = np.maximum(rng.uniform(-0.3, 1, 12_000), 0) * has_entry
    times, entry = times[times > entry], entry[times > entry]
    y = Outcome.right_censored(np.minimum(times, 5), times < 5, entry)
    np.testing.assert_allclose(weights_for(y), shares, atol=0.04)


def test_few_events_draw_the_weights_towards_equal():
    times = np.minimum(np.random.default_rng(0).exponential(size=500), 5)
    few, many = (weights_for(Outcome.right_censored(times[:n], np.ones(n))) for n in (5, 500))
    assert few[1] / few[2] < 2 < 20 < many[1] / many[2]


@pytest.mark.parametrize(("signal", "member"), [("dense", "linear"), ("sparse", "sparse_bayes")])
def test_the_member_that_suits_the_signal_weighs_most(signal, member):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 80))
    log_hazard = 0.2 * x.sum(axis=1) if signal == "dense" else x[:, 0] * (1 + x[:, 1])
    model = make_model("auto", random_state=0).fit(x, censor(rng.exponential(np.exp(-log_hazard)), "interval", rng))
    assert weights_of(model).sum() == pytest.approx(1)
    assert weights_of(model)[member] > 0.6


@pytest.mark.parametrize("name", ["auto", "score_test+auto"])
def test_on_noise_it_stays_near_the_marginal_curve_even_behind_a_selector(name):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(400, 1000)), censor(rng.exponential(size=200), "right", rng)
    ours, marginal = (
        make_model(n, random_state=0).fit(x[:200], y).predict_survival(x[200:], [1]) for n in (name, "km")
    )
    assert np.abs(ours - marginal).mean() < 0.04


def test_thousands_of_noise_genes_do_not_drown_the_clinical_columns():
    X, y = simulate(700)
    genes = pd.DataFrame(np.random.default_rng(1).normal(size=(700, 3000))).add_prefix("gene")
    both = X.join(genes)
    model = make_model("auto", preparer__omics=tuple(genes), random_state=0).fit(both[:200], y[:200])
    clinical = make_model("cox").fit(X[:200], y[:200])
    assert concordance(y[200:], model.predict(both[200:])) > clinical.score(X[200:], y[200:]) - 0.01


@settings(max_examples=25, deadline=None)
@given(small_outcomes().filter(lambda y: y.event.any()))
def test_any_small_outcome_gives_valid_curves(y):
    x = np.random.default_rng(0).normal(size=(len(y), 2))
    model = make_model("auto", random_state=0).fit(x, y)
    survival = model.predict_survival(x, np.linspace(0, y.follow_up, 5))
    assert np.isfinite(model.predict(x)).all()
    assert ((survival >= 0) & (survival <= 1)).all()
    assert (np.diff(survival) <= 1e-7).all()


def test_it_imports_no_torch():
    fit = "st.make_model('auto').fit([[i % 7] for i in range(30)], st.Outcome.right_censored(range(30), [1] * 30))"
    subprocess.run(
        [sys.executable, "-c", f"import sys, survtrack as st; {fit}; assert 'torch' not in sys.modules"], check=True
    )


def test_a_study_reports_the_weights():
    X, y = simulate(120, "mixed")
    cohort = Cohort(np.arange(120).astype(str), X.rename(columns={"marker": "<b>marker"}), y)
    result = run_study({"models": "auto", "folds": 2, "jobs": 1, "tracking.enabled": False}, "out", cohort=cohort)
    np.testing.assert_allclose(result.table("stack_weights").groupby("fold")["weight"].sum(), 1)
    page = (result.folder / "report.html").read_text()
    inside = page[page.rindex("Inside the stack") :]
    assert "sparse_bayes" in inside
    assert "Weight in the saved model" in inside
    # The marker is in every draw of every split, and the final fit is not counted as one more.
    assert re.search(r"&lt;b&gt;marker[^%]*>\s*100%", inside)
