from survtrack.models.neural.rmst_networks import GCNet, GTSurvival, NeuralDecisionTree

ENTRIES = {"gtsurvival": GTSurvival, "gcnet": GCNet, "ndf": NeuralDecisionTree}
