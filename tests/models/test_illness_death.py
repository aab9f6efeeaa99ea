import numpy as np
import pandas as pd
import pytest

import survtrack as st
from survtrack.compose.catalog import make_pipeline
from survtrack.compose.pipeline import Pipeline
from survtrack.metrics.curves import Curves
from survtrack.storage import archive
from tests.illness_helpers import EFFECTS, simulate_illness, true_illness_curves, true_illness_risk

NAMES = ["km", "cox", "weibull", "auto"]
TIMES = np.array([4.0, 8.0, 12.0])


def test_the_weibull_fit_is_smooth_hazards(real_data):
    """R 4.2.2, SmoothHazard 2025.07.24, whose errors come from a Hessian by differences."""
    table = pd.read_csv(real_data / "competing" / "paq1000" / "clinical.csv")
    y = st.Outcome.illness_death(table.l, table.r.where(table.dementia == 1), table.t, table.death, table.e)
    X = table[["certif", "gender"]]
    model = st.make_model("weibull").fit(X, y)
    bare = st.make_model("weibull", covariates=False).fit(X, y)
    assert model.in_effect().log_likelihood_ == pytest.approx(-3048.790971, abs=1e-5)
    assert bare.in_effect().log_likelihood_ == pytest.approx(-3075.307741, abs=1e-5)
    ratios = model.transition_ratios()
    coefficients = [-0.5193739, -0.1221070, 0.1268089, 0.5362843, -0.2079211, 0.5791891]
    np.testing.assert_allclose(ratios.coefficient, coefficients, atol=1e-5)
    errors = [0.2015566, 0.1597411, 0.1263760, 0.1199444, 0.2323622, 0.1864628]
    np.testing.assert_allclose(ratios.standard_error, errors, rtol=5e-3)
    shapes = [baseline.shape for baseline in model.in_effect().transitions_.baselines]
    np.testing.assert_allclose(shapes, [11.188004, 8.627520, 7.501898], rtol=1e-5)

    people = pd.DataFrame({"certif": [0, 0], "gender": [0, 1]})
    np.testing.assert_allclose(model.predict_incidence(people, [90], given=70)[:, 0], [0.417212, 0.313549], atol=5e-5)
    np.testing.assert_allclose(model.predict_survival(people, [90], given=80)[:, 0], [0.318012, 0.241679], atol=5e-5)
    died_well = model.predict_incidence(people, [90], "death without illness", given=80)
    np.testing.assert_allclose(died_well[:, 0], [0.297822, 0.455865], atol=5e-5)
    when_ill = np.diff(model.after_onset(model.prepare(people), np.array([80.0, 90.0])))
    np.testing.assert_allclose(np.exp(-when_ill[:, 0]), [0.158577, 0.037390], atol=5e-5)


@pytest.mark.parametrize("entry", [False, True])
def test_cox_recovers_the_true_risk_where_censoring_at_the_last_visit_does_not(entry):
    X, y = simulate_illness(20_000, entry=entry)
    model = st.make_model("cox").fit(X, y)
    new = X[:2000]
    true = true_illness_risk(new, TIMES)
    assert np.abs(model.predict_incidence(new, TIMES) - true).mean(axis=0).max() < 0.02
    ratios = model.transition_ratios()
    assert (np.abs(ratios.coefficient - np.pad(EFFECTS, ((0, 0), (0, 1))).ravel()) < 4 * ratios.standard_error).all()

    # The shortcut misleads whether death is then ignored or competes.
    grid = np.linspace(0, 12, 121)
    shortcuts = [st.make_model("cox").fit(X, y.of_cause(place)) for place in (0, 1, 1)]
    hazards = np.array([own.cumulative_hazard(own.prepare(new), grid) for own in shortcuts])
    competing = Curves.of_transitions(hazards, grid, TIMES).incidences[:, 0]
    for shortcut in (shortcuts[0].predict_incidence(new, TIMES), competing):
        assert np.abs(shortcut - true).mean(axis=0).max() > 0.02
    assert (true - competing).mean(axis=0)[-1] > 0.05


