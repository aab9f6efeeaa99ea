"""Cox regression with the lasso, the elastic net or the ridge penalty."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat, PositiveFloat, PositiveInt
from sklearn.base import clone

from survtrack.core.arrays import Floats, Integers
from survtrack.core.errors import InputError, listed, suggestion
from survtrack.core.splits import inner_splits
from survtrack.core.stored import Stored
from survtrack.core.tables import Records, TableSpec
from survtrack.core.training import Features, TrainingSet
from survtrack.models.cox.breslow import RiskSets
from survtrack.models.cox.cox import Cox
from survtrack.models.cox.linear import ProportionalHazards
from survtrack.models.cox.partial_likelihood import PartialLikelihood
from survtrack.models.cox.path import FINAL_TOLERANCE, Design, Path, penalty_grid
from survtrack.models.cox.penalty_search import cross_validate

_FOLDS = 10
_FOLDS_WITH_SELECTORS = 5
_FOLDS_FOR_BLOCKS = 5

PENALTY_CURVE = TableSpec("penalty_curve", ["penalty", "deviance", "error"], per_subject=False)
BLOCK_FACTORS = TableSpec("block_factors", ["block", "factor"], per_subject=False)


class PenalisedCox(ProportionalHazards):
    """Minimises -loglik / n + penalty sum w (l1_ratio |b| + (1 - l1_ratio) b^2 / 2) on standardised columns.

    Without a `penalty`, cross-validation chooses it, and any selectors in front are fitted again in each fold.
    Beside omics, clinical columns have w = 0 unless `penalise_clinical`. `penalty_factors` sets w by column name.
    Among several blocks, w follows the penalty that suits each block on its own, unless `block_factors` sets it.
    """

    takes_intervals: ClassVar[bool] = False
    is_plain_regression: ClassVar[bool] = False
    search_shortcuts: ClassVar[Mapping[str, Any]] = {"cv_folds": 3}

    penalty: PositiveFloat | None = None
    penalty_factors: dict[str, Annotated[FiniteFloat, Field(ge=0)]] | None = None
    block_factors: dict[str, PositiveFloat] | None = None
    penalise_clinical: bool = False
    cv_folds: Annotated[int, Field(ge=2)] | None = None
    one_standard_error: bool = False
    n_penalties: Annotated[int, Field(ge=2)] = 100
    smallest_penalty_share: Annotated[float, Field(gt=0, lt=1)] | None = None
    patience: PositiveInt | None = 20

    stored = Stored("curve_", "penalty_", optional=["block_factors_"])
    block_factors_ = None  # type: dict[str, float] | None

    def lasso_share(self) -> float:
        raise NotImplementedError

    def _gene_factors(self, features: Features, training: Integers) -> Floats | float:
        """w for the candidate columns, learned from the `training` rows."""
        return 1.0

    def _fit(self, data: TrainingSet) -> None:
        self._note_columns(data)
        unknown = set(self.penalty_factors or ()) - set(data.features.sources.tolist())
        if unknown and data.reselect is None:
            raise InputError(
                f"penalty_factors names {listed(sorted(unknown))}, which is absent or constant. Take it out."
            )
        self.block_factors_ = self._block_factors(data)
        path = self._start(data)
        path.advance(self._penalties(data, path))
        path.advance(np.array([path.penalty]), FINAL_TOLERANCE)
        self.scaled_coef_ = path.coefficients
        self.penalty_ = path.penalty
        linear = self._risk(data.features)[:, None]
        self.baseline_ = PartialLikelihood(linear, data.outcome, data.weights).baseline(np.ones(1))
        if not self.scaled_coef_.any():
            self._give_way(data)

    def records(self) -> Records:
        records = super().records() | (PENALTY_CURVE.record(**self.curve_) if self.curve_ else {})
        if factors := self.block_factors_:
            records |= BLOCK_FACTORS.record(block=np.array(list(factors)), factor=np.array(list(factors.values())))
        return records

    def _block_factors(self, data: TrainingSet) -> dict[str, float] | None:
        """The least penalised block has a factor of 1."""
        known = data.features.block_names
        if self.block_factors is not None:
            for name in self.block_factors.keys() - set(known):
                raise InputError(f"block_factors names {name!r}, which is no block. {suggestion(name, known)}")
            return dict.fromkeys(known, 1.0) | self.block_factors
        present = data.features.omics_blocks()
        if len(present) < 2 or self.penalty is not None:
            return None
        penalties = {name: self._penalty_alone(data, name) for name in present}
        least = min(penalties.values())
        return {name: penalty / least for name, penalty in penalties.items()}

    def _penalty_alone(self, data: TrainingSet, block: str) -> float:
        """What cross-validation chooses for one block beside the clinical columns, before w is rescaled.

        Each column is in one such search, so together they cost about as much as a search of all columns.
        """

        def narrowed(features: Features) -> Features:
            return features.select(features.with_only(block))

        reselect = data.reselect
        part = replace(data, features=narrowed(data.features))
        if reselect:
            part = replace(part, reselect=lambda rows: narrowed(reselect(rows)))
        folds = min(self.cv_folds or _FOLDS_FOR_BLOCKS, _FOLDS_FOR_BLOCKS)
        alone = clone(self).set_params(cv_folds=folds, one_standard_error=False)
        path = alone._start(part)
        chosen = alone._penalties(part, path)[-1]
        # A block whose columns the user left unpenalised has no say.
        return float(chosen * (path.design.factors[part.features.is_omics].mean() or 1.0))

    def _start(self, data: TrainingSet) -> Path:
        design = self._design(data, data.features, np.arange(len(data)))
        return start_path(design, data, data.features, data.weights)

    def _design(self, data: TrainingSet, features: Features, training: Integers) -> Design:
        genes = features.is_candidate
        factors = np.full(len(genes), float(self.penalise_clinical))
        if genes.any():
            factors[genes] = self._gene_factors(features, training)
        if by_block := self.block_factors_:
            # A fold's selectors may keep a block of which those on all rows kept nothing.
            strongest = max(by_block.values())
            for name, columns in features.omics_blocks().items():
                factors[columns] *= by_block.get(name, strongest)
        if self.penalty_factors:
            given = pd.Series(features.sources).map(self.penalty_factors).to_numpy(float)
            factors = np.where(np.isnan(given), factors, given)
        return Design.of(features.values, data.weights, factors, self.lasso_share())

    def _penalties(self, data: TrainingSet, path: Path) -> Floats:
        """Those that lead from the empty model down to the one that is to be used."""
        self.curve_: dict[str, Floats] = {}
        if self.penalty is not None:
            start = max(path.largest_penalty, self.penalty)
            return np.geomspace(start, self.penalty, 1 + int(10 * np.log(start / self.penalty) + 0.999))
        wanted = self.cv_folds or (_FOLDS_WITH_SELECTORS if data.reselect else _FOLDS)
        splits = inner_splits(data.outcome, data.groups, wanted, self.random_state)
        folds = []
        if not splits or not path.design.factors.any():
            return np.array([max(path.largest_penalty, 1.0)])
        for split in splits:
            features = data.reselect(split.train) if data.reselect else data.features
            design = self._design(data, features, split.train) if data.reselect else path.design
            folds.append(start_path(design, data, features, data.weights * ~split.is_test))
        is_wide = len(data.features.names) >= len(data) or data.reselect is not None
        share = self.smallest_penalty_share or (1e-6 if self.lasso_share() == 0 else 1e-2 if is_wide else 1e-4)
        grid = penalty_grid(max(fit.largest_penalty for fit in [path, *folds]), share, self.n_penalties)
        held_out = np.array([split.is_test for split in splits], float)
        curve = cross_validate(folds, held_out, path.sets, grid, self.patience)
        self.curve_ = {"penalty": curve.penalties, "deviance": curve.deviance, "error": curve.error}
        return grid[: curve.best(self.one_standard_error) + 1]


def start_path(design: Design, data: TrainingSet, features: Features, weights: Floats) -> Path:
    """An unpenalised column that these rows cannot fix gets the weak penalty that `cox` would give it."""
    floor = None
    free = design.factors == 0
    if free.any():
        part = replace(data, features=features.select(free))[weights > 0]
        loose = np.isin(part.features.names, Cox().fit_prepared(part).stabilised_)
        floor = loose / len(part)
    return Path(design, RiskSets.of(data.outcome, weights), floor)


class Lasso(PenalisedCox):
    """Cox with the lasso penalty, chosen by cross-validation."""

    def lasso_share(self) -> float:
        return 1.0


class ElasticNet(PenalisedCox):
    """Cox with the elastic-net penalty, chosen by cross-validation."""

    l1_ratio: Annotated[float, Field(ge=0, le=1)] = 0.5

    def lasso_share(self) -> float:
        return self.l1_ratio


class Ridge(PenalisedCox):
    """Cox with the ridge penalty, chosen by cross-validation."""

    def lasso_share(self) -> float:
        return 0.0
