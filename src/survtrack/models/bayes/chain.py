"""The Markov chain over the sparse model's terms, baseline and link."""

from typing import NamedTuple

import numpy as np

from survtrack.core.arrays import Array, Floats
from survtrack.models.bayes.moves import nudge_term, replace_term
from survtrack.models.bayes.state import (
    ADDITIVITY,
    EFFECT_VARIANCE,
    LOG_LIKELIHOOD,
    ROUGHNESS,
    State,
    Subjects,
    assign,
    log_likelihood,
)
from survtrack.models.bayes.terms import COEFFICIENT, EMPTY, N_FIELDS, SHAPE, Columns, kernel

SLOTS = 20
# Inverse-gamma priors, as shape and scale: on the variance of a coefficient, and of a step in the log baseline.
EFFECT_PRIOR = (2.0, 0.15)
_ROUGHNESS_PRIOR = (0.5, 0.01)
_LEAST_ADDITIVITY = 1e-3
_BASELINE_MOVES = 4


class Draws(NamedTuple):
    terms: Floats
    log_baselines: Floats
    additivities: Floats


def sample(
    subjects: Subjects,
    columns: Columns,
    log_baseline: Floats,
    information: Array,
    sweeps: int,
    kept: int,
    rng: np.random.Generator,
) -> Draws:
    """Up to `kept` evenly spaced draws from the last three quarters of a chain that starts with no terms.

    `log_baseline` and `information` are the baseline's estimate and information without terms.
    """
    n = len(subjects.kind)
    slots = np.zeros((SLOTS, N_FIELDS))
    hazards = subjects.spans @ np.exp(log_baseline)
    scalars = np.array([0.0, 0.3, 0.1, 0.3])
    state = State(slots, np.zeros((SLOTS, n)), np.zeros(n), log_baseline.copy(), hazards, scalars)
    slopes = np.empty((2, n))
    scalars[LOG_LIKELIHOOD] = log_likelihood(subjects, hazards, state.score, scalars[ADDITIVITY], slopes)
    step = 1 / np.sqrt(slopes[1].sum() + 10)
    differences = np.diff(np.eye(len(log_baseline)), axis=0)
    keep_at = set(np.linspace(sweeps - 1, sweeps // 4, kept).round().astype(int).tolist())
    draws = []
    for sweep in range(sweeps):
        _sweep_slots(state, slopes, subjects, columns, step, sweep >= sweeps // 4, rng)
        scalars[EFFECT_VARIANCE] = _variance(slots[slots[:, SHAPE] != EMPTY, COEFFICIENT], EFFECT_PRIOR, rng)
        scalars[ROUGHNESS] = _variance(differences @ state.log_baseline, _ROUGHNESS_PRIOR, rng)
        root = np.linalg.cholesky(information + differences.T @ differences / scalars[ROUGHNESS])
        strides = np.linalg.solve(root.T, rng.standard_normal((len(root), _BASELINE_MOVES))).T * 2 / np.sqrt(len(root))
        _move_baseline_and_link(state, slopes, subjects, np.ascontiguousarray(strides), step, rng)
        if sweep in keep_at:
            draws.append((slots.copy(), state.log_baseline.copy(), scalars[ADDITIVITY]))
    return Draws(*map(np.array, zip(*draws, strict=True)))


def _variance(values: Floats, prior: tuple[float, float], rng: np.random.Generator) -> float:
    return float(prior[1] + values @ values / 2) / rng.gamma(prior[0] + len(values) / 2)


@kernel
def _sweep_slots(
    state: State,
    slopes: Floats,
    subjects: Subjects,
    columns: Columns,
    step: float,
    warm: bool,
    rng: np.random.Generator,
) -> None:
    for slot in range(len(state.terms)):
        replace_term(slot, state, slopes, subjects, columns, warm, rng)
        if state.terms[slot, SHAPE] != EMPTY:
            nudge_term(slot, state, slopes, subjects, columns, step, rng)


@kernel
def _move_baseline_and_link(
    state: State, slopes: Floats, subjects: Subjects, strides: Floats, step: float, rng: np.random.Generator
) -> None:
    """Random walks: the baseline by each of `strides`, then its level alone, then the additivity."""
    scalars = state.scalars
    trial = np.empty_like(slopes)
    for move in range(len(strides) + 2):
        logs = state.log_baseline.copy()
        additivity = scalars[ADDITIVITY]
        rougher = 0.0
        level = 2 * step * rng.standard_normal()
        for k in range(len(logs)):
            logs[k] += strides[move, k] if move < len(strides) else level * (move == len(strides))
            if k:
                rougher += (logs[k] - logs[k - 1]) ** 2 - (state.log_baseline[k] - state.log_baseline[k - 1]) ** 2
        if move > len(strides):
            additivity += min(8 * step, 0.5) * rng.random() * rng.standard_normal()
        if not _LEAST_ADDITIVITY <= additivity <= 1:
            continue
        hazards = subjects.spans @ np.exp(logs)
        value = log_likelihood(subjects, hazards, state.score, additivity, trial)
        if rng.random() < np.exp(value - scalars[LOG_LIKELIHOOD] - rougher / scalars[ROUGHNESS] / 2):
            assign(state.log_baseline, logs)
            assign(state.hazards, hazards)
            assign(slopes.ravel(), trial.ravel())
            scalars[LOG_LIKELIHOOD] = value
            scalars[ADDITIVITY] = additivity
