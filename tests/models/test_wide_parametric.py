import numpy as np
import pytest

from survtrack import make_model
from tests.helpers import censor


@pytest.mark.parametrize("name", ["weibull", "log_normal", "log_logistic", "pareto"])
def test_more_columns_than_rows_give_sober_curves(name):
    rng = np.random.default_rng(0)
    factor = rng.normal(size=600)
    X = rng.normal(size=(600, 400)) + np.outer(factor, np.arange(400) < 60)
    hazard = 0.5 * np.exp(0.8 * factor)
    model = make_model(name).fit(X[:150], censor(rng.exponential(1 / hazard[:150]), "right", rng))
    truth = np.exp(-hazard[150:])
    assert np.mean((model.predict_survival(X[150:], [1])[:, 0] - truth) ** 2) < 0.3 * truth.var()
