"""New rows meet the same checks through every interface."""

from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException

import survtrack as st
from survtrack.cohort.config import DataConfig
from survtrack.cohort.reading import read_cohort
from survtrack.compose.catalog import make_pipeline
from survtrack.compose.gate.allowances import Allowances
from survtrack.core.splits import k_fold
from survtrack.files.bundled import BUNDLED, bundled_table
from survtrack.study.results.saved_model import SavedModel
from survtrack.tracking.serving import save_mlflow_model
from tests.expression import expression_cohort

pytestmark = pytest.mark.usefixtures("bare_reports")

QUICK = {"trials": 0, "folds": 2, "jobs": 1, "tracking.enabled": False}
PATIENTS = bundled_table("gbsg2").astype({"horTh": str, "menostat": str, "tgrade": str})
PATIENTS["smoker"] = PATIENTS.index % 2
TRAINING, NEW = PATIENTS[:500], PATIENTS[500:].reset_index(drop=True)
COVARIATES = NEW.columns[3:]


class Interfaces:
    """Each gives survival at 365 days, NaN for a row with a problem, or raises InputError."""

    def __init__(self, folder, cli):
        self.folder, self.cli = folder, cli

    def command(self, name, table, *words, **allowed):
        genes = table.filter(regex=r"^G\d")
        table.drop(columns=genes.columns).to_csv("new.csv", index=False)
        if genes.shape[1]:
            genes.set_axis(table["id"]).to_csv("genes.csv")
            words += ("--omics", "genes.csv")
        flags = [f"--{key.replace('_', '-')}" for key in allowed]
        code, self.printed, errors = self.cli(name, self.folder, "new.csv", *words, *flags)
        if code:
            raise st.InputError(errors)

    def predict(self, table, **allowed):
        self.command("predict", table, "--times", 365, "--out", "predicted.csv", **allowed)
        return pd.read_csv("predicted.csv", dtype={"problem": str}).fillna({"problem": ""})

    def validate(self, table, **allowed):
        self.command("validate", table, "horizon=365", "tracking.enabled=false", "--out", "v", **allowed)
        return pd.read_parquet("v/predictions.parquet")

    def server(self, table, **allowed):
        try:
            return mlflow.pyfunc.load_model(self.folder / "served").predict(table, {"times": [365.0], **allowed})
        except MlflowException as error:
            raise st.InputError(str(error)) from None

    def loaded(self, table, **allowed):
        survival = st.load_model(self.folder, **allowed).predict_survival(table, [365])
        return pd.DataFrame({"survival_365": survival[:, 0]})

    def explain(self, table, **allowed):
        self.command("explain", table, "--subject", table["id"][0], "--out", "page.html", **allowed)


def finished(folder, **study):
    st.run_study(QUICK | study, folder / "out", progress=False)
    save_mlflow_model(SavedModel.load(folder / "out"), folder / "out/served")
    return folder / "out"


@pytest.fixture(scope="module")
def clinical_study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinical")
    TRAINING.to_csv(folder / "cohort.csv", index=False)
    return finished(folder, data={"table": folder / "cohort.csv"}, models="cox")


def with_genes(seed):
    genes, y = expression_cohort(150, 40, planted=3, seed=seed)
    ids = [f"s{seed}-{i}" for i in range(150)]
    return pd.DataFrame({"id": ids, "time": y.left * 300, "event": y.event * 1}).join(genes)


@pytest.fixture(scope="module")
def gene_study(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("genes"), with_genes(0)
    table.iloc[:, :3].to_csv(folder / "cohort.csv", index=False)
    table.drop(columns=["time", "event"]).to_csv(folder / "genes.csv", index=False)
    data = {"table": folder / "cohort.csv", "omics": folder / "genes.csv"}
    return finished(folder, data=data, models="ridge", analyses={"signature": False})


@pytest.fixture
def use(clinical_study, cli):
    return Interfaces(clinical_study, cli)


TABLES = ["predict", "validate", "server"]
ALL = [*TABLES, "loaded", "explain"]


@pytest.mark.parametrize("interface", ALL)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"age": NEW["age"] * 365.25}, "'age' is shifted.*--allow-shift"),
        ({"tsize": NEW["tsize"] / 10}, "'tsize' is shifted"),
        ({"smoker": NEW["smoker"] + 1}, "'smoker' is shifted"),
        ({"pnodes": np.nan}, "no value in column pnodes.*--fill-missing"),
        ({"horTh": NEW["horTh"].map({"yes": "Y", "no": "N"})}, "'horTh' holds N, Y.*recode"),
    ],
)
def test_a_faulty_column_refuses_the_table(use, interface, change, message):
    with pytest.raises(st.InputError, match=message):
        getattr(use, interface)(NEW.assign(**change))


