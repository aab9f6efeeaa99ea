"""A few nonlinear effects among many columns of noise."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PositiveInt

from survtrack.core.arrays import Array, Flags, Floats, Integers
from survtrack.core.errors import InputError
from survtrack.core.stored import Stored
from survtrack.core.tables import Records, TableSpec
from survtrack.core.training import Features, TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.models.bayes.chain import sample
from survtrack.models.bayes.state import CENSORED, EXACT, INTERVAL, Subjects
from survtrack.models.bayes.terms import EMPTY, FIRST, SECOND, SHAPE, Columns, log_ratios
from survtrack.models.changes import WhenChanged, for_each_copy
from survtrack.stats.newton import newton_maximum
from survtrack.stats.screens.score_test import score_tests
from survtrack.stats.screens.sieve import Sieve
from survtrack.stats.spline_baseline import SplineBaseline
from survtrack.stats.spline_likelihood import SplineLikelihood

# Beyond this many rows the posterior is narrow and averaging gains little, so the chain is shortened.
_ROWS_AT_FULL_LENGTH = 1000
_LEAST_REPORTED = 0.05
_CELLS_IN_CACHE = 2**15
_ALL = slice(None)

INCLUSION = TableSpec("inclusion", ["feature", "probability"], per_subject=False)


class SparseBayes(SurvivalModel):
    """Averages over hazards made of a few lines, hinges and products, by MCMC on the exact likelihood.

    The data also decide how far the terms multiply the hazard or add to it. `terms_` holds each draw's terms, and
    numbers columns by their place in `used_`.
    """

    search_shortcuts: ClassVar[Mapping[str, Any]] = {"n_sweeps": 100, "n_draws": 40}

    n_sweeps: Annotated[int, Field(ge=4)] = 600
    n_draws: PositiveInt = 150

    stored = Stored("terms_", "additivities_", "baselines_", "used_", "sources_")

    def holds_training_rows(self) -> bool:
        return False

    def used_columns(self, names: Array) -> Flags:
        return np.isin(np.arange(len(names)), self.used_)

    def records(self) -> Records:
        """The share of draws in which each of the user's columns has a term."""
        names, source = np.unique(self.sources_, return_inverse=True)
        mentions = np.append(source, -1)[self.terms_[:, :, [FIRST, SECOND]].astype(int)]
        shares = np.array([(mentions == place).any(axis=(1, 2)).mean() for place in range(len(names))])
        order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares >= _LEAST_REPORTED)]
        return INCLUSION.record(feature=names[order], probability=shares[order])

    def _fit(self, data: TrainingSet) -> None:
        y = data.outcome
        x = data.features.bounded()
        if not y.has_time_at_risk:
            raise InputError(
                "Every subject's follow-up ends as it begins, so there is no hazard to fit. Check the times."
            )
        spline = SplineLikelihood(x[:, :0], y, data.weights)
        null = newton_maximum(spline, spline.start, spline.penalty(np.empty(0)))
        residuals = Sieve(y, data.weights, "hazards").fit(x[:, :0])
        within = np.zeros_like(spline.survived)
        within[y.event] = spline.within
        kind = np.select([y.exact, y.event], [EXACT, INTERVAL], CENSORED)
        shares = np.maximum(residuals.curvature, 1e-12)
        subjects = Subjects(np.vstack((spline.survived, within)), kind, data.weights, shares / shares.sum())
        columns = _columns(x, data.features, score_tests(residuals, x, nonlinear=True).evidence)
        sweeps = int(np.ceil(self.n_sweeps * min(np.sqrt(_ROWS_AT_FULL_LENGTH / len(y)), 1)))
        information = np.linalg.inv(null.covariance)
        rng = np.random.default_rng(self.random_state)
        draws = sample(subjects, columns, null.parameters, information, sweeps, self.n_draws, rng)
        self.terms_ = draws.terms
        self.additivities_ = draws.additivities
        self.baselines_ = SplineBaseline(spline.knots, np.exp(draws.log_baselines).T)
        mentions = np.where(self.terms_[:, :, [SHAPE]] == EMPTY, -1, self.terms_[:, :, [FIRST, SECOND]]).astype(int)
        self.used_ = np.unique(mentions[mentions >= 0])
        self.terms_[:, :, [FIRST, SECOND]] = np.where(mentions < 0, -1, np.searchsorted(self.used_, mentions))
        self.sources_ = data.features.sources[self.used_]
        self._thin_knots(y)

    def survival_when_changed(self, features: Features, times: Floats) -> WhenChanged:
        """Among many columns, few draws have a term in any one."""
        whole = self._summed_survival(features, times)

        def survival_for(columns: Integers) -> Callable[[Features], Floats]:
            places = np.flatnonzero(np.isin(self.used_, columns))
            affected = np.isin(self.terms_[:, :, [FIRST, SECOND]], places).any(axis=(1, 2))
            of_the_others = whole - self._summed_survival(features, times, affected)

            def survival(copies: Features) -> Floats:
                total = for_each_copy(of_the_others, copies) + self._summed_survival(copies, times, affected)
                return total / len(self.terms_)

            return survival

        return survival_for

    def _log_ratios(self, features: Features, draws: Flags | slice = _ALL) -> Floats:
        values = np.ascontiguousarray(features.select(self.used_).bounded().T, np.float64)
        return log_ratios(self.terms_[draws], self.additivities_[draws], values)

    def _risk(self, features: Features) -> Floats:
        return self._log_ratios(features).mean(axis=0)

    def _survival(self, features: Features, times: Floats) -> Floats:
        return self._summed_survival(features, times) / len(self.terms_)

    def _summed_survival(self, features: Features, times: Floats, draws: Flags | slice = _ALL) -> Floats:
        total = np.zeros((len(features), len(times)))
        baselines = self.baselines_(times).T[draws]
        if len(baselines):
            _add_curves(total, self._log_ratios(features, draws), baselines)
        return total


def _add_curves(total: Floats, logs: Floats, baselines: Floats) -> None:
    """Each draw's survival curves, for as many rows at a time as fit in the processor's cache."""
    step = _CELLS_IN_CACHE // max(total.shape[1], 1) + 1
    for start in range(0, len(total), step):
        rows = slice(start, start + step)
        for ratios, baseline in zip(np.exp(logs[:, rows]), baselines, strict=True):
            exponents = np.outer(-ratios, baseline)
            total[rows] += np.exp(exponents, out=exponents)


def _columns(x: Floats, features: Features, evidence: Floats) -> Columns:
    """The clinical columns have half the prior, and the blocks of omics share the rest equally, whatever their sizes.

    Half the tries go to columns that show an effect alone.
    """
    sizes = np.bincount(features.blocks).take(features.blocks)
    prior = 1 / (sizes * np.where(features.is_omics, len(features.omics_blocks()), 1))
    prior /= prior.sum()
    promise = prior * np.exp(np.minimum(evidence / 2, np.log(10 * len(prior))))
    tried = (prior + promise / promise.sum()) / 2
    return Columns(np.ascontiguousarray(x.T, np.float64), prior, tried, tried.cumsum())
