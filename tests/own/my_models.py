"""A user's module. Tests copy it into their working directory."""

import numpy as np
import pytorch_lightning as pl
import torch
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sksurv.linear_model import CoxPHSurvivalAnalysis

import survtrack as st


class Neighbours(st.SurvivalModel):
    """A constant hazard among the nearest subjects."""

    k: int = 40

    search_space = {"k": [20, 60]}  # noqa: RUF012

    def _fit(self, data):
        self.points_ = data.features.values
        self.events_ = data.weights * data.outcome.event
        self.exposure_ = data.weights * data.outcome.left

    def _survival(self, features, times):
        distances = np.square(features.values[:, None] - self.points_).sum(axis=2)
        nearest = distances.argsort(axis=1)[:, : self.k]
        hazards = self.events_[nearest].sum(axis=1) / self.exposure_[nearest].sum(axis=1)
        return np.exp(-np.outer(hazards, times))


class CoxNet(pl.LightningModule):
    def __init__(self, n_features, width):
        super().__init__()
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(n_features, width), torch.nn.BatchNorm1d(width), torch.nn.ReLU(), torch.nn.Linear(width, 1)
        )

    def forward(self, x):
        return self.layers(x)[:, 0]

    def training_step(self, batch, index):
        x, time, event = batch
        order = time.argsort(descending=True)
        risk = self(x)[order]
        return -((risk - risk.logcumsumexp(0)) * event[order]).sum() / event.sum()

    def validation_step(self, batch, index):
        self.log("val_loss", self.training_step(batch, index))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.05)


class Net(st.LightningModel):
    width: int = 8
    max_epochs: int = 15

    def build(self, n_features):
        return CoxNet(n_features, self.width)


class ConstantHazard(CoxNet):
    def training_step(self, batch, index):
        x, time, event, weight = batch
        return (weight * (self(x).exp() * time - self(x) * event)).mean()


class ExponentialNet(Net):
    def targets(self, data):
        return data.outcome.left, data.outcome.event, data.weights

    def build(self, n_features):
        return ConstantHazard(n_features, self.width)

    def survival_of(self, module, x, times):
        return np.exp(-np.outer(module(x).exp().numpy(), times))


pipeline = make_pipeline(PCA(2), CoxPHSurvivalAnalysis(alpha=0.1))
