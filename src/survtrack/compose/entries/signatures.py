from survtrack.models.cox.network import HubCox, OrphanCox
from survtrack.models.cox.penalised import ElasticNet, Lasso, Ridge
from survtrack.selection.boruta import Boruta
from survtrack.selection.forest_importance import ForestImportance
from survtrack.selection.stability import StabilitySelection
from survtrack.selection.univariate import UnivariateCox

ENTRIES = {
    "lasso": Lasso,
    "elastic_net": ElasticNet,
    "ridge": Ridge,
    "hub_cox": HubCox,
    "orphan_cox": OrphanCox,
    "univariate": UnivariateCox,
    "vimp": ForestImportance,
    "boruta": Boruta,
    "stability": StabilitySelection,
}
