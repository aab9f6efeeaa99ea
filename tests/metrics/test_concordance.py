import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as some
from sksurv.metrics import concordance_index_censored, concordance_index_ipcw
from sksurv.util import Surv

from survtrack import Outcome, concordance, uno_concordance
from survtrack.core.errors import UndefinedScoreError
from tests.helpers import reference_json, reference_table, simulate, small_outcomes


def test_equals_r_with_events_and_censorings_tied():
    rows, r = reference_table("cox_input.csv"), reference_json("survival.json")
    y = Outcome.right_censored(rows["time"], rows["event"])
    assert set(y.left[y.event]) & set(y.left[~y.event])
    assert concordance(y, r["risk"]) == pytest.approx(r["harrell"], abs=1e-12)
    assert uno_concordance(y, r["risk"]) == pytest.approx(r["uno"], abs=1e-12)
    assert uno_concordance(y, r["risk"], horizon=6) == pytest.approx(r["uno_to_6"], abs=1e-12)
    entered = Outcome.right_censored(rows["time"], rows["event"], r["entry"])
    assert concordance(entered, r["risk"]) == pytest.approx(r["harrell_entered"], abs=1e-12)


def test_equals_scikit_survival():
    (X, y), (_, training) = simulate(300), simulate(500, seed=1)
    risk = X["marker"].round(1)
    assert concordance(y, risk) == pytest.approx(concordance_index_censored(y.event, y.left, risk)[0])
    theirs = concordance_index_ipcw(*(Surv.from_arrays(z.event, z.left) for z in (training, y)), risk, tau=2)[0]
    assert uno_concordance(y, risk, 2, training) == pytest.approx(theirs)


@given(small_outcomes(), some.integers(0, 100), some.booleans())
def test_equals_a_count_of_all_pairs(y, seed, delayed):
    rng = np.random.default_rng(seed)
    risk, entry = rng.integers(4, size=len(y)), np.floor(y.left * rng.random(len(y))) * delayed
    credits = [
        (np.sign(risk[i] - risk[j]) + 1) / 2
        for i in np.flatnonzero(y.event)
        for j in range(len(y))
        if y.right[i] < y.left[j] or (y.right[i] == y.left[j] and not y.exact[j])
        if entry[j] == 0 or (entry[j] <= y.left[i] and entry[j] < y.right[i])
    ]
    if credits:
        assert concordance(Outcome.interval(y.left, y.right, entry), risk) == pytest.approx(np.mean(credits))
    else:
        with pytest.raises(UndefinedScoreError, match="no pair"):
            concordance(Outcome.interval(y.left, y.right, entry), risk)
