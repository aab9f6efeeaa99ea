from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

from survtrack import load_model, run_study
from tests.expression import expression_cohort

pytestmark = pytest.mark.usefixtures("bare_reports")

QUIET = "tracking.enabled=false"


def cohort(seed):
    genes, y = expression_cohort(200, 60, planted=3, seed=seed)
    rng = np.random.default_rng(seed)
    ids = [f"s{seed}-{i}" for i in range(200)]
    clinical = {"id": ids, "time": y.left * 300, "event": y.event * 1, "age": rng.normal(60, 9, 200)}
    return pd.DataFrame(clinical).assign(arm=rng.choice(["drug", "placebo"], 200)), genes.set_axis(
        pd.Index(ids, name="id")
    )


CLINICAL, GENES = cohort(1)


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("validate")
    clinical, genes = cohort(0)
    clinical.to_csv(folder / "clinical.csv", index=False)
    genes.to_csv(folder / "genes.csv")
    data = {"table": folder / "clinical.csv", "omics": folder / "genes.csv", "time_unit": "days"}
    study = {"data": data, "models": ["lasso"], "holdout": 0.3, "trials": 0, "analyses.signature.random_sets": 0}
    return run_study(study | {"tracking.enabled": False}, folder / "out", progress=False).folder / "models/signature"


@pytest.fixture
def validate(frozen, cli):
    def run(*options, clinical=CLINICAL, genes=GENES, out="v", tracking=QUIET):
        clinical.to_csv("clinical.csv", index=False)
        genes.to_csv("genes.csv")
        code, printed, errors = cli(
            "validate", frozen, "clinical.csv", "--omics", "genes.csv", "--out", out, tracking, *options
        )
        return pd.read_csv(f"{out}/scores.csv", index_col="metric")["value"] if code == 0 else None, printed + errors

    return run


def test_scores_are_those_of_the_frozen_model_and_reach_mlflow(validate, frozen):
    from mlflow import MlflowClient

    scores, printed = validate(tracking="tracking.experiment=checks")
    model = load_model(frozen)
    risk, y = model.predict(CLINICAL.join(GENES, on="id")), Surv.from_dataframe("event", "time", CLINICAL)
    assert scores["c_index"] == pytest.approx(concordance_index_censored(y["event"], y["time"], risk)[0], abs=1e-4)
    horizon = yaml.safe_load(Path("v/validation.yaml").read_text())["horizon"]
    cut = Surv.from_arrays(y["event"] & (y["time"] <= horizon), np.minimum(y["time"], horizon))
    slope = CoxPHSurvivalAnalysis().fit(risk[:, None], cut).coef_[0]
    assert scores["calibration_slope"] == pytest.approx(slope, abs=1e-4)
    assert 0 < scores["ici"] < 0.1
    assert "Integrated calibration index" in printed
    assert scores["ibs"] < scores["km_ibs"] - 0.03
    assert "better than chance" in printed
    np.testing.assert_array_equal(pd.read_parquet("v/predictions.parquet")["is_high_risk"], risk > model.median_risk_)
    assert "s1-" not in Path("v/report.html").read_text()
    client = MlflowClient(f"sqlite:///{Path('mlflow.db').resolve()}")
    (run,) = client.search_runs([client.get_experiment_by_name("checks").experiment_id])
    assert run.data.metrics["ibs"] == pytest.approx(scores["ibs"])
    assert "predictions.parquet" not in [entry.path for entry in client.list_artifacts(run.info.run_id)]


def test_outcomes_change_no_prediction(validate):
    validate("--standardise")
    scores, _ = validate(
        "--standardise",
        clinical=CLINICAL.assign(**{name: CLINICAL[name].to_numpy()[::-1] for name in ("time", "event")}),
        out="w",
    )
    pd.testing.assert_frame_equal(*(pd.read_parquet(f"{out}/predictions.parquet") for out in "vw"))
    assert scores["c_index"] < 0.6


def test_another_unit_is_converted_or_refused(validate):
    months = CLINICAL.assign(time=CLINICAL["time"] / (365.25 / 12))
    np.testing.assert_allclose(validate("--time-unit", "months", clinical=months, out="w")[0], validate()[0], atol=1e-6)
    assert "units of time may differ. Give --time-unit" in validate(clinical=months, out="x")[1]


@pytest.mark.parametrize("platform", [GENES + 4, GENES * 0.2 + 0.8 * GENES.mean(), (100 * 2**GENES).round()])
def test_another_platform_is_refused_until_it_is_standardised(validate, platform):
    scores, printed = validate(genes=platform)
    assert scores is None
    assert "another scale" in printed
    assert "--standardise" in printed
    scores, printed = validate("--standardise", genes=platform)
    assert scores["c_index"] > 0.74
    assert 0.7 < scores["calibration_slope"] < 1.6
    assert "standardised within this cohort" in printed


def test_only_the_signatures_own_genes_are_needed(validate, frozen):
    needed = GENES.columns.intersection(load_model(frozen).preparer_.needed_)
    assert len(needed) < 30
    whole = validate()[0]
    np.testing.assert_allclose(validate(genes=GENES[needed], out="w")[0], whole)
    assert "lacks column G1" in validate(genes=GENES.drop(columns="G1"), out="x")[1]
    scores, printed = validate("--fill-missing", genes=GENES.drop(columns="G1"), out="x")
    assert scores["c_index"] < whole["c_index"] - 0.02
    assert "only a part of the model" in printed


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"arm": ["A", "B"] * 100}, "'arm' holds A, B.*share no level"),
        ({"age": CLINICAL["age"] * 365}, "'age'.*its unit"),
    ],
)
def test_clinical_columns_that_do_not_carry_over_are_named(validate, change, message):
    scores, printed = validate(clinical=CLINICAL.assign(**change))
    assert scores is None
    assert pd.Series(printed).str.contains(message).all()


def test_training_subjects_are_noticed_and_other_results_are_not_overwritten(validate):
    clinical, genes = cohort(0)
    assert "150 ids were also in training" in validate(clinical=clinical[:150], genes=genes)[1]
    assert "another model or cohort" in validate()[1]


def test_the_training_cohort_is_recognised_even_without_its_unit(validate):
    clinical, genes = cohort(0)
    assert "This is the cohort that the model was trained on" in validate(clinical=clinical, genes=genes)[1]
