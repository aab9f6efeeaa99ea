"""The neural classifier beside Lightning's defaults, and parametric fits and the log-rank test beside survival."""

import contextlib
import io
import logging
import tempfile
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytorch_lightning as pl
import torch
from torch.utils.data import DataLoader, TensorDataset

import survtrack as st
from benchmarks.harness import Row, run_r, timed
from survtrack.core.splits import holdout
from survtrack.core.times.classes import class_probabilities
from survtrack.models.classes.evidence import possible_classes
from survtrack.models.classes.module import class_losses, perceptron
from survtrack.models.lightning.devices import seeded
from survtrack.stats.log_rank import log_rank
from survtrack.stats.parametric.fitting import fit_family

CUTS = (12, 24)
_HELD_OUT = 20_000
_SURVREG = {"weibull": "weibull", "log_normal": "lognormal", "log_logistic": "loglogistic"}


def registry(n, p, rng):
    """Half the columns are categories of four levels. The log hazard bends, and a third are censored."""
    numbers, levels = rng.normal(size=(n, p - p // 2)), rng.integers(4, size=(n, p // 2))
    risk = 0.6 * numbers[:, 0] + 0.4 * np.abs(numbers[:, 1]) + 0.4 * numbers[:, 2] * (levels[:, 0] > 1)
    times = 40 * rng.weibull(1.2, n) * np.exp(-risk - 0.25 * levels[:, 1] + 0.5 * (levels[:, 2] == 0))
    ends = rng.uniform(0, 80, n)
    X = pd.DataFrame(numbers).add_prefix("x").join(pd.DataFrame(levels.astype(str)).add_prefix("c"))
    return X, st.Outcome.right_censored(np.minimum(times, ends), times <= ends)


class PlainModule(pl.LightningModule):
    """The same network and loss, written as Lightning's manual does."""

    def __init__(self, network):
        super().__init__()
        self.network = network

    def training_step(self, batch):
        return class_losses(self.network(batch[0]), batch[1]).mean()

    def validation_step(self, batch):
        self.log("loss", self.training_step(batch))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.001)


def rows():
    rng = np.random.default_rng(2027)
    yield _network(21_430, 14, range(5), rng)
    yield _network(12_000, 30, range(2), rng)
    for n, p in ((21_430, 14), (200_000, 4)):
        X, y = registry(n, 2 * p, rng)
        x = X.select_dtypes("number")
        table = x.assign(time=y.left, event=y.event * 1)
        yield from (_family(family, x.to_numpy(), y, table) for family in _SURVREG)
        yield _log_rank(y, X["c2"].to_numpy(int), table)


def _network(n, p, seeds, rng):
    X, y = registry(n + _HELD_OUT, p, rng)
    (X, y), (new_X, new_y) = (X[:n], y[:n]), (X[n:], y[n:])
    warm = st.make_model("ann", cuts=CUTS, max_epochs=1).fit(X, y)
    edges, marginal = warm.classes_.edges, st.kaplan_meier(y)
    x, new_x = (torch.tensor(warm.prepare(table).bounded(), dtype=torch.float32) for table in (X, new_X))
    possible, new_possible = (possible_classes(outcome, edges, marginal)[0] for outcome in (y, new_y))
    seconds, losses = np.zeros(2), np.zeros(2)
    for seed in seeds:
        began = time.process_time()
        model = st.make_model("ann", cuts=CUTS, random_state=seed).fit(X, y)
        between = time.process_time()
        with seeded(seed):
            network = perceptron([x.shape[1], 64, 32, 16], "relu", 0.2, class_probabilities(marginal.survival(edges)))
            is_validation = holdout(y, None, model.validation_fraction, seed).is_test
            _train_plainly(network, x, torch.tensor(possible, dtype=torch.float32).log(), is_validation)
        seconds += between - began, time.process_time() - between
        both = model.predict_proba(new_X), network.eval()(new_x).softmax(1).detach().numpy()
        losses += [-np.log((chances * new_possible).sum(axis=1)).mean() for chances in both]
    ours, theirs = losses / len(seeds)
    check = f"held-out loss {ours:.4f} against {theirs:.4f} ({ours / theirs - 1:+.1%}), over {len(seeds)} seeds"
    return Row(
        "`ann`", f"{n:,} x {p}", "Lightning's defaults, batch 32", *(seconds[::-1] / len(seeds)).tolist(), 8, check
    )


def _train_plainly(network, x, log_possible, is_validation):
    """The peer also keeps its best epoch. Its progress bar is off, which only helps it."""
    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    training, validation = (TensorDataset(x[rows], log_possible[rows]) for rows in (~is_validation, is_validation))
    module, best = PlainModule(network), pl.callbacks.ModelCheckpoint(monitor="loss")
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore"),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        callbacks = [best, pl.callbacks.EarlyStopping("loss", patience=10)]
        trainer = pl.Trainer(
            accelerator="cpu", max_epochs=50, callbacks=callbacks, default_root_dir=folder, enable_progress_bar=False
        )
        trainer.fit(module, DataLoader(training, 32, shuffle=True), DataLoader(validation, 32))
        module.load_state_dict(torch.load(best.best_model_path)["state_dict"])


def _family(family, x, y, table):
    seconds, fit = timed(partial(fit_family, family, y, x))
    code = f'timed(function() survreg(Surv(time, event) ~ ., d, dist = "{_SURVREG[family]}")$loglik[2])'
    peer = run_r("survival", code, d=table)
    check = f"log-likelihood {fit.log_likelihood - peer['value']:+.0e}" if peer else ""
    size = f"{len(y):,} x {x.shape[1]}"
    return Row(f"`{family}`", size, "survival::survreg", peer and peer["seconds"], seconds, 2, check)


def _log_rank(y, groups, table):
    seconds, test = timed(partial(log_rank, y, groups))
    code = "timed(function() survdiff(Surv(time, event) ~ group, d)$chisq)"
    peer = run_r("survival", code, d=table[["time", "event"]].assign(group=groups))
    check = f"within {abs(test.statistic / peer['value'] - 1):.0e} of its statistic" if peer else ""
    return Row("Log-rank test", f"{len(y):,}", "survival::survdiff", peer and peer["seconds"], seconds, 2, check)
