import numpy as np
import pandas as pd
import pytest

import survtrack as st
from tests.helpers import censor, reference_json

R = reference_json("scores.json")
DATA = pd.DataFrame(R["data"])
Y = st.Outcome.right_censored(DATA["time"], DATA["event"])
TIMES = R["times"]
ONE, BOTH = (np.exp(-np.outer(np.exp(0.7 * DATA["a"] + b * DATA["b"]), TIMES)) for b in (0, 0.4))


def errors(rows):
    return (rows["high"] - rows["low"]) / (2 * 1.96793)


def at_times(table, metric):
    return table[(table["metric"] == metric) & table["time"].notna()]


@pytest.mark.parametrize(("metric", "column"), [("auc", "AUC"), ("brier", "Brier")])
def test_scores_and_paired_errors_equal_risk_regression(metric, column):
    theirs = pd.DataFrame(R[metric]["score"]).query("model == 'both'")
    ours = at_times(st.score(Y, BOTH, TIMES), metric)
    np.testing.assert_allclose(ours["value"], theirs[column], atol=1e-9)
    np.testing.assert_allclose(errors(ours), theirs["se"], rtol=0.005)
    theirs = pd.DataFrame(R[metric]["contrasts"]).query("model == 'both' and reference == 'one'")
    ours = at_times(st.score(Y, BOTH, TIMES, against=ONE), metric)
    np.testing.assert_allclose(ours["value"], theirs[f"delta.{column}"], atol=1e-9)
    np.testing.assert_allclose(errors(ours), theirs["se"], rtol=0.005)


def test_the_scaled_brier_score_equals_risk_regressions_ipa():
    theirs = pd.DataFrame(R["brier"]["score"]).query("model == 'both'")
    np.testing.assert_allclose(at_times(st.score(Y, BOTH, TIMES), "scaled_brier")["value"], theirs["IPA"], atol=1e-9)


def test_the_error_of_c_equals_that_of_r():
    ours = st.score(Y, DATA["a"]).query("metric == 'c_index'")
    assert ours["value"].item() == pytest.approx(R["c_index"])
    assert errors(ours).item() == pytest.approx(R["c_index_se"], rel=0.005)


def test_a_subject_with_two_rows_narrows_nothing():
    twice = np.repeat(np.arange(len(Y)), 2)
    doubled = st.score(Y[twice], DATA["a"].to_numpy()[twice], groups=twice, horizon=1.5)
    pd.testing.assert_frame_equal(doubled, st.score(Y, DATA["a"], horizon=1.5))


def test_weights_equal_repeated_rows():
    copies = np.random.default_rng(0).integers(0, 4, len(Y))
    rows = np.repeat(np.arange(len(Y)), copies)
    weighted, repeated = (
        table.query("metric != 'log_likelihood'")["value"]
        for table in (st.score(Y, BOTH, TIMES, sample_weight=copies), st.score(Y[rows], BOTH[rows], TIMES))
    )
    np.testing.assert_allclose(weighted, repeated)


def test_follow_up_cut_at_the_horizon_changes_no_score():
    cut = st.Outcome.right_censored(np.minimum(Y.left, 1.5), Y.event & (Y.left <= 1.5))
    whole, ours = (st.score(y, BOTH, TIMES).query("metric not in ('c_index', 'log_likelihood')") for y in (Y, cut))
    pd.testing.assert_frame_equal(ours, whole)


def test_under_delayed_entry_scores_run_from_each_entry():
    rng = np.random.default_rng(0)
    scale = rng.lognormal(0, 0.4, 30000)
    true_times, entry = scale * rng.weibull(2, 30000), rng.uniform(0, 1, 30000)
    entered = true_times > entry
    scale, true_times, entry = scale[entered], true_times[entered], entry[entered]
    followed = censor(true_times - entry, "right", rng)
    y = st.Outcome.interval(followed.left + entry, followed.right + entry, entry)
    times = np.linspace(0, 4, 200)
    for row in at_times(st.score(y, np.exp(-np.square(times / scale[:, None])), times), "brier").itertuples():
        given_entry = np.exp((entry**2 - (entry + row.time) ** 2) / scale**2)
        assert row.value == pytest.approx(np.square((true_times > entry + row.time) - given_entry).mean(), abs=0.003)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"predicted": 1 - BOTH, "times": TIMES}, "1 less the risk"),
        ({"predicted": 100 * BOTH, "times": TIMES}, "from 0 to 1"),
        ({"predicted": BOTH.T, "times": TIMES}, "a row for each of 300"),
        ({"predicted": DATA["a"][::-1]}, "different orders"),
        ({"predicted": BOTH}, "needs the `times`"),
        ({"predicted": BOTH, "times": TIMES[::-1]}, "must rise"),
        ({"predicted": BOTH, "times": TIMES, "horizon": 2}, "at or below 1.5"),
        ({"predicted": DATA["a"], "groups": [1, 2]}, "one value for each"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(st.InputError, match=message):
        st.score(Y, **arguments)
