from survtrack.models.neural.rmst_networks import (
    ConvolutionalNetwork,
    DenseNetwork,
    GCNet,
    GTSurvival,
    NeuralDecisionTree,
)
from survtrack.models.pseudo_regression import FastPseudoRidge

ENTRIES = {
    "gtsurvival": GTSurvival,
    "gcnet": GCNet,
    "ndf": NeuralDecisionTree,
    "dnn": DenseNetwork,
    "cnn": ConvolutionalNetwork,
    "fast_pseudo": FastPseudoRidge,
}
