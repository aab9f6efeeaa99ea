"""Parametric families against SciPy, R's survreg and known truth."""

import numpy as np
import pytest
from scipy import integrate, stats

from survtrack import InputError, Outcome, make_model
from survtrack.stats.parametric.distribution import Distribution
from survtrack.stats.parametric.families import FAMILIES
from survtrack.stats.parametric.fitting import fit_family
from tests.helpers import reference_json, reference_table, simulate

R, DATA = reference_json("survreg.json"), reference_table("cox_input.csv")
TIMES = np.array([0.5, 1, 2, 6, 12, 24, 60])
PAIRS = [
    *((Distribution("pareto", 14.0, c, 0.7), stats.genpareto(c, 0.7, 14.0)) for c in (-0.3, 0.0, 1e-12, 0.6)),
    (Distribution("exponential", 14.0), stats.expon(0, 14.0)),
    (Distribution("weibull", 14.0, 1.4), stats.weibull_min(1.4, 0, 14.0)),
    (Distribution("log_normal", 14.0, 0.8), stats.lognorm(0.8, 0, 14.0)),
    (Distribution("log_logistic", 14.0, 1.7), stats.fisk(1.7, 0, 14.0)),
]


def half_censored(times, rng):
    ends = rng.permutation(times)
    return Outcome.right_censored(np.minimum(times, ends), times <= ends)


def test_the_papers_parameters_give_their_curve():
    curve = Distribution("pareto", scale=14.395, shape=-0.2918, location=0.6618).survival([1, 2, 6, 12, 24])
    np.testing.assert_allclose(curve, [0.977, 0.910, 0.675, 0.409, 0.111], atol=5e-4)


@pytest.mark.parametrize(("ours", "theirs"), PAIRS)
def test_every_function_equals_scipys(ours, theirs):
    np.testing.assert_allclose(ours.density(TIMES), theirs.pdf(TIMES))
    np.testing.assert_allclose(ours.cdf(TIMES), theirs.cdf(TIMES))
    np.testing.assert_allclose(ours.hazard(TIMES[:-1]), theirs.pdf(TIMES[:-1]) / theirs.sf(TIMES[:-1]))
    np.testing.assert_allclose(ours.quantile([0, 0.1, 0.5, 0.99]), theirs.ppf([0, 0.1, 0.5, 0.99]))
    np.testing.assert_allclose(ours.survival_given(TIMES, 6), np.minimum(theirs.sf(TIMES) / theirs.sf(6), 1))
    np.testing.assert_allclose(ours.rmst(TIMES), [integrate.quad(theirs.sf, 0, t)[0] for t in TIMES], rtol=1e-4)


@pytest.mark.parametrize("shape", [-0.8, -0.29, 0.0, 0.5, 2.0])
def test_an_uncensored_three_parameter_pareto_equals_scipys(shape):
    times = stats.genpareto.rvs(shape, 0.66, 14.4, 2000, random_state=1)
    fit = fit_family("pareto", Outcome.right_censored(times, np.ones(2000)), location="fit")
    ours, theirs = fit.distribution(), stats.genpareto.fit(times, floc=times.min())
    assert (ours.shape, ours.location, ours.scale) == pytest.approx(theirs, abs=1e-3)
    assert fit.log_likelihood == pytest.approx(stats.genpareto.logpdf(times, *theirs).sum(), abs=1e-4)
    assert fit.n_parameters == 3
    assert fit.estimates().set_index("parameter").loc["location", ["low", "high"]].isna().all()


@pytest.mark.parametrize("kind", ["right", "mixed"])
@pytest.mark.parametrize("family", ["exponential", "weibull", "log_normal", "log_logistic"])
def test_other_families_equal_survreg(family, kind):
    y = Outcome.interval(R["left"] if kind == "mixed" else DATA["time"], DATA["time"].where(DATA["event"] == 1))
    x, r = DATA[["x1", "x3", "x4"]].to_numpy(float), R[kind][family]
    fit = fit_family(family, y, x, np.array(R["weight"]))
    np.testing.assert_allclose(fit.coefficients, r["coef"], atol=1e-6)
    np.testing.assert_allclose(np.sqrt(np.diag(fit.covariance))[:3], r["se"], rtol=1e-4)
    assert fit.aic == pytest.approx(r["aic"])
    low, high = np.log(fit.distribution(x[:3]).quantile_interval([0.5]))[:, :, 0]
    np.testing.assert_allclose((low + high) / 2, r["log_median"], atol=1e-5)
    np.testing.assert_allclose((high - low) / 2 / 1.959964, r["log_median_se"], rtol=1e-3)


