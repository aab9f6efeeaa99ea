"""The shipped study of genes, cut down to one small network."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import survtrack as st
from survtrack.cohort.cohort import Cohort
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from tests.helpers import censor


def test_every_candidate_can_be_built():
    assert len(make_plan(load_config("rmst_genes")).candidates) == 2 + 1 + 15 + 5


def test_ablations_explanations_and_the_network_reach_the_report(cli):
    rng = np.random.default_rng(0)
    genes = pd.DataFrame(rng.normal(size=(200, 4)), columns=["<a>&", "b", "cubed", "noise"])
    genes = genes.assign(b=0.5 * genes["b"] - genes["<a>&"], cubed=genes["<a>&"] ** 3)
    y = censor(rng.exponential(np.exp(-1.5 * genes["<a>&"])), "interval", rng)
    off = dict.fromkeys(["no_graph", "fast_pseudo_targets", "jackknife_targets", "no_screening"])
    result = st.run_study(
        "rmst_genes",
        "out",
        cohort=Cohort(np.arange(200).astype(str), genes, y, omics=tuple(genes)),
        models="gtsurvival",
        folds=2,
        jobs=1,
        tracking={"enabled": False},
        settings={"gtsurvival": {"params": {"n_networks": 1}}},
        ablations={"gtsurvival": off},
        analyses={"lime": {"subjects": 4, "samples": 100}, "gene_network": {"p_value": 0.001}},
    )
    assert not result.failures
    ablation = result.difference("gtsurvival-no_tree", "gtsurvival", "log_likelihood")
    assert ablation["holm_p"] == ablation["p"]
    assert result.table("lime")["feature"].iloc[0] != "noise"
    page = Path("out/report.html").read_text()
    assert all(f"<h2>{title}</h2>" in page for title in ("Ablations", "LIME", "Soft tree", "Gene network"))
    assert cli("graphml", "out", "--method", "spearman", "--out", "genes.graphml")[0] == 0
    assert cli("graphml", "out", "--method", "spearman", "--out", "genes.graphml")[0] == 0
    annotated = nx.read_graphml("genes.graphml")
    nx.set_node_attributes(annotated, "mine", "remark")
    nx.write_graphml(annotated, "annotated.graphml")
    assert "not an earlier output" in cli("graphml", "out", "--out", "annotated.graphml")[2]
    graph = nx.read_graphml("genes.graphml")
    assert dict(graph.nodes(data="degree")) == {"<a>&": 2, "b": 2, "cubed": 2}
    assert graph.edges["<a>&", "b"]["r"] == pytest.approx(genes.corr("spearman").loc["<a>&", "b"])
