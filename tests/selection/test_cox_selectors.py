import numpy as np
import pytest

from survtrack import Outcome, make_model
from survtrack.core.splits import holdout
from survtrack.models.cox.breslow import RiskSets
from survtrack.models.cox.path import Design, Path, penalty_grid
from survtrack.models.cox.univariate import univariate_cox
from tests.expression import expression_cohort, gene_model
from tests.helpers import reference_json, reference_table, simulate

ROWS = reference_table("cox_input.csv")
X = ROWS.filter(like="x")


def test_univariate_fits_equal_coxph():
    fits = univariate_cox(X.to_numpy(), Outcome.right_censored(ROWS["time"], ROWS["event"]), np.ones(80))
    r = reference_table("coxph_univariate_efron.csv")
    np.testing.assert_allclose([fits.coef, fits.standard_error, fits.p_value], r[["beta", "se", "p_wald"]].T, atol=1e-8)


def test_univariate_fits_equal_cox_with_weights_and_entry():
    r = reference_json("survival.json")
    y, weights = Outcome.right_censored(ROWS["time"], ROWS["event"], r["entry"]), np.array(r["weight"], float)
    models = [make_model("cox").fit(X[[name]], y, sample_weight=weights) for name in X]
    expected = [(model.coef_)[0] for model in models]
    np.testing.assert_allclose(univariate_cox(X.to_numpy(), y, weights).coef, expected, atol=1e-8)


def test_constant_separating_and_wild_columns_get_finite_p_values():
    y = simulate(100)[1]
    x = np.column_stack((np.ones(100), ~y.event, -y.left, np.append(36893.0, y.left[1:])))
    p = univariate_cox(x, y, np.ones(100)).p_value
    assert p[0] == 1
    assert ((p >= 0) & (p <= 1)).all()


def test_univariate_keeps_planted_genes_and_one_in_twenty_of_the_rest():
    genes, y = expression_cohort(200, 3000, planted=3)
    kept = make_model("univariate+km").fit(genes, y).kept_names_
    assert {"G0", "G1", "G2"} <= set(kept)
    assert len(kept) == pytest.approx(153, abs=40)
    assert make_model("univariate+km", univariate__top=3).fit(genes, y).kept_names_.tolist() == ["G0", "G1", "G2"]


def test_the_penalty_is_chosen_with_the_selector_refitted_so_noise_earns_no_confidence():
    """Cross-validating on genes that were screened with all outcomes promises large hazard ratios."""
    spreads = []
    for seed in range(5):
        genes, y = expression_cohort(100, 1500, seed=seed)
        model = gene_model("univariate+ridge", genes).fit(genes, y)
        leaky = make_model("ridge").fit(genes[model.kept_names_], y)
        new = expression_cohort(100, 1500, seed=99)[0]
        spreads.append([model.predict(new).std(), leaky.predict(new).std()])
    honest, leaked = np.median(spreads, axis=0)
    assert honest < 0.15 < 0.5 < leaked


def test_stability_finds_planted_genes_and_passes_clinical_columns_on():
    genes, y = expression_cohort(200, 500, planted=3)
    table = genes.assign(age=np.random.default_rng(0).normal(size=200))
    model = gene_model("stability+cox", table).fit(table, y)
    assert {"G0", "G1", "G2", "age"} <= set(model.kept_names_)
    assert len(model.kept_names_) <= 6
    selector = model.selectors_["stability"]
    assert (selector.scores_.sum(), selector.expected_false_) == pytest.approx((10, 1))


def test_stability_counts_the_first_to_enter_a_fine_path():
    genes, y = expression_cohort(80, 60, planted=2)
    model = gene_model("stability+km", genes, stability__q=5, stability__n_subsamples=1).fit(genes, y)
    design = Design.of(model.prepare(genes).values, np.ones(80), np.ones(60), 1.0)
    path, entered = Path(design, RiskSets.of(y, 1.0 - holdout(y, None, 0.5, 0).is_test)), {}
    for penalty in penalty_grid(path.largest_penalty, 0.2, 1000):
        path.advance(np.array([penalty]), 1e-8)
        entered |= dict.fromkeys(np.flatnonzero(path.coefficients))
    assert set(np.flatnonzero(model.selectors_["stability"].scores_)) == set(list(entered)[:5])


def test_false_picks_stay_within_their_bound_on_noise():
    picks = [gene_model("stability+km", genes).fit(genes, y).kept_ for genes, y in map(noise, range(8))]
    assert np.mean(list(map(len, picks))) <= 1


def noise(seed):
    return expression_cohort(80, 300, seed=seed)
