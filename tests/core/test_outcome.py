from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from sksurv.util import Surv

from survtrack import InputError, Outcome
from survtrack.core.cache import fingerprint
from survtrack.core.outcome import as_outcome


def test_one_table_holds_every_censoring_type():
    y = Outcome.interval([2, 0, np.nan, 3, 3, 1], [2, 4, 4, np.inf, np.nan, 5])
    assert y.counts() == {"exact": 1, "left-censored": 2, "interval-censored": 1, "right-censored": 2}
    assert y.has_intervals
    assert y.follow_up == 5


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Outcome.right_censored([1, -2], [1, 0]), "negative at position 1"),
        (lambda: Outcome.right_censored([1, np.nan], [1, 1]), "missing or infinite at position 1"),
        (lambda: Outcome.right_censored([1, 2], [1, 2]), "neither 0 nor 1"),
        (lambda: Outcome.right_censored([1, 2], [1]), "1 values for 2 subjects"),
        (lambda: Outcome.right_censored([0, 2], [0, 1], entry=[1, 0]), "entry is after the exit at position 0"),
        (lambda: Outcome.interval([1, 3], [2, 2]), "above the right bound at position 1"),
        (lambda: Outcome.interval([np.nan], [np.nan]), "Both bounds are missing"),
        (lambda: as_outcome(np.ones(3)), "must be an Outcome"),
    ],
)
def test_impossible_outcomes_are_refused(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_a_left_censored_subject_is_event_free_on_entry():
    assert Outcome.interval([0], [5], entry=[2]).left.tolist() == [2]


def test_rows_keep_their_entry_and_unit():
    y = Outcome.right_censored([3, 4, 5], [1, 0, 1], entry=[1, 2, 0], unit="days")[[1, 0]]
    assert (y.left.tolist(), y.entry.tolist(), y.unit) == ([4, 3], [2, 1], "days")


def test_a_structured_array_is_an_outcome():
    assert as_outcome(Surv.from_arrays([True, False], [1, 2])).right.tolist() == [1, np.inf]


@dataclass(frozen=True, eq=False, repr=False)
class WithCause(Outcome):
    """An outcome as it may grow: with one more time, and one more field that is no time."""

    death: np.ndarray | None = field(default=None, metadata={"is_time": True})
    cause: np.ndarray | None = None


def test_a_new_field_is_sliced_rescaled_joined_tabulated_and_hashed():
    plain = WithCause(np.array([7.0, 14.0]), np.array([7.0, np.inf]), unit="days")
    y = replace(plain, death=np.array([21.0, 28.0]), cause=np.array([2.0, 0.0]))
    table = y[::-1].followed_by(y[:1]).in_unit("weeks").to_frame()
    assert table[["left", "death", "cause"]].to_numpy().tolist() == [[2, 4, 0], [1, 3, 2], [1, 3, 2]]
    assert fingerprint(y) != fingerprint(plain) == fingerprint(plain.left, plain.right, None)
