from survtrack.models.cox.penalised import ElasticNet, Lasso, Ridge
from survtrack.selection.stability import StabilitySelection
from survtrack.selection.univariate import UnivariateCox

ENTRIES = {
    "lasso": Lasso,
    "elastic_net": ElasticNet,
    "ridge": Ridge,
    "univariate": UnivariateCox,
    "stability": StabilitySelection,
}
