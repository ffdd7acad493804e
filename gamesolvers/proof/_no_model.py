"""A policy against logs, when the transitions are known only from logs."""

from dataclasses import replace

import numpy as np

import mdp
from gamesolvers.game import EstimatedGame, FittedGame, LearntGame, Support, support_of
from gamesolvers.proof._statement import Confidence, Totals
from gamesolvers.proof._with_model import statement, student
from gamesolvers.text import discounted
from mdp import MDP, Demonstrations, Features, MixedPolicy, Policy
from mdp.basics import Bools, Floats
from mdp.logs import (
    Endless,
    Evidence,
    HeldOut,
    Learnt,
    Moves,
    Spread,
    UpperBound,
    step_trial,
    upper_bound,
)
from mdp.model import occupancy_by_step, paying_rows, unrolled

_FEWEST_EPISODES, _FEWEST_REPEATS = 5, 20
_MOST_FEATURES = 2_000  # each takes two solves
_MOST_BLIND = 0.1  # steps an episode on pairs that were logged nowhere
_MOST_UNCHECKED = 0.1  # of the policy's steps
_TOO_MANY_FEATURES = f"an interval is limited to {_MOST_FEATURES:,} features"
_CUT_SHORT = (
    "the episodes were cut off well before the limit on the steps, and nothing shows what the "
    "expert does later"
)
_DRIFTING = (
    "The expert chooses otherwise early in an episode than later in the same states, as a team "
    "with different habits would. The interval is widened for that."
)


def pessimistic_statement(
    game: FittedGame,
    policy: Policy | MixedPolicy,
    logs: Demonstrations,
    features: Features,
    delta: float,
) -> Confidence:
    """The margins that section 6's model proves of all policies at once.

    By the simulation lemma, each row's error counts as often as the policy takes that row.
    """
    evidence, induced, occupancy = _run_pessimistically(game, policy, logs, features)
    own, estimator = induced.expectations(occupancy), evidence.expert("complete")
    support = support_of(evidence, induced.model, occupancy)
    if features.model.loops:  # an outcome that was never logged may cost without limit
        expert, endless = estimator.estimate().total, np.full(game.k, np.inf)
        said = statement(estimator, own, UpperBound(expert, expert, expert), delta)
        return replace(
            said, margins=-endless, model=endless, policy=Totals(own, None), support=support
        )
    # The last of a limited number of actions may lead to an end, whose features count too.
    last = bool(features.model.max_steps and evidence.may_end and features.by_state is not None)
    horizon = features.model.horizon + last
    said = statement(estimator, own, upper_bound(estimator, delta / 2, is_model_given=False), delta)
    row_errors, start_error = evidence.row_errors(delta / 2)
    moved = (game.model.discount * occupancy[: len(row_errors)] @ row_errors + start_error) / 2
    span = (evidence.ceiling - evidence.floor) * horizon
    unknown = occupancy[: len(row_errors)] @ ~(evidence.known | _is_terminal(features.model))
    error = moved * span - last * unknown * evidence.floor
    error = np.minimum(error, np.maximum(own - evidence.floor * horizon, 0))
    return replace(
        said,
        margins=said.margins - error,
        model=error,
        policy=Totals(own, None),
        support=support,
    )


def _is_terminal(model: MDP) -> Bools:
    return model.terminal[model.row_state]


def support_in(
    game: FittedGame,
    policy: Policy | MixedPolicy,
    logs: Demonstrations,
    features: Features,
) -> Support:
    """How much of the policy's time these logs bear on."""
    evidence, induced, occupancy = _run_pessimistically(game, policy, logs, features)
    return support_of(evidence, induced.model, occupancy)


def _run_pessimistically(
    game: FittedGame,
    policy: Policy | MixedPolicy,
    logs: Demonstrations,
    features: Features,
) -> tuple[Evidence, Features, Floats]:
    """The logs' evidence, the features on section 6's model, and the policy's occupancy there.

    With a discount of 1 and no limit there is no such model, and the game's own stands in.
    """
    least = game.min_visits if isinstance(game, EstimatedGame) else 1
    evidence = Evidence(logs, features, least)
    if features.model.loops and isinstance(game, LearntGame):
        learnt = Learnt(features, game.learnt.tally)
        paying = paying_rows(game.features)
        return evidence, learnt.features, occupancy_by_step(game.model, policy, paying)[0]
    induced, base = evidence.induced(), features.model
    rows = _own_rows(game, policy, base).reshape(-1, base.n_rows)
    rows = np.pad(rows, ((0, 0), (0, induced.model.n_rows - base.n_rows)))
    acting = Policy.from_rows(unrolled(induced.model), rows.ravel())
    return evidence, induced, mdp.row_occupancy(induced.model, acting)


