"""How far a policy's margin over logged episodes carries over to the true expert.

This is about the data, and has nothing to do with the solver's gap. It assumes that episodes are
independent, and that the state holds all that matters for the next move.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np
import scipy.sparse as sp

from gamesolvers.game import FittedGame, Game, LearntGame, check_game, check_labels, logs_of
from gamesolvers.proof._certificate import meets_floors
from gamesolvers.proof._no_model import held_out_statement, pessimistic_statement, support_in
from gamesolvers.proof._statement import Confidence
from gamesolvers.proof._with_model import add_interval, model_statement
from mdp import Demonstrations, Features, InputError, MixedPolicy, Policy
from mdp.basics import as_chance, as_count
from mdp.logs import Moves, Trajectories, act_alike, logs_if_trajectories, shares_episodes

_ROUNDING = 1e-12  # of a total
_ALL_FITTED = "every episode was used to fit the model, so none is left to judge a policy on"
_FOREIGN = (
    "it did not come from solving this game, so it may have been fitted to the held-out episodes. "
    "Give the options that it was solved with, or fresh logs. If it has seen none of these, score "
    "it as a bare policy, or as a table with no column of visits"
)
_OTHER_EXPERT = (
    "The expert of the fresh logs acts otherwise than the one of the earlier logs. These margins "
    "are over the fresh one."
)


class HasPolicy(Protocol):
    """A solution, as far as it matters here."""

    @property
    def policy(self) -> Policy: ...


def has_logs(game: Game) -> bool:
    """Whether the game's expert is a sample, so that `confidence` applies."""
    return logs_of(game) is not None


def confidence(
    game: Game,
    solution: HasPolicy | Policy | MixedPolicy,
    delta: float = 0.05,
    *,
    resamples: int | None = None,
    seed: int = 0,
) -> Confidence:
    """Find what a game's logs show of a policy's margin over the true expert.

    The proven bound holds for all policies at once, so the policy may be fitted to the same logs.
    With a model, so does the interval. With no model the interval comes from the held-out episodes,
    and is given only for a policy that came from solving this game.

    Args:
        game: A game whose expert is demonstrations, or one that was learnt from logs.
        solution: A solution, or a policy.
        delta: The chance that the statement is false.
        resamples: The number of bootstrap samples behind the interval, where there is a model. By
            default it is 100, or down to 20 for large logs, and 0 leaves the interval out.
        seed: The seed of those samples.

    Returns:
        The estimated margins, an approximate interval and a proven bound.

    Raises:
        InputError: If the game has no logs, the policy does not fit its model, or `delta` is not
            between 0 and 1.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> logs = mdp.sample(model, mdp.Policy([[0.5, 0.5]]), episodes=40, horizon=10, seed=0)
        >>> game = gs.Game(model, {"speed": [[1, 0]]}, logs)
        >>> gs.confidence(game, gs.solve(game)).margin > 0  # the gain is proven
        True
    """
    delta, policy = as_chance(delta, "delta"), _policy_of(game, solution)
    resamples = None if resamples is None else as_count(resamples, "resamples", 0)
    if isinstance(game, LearntGame):
        said = replace(_without_model(game, policy, game.logs, delta), fitting=_fitting(game))
        if said.has_unmarked_ends:
            return said
        if not game.held_out.any():
            return replace(said, reason=_ALL_FITTED)
        if not game.produced(policy, getattr(solution, "feature_expectations", None)):
            return replace(said, reason=_FOREIGN)
        return held_out_statement(said, game, policy, game.moves, game.held_out, game.learnt)
    if isinstance(game, FittedGame):
        said = _without_model(game, policy, game.logs, delta)
        return replace(said, reason=said.reason or _ALL_FITTED)
    if not isinstance(game.expert, Demonstrations):
        raise InputError("a statement of confidence needs a game whose expert is demonstrations")
    return _with_model(game, policy, game.expert, delta, resamples, as_count(seed, "seed", 0))


