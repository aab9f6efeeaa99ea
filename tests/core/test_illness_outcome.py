import numpy as np
import pytest

import survtrack as st
from survtrack.core.splits import k_fold
from survtrack.core.times.horizons import since_entry
from survtrack.metrics.curves import Curves
from tests.illness_helpers import simulate_illness

Y = st.Outcome.illness_death([2, 4, 1], [3, np.inf, np.inf], end=[9, 5, 2], died=[1, 1, 0], entry=[1, 0, 1])


def test_each_subject_is_counted_once_and_follow_up_runs_past_diagnosis():
    assert {kind: count for kind, count in Y.counts().items() if count} == {
        "interval-censored": 1,
        "right-censored": 1,
        "died undiagnosed": 1,
    }
    assert Y.follow_up == 9
    assert since_entry(Y).end.tolist() == [8, 5, 1]
    assert Y.of_cause(1).left.tolist() == [3, 5, 2]
    assert Y.of_cause(1).event.tolist() == [False, True, False]


@pytest.mark.parametrize("estimate", [st.kaplan_meier, st.npmle, st.aalen_johansen, lambda y: st.pseudo_rmst(y, [2])])
def test_estimates_that_would_miss_hidden_onsets_are_refused(estimate):
    with pytest.raises(st.InputError, match="illness seen at visits"):
        estimate(since_entry(Y))


def test_folds_share_out_diagnoses_and_deaths():
    _, y = simulate_illness(300)
    for flags in (y.event, y.died_undiagnosed, y.event & y.died):
        assert np.ptp([flags[split.test].sum() for split in k_fold(y, None, 5, seed=1)]) <= 1


def test_curves_of_constant_hazards_and_their_round_trip():
    grid = np.linspace(0, 10, 201)
    times = np.array([0, 2.52, 10])
    rates = np.array([[0.1, 0.3], [0.2, 0.1], [0.5, 0.7]])
    curves = Curves.of_transitions(rates[:, :, None] * grid, grid, times)
    total = rates[0] + rates[1]
    expected = (rates[0] / total)[:, None] * -np.expm1(-np.outer(total, times))
    np.testing.assert_allclose(curves.incidences[:, 0], expected, atol=1e-4)
    again = Curves.from_frame(curves.to_frame())[1:].at([2.52])
    np.testing.assert_allclose(again.after_onset, [[0.7 * 2.52]])