FAULTY_ROWS = [
    ({"pnodes": 999}, "pnodes is 999"),
    ({"age": 20_000}, "age is 20000"),
    ({"tgrade": "IV"}, "tgrade is 'IV'"),
    (dict.fromkeys(COVARIATES), "9 of the model's 9 inputs are missing"),
    (dict.fromkeys(COVARIATES[:5]), "5 of the model's 9 inputs are missing"),
]


def with_first_row(cells):
    table = NEW.astype(dict.fromkeys(cells, object))
    table.loc[0, list(cells)] = list(cells.values())
    return table


@pytest.mark.parametrize("interface", TABLES)
@pytest.mark.parametrize(("cells", "problem"), FAULTY_ROWS)
def test_a_faulty_row_gets_no_number_and_changes_no_other(use, interface, cells, problem):
    answer = getattr(use, interface)(with_first_row(cells))
    assert problem in answer["problem"][0]
    assert answer.loc[0, ["risk", "survival_365"]].isna().all()
    assert (answer["problem"][1:] == "").all()
    np.testing.assert_allclose(answer["survival_365"][1:].astype(float), use.loaded(NEW)["survival_365"][1:])


@pytest.mark.parametrize("interface", ["loaded", "explain"])
@pytest.mark.parametrize(("cells", "problem"), FAULTY_ROWS)
def test_where_there_is_no_column_for_a_problem_it_is_raised(use, interface, cells, problem):
    with pytest.raises(st.InputError, match=problem):
        getattr(use, interface)(with_first_row(cells)[:1])


@pytest.mark.parametrize(
    ("change", "allowed"), [({"age": NEW["age"] + 45}, "allow_shift"), ({"estrec": np.nan}, "fill_missing")]
)
def test_the_remedy_gives_the_same_numbers_everywhere(use, change, allowed):
    table = NEW.assign(**change)
    y = st.Outcome.right_censored(TRAINING["time"], TRAINING["event"])
    expected = st.make_model("cox").fit(TRAINING[COVARIATES], y).predict_survival(table, [365])[:, 0]
    for interface in (*TABLES, "loaded"):
        np.testing.assert_allclose(getattr(use, interface)(table, **{allowed: True})["survival_365"], expected)
    use.explain(table, **{allowed: True})
    assert "Risk grade" in Path("page.html").read_text()


@pytest.mark.parametrize("interface", TABLES)
def test_what_was_imputed_is_counted(use, interface):
    table = NEW.assign(progrec=NEW["progrec"].mask(NEW.index % 5 < 3))
    assert getattr(use, interface)(table)["imputed"].tolist() == table["progrec"].isna().tolist()
    assert interface == "server" or "progrec 112 (60%)" in use.printed


def test_another_platform_is_refused_everywhere_and_standardised_alike(gene_study, cli):
    use, table = Interfaces(gene_study, cli), with_genes(1)
    other = table.assign(**table.iloc[:, 3:] * 1.5 + 4)
    for interface in ALL:
        with pytest.raises(st.InputError, match=r"another scale.*--standardise"):
            getattr(use, interface)(other)
    assert "the typical gene is" in use.server(other[:1])["problem"].item()
    standardised = use.validate(other, standardise=True)["survival_365"]
    assert np.abs(standardised - use.loaded(table)["survival_365"]).mean() < 0.06
    for interface in ("predict", "server", "loaded"):
        np.testing.assert_allclose(
            getattr(use, interface)(other, standardise=True)["survival_365"], standardised, atol=1e-5
        )
    use.explain(other, standardise=True)
    assert "standardised within this cohort" in use.printed


