"""The pseudo-values that train the networks where causes compete."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as draw

import survtrack as st
from survtrack.stats.fast_pseudo import fast_pseudo_time_lost
from survtrack.stats.pseudo_values import cached_pseudo_rmst, cached_pseudo_time_lost
from tests.helpers import simulate_causes

TAUS = np.array([2.0, 5.0, 8.0])
small_cohorts = draw.lists(draw.tuples(draw.integers(0, 6), draw.integers(0, 2)), min_size=1, max_size=10).map(
    lambda rows: st.Outcome.competing_risks(*np.array([(3, 1), (4, 2), *rows]).T, censored=[0, -1])
)


def test_the_slope_of_time_lost_is_rs_pseudo_value_of_incidence(real_data):
    """prodlim 2026.03.11 `jackknife`, and survival 3.8-12 `pseudo`. Times are whole months."""
    table = pd.read_csv(real_data / "competing/mgus2/clinical.csv")
    y = st.Outcome.competing_risks(table["time"], table["event"], "progression", "censored")
    taus = np.array([60.0, 61, 240, 241])
    exact = np.diff(cached_pseudo_time_lost(y, taus))[:, :, ::2].reshape(-1, 4)
    found = pd.DataFrame(exact).assign(first_order=np.diff(fast_pseudo_time_lost(y, taus))[:, 0, 2])
    expected = [
        [0.03410371297, 0.09981371594, 0.3203670103, 0.7240279761, 0.09981371594],
        [0.1819574208, 0.3650577909, 0.4677039869, 0.5826454076, 0.3641489233],
        [-0.0001925398748, -0.1515536356, -0.00129608461, -0.6928536101, -0.1500686462],
        [1.029116607, 4.24769529, 1.028013062, 3.706395316, 4.203558107],
    ]
    np.testing.assert_allclose(found.agg(["mean", "std", "min", "max"]), expected, atol=1e-8)


@given(small_cohorts)
def test_time_lost_and_rmst_add_up_to_tau(y):
    total = cached_pseudo_time_lost(y, TAUS).sum(axis=1) + cached_pseudo_rmst(y, TAUS)
    np.testing.assert_allclose(total, np.tile(TAUS, (len(y), 1)), atol=1e-9)


@given(small_cohorts)
def test_the_expansion_is_the_derivative_by_each_subjects_weight(y):
    def lost(weights):
        found = st.aalen_johansen(y, weights)
        return np.column_stack([found.of_each(np.arange(tau)).sum(axis=1) for tau in TAUS])

    n = len(y)
    slopes = np.array([(lost(1 + step) - lost(1 - step)) / 2e-5 for step in 1e-5 * np.eye(n)])
    np.testing.assert_allclose(fast_pseudo_time_lost(y, TAUS), lost(np.ones(n)) + n * slopes, atol=1e-6)


def test_delayed_entry_is_refused():
    with pytest.raises(st.InputError, match="delayed entry"):
        cached_pseudo_time_lost(simulate_causes(50, has_entry=True)[1], TAUS)
