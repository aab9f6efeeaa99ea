"""A teacher's curves for unlabeled subjects, as weighted rows that any model can be fitted on."""

from dataclasses import replace

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.core.splits import group_codes
from survtrack.core.training import Features, TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.stats.npmle import marginal_curve

_LEAST_PROBABILITY = 1e-3
_BALANCING_ROUNDS = 50


def tempered(probabilities: Floats, temperature: float) -> Floats:
    """Each row's p^(1/T), with the classes then reweighted so that each keeps its total over the rows.

    Without that, a temperature would move the whole cohort's curve as well as the contrasts within it.
    """
    totals = probabilities.sum(axis=0)
    shifted = np.maximum(probabilities, 1e-12) ** (1 / temperature)
    for _ in range(_BALANCING_ROUNDS):
        shifted /= shifted.sum(axis=1, keepdims=True)
        shifted *= totals / np.maximum(shifted.sum(axis=0), 1e-300)
    return shifted / shifted.sum(axis=1, keepdims=True)


def with_soft_labels(
    data: TrainingSet,
    unlabeled: Features,
    teacher: SurvivalModel,
    bins: int,
    temperature: float,
    weight: float,
    seed: int | None,
) -> TrainingSet:
    """`data`, then for each unlabeled subject a row with an event in each time bin, and one censored after the last.

    A subject's rows form one group. Together they weigh `weight` labelled rows, shared out by the teacher's chances.
    The bins run to the last event: a leaf of rows that were all censored sooner would show no later risk.
    """
    y = data.outcome
    knots = teacher.knots_
    fallen = 1 - marginal_curve(y, data.weights).survival(knots)
    ends = np.unique(np.searchsorted(fallen, np.linspace(0, fallen[-1], bins + 1)[1:]))
    survival = teacher.survival(unlabeled, knots[ends])
    chances = tempered(-np.diff(survival, prepend=1.0, append=0.0), temperature)
    subject, label = np.nonzero(chances > _LEAST_PROBABILITY)
    is_event = label < len(ends)
    within = np.minimum(label, len(ends) - 1)
    # Within its bin, an event's time is drawn from the labelled rows' curve.
    levels = np.append(0.0, fallen[ends])
    drawn = levels[within + 1] - np.random.default_rng(seed).random(len(label)) * np.diff(levels)[within]
    time = knots[np.where(is_event, np.searchsorted(fallen, drawn), ends[-1])]
    entry = None if y.entry is None else np.minimum(y.origin, time)
    groups = group_codes(len(data), data.groups)
    return TrainingSet(
        replace(data.features, values=np.vstack((data.features.values, unlabeled.values[subject]))),
        y.followed_by(Outcome(time, np.where(is_event, time, np.inf), entry, y.unit)),
        np.append(data.weights, weight * data.weights.mean() * chances[subject, label]),
        np.append(groups, groups.max() + 1 + subject),
    )
