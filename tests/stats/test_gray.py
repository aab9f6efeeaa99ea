"""Gray's test, and the errors and bands of cumulative incidence."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from survtrack import InputError, Outcome, aalen_johansen
from survtrack.report.figures import new_figure, styled
from survtrack.report.group_curves import draw_group_curves, log_rank_label
from survtrack.stats.gray import gray_test
from survtrack.stats.group_curves import group_curves
from survtrack.stats.incidence import incidence_errors, spared_band
from survtrack.stats.kaplan_meier import confidence_band
from survtrack.stats.log_rank import log_rank, log_rank_p
from survtrack.stats.risk_groups import two_groups
from tests.helpers import simulate_causes
from tests.stats.test_incidence import outcome_of, small_cohorts


def mgus2(real_data, cause):
    table = pd.read_csv(real_data / "competing/mgus2/clinical.csv")
    return table, Outcome.competing_risks(table["time"], table["event"], cause, "censored")


@pytest.mark.parametrize(
    ("cause", "expected"),
    [
        ("progression", [1.19450782508, 1.22935883356, 3.22554257038, 1.74802587115]),
        ("death", [11.6512590121, 13.9305097149, 269.482155728, 23.8488005506]),
    ],
)
def test_gray_equals_cuminc(real_data, cause, expected):
    table, y = mgus2(real_data, cause)
    tests = [
        gray_test(y, table["sex"]),
        gray_test(y, table["sex"], rho=1),
        gray_test(y, pd.cut(table["age"], [0, 65, 75, 200])),
        gray_test(y, table["sex"], strata=table["age"] > 70),
    ]
    np.testing.assert_allclose([test.statistic for test in tests], expected, rtol=1e-9)
    assert [test.degrees_of_freedom for test in tests] == [1, 1, 2, 1]


def test_gray_holds_its_level_where_only_the_competing_cause_and_censoring_differ():
    rng, groups = np.random.default_rng(0), np.arange(200) % 2
    gray, hazards = [], []
    for _ in range(400):
        cause = np.where(rng.random(200) < 0.4, 1, 2)
        time = rng.exponential(np.where(cause == 1, 1, 0.2 + 2 * groups))
        end = rng.uniform(0, 3 + 2 * groups)
        y = Outcome.competing_risks(np.minimum(time, end), cause * (time < end))
        gray.append(log_rank_p(y, groups))
        hazards.append(log_rank(y, groups).p)
    assert 0.025 < np.mean(np.array(gray) < 0.05) < 0.08
    assert np.mean(np.array(hazards) < 0.05) > 0.5


@given(small_cohorts)
def test_gray_does_not_depend_on_the_labels_and_adds_over_strata(rows):
    y = outcome_of(rows)
    groups = np.arange(len(y)) % 3
    test = gray_test(y, groups)
    assert gray_test(y, -groups).statistic == pytest.approx(test.statistic)
    assert test.expected.sum() == pytest.approx(y.event.sum())
    twice = gray_test(y.followed_by(y), np.tile(groups, 2), strata=np.repeat([0, 1], len(y)))
    assert twice.statistic == pytest.approx(2 * test.statistic)


def test_there_is_no_test_with_delayed_entry_or_for_illness_and_death():
    X, y, _ = simulate_causes(60, has_entry=True)
    assert np.isnan(log_rank_p(y, X["age"] > 0))
    with pytest.raises(InputError, match="delayed entry"):
        gray_test(y, X["age"] > 0)
    visits = Outcome.illness_death([2, 4, 1, 3], [2, np.inf, 1, np.inf], end=[6, 5, 4, 4], died=[0, 1, 1, 0])
    assert np.isnan(log_rank_p(visits, [0, 0, 1, 1]))
    assert group_curves(visits, [0, 0, 1, 1], end=4)["low"].isna().all()


def test_errors_equal_survfit(real_data):
    errors = incidence_errors(mgus2(real_data, "progression")[1], np.array([12, 60, 240, 360]))
    np.testing.assert_allclose(errors[0], [0.00259515576302, 0.00488925790767, 0.00978484679339, 0.0201275625133])
    np.testing.assert_allclose(errors[1, :2], [0.00880608437086, 0.0125673715476])


@given(small_cohorts)
def test_errors_equal_the_infinitesimal_jackknife(rows):
    y, times = outcome_of(rows), np.arange(8.0)
    nudges = 1e-5 * np.eye(len(y))
    moved = [
        aalen_johansen(y, 1 + nudge).of_each(times) - aalen_johansen(y, 1 - nudge).of_each(times) for nudge in nudges
    ]
    np.testing.assert_allclose(incidence_errors(y, times), np.linalg.norm(moved, axis=0) / 2e-5, atol=1e-6)


def test_with_one_cause_and_delayed_entry_the_band_is_greenwoods():
    y, times = simulate_causes(200, has_entry=True)[1].of_cause(0), np.linspace(0, 3, 7)
    np.testing.assert_allclose(spared_band(y, times), confidence_band(y, times))


def test_groups_are_drawn_as_rising_risks_inside_their_bands():
    X, y, _ = simulate_causes(300)
    is_high = X["marker"].to_numpy() > 0
    curves = two_groups(y, is_high, 3)
    high = curves[curves["group"] == "High risk"]
    assert (high["low"] <= high["survival"]).all() and (high["survival"] <= high["high"]).all()
    assert high["at_risk"].iloc[-1] == (y.left[is_high] >= 3).sum()
    assert log_rank_label(curves["log_rank_p"].iloc[0], y.causes) == "Gray's test p <0.001"
    with styled():
        axes = draw_group_curves(new_figure(4), curves, None, y.causes)
    assert axes.get_ylabel() == "Risk of relapse"
    np.testing.assert_allclose(axes.lines[1].get_ydata(), aalen_johansen(y[is_high]).incidence(high["time"]))
