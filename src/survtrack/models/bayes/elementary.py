"""exp and log for the chain's loops. A loop that calls the system's own takes one number at a time; these let it take
several, with a relative error of about 1e-13."""

import math

import numba
import numpy as np

inlined = numba.njit(inline="always", error_model="numpy")

_LOG_2 = math.log(2)
_FRACTION_BITS = 52
# A whole number added to this is left, with the exponent's bias, in the lowest bits.
_SHIFTER = 2.0**_FRACTION_BITS + 1023
_BITS_OF_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(17, 0, -2))


@inlined
def exp(x: float) -> float:
    """2^k e^r, with k the nearest whole number to x / log 2. Beyond 700 either way, x counts as 700."""
    x = min(max(x, -700.0), 700.0)
    k = np.floor(x / _LOG_2 + 0.5)
    power_of_two = np.int64(np.float64(k + _SHIFTER).view(np.int64) << _FRACTION_BITS).view(np.float64)
    r = x - k * _LOG_2
    total = 0.0
    for coefficient in _EXP_SERIES:
        total = total * r + coefficient
    return total * power_of_two


@inlined
def log(x: float) -> float:
    """k log 2 + 2 atanh((m - 1) / (m + 1)), where x = 2^k m and m is near 1. x must be positive and finite."""
    bits = np.float64(x).view(np.int64)
    k = (bits - _BITS_OF_ROOT_HALF) >> _FRACTION_BITS
    m = np.int64(bits - (k << _FRACTION_BITS)).view(np.float64)
    z = (m - 1) / (m + 1)
    total = 0.0
    for coefficient in _ATANH_SERIES:
        total = total * (z * z) + coefficient
    return np.int32(k) * _LOG_2 + total * z
