"""The closed-form gradients are those that torch finds by going back through the modules."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

from survtrack import Outcome, make_model
from survtrack.models.lightning.steps import AutogradSteps, ClosedFormSteps
from tests.helpers import simulate


def cohort(kind):
    X, y = simulate(120, "mixed" if kind in ("mixed", "entry") else "right")
    if kind in ("entry", "late"):
        return X, replace(y, entry=y.left / 2)
    if kind == "causes":
        return X, Outcome.competing_risks(y.left, y.event * (1 + np.arange(len(y)) % 2))
    return X, y


def stirred(name, kind, **params):
    """A module whose weights are far from their start, where many gradients are 0."""
    weights = np.random.default_rng(0).uniform(0.5, 2, 120)
    own = {"cuts": [0.5, 2]} if name == "ann" else {"screen": "none"}
    model = make_model(name, random_state=0, **own, **params)
    module, data = model.to_lightning(*cohort(kind), sample_weight=weights)
    generator = torch.Generator().manual_seed(0)
    for values in module.parameters():
        values.detach().normal_(std=0.15, generator=generator)
    return module, data


@pytest.mark.parametrize(
    ("name", "kind", "params"),
    [
        *((name, kind, {}) for name in ("gtsurvival", "dnn") for kind in ("right", "mixed", "entry", "causes")),
        ("ndf", "right", {"loss": "pseudo_values", "max_depth": 5}),
        ("ndf", "mixed", {"max_depth": 1, "dropout": 0}),
        ("gcnet", "mixed", {"loss": "pseudo_values", "root_weight": False}),
        ("gcnet", "right", {"hidden_layer_sizes": [8]}),
        ("gcnet", "right", {"hidden_layer_sizes": [16, 8, 12]}),
        ("deepsurv", "right", {}),
        ("deepsurv", "late", {}),
        ("mtlr", "entry", {}),
        ("deephit", "right", {"ranking_weight": 4}),
        ("ann", "mixed", {}),
        ("ann", "entry", {}),
        ("deephit", "causes", {}),
    ],
)
def test_the_loss_and_every_gradient_are_torchs(name, kind, params):
    module, data = stirred(name, kind, **params)
    # The copy draws the same masks for dropout.
    plain = copy.deepcopy(module)
    batch = next(iter(data.train_dataloader()))
    expected = plain.plain_loss(batch)
    expected.backward()
    steps = module.steps()
    assert isinstance(steps, ClosedFormSteps)
    loss, gradients = steps.backpropagate(batch)
    assert loss == pytest.approx(expected.item(), rel=1e-5)
    for gradient, values in zip(gradients, plain.parameters(), strict=True):
        torch.testing.assert_close(gradient, values.grad, rtol=1e-3, atol=2e-6)
    assert gradients[0].abs().max() > 1e-4
    held_out = plain.eval().plain_loss(data.validation)
    assert steps.evaluate(data.validation) == pytest.approx(held_out.item(), rel=1e-5)


def test_a_trainer_can_scale_and_add_up_losses():
    module, data = stirred("ndf", "right", dropout=0)
    batch = data.validation
    (module.loss(batch) / 4 + module.loss(batch)).backward()
    for gradient, values in zip(module.steps().backpropagate(batch)[1], module.parameters(), strict=True):
        torch.testing.assert_close(values.grad, 1.25 * gradient)


def test_torch_trains_a_module_that_a_user_has_changed():
    module, data = stirred("gcnet", "right")
    module.encoder.requires_grad_(False)
    assert isinstance(module.steps(), AutogradSteps)
    module.loss(data.validation).backward()
    assert [values.grad is not None for values in module.parameters()] == [False] * 6 + [True] * 2


def test_each_share_of_a_large_cohort_takes_its_turn_and_has_its_part_of_the_events():
    X, y = simulate(1000)
    X["row"] = np.arange(len(y))
    _, data = make_model("dnn", screen="none", random_state=0).to_lightning(X, y)
    turns = [batch for _ in range(4) for batch in data.train_dataloader()]
    assert turns[3] is turns[0]
    column = np.flatnonzero([len(set(own.tolist())) == 200 for own in data.validation.subjects.x.T])[0]
    seen = torch.cat([batch.subjects.x[:, column] for batch in (*turns[:3], data.validation)])
    assert len(seen) == len(seen.unique()) == len(y)
    events = [int((batch.losses.within[:, 0] < 1).sum()) for batch in turns]
    assert max(events) - min(events) <= 1
