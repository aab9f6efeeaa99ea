import numpy as np
import pandas as pd
import pytest

from survtrack import InputError, Outcome, make_model
from survtrack.explain.by_block import block_importances
from survtrack.storage import archive
from tests.blocks import block_cohort, joined

TABLES, Y = block_cohort(700, noise=1500)
X, BLOCKS = joined(TABLES)


def fitted(name, **params):
    return make_model(name, preparer__blocks=BLOCKS, random_state=0, **params).fit(X[:200], Y[:200])


def held_out(model):
    return model.score(X[200:], Y[200:])


@pytest.mark.parametrize("name", ["lasso", "ridge", "rsf", "auto"])
def test_a_small_block_is_not_drowned_by_a_large_one(name):
    clinical, alone = (held_out(fitted(name, preparer__columns=("clinical", *own))) for own in ([], ["protein"]))
    assert alone > clinical + 0.08
    assert held_out(fitted(name)) - clinical > 0.8 * (alone - clinical)


def test_one_strong_gene_in_the_large_block_is_still_found():
    table = X.assign(**{"rna:G7": np.round(150 * np.exp(0.25 * TABLES["protein"].sum(axis=1)))})
    table[list(BLOCKS["protein"])] = np.random.default_rng(1).normal(size=(700, 8))
    model = make_model("lasso", preparer__blocks=BLOCKS, random_state=0).fit(table[:200], Y[:200])
    assert pd.Series(model.model_.scaled_coef_, model.names_).abs().idxmax() == "rna:G7"


def test_block_factors_are_penalty_factors_for_each_column_of_a_block():
    by_block = fitted("elastic_net", penalty=0.2, block_factors={"rna": 3})
    by_column = fitted("elastic_net", penalty=0.2, penalty_factors=dict.fromkeys(BLOCKS["rna"], 3))
    assert by_block.coef_[2:].any()
    np.testing.assert_allclose(by_block.coef_, by_column.coef_)
    with pytest.raises(InputError, match="'rnaa', which is no block"):
        fitted("lasso", block_factors={"rnaa": 2})


def test_a_forest_seldom_splits_on_a_large_block_of_noise():
    def share_of_large_block(**params):
        trees = fitted("rsf", n_estimators=60, **params).model_.trees_
        return np.mean(trees.column[trees.skip > 0] >= 10)

    assert share_of_large_block(by_block=False) > 0.9
    assert share_of_large_block() < 0.2


@pytest.mark.parametrize(("selector", "most"), [("univariate", "top"), ("variance", "max_features")])
def test_a_screen_chooses_within_each_block(selector, most):
    names = fitted(f"{selector}+km", **{f"{selector}__{most}": 3}).kept_names_
    assert pd.Series(names).str.partition(":")[0].value_counts().to_dict() == {
        "protein": 3, "rna": 3, "age": 1, "weight": 1
    }  # fmt: skip


def test_a_network_of_symbols_links_the_genes_of_each_block(tmp_path):
    (tmp_path / "edges.csv").write_text("a,b\nG0,G1\nG0,G2\nG0,G3\n")
    model = fitted("hub_cox", network=str(tmp_path / "edges.csv"), penalty=0.5)
    features = model.prepare(X)
    factors = pd.Series(model.model._gene_factors(features, np.arange(200)), features.names[features.is_omics])
    assert [factors[list(own)].idxmin() for own in BLOCKS.values()] == ["protein:G0", "rna:G0"]


@pytest.mark.parametrize("name", ["univariate+lasso", "deep_forest"])
def test_a_model_of_blocks_is_stored(name, tmp_path):
    model = fitted(name, **({"levels": 2, "n_estimators": 10} if name == "deep_forest" else {}))
    (tmp_path / "model.npz").write_bytes(archive.to_bytes(model))
    np.testing.assert_array_equal(archive.load(tmp_path / "model.npz", type(model)).predict(X), model.predict(X))


def test_a_blocks_shap_value_is_its_part_of_a_linear_predictor():
    model = fitted("ridge", penalty=5.0)
    found = block_importances(model, X[200:260], Y[200:260], X[:100], shuffles=5, most_rows=60, seed=0)
    own = np.char.startswith(model.names_, "protein:")
    part = model.prepare(X).values[:, own] @ model.model_.scaled_coef_[own]
    assert found.loc["protein", "shap"] == pytest.approx(np.abs(part[200:260] - part[:100].mean()).mean())


@pytest.mark.parametrize("kind", ["intervals", "competing", "illness"])
def test_auto_takes_blocks_with_any_outcome(kind):
    y = Y[:100]
    seen = np.floor(2 * y.left) / 2, np.where(y.event, np.floor(2 * y.left) / 2 + 0.5, np.inf)
    y = {
        "intervals": Outcome.interval(*seen),
        "competing": Outcome.competing_risks(y.left, np.where(y.event, 1, np.arange(100) % 2 * 2)),
        "illness": Outcome.illness_death(*seen, seen[0] + 0.6, np.arange(100) % 2 == 0),
    }[kind]
    blocks = BLOCKS | {"rna": BLOCKS["rna"][:60]}
    table = X[["age", *blocks["protein"], *blocks["rna"]]]
    model = make_model("auto", preparer__blocks=blocks, cv_folds=2, random_state=0).fit(table[:100], y)
    assert model.score(table[200:], Y[200:]) > 0.64
