from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from survtrack import InputError, load_model, run_study
from survtrack.analyses.genes.signature.figures import intersections
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from tests.expression import as_cohort, expression_cohort
from tests.helpers import simulate

PLAIN = {"holdout": 0.3, "jobs": 1, "trials": 0, "tracking.enabled": False, "analyses.permutation_importance": False}
GENES, Y = expression_cohort(160, 120, planted=3)
TABLE = GENES.join(simulate(160)[0][["stage", "age"]])


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signatures")
    sets = {"<planted>": range(5), "other": range(20, 60), "rest": range(2, 100)}
    lines = ["\t".join([name, "", *(f"G{j}" for j in genes)]) for name, genes in sets.items()]
    (folder / "sets.gmt").write_text("\n".join(lines))
    study = PLAIN | {
        "models": ["lasso", "univariate+vimp+ridge", "stability+km"],
        "repeats": 3,
        "settings": {"univariate+vimp+ridge": {"params": {"vimp__n_estimators": 50}}},
        "analyses": {
            "enrichment": {"gene_sets": str(folder / "sets.gmt")},
            "signature": {"random_sets": 30, "model": "lasso"},
            "vimp_threshold": True,
        },
    }
    found = run_study(study, folder / "out", cohort=as_cohort(TABLE, Y), progress=False)
    assert not found.failures
    return found


@pytest.mark.parametrize("name", ["signature", "consensus"])
def test_the_csv_alone_gives_the_models_index_groups_and_survival(result, name):
    formula = pd.read_csv(result.folder / f"tables/{name}.csv").set_index("feature")
    new = pd.concat([TABLE[:40], TABLE[:1].assign(G0=1e4, G1=np.nan, age=np.nan)], ignore_index=True)
    values = pd.get_dummies(new, prefix_sep="=", dtype=float)[formula.index].fillna(formula["if_missing"])
    index = (values.clip(formula["low"], formula["high"], axis=1) - formula["centre"]) @ formula["coefficient"]
    model = load_model(result.folder / "models" / name, allow_shift=True)
    np.testing.assert_allclose(index, model.predict(new), atol=1e-10)
    assert (model.predict(TABLE) > formula["high_risk_above"].iloc[0] + 1e-12).sum() == 80
    baseline = pd.read_csv(result.folder / f"tables/{name}_baseline.csv")
    by_hand = baseline["baseline_survival"].to_numpy() ** np.exp(index.to_numpy()[:, None])
    np.testing.assert_allclose(by_hand, model.predict_survival(new, baseline["time"]), atol=1e-10)
    assert set(formula.index[:3]) == {"G0", "G1", "G2"}
    assert (formula["selection_frequency"][:3] == 1).all()


def test_overlap_and_consensus_follow_from_the_splits_lists(result):
    kept = result.table("coefficients").query("is_candidate and repeat >= 0 and model != 'cox'")
    lists = kept.groupby(["model", "repeat"])["feature"].agg(set)
    for row in result.table("signature_overlap").itertuples():
        one, other = lists[row.model, row.repeat], lists[row.other, row.repeat]
        assert row.jaccard == len(one & other) / len(one | other)
        counts = [[len(one & other), len(one - other)], [len(other - one), 120 - len(one | other)]]
        assert row.fisher_p == pytest.approx(stats.fisher_exact(counts, "greater").pvalue)
    times = pd.crosstab(kept["feature"], kept["model"])
    assert set(result.table("consensus").query("is_selected")["feature"]) == set(times.index[times.min(axis=1) >= 2])


def test_planted_genes_part_the_risk_groups_beat_random_sets_and_are_enriched(result):
    curves = result.table("risk_groups").query("model == 'lasso'").dropna().groupby("group")
    assert curves["survival"].min()["High risk"] < curves["survival"].min()["Low risk"] - 0.2
    assert curves["log_rank_p"].first().max() < 1e-4
    own, *random = result.table("random_sets")["c_index"]
    assert own > max(random)
    assert np.median(random) == pytest.approx(0.5, abs=0.06)
    leading = result.table("enrichment").groupby("gene_list").first()
    assert leading["gene_set"].to_dict() == dict.fromkeys(["consensus", "most stable", "signature"], "<planted>")
    assert leading.loc["consensus", "adjusted_p"] < 0.01


