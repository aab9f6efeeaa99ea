"""A model that says it holds no subject's row is searched for one. Each search also runs on a model that has some."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies

import survtrack as st
from survtrack.compose.catalog import make_pipeline
from survtrack.core.privacy import rows_of_enough_subjects, run_ends
from survtrack.models.cox.partial_likelihood import StepBaseline
from survtrack.storage import archive
from survtrack.storage.objects import storables_within
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from survtrack.study.results.saved_model import SavedModel
from survtrack.study.results.writing import ResultsFolder
from survtrack.study.running.tasks import Task, fit_task
from tests.helpers import censor

# Like no other size in a model.
SUBJECTS = 211
GENES = tuple(f"gene{number}" for number in range(60))


def cohort(kind, n=SUBJECTS):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(size=(n, 6))).add_prefix("x")
    times = rng.exponential(np.exp(1 - 2 * X["x0"]))
    y = censor(times, {"interval": "interval", "illness": "interval"}.get(kind, "right"), rng)
    if kind == "entry":
        y = st.Outcome.right_censored(y.left, y.event, y.left * rng.uniform(0, 0.5, n))
    elif kind == "competing":
        y = st.Outcome.competing_risks(y.left, y.event * rng.integers(1, 3, n))
    elif kind == "illness":
        y = st.Outcome.illness_death(
            y.left, y.right, y.undiagnosed_until + rng.exponential(size=n), rng.random(n) < 0.6
        )
    elif kind == "counts":
        X = X.join(pd.DataFrame(rng.poisson(rng.lognormal(13, 1, (n, len(GENES)))), columns=GENES))
    return X, y


def saved(name, X, y, **params):
    if GENES[0] in X:
        params["preparer__omics"] = GENES
    model = make_pipeline(name).set_params(random_state=0, **params).fit(X, y)
    model.save("saved", X)
    return SavedModel.load(Path("saved"))


def shared(model):
    Path("shared").mkdir()
    return model.shareable_copy(Path("shared"))


def stored_arrays(model):
    with np.load(model.file) as arrays:
        return [array for name, array in arrays.items() if name != "document"]


def largest_share_of_a_row(model, *tables):
    """Of any subject's values in one of the `tables`, the share that is stored. A quantile may be someone's value."""
    numbers = np.concatenate([array.ravel() for array in stored_arrays(model) if array.dtype.kind == "f"])
    single = numbers[np.abs(numbers) < 1e30].astype(np.float32)
    return max(np.isin(np.asarray(table, np.float32), single).mean(axis=1).max() for table in tables)


def share_of_ratios_in_the_steps(model, X):
    """Of the differences between one step's risk set and the next, the share that is a subject's hazard ratio."""
    shares = [0.0]
    features = model.pipeline.prepare(X)
    for part in storables_within(model.pipeline):
        if isinstance(baseline := vars(part).get("baseline_"), StepBaseline):
            # A formula's Cox model reads terms, which the pipeline makes.
            ratios = np.exp((model.pipeline if "design_" in vars(model.pipeline.model_) else part).predict(features))
            left = -np.diff(1 / np.diff(baseline.cumulative, prepend=0))
            shares.append(np.isclose(left[:, None], ratios, rtol=1e-7).any(axis=1).mean())
    return max(shares)


def share_of_peaks_at_a_subject(trees, values):
    """Climb to where most leaves fall in some piece of time. By chance, one climb in fifty ends so near a subject."""
    rng = np.random.default_rng(0)
    falls = np.zeros((len(trees.skip), len(trees.ends)), np.float32)
    falls[np.repeat(np.arange(len(trees.skip)), np.diff(trees.first_step)), trees.slot] = np.minimum(trees.drop, 0.03)
    piece = rng.integers(len(trees.ends), size=50)
    grid = np.linspace(values.min(), values.max(), 20)

    def best_of(points):
        leaves = trees.leaves(points.reshape(-1, values.shape[1]))
        heights = falls[leaves, piece.repeat(points.shape[1])].mean(axis=0).reshape(len(piece), -1)
        return points[np.arange(len(piece)), heights.argmax(axis=1)]

    peaks = best_of(rng.choice(grid, (len(piece), 30, values.shape[1])))
    for column in np.tile(np.arange(values.shape[1]), 2):
        lines = peaks[:, None].repeat(len(grid), axis=1)
        lines[:, :, column] = grid
        peaks = best_of(lines)

    def distances(subjects):
        return np.abs(peaks[:, None] - subjects).max(axis=2).min(axis=1)

    by_chance = [distances(rng.permuted(values, axis=0)) for _ in range(30)]
    return (distances(values) < np.quantile(by_chance, 0.02)).mean()


@pytest.mark.parametrize("kind", ["right", "interval", "entry", "competing", "illness", "counts"])
@pytest.mark.parametrize("name", ["auto", "cox", "spline_cox", "rsf"])
def test_a_shared_model_holds_no_row(name, kind):
    X, y = cohort(kind)
    if make_pipeline(name).refusal(y):
        assert kind == "illness"
        return
    params = {"auto": {"cv_folds": 2}, "rsf": {"hide_subjects": True}}.get(name, {})
    model = saved(name, X, y, **params)
    # The others are as they were saved.
    model = shared(model) if "cox" in name else model
    values = model.pipeline.prepare(X).values
    assert not model.pipeline.holds_training_rows()
    assert not [array.shape for array in stored_arrays(model) if SUBJECTS in array.shape]
    assert largest_share_of_a_row(model, X, values) <= 0.5
    assert share_of_ratios_in_the_steps(model, X) == 0
    forests = [part.trees_ for part in storables_within(model.pipeline) if "trees_" in vars(part)]
    assert bool(forests) == (name in ("auto", "rsf") and kind != "illness")
    for trees in forests:
        assert trees.n_rows.min() >= 25
        assert len(trees.ends) <= y.event.sum() / 5


@pytest.mark.parametrize("event_share", [0.15, 0.6])
def test_the_peaks_of_a_forest_lie_at_its_subjects_unless_it_hides_them(event_share):
    def mean_share(**params):
        shares = []
        for seed in range(4):
            rng = np.random.default_rng(seed)
            X = rng.uniform(size=(400, 6))
            y = st.Outcome.right_censored(rng.exponential(np.exp(-2 * X[:, 0])), rng.random(400) < event_share)
            forest = st.make_model("rsf", n_estimators=100, max_features=3, random_state=0, **params).fit(X, y)
            assert forest.holds_training_rows() != forest.hide_subjects
            shares.append(share_of_peaks_at_a_subject(forest.trees_, forest.prepare(X).values))
        return np.mean(shares)

    assert mean_share(time_pieces=None) > 0.6
    assert mean_share(hide_subjects=True) < 0.15


def test_a_saved_auto_of_visits_holds_no_row():
    X, y = cohort("right")
    subjects = X.assign(id=X.index, time=y.left + 1, event=y.event * 1)
    visits = subjects[["id"]].merge(pd.DataFrame({"year": [0, 0.4, 0.9]}), "cross")
    visits["marker"] = np.random.default_rng(0).normal(size=len(visits))
    subjects.to_csv("subjects.csv", index=False)
    visits.to_csv("visits.csv", index=False)
    data = {"history": "visits.csv", "visit_time": "year", "landmarks": [0.5, 1], "window": 2}
    plan = make_plan(load_config({"data": {"table": "subjects.csv", **data}, "models": "auto"}))
    task = next(Task(candidate, None) for candidate in plan.candidates if candidate.label == "auto")
    ResultsFolder(Path("out"), plan).write_model("auto", fit_task(plan, task, {"cv_folds": 2}), {})
    model = SavedModel.load(Path("out"))
    assert not model.pipeline.holds_training_rows()
    sizes = {SUBJECTS, 2 * SUBJECTS, len(visits)}
    assert not [array.shape for array in stored_arrays(model) if sizes & set(array.shape)]
    assert largest_share_of_a_row(model, X, visits[["marker"]].to_numpy().reshape(-1, 3)) <= 0.5


def test_the_searches_find_rows_where_there_are_some():
    X, y = cohort("right")
    assert share_of_ratios_in_the_steps(saved("cox", X, y), X) > 0.3
    assert share_of_ratios_in_the_steps(saved("spline_cox", X, y), X) > 0.3
    X, y = cohort("counts")
    model = saved("cox", X, y, preparer__tmm_reference="sample")
    assert model.pipeline.holds_training_rows()
    assert largest_share_of_a_row(model, X) > 0.9


def test_a_shared_cox_model_is_exact_at_its_times_and_close_between():
    X, y = cohort("right")
    model = saved("cox", X, y)
    copy = shared(model).pipeline
    for times, tolerance in (model.card.times, 1e-12), (np.linspace(0, max(model.card.times), 200), 0.005):
        expected = model.pipeline.predict_survival(X, times)
        np.testing.assert_allclose(copy.predict_survival(X, times), expected, atol=tolerance, rtol=0)


def test_a_forest_counts_subjects_and_not_their_rows():
    X, y = cohort("right")
    rows = np.tile(np.arange(SUBJECTS), 3)
    forest = st.make_model("rsf", n_estimators=5, hide_subjects=True).fit(X.to_numpy()[rows], y[rows], rows)
    assert forest.trees_.n_rows.min() >= 75
    few_events = st.Outcome.right_censored(y.left, np.arange(SUBJECTS) < 4)
    assert not forest.fit(X, few_events).trees_.skip.any()
    assert rows_of_enough_subjects(len(rows), rows) == 13


def test_a_saved_auto_is_small():
    model = st.make_model("auto", cv_folds=2, random_state=0).fit(*cohort("right", 3000))
    assert len(archive.to_bytes(model)) < 1.5e6


@given(strategies.lists(strategies.integers(0, 7), min_size=1, max_size=30), strategies.integers(1, 9))
def test_runs_cover_every_count_and_none_is_short(counts, least):
    ends = run_ends(np.array(counts), least)
    totals = np.diff(np.cumsum(counts)[ends], prepend=0)
    assert ends[-1] == len(counts) - 1
    assert (totals >= min(least, sum(counts))).all()
    assert (totals < 2 * least + 7).all()
