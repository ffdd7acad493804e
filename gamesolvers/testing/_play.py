"""Run a solver for a check, which must end even if the solver does not."""

from gamesolvers.driver import Progress, Solution, Solver, solve
from gamesolvers.game import Game

_MOST_CANDIDATES = 500
_SECONDS = 30.0


def play(solver: Solver, game: Game) -> Solution:
    """Stop an inexact solver after a count of candidates, not a time, so that runs repeat."""
    rounds = set()

    def has_had_enough(progress: Progress) -> bool:
        rounds.add(progress.round)
        return not solver.exact and len(rounds) > _MOST_CANDIDATES

    return solve(game, solver, callback=has_had_enough, time_limit=_SECONDS, progress=False)
