from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from survtrack import InputError
from survtrack.files.gene_sets import read_gene_sets
from survtrack.stats.enrichment import enrichment


def test_p_values_are_fishers_and_are_adjusted_over_every_set():
    sets = {"most": list("abcdxy"), "one": list("apqrs"), "none": list("pq")}
    table = enrichment(list("abcde"), sets, 40)
    p = [stats.fisher_exact(counts, "greater").pvalue for counts in ([[4, 1], [2, 33]], [[1, 4], [4, 31]])]
    assert table["gene_set"].tolist() == ["most", "one"]
    np.testing.assert_allclose(table[["p", "adjusted_p"]].T, [p, [3 * p[0], 1.5 * p[1]]])
    assert table.loc[0, ["genes", "fold_enrichment"]].tolist() == ["a;b;c;d", pytest.approx(16 / 3)]


def test_sets_hold_measured_genes_once_in_the_matrixs_spelling():
    Path("a.gmt").write_bytes(b"\xef\xbb\xbfone\t\ttp53\tEGFR,1.0\tTP53\tother\t\r\n\r\none\tagain\t Egfr\r\n")
    assert read_gene_sets("a.gmt", ["TP53", "Egfr"]) == {"one": ["TP53", "Egfr"], "one (again)": ["Egfr"]}


@pytest.mark.parametrize(("text", "message"), [("s\td\t7157\t1956\n", "No gene.*7157.*TP53"), ("TP53\n", "no GMT")])
def test_a_file_that_matches_no_gene_is_refused(text, message):
    Path("a.gmt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_gene_sets("a.gmt", ["TP53"])
