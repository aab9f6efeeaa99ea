import numpy as np
import pytest
from scipy import stats

from survtrack import Outcome
from survtrack.core.splits import bootstrap_rows, bootstrap_share
from survtrack.stats.paired import corrected_t, from_bootstrap, holm, wilcoxon_p

DIFFERENCES = np.array([0.01, 0.03, 0.02, 0.05, 0.04])


def test_without_overlap_the_corrected_test_is_students():
    ours, plain = corrected_t(DIFFERENCES, 0), stats.ttest_1samp(DIFFERENCES, 0)
    assert (ours.p, ours.low, ours.high) == pytest.approx((plain.pvalue, *plain.confidence_interval()))


def test_five_folds_widen_the_interval_by_half():
    # sqrt((1/5 + 1/4) / (1/5)) = 1.5
    assert corrected_t(DIFFERENCES, 0.25).high - 0.03 == pytest.approx(1.5 * (corrected_t(DIFFERENCES, 0).high - 0.03))


def test_identical_models_do_not_differ():
    assert corrected_t(np.zeros(5), 0.25).p == wilcoxon_p(np.zeros(5)) == 1
    assert wilcoxon_p(DIFFERENCES) == 0.0625


def test_equal_differences_prove_nothing():
    assert np.isnan(corrected_t(np.full(3, 0.1), 0.25).p)


def test_holm_by_hand():
    np.testing.assert_allclose(holm(np.array([0.04, np.nan, 0.01, 0.03])), [0.06, np.nan, 0.03, 0.06])


def test_small_resamples_of_a_large_cohort_give_the_standard_error_of_its_mean():
    rng = np.random.default_rng(0)
    values, groups = np.repeat(rng.normal(size=20_000), 2), np.repeat(np.arange(20_000), 2)
    share = bootstrap_share(Outcome.right_censored(np.ones(40_000), np.ones(40_000)), groups)
    means = np.array([values[bootstrap_rows(40_000, groups, rng, share)].mean() for _ in range(400)])
    assert share == 0.1
    assert from_bootstrap(0.0, means, share).high == pytest.approx(1.96 / 20_000**0.5, rel=0.12)
