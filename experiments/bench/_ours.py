"""Our own contenders, called as a user would call them."""

import numpy as np

import gamesolvers as gs
import mdp
from experiments.bench._case import TOLERANCE, Answer, Case, Run
from mdp.basics import Floats

_UNLIMITED_ROUNDS = 10**9


def first_values(plan: mdp.Plan) -> Floats:
    """The values of the states, at the first step if they depend on it."""
    return np.asarray(np.atleast_2d(plan.values)[0])


def _answer(solution: gs.Solution, value: float, finished: bool) -> Answer:
    detail = solution.method if finished else f"{solution.status}, gap {solution.gap:.1e}"
    return Answer(value, finished, solution.upper, None, solution.oracle_calls, detail)


def by_default(case: Case, solver: str = "auto") -> Run:
    """To the default tolerance."""
    game = case.game()

    def run() -> Answer:
        try:
            solution = gs.solve(game, solver, time_limit=case.time_limit, progress=False)
        except gs.Declined as reason:
            return Answer(0.0, finished=False, detail=f"it declines: {reason}")
        return _answer(solution, solution.lower, solution.converged)

    return run


def exact(case: Case, plain: bool = False) -> Run:
    """Making the game is timed too, since that analyses any loops and fits the set of weights."""
    build = case.unbuilt(plain=plain)

    def run() -> Answer:
        solution = gs.solve(build(), tol=TOLERANCE, time_limit=case.time_limit, progress=False)
        return _answer(solution, solution.lower, solution.converged)

    return run


def mwal(case: Case) -> Run:
    game = case.game()

    def run() -> Answer:
        solver = gs.MWAL(rounds=case.rounds)
        solution = gs.solve(game, solver, tol=TOLERANCE, time_limit=case.time_limit, progress=False)
        return _answer(solution, float(solution.margins.min()), solution.rounds == case.rounds)

    return run


def projection(case: Case) -> Run:
    """The baseline's steps, at its precision, and with no QP to end them sooner."""
    game = case.game()

    def run() -> Answer:
        solver = gs.Projection(rounds=_UNLIMITED_ROUNDS, qp=False)
        solution = gs.solve(
            game,
            solver,
            tol=TOLERANCE,
            time_limit=case.time_limit,
            callback=lambda progress: progress.distance <= case.distance,
            progress=False,
        )
        return _answer(solution, solution.distance, solution.distance <= case.distance)

    return run


def plan(case: Case) -> Run:
    model, reward = case.planning()

    def run() -> Answer:
        result = mdp.plan(model, reward, tol=TOLERANCE)
        return Answer(result.value, result.converged, values=first_values(result))

    return run
