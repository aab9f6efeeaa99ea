"""What a Cox fit says about its columns: errors that allow for groups, and the proportional-hazards check."""

import numpy as np
from scipy import stats
from sklearn.base import clone

from survtrack.core.arrays import Floats
from survtrack.core.splits import group_codes
from survtrack.core.training import TrainingSet
from survtrack.models.cox.cox import Cox
from survtrack.models.cox.linear import ProportionalHazards
from survtrack.models.cox.partial_likelihood import PartialLikelihood
from survtrack.models.illness.regression import IllnessRegression
from survtrack.stats.kaplan_meier import kaplan_meier

_JACKKNIFE_BLOCKS = 200


def grouped_standard_errors(model: ProportionalHazards | IllnessRegression, data: TrainingSet, seed: int) -> Floats:
    """Of `coef_`, by the jackknife over up to 200 random blocks of whole groups."""
    codes = group_codes(len(data), data.groups)
    block = np.random.default_rng(seed).permutation(codes.max() + 1)[codes] % _JACKKNIFE_BLOCKS
    refits = np.array([clone(model).fit_prepared(data[block != number]).coef_ for number in np.unique(block)])
    return np.sqrt((len(refits) - 1) * refits.var(axis=0))


def proportional_hazards_p(model: Cox, data: TrainingSet, terms: list[np.ndarray]) -> list[float]:
    """For each set of columns, the score test of an effect that changes with g(t) = 1 - KM(t-), as R's cox.zph.

    The partial likelihood is a sum over events, so weighting them by g and by g^2 gives the test's parts.
    """
    x = data.features.values - model.centre_
    y = data.outcome
    likelihood = PartialLikelihood(x, y, data.weights)
    events = likelihood.events
    plain_weight = likelihood.mean_weight
    g = 1 - kaplan_meier(y).survival(y.open_left[events])
    g -= g.mean()

    def weighted(by: Floats) -> tuple[Floats, Floats]:
        likelihood.mean_weight = plain_weight * by
        _, gradient, information = likelihood(model.scaled_coef_)
        return gradient + (data.weights[events] * (by - 1)) @ x[events], information

    (_, own) = weighted(g**0)
    (score, cross) = weighted(g)
    (_, squared) = weighted(g**2)
    variance = squared - cross @ np.linalg.pinv(own, 1e-10, hermitian=True) @ cross
    p_values = []
    for term in terms:
        values, axes = np.linalg.eigh(variance[np.ix_(term, term)])
        usable = values > 1e-8 * np.abs(variance).max()
        statistic = ((score[term] @ axes[:, usable]) ** 2 / values[usable]).sum()
        p_values.append(float(stats.chi2.sf(statistic, usable.sum())) if usable.any() else np.nan)
    return p_values
