"""Evaluate a given policy in a game, and choose the logs that may judge it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

from gamesolvers.analysis._score import SAME_GAME, Score
from gamesolvers.analysis._scored_floors import holds_for
from gamesolvers.driver import Solution, solve
from gamesolvers.game import (
    Columns,
    EstimatedGame,
    Game,
    LearntGame,
    check_game,
    check_labels,
    logs_of,
    read_policy_and_visits,
)
from gamesolvers.proof import confidence, has_logs, judge
from mdp import Demonstrations, InputError, MixedPolicy, Policy
from mdp.basics import EPS, Floats, as_chance, frozen
from mdp.logs import is_part_of
from mdp.model import unrolled
from mdp.planning import bound_expectations

if TYPE_CHECKING:
    from mdp.tables import TableSource

GivenPolicy: TypeAlias = "Solution | Policy | MixedPolicy | TableSource"

_MOSTLY = 0.9
_ROUNDING = 1e-12  # of a feature's size


def score(
    game: Game,
    policy: GivenPolicy,
    logs: Demonstrations | Game | None = None,
    *,
    delta: float = 0.05,
    columns: Columns = None,
    decimal: str | None = None,
) -> Score:
    """Measure a given policy against the game's expert, or against the expert of fresh logs.

    Args:
        game: The game.
        policy: A policy, a solution, the path of a saved solution, or a table of `state`, `action`
            and optionally `probability`.
        logs: Fresh demonstrations to judge the policy on. Logs in a table are given as the game
            that is made of them. By default the game's own expert is used. If the game has no
            model, its own logs are then the judge, so the policy must not have been fitted to them.
        delta: With logs, the chance that an interval is false.
        columns: Other headers for the roles in a policy's table, as in `game_from_tables`. By
            default a state may also be in the columns that the game's own tables had it in.
        decimal: The decimal mark of a policy's table, where that is in doubt.

    Returns:
        The policy's totals and margins.

    Raises:
        InputError: If the policy or the logs do not fit the game's states and actions.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> gs.score(game, mdp.Policy([[0.5, 0.5]])).margins.round(3).tolist()
        [0.5, 0.0]
    """
    logs = _logs_for(game, logs) if isinstance(logs, Game) else logs
    return measure(game, policy, delta, logs, is_unfitted=True, columns=columns, decimal=decimal)


def _logs_for(game: Game, other: Game) -> Demonstrations:
    """The other game's logs, which must number the states and actions as this one does."""
    if (logs := logs_of(other)) is None:
        raise InputError("the game that is given for fresh logs has none")
    if isinstance(game, Game) and game.model.axes[:4] != other.model.axes[:4]:
        raise InputError(
            "the fresh logs and the earlier ones have different states or actions: list them all "
            "in the features"
        )
    return logs


def measure(
    game: Game,
    policy: GivenPolicy,
    delta: float,
    logs: Demonstrations | None = None,
    is_unfitted: bool = False,
    columns: Columns = None,
    decimal: str | None = None,
) -> Score:
    """`is_unfitted` is the caller's word that the policy owes nothing to the game's logs."""
    check_game(game)
    delta, (given, visits) = as_chance(delta, "delta"), _opened(game, policy, columns, decimal)
    check_labels(game, given)
    own = given.policy if isinstance(given, Solution) else given
    features = game.standard.features
    stationary = own.stationary(features.model) if isinstance(own, MixedPolicy) else own
    if isinstance(game, EstimatedGame) and stationary.n_states == game.n_states:
        rows = stationary.row_probabilities(game.evidence.placeholder)  # add the dead state
        stationary = Policy.from_rows(game.model, np.pad(rows, (0, game.model.n_rows - len(rows))))
    chances = stationary.row_probabilities(features.model)
    totals, error, usage = bound_expectations(features, chances, None, 0.0)
    margins = totals - game.expert_expectations
    error += EPS * np.abs(margins)
    sizes = np.maximum(usage, np.abs(game.expert_expectations))

    solution = None
    if isinstance(given, Solution) and given.names == game.names:
        is_its_own = (np.abs(given.margins - margins) <= error + SAME_GAME * sizes).all()
        solution = given if is_its_own else None
    judged: Solution | Policy | _Fitted = solution or stationary
    if solution is None and isinstance(game, LearntGame):
        seen = _has_seen(game, stationary, visits)
        if seen == "fitted" or (seen == "others" and logs is not None):
            judged = _Fitted(stationary, totals)
        # Another game's solution may have come from these logs, split in another way.
        elif logs is None and is_unfitted and seen == "none" and not isinstance(given, Solution):
            logs = game.logs
    trust = None
    if logs is not None:
        trust = judge(game, judged, logs, delta)
    elif has_logs(game):
        trust = confidence(game, judged, delta)
    mixture = own if isinstance(own, MixedPolicy) else None
    solution = solution if solution and holds_for(game, solution) else None
    vectors = map(frozen, (totals, margins, error, error + _ROUNDING * sizes))
    return Score(game, stationary, mixture, solution, trust, *vectors)


class _Fitted(NamedTuple):
    """A policy that came from the game's logs, in the form in which a solution shows that."""

    policy: Policy
    feature_expectations: Floats


def _has_seen(
    game: LearntGame, policy: Policy, visits: Floats | None
) -> Literal["fitted", "others", "none"]:
    """Which of the game's episodes a policy shows that it has seen: the fitted ones, or others too.

    A saved table has the visits that it came from. Failing those, a policy of this game repeats
    its frequencies where they are thin, or is its solution.
    """
    fitted, logged = game.learnt.tally.visits, game.behaviour
    if visits is not None:  # a table may repeat them at each step
        visits = np.fmax.reduce(visits.reshape(-1, len(fitted)))
    if visits is not None and (listed := visits >= 0).any():
        if (visits == np.round(fitted))[listed].all():
            return "fitted"
        whole = np.round(game.moves.counts()[1])
        if is_part_of(visits[listed], whole[listed]) or (visits == game.moves.visits)[listed].all():
            return "others"
    # Rare pairs agree in other splits too.
    weights = np.resize(fitted * ~game.free, len(logged)) * ((logged > 0) & (logged < 1))
    chances = policy.row_probabilities(unrolled(game.model))
    repeated = np.isclose(chances, logged, rtol=SAME_GAME, atol=0)
    if weights @ repeated > _MOSTLY * weights.sum() or game.produced(policy):
        return "fitted"
    return "fitted" if game.produced(policy, solve(game).feature_expectations) else "none"


def _opened(
    game: Game, given: Any, columns: Columns, decimal: str | None
) -> tuple[Solution | Policy | MixedPolicy, Floats | None]:
    if isinstance(given, Solution | Policy | MixedPolicy):
        return given, None
    if isinstance(given, str | os.PathLike) and Path(given).suffix.lower() == ".npz":
        return Solution.load(given), None
    if isinstance(given, np.ndarray | list | tuple):
        return Policy(given), None
    return read_policy_and_visits(game, given, columns, decimal)
