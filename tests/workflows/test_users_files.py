"""survtrack removes or replaces only what it wrote, and keeps patients out of git."""

import subprocess
from pathlib import Path

import pytest

import survtrack as st
from tests.helpers import cohort_table

QUICK = ["models=cox", "folds=2", "trials=0", "jobs=1", "tracking.enabled=false"]
RUN = ["run", "cohort.csv", *QUICK, "--out", "out"]


@pytest.fixture(autouse=True)
def cohort():
    cohort_table().to_csv("cohort.csv", index=False)


def test_the_users_files_in_a_results_folder_outlive_a_report_and_a_resume(cli, caplog):
    cli(*RUN)
    assert Path("out/tables/hazard_ratios.csv").exists()
    theirs = ["paper/draft.docx", "paper/methods.txt", "tables/mine.csv", "models/mine/model.json", ".notes.part"]
    for name in [*theirs, "tables/cohort_table.csv"]:
        Path("out", name).parent.mkdir(parents=True, exist_ok=True)
        Path("out", name).write_text("mine")
    assert cli("report", "out")[0] == cli(*RUN, "analyses.hazard_ratios=false")[0] == 0
    assert {Path("out", name).read_text() for name in [*theirs, "tables/cohort_table.csv"]} == {"mine"}
    assert "paper/methods.txt" in caplog.text
    assert not list(Path("out").glob("*/hazard*"))


def test_an_edited_score_table_stops_a_resume_until_it_is_moved(cli):
    cli(*RUN)
    Path("out/scores.csv").write_text("mine")
    code, _, errors = cli(*RUN)
    assert (code, "scores.csv" in errors, Path("out/scores.csv").read_text()) == (2, True, "mine")
    Path("out/scores.csv").rename("mine.csv")
    assert cli(*RUN)[0] == 0


@pytest.mark.parametrize(
    ("command", "suffix"),
    [
        (["predict", "out", "cohort.csv", "--times", "1", "--out"], ".csv"),
        (["folds", "cohort.csv", "--out"], ".parquet"),
        (["report", "out", "--out"], ".html"),
        (["report", "out", "--metrics"], ".json"),
        (["explain", "out", "--subject", "0001", "--out"], ".html"),
    ],
)
def test_a_command_replaces_its_own_output_and_nothing_else(cli, command, suffix):
    cli(*RUN)
    assert cli(*command, f"ours{suffix}")[0] == cli(*command, f"ours{suffix}")[0] == 0
    cohort_table().to_parquet(f"theirs{suffix}")
    Path(f"link{suffix}").symlink_to("cohort.csv")
    for name in ("cohort.csv", f"theirs{suffix}", f"link{suffix}", "out/folds.parquet", "out/study.yaml"):
        before = Path(name).read_bytes()
        assert cli(*command, name)[0] == 2
        assert Path(name).read_bytes() == before


def test_an_earlier_output_that_is_now_an_input_stays(cli):
    cli("folds", "cohort.csv", "--out", "folds.parquet")
    assert "overwrite the input" in cli("folds", "cohort.csv", "fold_file=folds.parquet", "--out", "folds.parquet")[2]


def test_neither_the_bundled_cohorts_nor_the_journal_replace_a_users_file(cli):
    Path("gbsg2.csv").write_text("mine")
    assert cli("data", "--out", ".")[0] == 2
    st.run_study("cohort.csv", "out", models="cox", folds=2, tracking={"journal": "gbsg2.csv"})
    assert Path("gbsg2.csv").read_text() == "mine"


@pytest.mark.parametrize("repository_comes_first", [True, False])
def test_git_picks_up_no_results(cli, repository_comes_first, monkeypatch):
    def git(*words):
        return subprocess.run(["git", *words], check=True, capture_output=True, text=True).stdout

    root = Path.cwd()
    if repository_comes_first:
        git("init")
    Path("my [project]").mkdir()
    monkeypatch.chdir("my [project]")
    assert cli("run", root / "cohort.csv", "models=cox", "folds=2")[0] == 0
    (folder,) = Path("runs").iterdir()
    assert cli("validate", folder, root / "cohort.csv", "--out", "checked")[0] == 0
    monkeypatch.chdir(root)
    git("init")
    git("add", "-A")
    rules = set() if repository_comes_first else {"my [project]/.gitignore"}
    assert set(git("ls-files").splitlines()) == {"cohort.csv"} | rules
