"""Every kind of object that may be stored. A tag never changes; the path beside it follows the code."""

import pkgutil

from survtrack.compose.catalog import MODELS, SELECTORS
from survtrack.core.stored import Storable

_PARTS = {
    "pipeline": "survtrack.compose.pipeline:Pipeline",
    "preparer": "survtrack.prepare.preparer:Preparer",
    "history_preparer": "survtrack.prepare.history:HistoryPreparer",
    "mixed_model": "survtrack.prepare.mixed_model:MixedModel",
    "category": "survtrack.prepare.categories:Category",
    "profile": "survtrack.prepare.profile:Profile",
    "log_counts": "survtrack.prepare.counts:LogCounts",
    "forest_imputer": "survtrack.prepare.forest_imputer:ForestImputer",
    "imputing_forest": "survtrack.prepare.forest_imputer:StoredForest",
    "named_features": "survtrack.selection.named:NamedFeatures",
    "dense_linear": "survtrack.models.bayes.linear:DenseLinear",
    "smooth_effects": "survtrack.models.bayes.smooth:SmoothEffects",
    "normal_scores": "survtrack.models.bayes.bases:NormalScores",
    "curve_adapter": "survtrack.models.adapter:CurveAdapter",
    "breslow_curves": "survtrack.models.cox.breslow_curves:BreslowCurves",
    "log_spline_baseline": "survtrack.stats.log_hazard_spline:LogSplineBaseline",
    "time_bins": "survtrack.models.neural.time_bins:TimeBins",
    "scikit_model": "survtrack.models.own.scikit:ScikitModel",
    "class_curves": "survtrack.models.classes.curves:ClassCurves",
    "step_baseline": "survtrack.models.cox.partial_likelihood:StepBaseline",
    "spline_baseline": "survtrack.stats.spline_baseline:SplineBaseline",
    "weibull_baseline": "survtrack.stats.illness.baselines:WeibullBaseline",
    "linear_transitions": "survtrack.models.illness.shrunken:LinearTransitions",
    "smooth_transitions": "survtrack.models.illness.shrunken:SmoothTransitions",
    "transitions": "survtrack.stats.illness.transitions:Transitions",
    "illness_regression": "survtrack.models.illness.regression:IllnessRegression",
    "trees": "survtrack.models.forest.trees:Trees",
    "cascade_level": "survtrack.models.cascade.level:Level",
    "curve_family": "survtrack.models.neural.curves:CurveFamily",
    "transition_family": "survtrack.models.neural.transitions:TransitionFamily",
    "neighbour_graph": "survtrack.models.neural.graph:NeighbourGraph",
    "kernel_score": "survtrack.models.svm.basis:KernelScore",
    "survival_curve": "survtrack.core.curve:SurvivalCurve",
    "incidence": "survtrack.stats.incidence:Incidence",
    "by_cause": "survtrack.models.by_cause:ByCause",
    "specified": "survtrack.models.formula.with_terms:Specified",
    "design": "survtrack.models.formula.design:Design",
    "term": "survtrack.models.equation.expressions:Term",
    "stratified_cox": "survtrack.models.cox.stratified:StratifiedCox",
    "step_uncertainty": "survtrack.models.equation.uncertainty:StepUncertainty",
    "recalibrated": "survtrack.models.recalibrated:Recalibrated",
    "npmle": "survtrack.stats.npmle:NPMLE",
    "parametric_fit": "survtrack.stats.parametric.fitting:ParametricFit",
    "time_classes": "survtrack.core.times.classes:TimeClasses",
    "task_result": "survtrack.study.running.tasks:TaskResult",
    "search_result": "survtrack.study.running.search:SearchResult",
    "trial": "survtrack.study.running.search:Trial",
    "curves": "survtrack.metrics.curves:Curves",
    "predictions": "survtrack.metrics.predictions:Predictions",
    "scores": "survtrack.metrics.scorer:Scores",
}


def paths() -> dict[str, str]:
    """Models and selectors go by their names in the catalog."""
    return _PARTS | MODELS | SELECTORS


def class_of(tag: str) -> type[Storable]:
    """Only what is listed is ever imported, whatever a file asks for."""
    if tag not in paths():
        raise TypeError(f"{tag!r} is no kind of object that this survtrack stores")
    return pkgutil.resolve_name(paths()[tag])


def tag_of(cls: type) -> str:
    own = f"{cls.__module__}:{cls.__qualname__}"
    for tag, path in paths().items():
        if path == own:
            return tag
    raise TypeError(f"{own} cannot be stored until it is listed in the catalog, or in storage/kinds.py")
