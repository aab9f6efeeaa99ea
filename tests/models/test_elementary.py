import numba
import numpy as np

from survtrack.models.bayes.elementary import exp, log


def test_exp_and_log_equal_numpys():
    x = np.append(np.random.default_rng(0).uniform(-700, 700, 2000), np.linspace(-2, 2, 2001))
    positive = np.exp(x)
    both = numba.njit(lambda a, b: (exp(a), log(b)))
    found = np.array([both(*pair) for pair in zip(x, positive, strict=True)])
    np.testing.assert_allclose(found[:, 0], positive, rtol=2e-13)
    np.testing.assert_allclose(found[:, 1], np.log(positive), rtol=1e-13)
