"""How near the networks come to the true risk of the event of interest, where events compete.

Run it as `python -m benchmarks.networks_by_cause`. It prints the mean absolute error in percentage points, over new
subjects, three times and a few cohorts. On noise, every column is shuffled, so the best answer is the marginal risk.
"""

import numpy as np
import pandas as pd

import survtrack as st
from tests.helpers import simulate_causes, true_incidences
from tests.illness_helpers import simulate_illness, true_illness_risk

SUBJECTS = 1000
SEEDS = (21, 22, 23)
MODELS = {
    **{name: (name, {}) for name in ("km", "cox", "gtsurvival", "gcnet", "ndf", "dnn", "cnn")},
    "gtsurvival on pseudo-values": ("gtsurvival", {"loss": "pseudo_values"}),
}


def two_causes(n, seed):
    X, y, hazards = simulate_causes(n, seed)
    times = [0.5, 1, 2]
    return X, y, times, true_incidences(hazards, times)[:, 0]


def illness(n, seed):
    X, y = simulate_illness(n, seed)
    times = [4, 8, 12]
    return X, y, times, true_illness_risk(X, times)


def noise(n, seed):
    X, y, times, risks = two_causes(n, seed)
    return X.sample(frac=1, random_state=seed, ignore_index=True), y, times, risks.mean(axis=0)


def errors():
    for design in (two_causes, illness, noise):
        new, _, times, true = design(2000, 0)
        for seed in SEEDS:
            X, y, _, _ = design(SUBJECTS, seed)
            for label, (name, params) in MODELS.items():
                model = st.make_model(name, random_state=seed, **params)
                if not model.refusal(y):
                    error = np.abs(model.fit(X, y).predict_incidence(new, times) - true).mean()
                    yield design.__name__, label, 100 * error


if __name__ == "__main__":
    table = pd.DataFrame(errors(), columns=["design", "model", "error"])
    print(table.pivot_table("error", "model", "design", sort=False).round(1))
