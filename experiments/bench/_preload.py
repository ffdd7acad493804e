"""Imported once by the process that contenders are forked from, which spares each of them seconds.

Nothing here may start a thread, since threads do not survive a fork.
"""

import gc
import importlib
from contextlib import suppress

import numpy as np

import mdp
from experiments.bench._planners import discrete_dp

for _module in ("clarabel", "cvxpy", "highspy", "mdpsolver", "piqp", "stormpy"):
    with suppress(ImportError):
        importlib.import_module(_module)

_model = mdp.MDP.from_arrays(np.ones((1, 1, 1)), layout="san", start=0, discount=0.5)
mdp.plan(_model, [1])
with suppress(ImportError):
    discrete_dp(_model, np.ones(1)).solve("mpi")
gc.freeze()
