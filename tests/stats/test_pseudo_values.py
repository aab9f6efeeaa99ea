import numpy as np
import pytest
from hypothesis import given

from survtrack import InputError, Outcome, npmle, pseudo_rmst
from tests.helpers import reference_json, reference_table, simulate, small_outcomes


def by_refitting(y, taus):
    n = len(y)
    return n * npmle(y).rmst(taus) - (n - 1) * np.array([npmle(y[np.arange(n) != i]).rmst(taus) for i in range(n)])


@pytest.mark.parametrize("name", ["bcdeter", "sim200"])
def test_equal_icenreg_refits(name):
    rows = reference_table(f"npmle_{name}_pseudo.csv")
    taus = reference_json("npmle_summary.json")[name]["taus"]
    np.testing.assert_allclose(
        pseudo_rmst(Outcome.interval(rows["left"], rows["right"]), taus), rows.iloc[:, 2:], atol=1e-5
    )


@given(small_outcomes() | small_outcomes(widths=(0, np.inf)))
def test_equal_refits_with_any_ties(y):
    taus = [0.5, 3, 7.5, 20]
    np.testing.assert_allclose(pseudo_rmst(y, taus), by_refitting(y, taus), atol=1e-5)


@pytest.mark.parametrize("kind", ["right", "interval", "mixed"])
def test_equal_refits_on_continuous_times(kind):
    y = simulate(400, kind)[1]
    np.testing.assert_allclose(pseudo_rmst(y, [2.5, 1]), by_refitting(y, [2.5, 1]), atol=1e-5)


def test_without_censoring_they_are_the_restricted_times():
    times = np.random.default_rng(0).exponential(size=50)
    np.testing.assert_allclose(pseudo_rmst(Outcome.right_censored(times, times > 0), [1])[:, 0], np.minimum(times, 1))


def test_delayed_entry_is_refused_by_name():
    with pytest.raises(InputError, match="delayed entry"):
        pseudo_rmst(Outcome.right_censored([2, 3], [1, 1], entry=[1, 0]), [1])
