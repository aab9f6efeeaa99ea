import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as some
from scipy.optimize import minimize
from sksurv.nonparametric import kaplan_meier_estimator

from survtrack import Outcome, kaplan_meier, npmle
from tests.helpers import censor, reference_json, reference_table, simulate, small_outcomes


def assert_optimal(y, weights=None):
    """The likelihood is concave in the masses, so it is at its top if no time would gain from more."""
    weights = np.ones(len(y)) if weights is None else weights
    fit = npmle(y, weights)
    cumulative = np.append(0, fit.mass.cumsum())
    chance = np.subtract(*(cumulative[np.searchsorted(fit.right, end, "right")] for end in (y.right, y.open_left)))
    times = np.unique(y.right)
    slope = np.zeros(len(times) + 1)
    np.add.at(slope, np.searchsorted(times, y.open_left, "right"), weights / chance)
    np.add.at(slope, np.searchsorted(times, y.right, "right"), -weights / chance)
    assert fit.mass.min() >= 0
    assert fit.mass.sum() == pytest.approx(1)
    assert slope.cumsum().max() <= weights.sum() * (1 + 1e-7)
    assert fit.log_likelihood == pytest.approx(weights @ np.log(chance), abs=1e-6)


@pytest.mark.parametrize("name", ["bcdeter", "sim200"])
def test_equals_icenreg(name):
    rows, support = reference_table(f"npmle_{name}_pseudo.csv"), reference_table(f"npmle_{name}_support.csv")
    summary = reference_json("npmle_summary.json")[name]
    fit = npmle(Outcome.interval(rows["left"], rows["right"]))
    assert fit.log_likelihood == pytest.approx(summary["loglik"], abs=1e-8)
    np.testing.assert_array_equal(np.column_stack((fit.left, fit.right)), support[["left", "right"]])
    np.testing.assert_allclose(fit.mass, support["mass"], atol=1e-6)
    np.testing.assert_allclose(fit.rmst(summary["taus"]), summary["rmst"], atol=1e-8)


@given(small_outcomes(min_size=1), some.integers(0, 100))
def test_reaches_the_optimum_with_any_ties_and_weights(y, seed):
    assert_optimal(y)
    assert_optimal(y, np.random.default_rng(seed).lognormal(size=len(y)))


@pytest.mark.parametrize("kind", ["interval", "mixed"])
def test_reaches_the_optimum_on_a_large_cohort(kind):
    assert_optimal(simulate(8000, kind)[1])


def test_current_status_and_wholly_overlapping_intervals():
    rng = np.random.default_rng(0)
    seen, happened = rng.uniform(0, 2, 3000), rng.exponential(size=3000)
    assert_optimal(Outcome.interval(np.where(happened <= seen, 0, seen), np.where(happened <= seen, seen, np.inf)))
    overlapping = npmle(Outcome.interval([0, 1, 2], [5, 4, 6]))
    assert overlapping.survival([2, 3, 4]).tolist() == [1, 0.5, 0]


@given(small_outcomes(widths=(0, np.inf)), some.integers(0, 100))
def test_without_intervals_it_is_kaplan_meier(y, seed):
    entry = np.floor(y.left * np.random.default_rng(seed).random(len(y)))
    for outcome in (y, Outcome.interval(y.left, y.right, entry)):
        times = np.arange(0, 9, 0.5)
        np.testing.assert_allclose(npmle(outcome).survival(times), kaplan_meier(outcome).survival(times), atol=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_delayed_entry_matches_a_general_optimiser(seed):
    rng = np.random.default_rng(seed)
    entry = rng.integers(0, 5, 80)
    left = entry + rng.integers(0, 5, 80)
    y = Outcome.interval(left, left + rng.choice([1, 2, 3, np.inf], 80), entry)
    cells = np.arange(1, 12)
    lived = (cells > y.entry[:, None]) & (cells <= y.left[:, None])
    within = ((cells > y.left[:, None]) & (cells <= y.right[:, None]))[y.event]
    best = minimize(
        lambda h: (lived @ h).sum() - np.log(-np.expm1(-within.astype(float) @ h)).sum(),
        np.full(len(cells), 0.2),
        bounds=[(1e-9, 40)] * len(cells),
        options={"ftol": 1e-15, "gtol": 1e-9},
    )
    assert npmle(y).log_likelihood == pytest.approx(-best.fun, abs=1e-4)


def test_delayed_entry_recovers_the_true_curve():
    rng = np.random.default_rng(0)
    times, entry = rng.exponential(2, 20000), np.maximum(rng.uniform(-1, 3, 20000), 0)
    since_entry = censor((times - entry)[times > entry], "interval", rng)
    entry = entry[times > entry]
    y = Outcome.interval(since_entry.left + entry, since_entry.right + entry, entry)
    np.testing.assert_allclose(npmle(y).survival([1, 2, 3]), np.exp(-np.array([1, 2, 3]) / 2), atol=0.03)


def test_kaplan_meier_equals_scikit_survival_and_r():
    rows, r = reference_table("cox_input.csv"), reference_json("survival.json")
    times, expected = kaplan_meier_estimator(rows["event"] == 1, rows["time"])
    np.testing.assert_allclose(
        kaplan_meier(Outcome.right_censored(rows["time"], rows["event"])).survival(times), expected
    )
    entered = kaplan_meier(Outcome.right_censored(rows["time"], rows["event"], r["entry"]), r["weight"])
    np.testing.assert_allclose(entered.survival(r["times"]), r["km_entered"])
