"""Harrell's and Uno's concordance."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from survtrack.core.arrays import Floats, Integers, as_vector, shared_index
from survtrack.core.errors import InputError, UndefinedScoreError
from survtrack.core.outcome import Outcome, as_outcome
from survtrack.metrics.censoring import Censoring
from survtrack.metrics.metric import Metric
from survtrack.metrics.pairs import Pairs
from survtrack.metrics.predictions import Part, Predictions
from survtrack.metrics.status import require_observed_from_zero
from survtrack.metrics.truth import Measured, Truth


def concordance(y: Any, risk: ArrayLike) -> float:
    """Harrell's C: among pairs whose order of events is known, the share that `risk` orders rightly.

    Tied risks count a half. An event precedes a censoring at the same time, and tied events are not compared.
    Intervals are compared when they do not overlap. With delayed entry, the later subject must have
    entered before the earlier one's event. A subject who had a competing event counts as later than every case.
    With illness and death, a case is compared with those who were seen well after its diagnosis.

    Args:
        y: An `Outcome`, or scikit-survival's structured array.
        risk: A number for each subject. Higher means an earlier event.

    Example:
        >>> round(st.concordance(y, X["pnodes"]), 3)
        0.645
    """
    outcome = as_outcome(y)
    return Pairs(outcome, _checked(risk, outcome), None, None).concordance


def uno_concordance(y: Any, risk: ArrayLike, horizon: float = np.inf, reference: Any = None) -> float:
    """Uno's C: Harrell's over events up to `horizon`, each weighted by 1 / G(t-)^2.

    Args:
        y: A right-censored `Outcome`, or scikit-survival's structured array.
        risk: A number for each subject. Higher means an earlier event.
        horizon: Later events are not compared.
        reference: The outcomes from which G, the chance of being still followed, is estimated. By default `y`.

    Example:
        >>> round(st.uno_concordance(y, X["pnodes"], horizon=1825), 3)
        0.63
    """
    outcome = as_outcome(y)
    known = outcome if reference is None else as_outcome(reference)
    _require_right_censored(outcome)
    _require_right_censored(known)
    followed = _followed(outcome, horizon, Censoring(known, np.ones(len(known))))
    return Pairs(outcome, _checked(risk, outcome), None, followed).concordance


def _checked(risk: ArrayLike, y: Outcome) -> Floats:
    shared_index({"y": y, "risk": risk})
    scores = as_vector(risk, "risk", len(y))
    if np.isnan(scores).any():
        raise InputError("risk has missing values.")
    return scores


def _require_right_censored(y: Outcome) -> None:
    require_observed_from_zero(y, "Uno's C")
    if y.has_intervals:
        raise UndefinedScoreError("it has no form for interval-censored data")


def _followed(y: Outcome, horizon: float, censoring: Censoring) -> Floats:
    is_counted = (y.event | y.had_competing) & (y.left <= horizon)
    followed = np.full(len(y), np.inf)
    followed[is_counted] = censoring.followed_until(y.left[is_counted])
    return followed


def _pairs(truth: Truth, rows: Integers, predicted: Predictions, followed: Floats | None = None) -> Pairs:
    y = truth.outcome[rows]
    weights = None if truth.sampling_weights is None else truth.weights[rows]
    return Pairs(y, _checked(predicted.risk, y), weights, followed)


def _harrell_of_rows(truth: Truth, rows: Integers, predicted: Predictions) -> Measured:
    pairs = _pairs(truth, rows, predicted)
    return Measured(pairs.concordance, lambda: truth.by_subject(rows, pairs.derivatives()[0]))


def _uno_of_rows(truth: Truth, rows: Integers, predicted: Predictions) -> Measured:
    _require_right_censored(truth.outcome)
    censoring = truth.censoring
    pairs = _pairs(truth, rows, predicted, _followed(truth.outcome[rows], truth.timeline.horizon, censoring))

    def influence() -> Floats:
        by_weight, by_followed = pairs.derivatives()
        of_censoring = censoring.influence(censoring.steps_before(pairs.y.left), by_followed)
        return truth.by_subject(rows, by_weight) + of_censoring

    return Measured(pairs.concordance, influence)


HARRELL_C = Metric("c_index", "Harrell C", higher_is_better=True, needs=Part.RISK, compute=_harrell_of_rows)
UNO_C = Metric("uno_c", "Uno C", higher_is_better=True, needs=Part.RISK, compute=_uno_of_rows)
