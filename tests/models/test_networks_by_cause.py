"""The RMST networks under competing risks, and under illness and death."""

import copy
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import pytorch_lightning as pl
import torch
from scipy.integrate import cumulative_trapezoid

import survtrack as st
from survtrack.compose.pipeline import Pipeline
from survtrack.core.training import Features, TrainingSet
from survtrack.models.neural.heads import LinearHead, SoftTreeHead
from survtrack.models.neural.losses import objective
from survtrack.models.neural.screening import screened_columns
from survtrack.models.neural.transitions import transition_ratios
from survtrack.storage import archive
from tests.helpers import simulate, simulate_causes, true_incidences
from tests.illness_helpers import simulate_illness, true_illness_curves

TIMES = np.array([0.5, 1, 2])
HEADS = [LinearHead, partial(SoftTreeHead, depth=2)]
COHORTS = {
    "causes": lambda n: simulate_causes(n)[:2],
    "causes from entry": lambda n: simulate_causes(n, has_entry=True)[:2],
    "illness from entry": partial(simulate_illness, entry=True),
}


def one_network(name, **params):
    return st.make_model(name, **{"n_networks": 1, "random_state": 0} | params)


def random_network(y, new_head, loss="likelihood"):
    """A family, its loss, a head with random weights, and hidden vectors."""
    data = TrainingSet(Features.numbered(np.empty((len(y), 0))), y, np.ones(len(y)))
    family, loss_of = objective(data, loss, TIMES)
    losses = loss_of(np.arange(len(data)))
    generator = torch.Generator().manual_seed(0)
    head = new_head(3, family.n_outputs).requires_grad_(False)
    for parameter in head.parameters():
        parameter.normal_(std=0.15, generator=generator)
    return family, losses, head, torch.randn(len(y), 3, generator=generator)


@pytest.mark.parametrize("new_head", HEADS)
def test_the_likelihood_is_the_rise_of_the_predicted_incidence(new_head):
    y = simulate_causes(80, has_entry=True)[1]
    in_interval = y.event & (np.arange(80) % 2 == 0)
    y = replace(y, right=y.right + 0.3 * in_interval)
    family, losses, head, hidden = random_network(y, new_head)
    rows = np.arange(80)

    def own_incidences(times):
        return head(hidden, family.curves(times)).numpy()[rows, :, rows]

    def free_at(times):
        return 1 - own_incidences(times).sum(axis=1)

    start = np.where(in_interval, y.left, y.left - 1e-6)
    stop = np.where(in_interval, y.right, y.left)
    rise = (own_incidences(stop) - own_incidences(start))[rows, y.competing]
    # An exact event's chance is its density, up to the marginal hazard, which no weight can change.
    marginal = (family.gathered(stop) - family.gathered(start)).sum(axis=(1, 2))
    chance = np.where(y.of_any_cause.event, rise / np.where(in_interval, 1, marginal), free_at(y.left))
    np.testing.assert_allclose(losses(head, hidden), -np.log(chance / free_at(y.entry)), atol=3e-3)


@pytest.mark.parametrize("new_head", HEADS)
def test_the_likelihood_of_illness_and_death_is_the_integral_over_onsets(new_head):
    y = simulate_illness(80, entry=True)[1]
    y = replace(y, left=np.where(y.event & (np.arange(80) % 3 == 0), y.right, y.left))
    family, losses, head, hidden = random_network(y, new_head)
    ratios = transition_ratios(head.outputs(hidden), len(family.cuts) + 1).double().numpy()
    is_tree = isinstance(head, SoftTreeHead)
    shares = head.leaf_shares(hidden).numpy() if is_tree else np.eye(80)

    def hazards(times):
        """(transitions, components, times)."""
        return np.einsum("cks,tks->kct", ratios, family.gathered(np.atleast_1d(times)))

    expected = []
    for i in range(80):
        onsets = np.linspace(y.left[i], y.undiagnosed_until[i], 400)
        along, at_end = hazards(onsets), hazards(y.end[i])
        paths = np.exp(along[2] - at_end[2] - along[0] - along[1])
        ill = np.trapezoid(paths, along[0])
        well = np.exp(-at_end[0] - at_end[1])[:, 0] * ~y.event[i]
        if y.exact[i]:
            # It counts as six pieces of an instant each.
            ill = paths[:, 0] * ratios[:, 0, np.searchsorted(family.cuts, y.left[i])] * 6e-7
        if y.died[i]:
            marginal = np.diff(family.gathered(y.end[i] - np.array([1e-7, 0])).sum(axis=(1, 2)))
            rates = (at_end - hazards(y.end[i] - 1e-7))[:, :, 0] / marginal
            ill, well = ill * rates[2], well * rates[1]
        on_entry = np.exp(-hazards(y.entry[i])[:2, :, 0].sum(axis=0))
        expected.append(-np.log(shares[i] @ (ill + well) / (shares[i] @ on_entry)))
    np.testing.assert_allclose(losses(head, hidden), expected, atol=0.02)
    assert np.abs(losses(head, hidden).numpy() - expected).mean() < 0.002


