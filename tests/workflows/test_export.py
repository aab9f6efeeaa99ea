"""A specified model, from a study to its printed equation, its calculator in a real browser, and `predict`."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survtrack as st
from tests.helpers import cohort_table

FORMULA = "rcs(age, 4) + log(dose + 1) + marker * stage + site"
MODELS = {
    "clinical": {"model": "cox", "formula": FORMULA},
    "stratified": {"model": "cox", "formula": "marker + sqrt(dose)", "strata": "stage"},
    "subdistribution": {"model": "fine_gray", "formula": FORMULA},
    "timed": {"model": "log_normal", "formula": "marker + stage + log(dose + 1)"},
    "added": {"model": "cox", "features": ["marker", "stage"]},
    "published": {"score": "marker"},
}
QUICK = {"folds": 2, "trials": 0, "jobs": 1, "tracking": {"enabled": False}, "progress": False, "taus": [0.5, 1.5]}
MARKUP = "late</script><b>"
PATIENTS = pd.DataFrame(
    {
        "marker": [-1.0, 0.4, 1.5],
        "stage": ["early", MARKUP, MARKUP],
        "age": [45, np.nan, 78],
        "site": ["a", None, "c"],
        "dose": [0, 3, 12],
    }
)


@pytest.fixture(scope="module", params=["one event", "competing"])
def study(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    rng = np.random.default_rng(0)
    table = cohort_table(300).replace({"late": MARKUP}).assign(dose=rng.poisson(4, 300))
    data = {"table": str(folder / "cohort.csv"), "time_unit": "years"}
    if request.param == "competing":
        table["event"] = np.where(table["event"], rng.choice(["relapse", "relapse", "death"], 300), "censored")
        data |= {"event_value": "relapse", "censored": "censored"}
    table.to_csv(data["table"], index=False)
    config = {"data": data, "models": list(MODELS), "settings": MODELS, "choose": "clinical"}
    shown = {"equation": {"models": ["clinical", "stratified"]}}
    result = st.run_study(config, folder / "out", analyses=shown, **QUICK)
    assert not result.failures
    return result


def predicted(cli, folder, *options, rows=PATIENTS):
    rows.to_csv("new.csv", index=False)
    code, _, errors = cli("predict", folder, "new.csv", "--times", "0.5,1.5", "--out", "predicted.csv", *options)
    assert code == 0, errors
    return pd.read_csv("predicted.csv")


def risks_in(table):
    if "incidence_0.5" in table:
        return table[["incidence_0.5", "incidence_1.5"]].to_numpy()
    return 1 - table[["survival_0.5", "survival_1.5"]].to_numpy()


def typed_into(page, patient):
    for label in page.locator("label").all_inner_texts():
        field, value = page.get_by_label(label, exact=True), patient[label]
        text = "" if pd.isna(value) else str(value)
        field.select_option(text) if label in ("stage", "site") else field.fill(text)


@pytest.mark.parametrize("label", ["clinical", "stratified", "subdistribution", "timed"])
def test_the_calculator_equals_predict(study, browser, cli, label):
    assert cli("export", study.folder, "--model", label, "--out", "shared")[0] == 0
    expected = predicted(cli, study.folder, "--model", label)
    # The exported baseline is pooled between the model's own times, and competing hazards are joined between them too.
    shared = predicted(cli, "shared")
    pd.testing.assert_frame_equal(shared, expected, atol=0.005)
    if "incidence_0.5" not in expected:
        np.testing.assert_allclose(risks_in(shared), risks_in(expected), atol=1e-9)
    events = []
    page = browser.new_page(offline=True)
    for kind in ("console", "pageerror", "request"):
        page.on(kind, lambda event: events.append(event))
    page.goto(Path("shared/calculator.html").resolve().as_uri())
    assert not page.locator("#answer").is_visible()
    for (_, patient), risks in zip(PATIENTS.iterrows(), risks_in(expected), strict=True):
        typed_into(page, patient)
        assert page.locator("output").all_inner_texts() == [f"{risk:.1%}" for risk in risks]
        exact = page.locator("output").evaluate_all("outputs => outputs.map(output => Number(output.dataset.risk))")
        np.testing.assert_allclose(exact, risks, atol=1e-9)
    typed_into(page, patient.replace({12: 9999}))
    assert "dose is 9999, far outside training" in page.locator("#problem").inner_text()
    assert not page.locator("#answer").is_visible()
    assert [event.url for event in events] == [page.url]


def by_hand(terms, baseline, patient, time):
    """As the page says to, from the text of its tables."""

    def linear_predictor(rows):
        total = 0.0
        for term, coefficient, *_ in rows[1:]:
            text = term.split("\n")[-1].replace("(intercept)", "1").replace("^", "**")
            text = re.sub(r"\[(\w+) is ([^]]*)]", lambda found: str(int(patient[found[1]] == found[2])), text)
            total += float(coefficient) * eval(text, {"log": np.log, **patient})
        return total

    ratios = np.exp([linear_predictor(rows) for rows in terms])
    table = pd.DataFrame(baseline[1:], columns=baseline[0])
    hazards = table.filter(like="H0").astype(float).set_axis(table["Time (years)"].astype(float)) * ratios
    if len(terms) == 1:
        return 1 - np.exp(-hazards.loc[time].item())
    free, risk, before = 1.0, 0.0, np.zeros(len(terms))
    for end, after in hazards[(table["Row"] == "end of a step").to_numpy()].iterrows():
        b = (after - before).sum()
        a = hazards.loc[min(end, time)].iloc[0] - before[0]
        risk += free * (1 - np.exp(-b)) * a / b if b else 0
        if end > time:
            break
        free, before = free * np.exp(-b), after.to_numpy()
    return risk


def test_a_risk_worked_out_from_the_reports_equation_equals_predict(study, browser, cli):
    page = browser.new_page(offline=True)
    page.goto((study.folder / "report.html").as_uri())
    section = page.locator("section", has=page.locator("h2", has_text="The model's equation"))
    cells = "tables => tables.map(table => [...table.rows].map(row => [...row.cells].map(cell => cell.innerText)))"
    tables = section.locator("table").evaluate_all(cells)
    last = next(place for place, rows in enumerate(tables) if rows[0][0] == "Time (years)")
    terms = [rows for rows in tables[:last] if rows[0][0] == "Term"]
    complete = PATIENTS.dropna()
    found = [[by_hand(terms, tables[last], row, time) for time in (0.5, 1.5)] for row in complete.to_dict("records")]
    np.testing.assert_allclose(found, risks_in(predicted(cli, study.folder, rows=complete)), atol=1e-5)


def test_the_nomogram_and_the_effects_are_the_saved_models(study):
    model = st.load_model(study.folder)
    marks = study.table("nomogram").query("model == 'clinical'").fillna({"cause": ""})
    patient = {"age": 50, "dose": 5, "marker": 1, "stage": "early", "site": "b"}
    totals = []
    for _, own in marks[marks["kind"] != "risk"].groupby("cause", sort=False):
        own = own[~own["name"].str.contains("late")].assign(column=own["name"].str.extract(r"(\w+)")[0])
        chosen = own[own["label"] == own["column"].map(patient).astype(str)].drop_duplicates("column")
        assert len(chosen) == 4
        totals.append(chosen["points"].sum())
    if len(totals) == 1:
        line = marks[marks["name"] == "Risk by 1.5"]
        read = np.interp(totals[0], line["points"], line["label"].str.rstrip("%").astype(float) / 100)
    else:
        grid = study.table("nomogram_risks").query("model == 'clinical'")
        by_total = grid.groupby("points").apply(lambda own: np.interp(totals[1], own["competing_points"], own["risk"]))
        read = np.interp(totals[0], by_total.index, by_total)
    assert read == pytest.approx(model.predict_incidence([patient], [1.5]).item(), abs=0.01)
    dose = study.table("effects").query("model == 'clinical' and column == 'dose'")
    coefficient = model.summary().query("term == 'log(dose + 1)'")["coefficient"].iloc[0]
    np.testing.assert_allclose(dose["ratio"], ((dose["value"] + 1) / 5) ** coefficient)


def test_each_model_has_its_own_columns(study, cli):
    assert st.load_model(study.folder, model="added").inputs() == ["marker", "stage"]
    rows = predicted(cli, study.folder, "--model", "published", rows=PATIENTS[["marker"]])
    assert rows["risk"].is_monotonic_increasing
    assert study.means.loc["added", "c_index"] > study.means.loc["published", "c_index"]
    assert "Did you mean 'added'" in cli("export", study.folder, "--model", "adde", "--out", "shared")[2]


def test_predict_gives_intervals_and_medians_and_flags_an_undefined_term(study, cli):
    rows = pd.concat([PATIENTS, PATIENTS[:1].assign(dose=-1)])
    for _ in range(2):
        table = predicted(cli, study.folder, "--intervals", "--median", "--allow-shift", rows=rows)
    name = "incidence" if "incidence_1.5" in table else "survival"
    assert (table[f"{name}_low_1.5"] < table[f"{name}_1.5"])[:3].all()
    assert (table[f"{name}_1.5"] < table[f"{name}_high_1.5"])[:3].all()
    np.testing.assert_allclose(table["median"][:3], st.load_model(study.folder).predict_median(PATIENTS))
    assert table["problem"][3] == "the formula's log(dose + 1) has no value"
    assert table.iloc[3, 1:-2].isna().all()


def test_an_export_holds_no_row_and_replaces_only_an_export(study, cli):
    assert cli("export", study.folder, "--out", "shared")[0] == 0
    cohort = pd.read_csv(study.folder.parent / "cohort.csv")
    with np.load("shared/model/model.npz") as arrays:
        numbers = [arrays[name] for name in arrays if arrays[name].dtype.kind == "f"]
    # One vector for each event would give away who left between two of them.
    assert max(len(array) for array in numbers if array.ndim == 2) < 30
    assert not np.isin(cohort["marker"], np.concatenate([array.ravel() for array in numbers])).any()
    assert cli("export", study.folder, "--model", "km", "--out", "shared")[0] == 0
    assert [path.name for path in Path("shared").glob("[!.]*")] == ["model"]
    assert "already holds" in cli("export", study.folder, "--out", study.folder)[2]


def test_changed_data_and_a_model_that_holds_rows_are_refused(cli):
    cohort_table(80).to_csv("cohort.csv", index=False)
    st.run_study(
        "cohort.csv", "out", models="cox,svm", choose="svm", settings={"svm": {"params": {"kernel": "rbf"}}}, **QUICK
    )
    assert "could be read out of it" in cli("export", "out", "--out", "shared")[2]
    assert not Path("shared").exists()
    cohort_table(80, seed=1).to_csv("cohort.csv", index=False)
    assert "its files have changed" in cli("export", "out", "--model", "cox", "--out", "shared")[2]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "cox", "formula": "agee"}, "Did you mean 'age'"),
        ({"model": "cox", "formula": "log(marker)"}, "has no value"),
        ({"score": "marker", "features": ["age"]}, "Keep one"),
        ({"model": "cox", "features": ["time"]}, "'time'"),
    ],
)
def test_a_study_refuses_a_mistake_before_it_starts(settings, message):
    cohort_table(80).to_csv("cohort.csv", index=False)
    with pytest.raises(st.InputError, match=message):
        st.run_study("cohort.csv", "out", models="mine", settings={"mine": settings}, **QUICK)
    assert not Path("out").exists()
