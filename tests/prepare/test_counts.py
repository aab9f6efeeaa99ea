import numpy as np
import pandas as pd
import pytest

from survtrack import InputError, make_model
from survtrack.prepare.counts import tmm_factors
from survtrack.prepare.preparer import Preparer
from tests.expression import expression_cohort, gene_model
from tests.helpers import reference_table

COUNTS = reference_table("rnaseq_counts.csv").set_index("gene").T
GENES = tuple(COUNTS.columns)


def sequenced(n, p, planted, seed=0):
    """Counts at depths that vary thirtyfold."""
    genes, y = expression_cohort(n, p, planted, seed)
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.poisson(2**genes * rng.uniform(0.2, 6, (n, 1))), columns=genes.columns), y


def test_factors_equal_edgers_and_values_equal_vooms():
    preparer = Preparer(omics=GENES, min_count=0, tmm_reference="sample").fit(COUNTS)
    fitted = preparer.normalisers_["omics"]
    factors = tmm_factors(COUNTS.to_numpy(float), fitted.reference) / fitted.mean_factor
    np.testing.assert_allclose(factors, reference_table("rnaseq_tmm.csv")["tmm_factor"], atol=1e-10)
    voom = reference_table("rnaseq_voom_logcpm.csv").set_index("gene").T
    assert preparer.numeric_ == list(GENES[:-1])
    np.testing.assert_allclose(preparer.unscaled(COUNTS), voom[preparer.numeric_], atol=1e-10)


def test_the_filter_and_the_reference_come_from_training_rows_and_a_sample_stands_alone():
    counts = sequenced(40, 100, 0)[0].assign(G5=[0] * 27 + [900] * 13, age=np.arange(40))
    preparer = Preparer(omics=tuple(counts.columns[:-1])).fit(counts[:30])
    assert "G5" not in preparer.names_
    np.testing.assert_array_equal(preparer.transform(counts).values[35:36], preparer.transform(counts[35:36]).values)
    np.testing.assert_array_equal(preparer.unscaled(counts)[:, -1], counts["age"])


@pytest.mark.parametrize("are_named", [True, False])
def test_counts_are_recognised_and_depth_hides_no_gene(are_named):
    counts, y = sequenced(400, 250, planted=3)
    model = gene_model("lasso", counts) if are_named else make_model("lasso")
    assert model.fit(counts[:200], y[:200]).score(counts[200:], y[200:]) > 0.74
    values = model.prepare(counts).values
    assert values.mean(axis=1).std() < 0.1


@pytest.mark.parametrize(
    "other",
    [np.log2(COUNTS + 1), COUNTS % 3, COUNTS / COUNTS.max().max(), COUNTS - 5.0],
    ids=["log", "snp", "beta", "z"],
)
def test_logs_genotypes_shares_and_scores_are_left_alone(other):
    assert not Preparer(omics=GENES).fit(other).normalisers_


def test_fractional_abundances_are_logged_and_a_small_panel_is_not_divided_by_its_total():
    assert Preparer(omics=GENES).fit(COUNTS * 0.37).normalisers_["omics"].reference is not None
    panel = COUNTS.iloc[:, :5]
    np.testing.assert_allclose(Preparer(omics=GENES).fit(panel).unscaled(panel), np.log2(panel + 0.5))


def test_logged_values_are_refused_and_a_sample_with_no_counts_is_missing():
    preparer = Preparer(omics=GENES).fit(COUNTS)
    with pytest.raises(InputError, match="logged or scaled"):
        preparer.transform(np.log2(COUNTS + 1))
    logged = preparer.unscaled(COUNTS.mul([0] + [1] * 7, axis=0))
    assert np.isnan(logged[0]).all()
    np.testing.assert_array_equal(logged[1:], preparer.unscaled(COUNTS)[1:])


def test_a_signature_needs_its_own_genes_alone_unless_depth_is_needed():
    genes, y = expression_cohort(150, 100, planted=2)
    model = gene_model("lasso", genes).fit(genes, y)
    np.testing.assert_array_equal(model.predict(genes[model.preparer_.needed_]), model.predict(genes))
    assert len(model.preparer_.needed_) < 30
    assert not model.holds_training_rows()
    counts, y = sequenced(150, 100, planted=2)
    assert model.set_params(preparer__tmm_reference="sample").fit(counts, y).holds_training_rows()
    with pytest.raises(InputError, match="needs most of the 100 genes"):
        model.predict(counts[model.preparer_.needed_])


def test_real_counts_lose_their_silent_genes(real_data):
    counts = pd.read_csv(real_data / "cohorts/tcga_glioma_counts/expression.csv.gz", index_col=0)
    preparer = Preparer(omics=tuple(counts.columns)).fit(counts)
    assert 14_000 < len(preparer.names_) < 18_000
    assert np.ptp(np.median(preparer.unscaled(counts), axis=1)) < 0.6
