import copy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from sklearn.neighbors import kneighbors_graph
from torch_geometric.nn import GCNConv

from survtrack import InputError, Outcome, make_model
from survtrack.cohort.simulation.cohorts import simulate_cohort
from survtrack.cohort.simulation.config import SimulationConfig
from survtrack.core.training import TrainingSet
from survtrack.models.neural.curves import CurveFamily, survival_curves
from survtrack.models.neural.encoders import GraphEncoder, graph_subjects
from survtrack.models.neural.graph import NeighbourGraph
from survtrack.models.neural.heads import LinearHead, SoftTreeHead
from survtrack.models.neural.layers import SlidingDropout
from survtrack.models.neural.losses import IntervalLoss
from survtrack.models.neural.screening import screened_columns
from survtrack.prepare.preparer import Preparer
from tests.helpers import simulate

POINTS = np.random.default_rng(0).normal(size=(50, 3))


def test_the_encoder_equals_two_plain_graph_convolutions():
    encoder, first, second = GraphEncoder([3, 8, 4], 0.0, root_weight=False), GCNConv(3, 8), GCNConv(8, 4)
    first.load_state_dict({"lin.weight": encoder.first.weight, "bias": encoder.first.bias})
    second.load_state_dict(encoder.convolutions[0].state_dict())
    nearest = kneighbors_graph(POINTS, 5)
    edges, x = torch.tensor(np.array((nearest + nearest.T).nonzero())).long(), torch.tensor(POINTS).float()
    expected = second(first(x, edges).relu(), edges).relu()
    found = encoder(graph_subjects(NeighbourGraph(POINTS, 5)))
    torch.testing.assert_close(found, expected)
    (found + expected).square().sum().backward()
    torch.testing.assert_close(encoder.first.weight.grad, first.lin.weight.grad)


def test_a_new_subject_gets_the_links_it_would_have_had_in_training():
    nearest = kneighbors_graph(POINTS, 5)
    for i in range(10):
        links = NeighbourGraph(np.delete(POINTS, i, axis=0), 5).links(POINTS[[i]]).to_training.toarray()[0]
        np.testing.assert_array_equal(links > 0, np.delete((nearest + nearest.T).toarray()[i], i) > 0)


@pytest.mark.parametrize("sizes", [[3, 8], [3, 8, 4], [3, 8, 6, 4]])
def test_new_subjects_are_encoded_as_in_one_graph_with_the_training_subjects(sizes):
    graph, encoder = NeighbourGraph(POINTS[:40], 5), GraphEncoder(sizes, 0.0, root_weight=True)
    links = graph.training_links(), graph.links(POINTS[40:])
    adjacency = np.diag(np.concatenate([part.to_self for part in links]))
    adjacency[:, :40] += np.vstack([part.to_training.toarray() for part in links])
    hidden = torch.tensor(POINTS).float()
    for (weight, root), bias in encoder.layer_parameters():
        hidden = (torch.tensor(adjacency).float() @ hidden @ weight.T + hidden @ root.T + bias).relu()
    encoder.remember(graph_subjects(graph))
    torch.testing.assert_close(encoder(graph_subjects(graph, POINTS[40:])), hidden[40:])


def test_trees_find_the_links_that_comparing_every_pair_does():
    points = np.random.default_rng(0).normal(size=(2400, 3))
    padded = np.pad(points, ((0, 0), (0, 10)))
    by_trees, by_pairs = (NeighbourGraph(x[:2200], 5).links(x[2200:]).to_training for x in (points, padded))
    np.testing.assert_allclose(by_trees.toarray(), by_pairs.toarray())
    assert NeighbourGraph(1.0 * (points > 0), 5).links(np.ones((1, 3))).to_training.nnz == 5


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


@pytest.mark.parametrize("loss", ["likelihood", "pseudo_values", "fast_pseudo"])
def test_the_unit_of_time_changes_nothing(loss):
    X, y = simulate(200)
    in_years, in_days = (
        make_model("gtsurvival", taus=[k, 2 * k], loss=loss, n_networks=1, random_state=0)
        .fit(X, Outcome.interval(y.left * k, y.right * k))
        .predict_survival(X, [k])
        for k in (1, 365)
    )
    assert in_days == pytest.approx(in_years, abs=1e-3)
    assert np.corrcoef(in_years[:, 0], X["marker"])[0, 1] < -0.7


def training_set(X, y, **settings):
    return TrainingSet(Preparer(**settings).fit(X).transform(X), y, np.ones(len(y)))


