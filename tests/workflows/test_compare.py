import json
from pathlib import Path

import pytest

import survtrack as st
from survtrack.models.cox.cox import Cox
from survtrack.study.changes.scores import Criteria
from survtrack.workflows.compare import compare
from tests.helpers import cohort_table, simulate_causes

pytestmark = pytest.mark.usefixtures("bare_reports")

QUICK = {"models": "cox", "folds": 3, "trials": 0, "jobs": 1, "horizon": 2, "tracking.enabled": False}
BLUNT = {"settings.cox.params.alpha": 3000}


def run(out, table=None, **overrides):
    (cohort_table(300) if table is None else table).to_csv("cohort.csv", index=False)
    return st.run_study("cohort.csv", out, progress=False, **QUICK | overrides)


@pytest.mark.parametrize("kind", ["right", "interval", "competing"])
def test_intervals_are_those_of_one_study_of_both_models(kind):
    table, data = cohort_table(200, kind), {}
    if kind == "competing":
        X, y, _ = simulate_causes(200)
        table = X.assign(time=y.left, event=y.event + 2 * y.had_competing)
        data = {"data": {"time": "time", "event": "event", "event_value": "1", "censored": "0"}}
    blunt = {"settings.blunt": {"model": "cox", "params": {"alpha": 3000}}, "models": "cox,blunt"}
    both = run("both", table, **data | blunt)
    run("blunt", table, **data | BLUNT)
    moves = compare("both", Path("blunt"), Criteria()).moves.table.query("model == 'cox'")
    assert both.lead_metric in set(moves["metric"])
    for row in moves.itertuples():
        expected = both.difference("blunt", "cox", row.metric)[["difference", "low", "high"]].tolist()
        assert [row.difference, row.low, row.high] == pytest.approx(expected, rel=1e-6, abs=1e-12, nan_ok=True)


def test_a_flexible_model_gets_the_interval_that_one_study_would_give():
    stump = {"model": "rsf", "params": {"max_depth": 1}}
    both = run("both", **{"settings.stump": stump, "models": "rsf,stump"})
    run("stump", **{"settings.rsf": stump, "models": "rsf"})
    moves = compare("both", Path("stump"), Criteria()).moves.table.set_index(["model", "metric"])
    ends = ["low", "high"]
    expected = both.difference("stump", "rsf", "ibs")[ends].tolist()
    assert moves.loc[("rsf", "ibs"), ends].tolist() == pytest.approx(expected, rel=1e-6)


def test_harm_fails_the_gate_and_help_or_other_folds_do_not(cli):
    run("good")
    run("bad", **{"data.drop": "marker"})
    code, output, _ = cli("compare", "good", "bad", "--fail-if-worse")
    assert code == 1
    for line in ("features: 4 -> 3", "data.drop: [] -> ['marker']", "Worse: cox, by ibs.", "The same scores: km"):
        assert line in output
    assert cli("compare", "good", "bad")[0] == 0
    assert cli("compare", "good", "bad", "--fail-if-worse", "--margin", 0.5)[0] == 0
    assert cli("compare", "good", "bad", "--fail-if-worse", "--model", "km")[0] == 0
    code, output, _ = cli("compare", "bad", "good", "--fail-if-worse")
    assert (code, "Better: cox, by ibs." in output) == (0, True)
    run("reseeded", seed=1, folds=4)
    assert cli("compare", "good", "reseeded", "--fail-if-worse")[0] == 0
    assert cli("compare", "reseeded", "bad", "--fail-if-worse")[0] == 1
    assert "Did you mean 'ibs'" in cli("compare", "good", "bad", "--metric", "ibss")[2]
    assert "no folder or file" in cli("compare", "nothing", "bad")[2]

    Path("good/predictions.parquet").unlink()
    run("blunt", **BLUNT)
    assert "paired over the splits" in cli("compare", "good", "blunt")[1]


def test_what_cannot_be_judged_does_not_pass(cli, monkeypatch):
    table = cohort_table(300)
    run("old", table[:250])
    run("grown", table[::-1])
    code, output, _ = cli("compare", "old", "grown", "--fail-if-worse")
    assert (code, "the 250 rows" in output) == (0, True)
    run("strangers", cohort_table(300, seed=1))
    code, output, _ = cli("compare", "old", "strangers", "--fail-if-worse")
    assert (code, "same id and outcome" in output) == (1, True)
    run("earlier", horizon=1.5)
    code, output, _ = cli("compare", "old", "earlier", "--fail-if-worse")
    assert (code, "horizon=2 taus=" in output) == (1, True)
    monkeypatch.setattr(Cox, "_fit", lambda *_: 1 / 0)
    run("broken")
    code, output, _ = cli("compare", "old", "broken", "--fail-if-worse")
    assert (code, "cox now fails" in output) == (1, True)


def test_committed_means_fail_on_any_move_for_the_worse_beyond_the_margin(cli):
    run("out")
    assert cli("metrics", "out")[0] == cli("metrics", "out")[0] == 0
    means = json.loads(Path("metrics/scores.json").read_text())
    gate = ["compare", "old.json", "out", "--fail-if-worse", "--metric", "all", "--margin", 1e-4]
    for model, scores, code in [
        ("cox", {}, 0),
        ("cox", {"auc": means["cox"]["auc"] * 1.001}, 1),
        ("cox", {"auc": means["cox"]["auc"] * 0.999}, 0),
        ("vanished", {"ibs": 0.2}, 1),
    ]:
        Path("old.json").write_text(json.dumps(means | {model: means.get(model, {}) | scores}))
        assert cli(*gate)[0] == code
    for text in ("", "[]", "{}", '{"km": 1}', '{"km": {"ibs": "a"}}'):
        Path("old.json").write_text(text)
        assert "holds no mean scores" in cli(*gate)[2]
    Path("metrics/scores.json").write_text('{"mine": 1}')
    assert "not an earlier output" in cli("metrics", "out")[2]
