"""Which parametric family describes the whole cohort, how well, and what it implies."""

from typing import ClassVar, get_args

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, NonNegativeInt

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.analyses.cohort.distributions.section import distributions_section
from survtrack.analyses.cohort.distributions.tables import (
    DISTRIBUTION_CONDITIONAL,
    DISTRIBUTION_CURVES,
    DISTRIBUTION_PARAMETERS,
    DISTRIBUTION_QUANTILES,
    DISTRIBUTION_RANKING,
    DISTRIBUTION_SURVIVAL,
    DISTRIBUTION_TESTS,
)
from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.core.settings import Several
from survtrack.core.tables import Tables, TableSpec
from survtrack.core.times.horizons import last_sound_time
from survtrack.core.times.units import in_unit
from survtrack.report.blocks import Section
from survtrack.stats.group_curves import round_times
from survtrack.stats.kaplan_meier import confidence_band, numbers_at_risk
from survtrack.stats.npmle import marginal_curve
from survtrack.stats.parametric.distribution import Distribution
from survtrack.stats.parametric.families import FamilyName
from survtrack.stats.parametric.fitting import Location
from survtrack.stats.parametric.goodness import Hypothesis, goodness_of_fit
from survtrack.stats.parametric.rounding import Direction, Rounding
from survtrack.study.results.reading import StudyResult

_SHARES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
_TABLE_ROWS = 12
_CURVE_POINTS = 200


class Distributions(Analysis):
    """Fits parametric families to the whole cohort, without covariates, and ranks and tests them.

    It gives each family's parameters, quantiles, curves and conditional survival.
    """

    name: ClassVar[str] = "distributions"

    families: Several[FamilyName] = Field(list(get_args(FamilyName)), min_length=1, description="the families to fit")
    location: Location = Field(0.0, description="the Pareto's location: a time, or `fit` to estimate it")
    step: NonNegativeFloat | None = Field(
        None, description="what times were rounded to, or 0 for not at all; by default it is read off the times"
    )
    rounding: Direction = Field("nearest", description="how times were rounded: `nearest`, `down` or `up`")
    resamples: NonNegativeInt = Field(199, description="bootstrap resamples for the tests of fit, or 0 for no tests")

    def run(self, study: ComparedStudy) -> Tables:
        plan = study.plan
        y = study.plan.cohort.outcome
        rounding = Rounding.seen_in(y, self.rounding)
        if self.step is not None and not y.has_intervals:
            rounding = Rounding(self.step, self.rounding)
        testable = not y.has_intervals and y.entry is None and plan.cohort.groups is None
        if self.resamples and not testable:
            study.notes.append("No tests of fit: they do not take intervals, delayed entry or grouped rows.")
        end = last_sound_time(y)
        cuts = np.array(in_unit(plan.config.cuts, y.unit))
        times = np.union1d(round_times(y.origin, end, _TABLE_ROWS), cuts)
        times = times[times > y.origin]
        lived = cuts if len(cuts) else plan.timeline.taus[:2]
        grid = np.linspace(y.origin, end, _CURVE_POINTS + 1)[1:]
        parts: dict[TableSpec, list[pd.DataFrame]] = {}
        for family in dict.fromkeys(self.families):
            hypothesis = Hypothesis(family, self.location if family == "pareto" else 0.0, rounding)
            fit = hypothesis.fit(y)
            fitted = fit.distribution()
            low, high = fitted.quantile_interval(_SHARES)
            ranking = {"parameters": fit.n_parameters, "log_likelihood": fit.log_likelihood, "aic": fit.aic}
            tables = {
                DISTRIBUTION_RANKING: pd.DataFrame([ranking | {"step": rounding.step, "rounding": rounding.direction}]),
                DISTRIBUTION_PARAMETERS: fit.estimates(),
                DISTRIBUTION_QUANTILES: pd.DataFrame(
                    {"share": _SHARES, "time": fitted.quantile(_SHARES), "low": low, "high": high}
                ),
                DISTRIBUTION_CURVES: _against_observed(fitted, y, grid),
                DISTRIBUTION_SURVIVAL: _against_observed(fitted, y, times),
                DISTRIBUTION_CONDITIONAL: pd.concat([_given(fitted, times[times > at], at) for at in lived]),
            }
            if self.resamples and testable:
                tables[DISTRIBUTION_TESTS] = goodness_of_fit(y, hypothesis, self.resamples, plan.config.seed)
            for spec, table in tables.items():
                table.insert(0, "family", family)
                parts.setdefault(spec, []).append(table)
        joined = {spec: pd.concat(tables, ignore_index=True) for spec, tables in parts.items()}
        return joined | {DISTRIBUTION_RANKING: joined[DISTRIBUTION_RANKING].sort_values("aic", ignore_index=True)}

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        return distributions_section(result)


def _against_observed(fitted: Distribution, y: Outcome, times: Floats) -> pd.DataFrame:
    """With delayed entry, both curves are of those who were event-free when observation began."""
    low, high = confidence_band(y, times)
    table = _given(fitted, times, y.origin).drop(columns="lived")
    hazard = fitted.hazard(times)
    return table.assign(
        cdf=1 - table["survival"],
        density=np.nan_to_num(hazard * table["survival"]),
        hazard=hazard,
        observed=marginal_curve(y).survival(times),
        observed_low=low,
        observed_high=high,
        at_risk=numbers_at_risk(y, times),
    )


def _given(fitted: Distribution, times: Floats, lived: float) -> pd.DataFrame:
    if not len(times):
        return pd.DataFrame(columns=["lived", "time", "survival", "low", "high"], dtype=float)
    low, high = fitted.survival_interval(times, lived)
    survival = fitted.survival_given(times, lived)
    return pd.DataFrame({"lived": lived, "time": times, "survival": survival, "low": low, "high": high})
