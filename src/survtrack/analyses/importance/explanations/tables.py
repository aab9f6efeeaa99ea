"""The tables of a model's explanation."""

from survtrack.analyses.importance.pooled import BLOCK_IMPORTANCES
from survtrack.core.tables import TableSpec

IMPORTANCES = TableSpec("importances", ["model", "feature", "method", "importance"], per_subject=False)
IMPORTANCE_SHUFFLES = TableSpec(
    "importance_shuffles", ["model", "repeat", "fold", "feature", "shuffle", "importance"], per_subject=False
)
RANK_OVERLAP = TableSpec(
    "rank_overlap", ["model", "first", "second", "depth", "overlap", "extrapolated", "persistence"], per_subject=False
)
SHAP_VALUES = TableSpec("shap_values", ["model", "id", "feature", "shap", "level"], per_subject=True)
SHAP_OVER_TIME = TableSpec("shap_over_time", ["model", "feature", "time", "importance"], per_subject=False)
CORRELATIONS = TableSpec("correlations", ["model", "first", "second", "r"], per_subject=False)
CORRELATION_LINKAGE = TableSpec(
    "correlation_linkage", ["model", "one", "other", "distance", "size", "cut"], per_subject=False
)
PARTITION_SHAP = TableSpec(
    "partition_shap", ["model", "feature", "cluster", "plain", "partition", "whole_cluster"], per_subject=False
)

ALL = (
    IMPORTANCES,
    IMPORTANCE_SHUFFLES,
    RANK_OVERLAP,
    SHAP_VALUES,
    SHAP_OVER_TIME,
    CORRELATIONS,
    CORRELATION_LINKAGE,
    PARTITION_SHAP,
    BLOCK_IMPORTANCES,
)
