import signal

import numba
import numpy as np
import pytest

from survtrack.core.errors import plain_interrupts


@numba.njit
def spin(steps):
    total = np.ones(1)
    for _ in range(steps):
        total[0] = np.sin(total[0] + 1)
    return total, total


def test_an_interrupt_inside_a_kernel_stays_an_interrupt():
    spin(1)
    earlier = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), plain_interrupts():
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
            spin(30_000_000)
    finally:
        signal.signal(signal.SIGVTALRM, earlier)
