"""Elastic-net Cox whose penalty on a gene follows its degree in a network (Verissimo and others)."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from survtrack.core.arrays import Floats, Integers
from survtrack.core.blocks import feature_name
from survtrack.core.cache import cached, fingerprint
from survtrack.core.training import Features, TrainingSet
from survtrack.files.networks import degrees, read_network, require_match
from survtrack.models.cox.penalised import ElasticNet

_GENES_AT_ONCE = 256


class HubCox(ElasticNet):
    """Elastic-net Cox that favours genes with many links in a network.

    `network` is an edge list. Without one, genes are linked where their correlation in the training rows reaches
    `min_correlation` in size. With u a gene's degree over the largest, its penalty factor is
    10^(e^(1 - u) - 1) - 1 + `least_factor`.
    """

    favours_hubs: ClassVar[bool] = True

    network: str | None = None
    network_names: str | None = None
    min_score: NonNegativeFloat | None = None
    min_correlation: Annotated[float, Field(ge=0, lt=1)] = 0.5
    least_factor: PositiveFloat = 0.3

    def check_columns(self, candidates: list[str]) -> None:
        if self.network:
            require_match(read_network(self.network, self.min_score, self.network_names), candidates, self.network)

    def _fit(self, data: TrainingSet) -> None:
        # The few genes that a selector leaves may well have no link among them.
        if data.reselect is None:
            self.check_columns(_symbols(data.features.select(data.features.is_candidate)))
        super()._fit(data)

    def _gene_factors(self, features: Features, training: Integers) -> Floats:
        """Genes are linked within their own block."""
        genes = features.select(features.is_candidate)
        factors = np.empty(len(genes.names))
        for number in np.unique(genes.blocks):
            columns = genes.blocks == number
            factors[columns] = self._factors_by_degree(genes if columns.all() else genes.select(columns), training)
        return factors

    def _factors_by_degree(self, genes: Features, training: Integers) -> Floats:
        if self.network:
            degree = degrees(read_network(self.network, self.min_score, self.network_names), _symbols(genes))
        else:
            values = genes.values[training]
            key = fingerprint("degrees", values, self.min_correlation)
            degree = cached(key, lambda: correlation_degrees(values, self.min_correlation))
        share = degree / (degree.max() or 1.0)
        factors = 10 ** np.expm1(1 - share if self.favours_hubs else share) - 1 + self.least_factor
        return factors / factors.mean()


class OrphanCox(HubCox):
    """Elastic-net Cox that favours genes with few links in a network.

    As `hub_cox`, with u in place of 1 - u.
    """

    favours_hubs: ClassVar[bool] = False


def _symbols(genes: Features) -> list[str]:
    return list(map(feature_name, genes.block_labels.tolist(), genes.names.tolist(), strict=True))


def correlation_degrees(values: Floats, least: float) -> Floats:
    """For each column, the sum of |Pearson r| with the others, where that is `least` or more. No p x p is held."""
    centred = (values - values.mean(axis=0)).T
    unit = (centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)).astype(np.float32, order="C")
    total = np.zeros(len(unit))
    for start in range(0, len(unit), _GENES_AT_ONCE):
        block = np.abs(unit[start : start + _GENES_AT_ONCE] @ unit[start:].T)
        rows, columns = np.divmod(np.flatnonzero(block >= least), block.shape[1])
        rows, columns = rows[rows < columns], columns[rows < columns]
        for ends in (rows, columns):
            total += np.bincount(start + ends, block[rows, columns], len(unit))
    return total
