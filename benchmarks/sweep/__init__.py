"""Every feature at a usual size, and at ten times the rows or the columns: python -m benchmarks.sweep"""

import os

# Before any library loads: the cases run in forks, which would wait for ever on a pool of their parent's threads.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
