"""The contract that every model keeps, as checks to run on your own."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from sklearn.base import clone

from survtrack.compose.catalog import make_model
from survtrack.compose.own_models import as_model
from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome
from survtrack.core.space import Range
from survtrack.models.base import SurvivalModel
from survtrack.storage.round_trip import check_round_trip

__all__ = ["check_model"]

_TIMES = np.array([0, 0.3, 1, 1.7, 2.5])
_LEAST_CONCORDANCE = 0.65
_LARGEST_BIAS = 0.08
# Networks compute in single precision, where a sum depends on how many rows there are.
_TOLERANCE = 1e-5


def check_model(model: Any, skip: tuple[str, ...] | list[str] = ()) -> None:
    """Fit a model to small simulated cohorts, and raise an AssertionError that lists each way in which it fails.

    Args:
        model: Anything that a study takes as a model: a class, an estimator, an import path or a name.
        skip: The names of checks to leave out, as the error gives them.

    Example:
        >>> from survtrack.testing import check_model
        >>> check_model("cox")
    """
    unfitted = make_model(model) if isinstance(model, str) else as_model(model)
    if unknown := set(skip) - set(_CHECKS):
        raise ValueError(f"There is no check {min(unknown)!r}. Choose from: {', '.join(_CHECKS)}.")
    subject = _Subject(unfitted.set_params(random_state=0))
    # If it cannot be fitted, its own error says more than every check failing would.
    subject.fitted.predict(_cohort(5, seed=1)[0])
    failures = []
    for name, check in _CHECKS.items():
        try:
            if name not in skip:
                check(subject)
        except Exception as error:
            failures.append(f"{name}: {check.__doc__}\n    {_in_brief(error)}")
    if failures:
        raise AssertionError("\n".join([f"{unfitted!r} fails {len(failures)} of the checks.", *failures]))


@dataclass
class _Subject:
    unfitted: SurvivalModel

    def new(self) -> SurvivalModel:
        return clone(self.unfitted)

    @cached_property
    def fitted(self) -> SurvivalModel:
        return self.new().fit(*_cohort(300, seed=0))


def _columns_and_times(n: int, seed: int) -> tuple[pd.DataFrame, Floats]:
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "marker": rng.normal(size=n),
            "stage": rng.choice(["early", "late"], n),
            "age": np.where(rng.random(n) < 0.1, np.nan, rng.normal(60, 10, n)),
        }
    )
    return X, rng.exponential(1 / _hazards(X))


def _hazards(X: pd.DataFrame) -> Floats:
    return 0.5 * np.exp(X["marker"] + 0.7 * (X["stage"] == "late")).to_numpy()


def _cohort(n: int, seed: int) -> tuple[pd.DataFrame, Outcome]:
    X, times = _columns_and_times(n, seed)
    ends = np.random.default_rng([seed, 1]).uniform(0.3, 4, n)
    return X, Outcome.right_censored(np.minimum(times, ends), times <= ends)


def _predictions(model: SurvivalModel, X: pd.DataFrame) -> Floats:
    return np.column_stack((model.predict(X), model.predict_survival(X, _TIMES), model.predict_rmst(X, _TIMES)))


def _require(condition: Any, complaint: str) -> None:
    if not condition:
        raise AssertionError(complaint)


def _require_valid(model: SurvivalModel, X: pd.DataFrame) -> None:
    risk = model.predict(X)
    survival = model.predict_survival(X, _TIMES)
    _require(risk.shape == (len(X),) and np.isfinite(risk).all(), "Risks must be one finite number for each row.")
    _require(survival.shape == (len(X), len(_TIMES)), f"Curves have the shape {survival.shape}, not (rows, times).")
    _require(((survival >= 0) & (survival <= 1)).all(), "Some chances of survival are not between 0 and 1.")
    _require((np.diff(survival) <= _TOLERANCE).all(), "Some curves rise with time.")


def _require_true_on_average(model: SurvivalModel) -> None:
    X, _ = _cohort(500, seed=1)
    predicted = model.predict_survival(X, [1]).mean()
    truth = np.exp(-_hazards(X)).mean()
    _require(abs(predicted - truth) < _LARGEST_BIAS, f"Mean survival is {predicted:.2f}, and the truth {truth:.2f}.")


def _valid(subject: _Subject) -> None:
    """Risks and curves must be valid, also for rows unlike those of training."""
    X, _ = _cohort(40, seed=1)
    _require_valid(subject.fitted, X)
    _require_valid(subject.fitted, X.assign(stage="unseen", age=np.nan, marker=30.0))


def _learns(subject: _Subject) -> None:
    """It must find a plain signal, with a higher risk for an earlier event, and be right on average."""
    found = subject.fitted.score(*_cohort(500, seed=1))
    _require(found > _LEAST_CONCORDANCE, f"Harrell's C is {found:.2f}, where Cox's model gets about 0.74.")
    _require_true_on_average(subject.fitted)


def _rmst(subject: _Subject) -> None:
    """The RMST must be the area under the curve."""
    X, _ = _cohort(20, seed=1)
    grid = np.linspace(0, 2, 2001)
    area = np.trapezoid(subject.fitted.predict_survival(X, grid), grid)
    assert_allclose(subject.fitted.predict_rmst(X, [2])[:, 0], area, atol=0.01)


def _own_row(subject: _Subject) -> None:
    """A prediction must not depend on the other rows or times that are asked for."""
    X, _ = _cohort(40, seed=1)
    model = subject.fitted
    together = _predictions(model, X)
    assert_allclose(_predictions(model, X[7:8]), together[7:8], atol=_TOLERANCE)
    assert_allclose(_predictions(model, X.iloc[::-1, ::-1]), together[::-1], atol=_TOLERANCE)
    backwards = model.predict_survival(X, _TIMES[::-1])
    assert_allclose(backwards[:, ::-1], model.predict_survival(X, _TIMES), atol=_TOLERANCE)


def _repeatable(subject: _Subject) -> None:
    """The same rows and `random_state` must give the same model, whatever it was fitted on before."""
    X, y = _cohort(300, seed=0)
    again = subject.new().fit(*_cohort(100, seed=2)).fit(X, y)
    assert_allclose(_predictions(again, X), _predictions(subject.fitted, X), atol=1e-9)


def _saves(subject: _Subject) -> None:
    """It must predict the same after it is saved and loaded."""
    check_round_trip(subject.fitted, _cohort(30, seed=1)[0])


def _odd_data(subject: _Subject) -> None:
    """It must take tied times, groups and constant columns."""
    X, y = _cohort(120, seed=0)
    tied = Outcome.right_censored(np.ceil(y.left * 4) / 4, y.event)
    X = X.assign(flat=1.0, one="level")
    _require_valid(subject.new().fit(X, tied, groups=np.arange(120) // 2), X)


def _weights(subject: _Subject) -> None:
    """It must use `data.weights`, or refuse them with an InputError."""
    X, y = _cohort(300, seed=0)
    try:
        weighted = subject.new().fit(X, y, sample_weight=np.where(y.event, 1.0, 6.0))
    except InputError:
        return
    gain = weighted.predict_survival(X, [2]).mean() - subject.fitted.predict_survival(X, [2]).mean()
    _require(gain > 0.05, "Giving the censored rows six times the weight did not raise survival.")


def _intervals(subject: _Subject) -> None:
    """If it sets `takes_intervals`, it must be right when events are seen only at visits."""
    X, times = _columns_and_times(500, seed=0)
    gaps = np.random.default_rng(1).uniform(0.5, 2.5, len(X))
    left = np.minimum(times // gaps, 2) * gaps
    y = Outcome.interval(left, np.where(times < 2 * gaps, left + gaps, np.inf))
    if not subject.unfitted.refusal(y):
        _require_true_on_average(subject.new().fit(X, y))


def _entry(subject: _Subject) -> None:
    """If it sets `takes_entry`, it must be right when only those who survive to their entry are seen."""
    X, times = _columns_and_times(1200, seed=0)
    entry = np.maximum(np.random.default_rng(1).uniform(-0.5, 2, len(X)), 0)
    seen = times > entry
    y = Outcome.right_censored(times[seen], np.ones(seen.sum()), entry[seen])
    if not subject.unfitted.refusal(y):
        _require_true_on_average(subject.new().fit(X[seen], y))


def _search_space(subject: _Subject) -> None:
    """Every value in `search_space` must be valid for a parameter."""
    for name, values in subject.unfitted.search_space.items():
        _require(isinstance(values, list | Range), f"Give {name} a list or an st.Range.")
        for value in [values.low, values.high] if isinstance(values, Range) else values:
            subject.new().assign(name, value)


def _in_brief(error: Exception) -> str:
    text = " ".join(str(error).split())[:400]
    if isinstance(error, AssertionError | InputError):
        return text
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {text} ({place.filename}, line {place.lineno})"


_CHECKS: dict[str, Callable[[_Subject], None]] = {
    "valid": _valid,
    "learns": _learns,
    "rmst": _rmst,
    "own_row": _own_row,
    "repeatable": _repeatable,
    "saves": _saves,
    "odd_data": _odd_data,
    "weights": _weights,
    "intervals": _intervals,
    "entry": _entry,
    "search_space": _search_space,
}
