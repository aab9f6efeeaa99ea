"""Which parametric family describes the whole cohort, how well, and what it implies."""

from typing import get_args

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, NonNegativeInt

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.core.settings import Settings, Several
from survtrack.core.times.horizons import last_sound_time
from survtrack.core.times.units import in_unit
from survtrack.stats.group_curves import round_times
from survtrack.stats.kaplan_meier import confidence_band, numbers_at_risk
from survtrack.stats.npmle import marginal_curve
from survtrack.stats.parametric.distribution import Distribution
from survtrack.stats.parametric.families import FamilyName
from survtrack.stats.parametric.fitting import Location
from survtrack.stats.parametric.goodness import Hypothesis, goodness_of_fit
from survtrack.stats.parametric.rounding import Direction, Rounding
from survtrack.workflows.analysis import Finished

_SHARES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
_TABLE_ROWS, _CURVE_POINTS = 12, 200


class Options(Settings):
    """`location` is the Pareto's. `step` is what times were rounded to; by default it is read off the data."""

    families: Several[FamilyName] = Field(list(get_args(FamilyName)), min_length=1)
    location: Location = 0.0
    step: NonNegativeFloat | None = None
    rounding: Direction = "nearest"
    resamples: NonNegativeInt = 199


def run(finished: Finished, options: Options) -> dict[str, pd.DataFrame]:
    plan, y = finished.plan, finished.plan.cohort.outcome
    rounding = Rounding.seen_in(y, options.rounding)
    if options.step is not None and not y.has_intervals:
        rounding = Rounding(options.step, options.rounding)
    testable = not y.has_intervals and y.entry is None and plan.cohort.groups is None
    if options.resamples and not testable:
        finished.notes.append("No tests of fit: they do not take intervals, delayed entry or grouped rows.")
    end, cuts = last_sound_time(y), np.array(in_unit(plan.config.cuts, y.unit))
    times = np.union1d(round_times(y.origin, end, _TABLE_ROWS), cuts)
    times, lived = times[times > y.origin], cuts if len(cuts) else plan.timeline.taus[:2]
    grid = np.linspace(y.origin, end, _CURVE_POINTS + 1)[1:]
    parts: dict[str, list[pd.DataFrame]] = {}
    for family in dict.fromkeys(options.families):
        hypothesis = Hypothesis(family, options.location if family == "pareto" else 0.0, rounding)
        fit = hypothesis.fit(y)
        fitted = fit.distribution()
        low, high = fitted.quantile_interval(_SHARES)
        ranking = {"parameters": fit.n_parameters, "log_likelihood": fit.log_likelihood, "aic": fit.aic}
        tables = {
            "ranking": pd.DataFrame([ranking | {"step": rounding.step, "rounding": rounding.direction}]),
            "parameters": fit.estimates(),
            "quantiles": pd.DataFrame({"share": _SHARES, "time": fitted.quantile(_SHARES), "low": low, "high": high}),
            "curves": _against_observed(fitted, y, grid),
            "survival": _against_observed(fitted, y, times),
            "conditional": pd.concat([_given(fitted, times[times > at], at) for at in lived]),
        }
        if options.resamples and testable:
            tables["tests"] = goodness_of_fit(y, hypothesis, options.resamples, plan.config.seed)
        for name, table in tables.items():
            table.insert(0, "family", family)
            parts.setdefault(f"distribution_{name}", []).append(table)
    joined = {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}
    return joined | {"distribution_ranking": joined["distribution_ranking"].sort_values("aic", ignore_index=True)}


def _against_observed(fitted: Distribution, y: Outcome, times: Floats) -> pd.DataFrame:
    """With delayed entry, both curves are of those who were event-free when observation began."""
    low, high = confidence_band(y, times)
    table, hazard = _given(fitted, times, y.origin).drop(columns="lived"), fitted.hazard(times)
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
