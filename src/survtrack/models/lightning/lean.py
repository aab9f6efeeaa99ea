"""The steps that `trainer.py` takes, in a plain loop. A study fits thousands of networks, each for milliseconds."""

import math

import torch

from survtrack.models.lightning.adam import BareAdam
from survtrack.models.lightning.devices import own_card
from survtrack.models.lightning.module import SurvivalData, SurvivalModule
from survtrack.models.lightning.schedule import History, Schedule


def train(module: SurvivalModule, data: SurvivalData, schedule: Schedule) -> History:
    """Leaves the module on the processor, with the weights of its best validation loss."""
    if schedule.device == "cuda":
        card = torch.device("cuda", own_card())
        module.to(card)
        data = data.to(card)
    optimizer = BareAdam(module.configure_optimizers())
    history = History()
    best_loss = loss_at_last_gain = math.inf
    best_weights = None
    checks_without_gain = 0
    while history.epochs_run < schedule.max_epochs and checks_without_gain < schedule.checks_of_patience:
        training_loss = _run_epoch(module, data, optimizer)
        history.epochs_run += 1
        if history.epochs_run % schedule.check_every:
            continue
        if data.validation is None:
            history.add(history.epochs_run, training_loss, math.nan)
            continue
        validation_loss = _validation_loss(module, data)
        history.add(history.epochs_run, training_loss, validation_loss)
        checks_without_gain += 1
        if validation_loss < loss_at_last_gain - schedule.least_gain:
            loss_at_last_gain = validation_loss
            checks_without_gain = 0
        if validation_loss < best_loss:
            best_loss = validation_loss
            best_weights = {name: values.clone() for name, values in module.state_dict().items()}
    history.require_finite(data.validation is not None)
    if best_weights:
        module.load_state_dict(best_weights)
    module.cpu()
    return history


def _run_epoch(module: SurvivalModule, data: SurvivalData, optimizer: BareAdam) -> float:
    total = 0.0
    for batch in data.train_dataloader():
        optimizer.zero_grad()
        loss = module.loss(batch)
        loss.backward()
        optimizer.step()
        total += loss.item()
    return total / data.n_batches


def _validation_loss(module: SurvivalModule, data: SurvivalData) -> float:
    module.eval()
    with torch.no_grad():
        loss = module.loss(data.validation).item()
    module.train()
    return loss