def judge(
    game: Game,
    solution: HasPolicy | Policy | MixedPolicy,
    logs: Demonstrations | Trajectories,
    delta: float = 0.05,
) -> Confidence:
    """A policy against the expert of `logs`, none of which it was fitted to.

    The game gives the features, the weights and any model. Raises `InputError` if the logs do not
    fit it, or are the very ones from which it learnt this policy.
    """
    delta, policy, fresh = (
        as_chance(delta, "delta"),
        _policy_of(game, solution),
        logs_if_trajectories(logs),
    )
    if not isinstance(fresh, Demonstrations):
        raise InputError(
            "the logs must be mdp.Demonstrations or trajectories. For a table of them, give "
            "gs.score the game that game_from_tables makes of it"
        )
    if not isinstance(game, FittedGame):
        return _with_model(game, policy, fresh, delta, None, 0)
    fitted, moves = None, Moves(fresh, game.given.model)
    if isinstance(game, LearntGame):
        is_own = game.produced(policy, getattr(solution, "feature_expectations", None))
        is_reused = shares_episodes(game.logs.select(~game.held_out), fresh)
        fitted = None if is_reused else game.learnt
    else:
        is_own = getattr(policy, "n_states", None) != game.n_states  # it has the dead state
        is_reused = shares_episodes(game.logs, fresh)
    if is_own and is_reused:
        raise InputError(
            "the policy was fitted to these episodes, so they cannot judge it: give fresh ones, "
            "or use gs.confidence"
        )
    said = replace(_without_model(game, policy, fresh, delta), is_assumed_unseen=not is_own)
    if said.has_unmarked_ends:
        return said
    if not is_reused:
        said = replace(said, support=support_in(game, policy, game.logs.joined(fresh), game.given))
    visits = moves.visits.astype(np.float64)
    is_alike = fitted is None or act_alike(fitted.model, fitted.tally.visits, visits)
    if not is_alike:
        said = replace(said, fitting=_OTHER_EXPERT)
    everything = np.ones(len(fresh), bool)
    return held_out_statement(said, game, policy, moves, everything, fitted, is_alike)


def _policy_of(game: Game, solution: object) -> Policy | MixedPolicy:
    check_game(game)
    check_labels(game, solution)
    policy = getattr(solution, "policy", solution)
    if not isinstance(policy, Policy | MixedPolicy):
        raise InputError(f"give a solution or an mdp.Policy, not {type(policy).__name__}")
    return policy


def _with_model(
    game: Game,
    policy: Policy | MixedPolicy,
    logs: Demonstrations,
    delta: float,
    resamples: int | None,
    seed: int,
) -> Confidence:
    said = _both_ways(game, game.features, partial(model_statement, policy, logs), delta)
    if (said := _unless_unmarked(said, game, logs)).has_unmarked_ends:
        return said
    return add_interval(said, logs, game.features, resamples, seed)


def _without_model(
    game: FittedGame,
    policy: Policy | MixedPolicy,
    logs: Demonstrations,
    delta: float,
) -> Confidence:
    state = partial(pessimistic_statement, game, policy, logs)
    return _unless_unmarked(_both_ways(game, game.given, state, delta), game, logs)


def _ends_reason(seen: str) -> str:
    return seen and f"the episodes seem to have ends that are not marked ({seen})"


def _unless_unmarked(said: Confidence, game: Game, logs: Demonstrations) -> Confidence:
    """Every bound takes a cut-off episode to go on, so none holds if it really ended."""
    is_fresh = logs is not logs_of(game)
    reason = _ends_reason(game.unmarked_ends_in(logs) if is_fresh else game.unmarked_ends)
    is_alike = is_fresh and not logs.terminated.any() and np.ptp(logs.lengths) > 0
    if not reason and is_alike and game.unmarked_ends:  # a small batch cannot show it
        earlier = _ends_reason(game.unmarked_ends)
        reason = f"they have no marks, and in the game's own logs {earlier}"
    if not reason:
        return said
    endless = np.full(game.k, np.inf)
    floored = np.flatnonzero(game.floors > -np.inf)
    return replace(
        said,
        has_unmarked_ends=True,
        reason=reason,
        margins=-endless,
        ceilings=None if said.ceilings is None else endless,
        tail=endless,
        unproven_floors=tuple(game.names[i] for i in floored),
    )


def _both_ways(
    game: Game, features: Features, state: Callable[[Features, float], Confidence], delta: float
) -> Confidence:
    """The proven margins and floors, with bounds from above too if a weight may be negative."""
    is_signed = not game.weights.is_monotone
    said, ceilings = state(features, delta / (1 + is_signed)), None
    if is_signed:
        ceilings = -state(features.transformed(-sp.eye_array(game.k)), delta / 2).margins
    if game.has_floors:
        totals = said.policy.value
        is_met = meets_floors(game, totals - said.model + _ROUNDING * np.abs(totals), totals)
        short = np.flatnonzero(game.floors > -np.inf if said.misfit else ~is_met)
        said = replace(
            said, floors=game.floors, unproven_floors=tuple(game.names[i] for i in short)
        )
    return replace(
        said, delta=delta, ceilings=ceilings, weights=game.weights, standardized=game.standardized
    )


def _fitting(game: LearntGame) -> str:
    fitted = f"The model was learnt from {np.count_nonzero(~game.held_out):,} episodes."
    how = "chosen by cross-validation" if game.is_validated else "not validated"
    if not game.free.any():
        why = f"no pair has {game.min_visits:,} or more visits"
        why = "no departure gained in cross-validation" if game.is_validated else why
        return f"{fitted} A solution follows the expert everywhere, since {why}."
    return (
        f"{fitted} A solution may depart from the expert only on pairs with {game.min_visits:,} or "
        f"more visits in them, a threshold that was {how}."
    )
