import numpy as np
import pytest
from scipy import stats

from survtrack.stats.group_tests import ancova_p, chi_square_p


def test_without_covariates_it_is_one_way_anova_on_the_rows_that_have_a_value():
    rng = np.random.default_rng(0)
    groups = rng.integers(3, size=60)
    values = np.where(rng.random(60) < 0.1, np.nan, rng.normal(size=60) + 0.3 * groups)
    expected = stats.f_oneway(*(values[groups == g] for g in range(3)), nan_policy="omit").pvalue
    assert ancova_p(values, groups, np.empty((60, 0))) == pytest.approx(expected)


def test_ancova_is_the_t_test_of_the_groups_coefficient_and_removes_confounding():
    rng = np.random.default_rng(0)
    age = rng.normal(70, 8, 300)
    group, volume = age + rng.normal(0, 8, 300) > 70, 1e6 - 5e3 * age + rng.normal(0, 2e4, 300)
    design = np.column_stack((np.ones(300), age, group))
    coefficients, (squares,), *_ = np.linalg.lstsq(design, volume)
    t = coefficients[2] / np.sqrt(squares / 297 * np.linalg.inv(design.T @ design)[2, 2])
    assert ancova_p(volume, group, np.column_stack((age, 2 * age))) == pytest.approx(2 * stats.t.sf(abs(t), 297))
    assert ancova_p(volume, group, np.empty((300, 0))) < 1e-10 < 0.01 < ancova_p(volume, group, age[:, None])


def test_there_is_no_p_value_where_nothing_varies():
    groups, none = np.arange(6) % 2, np.empty((6, 0))
    assert np.isnan([ancova_p(np.ones(6), groups, none), ancova_p(np.arange(6.0), np.zeros(6), none)]).all()
    assert np.isnan(chi_square_p(np.array([[3, 4], [0, 0]]))[0])


def test_chi_square_is_pearsons_and_says_when_cells_are_sparse():
    statistic = 100 * (30 * 35 - 20 * 15) ** 2 / (50 * 50 * 45 * 55)
    assert chi_square_p(np.array([[30, 20], [15, 35]])) == (pytest.approx(stats.chi2.sf(statistic, 1)), False)
    assert chi_square_p(np.array([[30, 2], [15, 1]]))[1]
