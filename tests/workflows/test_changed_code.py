"""Results belong to the code that computed them. These edit a real copy of the package."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mlflow import MlflowClient

import survtrack as st
from tests.helpers import ROOT, cohort_table
from tests.services import local_uri

KERNELS = {
    "callee.py": "from survtrack.core.kernels import compiled\n@compiled()\ndef inner(): return 1\n",
    "caller.py": "from survtrack.callee import inner\nfrom survtrack.core.kernels import compiled\n"
    "@compiled()\ndef outer(): return inner()\n",
}
CALL = "from survtrack.caller import outer; print(outer(), len(outer.stats.cache_hits))"


@pytest.fixture
def python():
    shutil.copytree(ROOT / "src/survtrack", "survtrack", ignore=shutil.ignore_patterns("__pycache__"))

    def run(*words, **environment):
        done = subprocess.run([sys.executable, *words], env=os.environ | environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def commit():
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "*.py"], [*identity, "commit", "--allow-empty", "-m", "A step"]):
        subprocess.run(["git", *words], check=True, capture_output=True)
    return subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()


def test_a_resume_keeps_its_commit_and_a_fix_is_computed_afresh(python):
    cohort_table().to_csv("cohort.csv", index=False)
    command = ["-m", "survtrack", "run", "cohort.csv", "models=cox", "folds=2", "trials=0", "--out", "out"]
    # The kernels need not be compiled again for the copy.
    plain = {"NUMBA_DISABLE_JIT": "1"}
    source = Path("survtrack/models/cox/linear.py")
    right = source.read_text()
    source.write_text(right.replace("return row_dots(", "return -row_dots("))
    first = commit()
    python(*command, **plain)
    second = commit()
    assert "saved tasks, computed by this same code, were reused (km 3, cox 2)" in python(*command, **plain)
    faulty = st.load_results("out")
    assert (faulty.manifest.git_commit, faulty.manifest.resumed_at) == (first, [second])
    assert faulty.means.loc["cox", "c_index"] < 0.4

    source.write_text(right)
    third = commit()
    assert "nothing is reused" in python(*command, "name=fixed", **plain)
    fixed, (earlier,) = st.load_results("out"), map(st.load_results, Path("out/earlier").iterdir())
    assert (fixed.manifest.git_commit, earlier.manifest.git_commit) == (third, first)
    assert earlier.means.loc["cox", "c_index"] < 0.4 < 0.6 < fixed.means.loc["cox", "c_index"]
    studies = MlflowClient(local_uri()).search_runs(["1"], "tags.`survtrack.role` = 'study'")
    commits = {run.info.run_name: run.data.tags["mlflow.source.git.commit"] for run in studies}
    assert commits == {"cohort": first, "fixed": third}


def test_stored_pseudo_values_belong_to_the_code_that_computed_them(python):
    cohort_table().to_csv("cohort.csv", index=False)

    def files_after_changing(name):
        with Path("survtrack", name).open("a") as source:
            source.write("CHANGED = True\n")
        python("-m", "survtrack", "pseudo-values", "cohort.csv", "folds=2", "--out", "values", NUMBA_DISABLE_JIT="1")
        return len(list(Path("values").glob("*.parquet")))

    assert files_after_changing("report/page.py") == 3
    assert files_after_changing("models/cox/linear.py") == 3
    assert files_after_changing("stats/kaplan_meier.py") == 6


def test_a_cached_kernel_notices_a_changed_callee_in_another_file(python):
    for name, text in KERNELS.items():
        Path("survtrack", name).write_text(text)
    assert [python("-c", CALL).split() for _ in range(2)] == [["1", "0"], ["1", "1"]]
    Path("survtrack/callee.py").write_text(KERNELS["callee.py"].replace("1", "22"))
    assert python("-c", CALL).split() == ["22", "0"]


def test_kernels_run_where_nothing_can_be_written(python):
    for name, text in KERNELS.items():
        Path("survtrack", name).write_text(text)
    # No folder can be made under a file, even by root.
    Path("survtrack/__pycache__").touch()
    nowhere = str(Path("survtrack/__pycache__/home").resolve())
    assert python("-c", CALL, HOME=nowhere, XDG_CACHE_HOME=nowhere, NUMBA_CACHE_DIR=nowhere).split() == ["1", "0"]


def test_the_architecture_page_adds_a_model_a_score_and_an_analysis(python):
    page = (ROOT / "docs/architecture.md").read_text()
    for name, source in re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.DOTALL):
        Path("survtrack", name).write_text(source)
    for name, changes in re.findall(r"```diff\n--- (\S+)\n(.*?)```", page, re.DOTALL):
        path = Path("survtrack", name)
        for before, added in re.findall(r" (.*\n)\+(.*\n)", changes):
            assert path.read_text().count(before) == 1
            path.write_text(path.read_text().replace(before, before + added))
    cohort_table().to_csv("cohort.csv", index=False)
    study = ["cohort.csv", "models=two_groups", "folds=2", "analyses.timings=true", "tracking.enabled=false"]
    assert "two_groups has the best IBS" in python(
        "-m", "survtrack", "run", *study, "--out", "out", NUMBA_DISABLE_JIT="1"
    )
    python("-m", "survtrack", "predict", "out", "cohort.csv", "--times", "1", "--out", "p.csv", NUMBA_DISABLE_JIT="1")
    report = Path("out/report.html").read_text()
    assert ("<h2>Timings</h2>" in report, "<th>Spread of risk</th>" in report) == (True, True)
    assert "spread" in Path("out/comparisons.csv").read_text()
