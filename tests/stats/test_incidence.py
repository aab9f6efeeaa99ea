import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as draw
from sksurv.nonparametric import cumulative_incidence_competing_risks

import survtrack as st
from survtrack.stats.incidence import pseudo_time_lost
from tests.helpers import simulate_causes, true_incidences

small_cohorts = draw.lists(draw.tuples(draw.integers(0, 6), draw.integers(0, 2)), min_size=1, max_size=10)


def outcome_of(rows):
    return st.Outcome.competing_risks(*np.array([(3, 1), (4, 2), *rows]).T, censored=[0, -1])


def test_aalen_johansen_equals_scikit_survival():
    y = simulate_causes(300)[1]
    time = y.left.round(1) + 0.1
    codes = y.event + 2 * y.competing
    times, theirs = cumulative_incidence_competing_risks(codes, time)
    np.testing.assert_allclose(st.aalen_johansen(st.Outcome.competing_risks(time, codes)).of_each(times), theirs[1:])


def test_aalen_johansen_equals_r_on_mgus2(real_data):
    table = pd.read_csv(real_data / "competing/mgus2/clinical.csv")
    found = st.aalen_johansen(st.Outcome.competing_risks(table["time"], table["event"], "progression", "censored"))
    np.testing.assert_allclose(found.incidence([12, 60]), [0.00940125934465, 0.0341037129743])


def test_aalen_johansen_allows_for_delayed_entry():
    rng = np.random.default_rng(0)
    latent, entry = rng.exponential([2, 1], (40000, 2)), rng.uniform(-0.3, 1, 40000).clip(0)
    seen = latent.min(axis=1) > entry
    y = st.Outcome.competing_risks(latent.min(axis=1)[seen], 1 + latent.argmin(axis=1)[seen], 1, [], entry[seen])
    expected = true_incidences(np.array([[0.5, 1]]), [0.5, 2])[0]
    np.testing.assert_allclose(st.aalen_johansen(y).of_each([0.5, 2]), expected, atol=0.012)


@given(small_cohorts)
def test_pseudo_values_equal_leaving_each_subject_out(rows):
    y, taus = outcome_of(rows), np.array([2.0, 5.0, 8.0])

    def lost(own):
        found = st.aalen_johansen(own)
        return np.column_stack([found.of_each(np.arange(tau)).sum(axis=1) for tau in taus])

    n = len(y)
    expected = [n * lost(y) - (n - 1) * lost(y[np.arange(n) != i]) for i in range(n)]
    np.testing.assert_allclose(pseudo_time_lost(y, taus), expected, atol=1e-9)


@given(small_cohorts)
def test_an_outcome_survives_a_table(rows):
    y = outcome_of(rows)
    again = st.Outcome.from_frame(y.to_frame(), causes=y.causes)
    assert (again.causes, again.counts()) == (y.causes, y.counts())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"event": "relapse"}, "Give `censored`"), ({"event": "Relapse", "censored": "none"}, "as `event`")],
)
def test_labels_that_leave_doubt_are_refused(arguments, message):
    with pytest.raises(st.InputError, match=message):
        st.Outcome.competing_risks([1, 2, 3], ["relapse", "none", "death"], **arguments)