@pytest.mark.parametrize("new_head", HEADS)
def test_the_pseudo_value_loss_compares_areas_under_the_predicted_incidences(new_head):
    family, losses, head, hidden = random_network(simulate_causes(80)[1], new_head, "pseudo_values")
    grid = np.linspace(0, 2, 401)
    areas = cumulative_trapezoid(head(hidden, family.curves(grid)), grid, initial=0)[:, :, [100, 200, 400]]
    targets = losses.targets.numpy()
    by_cause = np.square(areas - targets).mean(axis=2) / targets.var(axis=0).mean(axis=1)
    np.testing.assert_allclose(losses(head, hidden), by_cause.mean(axis=1), rtol=0.02, atol=0.002)


@pytest.mark.parametrize(
    ("name", "loss", "has_entry"),
    [
        ("gtsurvival", "likelihood", False),
        ("ndf", "likelihood", True),
        ("cnn", "likelihood", True),
        ("gcnet", "pseudo_values", False),
        ("ndf", "fast_pseudo", False),
    ],
)
def test_true_incidences_are_recovered(name, loss, has_entry):
    X, y, _ = simulate_causes(1500, has_entry=has_entry)
    new, _, hazards = simulate_causes(500, seed=1)
    model = one_network(name, loss=loss, taus=TIMES).fit(X, y)
    assert model.in_effect() is model
    for cause, true in zip(y.causes, true_incidences(hazards, TIMES).swapaxes(0, 1), strict=True):
        assert np.square(model.predict_incidence(new, TIMES, cause) - true).mean() < 0.3 * true.var(axis=0).mean()


@pytest.mark.parametrize("name", ["gtsurvival", "gcnet", "ndf"])
def test_true_risks_of_illness_are_recovered(name):
    times = np.array([4.0, 8, 12])
    new = simulate_illness(500, seed=1)[0]
    model = one_network(name).fit(*simulate_illness(2000))
    found, true = model.curves(model.prepare(new), times), true_illness_curves(new, times)
    error = found.incidences[:, 0] - true.incidences[:, 0]
    assert np.square(error).mean() < 0.3 * true.incidences[:, 0].var(axis=0).mean()
    assert np.abs(error.mean(axis=0)).max() < 0.04
    assert np.diff(found.after_onset).mean(axis=0) == pytest.approx(np.diff(true.after_onset).mean(axis=0), rel=0.25)


def test_the_hazard_after_onset_keeps_the_trees_chance_of_being_ill_and_alive():
    X, y = simulate_illness(300)
    model = one_network("ndf", max_epochs=5).fit(X, y)
    weights = model.weights_[0]
    weights["head.leaves"] = np.random.default_rng(0).normal(0, 0.1, weights["head.leaves"].shape).astype("float32")
    weights["head.decisions.weight"][:] = weights["head.decisions.bias"][:] = 0
    grid = np.linspace(0, 12, 601)

    def ill_and_alive():
        curves = model.curves(model.prepare(X[:1]), grid)
        return np.trapezoid(np.exp(curves.after_onset - curves.after_onset[0, -1])[0], curves.incidences[0, 0])

    together = ill_and_alive()
    apart = []
    for leaf in weights["head.leaves"].copy():
        weights["head.leaves"][:] = leaf
        apart.append(ill_and_alive())
    assert together == pytest.approx(np.mean(apart), rel=0.01)


@pytest.mark.parametrize("cohort", COHORTS)
def test_noise_moves_risks_from_the_marginal_less_than_it_does_coxs(cohort):
    X, y = COHORTS[cohort](400)
    noise = np.random.default_rng(1).normal(size=(800, 10))
    time = [np.median(y.left)]
    risks = one_network("gtsurvival", n_networks=3).fit(noise[:400], y).predict_incidence(noise[400:], time)
    assert risks.std() < st.make_model("cox").fit(noise[:400], y).predict_incidence(noise[400:], time).std()
    assert risks.mean() == pytest.approx(st.make_model("km").fit(X, y).predict_incidence(X, time).mean(), abs=0.04)


def test_weights_act_as_a_sample_does():
    X, y, _ = simulate_causes(600)
    weights = np.where(y.had_competing, 4.0, 1.0)
    model = one_network("dnn").fit(X, y, sample_weight=weights)
    found = np.average(model.incidences(model.prepare(X), TIMES), axis=0, weights=weights)
    np.testing.assert_allclose(found, st.aalen_johansen(y, weights).of_each(TIMES), atol=0.04)


def test_the_screen_keeps_the_columns_of_every_cause_within_its_limit():
    X, y, _ = simulate_causes(400)
    wide = X.join(pd.DataFrame(np.random.default_rng(1).normal(size=(400, 300))).add_prefix("gene"))
    data = one_network("dnn").training_set(wide, y)
    kept = [set(data.features.names[screened_columns(data, "auto", most)]) for most in (1, 2, 50)]
    assert kept[:2] == [{"marker"}, {"marker", "age"}]
    assert kept[1] <= kept[2]
    assert len(kept[2]) <= 6


