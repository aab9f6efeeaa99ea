from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings, strategies
from scipy import special, stats

from survtrack import Outcome, aalen_johansen, kaplan_meier
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.times.horizons import since_entry
from survtrack.study.calibration.measures import calibration
from survtrack.study.calibration.observed_risk import cloglog, from_cloglog
from tests.helpers import censor, simulate_causes, small_outcomes, true_incidences
from tests.illness_helpers import simulate_illness, true_illness_curves

TIME = 1.2


def chance_of(marker):
    return -np.expm1(-0.5 * np.exp(marker) * TIME)


def cohort(n, kind="right", seed=0):
    """Outcomes, and the marker whose `chance_of` is the true risk."""
    rng = np.random.default_rng(seed)
    marker = rng.normal(size=n)
    times = rng.exponential(2 / np.exp(marker))
    if kind != "one visit":
        return censor(times, kind, rng), marker
    visit = rng.uniform(0.2, 3, n)
    return Outcome.interval(np.where(times < visit, 0, visit), np.where(times < visit, visit, np.inf)), marker


def values(found):
    return [found.slope.mean, found.observed_over_expected.mean, found.ici.mean]


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


@pytest.mark.parametrize(
    ("is_weighted", "expected", "robust_error"),
    [(False, [0.8252425, 0.9793127, 0.0429378], 0.10435), (True, [0.8289503, 0.9828711, 0.0380694], 0.11078)],
)
def test_a_fixed_case_equals_r(is_weighted, expected, robust_error):
    """From survival::coxph and survfit, on follow-up cut at TIME, with Hmisc::rcspline.eval at the same knots."""
    i = np.arange(1, 301)
    marker = 3 * (i * 0.6180339887 % 1) - 1.5
    times = -np.log(i * 0.4142135624 % 1) / (0.5 * np.exp(marker))
    ends = 0.3 + 3.7 * (i * 0.7320508076 % 1)
    y = Outcome.right_censored(np.minimum(times, ends), times <= ends)
    found = calibration(y, special.expit(1.8 * marker), TIME, weights=1.0 + i % 3 if is_weighted else None)
    np.testing.assert_allclose(values(found), expected, atol=1e-6)
    # An error from 30 blocks is itself uncertain by 13%.
    assert (found.slope.high - found.slope.mean) / stats.t.isf(0.025, 29) == pytest.approx(robust_error, rel=0.26)


@pytest.mark.parametrize("kind", ["right", "interval", "mixed", "one visit"])
@pytest.mark.parametrize("stretch", [1, 1.6])
def test_a_large_cohort_gives_the_true_values(kind, stretch):
    # One visit says less of a subject, so the same precision takes more of them.
    y, marker = cohort(150000 if kind == "one visit" else 30000, kind)
    true, predicted = chance_of(marker), chance_of(stretch * marker)
    found = calibration(y, predicted, TIME)
    assert found.slope.mean == pytest.approx(1 / stretch, abs=0.03)
    assert found.observed_over_expected.mean == pytest.approx(true.mean() / predicted.mean(), abs=0.02)
    assert found.ici.mean == pytest.approx(np.abs(true - predicted).mean(), abs=0.01)
    on_curve = np.interp(found.curve["predicted"], np.sort(predicted), np.sort(true))
    np.testing.assert_allclose(found.curve["observed"], on_curve, atol=0.02)
    np.testing.assert_allclose(found.curve["predicted"].iloc[[0, -1]], np.quantile(predicted, [0.01, 0.99]), atol=1e-3)


@pytest.mark.parametrize(("kind", "stretch"), [("right", 1), ("right", 1.6), ("interval", 1)])
def test_intervals_cover_the_truth(kind, stretch):
    covered = []
    for seed in range(60):
        y, marker = cohort(300, kind, seed)
        true, predicted = chance_of(marker), chance_of(stretch * marker)
        found = calibration(y, predicted, TIME)
        on_curve = np.interp(found.curve["predicted"], np.sort(predicted), np.sort(true))
        covered.append(
            [
                covers(found.slope, 1 / stretch),
                covers(found.observed_over_expected, true.mean() / predicted.mean()),
                covers(found.ici, np.abs(true - predicted).mean()),
                np.mean((found.curve["low"] <= on_curve) & (on_curve <= found.curve["high"])),
            ]
        )
    assert np.mean(covered, axis=0).min() >= 0.88
    assert np.mean(covered) <= 0.99


