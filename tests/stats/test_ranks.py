import itertools

import numpy as np
import pytest
from scipy import stats

from survtrack.stats.ranks import alike_spans, critical_difference, friedman, ranks_within_rows


@pytest.mark.parametrize("seed", range(4))
def test_friedman_agrees_with_scipy_and_with_every_permutation(seed):
    scores = np.random.default_rng(seed).integers(0, 4, (4, 3)) + np.array([0, 0, 1.0])
    ranks = ranks_within_rows(scores)
    statistic, p = friedman(ranks)
    assert statistic == pytest.approx(stats.friedmanchisquare(*scores.T).statistic)
    shuffled = np.array(list(itertools.product(*map(itertools.permutations, ranks))))
    exact = np.mean(np.square(shuffled.sum(axis=1)).sum(axis=1) >= np.square(ranks.sum(axis=0)).sum())
    assert p == pytest.approx(exact, abs=0.012)


def test_models_that_always_tie_do_not_differ():
    assert friedman(ranks_within_rows(np.ones((3, 4)))) == (0, 1)


def test_the_critical_difference_is_the_published_one_and_holds_on_noise():
    # Demšar's example has four classifiers on 14 data sets.
    assert critical_difference(14, 4) == pytest.approx(1.25, abs=0.005)
    noise = np.random.default_rng(0).random((4000, 14, 4))
    gaps = np.ptp(stats.rankdata(noise, axis=2).mean(axis=1), axis=1)
    assert 0.03 < np.mean(gaps >= critical_difference(14, 4)) < 0.065


def test_bars_join_the_longest_runs_alone():
    assert alike_spans(np.array([1.0, 1.5, 2.2, 2.4, 5.0]), 1.0) == [(0, 1), (1, 3)]
