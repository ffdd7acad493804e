"""The one loop. Solvers propose; this owns the ledger, the clock, the trace and the verdict."""

import sys
from contextlib import ExitStack

import numpy as np

from gamesolvers.driver._progress import ProgressBar
from gamesolvers.driver._record import Callback, Record
from gamesolvers.driver._reduction import Reduction, reductions
from gamesolvers.driver._registry import get_solver
from gamesolvers.driver._run import Run
from gamesolvers.driver._solution import Interrupted, Solution, Status, Trace
from gamesolvers.driver._solver import Declined, Solver
from gamesolvers.game import NO_HORIZON, Game
from gamesolvers.oracle import Exact, Oracle, OracleChoice, get_oracle
from mdp import InputError
from mdp.basics import as_number, as_positive, as_vector, frozen

_CUT_SHORT = (Status.TIME_LIMIT, Status.STOPPED, Status.INTERRUPTED)


def solve(
    game: Game,
    solver: str | Solver = "auto",
    *,
    tol: float | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
    progress: bool | None = None,
    oracle: OracleChoice = None,
) -> Solution:
    """Run a solver, given as an object or by name, as in "mwal:rounds=500", and certify its answer.

    `tol` is the absolute gap that counts as closed; by default each feature is resolved to a
    millionth of its size. Running out of `time_limit` seconds is no error: the best policy so far
    comes back with true bounds. The clock leaves out the compiling of kernels. `callback` sees
    every candidate, and stops the solve by returning True. `progress` shows a bar during long work,
    by default on a terminal. `oracle` answers the solver's calls in place of the exact one: it is
    a name such as "q-learning", an object with `best_response`, or a function from a model and an
    (S, A) reward to a policy. Ctrl-C raises `Interrupted`, which carries the best solution so far.
    """
    if not isinstance(game, Game):
        raise InputError(f"the game must be a Game, not {type(game).__name__}")
    if not (callback is None or callable(callback)):
        raise InputError(f"the callback must be a function, not {callback!r}")
    limit = np.inf if time_limit is None else as_number(time_limit, "time_limit")
    if limit < 0:
        raise InputError(f"time_limit must be 0 or more, not {time_limit}")
    chosen, tol = get_solver(solver), None if tol is None else as_positive(tol, "tol")
    recipe, whole, game = get_oracle(oracle), game, game.played
    if not (game.weights.is_simplex or chosen.takes_any_weights):
        raise Declined(f"it plays only the simplex of weights, not {game.weights!r}: use 'auto'")
    if game.has_floors and not chosen.takes_floors:
        raise Declined("it cannot keep to floors: use 'auto'")
    if game.model.loops and not chosen.takes_loops:
        raise Declined(NO_HORIZON)
    # Any other planner is under study itself, so it meets the game as the user wrote it.
    may_reduce = chosen.assisted and (isinstance(recipe, Exact) or type(oracle) is Oracle)
    with ExitStack() as stack:
        show = bool(sys.stderr and sys.stderr.isatty()) if progress is None else progress
        bar = stack.enter_context(ProgressBar()) if show else None
        record = Record(chosen, [watcher for watcher in (bar, callback) if watcher])
        runs: list[Run] = []
        try:
            for reduction in reductions(game) if may_reduce else [Reduction(game)]:
                is_own = reduction.game is game or isinstance(recipe, Exact)
                runs.append(Run(reduction, recipe if is_own else Exact(), tol, record))
                status = runs[-1].follow(limit)
                if status in _CUT_SHORT or runs[-1].outcome(status).is_closed:
                    break
            return _solution(whole, record, runs, status)
        except KeyboardInterrupt:
            runs = runs or [Run(Reduction(game), recipe, tol, record)]
            raise Interrupted(_solution(whole, record, runs, Status.INTERRUPTED)) from None


def _solution(game: Game, record: Record, runs: list[Run], status: Status) -> Solution:
    """The best certified answer of the runs. Only a closed gap is called converged."""
    outcomes = {run: run.outcome(status) for run in runs}
    run = min(runs, key=lambda run: (not outcomes[run].is_closed, outcomes[run].verdict.gap))
    outcome = outcomes[run]
    if record.solver.assisted:
        outcome = run.no_worse_than_expert(outcome, status)
    candidate, verdict, tolerance, method = outcome
    if outcome.is_closed and (candidate.settled or status not in _CUT_SHORT):
        status = Status.CONVERGED if verdict.shortfall is None else Status.INFEASIBLE
    proof, seconds = verdict.certificate, record.seconds
    distance = float(np.linalg.norm(proof.margins))
    earlier = [entry for entry in record.trace if entry[0] < record.rounds]
    final = (
        record.rounds,
        seconds,
        record.calls,
        proof.lower,
        proof.upper,
        distance,
        record.samples,
    )
    reward = None
    if candidate.reward is not None:
        reward = frozen(
            as_vector(candidate.reward, "the reward's weights", len(proof.margins)).copy()
        )
    return Solution(
        solver=record.solver.name,
        method=method,
        objective=record.solver.objective,
        status=status,
        claimed=bool(candidate.claimed),
        lower=proof.lower,
        upper=proof.upper,
        gap=verdict.gap,
        tolerance=tolerance,
        names=run.ledger.game.names,
        feature_expectations=proof.feature_expectations,
        margins=proof.margins,
        distance=distance,
        distance_lower=verdict.distance_lower,
        weights=proof.weights,
        possible_gain=verdict.possible_gain,
        policy=game.lift(verdict.policy),
        mixture=verdict.mixture and game.lift_mixture(verdict.mixture),
        seconds=seconds,
        oracle_calls=record.calls,
        rounds=record.rounds,
        trace=Trace(*map(np.array, zip(*earlier, final, strict=True))),
        history=run.last[0].history if run.last else None,
        samples=record.samples,
        uses_oracle=record.solver.uses_oracle and record.calls > 0,
        reward=reward,
        prices=verdict.prices,
        shortfall=verdict.shortfall,
    )
