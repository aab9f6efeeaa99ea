"""Every feature at a usual size, and at ten times the rows or the columns: python -m benchmarks.sweep"""

import os

from benchmarks import ONE_THREAD

# Before any library loads: the cases run in forks, which would wait for ever on a pool of their parent's threads.
os.environ.update(ONE_THREAD)
