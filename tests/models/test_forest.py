import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.tree import SurvivalTree
from sksurv.util import Surv

from survtrack import InputError, Outcome, concordance, make_model, npmle
from survtrack.core.training import TrainingSet
from survtrack.models.forest.pair_sweep import LEVELS, agreeing, sweep_of
from survtrack.prepare.preparer import Preparer
from survtrack.stats.trees.bins import BINS, binned
from survtrack.stats.trees.draws import Bagging, out_of_bag, times_drawn
from survtrack.stats.trees.logrank import expected_events
from survtrack.storage import archive
from tests.helpers import censor, simulate, small_outcomes

ONE_TREE = {"n_estimators": 1, "bootstrap": False, "max_features": None, "random_state": 0}


def prepared(X, y, groups=None, weights=None):
    return TrainingSet(Preparer().fit(X).transform(X), y, np.ones(len(y)) if weights is None else weights, groups)


def tied_cohort(seed, with_entry, n=80):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 6, (n, 4)).astype(float)
    time = np.ceil(rng.exponential(8 * np.exp(-0.2 * X[:, 0])))
    entry = np.floor(time * rng.random(n)) if with_entry else None
    return X, Outcome.right_censored(time, rng.random(n) < 0.7, entry), rng.uniform(0.5, 2, n)


def log_rank(y, weights, is_left):
    """From the definition, with the Poisson variance."""
    observed = expected = 0.0
    for time in np.unique(y.right[y.event]):
        at_risk, dying = weights * ((y.left >= time) & (y.at_risk_after < time)), weights * (y.right == time)
        observed += dying[is_left].sum()
        expected += dying.sum() * at_risk[is_left].sum() / at_risk.sum()
    return (observed - expected) ** 2 * (1 / expected + 1 / (weights @ y.event - expected))


