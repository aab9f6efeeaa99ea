"""Every shipped study runs with all its models, at a small size. Its report can be read, and has the right numbers."""

import pandas as pd
import pytest

import survtrack as st
from survtrack.study.design.loading import load_config, shipped_studies
from tests.report.browsing import read_page
from tests.report.printed import assert_prints, check_study

QUICK = {"folds": 2, "repeats": 1, "trials": 0, "inner_folds": 2, "jobs": 1, "tracking.enabled": False}
# For any step that has such a parameter. A page does not depend on how well its models were trained.
CHEAP = {"max_epochs": 2, "n_networks": 1, "n_estimators": 10, "n_subsamples": 4, "max_rounds": 8, "max_levels": 2}
FEW_RESAMPLES = {"analyses.optimism.resamples": 20}
SMALLER = {
    "deep_forest": FEW_RESAMPLES | {"analyses.hidden_shares.shares": [0.25]},
    "explainability": {"analyses.explanations.shuffles": 2, "analyses.explanations.rows": 20, "data.where": "age > 72"},
    "registry": FEW_RESAMPLES | {"data.where": "sex = M and age >= 78", "analyses.distributions": {"resamples": 9}},
    "rmst_genes": {"holdout": 0.3, "analyses.optimism": False, "analyses.lime.subjects": 2},
    "rmst_simulation": {"simulation": {"subjects": 100, "features": [10, 20], "replications": 2}},
    "signatures": FEW_RESAMPLES | {"repeats": 2, "analyses.signature.random_sets": 5},
    "visits": {"simulation.subjects": 200, "analyses.optimism": False},
}
USUAL = {"The answer", "Scores", "Comparisons", "Risk groups", "Calibration", "Decision curves", "For the paper"}
OWN_SECTIONS = {
    "competing_risks": {"The chance of each event", "Hazard ratios", "Inside the stack"},
    "deep_forest": {"Ablations", "Unlabeled subjects", "Stable genes", "Signature", "The winner's optimism"},
    "explainability": {"Cohort by outcome", "Predicted against observed", "What drives rsf", "Would fewer columns do?"},
    "quickstart": {"Cohort by outcome", "Scores over time", "Hazard ratios", "Soft tree"},
    "registry": {"Survival classes", "The neural classifier", "Distribution of survival times", "Survival by group"},
    "rmst_genes": {"Ablations", "LIME", "Soft tree", "Gene network"},
    "signatures": {"Ablations", "Signature", "Signature stability", "Forest importance threshold"},
    "visits": {"What the visits are worth", "Hazard ratios for current values"},
}


def run_small(name):
    config = load_config(name, QUICK | SMALLER.get(name, {}))
    cheap = {}
    for label in config.models:
        own = config.settings.get(label)
        name_in_catalog = own.model if own and own.model else label
        for key in st.make_model(name_in_catalog).get_params():
            if value := CHEAP.get(key.rpartition("__")[2]):
                cheap[f"settings.{label}.params.{key}"] = value
    result = st.run_study(name, "out", progress=False, **QUICK | SMALLER.get(name, {}) | cheap)
    assert not result.failures
    return result


@pytest.mark.parametrize("name", sorted(set(shipped_studies()) - {"rmst_simulation"}))
def test_a_shipped_studys_report(name, browser):
    result = run_small(name)
    page = read_page(browser, result.folder / "report.html")
    assert page.faults == []
    assert USUAL | OWN_SECTIONS[name] <= page.texts.keys()
    check_study(page, result)
    for title in ("Risk groups", "Calibration", "Decision curves"):
        assert ("All landmarks are pooled" in page.texts[title]) == (name == "visits")


def test_the_report_of_the_shipped_grid(browser):
    result = run_small("rmst_simulation")
    page = read_page(browser, result.folder / "report.html")
    assert page.faults == []
    errors = page.tables["Experiment 1"][0].replace("km (constant)", "km").set_index("Model")
    summary = pd.read_csv(result.folder / "summary.csv").query("metric in ['mae', 'mse']")
    assert len(summary) == errors.filter(like=", p = ").size
    for row in summary.itertuples():
        assert_prints(errors.loc[row.model, f"{row.metric.upper()}, p = {row.features}"], row.mean, row.sd)


def test_the_report_on_real_interval_data(real_data, browser):
    table = real_data / "cohorts/paquid_cognitive/clinical.csv"
    options = {"models": "cox", "analyses.subgroups.columns": "male", "analyses.permutation_importance": False}
    result = st.run_study(table, "out", progress=False, **QUICK | options)
    page = read_page(browser, result.folder / "report.html")
    assert page.faults == []
    assert USUAL | {"Subgroups", "Hazard ratios"} <= page.texts.keys()
    check_study(page, result)
