"""The sparse model's terms: simple shapes in one or two columns, each stored as a row of numbers."""

from typing import NamedTuple

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.kernels import compiled
from survtrack.models.bayes.elementary import inlined, log

# Sums may be reordered, but infinities and NaN keep their meaning.
kernel = compiled(error_model="numpy", fastmath={"reassoc", "contract", "nsz", "arcp"})

# A term's fields. It adds COEFFICIENT * (shape - CENTRE) * SCALE to the score. SECOND is -1 if it has one column.
SHAPE, FIRST, SECOND, ANGLE, KNOT, SECOND_KNOT, CENTRE, SCALE, COEFFICIENT = range(9)
N_FIELDS = 9
EMPTY, LINE, HINGE, VEE, BOWL, STEP, PRODUCT, CORNER = range(8)

KNOT_SPREAD = 0.8
_PAIR_SHARE = 0.3
# Each shape's prior chance, in twentieths.
_SINGLE_SHAPES = np.repeat([LINE, HINGE, VEE, BOWL, STEP], [6, 5, 3, 4, 2])
_PAIR_SHAPES = np.repeat([HINGE, VEE, PRODUCT, CORNER], [4, 4, 7, 5])
# A term reuses a column as if the model held this many mentions of fresh ones.
_FRESH_MENTIONS = 8.0
# Keeps a shape that is flat over nearly all rows from being blown up.
_LEAST_VARIANCE = 0.05


class Columns(NamedTuple):
    """`values` has a row for each column. Fresh columns have chances `prior`, but are tried with chances `tried`."""

    values: Floats
    prior: Floats
    tried: Floats
    tried_so_far: Floats


@kernel
def fill(term: Floats, values: Floats, out: Floats) -> None:
    """The term's shape at each subject, before centring and scaling."""
    shape = int(term[SHAPE])
    knot = term[KNOT]
    other = term[SECOND_KNOT]
    a = values[int(term[FIRST])]
    b = values[max(int(term[SECOND]), 0)]
    cos = np.cos(term[ANGLE])
    sin = np.sin(term[ANGLE])
    if term[SECOND] < 0 or shape == CORNER:
        cos = np.sign(cos)
        sin = np.sign(sin) * (shape == CORNER)
    if shape == PRODUCT:
        for i in range(len(out)):
            out[i] = (a[i] - knot) * (b[i] - other)
    elif shape == CORNER:
        for i in range(len(out)):
            out[i] = max(cos * a[i] - knot, 0.0) * max(sin * b[i] - other, 0.0)
    elif shape in (VEE, BOWL):
        roundness = 1.0 * (shape == BOWL)
        for i in range(len(out)):
            out[i] = np.sqrt(roundness + (cos * a[i] + sin * b[i] - knot) ** 2)
    else:
        low, high = (0.0, 1e9) if shape == HINGE else (-0.5, 0.5) if shape == STEP else (-1e9, 1e9)
        for i in range(len(out)):
            out[i] = min(max(cos * a[i] + sin * b[i] - knot, low), high)


@kernel
def standardise(term: Floats, values: Floats, shares: Floats, out: Floats) -> None:
    """Set the term's centre and scale from the subjects, who count by `shares`, and fill `out` with the result."""
    fill(term, values, out)
    mean = square = 0.0
    for i in range(len(out)):
        mean += shares[i] * out[i]
        square += shares[i] * out[i] * out[i]
    scale = _scale(mean, square)
    term[CENTRE] = mean
    term[SCALE] = scale
    for i in range(len(out)):
        out[i] = (out[i] - mean) * scale


@inlined
def _scale(mean: float, mean_square: float) -> float:
    return 1 / np.sqrt(mean_square - mean * mean + _LEAST_VARIANCE)


@kernel
def pull_and_bend(term: Floats, values: Floats, shares: Floats, slopes: Floats, shape: Floats) -> tuple[float, float]:
    """The log-likelihood's gradient and curvature along the standardised term, from one pass over its raw `shape`."""
    fill(term, values, shape)
    mean = square = gradient = pull = curvature = lean = bend = 0.0
    for i in range(len(shape)):
        mean += shares[i] * shape[i]
        square += shares[i] * shape[i] * shape[i]
        gradient += slopes[0, i]
        pull += slopes[0, i] * shape[i]
        curvature += slopes[1, i]
        lean += slopes[1, i] * shape[i]
        bend += slopes[1, i] * shape[i] * shape[i]
    scale = _scale(mean, square)
    return scale * (pull - mean * gradient), scale * scale * max(bend - mean * (2 * lean - mean * curvature), 0.0)


@kernel
def draw_term(term: Floats, columns: Columns, mentions: Floats, rng: np.random.Generator) -> None:
    """Draw from the prior, but for fresh columns by `tried`. `mentions` lists the other terms' columns."""
    is_pair = rng.random() < _PAIR_SHARE
    term[SHAPE] = (_PAIR_SHAPES if is_pair else _SINGLE_SHAPES)[int(20 * rng.random())]
    term[FIRST] = term[SECOND] = -1.0
    for known in range(1 + is_pair):
        place = rng.random() * (len(mentions) + known + _FRESH_MENTIONS)
        if place < len(mentions) + known:
            term[FIRST + known] = mentions[int(place)] if place < len(mentions) else term[FIRST]
        else:
            term[FIRST + known] = np.searchsorted(columns.tried_so_far[:-1], rng.random())
    term[ANGLE] = 2 * np.pi * rng.random()
    term[KNOT] = KNOT_SPREAD * rng.standard_normal()
    term[SECOND_KNOT] = KNOT_SPREAD * rng.standard_normal()


@kernel
def prior_over_drawn(term: Floats, columns: Columns, mentions: Floats) -> float:
    """The term's chance under the prior, a Polya urn of columns, over its chance under `draw_term`."""
    ratio = 1.0
    for known in range(1 + (term[SECOND] >= 0)):
        column = int(term[FIRST + known])
        count = 1.0 * (known == 1 and column == term[FIRST])
        for mention in mentions:
            count += mention == column
        ratio *= (count + _FRESH_MENTIONS * columns.prior[column]) / (count + _FRESH_MENTIONS * columns.tried[column])
    return ratio


@inlined
def log_ratio(score: float, additivity: float) -> tuple[float, float]:
    """The log hazard ratio, log(1 + additivity score) / additivity, and its slope.

    Terms multiply the hazard as `additivity` nears 0, and add to it at 1. A tangent keeps it defined for all scores.
    """
    inside = max(additivity * score, -0.75)
    slope = 1 / (1 + inside)
    return min((log(1 + inside) + (additivity * score - inside) * slope) / additivity, 50.0), slope


@kernel
def log_ratios(terms: Floats, additivities: Floats, values: Floats) -> Floats:
    """(draws, subjects), from the terms of each draw."""
    out = np.zeros((len(terms), values.shape[1]))
    shape = np.empty(values.shape[1])
    for draw in range(len(terms)):
        for term in terms[draw]:
            if term[SHAPE] != EMPTY:
                fill(term, values, shape)
                for i in range(len(shape)):
                    out[draw, i] += term[COEFFICIENT] * term[SCALE] * (shape[i] - term[CENTRE])
        for i in range(len(shape)):
            out[draw, i] = log_ratio(out[draw, i], additivities[draw])[0]
    return out
