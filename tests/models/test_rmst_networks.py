import numpy as np
import pytest
import torch
from sklearn.neighbors import kneighbors_graph
from torch_geometric.nn import GCNConv

from survtrack import Outcome, make_model
from survtrack.models.neural.encoders import GraphEncoder, graph_subjects
from survtrack.models.neural.graph import NeighbourGraph
from survtrack.models.neural.heads import SoftTreeHead
from tests.helpers import simulate

POINTS = np.random.default_rng(0).normal(size=(50, 3))


def test_the_encoder_equals_two_plain_graph_convolutions():
    encoder, first, second = GraphEncoder([3, 8, 4], 0.0, root_weight=False), GCNConv(3, 8), GCNConv(8, 4)
    first.load_state_dict({"lin.weight": encoder.first.weight, "bias": encoder.first.bias})
    second.load_state_dict(encoder.convolutions[0].state_dict())
    nearest = kneighbors_graph(POINTS, 5)
    edges, x = torch.tensor(np.array((nearest + nearest.T).nonzero())).long(), torch.tensor(POINTS).float()
    expected = second(first(x, edges).relu(), edges).relu()
    torch.testing.assert_close(encoder(graph_subjects(NeighbourGraph(POINTS, 5))), expected)


def test_a_new_subject_gets_the_links_it_would_have_had_in_training():
    nearest = kneighbors_graph(POINTS, 5)
    for i in range(10):
        links = NeighbourGraph(np.delete(POINTS, i, axis=0), 5).links(POINTS[[i]]).to_training.toarray()[0]
        np.testing.assert_array_equal(links > 0, np.delete((nearest + nearest.T).toarray()[i], i) > 0)


def test_leaf_shares_are_path_products():
    head, hidden = SoftTreeHead(4, 2, depth=2), torch.randn(6, 4)
    root, low, high = head.decisions(hidden).sigmoid().T
    expected = torch.stack([root * low, root * (1 - low), (1 - root) * high, (1 - root) * (1 - high)], dim=1)
    torch.testing.assert_close(head.leaf_shares(hidden), expected)


def test_fitting_leaves_torchs_random_state_alone():
    before = torch.get_rng_state()
    X, y = simulate(60)
    make_model("ndf", n_networks=1).fit(X, y).predict(X)
    assert torch.equal(before, torch.get_rng_state())


def test_the_unit_of_time_changes_nothing():
    X, y = simulate(200)
    in_years, in_days = (
        make_model("gtsurvival", taus=[k, 2 * k], n_networks=1, random_state=0)
        .fit(X, Outcome.interval(y.left * k, y.right * k))
        .predict_survival(X, [k])
        for k in (1, 365)
    )
    assert in_days == pytest.approx(in_years, abs=1e-3)
