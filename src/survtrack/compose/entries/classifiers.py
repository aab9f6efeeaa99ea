from survtrack.models.classes.ann import ANN
from survtrack.models.classes.forest import ForestClassifier
from survtrack.models.classes.rivals import BoostingClassifier, LogisticClassifier, NeighboursClassifier

ENTRIES = {
    "ann": ANN,
    "forest_classifier": ForestClassifier,
    "logistic_classifier": LogisticClassifier,
    "boosting_classifier": BoostingClassifier,
    "knn_classifier": NeighboursClassifier,
}
