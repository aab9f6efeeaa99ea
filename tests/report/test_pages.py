"""Every kind of page, on a cohort whose names are as long as users' are."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survtrack as st
from survtrack.report.blocks import Section, Table
from survtrack.report.figures import new_figure, picture, styled
from survtrack.report.page import page_html
from survtrack.report.sections.search import search_section
from survtrack.report.wording import number
from tests.helpers import cohort_table
from tests.report.browsing import read_page
from tests.report.printed import assert_prints, check_study

MARKER = "serum_marker_concentration_at_first_diagnosis_in_nanograms_per_millilitre"
LATE = "late, with distant metastases confirmed by imaging"
QUICK = {"folds": 2, "trials": 0, "jobs": 1, "tracking.enabled": False, "progress": False}
FORMULA = f"rcs(age, 4) + {MARKER} * stage"


def long_named(n, seed=0):
    table = cohort_table(n, seed=seed).rename(columns={"marker": MARKER})
    return table.assign(stage=table["stage"].replace("late", LATE), id="subject-" + table["id"])


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    table = long_named(240)
    table["hospital"] = np.resize(["Saint Bartholomew's Hospital, London", "Charité", "Karolinska"], len(table))
    table.to_csv(folder / "cohort.csv", index=False)
    settings = {
        "name": "<b>$x$ & y</b>",
        "models": ["prespecified_clinical_model"],
        "settings.prespecified_clinical_model": {"model": "cox", "formula": FORMULA},
        "choose": "prespecified_clinical_model",
        "data.split_by": "hospital",
        "analyses": {"subgroups": {"columns": "stage"}, "groups": {"by": "stage"}},
    }
    return st.run_study(folder / "cohort.csv", folder / "out", **QUICK | settings)


def test_the_report(study, browser):
    page = read_page(browser, study.folder / "report.html")
    assert page.faults == []
    assert {"Across centres", "Subgroups", "The model's equation", "Survival by group"} <= page.texts.keys()
    check_study(page, study)
    # Three terms of the spline, the marker, the stage and their product.
    assert "on 6 candidate parameters" in page.texts["Follow-up and sample size"]
    assert "IBS: the integrated Brier score" in page.texts["The answer"]

    html = (study.folder / "report.html").read_text()
    assert "&lt;b&gt;$x$ &amp; y&lt;/b&gt;" in html
    assert "<b>" not in html
    assert "subject-" not in html
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', html))


def test_the_validation(study, browser, cli):
    long_named(150, seed=1).to_csv("other.csv", index=False)
    code, _, errors = cli("validate", study.folder, "other.csv", "--out", "validated", "tracking.enabled=false")
    assert code == 0, errors
    page = read_page(browser, "validated/report.html")
    assert page.faults == []
    scores = pd.read_csv("validated/scores.csv").itertuples()
    for (_, *cells), row in zip(page.tables["Scores"][0].itertuples(index=False), scores, strict=True):
        assert_prints(" ".join(cells), row.value, row.low, row.high)


def test_a_subjects_page_leads_with_the_chance_that_predict_gives(study, browser, cli):
    long_named(2, seed=2).assign(id=["new", "other"], age=[None, 60], stage=LATE).to_csv("new.csv", index=False)
    assert cli("predict", study.folder, "new.csv", "--times", "0.3,0.7", "--out", "risks.csv")[0] == 0
    explain = ["explain", study.folder, "new.csv", "--subject", "new", "--out", "page.html", "--times"]
    assert cli(*explain, "0.3,0.7")[0] == 0
    page = read_page(browser, "page.html")
    assert page.faults == []
    chances = 1 - pd.read_csv("risks.csv").loc[0, ["survival_0.3", "survival_0.7"]]
    headline = re.search('class="headline">(.*?)<', Path("page.html").read_text())[1]
    assert headline == f"By time 0.7, the chance of the event is {chances.iloc[-1]:.0%}."
    assert_prints(" ".join(page.tables["Risk"][0]["This subject"]), *100 * chances)
    assert "are imputed: age." in Path("page.html").read_text()
    assert "Keep --times" in cli(*explain, "99")[2]


def test_the_calculator(study, browser, cli):
    def fill(page):
        page.get_by_label("age", exact=True).fill("60")
        page.get_by_label(MARKER).fill("0.5")
        page.get_by_label("stage").select_option(LATE)
        assert page.locator("output").first.is_visible()

    assert cli("export", study.folder, "--out", "shared")[0] == 0
    assert read_page(browser, "shared/calculator.html", fill).faults == []


def test_several_cohorts(browser, bare_report):
    names = ["a_cohort_from_the_northern_registry", "b", "c"]
    for seed, name in enumerate(names):
        cohort_table(80, seed=seed).to_csv(f"{name}.csv", index=False)
    models = {"models": ["cox", "cox_with_a_heavy_ridge_penalty"]}
    models["settings.cox_with_a_heavy_ridge_penalty"] = {"model": "cox", "params": {"alpha": 300}}
    off = dict.fromkeys(["cohort_table", "equation", "hazard_ratios", "permutation_importance"], False)
    cohorts = {name: {"table": f"{name}.csv"} for name in names}
    st.run_study({"cohorts": cohorts, "analyses": off}, "out", **QUICK | models)
    page = read_page(browser, "out/report.html")
    assert page.faults == []
    shown = page.tables["IBS"][0].set_index("Cohort")
    for name in names:
        for row in pd.read_csv(f"out/cohorts/{name}/summary.csv").query("metric == 'ibs'").itertuples():
            assert_prints(shown.loc[name, row.model], row.mean, row.low, row.high)
    for row in pd.read_csv("out/ranks.csv").query("metric == 'ibs'").itertuples():
        assert_prints(shown.loc["Mean rank", row.model], row.mean_rank)


def test_blocks_of_omics_with_the_saved_models_own_settings(browser):
    table = cohort_table(100)
    rng = np.random.default_rng(0)
    genes = [f"ENSG0000014151{k}" for k in range(8)]
    for block, strength in (("messenger_rna_sequencing", 1.0), ("protein", 0.0)):
        values = rng.normal(size=(len(table), len(genes))) + strength * table[["marker"]].to_numpy()
        pd.DataFrame(values, table["id"], genes).to_csv(f"{block}.csv")
    table.drop(columns="marker").to_csv("cohort.csv", index=False)
    sets = {"REACTOME_REGULATION_OF_TP53_ACTIVITY_THROUGH_PHOSPHORYLATION": genes[:6], "OTHER": genes[3:]}
    Path("sets.gmt").write_text("\n".join("\t".join([name, "", *own]) for name, own in sets.items()))
    options = {
        "data.omics": {block: f"{block}.csv" for block in ("messenger_rna_sequencing", "protein")},
        "models": "cox,ridge",
        "choose": "cox",
        "settings.cox.search.alpha": [1.0, 10.0],
        "trials": 2,
        "inner_folds": 2,
        "analyses": {"enrichment": {"gene_sets": "sets.gmt"}, "signature": {"random_sets": 0}},
    }
    result = st.run_study("cohort.csv", "out", **QUICK | options)
    page = read_page(browser, "out/report.html")
    assert page.faults == []
    assert {"What each block adds", "Signature", "Enrichment"} <= page.texts.keys()
    check_study(page, result)
    saved = search_section(result).blocks[0].frame.set_index("Parameter")["Value"]
    tuned = json.loads(Path("out/model/model.json").read_text())["tuned"]
    assert float(saved["alpha"]) == tuned["alpha"] == st.load_model("out").model.alpha


def test_the_checks_find_what_is_wrong_with_a_page(browser):
    with styled():
        figure = new_figure(2)
        axes = figure.add_subplot()
        axes.text(0.5, 0.8, "tiny", fontsize=4)
        axes.text(0.5, 0.5, "under")
        axes.text(0.5, 0.5, "over")
        axes.text(1.15, 0.2, "beyond the edge", in_layout=False)
        blocks = [picture(figure, ""), Table("", pd.DataFrame({"Column": ["x"], "p": ["0.008"]}))]
    spoiled = "<style>td { overflow-wrap: anywhere; max-width: 1px } table { min-width: 0; margin-left: 400px }</style>"
    Path("page.html").write_text(page_html("", "", [Section("Bad", blocks)]) + spoiled)
    faults = " ".join(fault for fault in read_page(browser, "page.html").faults if fault.startswith("phone"))
    for fault in ('"tiny" is 4.', '"over" covers "under"', 'edge" is clipped', "0.008 is broken", "too wide"):
        assert fault in faults
    with pytest.raises(AssertionError):
        assert_prints("0.701\n0.65 to 0.75", 0.7, 0.65, 0.75)


def test_no_number_is_minus_zero():
    assert number(-1e-9) == "0.0000"
