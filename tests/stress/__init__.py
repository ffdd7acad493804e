"""A long run of awkward games across the solvers: `python -m tests.stress --help`."""

import os

# On matrices this small, BLAS threads that wait for work cost ten times the work.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
