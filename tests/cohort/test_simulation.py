import numpy as np
import pytest

from survtrack import InputError, npmle
from survtrack.cohort.simulation.cohorts import simulate_cohort
from survtrack.cohort.simulation.config import SimulationConfig
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan


def cohort(seed=0, **design):
    return simulate_cohort(SimulationConfig(**design), seed)


def test_features_have_the_stated_covariance():
    expected = 0.5 ** np.abs(np.subtract.outer(np.arange(6), np.arange(6)))
    np.testing.assert_allclose(cohort(subjects=40_000, features=6).features.cov(), expected, atol=0.03)


@pytest.mark.parametrize("experiment", [1, 2, 3, "planted"])
def test_the_true_rmst_is_what_the_visits_estimate(experiment):
    simulated, taus = cohort(experiment=experiment, subjects=20_000, features=10), np.array([1.0, 3.0, 5.0])
    assert simulated.outcome.counts()["exact"] == 0
    assert simulated.outcome.right[simulated.outcome.left == 0].max() < 2
    assert npmle(simulated.outcome).rmst(taus) == pytest.approx(simulated.true_rmst(taus).mean(axis=0), abs=0.04)


def test_experiment_one_is_as_hard_as_the_papers():
    """A constant's error there is .031 at time 1, and .117 over times 1, 3 and 5."""
    variance = cohort(subjects=100_000, features=4).true_rmst(np.array([1.0, 3.0, 5.0])).var(axis=0)
    assert (variance[0], variance.mean()) == pytest.approx((0.031, 0.117), rel=0.06)


def test_a_study_scores_against_the_truth_at_the_designs_times():
    plan = make_plan(load_config({"simulation": {"n_taus": 5}, "models": "cox"}))
    assert plan.timeline.taus.tolist() == [1, 3, 5, 7, 9]
    np.testing.assert_array_equal(plan.scorer.rmst_targets, plan.cohort.true_rmst(plan.timeline.taus))


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"simulation.features": 3}, "experiment 1 needs `features` of 4 or more"),
        ({"simulation.subjects": [200, 200]}, "lists a value twice"),
        ({"simulation.experiment": 4}, "1, 2, 3, 'planted' or 'visits'"),
        ({"simulation.experiment": "1,planted", "data.table": "gbsg2"}, "either a table or `simulation`"),
    ],
)
def test_impossible_designs_are_refused(study, message):
    with pytest.raises(InputError, match=message):
        load_config(study)
