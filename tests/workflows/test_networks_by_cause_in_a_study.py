"""Studies of the networks where events compete: stored pseudo-values, times, and the sections on recorded fits."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survtrack as st
from survtrack.cohort.cohort import Cohort
from survtrack.stats.incidence import pseudo_time_lost
from survtrack.study.design.config import StudyConfig
from survtrack.study.design.plan import make_plan, pseudo_value_files
from tests.helpers import simulate_causes
from tests.illness_helpers import simulate_illness

QUICK = {"trials": 0, "folds": 2, "jobs": 1, "tracking.enabled": False, "progress": False}
ONE_NDF = {"models": "ndf", "settings.ndf.params.n_networks": 1}


def cohort_of(X, y):
    return Cohort(np.arange(len(y)).astype(str), X, y)


def test_training_reads_the_stored_time_lost(cli):
    X, y, _ = simulate_causes(300)
    event = np.array(["censored", "relapse", "death"])[y.event + 2 * y.had_competing]
    X.assign(time=y.left, event=event).to_csv("cohort.csv", index=False)

    def run(out, **more):
        study = {"data.event_value": "relapse", "settings.ndf.params.loss": "pseudo_values"}
        return st.run_study("cohort.csv", out, **QUICK | ONE_NDF | study | more)

    first = run("first")
    for _ in range(2):
        assert cli("pseudo-values", "cohort.csv", "--event-value", "relapse", "--folds", 2, "--out", "stored")[0] == 0
    paths = list(Path("stored").glob("*.parquet"))
    assert {path.name for path in paths} == {path.name for path in Path("first/pseudo_values").glob("*.parquet")}
    (whole,) = (table for table in map(pd.read_parquet, paths) if len(table) == 300)
    lost = pseudo_time_lost(y, first.timeline.taus)
    np.testing.assert_allclose(whole.filter(like="lost_to_death_"), lost[:, 1], atol=1e-9)
    pd.testing.assert_frame_equal(run("second", pseudo_values="stored").scores, first.scores)
    for path in paths:
        table = pd.read_parquet(path)
        table.iloc[:, [0, 4, 5, 6, 1, 2, 3]].to_parquet(path)
    assert first.means.loc["ndf", "c_index"] > 0.6
    assert run("third", pseudo_values="stored").means.loc["ndf", "c_index"] < 0.45


def test_the_recorded_sections_say_what_they_are_of():
    cohort = cohort_of(*simulate_causes(200)[:2])
    st.run_study({}, "out", cohort=cohort, **QUICK | ONE_NDF | {"models": "ndf,auto,stability+cox"})
    report = Path("out/report.html").read_text()
    assert "Time lost is the area under the risk of relapse" in report
    assert "The likelihood covers death too" in report
    assert "terms in the cause-specific hazard of relapse" in report
    assert "hazard of relapse, censored at death" in report


def test_a_study_of_illness_and_death_searches_the_likelihood_alone():
    cohort = cohort_of(*simulate_illness(1200))
    result = st.run_study({}, "out", cohort=cohort, **QUICK | ONE_NDF | {"trials": 3, "inner_folds": 2})
    assert set(result.tuned.query("parameter == 'loss'")["value"]) == {"likelihood"}
    assert not result.failures
    assert result.means.index.tolist() == ["ndf", "km"]
    assert "the risk of illness" in Path("out/report.html").read_text()


@pytest.mark.parametrize("entry", [False, True])
@pytest.mark.parametrize("kind", ["causes", "illness"])
def test_default_times_lie_where_many_are_still_event_free(kind, entry):
    X, y = simulate_causes(400, has_entry=entry)[:2] if kind == "causes" else simulate_illness(400, entry=entry)
    plan = make_plan(StudyConfig(models=["cox"]), cohort_of(X, y))
    taus = plan.timeline.taus
    assert y.origin < taus[0] < taus[-1] == plan.timeline.horizon
    assert (y.left >= taus[-1]).sum() >= 40
    assert (y.right <= taus[-1]).sum() > y.event.sum() / 2
    assert len(list(pseudo_value_files(plan, Path("none")))) == (6 if kind == "causes" and not entry else 0)


def test_a_default_study_of_illness_and_death_keeps_the_networks_and_leaves_out_what_refuses_it():
    plan = make_plan(StudyConfig(), cohort_of(*simulate_illness(400, entry=True)))
    assert {"gtsurvival", "gcnet", "ndf"} <= {candidate.label for candidate in plan.candidates}
    assert "rsf is left out: it does not take illness seen at visits, with death." in plan.notes
