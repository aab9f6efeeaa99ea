import io
import json
import shlex
import sys
from pathlib import Path

import pytest

from survtrack.cli.main import main
from survtrack.study.design.loading import load_config
from tests.helpers import cohort_table


def test_inspect_shows_what_was_understood(cli):
    table = cohort_table().assign(days_to_death=lambda table: table["time"] * 365)
    table.to_csv("c.csv", index=False)
    options = "--where", "marker > -1", "--where", "marker < 1", "--drop", "site", "--drop", "stage"
    kept, found = table.query("-1 < marker < 1"), json.loads(cli("inspect", "c.csv", "--json", *options)[1])
    assert (found["subjects"], found["events"], found["features"]) == (
        len(kept),
        kept["event"].sum(),
        ["marker", "age"],
    )
    assert found["columns"][1]["missing"] == kept["age"].isna().sum()
    output = cli("inspect", "c.csv")[1]
    assert f"{table['event'].sum()} exact" in output
    assert "Left out (named like an outcome): days_to_death." in output


@pytest.mark.parametrize(
    ("kind", "names"),
    [("right", {"time": "Follow up (months)", "event": "Died"}), ("interval", {"left": "L", "right": "R"})],
)
def test_the_suggested_options_work(cli, kind, names):
    cohort_table(kind=kind).rename(columns=names).to_csv("c.csv", index=False)
    code, output, _ = cli("inspect", "c.csv")
    assert code == 0
    assert "Subjects   150" in cli(*shlex.split(output.splitlines()[-1])[1:])[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: " + "[" * 5000, "levels of nesting"),
        ("a: &a [*a]", "levels of nesting"),
        ("a0: &a0 [1]\n" + "".join(f"a{k + 1}: &a{k + 1} [{f'*a{k},' * 9}]\n" for k in range(12)), "config values"),
        ("#" * 2**21, "config bytes"),
        ("folds: 3\nfolds: 4", "line 2: 'folds' is given twice"),
    ],
    ids=["deep", "circular", "aliases", "long", "twice"],
)
def test_a_study_file_past_a_limit_is_refused(cli, text, message):
    Path("study.yaml").write_text(text)
    code, _, errors = cli("run", "study.yaml")
    assert code == 2
    assert message in errors


def test_files_that_options_name_are_relative_to_the_study_file():
    Path("studies").mkdir()
    Path("studies/edges.tsv").touch()
    Path("studies/s.yaml").write_text(
        "data: {table: gbsg2, shared_with: 'a.csv, b.csv'}\nsettings: {cox: {params: {a: edges.tsv, b: efron}}}"
    )
    config = load_config("studies/s.yaml")
    assert config.settings["cox"].params == {"a": str(Path("studies/edges.tsv")), "b": "efron"}
    assert config.data.shared_with == [str(Path("studies/a.csv")), str(Path("studies/b.csv"))]


def test_a_label_that_the_terminal_cannot_show_stops_nothing(monkeypatch):
    cohort_table().assign(site="Köln").to_csv("c.csv", index=False)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    assert main(["inspect", "c.csv"]) == 0
    assert rb"K\xf6ln" in sys.stdout.buffer.getvalue()


def test_only_matching_times_and_flags_are_suggested(cli):
    table = cohort_table().rename(columns={"time": "dtime", "event": "death"})
    table.assign(rtime=table["dtime"] / 2, recur=1 - table["death"]).to_csv("c.csv", index=False)
    suggested = json.loads(cli("inspect", "c.csv", "--json")[1])["suggestions"]
    assert suggested == [
        "--id id --time rtime --event recur --competing-time dtime --competing-event death",
        "--id id --time dtime --event death",
        "--id id --time rtime --event recur",
    ]
