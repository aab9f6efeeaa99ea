"""pycox's side of benchmarks/baselines.py, run in pycox's own environment.

Its networks have our layers, dropout and learning rate, with its examples' batch norm, batches of 256, ten bins and
early stopping. Only the training is timed.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import torchtuples as tt
from pycox import models

_BINS = 10


def network(n_inputs, n_outputs, **settings):
    return tt.practical.MLPVanilla(n_inputs, [64, 32], n_outputs, batch_norm=True, dropout=0.1, **settings)


def fit_and_predict(name, rows, times, seed, most_epochs=512):
    torch.manual_seed(seed)
    x = rows.filter(regex="^x").to_numpy("float32")
    is_test = rows["is_test"].to_numpy() == 1
    validation, training = np.split(
        np.random.default_rng(seed).permutation(np.flatnonzero(~is_test)), [(~is_test).sum() // 5]
    )
    durations, causes = rows["time"].to_numpy("float32"), rows["cause"].to_numpy()
    events = (causes > 0).astype("float32")
    optimizer = tt.optim.Adam(0.01)
    if name == "deepsurv":
        model = models.CoxPH(network(x.shape[1], 1, output_bias=False), optimizer)
        targets = durations, events
    else:
        kind = models.MTLR if name == "mtlr" else models.DeepHitSingle
        labels = kind.label_transform(_BINS).fit(durations[training], events[training])
        targets = labels.transform(durations, events)
        if causes.max() > 1:
            net = torch.nn.Sequential(network(x.shape[1], 2 * _BINS), torch.nn.Unflatten(1, (2, _BINS)))
            model = models.DeepHit(net, optimizer, duration_index=labels.cuts)
            targets = targets[0], (causes * (targets[1] > 0)).astype("int64")
        else:
            model = kind(network(x.shape[1], _BINS), optimizer, duration_index=labels.cuts)
    fitting, checking = ((x[own], tuple(part[own] for part in targets)) for own in (training, validation))
    began = time.process_time()
    model.fit(*fitting, 256, most_epochs, [tt.callbacks.EarlyStopping()], False, val_data=checking)
    seconds = time.process_time() - began
    if name == "deepsurv":
        model.compute_baseline_hazards()
    if causes.max() > 1:
        curves = pd.DataFrame(1 - model.predict_cif(x[is_test])[0], labels.cuts)
    else:
        curves = model.predict_surv_df(x[is_test])
    return np.append(seconds, [np.interp(times, curves.index, curve) for curve in curves.to_numpy().T])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    times = np.loadtxt(folder / "times.txt")
    folds = [pd.read_csv(folder / f"fold{fold}.csv") for fold in range(int(sys.argv[2]))]
    for name in sys.argv[3:]:
        # The first fit loads libraries and compiles kernels.
        fit_and_predict(name, folds[0], times, 0, most_epochs=1)
        for fold, rows in enumerate(folds):
            np.savetxt(folder / f"{name}{fold}.txt", fit_and_predict(name, rows, times, fold))