@pytest.mark.parametrize("with_entry", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_every_split_is_the_best_by_the_log_rank_statistic_of_its_own_rows(seed, with_entry):
    X, y, weights = tied_cohort(seed, with_entry)
    model = make_model("rsf", min_samples_leaf=8, **ONE_TREE).fit(X, y, sample_weight=weights)
    trees, values, rows_at = model.trees_, model.prepare(X).values, {0: np.arange(len(y))}
    assert (trees.skip > 0).sum() >= 4
    for node in np.flatnonzero(trees.skip):
        rows = rows_at[node]
        sides = [column <= cut for column in values[rows].T for cut in np.unique(column)]
        scores = [log_rank(y[rows], weights[rows] / weights.mean(), s) for s in sides if 8 <= s.sum() <= len(s) - 8]
        is_left = values[rows, trees.column[node]] <= trees.threshold[node]
        assert trees.statistic[node] == pytest.approx(max(scores), rel=1e-4)
        assert log_rank(y[rows], weights[rows] / weights.mean(), is_left) == pytest.approx(max(scores), rel=1e-4)
        rows_at[node + trees.skip[node]], rows_at[node + trees.skip[node] + 1] = rows[is_left], rows[~is_left]


def test_leaves_give_scikit_survivals_curves_and_risks():
    X, y, _ = tied_cohort(0, False)
    model = make_model("rsf", min_samples_leaf=8, time_pieces=None, **ONE_TREE).fit(X, y)
    leaf = model.trees_.leaves(model.prepare(X).values)[0]
    # Given the leaf as its only column, their tree ends with the same leaves.
    theirs = SurvivalTree(min_samples_leaf=1, min_samples_split=2).fit(leaf[:, None], Surv.from_arrays(y.event, y.left))
    np.testing.assert_allclose(model.predict(X), theirs.predict(leaf[:, None]), rtol=1e-5)
    for each in np.unique(leaf):
        times, survival = kaplan_meier_estimator(y.event[leaf == each], y.left[leaf == each])
        np.testing.assert_allclose(model.predict_survival(X[leaf == each], times)[0], survival, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_pooled_leaves_are_exact_where_pieces_end_and_follow_the_cohort_between(seed):
    X, y = simulate(300, seed=seed)
    exact, pooled = (
        make_model("rsf", n_estimators=5, time_pieces=pieces, random_state=0).fit(X, y) for pieces in (None, 8)
    )
    ends = pooled.trees_.ends
    assert len(ends) == 8
    np.testing.assert_allclose(pooled.predict_survival(X, ends), exact.predict_survival(X, ends), atol=1e-6)
    assert np.corrcoef(pooled.predict(X), exact.predict(X))[0, 1] > 0.995
    stump = make_model("rsf", min_samples_leaf=300, **ONE_TREE).fit(X, y)
    times, survival = kaplan_meier_estimator(y.event, y.left)
    np.testing.assert_allclose(stump.predict_survival(X[:1], times)[0], survival, atol=1e-6)


@pytest.mark.parametrize("kind", ["right", "mixed"])
def test_rmst_is_the_area_under_the_curve(kind):
    X, y = simulate(200, kind)
    forest = make_model("rsf", n_estimators=5, random_state=0).fit(X, y)
    taus = np.array([0.1, 0.5, 1.0]) * y.follow_up
    areas = [
        tau * forest.predict_survival(X[:5], (np.arange(20_000) + 0.5) / 20_000 * tau).mean(axis=1) for tau in taus
    ]
    np.testing.assert_allclose(forest.predict_rmst(X[:5], taus).T, areas, atol=1e-3)


def test_interval_scores_are_the_slope_of_the_likelihood_in_the_log_hazard_ratio():
    _, y = simulate(200, "interval")
    curve = npmle(y)
    at_left, at_right = curve.survival(y.left), np.where(y.event, curve.survival(np.minimum(y.right, 99)), 0)
    up, down = (np.log(at_left ** np.exp(step) - at_right ** np.exp(step)) for step in (1e-5, -1e-5))
    np.testing.assert_allclose(y.event - expected_events(y, np.ones(200)), (up - down) / 2e-5, atol=1e-4)


def test_on_visit_data_the_interval_forest_beats_the_midpoint_forest_in_rmst_error():
    errors = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(1000, 5))
        hazard = 0.6 * np.exp(X[:, 0] + 0.5 * X[:, 1])
        times = rng.exponential(1 / hazard)
        visits = np.column_stack(
            (np.zeros(1000), rng.uniform(0.3, 2.5, (1000, 3)).cumsum(axis=1), np.full(1000, np.inf))
        )
        after = (visits < times[:, None]).sum(axis=1)
        y = Outcome.interval(visits[np.arange(1000), after - 1], visits[np.arange(1000), after])[:500]
        truth = -np.expm1(-2 * hazard[500:]) / hazard[500:]
        forests = [
            make_model("rsf", n_estimators=100, random_state=0).fit(X[:500], outcome)
            for outcome in (y, Outcome.right_censored(y.midpoint, y.event))
        ]
        errors.append([np.mean((forest.predict_rmst(X[500:], [2])[:, 0] - truth) ** 2) for forest in forests])
    assert all(interval < midpoint for interval, midpoint in errors)


@pytest.mark.parametrize("kind", ["right", "mixed"])
def test_threads_change_nothing(kind):
    data = prepared(*simulate(300, kind))
    one, three = (make_model("rsf", n_estimators=120, n_jobs=n, random_state=0).fit_prepared(data) for n in (1, 3))
    assert archive.to_bytes(one.trees_) == archive.to_bytes(three.trees_)
    np.testing.assert_array_equal(one.oob_importance(data).raw, three.oob_importance(data).raw)


def test_out_of_bag_predictions_do_not_see_a_twin_in_the_same_group():
    rng = np.random.default_rng(0)
    twice = np.tile(np.arange(300), 2)
    X, y = rng.normal(size=(300, 8))[twice], censor(rng.exponential(size=300), "right", rng)[twice]

    def out_of_bag_c(groups):
        data = prepared(X, y, groups)
        forest = make_model("rsf", n_estimators=100, min_samples_leaf=3, random_state=0).fit_prepared(data)
        return concordance(y, forest.oob_risk(data))

    assert out_of_bag_c(twice) == pytest.approx(0.5, abs=0.06)
    assert out_of_bag_c(None) > 0.75


@pytest.mark.parametrize("kind", ["right", "interval"])
def test_out_of_bag_predictions_average_the_trees_that_left_the_row_out(kind):
    data, times = prepared(*simulate(100, kind)), np.array([0.5, 2.0])
    forest = make_model("rsf", n_estimators=40, random_state=0).fit_prepared(data)
    unseen = out_of_bag(forest.seeds_, Bagging(np.arange(100), 100, 100, True))
    leaves = forest.trees_.leaves(data.features.values)[unseen[:, 7], 7:8]
    assert (forest.trees_.n_rows[forest.trees_.roots] == (~unseen).sum(axis=1)).all()
    assert forest.oob_risk(data)[7] == pytest.approx(forest.trees_.risk[leaves].mean(), rel=1e-5)
    fallen, lost = forest.trees_.total_fallen(leaves, times), forest.trees_.total_lost(leaves, times)
    np.testing.assert_allclose(forest.oob_survival(data, times)[7:8], 1 - fallen / len(leaves))
    np.testing.assert_allclose(forest.oob_rmst(data, times)[7:8], times - lost / len(leaves))


def test_out_of_bag_figures_are_refused_where_there_are_none():
    data = prepared(*simulate(60))
    with pytest.raises(InputError, match="none is out of bag"):
        make_model("rsf", **ONE_TREE).fit_prepared(data).oob_risk(data)
    with pytest.raises(InputError, match="rows and columns that the forest was fitted on"):
        make_model("rsf").fit_prepared(data).oob_importance(data[:30])


@pytest.mark.parametrize("with_replacement", [True, False])
def test_bags_have_their_size_and_favour_no_row(with_replacement):
    counts = np.array([times_drawn(seed, Bagging(np.arange(20), 20, 12, with_replacement)) for seed in range(3000)])
    assert (counts.sum(axis=1) == 12).all()
    assert (counts.max() > 1) == with_replacement
    np.testing.assert_allclose(counts.mean(axis=0), 0.6, atol=0.06)


@given(small_outcomes(min_size=5), strategies.integers(0, 100))
def test_the_importance_sweep_counts_pairs_as_their_definition_does(y, seed):
    rng = np.random.default_rng(seed)
    y = Outcome.interval(y.left, y.right, np.floor(y.left * rng.random(len(y))) * (seed % 2))
    levels, weights = rng.choice([0, 5, 6, LEVELS - 1], len(y)).astype(np.uint8), rng.uniform(0.5, 2, len(y))
    comparable = (y.right[:, None] <= y.open_left) & (y.right[:, None] > y.at_risk_after)
    credit = (np.sign(levels[:, None].astype(int) - levels) + 1) / 2 * np.outer(weights, weights) / weights.mean() ** 2
    assert agreeing(levels[None], sweep_of(y, weights))[0] == pytest.approx(credit[comparable].sum(), abs=1e-3)


@pytest.mark.parametrize("name", ["rsf", "extra_trees"])
def test_importance_matches_shuffling_new_rows_and_pools_a_categorys_columns(name):
    X, y = simulate(1500)
    data, (new_X, new_y) = prepared(X, y), simulate(1500, seed=1)
    forest = make_model(name, n_estimators=40, min_samples_leaf=25, random_state=0).fit(X, y)
    found = forest.oob_importance(data, pooled=True)

    def mean_tree_c(table):
        risks = forest.trees_.risk[forest.trees_.leaves(forest.prepare(table).values)]
        return np.mean([concordance(new_y, risk) for risk in risks])

    shuffled = new_X.sample(frac=1, random_state=0).reset_index(drop=True)
    falls = [mean_tree_c(new_X) - mean_tree_c(new_X.assign(**{column: shuffled[column]})) for column in found.names]
    assert sorted(found.names) == sorted(X.columns)
    np.testing.assert_allclose(found.raw, falls, atol=0.025)
    assert found.names[np.argsort(-found.normalised)[:2]].tolist() == ["marker", "stage"]


def test_the_correction_removes_impuritys_taste_for_columns_with_many_values():
    raw, corrected = [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"many": rng.normal(size=200), "two": rng.integers(0, 2, 200)})
        data = prepared(X, censor(rng.exponential(size=200), "right", rng))
        forest = make_model("rsf", n_estimators=50, random_state=seed).fit_prepared(data)
        raw.append(forest.impurity_importance(data))
        corrected.append(forest.impurity_importance(data, corrected=True))
    many, two = np.mean(raw, axis=0)
    assert many > 5 * two
    assert np.abs(np.mean(corrected, axis=0)).max() < 0.15 * many


