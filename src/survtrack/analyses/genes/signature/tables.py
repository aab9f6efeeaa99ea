"""The tables of a signature."""

from dataclasses import dataclass
from typing import Self

from survtrack.core.tables import TableSpec

SIGNATURE_MODELS = TableSpec(
    "signature_models",
    [
        "model", "l1_ratio", "c_index", "ibs", "genes", "c_index_sd", "ibs_sd", "genes_sd", "empty_share",
        "jaccard",
    ],
    per_subject=False,
)  # fmt: skip
SIGNATURE_OVERLAP = TableSpec(
    "signature_overlap",
    [
        "model", "other", "repeat", "fold", "genes", "other_genes", "shared", "jaccard", "fisher_p",
    ],
    per_subject=False,
)  # fmt: skip
RANDOM_SETS = TableSpec("random_sets", ["model", "set", "c_index"], per_subject=False)
RISK_GROUPS = TableSpec(
    "risk_groups",
    [
        "model", "group", "subjects", "time", "survival", "low", "high", "at_risk", "is_tick", "log_rank_p",
    ],
    per_subject=False,
)  # fmt: skip

_FORMULA_COLUMNS = [
    "model", "feature", "is_selected", "coefficient", "hazard_ratio", "hazard_ratio_per_sd", "selection_frequency",
    "value", "centre", "low", "high", "if_missing", "high_risk_above", "block",
]  # fmt: skip


@dataclass(frozen=True)
class FrozenModel:
    """A model that is saved under models/`name`, and the tables that spell it out."""

    name: str
    formula: TableSpec
    baseline: TableSpec
    correlation: TableSpec

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(
            name,
            TableSpec(name, _FORMULA_COLUMNS, per_subject=False),
            TableSpec(f"{name}_baseline", ["model", "time", "baseline_survival"], per_subject=False),
            TableSpec(f"{name}_correlation", ["model", "gene", "other", "r"], per_subject=False),
        )


SIGNATURE = FrozenModel.named("signature")
CONSENSUS = FrozenModel.named("consensus")
