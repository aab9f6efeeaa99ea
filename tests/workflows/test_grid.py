from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from scipy import stats

import survtrack as st
from survtrack.models.cox.cox import Cox
from survtrack.report.grid import error_table

DESIGN = {"experiment": 2, "subjects": 80, "features": [2, 3], "n_taus": 1, "replications": 7}
STUDY = {"simulation": DESIGN, "models": "cox", "holdout": 0.25, "trials": 0, "jobs": 1, "tracking.enabled": False}


def test_statistics_are_over_replications_that_can_each_be_run_alone():
    grid = st.run_study(STUDY, "out", progress=False, holdout=None, folds=2)
    rows = pd.read_csv("out/scores.csv").query("features == 3 and metric == 'mse'")
    means = rows.pivot_table("value", "replication", "model")
    (pair,) = grid.comparisons.query("features == 3 and metric == 'mse'").itertuples()
    assert pair.wilcoxon_p == pytest.approx(stats.wilcoxon(means["cox"], means["km"]).pvalue)
    assert (pair.low, pair.high) == pytest.approx(stats.ttest_rel(means["cox"], means["km"]).confidence_interval())
    table = error_table(grid, "2").set_index("Model")
    assert table.columns.tolist() == ["K", "n", "MAE, p = 2", "MAE, p = 3", "MSE, p = 2", "MSE, p = 3"]
    assert table.loc["km (constant)", "MSE, p = 3"].endswith(f"{means['km'].mean():.3f} ({means['km'].std():.3f})")
    single = {"simulation": DESIGN | {"features": 3, "replications": 1}, "seed": rows["seed"].iloc[-1]}
    alone = st.run_study(STUDY | single, "alone", progress=False, holdout=None, folds=2)
    np.testing.assert_allclose(alone.means.loc[means.columns, "mse"], means.iloc[-1])


def test_a_grid_resumes_and_grows_but_is_never_overwritten(monkeypatch):
    small = {"simulation.features": 2, "simulation.replications": 2}
    first = st.run_study(STUDY, "out", progress=False, **small)
    monkeypatch.setattr(Cox, "_fit", lambda *_: 1 / 0)
    grown = st.run_study(STUDY, "out", progress=False, **small | {"simulation.replications": 3})
    pd.testing.assert_frame_equal(grown.scores.query("replication < 2"), first.scores)
    assert "replication 2" in grown.failures["cox"]
    assert "ZeroDivisionError" in Path("out/report.html").read_text()
    with pytest.raises(st.InputError, match="other seed, replications"):
        st.run_study(STUDY, "out", seed=1, **small)
    with pytest.raises(st.InputError, match="takes no `analyses`"):
        st.run_study(STUDY, "new", analyses={"lime": True})


def test_the_command_prints_the_table_and_logs_each_cell_once(cli):
    design = "simulation={subjects: 60, features: 4, replications: 2}"
    for _ in range(2):
        code, printed, _ = cli("run", "rmst_simulation", design, "--models", "cox", "--out", "out")
    assert code == 0
    assert "km (constant)" in printed
    client = MlflowClient(f"sqlite:///{Path('mlflow.db').resolve()}")
    runs = client.search_runs([client.get_experiment_by_name("survtrack").experiment_id])
    assert [run.info.status for run in runs] == ["FINISHED"] * 3
    (cox,) = (run for run in runs if run.data.params.get("model") == "cox")
    assert len(client.get_metric_history(cox.info.run_id, "replication/mse")) == 2
    assert "vs_km/mse_wilcoxon_p" in cox.data.metrics