def test_the_threshold_plot_meets_the_studys_own_scores_at_the_threshold_in_use(result):
    plotted = result.table("vimp_threshold")
    scores = result.scores.query("model == 'univariate+vimp+ridge' and metric == 'c_index'")
    np.testing.assert_allclose(plotted.query("threshold == 0.0003")["c_index"], scores["value"])
    assert plotted.groupby("threshold")["kept"].mean().is_monotonic_decreasing


def test_the_report_has_every_section(result):
    page = (result.folder / "report.html").read_text()
    for title in ("Signature", "Signature stability", "Forest importance threshold", "Enrichment"):
        assert f"<h2>{title}</h2>" in page


def test_upset_counts_are_exclusive():
    found = intersections({"a": {*"wxyz"}, "b": {*"xyzv"}, "c": {*"z"}})
    assert found[:2] == [((True, True, False), 2), ((True, True, True), 1)]
    assert sum(count for _, count in found) == 5


def test_on_noise_every_pairing_and_the_corrected_winner_score_a_half():
    forests = {"vimp": {"vimp__n_estimators": 30}, "boruta": {"boruta__n_estimators": 20, "boruta__max_rounds": 14}}
    settings = {
        f"{selector}+{model}": {"params": forests.get(selector, {}) | {"cv_folds": 3}}
        for selector in ("univariate", "vimp", "boruta", "stability")
        for model in ("lasso", "ridge")
    }
    models = [*settings, "elastic_net", "hub_cox", "orphan_cox", "univariate+cox"]
    study = PLAIN | {"models": models, "settings": settings, "holdout": None, "folds": 3}
    study |= {"analyses.signature": False, "analyses.optimism.resamples": 60}
    results = [
        run_study(study, f"n{seed}", cohort=as_cohort(*expression_cohort(200, 150, seed=seed))) for seed in (1, 2)
    ]
    # The standard error of a mean over two such cohorts is about 0.025.
    assert (sum(result.means["c_index"] for result in results) / 2).between(0.43, 0.57).all()
    best = pd.concat([result.table("optimism").query("chosen_by == 'c_index'") for result in results])
    assert best["apparent"].tolist() == pytest.approx([result.means["c_index"].max() for result in results])
    assert best["corrected"].mean() < best["apparent"].mean()
    assert best["corrected"].mean() == pytest.approx(0.5, abs=0.06)


def test_a_study_in_which_nothing_is_kept_says_so():
    study = PLAIN | {"models": ["lasso"], "settings.lasso.params.penalty": 9}
    result = run_study(study, "out", cohort=as_cohort(GENES, Y))
    assert result.table("signature_models").loc[0, ["empty_share", "c_index"]].tolist() == [1, 0.5]
    assert any("no signature" in note for note in result.notes)
    assert not result.failures


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"settings.hub_cox.params.network": "other.csv"}, "No edge"),
        ({"analyses.enrichment.gene_sets": "other.gmt"}, "No gene"),
        ({"analyses.signature.model": "hubcox"}, "Did you mean 'hub_cox'"),
    ],
)
def test_mistakes_are_refused_before_anything_is_fitted(overrides, message):
    Path("other.csv").write_text("a,b\nTP53,MDM2\n")
    Path("other.gmt").write_text("set\t\tTP53\n")
    with pytest.raises(InputError, match=message):
        run_study(PLAIN | {"models": ["hub_cox"]} | overrides, "out", cohort=as_cohort(GENES, Y))
    assert not Path("out").exists()


def test_the_shipped_study_has_thirteen_gene_models_beside_its_baselines():
    plan = make_plan(load_config("signatures"))
    columns = [candidate.pipeline.preparer.columns for candidate in plan.candidates]
    assert (columns, len(plan.splits)) == (["all", "clinical", *["omics"] * 13], 10)
