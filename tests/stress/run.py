"""Play one numbered game with the solver whose turn it is, and count what goes wrong."""

import itertools
import time
import warnings
from collections import Counter
from dataclasses import fields

import numpy as np

import gamesolvers as gs
from tests.stress import sets
from tests.stress.games import generate
from tests.stress.referee import Referee

WRONG = ("false bound", "false converged", "crash")
KINDS = (*WRONG, "not converged", "warning")
_SECONDS = 10  # of the processor, so that a busy machine changes no count


def case(seed, number, names, ruled=0.0):
    """The game, its traits, its solver, and the count of candidates after which that is stopped."""
    rng = np.random.default_rng([seed, number])
    game, traits = generate(rng)
    solver = gs.get_solver(names[number % len(names)])
    rounds, patience = int(10 ** rng.uniform(0, 2.5)), int(rng.integers(1, 40))
    if rng.spawn(1)[0].random() < ruled:
        game = sets.with_rules(rng, game, traits)
    if solver.exact:
        return game, traits, solver, None
    if "rounds" in [field.name for field in fields(solver)] and rng.random() < 0.5:
        solver = gs.get_solver(solver, rounds=rounds)
    return game, traits, solver, patience


def play(seed, number, names, ruled=0.0):
    """The solver's name, the game's traits, and the outcomes."""
    try:
        game, traits, solver, patience = case(seed, number, names, ruled)
    except Exception as error:
        # A random expert can outlast the documented limit on an episode's length.
        is_refusal = isinstance(error, gs.InputError) and "can last over 1e+12" in str(error)
        return "building the game", set(), [("declined" if is_refusal else "crash", repr(error))]
    return solver.name, traits, outcomes(game, solver, patience)


def outcomes(game, solver, patience=None):
    """(kind, detail) pairs: "declined", or else "played" and every fault."""
    calls, deadline = itertools.count(1), time.process_time() + _SECONDS

    def callback(progress):
        return next(calls) == patience or time.process_time() > deadline

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            solution = gs.solve(game, solver, callback=callback, progress=False)
        except gs.Declined:
            return [("declined", "")]
        except Exception as error:
            return [("played", ""), ("crash", repr(error))]
    is_plain = game.weights.is_simplex and not game.has_floors
    faults = Referee(game).faults(solution) if is_plain else sets.faults(game, solution)
    found = [("played", ""), *faults]
    if solver.exact and solution.status not in ("converged", "infeasible"):
        excess = solution.gap / solution.tolerance
        found.append(("not converged", f"{solution.status}, gap {excess:.3g} × tolerance"))
    return found + [("warning", f"{w.filename}:{w.lineno} {w.message}") for w in caught[:1]]


class Tally:
    """Counts of games by solver and by trait."""

    def __init__(self):
        self.by_solver, self.by_trait, self.total = {}, {}, Counter()

    def add(self, solver, traits, kinds):
        groups = [
            self.by_trait.setdefault(trait, Counter()) for trait in traits or ["none of these"]
        ]
        for counts in (self.by_solver.setdefault(solver, Counter()), *groups, self.total):
            counts.update(set(kinds))

    def __str__(self):
        columns = ("played", "declined", *KINDS)
        lines = [" " * 26 + "".join(f"{column:>16}" for column in columns)]
        for group in (self.by_solver, self.by_trait, {"all": self.total}):
            for label, counts in sorted(group.items()):
                lines.append(f"{label:26}" + "".join(f"{counts[c]:16,}" for c in columns))
            lines.append("")
        return "\n".join(lines)
