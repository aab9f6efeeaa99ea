"""scikit-learn's own estimator checks, on every model."""

import contextlib
from unittest import SkipTest

import numpy as np
import pytest
from sklearn.utils.estimator_checks import estimator_checks_generator

from survtrack import Outcome, make_model
from survtrack.compose.catalog import MODELS
from survtrack.models import base

NOT_FOR_SURVIVAL = {
    # A repeated row is a tied event, which Efron's rule and the log-rank variance treat otherwise than a weight.
    "check_sample_weight_equivalence_on_dense_data",
}


@pytest.fixture(autouse=True)
def numbers_as_outcomes(monkeypatch):
    """The checks know only numeric targets, so each stands for an event time that rises with it."""
    as_outcome = base.as_outcome

    def from_numbers(y):
        if y is None or isinstance(y, Outcome):
            return as_outcome(y)
        values = np.asarray(y, float).ravel()
        times = 1 + values - values.min(initial=0) + np.linspace(0, 0.5, len(values))
        return Outcome.right_censored(times, np.ones(len(times)))

    monkeypatch.setattr(base, "as_outcome", from_numbers)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MODELS)
def test_estimator_checks(name):
    model = make_model(name, random_state=0)
    model.set_params(**model.search_shortcuts)
    for estimator, check in estimator_checks_generator(model):
        if check.func.__name__ not in NOT_FOR_SURVIVAL:
            # Some apply only where the array API is switched on.
            with contextlib.suppress(SkipTest):
                check(estimator)
