import numpy as np
import pytest

from survtrack.core.times.round_times import round_times
from survtrack.report.wording import time_text
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan


@pytest.mark.parametrize(
    ("unit", "usual", "latest", "expected"),
    [
        ("days", 1700, 2000, [365, 1095, 1825]),
        ("days", 1700, 1800, [365, 730, 1460]),
        ("months", 39, 50, [12, 24, 36]),
        ("years", 11, 13, [3, 5, 10]),
        ("days", 28, 30, [7, 14, 30]),
        (None, 1700, 2000, None),
        ("years", 80, 90, None),
    ],
)
def test_round_times_end_near_the_usual_horizon_and_within_follow_up(unit, usual, latest, expected):
    np.testing.assert_array_equal(round_times(unit, usual, latest), expected)


def test_gbsg2_is_scored_at_one_three_and_five_years():
    taus = make_plan(load_config("gbsg2", {"models": "km"})).timeline.taus
    assert [time_text(tau, "days") for tau in taus] == ["1 year", "3 years", "5 years"]
