import numpy as np
import pytest
from scipy import stats

from survtrack.core import cache
from survtrack.selection.boruta import CONFIRMED, REJECTED, TENTATIVE, verdicts
from tests.expression import expression_cohort, gene_model

GENES, Y = expression_cohort(250, 60, planted=3)
QUICK = {"boruta__n_estimators": 100, "boruta__max_rounds": 25}


@pytest.mark.parametrize("rounds", [5, 12, 18, 60])
def test_verdicts_are_binomial_tests_adjusted_for_all_features(rounds):
    hits, chance = np.resize(np.arange(rounds + 1), 200), stats.binom(rounds, 0.5)
    expected = np.select([200 * chance.sf(hits - 1) < 0.01, 200 * chance.cdf(hits) < 0.01], [CONFIRMED, REJECTED], 0)
    np.testing.assert_array_equal(verdicts(hits, rounds, 0.01), expected)


def test_boruta_confirms_planted_genes_and_rejects_most_others():
    model = gene_model("boruta+cox", GENES, **QUICK).fit(GENES, Y)
    decisions = model.selectors_["boruta"].decisions_
    assert (decisions[:3] == CONFIRMED).all()
    assert (decisions[3:] == REJECTED).mean() > 0.8
    np.testing.assert_array_equal(model.kept_, np.flatnonzero(decisions != REJECTED))


def test_too_few_rounds_leave_all_tentative_and_confirming_none_gives_kaplan_meier():
    model = gene_model("boruta+cox", GENES, boruta__max_rounds=2, boruta__keep_tentative=False).fit(GENES, Y)
    assert (model.selectors_["boruta"].decisions_ == TENTATIVE).all()
    assert model.score(GENES, Y) == 0.5


def test_a_higher_importance_threshold_keeps_the_planted_genes_alone():
    low, high = (gene_model("vimp+cox", GENES, vimp__threshold=t).fit(GENES, Y).kept_names_ for t in (0, 0.01))
    assert high.tolist() == ["G0", "G1", "G2"]
    assert len(low) > 15


def test_candidates_that_share_a_selector_and_rows_compute_it_once():
    def computed():
        """P-values and importances, as against the cheap lists of columns."""
        return {key for key, value in cache._memory.items() if getattr(value, "dtype", None) == np.float64}

    genes, y = expression_cohort(80, 40, planted=2, seed=7)
    gene_model("univariate+vimp+lasso", genes).fit(genes, y)
    known = computed()
    gene_model("univariate+vimp+ridge", genes, vimp__threshold=0.003).fit(genes, y)
    assert computed() == known
    gene_model("univariate+vimp+km", genes, vimp__n_estimators=20).fit(genes, y)
    assert len(computed() - known) == 1
