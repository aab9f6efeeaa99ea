"""GTsurvival's grid search as usually written: Lightning's defaults, `GCNConv` on an edge list, every fit in full.

The head, the loss and the optimiser's settings are the product's own.
"""

import contextlib
import io
import itertools
import logging
import tempfile
import warnings

import numpy as np
import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint
from sklearn.neighbors import kneighbors_graph
from torch import nn
from torch.utils.data import DataLoader
from torch_geometric.nn import GCNConv

from survtrack.core.splits import holdout
from survtrack.core.training import TrainingSet
from survtrack.models.lightning.devices import seeded
from survtrack.models.neural.curves import area_cells
from survtrack.models.neural.heads import SoftTreeHead
from survtrack.models.neural.losses import objective
from survtrack.prepare.preparer import Preparer


class PlainNetwork(pl.LightningModule):
    def __init__(self, model, x, loss, is_validation):
        super().__init__()
        pairs = list(itertools.pairwise([x.shape[1], *model.hidden_layer_sizes]))
        self.convolutions = nn.ModuleList(GCNConv(*pair) for pair in pairs)
        self.roots = nn.ModuleList(nn.Linear(*pair, bias=False) for pair in pairs if model.root_weight)
        self.head = SoftTreeHead(pairs[-1][1], model.family_.n_outputs, model.max_depth)
        self.model, self.loss, self.is_validation = model, loss, torch.tensor(is_validation)
        self.graph = self.linked(x)

    def linked(self, x):
        nearest = kneighbors_graph(x, self.model.n_neighbors)
        return torch.tensor(x).float(), torch.tensor(np.array((nearest + nearest.T).nonzero())).long()

    def forward(self, hidden, edges):
        for depth, convolution in enumerate(self.convolutions):
            summed = convolution(hidden, edges) + (self.roots[depth](hidden) if self.roots else 0)
            hidden = nn.functional.dropout(summed.relu(), self.model.dropout, self.training)
        return hidden

    def training_step(self, _batch):
        return self.loss(self.head, self(*self.graph))[~self.is_validation].mean()

    def validation_step(self, _batch):
        self.log("validation", self.loss(self.head, self(*self.graph))[self.is_validation].mean(), batch_size=1)

    def configure_optimizers(self):
        groups = [[p for name, p in self.named_parameters() if name.endswith("weight") == w] for w in (True, False)]
        decays = [{"params": groups[0], "weight_decay": self.model.weight_decay}, {"params": groups[1]}]
        return torch.optim.Adam(decays, lr=self.model.learning_rate)


def plain_search(plan, split):
    """The test MSE of the configuration with the least validation loss."""
    candidate, table, y = plan.candidates[-1], plan.cohort.features, plan.cohort.outcome[split.train]
    features = Preparer().fit(table.iloc[split.train]).transform(table)
    data, x, fits = TrainingSet(features[split.train], y, np.ones(len(y))), features.bounded(), []
    for values in itertools.product(*candidate.space.values()):
        model = candidate.configured(dict(zip(candidate.space, values, strict=True)), 0).model
        model.family_, loss_of = objective(data, model.loss, plan.timeline.taus)
        loss = loss_of(np.arange(len(y)))
        is_validation = holdout(y, None, model.validation_fraction, split.fold).is_test
        with seeded(split.fold):
            fits.append(_fit(PlainNetwork(model, x[split.train], loss, is_validation)))
    best = min(fits, key=lambda fit: fit[0])[1].eval()
    with torch.no_grad():
        middles, widths = area_cells(plan.timeline.taus)
        rmst = best.head(best(*best.linked(x)), best.model.family_.curves(middles)).numpy() @ widths
    return np.square(rmst - plan.scorer.rmst_targets)[split.test].mean()


def _fit(network):
    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    stopping = EarlyStopping("validation", patience=network.model.patience)
    best = ModelCheckpoint(monitor="validation")
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
    ):
        trainer = pl.Trainer(
            accelerator="cpu", max_epochs=network.model.max_epochs, callbacks=[stopping, best], default_root_dir=folder
        )
        trainer.fit(network, DataLoader([0]), DataLoader([0]))
        network.load_state_dict(torch.load(best.best_model_path)["state_dict"])
    return float(best.best_model_score), network
