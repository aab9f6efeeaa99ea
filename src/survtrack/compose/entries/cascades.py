from survtrack.compose.self_training import SelfTrained, SelfTrainedDeepForest
from survtrack.models.forest.cascade import DeepForest

ENTRIES = {"deep_forest": DeepForest, "dfsc": SelfTrainedDeepForest, "self_trained": SelfTrained}