@given(strategies.lists(strategies.floats(-1e6, 1e6) | strategies.just(0.0), min_size=1, max_size=300))
def test_codes_agree_with_edges_and_few_values_keep_a_bin_each(values):
    column = np.array(values)[:, None]
    (codes,), (edges,) = binned(column, np.arange(len(column)))
    single = column.astype(np.float32)
    np.testing.assert_array_equal(codes[:, None] <= np.arange(BINS), single <= edges)
    assert len(np.unique(single)) > BINS or len(np.unique(codes)) == len(np.unique(single))


def test_size_grows_with_rows_and_not_with_rows_times_distinct_times():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100_000, 2)), Outcome.right_censored(rng.exponential(size=100_000), np.ones(100_000))
    forest = make_model("rsf", n_estimators=2, random_state=0).fit(X, y)
    assert len(archive.to_bytes(forest)) < 20 * 2 * 100_000
    assert forest.predict_survival(X[:2000], [1]).mean() == pytest.approx(np.exp(-1), abs=0.02)


@given(small_outcomes(), strategies.booleans())
def test_any_small_outcome_gives_valid_curves(y, with_entry):
    if not y.event.any():
        return
    y = Outcome.interval(y.left, y.right, np.floor(y.left / 2) * with_entry)
    X = np.arange(len(y), dtype=float)[:, None]
    forest = make_model("rsf", n_estimators=3, min_samples_leaf=1, random_state=0).fit(X, y)
    survival = forest.survival(forest.prepare(X), np.arange(15.0))
    assert np.isfinite(forest.predict(X)).all()
    assert np.isfinite(survival).all()
    assert (np.diff(survival) <= 1e-7).all()
