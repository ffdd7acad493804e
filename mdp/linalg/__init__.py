"""Kernels, threads, sweeps and factorisations. Nothing here knows an MDP or a game."""

from mdp.linalg._cholesky import TILE_SPEEDUP, Cholesky, Structure
from mdp.linalg._effort import Abandoned, effort, interruptibly, on_a_thread
from mdp.linalg._kernel import compiler, inline, kernel, on_compile, strict_kernel, working_clock
from mdp.linalg._products import ONE, pull, push
from mdp.linalg._stall import Stall
from mdp.linalg._sweeper import Sweeper
from mdp.linalg._threads import (
    available_cores,
    get_threads,
    set_threads,
    split,
    threads_for,
    together,
)
from mdp.linalg._tiles import prefetch

__all__ = [
    "ONE",
    "TILE_SPEEDUP",
    "Abandoned",
    "Cholesky",
    "Stall",
    "Structure",
    "Sweeper",
    "available_cores",
    "compiler",
    "effort",
    "get_threads",
    "inline",
    "interruptibly",
    "kernel",
    "on_a_thread",
    "on_compile",
    "prefetch",
    "pull",
    "push",
    "set_threads",
    "split",
    "strict_kernel",
    "threads_for",
    "together",
    "working_clock",
]
