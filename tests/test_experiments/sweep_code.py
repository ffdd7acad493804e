"""A user's own problems and solvers. Tests copy this file beside their specs, as `own.py`."""

import ctypes
import os
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numba.core.compiler_lock import global_compiler_lock

import gamesolvers as gs
import mdp

_compiled = []


def choice(prizes=None, seed=0):
    """One state and two actions. With prizes (a, b) the game's value is 2ab / (a + b)."""
    values = np.random.random(2) + 1 if prizes is None else np.loadtxt(prizes)
    model = mdp.MDP.from_arrays(np.ones((1, 2, 1)), layout="san", start=0, discount=0.5)
    return gs.Game(model, np.diag(values)[None])


def not_a_game():
    return "a game"


@dataclass(frozen=True)
class Unruly(gs.Solver):
    does: str = "answer"
    gate: str = ""  # a folder: jobs from seed 2 on wait until it has a file called "open"
    seed: int = 0

    def candidates(self, game, oracle):
        print("noise on standard output")
        if self.gate and self.seed >= 2:
            Path(self.gate, f"waiting-{os.getpid()}-{os.getppid()}").touch()
            while not Path(self.gate, "open").exists():
                time.sleep(0.02)
        if self.does == "raise":
            raise RuntimeError("<b>no</b>")
        if self.does == "exit":
            sys.exit(3)
        if self.does == "hang":
            re.match("(a+)+b", "a" * 100)  # holds the GIL
        if self.does == "segfault":
            if hasattr(os, "fork") and os.fork() == 0:  # a child that keeps the pipes open
                time.sleep(600)
            ctypes.string_at(0)
        if self.does == "compile" and not _compiled:
            _compiled.append(True)
            with global_compiler_lock:  # as numba holds it while it compiles
                time.sleep(3)
        if self.does == "import":
            import slow_library  # noqa: F401
        method = f"{os.environ['OMP_NUM_THREADS']} {mdp.get_threads()} {self.seed}"
        weights = np.random.dirichlet(np.ones(game.k))
        yield gs.Candidate(oracle.best_response(weights), claimed=True, method=method)


def hidden():
    """The first action earns the features (2, 0), and the second (0, 2)."""
    model = mdp.MDP.from_arrays(np.ones((1, 2, 1)), layout="san", start=0, discount=0.5)
    return gs.Game(model, np.eye(2)[None]), [0.9, 0.1]


def first_action(game, solution):
    return solution.policy.probabilities[0, 0]


def sizes(game, solution):
    return {"states": game.model.n_states, "undefined": None}


def broken(game, solution):
    return "high"


def always_first(model, reward):
    return mdp.Policy(np.zeros(model.n_states, int), model.n_actions)


class Short(gs.MWAL):
    name = "short"
