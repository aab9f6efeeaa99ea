"""A user's own Lightning model."""

import pytorch_lightning as pl
import torch

import survtrack as st


class CoxModule(pl.LightningModule):
    def __init__(self, n_features, width):
        super().__init__()
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(n_features, width), torch.nn.Tanh(), torch.nn.Linear(width, 1)
        )

    def forward(self, x):
        return self.layers(x)[:, 0]

    def training_step(self, batch, index):
        x, time, event = batch
        order = time.argsort(descending=True)
        risk = self(x)[order]
        return -((risk - risk.logcumsumexp(0)) * event[order]).sum() / event.sum().clamp(min=1)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.02)


class Net(st.LightningModel):
    width: int = 8

    def build(self, n_features):
        return CoxModule(n_features, self.width)
