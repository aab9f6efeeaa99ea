"""Models and selectors by name. A name is also the tag under which a fitted one is stored, so it never changes."""

import pkgutil
from collections.abc import Mapping
from typing import Any

from survtrack.compose.own_models import own_model
from survtrack.compose.pipeline import Pipeline
from survtrack.core.errors import InputError, suggestion
from survtrack.models.base import SurvivalModel
from survtrack.prepare.preparer import Preparer
from survtrack.selection.base import Selector

# Import paths, so that a command loads only the families that it uses.
MODELS = {
    "km": "survtrack.models.marginal:KaplanMeier",
    "cox": "survtrack.models.cox.cox:Cox",
    "spline_cox": "survtrack.models.formula.spline_cox:SplineCox",
    "fine_gray": "survtrack.models.fine_gray.fine_gray:FineGray",
    "lasso": "survtrack.models.cox.penalised:Lasso",
    "elastic_net": "survtrack.models.cox.penalised:ElasticNet",
    "ridge": "survtrack.models.cox.penalised:Ridge",
    "hub_cox": "survtrack.models.cox.network:HubCox",
    "orphan_cox": "survtrack.models.cox.network:OrphanCox",
    "pareto": "survtrack.models.parametric:Pareto",
    "exponential": "survtrack.models.parametric:Exponential",
    "weibull": "survtrack.models.parametric:Weibull",
    "log_normal": "survtrack.models.parametric:LogNormal",
    "log_logistic": "survtrack.models.parametric:LogLogistic",
    "royston_parmar": "survtrack.models.royston_parmar:RoystonParmar",
    "rsf": "survtrack.models.forest.forests:RandomSurvivalForest",
    "extra_trees": "survtrack.models.forest.forests:ExtraSurvivalTrees",
    "deep_forest": "survtrack.models.cascade.deep_forest:DeepForest",
    "dfsc": "survtrack.compose.self_training:SelfTrainedDeepForest",
    "self_trained": "survtrack.compose.self_training:SelfTrained",
    "svm": "survtrack.models.svm.svm:SurvivalSVM",
    "xgb_cox": "survtrack.models.boosting.cox:BoostedCox",
    "xgb_aft": "survtrack.models.boosting.aft:BoostedAFT",
    "gtsurvival": "survtrack.models.neural.rmst_networks:GTSurvival",
    "gcnet": "survtrack.models.neural.rmst_networks:GCNet",
    "ndf": "survtrack.models.neural.rmst_networks:NeuralDecisionTree",
    "dnn": "survtrack.models.neural.rmst_networks:DenseNetwork",
    "cnn": "survtrack.models.neural.rmst_networks:ConvolutionalNetwork",
    "deepsurv": "survtrack.models.neural.baselines:DeepSurv",
    "deephit": "survtrack.models.neural.baselines:DeepHit",
    "mtlr": "survtrack.models.neural.baselines:MTLR",
    "fast_pseudo": "survtrack.models.pseudo_regression:FastPseudoRidge",
    "ann": "survtrack.models.classes.ann:ANN",
    "forest_classifier": "survtrack.models.classes.forest:ForestClassifier",
    "logistic_classifier": "survtrack.models.classes.rivals:LogisticClassifier",
    "boosting_classifier": "survtrack.models.classes.rivals:BoostingClassifier",
    "knn_classifier": "survtrack.models.classes.rivals:NeighboursClassifier",
    "sparse_bayes": "survtrack.models.bayes.sparse:SparseBayes",
    "auto": "survtrack.compose.stack:Auto",
}
SELECTORS = {
    "score_test": "survtrack.selection.score_screens:ScoreTestScreen",
    "forward_screen": "survtrack.selection.score_screens:ForwardScreen",
    "information_gain": "survtrack.selection.filters:InformationGainFilter",
    "variance": "survtrack.selection.filters:VarianceFilter",
    "univariate": "survtrack.selection.univariate:UnivariateCox",
    "vimp": "survtrack.selection.forest_importance:ForestImportance",
    "boruta": "survtrack.selection.boruta:Boruta",
    "stability": "survtrack.selection.stability:StabilitySelection",
}


def make_model(name: str, **params: Any) -> SurvivalModel:
    """Make an unfitted model.

    Args:
        name: One that `survtrack models` lists, or an import path. Selectors go in front, as in `univariate+lasso`.
        **params: The model's parameters, or a `preset` of them. A selector's go as `SELECTOR__NAME`, and the
            preparer's as `preparer__NAME`. `formula`, `features` and `strata` specify its columns.

    Returns:
        A scikit-learn estimator.

    Example:
        >>> st.make_model("cox", alpha=1.0)
        Cox(alpha=1.0)
    """
    if "+" in name or any("__" in key or key in ("formula", "features", "strata") for key in params):
        return make_pipeline(name).set_params(**params)
    if name not in MODELS:
        model = _new_model(name)
        for key, value in (model.preset(params.pop("preset", None)) | params).items():
            model.assign(key, value)
        return model
    return model_class(name).from_params(params)


def make_pipeline(name: str) -> Pipeline:
    *selectors, model = name.split("+")
    return Pipeline(
        model=_new_model(model),
        selectors=tuple((selector, selector_class(selector)()) for selector in selectors),
        preparer=Preparer(),
    )


def _new_model(name: str) -> SurvivalModel:
    own = None if name in MODELS else own_model(name)
    return model_class(name)() if own is None else own


def model_class(name: str) -> type[SurvivalModel]:
    return _look_up(name, MODELS, "model")


def selector_class(name: str) -> type[Selector]:
    return _look_up(name, SELECTORS, "selector")


def _look_up(name: str, paths: Mapping[str, str], kind: str) -> Any:
    if name not in paths:
        raise InputError(f"There is no {kind} {name!r}. {suggestion(name, list(paths))}")
    return pkgutil.resolve_name(paths[name])
