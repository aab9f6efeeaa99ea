import numpy as np
import pytest
from hypothesis import given, strategies

from survtrack import InputError
from survtrack.explain.overlap import rank_biased_overlap

rankings = strategies.lists(strategies.integers(0, 9), unique=True, min_size=1)


def test_a_case_worked_by_hand():
    # The top 1, 2 and 3 share 0, 2 and 2 items.
    np.testing.assert_allclose(rank_biased_overlap("abc", "bad"), [0, 1 / 2, 5 / 9])
    np.testing.assert_allclose(rank_biased_overlap("abc", "bad", 0.5), [0, 1 / 2, 5 / 12])


@given(rankings, rankings, strategies.floats(0.1, 0.95))
def test_the_extrapolated_form_is_the_endless_sum_with_agreement_held_at_its_last_value(first, second, p):
    depth = min(len(first), len(second))
    agreement = [len(set(first[: min(d, depth)]) & set(second[: min(d, depth)])) / min(d, depth) for d in range(1, 600)]
    assert rank_biased_overlap(first, second, p)[-1] == pytest.approx((1 - p) * p ** np.arange(599) @ agreement)


def test_a_repeated_item_is_refused():
    with pytest.raises(InputError, match="repeat no item"):
        rank_biased_overlap("aab", "abc")