@pytest.mark.parametrize("kind", ["right", "interval"])
def test_a_true_model_without_proportional_hazards_is_calibrated(kind):
    rng = np.random.default_rng(0)
    marker = rng.normal(size=20000)
    y = censor(np.exp(rng.normal(size=20000) - marker + 0.3), kind, rng)
    earlier, later = (stats.norm.cdf(np.log(time) + marker - 0.3) for time in (TIME / 2, TIME))
    assert values(calibration(y, later, TIME, earlier=earlier)) == pytest.approx([1, 1, 0], abs=0.06)


def test_a_model_with_proportional_hazards_keeps_the_cox_estimate():
    y, marker = cohort(300)
    chance = chance_of(marker)
    assert values(calibration(y, chance, TIME, earlier=chance_of(marker - 1))) == values(calibration(y, chance, TIME))


def test_intervals_from_part_of_a_large_cohort_are_scaled_to_the_whole():
    widths = []
    for n in (3000, 48000):
        y, marker = cohort(n)
        slope = calibration(y, chance_of(marker), TIME).slope
        widths.append(slope.high - slope.low)
    assert widths[0] / widths[1] == pytest.approx(4, rel=0.35)


@pytest.mark.parametrize("kind", ["right", "interval"])
def test_pure_noise_has_a_flat_curve_and_no_slope(kind):
    y, marker = cohort(30000, kind)
    found = calibration(y, chance_of(np.random.default_rng(1).permutation(marker)), TIME)
    assert covers(found.slope, 0)
    assert found.ici.low > 0.15
    np.testing.assert_allclose(found.curve["observed"], chance_of(marker).mean(), atol=0.05)


@pytest.mark.parametrize("kind", ["right", "interval"])
def test_weights_equal_repeated_rows_whatever_their_scale(kind):
    """Not to the last digit: repeats are ties to Efron's method, and move the knots of the baseline hazard."""
    y, marker = cohort(2000, kind)
    chance = chance_of(marker)
    counts = np.arange(2000) % 2 + 2 * (y.right <= TIME)
    rows = np.repeat(np.arange(2000), counts)
    weighted = values(calibration(y, chance, TIME, weights=counts * 1.0))
    np.testing.assert_allclose(weighted, values(calibration(y[rows], chance[rows], TIME)), atol=0.005)
    np.testing.assert_allclose(weighted, values(calibration(y, chance, TIME, weights=counts * 1e4)))
    assert weighted[1] > 1.3


def test_a_subject_counted_twice_does_not_narrow_the_interval():
    y, marker = cohort(300)
    twice = np.repeat(np.arange(300), 2)
    once, doubled = (calibration(y[rows], chance_of(marker[rows]), TIME, rows) for rows in (np.arange(300), twice))
    np.testing.assert_allclose(astuple(doubled.slope), astuple(once.slope), atol=0.01)


def test_one_prediction_for_everyone_is_compared_with_kaplan_meier():
    y, _ = cohort(300)
    found = calibration(y, np.full(300, 0.3), TIME)
    observed = 1 - kaplan_meier(y).survival([TIME])[0]
    assert found.slope is None
    assert (found.observed_over_expected.mean, found.ici.mean) == pytest.approx((observed / 0.3, observed - 0.3))


def test_delayed_entry_must_first_be_counted_from_entry():
    y, marker = cohort(300)
    with pytest.raises(UndefinedScoreError, match="delayed entry"):
        calibration(Outcome.interval(y.left, y.right, y.left / 2), chance_of(marker), TIME)


def test_follow_up_that_ends_at_the_time_is_enough_and_less_is_not():
    y, marker = cohort(300)
    cut = Outcome.right_censored(np.minimum(y.left, TIME), y.right <= TIME)
    chance = chance_of(marker)
    assert values(calibration(cut, chance, TIME)) == values(calibration(y, chance, TIME))
    with pytest.raises(UndefinedScoreError, match="nobody is followed"):
        calibration(cut, chance, TIME + 0.1)
    with pytest.raises(UndefinedScoreError, match="no event"):
        calibration(y, chance, 1e-9)


