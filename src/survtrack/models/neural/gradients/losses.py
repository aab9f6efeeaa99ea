"""The losses that have a closed form here, each with its gradients."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from survtrack.core.arrays import Array
from survtrack.models.neural.baseline_losses import TINY, BinLoss, CoxLoss, SumsFrom
from survtrack.models.neural.curves import ENDLESS, LARGEST_LOG_RATIO
from survtrack.models.neural.gradients import kernels
from survtrack.models.neural.losses import IntervalLoss, PseudoValueLoss


class Slopes(NamedTuple):
    """The weighted sum of the subjects' losses, and its gradients."""

    loss: float
    of_outputs: Array
    of_log_shares: Array


def likelihood(losses: IntervalLoss, outputs: Array, shares: Array, weights: Array) -> Slopes:
    ratios = _Ratios(outputs)
    of_ratios = np.zeros(ratios.values.shape)
    of_log_shares = np.zeros(shares.shape)
    components = ratios.values, shares, of_ratios, of_log_shares
    loss = kernels.add_likelihood(losses.before.numpy(), losses.within.numpy(), weights, *components)
    if losses.on_entry is not None:
        # The chance of being event-free on entry is that of being censored there.
        on_entry = np.ascontiguousarray(losses.on_entry.numpy())
        loss += kernels.add_likelihood(on_entry, np.full_like(on_entry, ENDLESS), -weights, *components)
    return Slopes(loss, ratios.of_outputs(of_ratios), of_log_shares)


def squared_error(losses: PseudoValueLoss, outputs: Array, shares: Array, weights: Array) -> Slopes:
    exposure = losses.exposure.numpy()
    widths = losses.widths.numpy()
    ratios = _Ratios(outputs)
    curves = np.exp(-ratios.values @ exposure)
    areas = curves @ widths
    is_tree = shares.shape[1] > 1
    errors = (shares @ areas if is_tree else areas) - losses.targets.numpy()
    of_means = errors * (2 / errors.shape[1] * weights[:, None])
    of_areas = shares.T @ of_means if is_tree else of_means
    of_log_shares = shares * (of_means @ areas.T) if is_tree else np.zeros(shares.shape)
    of_ratios = -(curves * (of_areas @ widths.T)) @ exposure.T
    return Slopes(float(np.vdot(errors, of_means)) / 2, ratios.of_outputs(of_ratios), of_log_shares)


def partial_likelihood(losses: CoxLoss, outputs: Array, shares: Array, weights: Array) -> Slopes:
    log_ratios = outputs[:, 0].astype(float)
    risks = weights * np.exp(log_ratios)
    events = losses.events.numpy()
    at_risk = _sums_from(losses.staying, risks)
    if losses.yet_to_enter is not None:
        at_risk -= _sums_from(losses.yet_to_enter, risks)
    at_risk = np.maximum(at_risk, TINY)
    event_weights = weights[events]
    steps = event_weights / at_risk
    hazards = _sums_until(losses.staying, steps)
    if losses.yet_to_enter is not None:
        hazards -= _sums_until(losses.yet_to_enter, steps)
    of_log_ratios = risks * hazards
    of_log_ratios[events] -= event_weights
    loss = (np.log(at_risk) - log_ratios[events]) @ event_weights
    return Slopes(loss, of_log_ratios[:, None], np.zeros(shares.shape))


def _sums_from(sums: SumsFrom, values: Array) -> Array:
    return np.concatenate(([0.0], values[sums.order.numpy()].cumsum()))[sums.counts.numpy()]


def _sums_until(sums: SumsFrom, values: Array) -> Array:
    """The transpose of `_sums_from`: for each subject, the sum over the times at which it is counted."""
    order = sums.order.numpy()
    by_count = np.bincount(sums.counts.numpy(), values, len(order) + 1)
    totals = np.empty(len(order))
    totals[order[::-1]] = by_count[:0:-1].cumsum()
    return totals


def bin_likelihood(losses: BinLoss, outputs: Array, shares: Array, weights: Array) -> Slopes:
    """Arrays have a row for each slot, so that NumPy sums over the slots far sooner."""
    spread = losses.spread.numpy()
    logs = spread.T @ outputs.T + losses.log_marginal.numpy()[:, None]
    chances = np.exp(logs - logs.max(axis=0))
    chances /= chances.sum(axis=0)
    loss, of_chances = _log_totals(chances, losses.own_slots.numpy().T, -weights)
    if losses.on_entry is not None:
        of_entry, slopes = _log_totals(chances, losses.on_entry.numpy().T, weights)
        loss += of_entry
        of_chances += slopes
    if losses.ranking_weight:
        ranking, slopes = _ranking(losses, chances, weights)
        loss += losses.ranking_weight * ranking
        of_chances += losses.ranking_weight * slopes
    of_logs = chances * (of_chances - (chances * of_chances).sum(axis=0))
    return Slopes(loss, of_logs.T @ spread.T, np.zeros(shares.shape))


def _log_totals(chances: Array, slots: Array, weights: Array) -> tuple[float, Array]:
    totals = (chances * slots).sum(axis=0) + TINY
    return float(np.log(totals) @ weights), slots * (weights / totals)


def _ranking(losses: BinLoss, chances: Array, weights: Array) -> tuple[float, Array]:
    cumulating = losses.cumulating.numpy()
    raised = np.exp(cumulating.T @ chances)
    earlier = losses.event_slots.numpy().T / raised * weights
    later = losses.outlasting.numpy().T * raised * weights
    all_earlier = earlier.sum(axis=1, keepdims=True)
    all_later = later.sum(axis=1, keepdims=True)
    return float(np.vdot(all_earlier, all_later)), cumulating @ (later * all_earlier - earlier * all_later)


CLOSED_FORMS: dict[type, Callable[[Any, Array, Array, Array], Slopes]] = {
    IntervalLoss: likelihood,
    PseudoValueLoss: squared_error,
    CoxLoss: partial_likelihood,
    BinLoss: bin_likelihood,
}


class _Ratios:
    """The values of `curves.hazard_ratios`, and the way back from them to the outputs."""

    def __init__(self, outputs: Array) -> None:
        logs = outputs[:, :1] + outputs[:, 1:]
        self.is_free = np.abs(logs) <= LARGEST_LOG_RATIO
        self.values = np.exp(logs.clip(-LARGEST_LOG_RATIO, LARGEST_LOG_RATIO))

    def of_outputs(self, of_ratios: Array) -> Array:
        of_logs = of_ratios * (self.values * self.is_free)
        return np.concatenate((of_logs.sum(axis=1, keepdims=True), of_logs), axis=1)
