"""Properties of every solver, and of those that claim to be exact or efficient."""

import pickle
from contextlib import suppress

import numpy as np

from gamesolvers.driver import Declined, Solution, Solver, Status, solve
from gamesolvers.game import Game
from gamesolvers.testing._check import expect
from gamesolvers.testing._code import as_code
from gamesolvers.testing._fork import fork
from gamesolvers.testing._play import play
from gamesolvers.testing._yardstick import Yardstick
from mdp import Policy

_NEAR, _VERY_NEAR = 0.2, 1e-4  # of scale·h
_LIBRARY_TOLERANCE = 1e-6  # of h, in any units: LP libraries take less than this for 0
_MANY_STEPS = 10  # rounds or calls, from which a solver counts as iterative
_CUT_SHORT = (Status.ROUND_LIMIT, Status.TIME_LIMIT, Status.STOPPED)
_CLAIM = 10  # tolerances, within which a claim of the optimum passes


def bounds(solver: Solver, game: Game, truth: Yardstick) -> None:
    """Every bound holds the true value, along the way too, and success is claimed only if true."""
    low, high = truth.value
    for solution in (play(solver, game), solve(game, solver, time_limit=0, progress=False)):
        trace, lower, upper = solution.trace, solution.lower, solution.upper
        expect(
            lower <= high and low <= upper,
            f"the bounds [{lower!r}, {upper!r}] miss the value, which is in [{low!r}, {high!r}]",
        )
        lower, upper = float(trace.lower.max()), float(trace.upper.min())
        expect(
            lower <= high + truth.noise and low <= upper + truth.noise,
            f"its trace has the bounds [{lower:.9g}, {upper:.9g}], but the value is {low:.9g}",
        )
        if solver.objective == "distance":
            nearest, farthest = truth.distance
            expect(
                solution.distance_lower <= farthest
                and nearest <= trace.distance.min() + truth.noise,
                f"it puts the least distance in [{solution.distance_lower!r}, "
                f"{float(trace.distance.min())!r}], but that is in [{nearest!r}, {farthest!r}]",
            )
        loss = _loss(solution, truth)
        expect(
            not solution.converged or loss <= solution.tolerance + 1e-15 * truth.reach,
            f"it is called converged, but is {loss:.6g} from the optimum",
        )
        is_final = solution.status not in (Status.TIME_LIMIT, Status.STOPPED)
        expect(
            not (solution.claimed and is_final)
            or loss <= _CLAIM * solution.tolerance + truth.noise,
            f"it claims the optimum, but is {loss:.6g} from it",
        )


def policy(solver: Solver, game: Game, truth: Yardstick) -> None:
    """The returned policy, and the mixture if there is one, earn what the solver reports."""
    solution = play(solver, game)
    shape = solution.policy.probabilities.shape
    expect(shape == game.model.available.shape, f"its policy is a table of shape {shape}")
    earned = truth.feature_expectations(solution.policy)
    close = solution.tolerance + truth.noise
    expect(
        np.abs(earned - solution.feature_expectations).max() <= close,
        f"its policy has μ = {earned}, but it reports {solution.feature_expectations}",
    )
    margin = game.weights.payoff(earned - game.expert_expectations)
    expect(
        solution.lower <= margin + truth.noise,
        f"its policy has the margin {margin:.9g}, below the bound {solution.lower:.9g}",
    )
    if (mixture := solution.mixture) is not None:
        mixed = mixture.weights @ [truth.feature_expectations(part) for part in mixture.policies]
        expect(
            np.abs(mixed - earned).max() <= close,
            f"its mixture has μ = {mixed}, but its stationary policy has {earned}",
        )


def progress(solver: Solver, game: Game, truth: Yardstick) -> None:
    """The answer is near its objective's optimum, and very near if it came in a few steps."""
    _expect_near(play(solver, game), truth)
    if solver.objective != "margin":
        return

    def against(lead: float) -> Game:
        expert = game.expert_expectations + lead
        return Game(game.model, game.features, expert, scale=game.scale).under_rules_of(game)

    harder = against(2 * truth.reach)  # its value is below 0
    try:
        solution = play(solver, harder)
    except Declined as reason:
        with suppress(Declined):  # it may need more of an expert than a vector
            play(solver, against(0.0))
            raise AssertionError(f"it declines an expert that is out of reach: {reason}") from None
    else:
        _expect_near(solution, type(truth)(harder), "against an expert that is out of reach, ")


