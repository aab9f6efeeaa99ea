"""The Lightning models on a GPU, beside one processor core: python -m benchmarks.gpu [SUBJECTS ...]

Each row gives the seconds of a fit, C on 5,000 new subjects, and the largest gap between the curves of two fits with
one seed: by the same loop, and by the lean loop against Lightning's Trainer.
"""

import sys
import time

import numpy as np
import pandas as pd

import survtrack as st

MODELS = ("gtsurvival", "gcnet", "ndf", "ann", "deepsurv", "deephit", "mtlr")


def simulate(n, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 20))
    times = rng.exponential(np.exp(-0.6 * x[:, 0] - 0.5 * x[:, 1] * x[:, 2] - 0.4 * np.abs(x[:, 3])))
    ends = rng.uniform(0, 3, n)
    return x, st.Outcome.right_censored(np.minimum(times, ends), times <= ends)


def timed_fit(name, data, **params):
    started = time.perf_counter()
    model = st.make_model(name, random_state=0, **params).fit(*data)
    return model, time.perf_counter() - started


def row(name, n):
    data = simulate(n, 0)
    X, y = simulate(5000, 1)
    on_cpu, cpu_seconds = timed_fit(name, data)
    on_gpu, gpu_seconds = timed_fit(name, data, device="cuda")
    again = timed_fit(name, data, device="cuda")[0]
    by_trainer = timed_fit(name, data, device="cuda", trainer="lightning")[0]
    first, *others = (model.predict_survival(X, [0.5, 1]) for model in (on_gpu, again, by_trainer))
    gaps = [np.abs(first - other).max() for other in others]
    scores = [model.score(X, y) for model in (on_cpu, on_gpu)]
    return name, n, cpu_seconds, gpu_seconds, *scores, *gaps


if __name__ == "__main__":
    for name in MODELS:
        for device in ("cpu", "cuda"):
            # Imports and compiling are no part of a fit.
            timed_fit(name, simulate(200, 0), device=device)
    columns = ["model", "subjects", "cpu s", "gpu s", "cpu C", "gpu C", "gap again", "gap to Trainer"]
    for n in map(int, sys.argv[1:] or [1000, 20_000]):
        table = pd.DataFrame([row(name, n) for name in MODELS], columns=columns)
        print(table.to_string(index=False, float_format="{:.3g}".format), flush=True)
