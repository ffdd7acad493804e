"""The one loop. Solvers propose; this owns the ledger, the clock, the trace and the verdict."""

import sys
from contextlib import ExitStack

import numpy as np

from gamesolvers.driver._progress import ProgressBar
from gamesolvers.driver._record import Callback, Record, Trace
from gamesolvers.driver._reduction import Reduction, reductions
from gamesolvers.driver._registry import get_solver
from gamesolvers.driver._run import Run
from gamesolvers.driver._solution import Interrupted, Solution
from gamesolvers.driver._solver import Declined, Solver
from gamesolvers.driver._status import Status
from gamesolvers.game import NO_HORIZON, Game, caveat_of, check_game
from gamesolvers.oracle import OracleChoice, get_oracle
from gamesolvers.proof import Certificate
from mdp import InputError
from mdp.basics import as_positive, as_time_limit, as_vector, frozen

_CUT_SHORT = (Status.TIME_LIMIT, Status.STOPPED, Status.INTERRUPTED)
_SHOWN_DIGITS = 1e-4  # of a margin
_ROUNDING = 1e-9  # of a total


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
    """Run a solver on a game, and prove bounds on its answer.

    Args:
        game: The game to solve.
        solver: A `Solver`, or a name with any options, as in `"mwal:rounds=500"`. The default,
            `"auto"`, finds the exact optimum.
        tol: The absolute gap between the bounds that counts as closed. By default each feature is
            resolved to a millionth of its own size.
        time_limit: The most seconds to spend, by default unlimited. Running out is no error: the
            best policy so far comes back with true bounds. It is kept to within a second or a
            fifth, certifying included. The clock leaves out the compiling of kernels.
        callback: A function that gets a `Progress` after each step, and stops the solve by
            returning True. By default there is none.
        progress: Whether to show a bar on standard error once a second has passed. By default it is
            shown only in a terminal.
        oracle: The planner that answers the solver's calls, by default the exact one. It may be a
            name such as `"q-learning"`, an `OracleRecipe`, an object with the method
            `best_response`, or a function from a model and an (S, A) reward to a policy.

    Returns:
        The policy, its proven bounds and the reason that the solve ended.

    Raises:
        InputError: If an argument is invalid, or the solver or the oracle is unknown.
        Declined: If the solver cannot play this game.
        Interrupted: On Ctrl-C. It carries the best certified solution so far.

    Examples:
        >>> from experiments.problems import load_problem
        >>> game = load_problem("driving:bad")
        >>> solution = gs.solve(game, time_limit=60)
        >>> print(f"{solution.status}: the value is {solution.lower:.2f}")
        converged: the value is 0.79
    """
    check_game(game)
    if not (callback is None or callable(callback)):
        raise InputError(f"the callback must be a function, not {callback!r}")
    limit = as_time_limit(time_limit)
    chosen, tol = get_solver(solver), None if tol is None else as_positive(tol, "tol")
    recipe, whole, game = get_oracle(oracle), game, game.played
    if not (game.weights.is_simplex or chosen.takes_any_weights):
        raise Declined(
            f"the solver {chosen.name!r} plays only the simplex of weights, not {game.weights!r}, "
            "as it does not set `takes_any_weights`: use 'auto'"
        )
    if game.has_floors and not chosen.takes_floors:
        raise Declined(
            f"the solver {chosen.name!r} cannot keep to floors, as it does not set `takes_floors`: "
            "use 'auto'"
        )
    if game.model.loops and not chosen.takes_loops:
        raise Declined(NO_HORIZON)
    # Any other planner is under study itself, so it meets the game as the user wrote it.
    may_reduce = chosen.assisted and recipe.is_exact
    with ExitStack() as stack:
        show = bool(sys.stderr and sys.stderr.isatty()) if progress is None else progress
        bar = stack.enter_context(ProgressBar()) if show else None
        record = Record(
            chosen, [watcher for watcher in (bar, callback) if watcher], limit, game.model
        )
        runs: list[Run] = []
        try:
            for reduction in reductions(game) if may_reduce else [Reduction(game)]:
                planner = recipe if reduction.game is game else recipe.for_any_game()
                runs.append(Run(reduction, planner, tol, record))
                status = runs[-1].follow()
                with record.certifying():
                    if status in _CUT_SHORT or runs[-1].outcome(status).is_closed:
                        break
            return _solution(whole, record, runs, status)
        except KeyboardInterrupt:
            record.interrupt()
            runs = runs or [Run(Reduction(game), recipe, tol, record)]
            raise Interrupted(_solution(whole, record, runs, Status.INTERRUPTED)) from None


def _solution(game: Game, record: Record, runs: list[Run], status: Status) -> Solution:
    """The best certified answer of the runs. Only a closed gap is called converged."""
    with record.certifying():
        outcomes = {run: run.outcome(status) for run in runs}
        run = min(runs, key=lambda run: (not outcomes[run].is_closed, outcomes[run].verdict.gap))
        outcome = outcomes[run]
        if record.solver.assisted:
            outcome = run.no_worse_than_expert(outcome, status)
    candidate, verdict, tolerance, method = outcome
    if outcome.is_closed and (candidate.settled or status not in _CUT_SHORT):
        status = Status.CONVERGED if verdict.shortfall is None else Status.INFEASIBLE
    if (
        status is Status.STALLED and record.is_out_of_time
    ):  # the certificate may have been cut short
        status = Status.TIME_LIMIT
    proof, seconds = verdict.certificate, record.seconds
    totals, margins, error = proof.feature_expectations, proof.margins, proof.error
    distance = farthest = float(np.linalg.norm(margins))
    if not _is_evaluated(proof, tolerance):  # what stands in for the totals is no result
        distance, farthest = np.nan, float(np.linalg.norm(np.abs(margins) + error))
        totals = margins = frozen(np.full(len(margins), np.nan))
        error = frozen(np.full(len(margins), np.inf))
    earlier = [entry for entry in record.trace if entry[0] < record.rounds]
    final = (
        record.rounds,
        seconds,
        record.calls,
        proof.lower,
        proof.upper,
        farthest,
        record.samples,
    )
    trace = Trace(*map(np.array, zip(*earlier, final, strict=True)))
    if game.has_floors:  # as in the certificate: a floor's leeway may be worth a little
        np.maximum(trace.upper, proof.lower, out=trace.upper)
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
        feature_expectations=totals,
        margins=margins,
        distance=distance,
        distance_lower=verdict.distance_lower,
        weights=proof.weights,
        possible_gain=verdict.possible_gain,
        policy=game.lift(verdict.policy),
        mixture=verdict.mixture and game.lift_mixture(verdict.mixture),
        seconds=seconds,
        oracle_calls=record.calls,
        rounds=record.rounds,
        trace=trace,
        history=run.last[0].history if run.last else None,
        samples=record.samples,
        uses_oracle=record.solver.uses_oracle and record.calls > 0,
        reward=reward,
        prices=verdict.prices,
        shortfall=verdict.shortfall,
        margin_error=error,
        caveat=caveat_of(game),
        labels_digest=game.labels_digest,
    )


def _is_evaluated(proof: Certificate, tolerance: float) -> bool:
    """Whether the totals are results. One that was cut short may still have come near enough."""
    if not proof.is_cut_short:
        return True
    allowed = _SHOWN_DIGITS * np.abs(proof.margins) + _ROUNDING * np.abs(proof.feature_expectations)
    return bool((proof.error <= allowed + tolerance).all())
