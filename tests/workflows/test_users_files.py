"""survtrack removes or replaces only what it wrote, and keeps patients out of git."""

import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import survtrack as st
from survtrack.study.results.origin import reopened
from tests.helpers import ROOT, cohort_table

QUICK = ["models=cox", "folds=2", "trials=0", "jobs=1", "tracking.enabled=false"]
RUN = ["run", "cohort.csv", *QUICK, "--out", "out"]


@pytest.fixture(autouse=True)
def cohort():
    cohort_table().to_csv("cohort.csv", index=False)


def git(*words):
    return subprocess.run(["git", *words], check=True, capture_output=True, text=True).stdout


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def edit(name, addition="<!-- mine -->\n"):
    with Path(name).open("a") as file:
        file.write(addition)
    return Path(name).read_bytes()


def unpack_release_0_1(name="results"):
    """Returns the command that runs its study again."""
    shutil.unpack_archive(ROOT / f"tests/stored/format_1/{name}.zip", "out")
    return ["run", "out/cohort.csv", *QUICK, "--out", "out"]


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
    root = Path.cwd()
    if repository_comes_first:
        git("init")
    Path("my [project]").mkdir()
    monkeypatch.chdir("my [project]")
    assert cli("run", root / "cohort.csv", "models=cox", "folds=2")[0] == 0
    (folder,) = Path("runs").iterdir()
    assert cli("validate", folder, root / "cohort.csv", "--out", "checked")[0] == 0
    assert cli("pseudo-values", root / "cohort.csv", "--out", "values")[0] == 0
    monkeypatch.chdir(root)
    git("init")
    git("add", "-A")
    rules = set() if repository_comes_first else {"my [project]/.gitignore"}
    assert set(git("ls-files").splitlines()) == {"cohort.csv"} | rules


@pytest.mark.parametrize("command", [["run", *QUICK], ["pseudo-values"]])
def test_a_repository_is_refused_as_the_folder_to_write(cli, command):
    git("init", "project")
    Path("project/.gitignore").write_text("mine\n")
    code, _, errors = cli(command[0], "cohort.csv", *command[1:], "--out", "project")
    assert (code, "is a git repository" in errors) == (2, True)
    assert {path.name for path in Path("project").iterdir()} == {".git", ".gitignore"}
    assert Path("project/.gitignore").read_text() == "mine\n"
    assert cli(command[0], "cohort.csv", *command[1:], "--out", "project/results")[0] == 0


def test_pseudo_values_are_added_to_their_own_folder_but_hide_no_users(cli):
    assert cli("pseudo-values", "cohort.csv", "--out", "values")[0] == 0
    assert cli("pseudo-values", "cohort.csv", "--folds", 2, "--out", "values")[0] == 0
    assert "already holds" in cli("pseudo-values", "cohort.csv", "--out", ".")[2]
    assert not Path(".gitignore").exists()


def test_a_copy_without_its_ledger_loses_nothing_to_a_resume(cli, caplog):
    cli(*RUN)
    Path("out/.written").unlink()
    mine = pd.read_parquet("out/tables/hazard_ratios.parquet")
    mine.to_parquet("out/tables/mine.parquet")
    mine.to_csv("out/tables/mine.csv")
    edited = {Path(name): edit(f"out/{name}") for name in ("report.html", "tables/hazard_ratios.csv")}
    assert cli(*RUN, "analyses.hazard_ratios=false")[0] == 0
    assert edited.items() <= contents("out/earlier/kept").items()
    assert "Copies are in" in caplog.text
    assert len(list(Path("out/tables").glob("mine.*"))) == 2
    assert st.load_results("out").table("hazard_ratios") is None


def test_an_edited_report_of_release_0_1_is_kept_whichever_command_came_first(cli):
    unpack_release_0_1()
    edited = edit("out/report.html")
    assert cli("explain", "out", "--subject", "0003")[0] == 0
    assert cli("report", "out")[0] == 0
    kept = contents("out/earlier/kept")
    assert kept[Path("report.html")] == edited
    assert cli("report", "out")[0] == 0
    assert contents("out/earlier/kept") == kept


def test_every_table_of_release_0_1_is_known():
    unpack_release_0_1("results-analyses")
    tables = {f"tables/{path.name}" for path in Path("out/tables").iterdir()}
    assert set(reopened(Path("out")).files(within="tables/")) == tables


