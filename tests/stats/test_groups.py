"""The log-rank test, confidence bands and numbers at risk."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from survtrack import InputError, Outcome
from survtrack.report.figures import new_figure, picture, styled
from survtrack.report.group_curves import draw_group_curves
from survtrack.stats.group_curves import group_curves
from survtrack.stats.kaplan_meier import confidence_band, numbers_at_risk
from survtrack.stats.log_rank import log_rank
from tests.helpers import censor, reference_json, reference_table, simulate, small_outcomes

R, DATA = reference_json("groups.json"), reference_table("cox_input.csv")
PLAIN = Outcome.right_censored(DATA["time"], DATA["event"])
ENTERED = Outcome.right_censored(DATA["time"], DATA["event"], R["entry"])


def test_log_rank_equals_survdiff_and_with_entry_the_exact_score_test():
    test = log_rank(PLAIN, R["group"])
    assert (test.statistic, test.p, test.degrees_of_freedom) == pytest.approx((R["statistic"], R["p"], 2))
    np.testing.assert_allclose([test.observed, test.expected], [R["observed"], R["expected"]])
    assert log_rank(ENTERED, R["group"]).statistic == pytest.approx(R["statistic_entered"])


def test_log_rank_on_intervals_holds_its_level_and_finds_a_difference():
    rng, groups = np.random.default_rng(0), np.arange(120) % 2
    null = [log_rank(censor(rng.exponential(2, 120), "mixed", rng), groups).p for _ in range(400)]
    assert 0.025 < np.mean(np.array(null) < 0.05) < 0.08
    test = log_rank(censor(rng.exponential(1 + 2 * groups), "mixed", rng), groups)
    assert test.p < 0.001
    assert test.observed[0] > test.expected[0]


def test_log_rank_with_nothing_to_compare_or_a_missing_label():
    assert np.isnan(log_rank(PLAIN, np.zeros(len(PLAIN))).p)
    assert np.isnan(log_rank(Outcome.right_censored([1, 2], [0, 0]), ["a", "b"]).p)
    with pytest.raises(InputError, match="missing"):
        log_rank(PLAIN[:2], ["a", None])


@pytest.mark.parametrize(("name", "y"), [("plain", PLAIN), ("entered", ENTERED)])
def test_bands_equal_survfit(name, y):
    np.testing.assert_allclose(confidence_band(y, np.array(R["times"])), [R[name]["lower"], R[name]["upper"]])


@given(small_outcomes(widths=(0, np.inf)))
def test_numbers_at_risk_equal_a_count(y):
    times, entry = np.arange(0, 10, 0.5), np.floor(y.left / 2)
    entered = Outcome.interval(y.left, y.right, entry)
    counted = ((y.left[:, None] >= times) & ((entry[:, None] < times) | (entry[:, None] == 0))).sum(axis=0)
    np.testing.assert_array_equal(numbers_at_risk(entered, times), counted)


def test_a_curve_stops_with_its_own_group_and_groups_keep_their_order():
    y = Outcome.right_censored([1, 2, 3, 10], [1, 0, 1, 0])
    curves = group_curves(y, pd.Categorical(["young", "young", "old", "old"], ["young", "old"]), end=10)
    ticks = curves[curves["is_tick"]].set_index(["group", "time"])
    assert curves["group"].unique().tolist() == ["young", "old"]
    np.testing.assert_array_equal(ticks.loc["young", "survival"][:3], [1, 0.5, np.nan])
    assert ticks.loc["old", "at_risk"].tolist() == [2, 2, 1, 1, 1, 1]


@pytest.mark.parametrize("kind", ["right", "interval"])
def test_the_figure_shows_the_counts_and_labels_as_typed(kind):
    X, y = simulate(200, kind)
    with styled():
        draw_group_curves(figure := new_figure(4), group_curves(y, X["stage"].replace("late", "_$late$")), None)
        svg = picture(figure, "caption").svg
    assert all(text in svg for text in ("Number at risk", f"_$late$ (n = {(X['stage'] == 'late').sum()})"))
