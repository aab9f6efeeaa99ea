"""The manual's examples run, and its links lead somewhere. docs/walk_through.py runs the walk-throughs."""

import argparse
import re
import runpy
import shlex
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import survtrack as st
from survtrack.cli.main import command_parsers
from survtrack.study.design.config import StudyConfig
from survtrack.study.design.loading import load_config
from tests.helpers import ROOT, cohort_table

pytestmark = pytest.mark.usefixtures("bare_reports")

README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("benchmarks/*.md"))]
GENES = [f"GENE{j}" for j in range(24)]
SMALL = ["folds=2", "trials=0", "jobs=1", "tracking.enabled=false"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def commands(page, language):
    """The words after each `survtrack`."""
    text = "".join(blocks(page, language)).replace("\\\n", " ")
    lines = re.findall(r'^(?:\$ )?survtrack ((?:"[^"]*"|[^"&\n])*)', text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def example(seed, scale=12, n=120):
    """A clinical table in months, and genes that follow its marker."""
    table, rng = cohort_table(n, seed=seed), np.random.default_rng(seed)
    table = table.assign(id=np.arange(n) + 1, time=table["time"] * scale)
    genes = pd.DataFrame(rng.normal(size=(n, 24)) + table[["marker"]].to_numpy() * (np.arange(24) < 6), columns=GENES)
    return table, table[["id"]].join(genes)


def lab_values(table):
    """The marker, as measured every three months."""
    visits = table[["id", "time", "marker"]].merge(pd.DataFrame({"month": [3, 6, 9]}), "cross").query("month < time")
    return visits.drop(columns="time").assign(marker=visits["marker"] + np.sin(np.arange(len(visits))) / 2)


def write_example_files():
    (clinical, genes), (other, other_genes) = example(0), example(1)
    unlabeled = other.drop(columns=["time", "event"]).assign(id=other["id"] + 1000)
    visits = pd.concat(
        clinical.drop(columns=["time", "event"]).assign(
            visit_date=f"{2000 + year}-01-15", demented=(clinical["event"] * (clinical["time"] <= 12 * year))
        )
        for year in range(4)
    )
    tables = {
        "cohort.csv": clinical,
        "visits.csv": visits.rename(columns={"id": "ID"}),
        "lab_values.csv": lab_values(clinical),
        "expression.csv": genes,
        "protein.csv": genes.iloc[20:, :9],
        "new.csv": unlabeled,
        "new_patients.csv": unlabeled,
        "new_lab_values.csv": lab_values(other.assign(id=unlabeled["id"])),
        "other/clinical.csv": other,
        "other/lab_values.csv": lab_values(other),
        "other/expression.csv": other_genes,
        "other/protein.csv": other_genes.iloc[20:, :9],
    }
    Path("other").mkdir()
    for name, table in tables.items():
        table.to_csv(name, index=False)


@pages_with("sh")
def test_commands_run(page, cli):
    write_example_files()
    assert commands(page, "sh")
    for words in commands(page, "sh"):
        smaller = []
        if words[0] == "run":
            smaller = SMALL if "--models" in words else [*SMALL, "models=cox"]
        code, _, errors = cli(*words, *smaller)
        assert code == 0, f"survtrack {shlex.join(words)}\n{errors[-2000:]}"


def test_every_command_shown_has_real_options_and_keys():
    parsers = command_parsers(argparse.ArgumentParser())
    shown = [words for page in PAGES for words in commands(page, r"\w+")]
    assert len(shown) > 40
    for name, *words in shown:
        options, left_over = parsers[name].parse_known_args(words)
        assert not [word for word in left_over if word.startswith("-")], words
        for override in [*left_over, *vars(options).get("overrides", [])]:
            assert re.split(r"[.=]", override)[0] in StudyConfig.model_fields


@pages_with("python")
def test_python_runs(page, monkeypatch):
    monkeypatch.setattr(st, "run_study", partial(st.run_study, tracking={"enabled": False}))
    (table, genes), (other, other_genes) = example(0, scale=365), example(1)
    X, more = (t.iloc[:, 3:].join(g[GENES]) for t, g in ((table, genes), (other, other_genes)))
    y = st.Outcome.right_censored(table["time"], table["event"], unit="days")
    names = {"st": st, "X": X, "y": y, "X_without_outcomes": more}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


@pages_with("yaml")
def test_study_files_are_valid(page):
    for block in blocks(page, "yaml"):
        values = yaml.safe_load(block)
        assert load_config(values).model_fields_set == set(values)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    """Those to the generated reference are left to `make docs`."""
    for target, anchor in re.findall(r"\]\((?!http|reference/)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    pages = {page.name for page in ROOT.glob("docs/*.md")} - {"index.md"}
    assert set(re.findall(r"\(docs/([\w-]+\.md)", README.read_text())) == pages


def test_pages_that_the_code_names_exist():
    patterns = ("src/**/*.py", "conf/**/*.yaml", "benchmarks/**/*.py")
    text = "".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern))
    named = re.findall(r"(?:docs|benchmarks)/[\w-]+\.md", text)
    assert [name for name in named if not (ROOT / name).is_file()] == []


@pytest.mark.parametrize(
    ("quoted", "is_outdated"),
    [
        ("C is 0.6800000000123 at 0a88a953012", False),
        ("C is  0.681 at ad793bdb295", False),
        ("C is 0.6990000000123 at 0a88a953012", True),
        ("AUC is 0.680 at 0a88a953012", True),
    ],
)
def test_a_walk_through_notices_outdated_output(quoted, is_outdated, tmp_path):
    script = runpy.run_path(str(ROOT / "docs/walk_through.py"))
    printed = "C is 0.6800000000123 at 0a88a953012"
    saving = f"<!-- file: said.txt -->\n```text\n{printed}\n```\n\n"
    page = saving + "```console\n$ echo unquoted\n$ cat said.txt\n{}\n```\n"
    walk = script["Walk"](tmp_path, update=False)
    assert script["STEP"].sub(walk.follow, page.format(quoted)) == page.format(printed)
    assert bool(walk.differences) == is_outdated