@pytest.mark.parametrize("name", ["report.html", "model/model.json", "tables/cohort_table.parquet"])
def test_a_refused_resume_moves_nothing_and_its_advice_works(cli, name):
    again = unpack_release_0_1()
    Path("out/explanations").mkdir()
    shutil.copy("out/report.html", "out/explanations/cox.html")
    Path("out/tables/mine.csv").write_text("mine")
    assert cli("explain", "out", "--subject", "0003")[0] == 0
    edit(f"out/{name}", "\n")
    before = contents("out")
    code, _, errors = cli(*again)
    assert (code, name in errors, "Move or delete it" in errors) == (2, True, True)
    assert contents("out") == before

    Path("out", name).rename("mine")
    assert cli(*again)[0] == 0
    assert not Path("out/explanations").exists()
    assert {page.name for page in Path("out").glob("earlier/*/explanations/*")} == {"cox.html", "cox-subject-0003.html"}
    assert Path("out/tables/mine.csv").read_text() == "mine"


def test_an_edited_record_has_its_own_remedy(cli):
    cli(*RUN)
    record = Path("out/study.yaml").read_bytes()
    edit("out/study.yaml", "# mine\n")
    code, _, errors = cli(*RUN)
    assert (code, "Undo the edit, or give another --out" in errors) == (2, True)
    assert cli(*RUN[:-1], "other")[0] == 0
    Path("out/study.yaml").write_bytes(record)
    assert "Resumed" in cli(*RUN)[1]


def test_results_without_their_record_are_set_aside(cli):
    cli(*RUN)
    Path("out/study.yaml").unlink()
    before = contents("out")
    code, output, _ = cli(*RUN, "seed=1")
    assert (code, "nothing is reused" in output) == (0, True)
    (earlier,) = Path("out/earlier").iterdir()
    assert contents(earlier) == before


def test_a_validations_folder_takes_no_study_and_its_damaged_record_gets_a_message(cli):
    cli(*RUN)
    validate = ["validate", "out", "cohort.csv", "tracking.enabled=false", "--out", "checked"]
    assert cli(*validate)[0] == 0
    assert "already holds" in cli(*RUN[:-1], "checked")[2]
    edit("checked/validation.yaml", "# mine\n")
    assert "Undo the edit" in cli(*validate)[2]
    for damaged in (b"", b"[1]", b"a: [", b"\xff\x00"):
        Path("checked/validation.yaml").write_bytes(damaged)
        code, _, errors = cli(*validate)
        assert (code, "is damaged" in errors) == (2, True)


def test_a_lookalike_of_an_output_stays(cli):
    cli(*RUN)
    explain = ["explain", "out", "--subject", "0001", "--out"]
    report = ["report", "out", "--out"]
    folds = ["folds", "cohort.csv", "--out"]
    metrics = ["report", "out", "--metrics"]
    predict = ["predict", "out", "cohort.csv", "--times", "1", "--out"]
    cli(*report, "report.html")
    cli(*explain, "subject.html")
    cli(*folds, "folds.parquet")
    Path("edited.html").write_bytes(Path("report.html").read_bytes().replace(b"Scores", b"Our scores"))
    pd.read_parquet("folds.parquet").assign(fold=0).to_parquet("folds.parquet")
    Path("paper.json").write_text('{"Smith 2019":{"c_index":0.71}}')
    Path("empty.json").write_text("{}\n")
    Path("tests.csv").write_text("id,risk,p_value\n1,2,3\n")
    Path("other.csv").write_text("id,risk,survival_5\n1,2,3\n")
    for command, name in [
        (explain, "report.html"),
        (report, "subject.html"),
        (report, "edited.html"),
        (folds, "folds.parquet"),
        (metrics, "paper.json"),
        (metrics, "empty.json"),
        (predict, "tests.csv"),
        (predict, "other.csv"),
    ]:
        before = Path(name).read_bytes()
        assert "not an earlier output" in cli(*command, name)[2]
        assert Path(name).read_bytes() == before


def test_an_edited_explanation_stays(cli):
    cli(*RUN)
    explain = ["explain", "out", "--subject", "0001"]
    assert cli(*explain)[0] == cli(*explain)[0] == 0
    page = Path("out/explanations/cox-subject-0001.html")
    edited = edit(page)
    assert (cli(*explain)[0], page.read_bytes()) == (2, edited)
    page.rename("mine.html")
    assert cli(*explain)[0] == 0
