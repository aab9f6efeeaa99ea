"""Unusual outcomes, from a run through to its report and validation."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survtrack as st
from tests.helpers import cohort_table

QUICK = ["--folds", 2, "--trials", 0, "--jobs", 1, "tracking.enabled=false", "--out", "out"]


def validated_c(cli, out, *options):
    assert cli("validate", "out", "cohort.csv", *options, "tracking.enabled=false", "--out", out)[0] == 0
    return pd.read_csv(f"{out}/scores.csv").set_index("metric").loc["c_index", "value"]


@pytest.mark.parametrize("kind", ["right", "interval"])
def test_delayed_entry_runs_and_is_remembered_in_validation(cli, kind):
    table, start = cohort_table(300, kind), np.random.default_rng(1).uniform(-1, 1, 300).clip(0)
    times = table.columns.intersection(["time", "left", "right"])
    table[times] += start[:, None]
    table.assign(start=start).to_csv("cohort.csv", index=False)
    assert cli("run", "cohort.csv", "--entry", "start", "--models", "cox,rsf,auto", *QUICK)[0] == 0
    assert "Risk groups" in Path("out/report.html").read_text()
    assert validated_c(cli, "untold") == validated_c(cli, "told", "--entry", "start")


def test_a_reversed_event_column_is_remembered_in_validation(cli):
    table = cohort_table(200)
    table.assign(event=1 - table["event"]).to_csv("cohort.csv", index=False)
    assert cli("run", "cohort.csv", "--event-value", 0, "--models", "cox", *QUICK)[0] == 0
    assert validated_c(cli, "untold") == validated_c(cli, "told", "--event-value", 0)


def test_current_status_data_are_judged_by_likelihood_alone(cli):
    rng = np.random.default_rng(0)
    x, seen = rng.normal(size=300), rng.uniform(0.2, 2, 300)
    happened = rng.exponential(np.exp(-x)) < seen
    table = pd.DataFrame({"left": np.where(happened, 0, seen), "right": np.where(happened, seen, np.inf), "x": x})
    table.to_csv("cohort.csv", index=False)
    output = cli("run", "cohort.csv", "--models", "cox", *QUICK)[1]
    assert "go by the log-likelihood" in output
    assert "C differs" not in output


def test_a_tiny_cohort_runs_the_default_models_that_it_can(cli):
    table = cohort_table(14).assign(event=[1, 1, 1] + [0] * 11)
    table.to_csv("cohort.csv", index=False)
    code, output, _ = cli("run", "cohort.csv", *QUICK)
    assert code == 0
    assert "gtsurvival is left out" in output
    assert not (st.load_results("out").comparisons["p"] == 0).any()
