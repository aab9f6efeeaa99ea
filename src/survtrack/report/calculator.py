"""One offline page that gives a regression model's risks for one subject."""

from typing import Any

import numpy as np

from survtrack.compose.pipeline import Pipeline
from survtrack.core.arrays import Floats
from survtrack.models.equation.equation import Equation, Predictor
from survtrack.report.blocks import Section
from survtrack.report.page import page_html
from survtrack.study.results.published import missing_shares

_CURVE_POINTS = 80


def calculator_html(label: str, model: Pipeline, equation: Equation, times: Floats, sections: list[Section]) -> str:
    """The page holds the equation as data, with each baseline at `times` and along the curve that it draws."""
    curve = np.linspace(0, times.max(), _CURVE_POINTS + 1)
    steps = np.empty(0) if equation.steps is None else equation.steps
    at = np.concatenate((steps, times, curve))
    profile = model.known_profile()
    data = {
        "inputs": [_input(model, column) for column in profile.inputs],
        "mostMissing": _finite(profile.most_missing),
        "terms": [term.expression for term in equation.terms],
        "strata": [term.expression for term in equation.strata],
        "predictors": [_predictor(predictor, at) for predictor in equation.predictors],
        "at": at.tolist(),
        "steps": len(steps),
        "reported": len(times),
    }
    event = model.causes_[0] if model.causes_ else "the event"
    subtitle = f"The risk of {event}, by model {label}. What you type stays on this computer."
    settings = {"model": data, "event": event, "unit": model.time_unit_ or ""}
    return page_html("Risk calculator", subtitle, sections, "calculator.html", **settings)


def _input(model: Pipeline, column: str) -> dict[str, Any]:
    preparer = model.preparer_
    profile = model.known_profile()
    shared = {"name": column, "weight": 1 - float(profile.missing_shares[profile.inputs.index(column)])}
    if column in preparer.categories_:
        return shared | {"shares": list(missing_shares(model, column).items())}
    place = preparer.numeric_.index(column)
    limits = {
        "median": preparer.centre_[place],
        "low": profile.low[place],
        "high": profile.high[place],
        "least": profile.marks[0, place],
        "most": profile.marks[-1, place],
    }
    return shared | {name: _finite(value) for name, value in limits.items()}


def _predictor(predictor: Predictor, times: Floats) -> dict[str, Any]:
    linear = {"intercept": float(predictor.intercept), "coefficients": predictor.coefficients.tolist()}
    own = predictor.distribution
    if own is None:
        return linear | {"baselines": predictor.baselines(times).tolist()}
    return linear | {"family": own.family, "shape": _finite(own.shape), "location": float(own.location)}


def _finite(value: float) -> float | None:
    """JSON has no infinity."""
    return float(value) if np.isfinite(value) else None
