import numpy as np
import pandas as pd
import pytest

from survtrack import InputError, Outcome, kaplan_meier, make_model
from survtrack.core.splits import k_fold
from survtrack.models.cox.breslow import RiskSets
from survtrack.models.cox.path import FINAL_TOLERANCE, Design, Path, penalty_grid
from tests.expression import expression_cohort, gene_model
from tests.helpers import reference_table, simulate

ROWS = reference_table("cox_input.csv")
X, Y = ROWS.filter(like="x"), Outcome.right_censored(ROWS["time"], ROWS["event"])
FACTORS = reference_table("glmnet_penalty_factors.csv").set_index("feature")["penalty_factor"]


@pytest.mark.parametrize("r", reference_table("glmnet_cox_breslow.csv").to_dict("records"))
def test_coefficients_equal_glmnets(r):
    if r["standardize"]:
        factors = FACTORS.to_dict() if r["use_penalty_factor"] else None
        model = make_model("elastic_net", l1_ratio=r["alpha"], penalty=r["lambda"], penalty_factors=factors).fit(X, Y)
        found = model.coef_
    else:
        factors = FACTORS.to_numpy(float) if r["use_penalty_factor"] else np.ones(12)
        design = Design.of(X.to_numpy(), np.ones(80), factors, r["alpha"], standardise=False)
        path = Path(design, RiskSets.of(Y, np.ones(80)))
        path.advance(np.array([r["lambda"]]), FINAL_TOLERANCE)
        found = path.coefficients
    np.testing.assert_allclose(found, [r[name] for name in X], atol=1e-8)


def naive_gradient(x, y, weights, coef):
    risk = weights * np.exp(x @ coef)
    total = np.zeros(x.shape[1])
    for i in np.flatnonzero(y.event & (weights > 0)):
        at_risk = (y.left >= y.left[i]) & (y.at_risk_after < y.left[i])
        total += weights[i] * (x[i] - np.average(x[at_risk], axis=0, weights=risk[at_risk]))
    return total / weights.sum()


@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0.1, 0])
@pytest.mark.parametrize("seed", range(15))
def test_solutions_are_optimal_with_ties_weights_entry_and_twin_columns(l1_ratio, seed):
    rng = np.random.default_rng(seed)
    n, p = (rng.integers(30, 70), rng.choice([3, 20, 150])) if seed < 12 else (130, 80)
    x = rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) * (seed % 3)
    x[:, 2] = x[:, 1]
    times = np.ceil(8 * rng.exponential(np.exp(-x[:, 1] / 2)))
    y = Outcome.right_censored(times, rng.random(n) < 0.8, times * rng.random(n) * 0.6 if seed % 2 else None)
    weights, factors = rng.choice([0, 1, 1, 2.5], n), np.append(0, rng.uniform(0.5, 2, p - 1))
    path = Path(Design.of(x, weights, factors, l1_ratio, standardise=False), RiskSets.of(y, weights))
    for penalties in np.split(penalty_grid(path.largest_penalty, 0.02 if l1_ratio else 1e-4, 30), 3):
        path.advance(penalties, 1e-8)
        coef, own = path.coefficients, path.penalty * factors / factors.mean()
        slope = naive_gradient(x, y, weights, coef) - own * (1 - l1_ratio) * coef
        excess = np.where(coef == 0, np.abs(slope) - own * l1_ratio, np.abs(slope - own * l1_ratio * np.sign(coef)))
        assert excess.max() < 1e-6 * max(path.penalty, 1)


