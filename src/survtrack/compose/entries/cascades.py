from survtrack.compose.self_training import SelfTrained, SelfTrainedDeepForest
from survtrack.models.cascade.deep_forest import DeepForest

ENTRIES = {"deep_forest": DeepForest, "dfsc": SelfTrainedDeepForest, "self_trained": SelfTrained}