def test_a_studys_own_odd_subject_is_scored_but_not_explained(cli):
    with_first_row({"pnodes": 999}).to_csv("cohort.csv", index=False)
    result = st.run_study("cohort.csv", "out", models="cox", choose="cox", data={"keep": "pnodes"}, **QUICK)
    assert result.predictions.groupby("model")["risk"].count().tolist() == [len(NEW)] * 2
    assert "pnodes is 999" in cli("explain", "out", "--subject", NEW["id"][0])[2]
    assert cli("explain", "out", "--subject", NEW["id"][0], "--allow-shift")[0] == 0


def gate_of(training, outcome=PATIENTS, is_guessed=False, **allowed):
    y = st.Outcome.right_censored(outcome["time"], outcome["event"])[: len(training)]
    model = make_pipeline("cox").fit(training, y)
    if not is_guessed:
        model.learn_profile(training)
    return model.gate(None, Allowances(**allowed))


EVERYONE = PATIENTS[COVARIATES]
RECODED = EVERYONE.assign(tgrade=EVERYONE["tgrade"].replace({"II": "2", "III": "3"}))


def with_grades(*labels):
    return EVERYONE.assign(tgrade=[*labels, *EVERYONE["tgrade"][len(labels) :]])


def test_a_typo_in_training_leaves_the_check_of_labels_on():
    problems = gate_of(with_grades("IIII")).admit(with_grades("IV", "banana")).problems
    assert "tgrade is 'IV'" in problems[0]
    assert "tgrade is 'banana'" in problems[1]
    assert not any(problems[2:])


@pytest.mark.parametrize("rare", ["", "a", "abcd", "abcdefgh"])
def test_a_partly_recoded_column_is_refused_whatever_was_rare_in_training(rare):
    with pytest.raises(st.InputError, match=r"'tgrade' holds 2, 3.*605 of 686.*recode"):
        gate_of(with_grades(*rare)).admit(RECODED)
    admitted = gate_of(with_grades(*rare), allow_shift=True).admit(RECODED)
    assert admitted.is_usable.sum() == (81 if len(rare) < 2 else 686)


def test_where_rare_labels_are_ordinary_a_new_one_is_counted():
    admitted = gate_of(with_grades(*"abcd")[:100]).admit(with_grades("IV")[:20])
    assert admitted.is_usable.all()
    assert admitted.imputed.tolist() == [1] + [0] * 19
    assert "count as missing: tgrade 1" in admitted.notes[-1]


@pytest.mark.parametrize("is_guessed", [False, True])
@pytest.mark.parametrize("code", [999, -999])
def test_a_code_in_one_gene_of_the_model_gets_no_number(gene_study, code, is_guessed):
    model = st.load_model(gene_study)
    if is_guessed:
        model.profile_ = None
    gene = model.inputs()[0]
    table = with_genes(1)
    table.loc[0, gene] = code
    problems = model.gate(None, Allowances()).admit(table).problems
    assert problems.tolist() == [f"{gene} is {code}, far outside training"] + [""] * 149
    standardised = model.gate(None, Allowances(standardise=True)).admit(table)
    assert np.flatnonzero(~standardised.is_usable).tolist() == [0]


@pytest.mark.parametrize(("name", "code"), [("age", -9), ("tsize", -9), ("pnodes", -1), ("progrec", -1)])
def test_a_negative_code_gets_no_number(name, code):
    assert f"{name} is {code}" in gate_of(EVERYONE).admit(EVERYONE[:1].assign(**{name: code})).problems[0]


@pytest.mark.parametrize("n", [15, 40, 300])
def test_a_logarithm_that_happened_to_be_positive_may_go_below_zero(n):
    values = np.random.default_rng(0).normal(size=n)
    gate = gate_of(pd.DataFrame({"marker": values - values.min() + 0.05}))
    assert gate.admit(pd.DataFrame({"marker": [-0.3]})).is_usable.all()


@pytest.mark.parametrize(
    "change",
    [
        {"progrec": -99},
        {"tsize": 0},
        {"pnodes": 0},
        {"tsize": EVERYONE["tsize"] / 10},
        {"tsize": (EVERYONE["tsize"] / 10).round()},
        {"age": EVERYONE["age"] * 12},
        {"progrec": EVERYONE["progrec"] / 10},
        {"progrec": (EVERYONE["progrec"] / 10).round()},
        {"progrec": np.log1p(EVERYONE["progrec"])},
        {"estrec": EVERYONE["estrec"] * 12},
    ],
)
def test_a_placeholder_or_another_unit_is_refused(change):
    with pytest.raises(st.InputError, match=f"'{next(iter(change))}' is shifted"):
        gate_of(EVERYONE).admit(EVERYONE.assign(**change))


