"""What the sweep calls in Python. A case takes a cohort and yields named steps, each of which is measured."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import survtrack as st
from benchmarks.sweep.cohorts import write_files
from survtrack.cohort.config import DataConfig
from survtrack.cohort.reading import read_cohort
from survtrack.compose.catalog import MODELS, SELECTORS, make_pipeline, selector_class
from survtrack.core.times.horizons import default_horizon, default_taus
from survtrack.core.training import TrainingSet
from survtrack.explain.clusters import correlation_clusters, partition_shap
from survtrack.explain.importances import forest_importances, training_set
from survtrack.explain.lime import lime
from survtrack.explain.permutation import permutation_importance
from survtrack.metrics.binned_outcome import likelihood_grid
from survtrack.metrics.net_benefit import net_benefit
from survtrack.metrics.predictions import Timeline
from survtrack.metrics.scorer import METRICS, Scorer
from survtrack.prepare.preparer import Preparer
from survtrack.stats.log_rank import log_rank
from survtrack.study.calibration.measures import calibration

EXPLAINED, EXPLAINED_ROWS = ("cox", "rsf", "xgb_aft", "auto", "gtsurvival"), 10
_WRITERS = {
    "csv": partial(pd.DataFrame.to_csv, index=False),
    "csv.gz": partial(pd.DataFrame.to_csv, index=False),
    "parquet": pd.DataFrame.to_parquet,
    "xlsx": partial(pd.DataFrame.to_excel, index=False),
    "dta": partial(pd.DataFrame.to_stata, write_index=False),
}


def _pipeline(name, cohort):
    return make_pipeline(name).set_params(preparer__omics=cohort.omics, random_state=0)


def _times(cohort):
    return np.linspace(0, default_horizon(cohort.outcome), 21)[1:]


def _model(name, cohort):
    """The self-trained models also get as many rows without an outcome."""
    X, y, model = cohort.features, cohort.outcome, _pipeline(name, cohort)
    if not model.refusal(y):
        yield f"`{name}` fit", partial(model.fit, X, y, unlabeled=X[::-1])
        yield f"`{name}` predict", lambda: (model.predict(X), model.predict_survival(X, _times(cohort)))


def _selector(name, cohort):
    """Boruta's rounds each cost the same, and it takes up to 99."""
    params, label = ({"max_rounds": 3}, "`boruta`, 3 rounds") if name == "boruta" else ({}, f"`{name}`")
    selector, y = selector_class(name)(random_state=0, **params), cohort.outcome
    if not selector.refusal(y):
        features = Preparer(omics=cohort.omics).fit(cohort.features).transform(cohort.features)
        yield label, partial(selector.fit_prepared, TrainingSet(features, y, np.ones(len(y))))


def _preparation(cohort):
    X, genes = cohort.features, list(cohort.omics)
    yield "Preparation", lambda: Preparer(omics=cohort.omics).fit(X).transform(X)
    if genes:
        counts = np.exp2(X[genes]).round()
        yield "Counts to TMM log CPM", lambda: Preparer(omics=cohort.omics).fit(counts).transform(counts)
    else:
        yield "Forest imputer", lambda: Preparer(imputer="forest").fit(X).transform(X)


def _explanation(name, cohort):
    X, y, model = cohort.features, cohort.outcome, _pipeline(name, cohort)
    known, fifth = model.fit(X, y).prepare(X), slice(len(y) // 5)
    some = known[:EXPLAINED_ROWS]
    yield f"`{name}` SHAP", partial(st.shap_values, model, some, known)
    yield f"`{name}` SurvSHAP(t)", partial(st.shap_values, model, some, known, _times(cohort))
    yield f"`{name}` LIME", partial(lime, model, some, known)
    yield f"`{name}` permutation", partial(permutation_importance, model, known[fifth], y[fifth])
    if name == "rsf":
        clusters = correlation_clusters(known, pd.unique(known.sources)[:25])
        yield "`rsf` partition SHAP", partial(partition_shap, model, some, known, clusters)
        yield "`rsf` own importances", partial(forest_importances, *training_set(model, cohort, np.arange(len(y))))


def _scores(cohort):
    X, y, rows = cohort.features, cohort.outcome, np.arange(len(cohort))
    model, line = st.make_model("cox").fit(X, y), Timeline(default_horizon(y), default_taus(y), likelihood_grid(y))
    known = model.prepare(X)
    predicted = model.predictions(known, line)
    chance = 1 - model.survival(known, line.taus)[:, -1]
    for metric, described in METRICS.items():
        if not (y.has_intervals and metric == "uno_c"):
            yield described.label, partial(Scorer(y, line).scores, rows, predicted, [metric])
    yield "Calibration, with intervals", partial(calibration, y, chance, line.horizon)
    yield "Decision curve", partial(net_benefit, y, chance, line.horizon, np.linspace(0, 0.9, 41))
    yield "Log-rank test", partial(log_rank, y, chance > np.median(chance))
    yield "NPMLE", partial(st.npmle, y)


def _readers(cohort):
    with tempfile.TemporaryDirectory() as name:
        table, *omics = write_files(cohort, Path(name))
        if omics:
            yield "Table and matrix", partial(read_cohort, DataConfig(table=table, omics=omics[-1]))
        for suffix, write in () if omics else _WRITERS.items():
            write(pd.read_csv(table).replace(np.inf, np.nan), path := f"{name}/copy.{suffix}")
            yield f".{suffix}", partial(read_cohort, DataConfig(table=path))


CASES = {
    "models": {name: partial(_model, name) for name in MODELS},
    "selectors": {"preparation": _preparation} | {name: partial(_selector, name) for name in SELECTORS},
    "explanations": {name: partial(_explanation, name) for name in EXPLAINED},
    "scores": {"scores": _scores},
    "readers": {"readers": _readers},
}
