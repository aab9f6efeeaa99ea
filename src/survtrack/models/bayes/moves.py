"""The Metropolis-Hastings moves on one slot of the sparse model. Each keeps `slopes` true of the state."""

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.models.bayes.state import (
    ADDITIVITY,
    EFFECT_VARIANCE,
    LOG_LIKELIHOOD,
    State,
    Subjects,
    assign,
    log_likelihood,
    shifted,
)
from survtrack.models.bayes.terms import (
    ANGLE,
    COEFFICIENT,
    EMPTY,
    FIRST,
    KNOT,
    KNOT_SPREAD,
    N_FIELDS,
    SECOND,
    SECOND_KNOT,
    SHAPE,
    Columns,
    draw_term,
    kernel,
    prior_over_drawn,
    pull_and_bend,
    standardise,
)

_CANDIDATES = 16
# The share of slots in use is Beta(1, this).
EMPTY_SLOTS_PRIOR = 3.0
# While warming up, a gain of this much log-likelihood is taken whatever the odds.
_PLAIN_GAIN = 10.0


@kernel
def replace_term(
    slot: int, state: State, slopes: Floats, subjects: Subjects, columns: Columns, warm: bool, rng: np.random.Generator
) -> None:
    """Birth, death and swap in one: choose among no term, the present one and some drawn afresh.

    Each is weighed by its Bayes factor under a quadratic expansion about the model without the slot. The choice is
    then accepted by how far the likelihood departs from that expansion, which makes the move exact.
    """
    term = state.terms[slot]
    scalars = state.scalars
    n = len(state.score)
    is_filled = term[SHAPE] != EMPTY
    precision = 1 / scalars[EFFECT_VARIANCE]
    rest = state.score
    rest_slopes = slopes
    rest_value = scalars[LOG_LIKELIHOOD]
    if is_filled:
        rest = shifted(state.score, state.shapes[slot], -term[COEFFICIENT])
        rest_slopes = np.empty((2, n))
        rest_value = log_likelihood(subjects, state.hazards, rest, scalars[ADDITIVITY], rest_slopes)
    mentions, others = _mentions(state.terms, slot)
    odds = (others + 1) / (len(state.terms) - 1 - others + EMPTY_SLOTS_PRIOR) / _CANDIDATES
    candidate = np.zeros(N_FIELDS)
    chosen = np.zeros(N_FIELDS)
    shape = np.empty(n)
    total = departure = chosen_pull = chosen_bend = 0.0
    for number in range(_CANDIDATES):
        is_present = is_filled and number == 0
        if is_present:
            assign(candidate, term)
        else:
            draw_term(candidate, columns, mentions, rng)
        pull, bend = pull_and_bend(candidate, columns.values, subjects.shares, rest_slopes, shape)
        if is_present:
            departure = scalars[LOG_LIKELIHOOD] - rest_value - term[COEFFICIENT] * (pull - term[COEFFICIENT] * bend / 2)
        prior = odds * prior_over_drawn(candidate, columns, mentions)
        weight = pull * pull / (bend + precision) / 2 + np.log(prior / np.sqrt(1 + bend / precision))
        total = np.logaddexp(total, weight)
        if rng.random() < np.exp(weight - total):
            assign(chosen, candidate)
            chosen_pull, chosen_bend = pull, bend
    score = rest
    value = rest_value
    new_slopes = rest_slopes
    expected = 0.0
    if chosen[SHAPE] != EMPTY:
        variance = 1 / (chosen_bend + precision)
        chosen[COEFFICIENT] = size = chosen_pull * variance + np.sqrt(variance) * rng.standard_normal()
        standardise(chosen, columns.values, subjects.shares, shape)
        score = shifted(rest, shape, size)
        new_slopes = np.empty((2, n))
        value = log_likelihood(subjects, state.hazards, score, scalars[ADDITIVITY], new_slopes)
        expected = size * (chosen_pull - size * chosen_bend / 2)
    is_plainly_better = not warm and value > scalars[LOG_LIKELIHOOD] + _PLAIN_GAIN
    if is_plainly_better or rng.random() < np.exp(value - rest_value - expected - departure):
        _accept(slot, state, slopes, chosen, shape, score, new_slopes, value)


@kernel
def nudge_term(
    slot: int, state: State, slopes: Floats, subjects: Subjects, columns: Columns, step: float, rng: np.random.Generator
) -> None:
    """A random walk in the coefficient, the knots and the angle. `step` is about a coefficient's standard error."""
    old = state.terms[slot]
    n = len(state.score)
    term = old.copy()
    shape = np.empty(n)
    new_slopes = np.empty((2, n))
    term[COEFFICIENT] += 1.5 * step * rng.standard_normal()
    stride = min(6 * step, 1.0) * rng.random() ** 2
    for field in (ANGLE, KNOT, SECOND_KNOT):
        term[field] += stride * rng.standard_normal()
    standardise(term, columns.values, subjects.shares, shape)
    score = shifted(shifted(state.score, state.shapes[slot], -old[COEFFICIENT]), shape, term[COEFFICIENT])
    value = log_likelihood(subjects, state.hazards, score, state.scalars[ADDITIVITY], new_slopes)
    knots = (old[KNOT] ** 2 + old[SECOND_KNOT] ** 2 - term[KNOT] ** 2 - term[SECOND_KNOT] ** 2) / KNOT_SPREAD**2
    size = (old[COEFFICIENT] ** 2 - term[COEFFICIENT] ** 2) / state.scalars[EFFECT_VARIANCE]
    if rng.random() < np.exp(value - state.scalars[LOG_LIKELIHOOD] + (knots + size) / 2):
        _accept(slot, state, slopes, term, shape, score, new_slopes, value)


@kernel
def _accept(
    slot: int, state: State, slopes: Floats, term: Floats, shape: Floats, score: Floats, new: Floats, value: float
) -> None:
    assign(state.terms[slot], term)
    assign(state.shapes[slot], shape)
    assign(state.score, score)
    assign(slopes.ravel(), new.ravel())
    state.scalars[LOG_LIKELIHOOD] = value


@kernel
def _mentions(terms: Floats, but: int) -> tuple[Floats, int]:
    """The columns of the terms in the other slots, and the number of those terms."""
    mentions = np.empty(2 * len(terms))
    count = 0
    others = 0
    for slot in range(len(terms)):
        if slot != but and terms[slot, SHAPE] != EMPTY:
            mentions[count] = terms[slot, FIRST]
            mentions[count + 1] = terms[slot, SECOND]
            count = count + 1 + (terms[slot, SECOND] >= 0)
            others = others + 1
    return mentions[:count], others