def _expect_near(solution: Solution, truth: Yardstick, where: str = "") -> None:
    """A solver that computes its answer outright has no slow convergence to plead."""
    steps = max(solution.rounds, solution.oracle_calls)
    is_direct = steps < _MANY_STEPS and solution.status not in _CUT_SHORT
    scale = truth.game.scale
    per_step = max(_VERY_NEAR * scale, _LIBRARY_TOLERANCE) if is_direct else _NEAR * scale
    loss, allowed = _loss(solution, truth), per_step * truth.horizon
    expect(
        loss <= allowed + truth.noise,
        f"{where}it ends {loss:.6g} from the optimum; {allowed:.6g} is allowed",
    )


def exact(solver: Solver, game: Game, truth: Yardstick) -> None:
    """A solver that claims to be exact closes its gap."""
    solution = play(solver, game)
    expect(
        solution.converged,
        f"it ends with status {solution.status.value!r} and a gap of {solution.gap:.6g}, "
        f"above the tolerance {solution.tolerance:.6g}",
    )


def weight_sets(solver: Solver, game: Game, truth: Yardstick) -> None:
    """On other sets of weights and with floors, the bounds hold and an exact solver closes them."""
    solution, (low, high) = play(solver, game), truth.value
    margins = truth.feature_expectations(solution.policy) - game.expert_expectations
    if high > -np.inf:  # otherwise the floors may still be met to within rounding
        expect(
            solution.lower <= high + truth.noise and low <= solution.upper + truth.noise,
            f"the bounds [{solution.lower!r}, {solution.upper!r}] miss the value {low!r}",
        )
    paid = game.adversary().payoff(margins, 0 * margins, truth.noise)
    expect(
        solution.lower <= paid + truth.noise,
        f"its policy is paid {paid:.9g}, below the bound {solution.lower:.9g}",
    )
    if solver.exact and solution.status is not Status.INFEASIBLE:
        exact(solver, game, truth)


def efficient(solver: Solver, game: Game, truth: Yardstick) -> None:
    """A solver that claims to be efficient leaves no feature that could rise for free."""
    solution = play(solver, game)
    earned = truth.feature_expectations(solution.policy)
    expect(
        not truth.is_dominated(earned, by=1e-4 * truth.reach),
        f"its policy has μ = {earned}, and another is better in one feature and worse in none",
    )


def inputs(solver: Solver, game: Game, truth: Yardstick) -> None:
    """A solve changes neither the game nor the solver."""

    def state() -> tuple[str, list[float], str]:
        return (
            as_code(game),
            game.expert_expectations.tolist(),
            repr(getattr(solver, "__dict__", "")),
        )

    before = state()
    play(solver, game)
    after = state()
    expect(before[:2] == after[:2], "it changed the game")
    expect(before[2] == after[2], f"it changed itself from {before[2]} to {after[2]}")


def repeatable(solver: Solver, game: Game, truth: Yardstick) -> None:
    """The same game gives the same policy: after another game, and from pickled copies."""
    copies = pickle.loads(pickle.dumps((solver, game)))
    first = play(solver, game)
    with suppress(Declined):
        play(solver, fork((1, 0), (0, 1), expert=Policy([0, 0, 0])))
    for how, again in ("used again", play(solver, game)), ("pickled", play(*copies)):
        expect(
            Status.TIME_LIMIT in (first.status, again.status)
            or np.array_equal(first.policy.probabilities, again.policy.probabilities),
            f"{how}, it gives another policy: μ = {again.feature_expectations}, "
            f"after {first.feature_expectations}",
        )


def _loss(solution: Solution, truth: Yardstick) -> float:
    """At least how far the policy is from the optimum of the solver's objective."""
    margins = truth.feature_expectations(solution.policy) - truth.game.expert_expectations
    if solution.objective == "distance":
        return float(np.linalg.norm(margins)) - truth.distance[1]
    return truth.value[0] - truth.game.weights.payoff(margins)