@pytest.mark.filterwarnings("error")
@settings(max_examples=60)
@given(small_outcomes(), strategies.integers(1, 8), strategies.integers(0, 99))
def test_tiny_tied_cohorts_and_certain_predictions_give_a_risk_or_a_reason(y, time, seed):
    rng = np.random.default_rng(seed)
    try:
        found = calibration(y, rng.choice([0, 0.2, 0.7, 1], len(y)), time, rng.integers(5, size=len(y)))
    except UndefinedScoreError:
        return
    assert 0 <= found.ici.mean <= 1
    assert found.curve["observed"].between(0, 1).all()


def competing_cohort(n, seed=0):
    """Outcomes in which death competes, the true risk by TIME, and what a model that censors deaths would say."""
    _, y, hazards = simulate_causes(n, seed)
    return y, true_incidences(hazards, [TIME])[:, 0, 0], -np.expm1(-hazards[:, 0] * TIME)


@pytest.mark.parametrize("stretch", [1, 1.6])
def test_absolute_risks_get_their_true_values(stretch):
    y, true, _ = competing_cohort(20000)
    predicted = from_cloglog(stretch * cloglog(true))
    expected = [1 / stretch, true.mean() / predicted.mean(), np.abs(true - predicted).mean()]
    # Three standard deviations, as measured over 20 such cohorts.
    assert (np.abs(np.subtract(values(calibration(y, predicted, TIME)), expected)) < [0.07, 0.03, 0.01]).all()


def test_a_model_that_censors_deaths_is_caught():
    y, true, net = competing_cohort(3000)
    ratio = calibration(y, net, TIME).observed_over_expected
    assert covers(ratio, true.mean() / net.mean())
    assert ratio.high < 0.9
    assert covers(calibration(y.of_cause(0), net, TIME).observed_over_expected, 1)


def test_censoring_that_follows_the_risk_does_not_bias_the_absolute_risk():
    y, true, _ = competing_cohort(20000)
    lost = np.random.default_rng(1).exponential(np.exp(-cloglog(true) - 1))
    cause = np.where(y.left > lost, 0, y.event + 2 * y.had_competing)
    y = Outcome.competing_risks(np.minimum(y.left, lost), cause)
    assert aalen_johansen(y).incidence([TIME])[0] < 0.93 * true.mean()
    assert calibration(y, true, TIME).observed_over_expected.mean == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_one_risk_for_all_is_set_against_aalen_johansen(is_weighted):
    y, *_ = competing_cohort(500)
    weights = 1.0 + 3 * y.had_competing if is_weighted else None
    found = calibration(y, np.full(500, 0.5), TIME, weights=weights)
    assert found.slope is None
    expected = aalen_johansen(y, weights).incidence([TIME])[0] / 0.5
    assert found.observed_over_expected.mean == pytest.approx(expected, rel=0.005)


def test_noise_has_no_slope_under_competing_risks():
    y, true, _ = competing_cohort(3000)
    assert covers(calibration(y, np.random.default_rng(1).permutation(true), TIME).slope, 0)


@settings(max_examples=40)
@given(strategies.lists(strategies.tuples(strategies.integers(0, 4), strategies.integers(0, 3)), max_size=20))
def test_any_small_cohort_with_competing_causes_gives_a_risk(rows):
    times, causes = np.array([(1, 1), (3, 0), (4, 2), *rows]).T
    predicted = np.random.default_rng(len(rows)).random(len(times))
    found = calibration(Outcome.competing_risks(times, causes), predicted, 2.0)
    assert found.curve["observed"].between(0, 1).all()
    assert 0 < found.observed_over_expected.mean <= 1 / predicted.mean() + 1e-9


@pytest.mark.parametrize("has_entry", [False, True])
def test_illness_is_calibrated_with_the_onsets_that_death_hid(has_entry):
    X, y = simulate_illness(1500, entry=has_entry)
    true = 1 - true_illness_curves(X, np.linspace(0, 18, 73)).spared_since(y.entries, np.array([8.0]))[:, 0]
    found = calibration(since_entry(y), true, 8.0)
    assert covers(found.slope, 1)
    assert covers(found.observed_over_expected, 1)
    # Diagnoses alone would make the true risks look too high.
    assert np.mean(y.midpoint[y.event] - y.entries[y.event] <= 8) * y.event.mean() < 0.85 * true.mean()
    too_low = calibration(since_entry(y), 0.6 * true, 8.0).observed_over_expected
    assert covers(too_low, 1 / 0.6)
    assert too_low.low > 1
