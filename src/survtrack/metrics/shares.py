"""The chance that an event had come by a given time, where visits leave that open, and how each subject moves it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.outcome import Outcome
from survtrack.stats.illness.no_covariates import NoCovariates, without_covariates
from survtrack.stats.spline_likelihood import MarginalHazard


class Shares:
    """`values` has a row for each subject and a column for each time. `times` has a row for each subject, or just one.

    An open share is the likelihood of the same history with the event seen by then, over that of the history itself.
    Both are under the model with no covariates.
    """

    def __init__(self, y: Outcome, times: Floats, weights: Floats) -> None:
        self.y = y
        self.weights = weights
        is_seen = y.right[:, None] <= times
        self.values = is_seen.astype(float)
        latest = y.undiagnosed_until
        is_open = (y.left < latest)[:, None] & (y.left[:, None] < times) & ~is_seen & (weights > 0)[:, None]
        self.columns, self.rows = np.nonzero(is_open.T)
        self.until = np.minimum(np.broadcast_to(times, is_open.shape)[self.rows, self.columns], latest[self.rows])
        if len(self.rows):
            by_then = np.concatenate([self.model.log_likelihoods(part) for part in self._seen_by_then()])
            whole = np.zeros(len(y))
            whole[weights > 0] = self.model.log_likelihoods(y[weights > 0])
            self.values[self.rows, self.columns] = np.minimum(np.exp(by_then - whole[self.rows]), 1.0)

    @cached_property
    def model(self) -> MarginalHazard | NoCovariates:
        if self.y.end is not None:
            return without_covariates(self.y, self.weights)
        counts = self.weights > 0
        return MarginalHazard.fit(self.y[counts], self._relative_weights[counts])

    def influence(self, rows: Integers, by_case: Floats, by_control: Floats) -> Floats:
        """On a score with these derivatives by the logarithms of the rows' shares, and of 1 less those."""
        if not len(self.rows):
            return np.zeros(len(self.y))
        places = np.full(len(self.y), -1)
        places[rows] = np.arange(len(rows))
        scored = np.flatnonzero(places[self.rows] >= 0)
        cells = places[self.rows[scored]], self.columns[scored]
        shares = self.values[self.rows[scored], self.columns[scored]]
        odds = np.divide(shares, 1 - shares, out=np.zeros(len(shares)), where=shares < 1)
        by_parameter = (by_case[cells] - by_control[cells] * odds) @ self._slopes[scored]
        return self._pulls @ (self.model.covariance @ by_parameter)

    @cached_property
    def _relative_weights(self) -> Floats:
        return self.weights / self.weights[self.weights > 0].mean()

    @cached_property
    def _gradients(self) -> Floats:
        counts = self.weights > 0
        gradients = np.zeros((len(self.y), len(self.model.covariance)))
        gradients[counts] = self.model.gradients(self.y[counts])
        return gradients

    @cached_property
    def _pulls(self) -> Floats:
        """Each subject's on the model's parameters. More weight for one is less for the rest."""
        mean = np.average(self._gradients, axis=0, weights=self.weights)
        return self._relative_weights[:, None] * (self._gradients - mean)

    @cached_property
    def _slopes(self) -> Floats:
        """Of the logarithm of each open share, by the model's parameters."""
        by_then = np.concatenate([self.model.gradients(part) for part in self._seen_by_then()])
        return by_then - self._gradients[self.rows]

    def _seen_by_then(self) -> Iterator[Outcome]:
        """The open histories, each with its event seen at the time in question. One time at once, to bound memory."""
        for part in np.split(np.arange(len(self.rows)), np.flatnonzero(np.diff(self.columns)) + 1):
            yield replace(self.y[self.rows[part]], right=self.until[part])
