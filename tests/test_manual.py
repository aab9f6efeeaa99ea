"""The manual's `sh` and `python` blocks run, on small example files. Its `yaml` blocks and links are valid."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import survtrack as st
from survtrack.study.design.loading import load_config
from tests.helpers import ROOT, cohort_table

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GENES = [f"GENE{j}" for j in range(24)]
SMALL = ["folds=2", "repeats=1", "trials=0", "jobs=1", "tracking.enabled=false"]
SMALL_SIMULATION = "simulation={experiment: 1, subjects: 80, features: 12, n_taus: 1, replications: 1}"
# Each of these runs as it is written in tests/report/test_browser.py.
ON_BUNDLED_DATA = re.compile(
    r"run (registry|signatures|deep_forest|explainability|rmst_genes|rmst_simulation)( --out \S+)?$"
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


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
    (clinical, genes), (other, other_genes), (in_days, _) = example(0), example(1), example(2, scale=365)
    unlabeled = other.drop(columns=["time", "event"]).assign(id=other["id"] + 1000)
    visits = pd.concat(
        clinical.drop(columns=["time", "event"]).assign(
            visit_date=f"{2000 + year}-01-15", demented=(clinical["event"] * (clinical["time"] <= 12 * year))
        )
        for year in range(4)
    )
    tables = {
        "cohort.csv": clinical,
        "clinical.csv": in_days.assign(time=clinical["time"] * 30, event=clinical["event"], marker=clinical["marker"]),
        "clinical.tsv": clinical,
        "glioma.csv": in_days,
        "intervals.csv": cohort_table(120, "interval"),
        "visits.csv": visits.rename(columns={"id": "ID"}),
        "lab_values.csv": lab_values(clinical),
        "new_lab_values.csv": lab_values(other.assign(id=unlabeled["id"])),
        "other/lab_values.csv": lab_values(other),
        "other/clinical.csv": other,
        "string.tsv": pd.DataFrame({"protein1": GENES[:1] * 8, "protein2": GENES[1:9]}),
        **dict.fromkeys(["new_patients.csv", "new.csv", "more_patients.csv"], unlabeled),
        **dict.fromkeys(["expression.csv", "expression.csv.gz", "data_mrna_seq_v2_rsem.txt"], genes),
        "protein.csv": genes.iloc[20:, :9],
        "other/protein.csv": other_genes.iloc[20:, :9],
        **dict.fromkeys(["other/expression.csv", "other/array.csv"], other_genes),
    }
    Path("other").mkdir()
    for name, table in tables.items():
        table.to_csv(name, index=False, sep="\t" if name.endswith((".tsv", ".txt")) else ",")
    Path("reactome.gmt").write_text(
        "".join(f"Set {k}\tR{k}\t" + "\t".join(GENES[k : k + 6]) + "\n" for k in (0, 6, 12))
    )


@pages_with("sh")
def test_commands_run(page, cli):
    write_example_files()
    text = "".join(blocks(page, "sh")).replace("\\\n", " ")
    if "runs/a" in text:
        study = {
            "data": {"omics": "expression.csv", "features": "omics", "time_unit": "months"},
            "models": "rsf,lasso",
            "folds": 2,
        }
        st.run_study("cohort.csv", "runs/a", trials=0, jobs=1, tracking={"enabled": False}, **study)
    commands = [shlex.split(line, comments=True) for line in re.split(r"^survtrack ", text, flags=re.MULTILINE)[1:]]
    assert commands
    for words in commands:
        if ON_BUNDLED_DATA.match(" ".join(words)):
            continue
        small = SMALL + [SMALL_SIMULATION] * ("rmst_simulation" in words) if words[0] == "run" else []
        replaced = {word.partition("=")[0] for word in small}
        code, _, errors = cli(*(word for word in words if word.partition("=")[0] not in replaced), *small)
        assert code == 0, f"survtrack {shlex.join(words)}\n{errors[-2000:]}"


@pages_with("python")
def test_python_runs(page):
    (table, genes), (other, other_genes) = example(0, scale=365), example(1)
    X, more = (t.iloc[:, 3:].join(g[GENES]) for t, g in ((table, genes), (other, other_genes)))
    y = st.Outcome.right_censored(table["time"], table["event"], unit="days")
    names = {"st": st, "X": X, "y": y, "genes": GENES, "X_without_outcomes": more}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


@pages_with("yaml")
def test_study_files_are_valid(page):
    for block in blocks(page, "yaml"):
        values = yaml.safe_load(block)
        assert load_config(values).model_fields_set == set(values)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_readme_lists_every_page(page):
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text()
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
