from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survtrack as st
from survtrack.metrics.concordance import concordance
from tests.blocks import block_cohort, joined, write_files

QUICK = {"trials": 0, "jobs": 1, "tracking": {"enabled": False}}
GENES = [f"ENSG{number:011d}" for number in range(60)]


def cohort(seed, version=1, n=160):
    """A quarter lack the proteins, and a tenth the RNA."""
    tables, y = block_cohort(n, 60, seed)
    rna = tables["rna"].set_axis([f"{gene}.{version}" for gene in GENES], axis=1)
    return tables | {"protein": tables["protein"][n // 4 :], "rna": rna[: -n // 10]}, y


def words(data, without=None):
    return [data["table"], *(f"--omics={name}={path}" for name, path in data["omics"].items() if name != without)]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blocks")
    data = write_files(*cohort(0), folder)
    (folder / "sets.gmt").write_text("first\tabout\tG0\tG1\tG2\tG3\tG4\n")
    analyses = {"enrichment": {"gene_sets": str(folder / "sets.gmt")}, "gene_network": {"block": "protein"}}
    settings = {"data": {"omics": data["omics"]}, "models": "ridge,lasso", "choose": "ridge", "folds": 3}
    analyses |= {"blocks": {"models": "ridge"}, "signature": {"random_sets": 5, "model": "lasso"}}
    result = st.run_study(data["table"], folder / "out", analyses=analyses, **settings, **QUICK)
    assert not result.failures
    return result


def test_the_report_says_what_each_block_adds(study):
    gains = study.table("block_gains").query("metric == 'c_index'").set_index("block")
    assert gains["subjects"].to_dict() == {"protein": 120, "rna": 144, "all blocks": 160}
    assert gains.loc["protein", "low"] > 0
    assert gains.loc["rna", "low"] <= 0
    assert gains.loc["all blocks", ["without", "difference"]].sum() == pytest.approx(
        study.means.loc["ridge", "c_index"]
    )
    assert gains["without"].iloc[0] == pytest.approx(study.means.loc["cox", "c_index"], abs=0.02)
    pooled = study.table("block_importances").set_index("block")
    assert pooled[["permutation", "shap"]].idxmax().tolist() == ["protein", "protein"]
    assert "What each block adds" in (study.folder / "report.html").read_text()


def test_gene_lists_name_their_block(study):
    signature = study.table("signature").set_index("feature")
    assert signature.loc[["age", "protein:G0"], "block"].tolist() == ["clinical", "protein"]
    assert set(study.table("enrichment")[["block", "measured"]].itertuples(index=False)) == {("protein", 8)}
    assert study.table("gene_network_nodes")["gene"].str.startswith("protein:").all()
    assert {"omics.protein", "omics.rna"} <= study.manifest.cohort.file_sha256.keys()


def test_new_subjects_may_lack_a_block_and_have_other_ensembl_versions(study, cli):
    code, out, _ = cli("predict", study.folder, *words(write_files(*cohort(1, 9), Path())), "--times=1", "--out=p.csv")
    predicted = pd.read_csv("p.csv")
    assert code == 0 and "protein 40, rna 16" in out
    tables, y = cohort(1)
    np.testing.assert_allclose(predicted["risk"], st.load_model(study.folder).predict(joined(tables)[0]), atol=1e-5)
    assert concordance(y[40:], predicted["risk"].to_numpy()[40:]) > 0.68


def test_one_subject_who_is_not_in_a_matrix_gets_the_risk_that_they_get_among_others(study, cli):
    data = write_files(*cohort(1), Path())
    cli("predict", study.folder, *words(data), "--times=1", "--out=all.csv")
    pd.read_csv("clinical.csv")[:1].to_csv("clinical.csv", index=False)
    assert cli("predict", study.folder, *words(data), "--times=1", "--out=one.csv")[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv("one.csv"), pd.read_csv("all.csv")[:1], check_dtype=False)


@pytest.mark.parametrize("block", ["rna", "protein"])
def test_a_forgotten_block_is_refused_by_name_unless_it_is_allowed(study, cli, block):
    command = "validate", study.folder, *words(write_files(*cohort(1), Path()), block), "tracking.enabled=false"
    code, _, errors = cli(*command, "--out=v")
    assert code and f"(block {block})" in errors and "--fill-missing" in errors
    assert cli(*command, "--out=v", "--fill-missing")[0] == 0


def test_a_small_block_on_another_scale_is_noticed_and_can_be_standardised(study, cli):
    tables, y = cohort(1)
    data = write_files(tables | {"protein": 2 * tables["protein"] + 6}, y, Path())
    command = "predict", study.folder, *words(data), "--times=1", "--out=p.csv"
    assert "The omics in block protein are on another scale" in cli(*command)[2]
    assert cli(*command, "--standardise")[0] == 0
    on_own_scale = st.load_model(study.folder).predict(joined(tables)[0])
    assert np.corrcoef(pd.read_csv("p.csv")["risk"], on_own_scale)[0, 1] > 0.97


@pytest.mark.parametrize(("option", "message"), [("rna.csv", "--omics rna=FILE"), ("rnaa=rna.csv", "mean 'rna'")])
def test_blocks_must_be_named_as_in_training(study, cli, option, message):
    write_files(*cohort(1), Path())
    assert message in cli("predict", study.folder, "clinical.csv", "--omics", option, "--times=1", "--out=p.csv")[2]


@pytest.mark.parametrize("data", [{"features": "omics"}, {"weight": "weight"}, {"censored": "0", "event_value": "1"}])
def test_no_block_of_noise_is_called_better(data):
    tables, y = block_cohort(90, 20)
    files = write_files(tables, y[::-1], Path())
    if "censored" in data:
        table = pd.read_csv("clinical.csv")
        table.assign(event=table["event"] * (1 + (table.index % 3 == 0))).to_csv("clinical.csv", index=False)
    analyses = {"blocks": {"shuffles": 2}, "signature": False}
    data = data | {"omics": files["omics"]}
    result = st.run_study(files["table"], "out", data=data, models="lasso", folds=3, analyses=analyses, **QUICK)
    assert not result.failures
    assert "no block is clearly better" in (result.folder / "report.html").read_text()


def test_five_real_blocks_go_through_a_study_predict_and_explain(real_data, cli):
    folder = real_data / "multi_omics" / "tcga_acc"
    names = "rna", "copy_number", "protein", "mutations", "mirna"
    data = words({"table": folder / "clinical.csv", "omics": {name: folder / f"{name}.csv" for name in names}})
    small = "--models=ridge", "--choose=ridge", "--folds=2", "--jobs=1", "tracking.enabled=false"
    code, out, _ = cli("run", *data, *small, "--out=acc")
    assert code == 0 and "92 subjects" in out and "mutations 0 of 97" in out
    assert "Wrote 92 predictions" in cli("predict", "acc", *data, "--times=365", "--out=p.csv")[1]
    assert cli("explain", "acc", "--subject=TCGA-OR-A5J1")[0] == cli("explain", "acc")[0] == 0
    assert pd.read_csv("acc/explanations/ridge/block_importances.csv")["block"].tolist() == ["clinical", *names]


def test_a_model_that_names_its_columns_runs_beside_blocks(tmp_path):
    data = write_files(*cohort(0), tmp_path)
    column = pd.read_csv(data["table"]).drop(columns=["id", "time", "event"]).select_dtypes("number").columns[0]
    settings = {"models": {"own": {"model": "cox", "formula": column}}, "data": {"omics": data["omics"]}, "folds": 2}
    assert not st.run_study(data["table"], "out", **settings, **QUICK).failures
