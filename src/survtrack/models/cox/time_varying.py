"""The Cox model on start-stop rows, with errors that allow for a subject's several rows."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from scipy import sparse

from survtrack.core.arrays import Flags, Floats, Integers
from survtrack.core.outcome import Outcome
from survtrack.models.cox.partial_likelihood import PartialLikelihood, StepBaseline
from survtrack.stats.stabilised import stabilised_maximum

Ties = Literal["efron", "breslow"]


@dataclass(frozen=True, eq=False)
class TimeVaryingFit:
    """`baselines` has each stratum's cumulative hazard where all columns are 0."""

    coefficients: Floats
    errors: Floats
    clustered_errors: Floats
    is_stabilised: Flags
    log_likelihood: float
    baselines: list[StepBaseline]


def fit_time_varying(
    x: Floats,
    y: Outcome,
    clusters: Integers,
    weights: Floats | None = None,
    strata: Floats | None = None,
    ties: Ties = "efron",
) -> TimeVaryingFit:
    """Each row is at risk from its `entry` to its time. The clustered errors are Lin and Wei's sandwich.

    It gives hazard ratios and no prediction, which would need a subject's future values.
    """
    weights = np.ones(len(y)) if weights is None else weights
    members = [np.arange(len(y))] if strata is None else [np.flatnonzero(strata == each) for each in np.unique(strata)]
    centre = x.mean(axis=0)
    likelihood_of = partial(_Stratified, y=y, weights=weights, members=members, ties=ties)
    found = stabilised_maximum(likelihood_of, x - centre, 0.0, int(y.event.sum()), weights.mean())
    beta = found.coefficients
    likelihood = likelihood_of(x - centre)
    covariance = found.optimum.covariance
    scores = np.zeros(x.shape)
    for rows, part in zip(members, likelihood.parts, strict=True):
        scores[rows] = _score_residuals(part, beta)
    moves = sparse.csr_array((weights, (clusters, np.arange(len(y))))) @ scores @ covariance
    baselines = [part.baseline(beta) for part in likelihood.parts]
    return TimeVaryingFit(
        coefficients=beta,
        errors=np.sqrt(np.diag(covariance)),
        clustered_errors=np.sqrt((moves**2).sum(axis=0)),
        is_stabilised=np.isin(np.arange(len(beta)), np.arange(len(beta))[found.penalised]),
        log_likelihood=found.optimum.log_likelihood,
        baselines=[StepBaseline(each.times, each.cumulative * np.exp(-centre @ beta)) for each in baselines],
    )


class _Stratified:
    """The sum of the strata's partial likelihoods."""

    def __init__(self, x: Floats, y: Outcome, weights: Floats, members: list[Integers], ties: Ties) -> None:
        self.parts = [PartialLikelihood(x[rows], y[rows], weights[rows]) for rows in members]
        self.start: Floats = self.parts[0].start
        if ties == "breslow":
            # Every tied event then faces the whole risk set.
            for part in self.parts:
                part.fraction = np.zeros(len(part.events))

    def penalty(self, ridge: Floats) -> Floats:
        return np.diag(ridge)

    def __call__(self, parameters: Floats) -> tuple[float, Floats, Floats]:
        values, gradients, informations = zip(*(part(parameters) for part in self.parts), strict=True)
        return sum(values), np.sum(gradients, axis=0), np.sum(informations, axis=0)


def _score_residuals(part: PartialLikelihood, beta: Floats) -> Floats:
    """For each row, the integral of (x - the risk set's mean) over its martingale residual."""
    x = part.x
    ratio = np.exp(x @ beta)
    # With a column of ones in front, one sum gives both a total and what is needed for a mean.
    faced = part._faced((part.weights * ratio)[:, None] * np.column_stack([np.ones(len(x)), x]))
    means = faced / faced[:, :1]
    steps = (part.mean_weight / faced[:, 0])[:, None] * means
    by_time = sparse.csr_array((np.ones(len(part.slot)), (part.slot, np.arange(len(part.slot)))))
    cumulative = np.vstack([np.zeros(steps.shape[1]), (by_time @ steps).cumsum(axis=0)])
    exposure = cumulative[part.exited] - cumulative[part.entered]
    exposure[part.events] -= (by_time @ (part.fraction[:, None] * steps))[part.slot]
    residuals = -ratio[:, None] * (x * exposure[:, :1] - exposure[:, 1:])
    of_tied = by_time @ means
    residuals[part.events] += x[part.events] - (of_tied[:, 1:] / of_tied[:, :1])[part.slot]
    return residuals
