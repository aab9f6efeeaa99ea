import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as some

from survtrack import InputError, Outcome
from survtrack.core.splits import bootstrap_rows, holdout, k_fold


def with_events(n, events):
    return Outcome.right_censored(np.arange(1, n + 1), np.arange(n) < events)


@given(some.integers(0, 1000))
def test_ten_events_in_a_hundred_rows_are_spread_evenly(seed):
    y = with_events(100, 10)
    splits = k_fold(y, None, 5, seed)
    assert [(len(s.test), y.event[s.test].sum()) for s in splits] == [(20, 2)] * 5
    assert sorted(np.concatenate([s.test for s in splits])) == list(range(100))
    held_out = holdout(y, None, 0.3, seed).test
    assert (len(held_out), y.event[held_out].sum()) == (30, 3)


def test_fewer_events_than_folds_is_refused():
    with pytest.raises(InputError, match=r"3 events for 5 folds.*--folds 3"):
        k_fold(with_events(100, 3), None, 5, 0)


@given(some.integers(0, 1000))
def test_a_group_stays_together(seed):
    rng = np.random.default_rng(seed)
    y, groups = with_events(120, 60), rng.integers(40, size=120)
    for split in [*k_fold(y, groups, 4, seed), holdout(y, groups, 0.2, seed)]:
        assert not set(groups[split.train]) & set(groups[split.test])
        assert y.event[split.test].any()
    draws = np.bincount(bootstrap_rows(120, groups, rng), minlength=120)
    assert all(len(set(draws[groups == group])) == 1 for group in groups)


def test_repeats_differ_and_a_seed_repeats():
    first, again, second = (k_fold(with_events(50, 20), None, 5, 1, repeat)[0].test.tolist() for repeat in (0, 0, 1))
    assert first == again != second
