"""Hazard ratios that are pooled over multiple imputations."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import survtrack as st
from survtrack.analyses.cohort.hazard_ratios import HazardRatios
from survtrack.analyses.cohort.ratios_section import HAZARD_RATIOS
from survtrack.cohort.cohort import Cohort
from survtrack.stats.imputation import Pooled, _regression
from tests.helpers import censor


def ratios(X, y):
    plan = SimpleNamespace(cohort=Cohort(np.arange(len(X)), X, y), config=SimpleNamespace(seed=0))
    table = HazardRatios(imputations=10).run(SimpleNamespace(plan=plan, notes=[]))[HAZARD_RATIOS].set_index("term")
    return np.log(table[["hazard_ratio", "low", "high"]]).div(table["per"], axis=0)


def confounded(n, seed):
    """Complete columns, the same with gaps that depend on what was seen, and an outcome."""
    rng = np.random.default_rng(seed)
    marker = rng.normal(size=n)
    harmless = 0.7 * marker + 0.7 * rng.normal(size=n)
    stage = np.where(rng.normal(size=n) + harmless > 0.5, "late", "early")
    y = censor(rng.exponential(2 * np.exp(-0.6 * marker - 0.5 * (stage == "late"))), "right", rng)
    X = pd.DataFrame({"marker": marker, "harmless": harmless, "stage": stage})
    gaps = {"marker": rng.random(n) < np.where(y.event, 0.5, 0.3), "stage": rng.random(n) < 0.3}
    return X, X.assign(**{name: X[name].mask(is_missing) for name, is_missing in gaps.items()}), y


def test_rubins_rules_by_hand():
    pooled = Pooled.by_rubins_rules(np.array([[1.0], [2.0], [3.0]]), np.array([[1.0], [2.0], [2.0]]))
    assert [pooled.estimates, pooled.errors**2, pooled.freedom] == pytest.approx([2, 3 + 4 / 3, 2 * (13 / 4) ** 2])


def test_pooling_removes_the_bias_of_the_median_and_widens_the_interval():
    X, gappy, y = confounded(3000, seed=0)
    complete, pooled = ratios(X, y), ratios(gappy, y)
    assert st.make_model("cox").fit(gappy, y).coef_[1] > complete.loc["harmless", "hazard_ratio"] + 0.1
    assert pooled.index.tolist() == ["marker", "harmless", "stage=late"]
    assert ((pooled["low"] < [0.6, 0, 0.5]) & (pooled["high"] > [0.6, 0, 0.5])).all()
    assert (pooled["high"] - pooled["low"] > complete["high"] - complete["low"]).all()


def test_drawn_coefficients_have_the_errors_of_least_squares():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 3)) @ rng.normal(size=(3, 3))
    target = x @ [1, -2, 0.5] + 3 * rng.normal(size=200)
    values = np.column_stack([target, x])
    fitted, drawn = zip(*(_regression(values.T @ values, 200, np.array([0]), rng) for _ in range(4000)), strict=True)
    expected, (squares,), *_ = np.linalg.lstsq(x, target)
    errors = np.sqrt(squares / 197 * np.diag(np.linalg.inv(x.T @ x)))
    np.testing.assert_allclose(fitted[0][:, 0], [0, *expected], atol=0.02 * errors.max())
    np.testing.assert_allclose(np.std(drawn, axis=0)[:, 0], [0, *errors], rtol=0.05)
