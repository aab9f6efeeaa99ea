from dataclasses import replace

import numpy as np
import pytest

from survtrack import make_model
from tests.helpers import simulate


@pytest.mark.parametrize("kind", ["right", "interval"])
@pytest.mark.parametrize("name", ["auto", "rsf"])
def test_following_a_change_gives_what_predicting_afresh_does(name, kind):
    X, y = simulate(150, kind)
    rng = np.random.default_rng(0)
    genes = {f"gene{number}": rng.standard_t(2, 150) + X["marker"].fillna(0) * (number < 2) for number in range(30)}
    X = X.assign(**genes)
    pipeline = make_model(name, random_state=0, preparer__omics=tuple(genes)).fit(X, y)
    model, features = pipeline.final_step(pipeline.prepare(X[:20]))
    risk_for = model.risk_when_changed(features)
    for columns in map(np.array, ([0], [1, 3], [20], np.arange(0), np.arange(len(features.names)))):
        values = np.tile(features.values, (3, 1))
        values[:, columns] = rng.normal(0, 4, (60, len(columns)))
        copies = replace(features, values=values)
        np.testing.assert_allclose(risk_for(columns)(copies), model.predict(copies), rtol=1e-9)