@pytest.mark.parametrize("head", [LinearHead(3, 4), SoftTreeHead(3, 4, depth=2)])
def test_the_likelihood_is_the_fall_of_the_predicted_curve(head):
    X, y = simulate(50, "mixed")
    family, hidden = CurveFamily(training_set(X, y), np.array([0.5, 1.5])), torch.tensor(POINTS)
    head.double().requires_grad_(False)
    for parameter in head.parameters():
        parameter.normal_(std=0.1, generator=torch.Generator().manual_seed(0))

    def own_survival(times):
        return head(hidden, partial(survival_curves, exposure=family.exposure(times).double())).diagonal().numpy()

    chance = np.exp(-IntervalLoss(family, y).double()(head, hidden).numpy())
    fall = own_survival(y.left) - y.event * own_survival(y.right)
    np.testing.assert_allclose(chance[~y.exact], fall[~y.exact], atol=1e-4)
    # An exact event's chance is its density, up to a factor that no weight can change.
    hazard = family.baseline(y.left + 1e-3) - family.baseline(y.left)
    density = (own_survival(y.left) - own_survival(y.left + 1e-3)) / np.where(y.exact, hazard, 1)
    np.testing.assert_allclose(chance[y.exact] * 1e5, density[y.exact], rtol=0.01)
    later = replace(y, entry=y.left / 2)
    given_entry = np.exp(-IntervalLoss(family, later).double()(head, hidden).numpy())
    np.testing.assert_allclose(given_entry * own_survival(later.entry), chance, rtol=1e-6)


def test_dropout_keeps_the_mean_and_changes_its_mask():
    dropout, ones = SlidingDropout(0.3), torch.ones(200, 50)
    masks = torch.stack([dropout(ones) for _ in range(200)])
    assert (masks.mean().item(), (masks == 0).float().mean().item()) == pytest.approx((1, 0.3), abs=0.03)
    assert (masks == 0).any(dim=0).all()
    assert torch.equal(dropout.eval()(ones), ones)


def test_the_screen_keeps_few_columns_of_a_sparse_signal_and_many_of_a_spread_one():
    def kept(**design):
        cohort = simulate_cohort(SimulationConfig(**design), 0)
        data = training_set(cohort.features, cohort.outcome)
        return set(data.features.names[screened_columns(data, "auto", 80)]), set(cohort.active)

    found, planted = kept(experiment="planted", subjects=744, features=2000, planted=5)
    assert planted <= found
    assert len(found) <= 8
    assert len(kept(experiment="planted", subjects=744, features=2000, planted=0)[0]) <= 3
    assert len(kept(experiment=2, features=100)[0]) == 80


def test_the_default_beats_a_constant_on_experiment_one_and_its_tree_adds_up():
    cohort, taus = simulate_cohort(SimulationConfig(subjects=2320), 0), np.array([1.0, 3.0, 5.0])
    X, truth = cohort.features, cohort.true_rmst(taus)[320:]
    model = make_model("gtsurvival", taus=taus, n_networks=1, random_state=0).fit(X[:320], cohort.outcome[:320])
    assert np.square(model.predict_rmst(X[320:], taus) - truth).mean() < 0.8 * truth.var(axis=0).mean()
    tree = model.records()["soft_tree"]
    assert tree["share"][7:].sum() == pytest.approx(1)
    assert tree["share"][7:] @ tree["rmst"][7:] == pytest.approx(model.predict_rmst(X[:320], [5]).mean(), rel=0.05)
    assert tree["feature"][0] in cohort.active


def test_a_preset_gives_way_to_other_parameters():
    model = make_model("gtsurvival", preset="printed", learning_rate=0.5)
    assert (model.weight_decay, model.root_weight, model.learning_rate) == (1, False, 0.5)
    with pytest.raises(InputError, match="Did you mean 'printed'"):
        make_model("dnn", preset="print")


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_a_missing_gpu_is_named():
    with pytest.raises(InputError, match="finds no GPU"):
        make_model("dnn", device="cuda").fit(*simulate(60))


@pytest.mark.parametrize(("name", "params"), [("dnn", {"screen": "none", "n_networks": 2}), ("fast_pseudo", {})])
def test_noise_that_a_selector_picked_gives_no_confident_curves(name, params):
    cohort = simulate_cohort(SimulationConfig(experiment="planted", subjects=700, features=3000, planted=0), 0)
    model = make_model(f"score_test+{name}", random_state=0, **params).fit(cohort.features[:300], cohort.outcome[:300])
    assert model.predict_survival(cohort.features[300:], [5]).std() < 0.08


def test_the_quick_layers_have_the_gradients_of_the_plain_ones():
    gather = graph_subjects(NeighbourGraph(POINTS, 5)).take(np.arange(0, len(POINTS), 3)).for_rows
    quick = SlidingDropout(0.3)
    plain = copy.deepcopy(quick)
    layer = torch.nn.Linear(3, 8)
    x = torch.tensor(POINTS).float()
    ours = gather(quick.after_layer(x, layer.weight, layer.bias))
    expected = (torch.tensor(gather.pairs.toarray()).float() @ plain(layer(x).relu())).view(ours.shape)
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(own.square().sum(), [layer.weight, layer.bias]) for own in (ours, expected))
    )