@pytest.mark.parametrize("shape", [-0.29, 0.4])
def test_pareto_parameters_are_recovered_under_half_censoring(shape):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20_000, 2))
    y = half_censored(0.66 + stats.genpareto.rvs(shape, 0, 14.4 * np.exp(x @ [0.5, -0.2]), random_state=rng), rng)
    fit = fit_family("pareto", y, x, location="fit")
    assert y.event.mean() == pytest.approx(0.5, abs=0.02)
    np.testing.assert_allclose(fit.coefficients, [0.5, -0.2], atol=0.03)
    found = fit.distribution()
    assert (found.location, found.shape, found.scale / 14.4) == pytest.approx((0.66, shape, 1), abs=0.06)


def test_intervals_cover_the_truth():
    rng, truth, covered = np.random.default_rng(0), Distribution("pareto", 14.4, 0.2), []
    for _ in range(300):
        fit = fit_family("pareto", half_censored(truth.quantile(rng.random(600)), rng))
        limits = [
            *fit.estimates().set_index("parameter").loc[["scale", "shape"], ["low", "high"]].to_numpy(),
            np.ravel(fit.distribution().survival_interval([24], lived=12)),
        ]
        wanted = [14.4, 0.2, truth.survival_given([24], 12)[0]]
        covered.append([low <= value <= high for value, (low, high) in zip(wanted, limits, strict=True)])
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.035)


def test_the_location_is_found_within_intervals():
    times = stats.genpareto.rvs(-0.29, 3.4, 14.4, 20_000, random_state=0)
    fit = fit_family("pareto", Outcome.interval(np.floor(times), np.ceil(times)), location="fit")
    assert fit.location == pytest.approx(3.4, abs=0.06)


def test_the_shape_stays_above_minus_one_and_there_gets_no_interval():
    y = Outcome.right_censored(np.random.default_rng(0).uniform(size=300) ** 0.3, np.ones(300))
    fit = fit_family("pareto", y)
    assert -1 < fit.distribution().shape < -0.95
    assert fit.estimates()["low"].isna().all()
    assert fit.estimates()["estimate"].notna().all()


@pytest.mark.parametrize("family", FAMILIES)
def test_an_event_at_time_zero_is_one_before_half_the_next_time(family):
    times, event = np.array([0, 0, 1, 2, 4, 5, 9.0]), np.array([1, 0, 1, 1, 0, 1, 0])
    fit = fit_family(family, Outcome.right_censored(times, event))
    found = fit.distribution()
    by_hand = np.log([*found.cdf([0.5]), *found.density([1, 2, 5]), *found.survival([4, 9])]).sum()
    assert fit.log_likelihood == pytest.approx(by_hand)


def test_without_covariates_a_model_is_the_family_and_not_kaplan_meier():
    X, y = simulate(200)
    plain = fit_family("weibull", y).distribution().survival([1, 2])
    for model, table in ((make_model("weibull", covariates=False), X), (make_model("weibull"), X[[]].assign(flat=1))):
        np.testing.assert_allclose(model.fit(table, y).predict_survival(table, [1, 2])[0], plain)


def test_more_columns_than_rows_give_a_finite_fit():
    X = np.random.default_rng(0).normal(size=(60, 400))
    model = make_model("pareto").fit(X, simulate(60)[1])
    assert len(model.stabilised_) == 400
    assert np.isfinite(model.predict_survival(X, [1])).all()


def test_mistakes_are_named():
    with pytest.raises(InputError, match="location 2 is not before the first event"):
        make_model("pareto", location=2).fit(*simulate(50))
    with pytest.raises(InputError, match="shape above -1"):
        Distribution("pareto", 1.0, -2.0)
    with pytest.raises(InputError, match="Did you mean 'weibull'"):
        Distribution("weibul", 1.0, 1.0)
