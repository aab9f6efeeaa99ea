import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mutual_info_score

from survtrack import InputError, Outcome, make_model
from survtrack.selection.filters import class_shares, information_gain
from tests.helpers import censor

GENES = tuple(f"g{j}" for j in range(300))


def kept(name, **params):
    """g0 has an effect of its own. g1 only follows age, which has one too."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 301)), columns=["age", *GENES])
    X["g1"] += X["age"]
    X["g2"] *= 1e-3
    y = censor(rng.exponential(np.exp(-X["g0"] - X["age"])), "mixed", rng)
    return set(make_model(f"{name}+km", preparer__omics=GENES, **params).fit(X, y).kept_names_)


def test_the_score_test_adjusts_for_clinical_columns_and_passes_them_on():
    assert kept("score_test", score_test__p_value=1e-5) == {"age", "g0"}
    assert kept("score_test", score_test__max_features=1, score_test__link="odds") == {"age", "g0"}
    assert {"age", "g0"} <= kept("forward_screen") - {"g1"}


def test_the_variance_filter_sees_the_scale_that_preparation_removed():
    assert kept("variance", variance__drop_share=0.004) == {"age", *GENES} - {"g2"}
    assert kept("variance", variance__max_features=1) == {"age", "g1"}


def test_information_gain_ranks_each_gene_alone():
    assert kept("information_gain", information_gain__max_features=2) == {"age", "g0", "g1"}


def test_information_gain_is_the_mutual_information_of_quartile_and_class():
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=200)
    x = np.column_stack((rng.normal(size=200) + classes, rng.random(200) < 0.8 + 0.1 * classes))
    expected = [mutual_info_score(bins, classes) for bins in (pd.qcut(x[:, 0], 4, labels=False), x[:, 1] > 0)]
    np.testing.assert_allclose(information_gain(x, np.eye(3)[classes]), expected)


def test_a_subject_censored_at_the_start_is_shared_as_the_cohort_is():
    shares = class_shares(Outcome.right_censored(np.arange(11.0), np.arange(11) > 0), np.ones(11))
    np.testing.assert_allclose(shares[0], [0.5, 0.3, 0.2])
    np.testing.assert_allclose(shares[1:], np.repeat(np.eye(3), [5, 3, 2], axis=0), atol=1e-12)


def test_proportional_odds_refuses_delayed_entry():
    y = Outcome.right_censored([2, 3, 4], [1, 1, 0], entry=[1, 0, 0])
    with pytest.raises(InputError, match="delayed entry"):
        make_model("score_test+cox", score_test__link="odds").fit(np.eye(3), y)