def held_out_statement(
    said: Confidence,
    game: FittedGame,
    policy: Policy | MixedPolicy,
    moves: Moves,
    episodes: Bools,
    fitted: Learnt | None,
    same_expert: bool = True,
) -> Confidence:
    """With the estimates of these `episodes`, and their errors if they can support any."""
    count, fresh, base = int(np.count_nonzero(episodes)), moves.tally(episodes), moves.placeholder
    repeats = fresh.visits.sum() - np.count_nonzero(base.sum_by_state(fresh.visits))
    if count < _FEWEST_EPISODES:
        return replace(said, reason=f"it takes at least {_FEWEST_EPISODES} held-out episodes")
    if repeats < _FEWEST_REPEATS:
        return replace(said, reason="the held-out episodes hardly ever meet a state twice")
    given = game.given
    thin = ~game.free if isinstance(game, LearntGame) else np.zeros(base.n_rows, bool)
    rows, width = _own_rows(game, policy, base), student(count, said.delta, game.k)
    if base.max_steps:
        if game.k > _MOST_FEATURES:
            return replace(said, reason=_TOO_MANY_FEATURES)
        found = step_trial(given, moves, episodes, fitted, rows)
        said = _estimated(said, count, found.expectations, found.expert)
        reason = _too_little_seen(base, found.blind, found.unchecked / found.steps, "takes")
        if not reason and found.guessed > _MOST_UNCHECKED * base.horizon:
            reason = _CUT_SHORT
        return replace(said, reason=reason) if reason else _with_errors(said, found.spread, width)
    try:
        test = HeldOut(given, fresh, fitted, same_expert=same_expert)
        trial = test.trial(rows, thin)
    except Endless:
        return replace(said, reason="by the held-out moves, it or the expert may never end")
    said = _estimated(said, count, trial.expectations, test.expert)
    unchecked = trial.unchecked / trial.visits.sum()
    if reason := _too_little_seen(base, trial.blind, unchecked, "departs from the expert by"):
        return replace(said, reason=reason)
    if game.k > _MOST_FEATURES:
        return replace(said, reason=_TOO_MANY_FEATURES)
    habits = np.zeros(game.k)
    if not moves.is_stationary():
        habits = _error_of_replay(moves.logs.select(episodes), given, test.expert, width)
        said = replace(said, fitting=f"{said.fitting} {_DRIFTING}".strip())
    return _with_errors(said, test.spread(trial, thin), width, habits)


def _estimated(said: Confidence, count: int, own: Floats, expert: Floats) -> Confidence:
    return replace(
        said,
        held_out=count,
        estimates=own - expert,
        expert=Totals(expert, None),
        policy=Totals(own, None),
    )


def _too_little_seen(model: MDP, blind: float, unchecked: float, takes: str) -> str:
    """Why there is no interval, if too many of the policy's steps could not be checked."""
    if blind > _MOST_BLIND:
        return (
            f"it or the expert takes about {blind:.2g} {discounted('steps', model.discount)} an "
            "episode by actions that were never logged in their state, and nothing shows where "
            "those lead"
        )
    if unchecked > _MOST_UNCHECKED:
        return (
            f"in {unchecked:.0%} of its steps it {takes} actions that the held-out episodes never "
            "took there"
        )
    return ""


def _with_errors(
    said: Confidence, spread: Spread, width: float, habits: Floats | float = 0.0
) -> Confidence:
    return replace(
        said,
        errors=width * spread.margin + spread.charge + habits,
        expert=Totals(said.expert.value, width * spread.expert + habits),
        policy=Totals(said.policy.value, width * spread.policy + spread.charge),
    )


def _error_of_replay(
    logs: Demonstrations, given: Features, replayed: Floats, width: float
) -> Floats:
    """How far the expert's replayed totals may be from the truth, by the episodes' own sums."""
    estimator = Evidence(logs, given, 1).expert("complete")
    sums, count = estimator.episode_sums()[0], len(logs)
    variance = np.maximum(sums.power(2).mean(axis=0) - sums.mean(axis=0) ** 2, 0) / (count - 1)
    return np.asarray(np.abs(estimator.estimate().total - replayed) + width * np.sqrt(variance))


def _own_rows(game: FittedGame, policy: Policy | MixedPolicy, base: MDP) -> Floats:
    """The policy's probabilities on the user's own rows. A mixture is made stationary."""
    first = policy.policies[0] if isinstance(policy, MixedPolicy) else policy
    if isinstance(game, EstimatedGame) and first is policy and first.n_states == base.n_states:
        return first.row_probabilities(base)
    model = game.standard.model
    stationary = policy.stationary(model) if isinstance(policy, MixedPolicy) else policy
    rows = stationary.row_probabilities(unrolled(game.model))
    return rows if base.max_steps else rows[: base.n_rows]
