import gzip
from pathlib import Path

import numpy as np
import pytest

from survtrack import InputError, make_model
from survtrack.files.networks import degrees, read_network
from survtrack.models.cox.network import correlation_degrees
from tests.expression import expression_cohort

GENES, Y = expression_cohort(150, 30, planted=2)


def written(name, text):
    Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return str(Path(name).resolve())


def star():
    """G0 is the hub, and G1 is absent."""
    return written("star.csv", "from,to\n" + "".join(f"G0,G{j}\n" for j in range(2, 12)))


@pytest.mark.parametrize(("name", "kept"), [("hub_cox", "G0"), ("orphan_cox", "G1")])
def test_the_penalty_follows_the_degree(name, kept):
    model = make_model(name, network=star(), penalty=0.3).fit(GENES, Y)
    u = np.array([1, 0] + [0.1] * 10 + [0] * 18)
    factors = 10 ** (np.exp(1 - u if name == "hub_cox" else u) - 1) - 1 + 0.3
    plain = make_model("elastic_net", penalty=0.3, penalty_factors=dict(zip(GENES, factors, strict=True))).fit(GENES, Y)
    np.testing.assert_allclose(model.coef_, plain.coef_, atol=1e-9)
    assert model.names_[model.coef_.argmax()] == kept


def test_correlation_degrees_equal_the_whole_matrixs():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 600)) + rng.normal(size=(40, 1)) * rng.uniform(-1.5, 1.5, 600)
    size = np.abs(np.corrcoef(x.T)) - np.eye(600)
    np.testing.assert_allclose(correlation_degrees(x, 0.6), (size * (size >= 0.6)).sum(axis=0), atol=1e-3)


@pytest.mark.parametrize(
    "text",
    [
        "a,b\nA,B\nB,A\nB,C\nC,C\nC,elsewhere\n",
        "A,B\nB,C\n",
        "row,score,from,to\n1,1,A,B\n2,1,B,C\n",
        "\ufeffx,y\r\n a ,b\r\nc,B\r\n,\r\n",
        "A,B,1\nB,C,1\n",
    ],
)
def test_an_edge_counts_once_with_or_without_a_header(text):
    assert degrees(read_network(written("edges.csv", text)), ["A", "B", "C", "D"]).tolist() == [1, 2, 1, 0]


@pytest.mark.parametrize(
    ("min_score", "expected"), [(None, [0.9, 1.4, 0.5]), (700, [0.9, 0.9, 0]), (0.7, [0.9, 0.9, 0])]
)
def test_strings_download_is_read_with_its_names_and_a_cut_off(min_score, expected):
    pairs = [(1, 2, 900), (2, 1, 900), (2, 3, 500), (3, 2, 500), (1, 3, 150), (3, 1, 150)]
    lines = "".join(f"9606.ENSP{a} 9606.ENSP{b} {score}\n" for a, b, score in pairs)
    links = written("9606.protein.links.txt.gz", "protein1 protein2 combined_score\n" + lines)
    lines = "".join(f'9606.ENSP{j + 1}\tG{j}\t180\tA protein; it binds, or "acts"\n' for j in range(3))
    info = written("9606.protein.info.txt.gz", "#string_protein_id\tpreferred_name\tprotein_size\tannotation\n" + lines)
    np.testing.assert_allclose(degrees(read_network(links, min_score, info), ["G0", "G1", "G2"]), expected)
    with pytest.raises(InputError, match=r"protein\.info"):
        make_model("hub_cox", network=links).fit(GENES, Y)


@pytest.mark.parametrize(
    ("text", "params", "message"),
    [
        ("a,b\nTP53,MDM2\n", {}, r"No edge of .* joins two of the genes.*MDM2.*G0"),
        ("a,b\nG0,G1\n", {"min_score": 0.5}, "has no column combined_score"),
        ("a,b,score\nG0,G1,0.2\n", {"min_score": 0.5}, "Lower `min_score`"),
        ("a,b,score\nG0,G1,0.2\nG1,G2,\n", {}, "data row 2 has no score"),
        ("genes\nG0\nG1\n", {}, "one column"),
    ],
)
def test_a_network_that_cannot_apply_is_refused(text, params, message):
    with pytest.raises(InputError, match=message):
        make_model("hub_cox", network=written("edges.csv", text), **params).fit(GENES, Y)
