"""The calibration curve, slope, observed/expected ratio and index, all from one estimate of observed risk."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize

from survtrack.core.arrays import Floats, Integers, as_weights
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.outcome import Outcome
from survtrack.metrics.status import require_observed_from_zero
from survtrack.stats.paired import Estimate
from survtrack.study.calibration.absolute_risk import AbsoluteRisk
from survtrack.study.calibration.jackknife import Jackknife
from survtrack.study.calibration.observed_risk import (
    Basis,
    FollowUp,
    ObservedRisk,
    cloglog,
    from_cloglog,
    risk_index,
    weighted_quantiles,
)
from survtrack.study.calibration.shares import IllnessShares, event_shares

# The curve leaves out the outermost predictions, where it would rest on a subject or two.
_CURVE_RANGE = (0.01, 0.99)
_POINTS = 100
_DRAWS = 1000
_LEAST_DRIFT = 0.05


@dataclass(frozen=True, eq=False)
class Calibration:
    """At one time, with 95% intervals. What is undefined is None.

    `ici`, the integrated calibration index, is the mean distance between a subject's predicted and observed risk.
    `curve` has the columns `predicted`, `observed`, `low` and `high`.
    """

    slope: Estimate | None = None
    observed_over_expected: Estimate | None = None
    ici: Estimate | None = None
    curve: pd.DataFrame | None = None


@dataclass(frozen=True, eq=False)
class _Measured:
    """What one fit gives. `curve` and `typical` are observed risks: along the figure, and at the percentiles."""

    slope: float
    log_ratio: float
    ici: float
    curve: Floats
    typical: Floats


def calibration(
    y: Outcome,
    predicted: Floats,
    time: float,
    groups: Integers | None = None,
    weights: Floats | None = None,
    earlier: Floats | None = None,
) -> Calibration:
    """Of `predicted`, each subject's chance of the event of interest by `time`. `weights` are sampling weights.

    `earlier` is the same chance by about half that time, which shows whether the predicted hazards are proportional.
    Raises `UndefinedScoreError` if the outcomes say nothing of the risk by then.
    """
    require_observed_from_zero(y, "Calibration")
    weights = as_weights(weights, len(y))
    used = weights > 0
    # The Cox model's weak penalties assume weights near 1.
    everyone = FollowUp(risk_index(predicted[used]), y[used], weights[used] / weights[used].mean())
    is_event = everyone.y.event & (everyone.y.midpoint <= time)
    if not is_event.any():
        raise UndefinedScoreError("no event is observed by then")
    if everyone.y.follow_up < time:
        raise UndefinedScoreError("nobody is followed until then")
    basis = Basis.of(everyone.index, everyone.weights, int(is_event.sum()))
    ends = weighted_quantiles(from_cloglog(everyone.index), everyone.weights, np.array(_CURVE_RANGE))
    grid = np.unique(np.linspace(ends[0], ends[1], _POINTS))
    percentiles = weighted_quantiles(everyone.index, everyone.weights, (np.arange(_POINTS) + 0.5) / _POINTS)

    is_proportional = earlier is None or _are_proportional(earlier[used], predicted[used])
    observed_risk = _estimator(everyone, time, basis, is_proportional)

    def measure(subjects: FollowUp) -> _Measured:
        fit = observed_risk(subjects)
        observed = fit.at(subjects.index)
        expected = from_cloglog(subjects.index)
        log_ratio = float(np.log(subjects.weights @ observed / (subjects.weights @ expected)))
        ici = np.average(np.abs(observed - expected), weights=subjects.weights)
        return _Measured(fit.slope, log_ratio, ici, fit.at(cloglog(grid)), fit.at(percentiles))

    rng = np.random.default_rng(0)
    jackknife = Jackknife.of(is_event, None if groups is None else groups[used], rng)
    found = measure(everyone)
    # With every event in one block, the refit without that block is impossible, and there are no intervals.
    can_refit = all(is_event[rows].any() for rows in jackknife.kept)
    refits = [measure(everyone[rows]) for rows in jackknife.kept] if can_refit else []

    slope = None if np.isnan(found.slope) else _around(found.slope, [refit.slope for refit in refits], jackknife)
    log_ratio = _around(found.log_ratio, [refit.log_ratio for refit in refits], jackknife)
    ratio = Estimate(*np.exp([log_ratio.mean, log_ratio.low, log_ratio.high]).tolist())
    ici = _ici(found, refits, from_cloglog(percentiles), jackknife, rng)
    return Calibration(slope, ratio, ici, _curve(grid, found, refits, jackknife))


def _are_proportional(earlier: Floats, later: Floats) -> bool:
    """Under proportional hazards, subjects lie as far apart at one time as at another on the scale of the index."""
    spread = risk_index(later).std()
    return bool(abs(risk_index(earlier).std() - spread) <= _LEAST_DRIFT * spread)


def _estimator(
    everyone: FollowUp, time: float, basis: Basis, is_proportional: bool
) -> Callable[[FollowUp], ObservedRisk | AbsoluteRisk]:
    """What fits the observed risk to all the subjects, or to some of them.

    A Cox model averages over follow-up, so it would find fault with a right model whose effects change with time.
    """
    if everyone.y.end is not None:
        illness = IllnessShares.of(everyone, basis)
        return lambda subjects: AbsoluteRisk.fit(subjects, illness.by(subjects, time), basis)
    if everyone.y.causes or not is_proportional:
        return lambda subjects: AbsoluteRisk.fit(subjects, event_shares(subjects, time, basis), basis)
    return lambda subjects: ObservedRisk.fit(subjects, time, basis)


def _around(value: float, refits: list[float], jackknife: Jackknife) -> Estimate:
    margin = float(jackknife.margin(np.array(refits))) if refits else np.nan
    return Estimate(float(value), float(value - margin), float(value + margin))


def _curve(grid: Floats, found: _Measured, refits: list[_Measured], jackknife: Jackknife) -> pd.DataFrame:
    """The band is pointwise, and symmetric on the scale of the Cox model."""
    centre = cloglog(found.curve)
    margin = jackknife.margin(np.array([cloglog(refit.curve) for refit in refits])) if refits else np.nan
    band = {"low": from_cloglog(centre - margin), "high": from_cloglog(centre + margin)}
    return pd.DataFrame({"predicted": grid, "observed": found.curve, **band})


def _ici(
    found: _Measured, refits: list[_Measured], expected: Floats, jackknife: Jackknife, rng: np.random.Generator
) -> Estimate:
    """Noise alone gives an index above 0, so a symmetric interval would too often accuse a perfect model.

    The lower limit is therefore at most the smallest share of the observed gaps that noise could have
    enlarged to them.
    """
    symmetric = _around(found.ici, [refit.ici for refit in refits], jackknife)
    if not refits:
        return symmetric
    gaps = found.typical - expected
    noise = jackknife.errors(np.array([refit.typical for refit in refits]), _DRAWS, rng)

    def excess(share: float) -> float:
        indices = np.abs(share * gaps + noise).mean(axis=1)
        return float(np.quantile(indices, 0.975) - np.abs(gaps).mean())

    if excess(0.0) >= 0:
        share = 0.0
    elif excess(1.0) <= 0:
        share = 1.0
    else:
        share = optimize.brentq(excess, 0.0, 1.0, xtol=1e-4)
    return Estimate(symmetric.mean, min(symmetric.low, share * symmetric.mean), symmetric.high).within(0.0, 1.0)
