"""Durations, dates, indexes and sparse matrices that callers pass."""

import datetime

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from survtrack import InputError, Outcome, make_model

DAYS = np.arange(1, 41) * 20
EVENT = pd.Series(np.arange(40) % 3 > 0)
X = pd.DataFrame({"age": np.arange(40) % 7})
DURATIONS = [
    lambda days: pd.Series(pd.to_timedelta(days, "D")),
    lambda days: np.array(days, "timedelta64[D]"),
    lambda days: [datetime.timedelta(days=int(each)) for each in days],
]


@pytest.mark.parametrize("durations", DURATIONS)
def test_durations_are_converted_to_the_unit(durations):
    y = Outcome.right_censored(durations(DAYS), EVENT)
    assert (y.left.tolist(), y.unit) == (DAYS.tolist(), "days")
    model = make_model("cox").fit(X, Outcome.right_censored(durations(DAYS), EVENT, unit="weeks"))
    np.testing.assert_allclose(model.predict_survival(X, durations([365])), model.predict_survival(X, [365 / 7]))
    with pytest.raises(InputError, match="unit of time is unknown"):
        make_model("cox").fit(X, Outcome.right_censored(DAYS, EVENT)).predict_rmst(X, durations([365]))
    with pytest.raises(InputError, match="entry plain numbers"):
        Outcome.right_censored(durations(DAYS), EVENT, entry=np.ones(40))


def test_open_bounds():
    day = datetime.timedelta(days=1)
    y = Outcome.interval([None, day, pd.NaT], [2 * day, pd.NaT, day])
    assert (y.left.tolist(), y.right.tolist()) == ([0, 1, 0], [2, np.inf, 1])
    assert Outcome.interval([-np.inf], [3]).counts()["left-censored"] == 1


@pytest.mark.parametrize("dates", [pd.date_range("2020", periods=2), [datetime.date(2020, 1, 1)] * 2])
def test_dates_are_no_times(dates):
    with pytest.raises(InputError, match="time holds dates"):
        Outcome.right_censored(dates, [1, 0])


def test_the_same_labels_in_another_order_are_refused():
    time = pd.Series(DAYS)
    y = Outcome.right_censored(time, EVENT)
    model = make_model("cox")
    for call in (
        lambda: Outcome.right_censored(time, EVENT[::-1]),
        lambda: Outcome.interval(time, time[::-1]),
        lambda: model.fit(X[::-1], y),
        lambda: model.fit(X, y, sample_weight=time[::-1]),
        lambda: model.fit(X, y).score(X[::-1], y),
    ):
        with pytest.raises(InputError, match="same index labels in different orders"):
            call()
    assert model.fit(X, y).score(X[::-1], y[::-1]) == pytest.approx(model.score(X, y))


def test_a_sparse_matrix_is_named():
    with pytest.raises(InputError, match=r"Sparse data.*toarray"):
        make_model("cox").fit(sparse.csr_matrix(X), Outcome.right_censored(DAYS, EVENT))
