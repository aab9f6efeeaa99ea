"""The networks are ordinary LightningModules, and the lean loop takes the Trainer's very steps."""

import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint
from pytorch_lightning.loggers import CSVLogger

import survtrack as st
from survtrack.models.lightning import trainer as stock
from survtrack.models.neural.modules import CurveModule
from tests.helpers import cohort_table, simulate
from tests.services import logged_runs

pytestmark = pytest.mark.usefixtures("bare_reports")

MODULES = {"gtsurvival": "GTSurvivalModule", "gcnet": "GCNetModule", "ndf": "NDFModule", "ann": "ANNModule"}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MODULES)
def test_a_module_trains_in_a_stock_trainer_and_comes_back_from_its_checkpoint(name):
    (X, y), (new_X, new_y) = simulate(300), simulate(300, seed=1)
    model = st.make_model(name, random_state=0)
    module, data = model.to_lightning(X, y)
    with pytest.raises(Exception, match="not fitted"):
        model.predict(X)
    best, stopping = ModelCheckpoint(monitor="validation_loss"), EarlyStopping("validation_loss", patience=10)
    trainer = pl.Trainer(accelerator="cpu", max_epochs=500, callbacks=[best, stopping], logger=CSVLogger("logs"))
    trainer.fit(module, datamodule=data)
    assert stopping.stopped_epoch > 0
    assert trainer.global_step == trainer.current_epoch * data.n_batches
    logged = pd.read_csv(Path(trainer.logger.log_dir, "metrics.csv"))
    assert logged["training_loss"].count() == logged["validation_loss"].count() == trainer.current_epoch
    restored = getattr(st, MODULES[name]).load_from_checkpoint(best.best_model_path)
    assert restored.eval().loss(data.validation).item() == pytest.approx(logged["validation_loss"].min())
    assert model.from_lightning(restored).score(new_X, new_y) > 0.68


@pytest.mark.parametrize(
    ("name", "params"),
    [
        *((name, {}) for name in (*MODULES, "dnn", "cnn")),
        ("gtsurvival", {"loss": "pseudo_values", "max_epochs": 12}),
        ("ndf", {"max_epochs": 3}),
        # A selector in front makes the networks train for a set time, on all rows.
        ("variance+gcnet", {}),
    ],
)
def test_the_lean_loop_and_the_trainer_agree(name, params):
    # The larger cohort is trained on in shares.
    X, y = simulate(700 if name == "gcnet" else 200, "mixed")
    few = {} if name == "ann" else {"n_networks": 2}
    lean, trained = (
        st.make_model(name, trainer=trainer, random_state=0, **few, **params).fit(X, y)
        for trainer in ("lean", "lightning")
    )
    np.testing.assert_array_equal(lean.predict_survival(X, [0.5, 2]), trained.predict_survival(X, [0.5, 2]))
    curves = (pd.DataFrame(model.records()["learning_curves"]) for model in (lean, trained))
    pd.testing.assert_frame_equal(*curves, rtol=1e-5)
    assert lean.used_whole_budget() == trained.used_whole_budget()


@pytest.mark.parametrize("name", ["ndf", "ann"])
def test_the_saved_model_is_trained_by_the_trainer_and_its_curves_reach_mlflow(name, monkeypatch):
    histories, train = [], stock.train
    monkeypatch.setattr(stock, "train", lambda *given: histories.append(train(*given)) or histories[-1])
    cohort_table().to_csv("cohort.csv", index=False)
    st.run_study("cohort.csv", "out", models=name, choose=name, folds=2, trials=0, jobs=1)
    assert len(histories) == (1 if name == "ann" else 5)
    client, runs = logged_runs()
    for part, losses in (("training", histories[0].training), ("validation", histories[0].validation)):
        logged = client.get_metric_history(runs[name].info.run_id, f"saved_model/network_0/{part}_loss")
        assert sorted((point.step, point.value) for point in logged) == list(
            zip(histories[0].epochs, losses, strict=True)
        )


@pytest.mark.parametrize("trainer", ["lean", "lightning"])
def test_ctrl_c_during_training_reaches_the_caller_and_still_works_afterwards(trainer, monkeypatch):
    monkeypatch.setattr(CurveModule, "loss", lambda *_: os.kill(os.getpid(), signal.SIGINT))
    outer = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        st.make_model("dnn", trainer=trainer).fit(*simulate(60))
    assert signal.signal(signal.SIGINT, outer) is signal.default_int_handler


def test_each_share_of_a_large_cohort_takes_its_turn_and_has_its_part_of_the_events():
    X, y = simulate(1000)
    X["row"] = np.arange(len(y))
    _, data = st.make_model("dnn", screen="none", random_state=0).to_lightning(X, y)
    turns = [batch for _ in range(4) for batch in data.train_dataloader()]
    assert turns[3] is turns[0]
    column = np.flatnonzero([len(set(own.tolist())) == 200 for own in data.validation.subjects.x.T])[0]
    seen = torch.cat([batch.subjects.x[:, column] for batch in (*turns[:3], data.validation)])
    assert len(seen) == len(seen.unique()) == len(y)
    events = [int((batch.losses.within[:, 0] < 1).sum()) for batch in turns]
    assert max(events) - min(events) <= 1
