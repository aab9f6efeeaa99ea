"""The tables of the survival classes."""

from survtrack.core.tables import TableSpec

CLASS_SCORES = TableSpec(
    "class_scores", ["model", "question", "score", "value", "low", "high", "metric"], per_subject=False
)
CLASS_CONFUSION = TableSpec("class_confusion", ["model", "question", "actual", "predicted", "count"], per_subject=False)
CLASS_ROC = TableSpec("class_roc", ["model", "question", "false_positive_rate", "sensitivity"], per_subject=False)
LOSS = TableSpec("loss", ["model", "metric", "step", "value"], per_subject=False)
NETWORK_SHUFFLES = TableSpec(
    "network_shuffles", ["model", "repeat", "fold", "feature", "shuffle", "importance"], per_subject=False
)