@pytest.mark.parametrize("factor", [12, 365, 1 / 12, 1 / 365])
def test_another_unit_of_a_duration_is_refused(factor):
    training, new = np.random.default_rng(0).exponential(30, (2, 300, 1))
    with pytest.raises(st.InputError, match="is shifted"):
        gate_of(pd.DataFrame(training, columns=["duration"])).admit(new * factor)


@pytest.mark.parametrize("is_guessed", [False, True])
@pytest.mark.parametrize("subgroup", ["estrec < 10", "progrec < 20", "progrec < 10", "pnodes >= 15", "tsize >= 60"])
def test_a_subgroup_passes_with_a_note_and_its_rows_are_still_checked(subgroup, is_guessed):
    table = EVERYONE.query(subgroup).reset_index(drop=True)
    table.loc[0, "age"] = 999
    admitted = gate_of(EVERYONE, is_guessed=is_guessed).admit(table)
    assert np.flatnonzero(~admitted.is_usable).tolist() == [0]
    assert "taken as a subgroup" in admitted.notes[0]


def test_a_model_without_a_profile_flags_only_rows_with_no_input():
    gate = gate_of(EVERYONE, is_guessed=True)
    table = EVERYONE[:30].assign(**dict.fromkeys(COVARIATES[:7], np.nan))
    table.loc[0] = np.nan
    assert gate.admit(table).problems.tolist() == ["9 of the model's 9 inputs are missing"] + [""] * 29
    with pytest.raises(st.InputError, match="'tsize' is shifted"):
        gate.admit(EVERYONE.assign(tsize=EVERYONE["tsize"] / 10))


@pytest.mark.parametrize(("faulty", "code"), [(1, 0), (2, 0), (3, 1), (4, 1)])
def test_predict_fails_when_most_rows_get_no_number_and_gives_the_remedy_that_helps(clinical_study, cli, faulty, code):
    table = NEW[:4].astype(dict.fromkeys(COVARIATES, object))
    table.loc[: faulty - 1, COVARIATES[:6]] = None
    table.to_csv("new.csv", index=False)
    found, printed, errors = cli("predict", clinical_study, "new.csv", "--times", 365, "--out", "predicted.csv")
    assert found == code
    assert (f"{faulty} of 4 rows got no prediction" in errors) == bool(code)
    assert pd.read_csv("predicted.csv")["risk"].isna().sum() == faulty
    assert "Supply more of the values" in printed
    assert "--allow-shift" not in printed


def flagged_share(cohort):
    flagged = 0
    for split in k_fold(cohort.outcome, cohort.groups, 5, seed=0):
        training = cohort.features.iloc[split.train]
        model = make_pipeline("rsf").set_params(n_estimators=20, preparer__omics=cohort.omics, random_state=0)
        model.fit(training, cohort.outcome[split.train], cohort.groups_of(split.train)).learn_profile(training)
        flagged += (~model.gate(None, Allowances()).admit(cohort.features.iloc[split.test]).is_usable).sum()
    return flagged / len(cohort)


@pytest.mark.parametrize("name", BUNDLED)
def test_ordinary_patients_of_the_bundled_cohorts_pass(name):
    assert flagged_share(read_cohort(DataConfig(table=name))) < 0.01


def test_ordinary_patients_of_real_cohorts_pass(real_data):
    shares = {}
    for table in sorted(real_data.glob("cohorts/*/clinical.csv")):
        matrix = table.with_name("expression.csv.gz")
        config = DataConfig(table=str(table), omics=str(matrix) if matrix.exists() else None)
        shares[table.parent.name] = flagged_share(read_cohort(config))
    for pattern in ("cbioportal/paad_tcga/*patient*", "xena/KIRC*clinical*", "gdc/*/clinical.tsv", "cgga/*"):
        (table,) = real_data.glob(f"as_downloaded/{pattern}")
        shares[pattern] = flagged_share(read_cohort(DataConfig(table=str(table))))
    assert {name: share for name, share in shares.items() if share >= 0.01} == {}
