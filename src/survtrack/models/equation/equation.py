"""A regression model as a paper prints it: terms, coefficients and baseline risk, all in the user's units."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr, ndtri

from survtrack.core.arrays import Flags, Floats
from survtrack.core.errors import InputError
from survtrack.core.training import OUTLIER_BOUND, Features
from survtrack.models.equation.expressions import (
    COLUMN,
    Reader,
    Term,
    as_text,
    columns_in,
    plain_terms,
    substituted,
    term_values,
)
from survtrack.models.equation.uncertainty import HazardErrors, risk_variance
from survtrack.stats.joined_hazards import shared_out
from survtrack.stats.parametric.distribution import Distribution

INTERCEPT = "(intercept)"
NO_EQUATION = (
    "This model has no equation. Those that do are `cox`, `spline_cox`, `fine_gray`, the penalised Cox models and "
    "the parametric ones, when fitted with columns to any outcome but illness seen at visits with death."
)
_NO_INTERVALS = (
    "This model gives no intervals. They need `cox`, `spline_cox`, `fine_gray` or a parametric model with at most "
    "200 terms and more events than terms, fitted without groups or sampling weights."
)
_ROWS_AT_ONCE = 500
_LARGEST_LOG_RATIO = 300.0


class Ratio(StrEnum):
    """What the exponential of a coefficient is a ratio of."""

    HAZARD = "hazard"
    CAUSE_SPECIFIC = "cause-specific hazard"
    SUBDISTRIBUTION = "subdistribution hazard"
    TIME = "time"


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictor:
    """LP = intercept + terms x coefficients, for the cause in that `place`.

    The cumulative hazard is exp(LP) times `baseline`, which gives (strata, times). For ratios of time, it is that of
    `distribution` with a scale of exp(LP).
    """

    ratio: Ratio
    intercept: float
    coefficients: Floats
    is_stabilised: Flags
    place: int = 0
    covariance: Floats | None = None
    baseline: Callable[[Floats], Floats] | None = None
    distribution: Distribution | None = None
    errors: Callable[[Features, Floats], HazardErrors] | None = None

    def hazards(self, linear: Floats, stratum: int, times: Floats) -> Floats:
        """Cumulative, as (subjects, times)."""
        ratios = np.exp(np.clip(linear, -_LARGEST_LOG_RATIO, _LARGEST_LOG_RATIO))
        if self.distribution is not None:
            return replace(self.distribution, scale=ratios[:, None]).cumulative_hazard(times)
        # A cause with too few events for columns has one baseline for all strata.
        baselines = self.baselines(times)
        return np.outer(ratios, baselines[min(stratum, len(baselines) - 1)])

    def baselines(self, times: Floats) -> Floats:
        """(strata, times): the cumulative hazard where LP is 0."""
        if self.baseline is None:
            return self.hazards(np.zeros(1), 0, times)
        return np.atleast_2d(self.baseline(times))


@dataclass(frozen=True, eq=False)
class Equation:
    """One predictor gives the risk of the event of interest. Or else there is one a cause, joined over `steps`.

    `strata` has a term for each level of the column that has a baseline for each. `prepare` turns the prepared
    columns into those that each predictor's `errors` take.
    """

    terms: list[Term]
    predictors: list[Predictor]
    steps: Floats | None = None
    strata: list[Term] = field(default_factory=list)
    prepare: Callable[[Features], Features] = lambda features: features

    @classmethod
    def of_columns(cls, columns: Features, predictor: Predictor) -> Self:
        """From a predictor on the prepared columns."""
        terms = plain_terms(columns)
        scales = np.ones(len(terms)) if columns.scales is None else columns.scales
        is_number = ~columns.is_level
        origins = np.zeros(len(terms))
        origins[is_number] = [columns.origins.get(name, 0.0) for name in columns.names[is_number].tolist()]
        coefficients = predictor.coefficients / scales
        covariance = None if predictor.covariance is None else predictor.covariance / np.outer(scales, scales)
        intercept = predictor.intercept - float(origins @ coefficients)
        return cls(terms, [replace(predictor, intercept=intercept, coefficients=coefficients, covariance=covariance)])

    def rewritten(self, terms: list[Term], centre: Floats, mixing: Floats) -> Self:
        """In other terms, given that the present ones are (terms - centre) x mixing."""
        predictors = []
        for own in self.predictors:
            coefficients = mixing @ own.coefficients
            covariance = None if own.covariance is None else mixing @ own.covariance @ mixing.T
            intercept = own.intercept - float(centre @ coefficients)
            predictors.append(replace(own, intercept=intercept, coefficients=coefficients, covariance=covariance))
        return replace(self, terms=terms, predictors=predictors)

    def after(self, step: Callable[[Features], Features]) -> Self:
        """For a model that is handed its columns by `step`."""
        return replace(self, prepare=lambda features: self.prepare(step(features)))

    def without_unused(self) -> Self:
        is_used = np.any([own.coefficients != 0 for own in self.predictors], axis=0)
        predictors = [
            replace(
                own,
                coefficients=own.coefficients[is_used],
                is_stabilised=own.is_stabilised[is_used],
                covariance=None if own.covariance is None else own.covariance[np.ix_(is_used, is_used)],
            )
            for own in self.predictors
        ]
        return replace(self, terms=list(compress(self.terms, is_used)), predictors=predictors)

    def bounded(self, columns: Features) -> Self:
        """With each gene held within the limits to which the preparer pulls it in."""
        if columns.scales is None or not columns.is_omics.any():
            return self
        limits = {}
        for name, scale in zip(columns.names[columns.is_omics].tolist(), columns.scales[columns.is_omics], strict=True):
            centre = columns.origins.get(name, "")
            if not isinstance(centre, str):
                reach = float(OUTLIER_BOUND * scale)
                limits[name] = ("min", ("max", (COLUMN, name), centre - reach), centre + reach)
        return replace(self, terms=[replace(own, expression=substituted(own.expression, limits)) for own in self.terms])

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.terms + self.strata for name in columns_in(term.expression)))

    def values(self, read: Reader, n_rows: int) -> Floats:
        return term_values(self.terms, read, n_rows)

    def risks(self, linear: list[Floats], stratum: int, times: Floats) -> Floats:
        """Of the event of interest, as (subjects, times), from each predictor's LP."""
        if self.steps is None:
            return -np.expm1(-self.predictors[0].hazards(linear[0], stratum, times))
        at = np.append(self.steps, times)
        hazards = np.array([own.hazards(lp, stratum, at) for own, lp in zip(self.predictors, linear, strict=True)])
        return shared_out(hazards, np.searchsorted(self.steps, times, side="right"))[:, 0]

    def summary(self, causes: tuple[str, ...] | None, level: float = 0.95) -> pd.DataFrame:
        return pd.concat([self._rows(own, causes, level) for own in self.predictors], ignore_index=True)

    def require_intervals(self) -> None:
        if not all(own.errors for own in self.predictors):
            raise InputError(_NO_INTERVALS)

    def risk_interval(self, features: Features, times: Floats, risks: Floats, level: float) -> tuple[Floats, Floats]:
        """Limits for `risks`, by the delta method on the scale of log(-log(1 - risk))."""
        if not 0 < level < 1:
            raise InputError(f"`level` must lie between 0 and 1, as 0.95 does; got {level}.")
        self.require_intervals()
        rows = self.prepare(features)
        starts = range(0, max(len(rows), 1), _ROWS_AT_ONCE)
        variances = np.vstack([self._variances(rows[start : start + _ROWS_AT_ONCE], times) for start in starts])
        with np.errstate(all="ignore"):
            hazards = -np.log1p(-risks)
            spread = np.sqrt(variances) / ((1 - risks) * hazards)
            factor = np.exp(ndtri((1 + level) / 2) * np.where((risks > 0) & (risks < 1), spread, 0.0))
            return -np.expm1(-hazards / factor), -np.expm1(-hazards * factor)

    def _variances(self, rows: Features, times: Floats) -> Floats:
        def errors_at(grid: Floats) -> list[HazardErrors]:
            return [own.errors(rows, grid) for own in self.predictors if own.errors]

        def variance(time: float) -> Floats:
            if self.steps is not None:
                return risk_variance(errors_at, self.steps, time)
            [errors] = errors_at(np.array([time]))
            return errors.variance_of(np.exp(-errors.hazards))

        return np.column_stack([variance(time) for time in times])

    def _joint_tests(self, predictor: Predictor, errors: Floats) -> Floats:
        """For each term, the p of Wald's test of its whole group, such as a spline or a category."""
        p_values = np.full(len(errors), np.nan)
        if predictor.covariance is None:
            return p_values
        groups = np.array([term.group for term in self.terms], str)
        for group in np.unique(groups):
            own = np.flatnonzero(groups == group)
            if np.isfinite(errors[own]).all():
                z = predictor.coefficients[own] / errors[own]
                correlation = predictor.covariance[np.ix_(own, own)] / np.outer(errors[own], errors[own])
                p_values[own] = chdtrc(len(own), z @ np.linalg.lstsq(correlation, z)[0])
        return p_values

    def _rows(self, predictor: Predictor, causes: tuple[str, ...] | None, level: float) -> pd.DataFrame:
        coefficients = predictor.coefficients
        errors = np.full(len(coefficients), np.nan)
        if predictor.covariance is not None:
            is_estimated = ~predictor.is_stabilised & (coefficients != 0)
            errors[is_estimated] = np.sqrt(np.diag(predictor.covariance)[is_estimated])
        margins = ndtri((1 + level) / 2) * errors
        with np.errstate(over="ignore"):
            terms = {
                "term": [term.name for term in self.terms],
                "coefficient": coefficients,
                "standard_error": errors,
                "ratio": np.exp(coefficients),
                "low": np.exp(coefficients - margins),
                "high": np.exp(coefficients + margins),
                "p": 2 * ndtr(-np.abs(coefficients) / errors),
                "part": [term.group for term in self.terms],
                "part_p": self._joint_tests(predictor, errors),
                "definition": [as_text(term.expression) for term in self.terms],
            }
        intercept = pd.DataFrame({"term": [INTERCEPT], "coefficient": predictor.intercept, "definition": "1"})
        table = pd.concat([pd.DataFrame(terms), intercept])
        return table.assign(ratio_of=predictor.ratio.value, cause=causes[predictor.place] if causes else None)
