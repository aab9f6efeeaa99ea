"""One replication: fit on four fifths of a simulated cohort, and score on the rest."""

import numpy as np

from benchmarks.auto.hazards import TAUS, simulate
from survtrack import make_model
from survtrack.core.times.horizons import default_horizon
from survtrack.metrics.binned_outcome import likelihood_grid
from survtrack.metrics.predictions import Part, Timeline
from survtrack.metrics.scorer import Scorer, lead_metric

# `auto` was designed on seeds below this.
FIRST_SEED = 2000
RIDGES = [*(f"cox {alpha}" for alpha in (1, 3, 10, 30, 100, 1000)), "fast_pseudo"]
# The paper's MSE for GTsurvival in Experiment 1, by n and p, at K = 1, 3 and 5.
PAPER = {
    (400, 50): (0.030, 0.156, 0.162),
    (400, 100): (0.034, 0.148, 0.158),
    (400, 500): (0.040, 0.164, 0.169),
    (200, 50): (0.034, 0.138, 0.136),
    (200, 100): (0.038, 0.144, 0.145),
    (200, 500): (0.043, 0.149, 0.142),
}


def errors(hazard, n, p, model, replication):
    """The MSE against the true RMST for each K, and the lead score. A number after a model's name is its `alpha`."""
    X, y, truth = simulate(hazard, n, p, FIRST_SEED + replication)
    name, *alpha = model.split()
    params = {"alpha": float(alpha[0])} if alpha else {"taus": (1.0, 3.0, 5.0)} if name == "fast_pseudo" else {}
    train, test = np.split(np.arange(n), [n * 4 // 5])
    fitted = make_model(name, random_state=replication, **params).fit(X.iloc[train], y[train])
    held_out, timeline = fitted.prepare(X.iloc[test]), Timeline(default_horizon(y), TAUS, likelihood_grid(y))
    predicted = fitted.predictions(held_out, timeline, [Part.SURVIVAL, Part.RMST])
    lead = Scorer(y, timeline).scores(test, predicted, [lead_metric(y)]).values
    squares = np.square(predicted.rmst - truth[test])
    return {f"mse_{k}": squares[:, :k].mean() for k in (1, 3, 5)} | lead
