"""The illness-death likelihood under proportional hazards, for any baselines."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.stats.illness.baselines import Shape, Terms
from survtrack.stats.illness.paths import Paths
from survtrack.stats.illness.transitions import Transitions, prediction_grid

_ROWS_AT_ONCE = 2000


class IllnessLikelihood:
    """A subject's likelihood is the sum over its paths of exp(a), where a is a path's own log-likelihood.

    With the paths weighted by their shares of that sum, the gradient is the mean of a's gradient, and the Hessian is
    the mean of a's Hessian plus the covariance of its gradient. The parameters are each transition's coefficients, and
    then each one's baseline parameters.
    """

    def __init__(self, x: Floats, y: Outcome, weights: Floats, shapes: Sequence[Shape]) -> None:
        self.y = y
        self.shapes = shapes
        self.width = x.shape[1]
        sizes = [self.width] * 3 + [len(shape.penalty) for shape in shapes]
        self.edges = np.cumsum(sizes)[:-1]
        self.start = np.zeros(sum(sizes))
        rows = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(y), _ROWS_AT_ONCE)]
        span = y.follow_up - y.origin
        self.batches = [_Batch(x[own], Paths.of(y[own], span), weights[own], shapes) for own in rows]

    def penalty(self, ridge: Floats) -> Floats:
        return block_diag(np.diag(ridge), *(shape.penalty for shape in self.shapes))

    def __call__(self, parameters: Floats) -> tuple[float, Floats, Floats]:
        parts = np.split(parameters, self.edges)
        value, gradient, information = self.batches[0].derivatives(parts)
        for batch in self.batches[1:]:
            more = batch.derivatives(parts)
            value += more[0]
            gradient += more[1]
            information += more[2]
        return value, gradient, information

    def of_each(self, parameters: Floats) -> Floats:
        """Each subject's log-likelihood, whatever its weight."""
        parts = np.split(parameters, self.edges)
        return np.concatenate([batch.paths.log_total(batch.along_paths(parts)[0]) for batch in self.batches])

    def gradients(self, parameters: Floats) -> Floats:
        """Of each subject's log-likelihood, by the baselines' parameters."""
        parts = np.split(parameters, self.edges)
        return np.concatenate([batch.gradients(parts)[3:].T for batch in self.batches])

    def transitions(self, parameters: Floats) -> Transitions:
        parts = np.split(parameters, self.edges)
        baselines = [shape.baseline(own) for shape, own in zip(self.shapes, parts[3:], strict=True)]
        return Transitions(np.array(parts[:3]), baselines, prediction_grid(self.y))


class _Batch:
    """Few enough subjects that the arrays over their paths stay small."""

    def __init__(self, x: Floats, paths: Paths, weights: Floats, shapes: Sequence[Shape]) -> None:
        self.x = x
        self.paths = paths
        self.weights = weights
        self.terms_at = [shape.along(stays) for shape, stays in zip(shapes, paths.stays, strict=True)]

    def along_paths(self, parts: list[Floats]) -> tuple[Floats, Floats, list[Terms]]:
        """Each path's log-likelihood and its three hazard ratios, and each baseline's terms."""
        linear = np.array(parts[:3]) @ self.x.T
        ratios = self.paths.spread(np.exp(linear))
        log_ratios = self.paths.spread(linear)
        terms = [terms_at(own) for terms_at, own in zip(self.terms_at, parts[3:], strict=True)]
        logs = self.paths.log_weight.copy()
        for k, stays in enumerate(self.paths.stays):
            logs -= ratios[k] * terms[k].exposure
            logs[stays.moved] += log_ratios[k][stays.moved] + terms[k].log_rate
        return logs, ratios, terms

    def gradients(self, parts: list[Floats]) -> Floats:
        """A column for each subject, laid out as `_scores`."""
        logs, ratios, terms = self.along_paths(parts)
        shares = np.exp(logs - self.paths.spread(self.paths.log_total(logs)))
        return self.paths.total(self._scores(ratios, terms)[0] * shares)

    def derivatives(self, parts: list[Floats]) -> tuple[float, Floats, Floats]:
        """They are found by the three linear predictors first, so that no array grows with both paths and columns."""
        paths = self.paths
        logs, ratios, terms = self.along_paths(parts)
        totals = paths.log_total(logs)
        shares = np.exp(logs - paths.spread(totals))
        mass = shares * paths.spread(self.weights)
        scores, places = self._scores(ratios, terms)
        means = paths.total(scores * shares)
        gradient = np.append((means[:3] * self.weights) @ self.x, means[3:] @ self.weights)

        scores -= paths.spread(means)
        weighted = scores * mass
        hessian = np.zeros((len(gradient), len(gradient)))
        width = self.x.shape[1]
        coefficients = [slice(k * width, (k + 1) * width) for k in range(3)]
        of_baselines = hessian[:, 3 * width :]
        covariance = weighted @ scores.T
        for k, own in enumerate(terms):
            exposed = mass * ratios[k]
            covariance[places[k], places[k]] += own.curvature(-exposed, mass[paths.stays[k].moved])
            if width:
                by_subject = paths.total(scores * weighted[k])
                by_subject[k] -= paths.total(exposed * own.exposure)
                by_subject[places[k]] -= paths.total(exposed * own.exposure_slopes)
                of_baselines[coefficients[k]] = (by_subject[3:] @ self.x).T
                for other in range(k, 3):
                    hessian[coefficients[k], coefficients[other]] = (self.x.T * by_subject[other]) @ self.x
        of_baselines[3 * width :] = covariance[3:, 3:]
        return float(self.weights @ totals), gradient, -np.triu(hessian) - np.triu(hessian, 1).T

    def _scores(self, ratios: Floats, terms: list[Terms]) -> tuple[Floats, list[slice]]:
        """Each path's gradient by its linear predictors and then by the baselines, and each baseline's place in it."""
        edges = np.cumsum([3, *(len(own.exposure_slopes) for own in terms)])
        places = [slice(edges[k], edges[k + 1]) for k in range(3)]
        scores = np.empty((edges[-1], ratios.shape[1]))
        for k, (own, stays) in enumerate(zip(terms, self.paths.stays, strict=True)):
            scores[k] = -ratios[k] * own.exposure
            scores[k][stays.moved] += 1
            scores[places[k]] = -ratios[k] * own.exposure_slopes
            for row, slopes in zip(scores[places[k]], own.log_rate_slopes, strict=True):
                row[stays.moved] += slopes
        return scores, places
