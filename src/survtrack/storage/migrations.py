"""Every change to what is stored, so that what an earlier release wrote opens in this one.

When a kind's stored state changes, append a function under its tag in `MIGRATIONS`. That raises its version. A class
that is moved or renamed needs none, and nor does a renamed attribute that keeps its key.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from survtrack.storage.record import Record, records_within


def _preparer_by_block(record: Record) -> None:
    """It knew one matrix, and so had one normaliser and a flag for each column."""
    if state := record.state:
        log_counts = state.pop("log_counts")
        state["normalisers"] = {} if log_counts is None else {"omics": log_counts}
        state["blocks"] = state.pop("is_omics").astype(int)


def _trees_follow_a_curve(record: Record) -> None:
    """Their leaves fell in a straight line across each piece of time, as they do when the curve is straight."""
    if state := record.state:
        begins = state.pop("begins")
        ends = state["ends"]
        straight = {"left": begins, "right": ends, "after": np.linspace(1, 0, len(ends) + 1)[1:]}
        state["curve"] = None if begins is None else Record("survival_curve", 1, {}, straight)


def _imputing_forest_in_runs(record: Record) -> None:
    """Every tree predicted every column."""
    if state := record.state:
        state["runs"] = 1


# The nth function under a tag changes a record of version n into one of version n + 1.
MIGRATIONS: dict[str, list[Callable[[Record], None]]] = {
    "preparer": [_preparer_by_block],
    "trees": [_trees_follow_a_curve],
    "imputing_forest": [_imputing_forest_in_runs],
}


def current_version(tag: str) -> int:
    return 1 + len(MIGRATIONS.get(tag, []))


def migrate(value: Any) -> None:
    for record in records_within(value):
        for step in MIGRATIONS.get(record.tag, [])[record.version - 1 :]:
            step(record)
            record.version += 1


# Format 1 had no tags or versions. It named each object's class, and listed its attributes.
_FORMAT_1_TAGS = {
    "Pipeline": "pipeline",
    "Preparer": "preparer",
    "LogCounts": "log_counts",
    "ForestImputer": "forest_imputer",
    "StoredForest": "imputing_forest",
    "NamedFeatures": "named_features",
    "DenseLinear": "dense_linear",
    "SmoothEffects": "smooth_effects",
    "NormalScores": "normal_scores",
    "CurveAdapter": "curve_adapter",
    "ClassCurves": "class_curves",
    "StepBaseline": "step_baseline",
    "SplineBaseline": "spline_baseline",
    "Trees": "trees",
    "Level": "cascade_level",
    "CurveFamily": "curve_family",
    "NeighbourGraph": "neighbour_graph",
    "KernelScore": "kernel_score",
    "SurvivalCurve": "survival_curve",
    "NPMLE": "npmle",
    "ParametricFit": "parametric_fit",
    "TimeClasses": "time_classes",
    "TaskResult": "task_result",
    "SearchResult": "search_result",
    "Trial": "trial",
    "Predictions": "predictions",
    "Scores": "scores",
    "KaplanMeier": "km",
    "Cox": "cox",
    "Lasso": "lasso",
    "ElasticNet": "elastic_net",
    "Ridge": "ridge",
    "HubCox": "hub_cox",
    "OrphanCox": "orphan_cox",
    "Pareto": "pareto",
    "Exponential": "exponential",
    "Weibull": "weibull",
    "LogNormal": "log_normal",
    "LogLogistic": "log_logistic",
    "RandomSurvivalForest": "rsf",
    "ExtraSurvivalTrees": "extra_trees",
    "DeepForest": "deep_forest",
    "SelfTrainedDeepForest": "dfsc",
    "SelfTrained": "self_trained",
    "SurvivalSVM": "svm",
    "BoostedCox": "xgb_cox",
    "BoostedAFT": "xgb_aft",
    "GTSurvival": "gtsurvival",
    "GCNet": "gcnet",
    "NeuralDecisionTree": "ndf",
    "DenseNetwork": "dnn",
    "ConvolutionalNetwork": "cnn",
    "FastPseudoRidge": "fast_pseudo",
    "ANN": "ann",
    "ForestClassifier": "forest_classifier",
    "LogisticClassifier": "logistic_classifier",
    "BoostingClassifier": "boosting_classifier",
    "NeighboursClassifier": "knn_classifier",
    "SparseBayes": "sparse_bayes",
    "Auto": "auto",
    "ScoreTestScreen": "score_test",
    "ForwardScreen": "forward_screen",
    "InformationGainFilter": "information_gain",
    "VarianceFilter": "variance",
    "UnivariateCox": "univariate",
    "ForestImportance": "vimp",
    "Boruta": "boruta",
    "StabilitySelection": "stability",
}
_PROPORTIONAL_HAZARDS = ("cox", "lasso", "elastic_net", "ridge", "hub_cox", "orphan_cox", "dense_linear")
_RMST_NETWORKS = ("gtsurvival", "gcnet", "ndf", "dnn", "cnn")
_OF_EVERY_MODEL = ("time_unit", "follow_up", "knots")


def format_1_record(class_path: str, attributes: dict[str, Any]) -> Record:
    """An object of format 1, whose inner objects are records already, as version 1 of its kind."""
    tag = _FORMAT_1_TAGS[class_path.rpartition(":")[2]]
    is_estimator = "random_state" in attributes or tag == "preparer"
    params = {name: value for name, value in attributes.items() if is_estimator and not name.endswith("_")}
    state = {name.rstrip("_"): value for name, value in attributes.items() if name not in params}
    if not state:
        return Record(tag, 1, params, None)
    if is_estimator and "marginal" in state:
        return _format_1_model(tag, params, state)
    if tag == "preparer":
        state["categories"] = {name: _format_1_category(own) for name, own in state.pop("levels").items()}
        state["imputed_categories"] = list(state["categories"]) if params["imputer"] == "forest" else []
    elif tag == "log_counts":
        state.setdefault("mean_factor", 1.0)
    elif tag == "predictions":
        # Their times were in the study's manifest alone.
        curves = {"times": np.empty(0), "survival": state.pop("survival"), "incidences": None, "after_onset": None}
        state |= {"curves": Record("curves", 1, {}, curves), "taus": np.empty(0)}
    return Record(tag, 1, params, state)


def format_1_manifest(values: dict[str, Any]) -> dict[str, Any]:
    if "cohort" in values:
        values = values | {"cohort": values["cohort"] | {"rows": values["cohort"]["subjects"]}}
    return values | {"code": None, "is_finished": "chosen" in values}


def _format_1_category(levels: list[str]) -> Record:
    """It pooled no labels, and took what was unknown for the commonest level."""
    return Record("category", 1, {}, {"levels": levels, "new_label_chance": 0.0, "unknown": np.zeros(len(levels) - 1)})


def _format_1_model(tag: str, params: dict[str, Any], state: dict[str, Any]) -> Record:
    """A model with no usable column held the marginal curve itself, where `km` now takes its place."""
    curve = state.pop("marginal")
    state["substitute"] = None
    if curve is not None:
        common = {key: state[key] for key in (*_OF_EVERY_MODEL, "substitute")}
        no_covariates = Record("km", 1, {}, common | {"curve": curve})
        if tag != "pipeline":
            return no_covariates
        state |= {"selectors": {}, "kept": np.empty(0, int), "kept_names": np.empty(0, str), "model": no_covariates}
    if tag == "pipeline":
        _add_scales(state["preparer"].state, state["model"])
    elif tag == "deep_forest":
        state.setdefault("head_scale", 1.0)
    elif tag in _RMST_NETWORKS:
        state["learning_curves"] = []
    return Record(tag, 1, params, state)


def _add_scales(preparer: dict[str, Any], model: Record) -> None:
    """Coefficients can be put in the user's units only by what each column was divided by."""
    scale_of = dict(zip(preparer["numeric"], preparer["scale"], strict=True))
    for record in records_within(model):
        if record.tag in _PROPORTIONAL_HAZARDS and record.state:
            record.state["scales"] = np.array([scale_of.get(name, 1.0) for name in record.state["names"]])