@pytest.mark.parametrize("name", NAMES)
def test_risks_add_up_and_are_stored(name, tmp_path):
    X, y = simulate_illness(200, entry=True)
    model = make_pipeline(name).set_params(random_state=0).fit(X, y)
    curves = model.curves(model.prepare(X), TIMES)
    np.testing.assert_allclose(curves.incidences.sum(axis=1) + model.predict_survival(X, TIMES), 1)
    assert min(np.diff(curves.incidences).min(), np.diff(curves.after_onset).min()) > 0
    np.testing.assert_allclose(model.predict_incidence(X[:3], [8])[:, 0], curves.incidences[:3, 0, 1])
    later = model.predict_incidence(X, [8], given=4)[:, 0]
    np.testing.assert_allclose(later * curves.survival[:, 0], np.diff(curves.incidences[:, 0])[:, 0])
    (tmp_path / "model").write_bytes(archive.to_bytes(model))
    loaded = archive.load(tmp_path / "model", Pipeline)
    pd.testing.assert_frame_equal(loaded.curves(loaded.prepare(X), TIMES).to_frame(), curves.to_frame())


def test_auto_follows_a_bend_that_cox_misses():
    X, y = simulate_illness(1500, gap=1.0)
    seen = X.assign(x0=np.exp(1.5 * X.x0))
    true = true_illness_curves(X, TIMES)
    auto, cox = (st.make_model(name, random_state=0).fit(seen, y) for name in ("auto", "cox"))
    errors = [np.abs(model.predict_incidence(seen, TIMES) - true.incidences[:, 0]).mean() for model in (auto, cox)]
    assert errors[0] < errors[1] / 2
    when_ill = np.diff(auto.after_onset(auto.prepare(seen), TIMES)) / np.diff(true.after_onset)
    assert np.median(when_ill) == pytest.approx(1, abs=0.2)


def test_a_weight_counts_as_that_many_rows():
    X, y = simulate_illness(300, entry=True)
    counts = np.arange(300) % 3
    rows = np.repeat(np.arange(300), counts)
    weighted = st.make_model("weibull").fit(X, y, sample_weight=counts).transition_ratios()
    repeated = st.make_model("weibull").fit(X.iloc[rows], y[rows]).transition_ratios()
    pd.testing.assert_frame_equal(weighted, repeated, atol=1e-5)


@pytest.mark.parametrize("name", ["cox", "weibull"])
def test_collinear_and_wide_columns_stay_finite(name):
    X, y = simulate_illness(300)
    plain = st.make_model(name).fit(X, y)
    doubled = X.assign(sum=X.x0 + X.x2)
    model = st.make_model(name).fit(doubled, y)
    assert model.in_effect().stabilised_ == ["x0", "x2", "sum"]
    assert np.abs(model.predict_incidence(doubled, TIMES) - plain.predict_incidence(X, TIMES)).mean() < 0.01
    wide = np.random.default_rng(0).normal(size=(60, 200))
    ratios = st.make_model(name).fit(wide, y[:60]).transition_ratios()
    assert len(ratios) == 600
    assert ratios.coefficient.abs().max() < 0.2
    assert ratios.standard_error.isna().all()


@pytest.mark.parametrize("name", NAMES)
def test_a_cohort_without_deaths_has_almost_no_risk_of_death(name):
    X, y = simulate_illness(400)
    model = st.make_model(name).fit(X[~y.died], y[~y.died])
    assert model.predict_incidence(X[~y.died], [8], "death without illness").mean() < 0.01


def test_other_models_are_refused_by_name_and_selectors_are_not():
    X, y = simulate_illness(300)
    with pytest.raises(st.InputError, match="LogNormal does not take illness seen at visits"):
        st.make_model("log_normal").fit(X, y)
    assert "x0" in set(st.make_model("score_test+cox").fit(X, y).transition_ratios().feature)
    with pytest.raises(st.InputError, match="Only `cox` and `weibull`"):
        st.make_model("km").fit(X, y).transition_ratios()
