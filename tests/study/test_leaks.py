"""Nothing is learned from test rows."""

from dataclasses import replace

import numpy as np
import pytest

from survtrack import Outcome, run_study
from survtrack.cohort.cohort import Cohort
from survtrack.cohort.config import DataConfig
from survtrack.cohort.reading import read_cohort
from survtrack.compose.catalog import MODELS, SELECTORS, model_class
from survtrack.metrics.binned_outcome import likelihood_grid
from survtrack.storage import archive
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from survtrack.study.running.tasks import Task, fit_task, run_task
from tests.helpers import simulate

pytestmark = pytest.mark.usefixtures("bare_reports")


@pytest.mark.parametrize("name", [*MODELS, *(f"{selector}+cox" for selector in SELECTORS)])
def test_changing_test_rows_changes_no_trial_and_no_fitted_model(name):
    kind = "right" if name not in MODELS or not model_class(name).takes_intervals else "interval"
    X, y = simulate(120, kind)
    config = load_config({"models": [name], "trials": 2, "inner_folds": 2, "folds": 3})
    plan = make_plan(config, Cohort(np.arange(120).astype(str), X, y))
    task = Task(plan.candidates[-1], plan.splits[0])

    def learned_after_changing(rows):
        other_X, other_y = simulate(120, kind, seed=1)
        other_X = other_X.assign(marker=other_X["marker"] * 50, site="elsewhere")
        changed_X = X.copy()
        changed_X.loc[rows] = other_X.loc[rows]
        changed_y = Outcome.interval(
            np.where(rows, 3 * other_y.left, y.left), np.where(rows, 3 * other_y.right, y.right)
        )
        changed = replace(
            plan,
            cohort=replace(plan.cohort, features=changed_X, outcome=changed_y),
            timeline=replace(plan.timeline, likelihood_grid=likelihood_grid(changed_y)),
        )
        search = run_task(changed, task, None).search
        return [(t.params, t.value) for t in search.trials], archive.to_bytes(fit_task(changed, task, search.params))

    untouched = learned_after_changing(np.zeros(120, bool))
    assert learned_after_changing(task.split.is_test) == untouched
    assert learned_after_changing(np.arange(120) == task.split.train[0])[1] != untouched[1]


def test_shuffled_outcomes_give_a_c_near_one_half():
    cohort = read_cohort(DataConfig(table="gbsg2"))
    shuffled = replace(cohort, outcome=cohort.outcome[np.random.default_rng(0).permutation(len(cohort))])
    study = {"models": "cox,gtsurvival,gcnet,ndf", "folds": 3, "trials": 2, "jobs": 1, "tracking.enabled": False}
    # With 299 events the standard error of C is about 0.02.
    assert run_study(study, "out", cohort=shuffled).means["c_index"].between(0.44, 0.56).all()