@pytest.mark.parametrize("loss", ["likelihood", "pseudo_values", "fast_pseudo"])
def test_a_cause_that_training_never_saw_has_no_risk(loss):
    X, y, _ = simulate_causes(200)
    model = one_network("ndf", loss=loss).fit(X[~y.had_competing], y[~y.had_competing])
    assert not model.predict_incidence(X, TIMES, "death").any()
    assert np.corrcoef(model.predict(X), X["marker"])[0, 1] > 0.5


def test_many_events_at_time_zero_count_towards_later_risks():
    X, y, _ = simulate_causes(400)
    y = st.Outcome.competing_risks(np.floor(2 * y.left), y.event + 2 * y.had_competing)
    model = one_network("gcnet").fit(X, y)
    assert model.predict_incidence(X, [3]).mean() == pytest.approx(st.aalen_johansen(y).incidence([3])[0], abs=0.05)
    assert model.predict_incidence(X[:0], [3]).shape == (0, 1)


def test_the_trees_leaves_add_up_to_its_predictions():
    X, y, _ = simulate_causes(400)
    model = one_network("ndf", taus=TIMES).fit(X, y)
    nodes, risks = (pd.DataFrame(model.records()[name]) for name in ("soft_tree", "soft_tree_risks"))
    for cause, own in risks.groupby("cause"):
        mean = model.predict_incidence(X, [2], cause).mean()
        assert own["incidence"].iloc[0] == pytest.approx(mean, abs=1e-5)
        assert nodes["share"][7:].to_numpy() @ own["incidence"].to_numpy()[7:] == pytest.approx(mean, abs=1e-5)
    assert nodes["rmst"][0] == pytest.approx(-model.predict(X).mean(), abs=0.005)


@pytest.mark.parametrize(
    ("cohort", "loss"), [*((cohort, "likelihood") for cohort in COHORTS), ("causes", "pseudo_values")]
)
class TestEachLoss:
    def test_the_trainer_the_lean_loop_and_a_stored_model_agree(self, cohort, loss, tmp_path):
        X, y = COHORTS[cohort](150)
        lean, trained = (
            one_network("variance+gtsurvival", loss=loss, trainer=trainer, max_epochs=15).fit(X, y)
            for trainer in ("lean", "lightning")
        )
        (tmp_path / "model").write_bytes(archive.to_bytes(trained))
        models = lean, archive.load(tmp_path / "model", Pipeline)
        curves = (model.curves(model.prepare(X), TIMES).to_frame() for model in models)
        pd.testing.assert_frame_equal(*curves, check_exact=True)

    @pytest.mark.filterwarnings("ignore")
    def test_a_module_comes_back_from_a_stock_trainers_checkpoint(self, cohort, loss):
        X, y = COHORTS[cohort](400)
        model = one_network("gcnet", loss=loss)
        module, data = model.to_lightning(X, y)
        untrained = copy.deepcopy(model).from_lightning(copy.deepcopy(module)).predict(X)
        trainer = pl.Trainer(accelerator="cpu", max_epochs=20, logger=False, enable_progress_bar=False)
        trainer.fit(module, datamodule=data)
        trained = copy.deepcopy(model).from_lightning(module).predict(X)
        model.from_lightning(st.GCNetModule.load_from_checkpoint(trainer.checkpoint_callback.best_model_path))
        np.testing.assert_array_equal(model.predict(X), trained)
        assert np.abs(trained - untrained).mean() > 1e-4

    @pytest.mark.parametrize("new_head", HEADS)
    def test_every_tensor_follows_the_module_to_its_device(self, cohort, loss, new_head):
        _, losses, head, hidden = random_network(COHORTS[cohort](60)[1], new_head, loss)
        held = [value for part in losses.modules() for value in vars(part).values() if isinstance(value, torch.Tensor)]
        assert not held
        assert losses.to("meta")(head.to("meta"), hidden.to("meta")).shape == (60,)

    def test_the_unit_of_time_changes_nothing(self, cohort, loss):
        X, y = COHORTS[cohort](200)
        in_years, in_months = (
            one_network("ndf", loss=loss, taus=k * TIMES, max_epochs=15)
            .fit(X, y.in_unit("years").in_unit(unit))
            .predict_incidence(X, [2 * k])
            for k, unit in ((1, "years"), (12, "months"))
        )
        np.testing.assert_allclose(in_years, in_months, atol=2e-3)


def test_what_cannot_work_is_refused_by_name():
    X, y = simulate_illness(100)
    for name in ("dnn", "cnn"):
        with pytest.raises(st.InputError, match=r"Network does not take illness seen at visits, with death\."):
            st.make_model(name).fit(X, y)
    with pytest.raises(st.InputError, match="with death, unless `loss` is likelihood"):
        st.make_model("ndf", preset="printed").fit(X, y)
    X, y = simulate(100)
    with pytest.raises(st.InputError, match="delayed entry, unless `loss` is likelihood"):
        st.make_model("dnn", loss="fast_pseudo").fit(X, replace(y, entry=y.left / 2))