def test_the_cross_validated_deviance_is_that_of_separate_fits():
    x = ((X - X.mean()) / X.std(ddof=0)).to_numpy()
    curve = make_model("lasso", cv_folds=4, random_state=3).fit(x, Y).curve_

    def log_likelihood(rows, coef):
        y, linear = Y[rows], x[rows] @ coef
        return sum(linear[i] - np.log(np.exp(linear[y.left >= y.left[i]]).sum()) for i in np.flatnonzero(y.event))

    expected = np.zeros(2)
    for split in k_fold(Y, None, 4, 3):
        ones = np.ones(len(split.train))
        path = Path(Design.of(x[split.train], ones, np.ones(12), 1.0, False), RiskSets.of(Y[split.train], ones))
        for k, penalty in enumerate(curve["penalty"][[3, 15]]):
            path.advance(np.array([penalty]), FINAL_TOLERANCE)
            expected[k] -= log_likelihood(np.arange(80), path.coefficients) - log_likelihood(
                split.train, path.coefficients
            )
    assert curve["deviance"][[3, 15]] == pytest.approx(2 * expected / Y.event.sum(), abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_the_search_goes_on_past_a_favoured_column_that_predicts_nothing(seed):
    genes, y = expression_cohort(200, 30, planted=3, seed=seed)
    settings = {"penalty_factors": {"G29": 1e-3}, "smallest_penalty_share": 1e-5, "random_state": seed}
    model, whole = (make_model("lasso", patience=steps, **settings).fit(genes, y) for steps in (20, None))
    assert model.coef_[:3].all()
    assert model.penalty_ == whole.penalty_


def test_among_many_columns_the_search_ends_when_its_patience_does():
    genes, y = expression_cohort(200, 400, planted=3)
    model, whole = (make_model("lasso", patience=steps, random_state=0).fit(genes, y) for steps in (25, None))
    deviance = model.curve_["deviance"]
    assert len(deviance) == deviance.argmin() + 26 < len(whole.curve_["deviance"])
    assert model.penalty_ == whole.penalty_


def test_a_very_weak_penalty_stops_where_the_path_saturates():
    genes, y = expression_cohort(50, 300)
    model = make_model("lasso", penalty=1e-12).fit(genes, y)
    assert 1e-6 < model.penalty_ < 1e-2
    assert np.isfinite(model.predict_survival(genes, [1])).all()


def test_a_model_that_keeps_nothing_is_kaplan_meier():
    model = make_model("lasso", penalty=10).fit(X, Y)
    np.testing.assert_allclose(model.predict_survival(X[:1], [2, 5])[0], kaplan_meier(Y).survival([2, 5]))


def test_clinical_columns_are_unpenalised_beside_genes_even_if_one_separates():
    clinical, y = simulate(150)
    clinical = clinical[["marker", "stage"]].assign(never=~y.event & (np.arange(150) % 2 == 0))
    table = clinical.join(expression_cohort(150, 40)[0])
    fitted = gene_model("lasso", table, penalty=50).fit(table, y).model_
    cox = make_model("cox").fit(clinical, y)
    np.testing.assert_allclose(fitted.coef_[~fitted.is_candidate_], cox.coef_, atol=1e-6)
    assert not fitted.coef_[fitted.is_candidate_].any()
    assert not gene_model("lasso", table, penalty=50, penalise_clinical=True).fit(table, y).coef_.any()


@pytest.mark.parametrize("name", ["lasso", "elastic_net", "ridge"])
def test_planted_genes_get_the_largest_coefficients(name):
    genes, y = expression_cohort(200, 400, planted=3)
    model = make_model(name, random_state=0).fit(genes, y)
    assert set(pd.Series(np.abs(model.scaled_coef_), model.names_).nlargest(3).index) == {"G0", "G1", "G2"}


def test_one_standard_error_gives_a_shorter_list():
    genes, y = expression_cohort(200, 400, planted=3)
    least, sparse = (make_model("lasso", one_standard_error=rule).fit(genes, y).coef_ for rule in (False, True))
    assert 0 < np.count_nonzero(sparse) < np.count_nonzero(least)


def test_a_penalty_factor_for_no_column_is_refused():
    with pytest.raises(InputError, match="names x99"):
        make_model("lasso", penalty_factors={"x99": 0}).fit(X, Y)
