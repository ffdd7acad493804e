"""A policy against logs, when the transitions are known only from logs."""

from dataclasses import replace

import numpy as np

import mdp
from gamesolvers.game import EstimatedGame, LearntGame, Support, support_of
from gamesolvers.proof._statement import Confidence, Totals
from gamesolvers.proof._with_model import statement, student
from mdp import MDP, Demonstrations, Features, MixedPolicy, Policy
from mdp.basics import Bools, Floats
from mdp.logs import Evidence, HeldOut, Learnt, Moves, upper_bound

_FEWEST_EPISODES, _FEWEST_REPEATS = 5, 20
_MOST_FEATURES = 2_000  # each takes two solves
_MOST_BLIND = 0.1  # steps an episode on pairs that were logged nowhere
_MOST_UNCHECKED = 0.1  # of the policy's steps
_DRIFTING = (
    "The expert chooses otherwise early in an episode than later in the same states, as a team "
    "with different habits would. The interval is widened for that."
)


def pessimistic_statement(
    game: EstimatedGame | LearntGame,
    policy: Policy | MixedPolicy,
    logs: Demonstrations,
    features: Features,
    delta: float,
) -> Confidence:
    """The margins that section 6's model proves of all policies at once.

    By the simulation lemma, each row's error counts as often as the policy takes that row.
    """
    evidence, induced, occupancy = _run_pessimistically(game, policy, logs, features)
    horizon = game.horizon
    own, estimator = induced.expectations(occupancy), evidence.expert("complete")
    said = statement(estimator, own, upper_bound(estimator, delta / 2, is_model_given=False), delta)
    row_errors, start_error = evidence.row_errors(delta / 2)
    moved = (game.model.discount * occupancy[: len(row_errors)] @ row_errors + start_error) / 2
    span = (evidence.ceiling - evidence.floor) * horizon
    error = np.minimum(moved * span, np.maximum(own - evidence.floor * horizon, 0))
    return replace(
        said,
        margins=said.margins - error,
        model=error,
        policy=Totals(own, None),
        support=support_of(evidence, induced.model, occupancy),
    )


def support_in(
    game: EstimatedGame | LearntGame,
    policy: Policy | MixedPolicy,
    logs: Demonstrations,
    features: Features,
) -> Support:
    """How much of the policy's time these logs bear on."""
    evidence, induced, occupancy = _run_pessimistically(game, policy, logs, features)
    return support_of(evidence, induced.model, occupancy)


def _run_pessimistically(
    game: EstimatedGame | LearntGame,
    policy: Policy | MixedPolicy,
    logs: Demonstrations,
    features: Features,
) -> tuple[Evidence, Features, Floats]:
    """The logs' evidence, the features on section 6's model, and the policy's occupancy there."""
    least = game.evidence.min_visits if isinstance(game, EstimatedGame) else 1
    evidence = Evidence(logs, features, least)
    induced, rows = evidence.induced(), _own_rows(game, policy, features.model)
    acting = Policy.from_rows(induced.model, np.pad(rows, (0, induced.model.n_rows - len(rows))))
    return evidence, induced, mdp.row_occupancy(induced.model, acting)


def held_out_statement(
    said: Confidence,
    game: EstimatedGame | LearntGame,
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
    if isinstance(game, LearntGame):
        given, thin = game.learnt.given, ~game.free
    else:
        given, thin = game.evidence.features, np.zeros(base.n_rows, bool)
    test = HeldOut(given, fresh, fitted, same_expert=same_expert)
    trial = test.trial(_own_rows(game, policy, base), thin)
    said = replace(
        said,
        held_out=count,
        estimates=trial.expectations - test.expert,
        expert=Totals(test.expert, None),
        policy=Totals(trial.expectations, None),
    )
    if trial.blind > _MOST_BLIND:
        return replace(
            said,
            reason=f"it or the expert takes about {trial.blind:.2g} discounted steps an episode by "
            "actions that were never logged in their state, and nothing shows where those lead",
        )
    if (unchecked := trial.unchecked / trial.visits.sum()) > _MOST_UNCHECKED:
        return replace(
            said,
            reason=f"in {unchecked:.0%} of its steps it departs from the expert by actions that "
            "the held-out episodes never took there",
        )
    if game.k > _MOST_FEATURES:
        return replace(said, reason=f"an interval is limited to {_MOST_FEATURES:,} features")
    spread = test.spread(trial, thin)
    width = student(count, said.delta, game.k)
    habits = np.zeros(game.k)
    if not moves.is_stationary():
        habits = _error_of_replay(moves.logs.select(episodes), given, test.expert, width)
        said = replace(said, fitting=f"{said.fitting} {_DRIFTING}".strip())
    return replace(
        said,
        errors=width * spread.margin + spread.charge + habits,
        expert=Totals(test.expert, width * spread.expert + habits),
        policy=Totals(trial.expectations, width * spread.policy + spread.charge),
    )


def _error_of_replay(
    logs: Demonstrations, given: Features, replayed: Floats, width: float
) -> Floats:
    """How far the expert's replayed totals may be from the truth, by the episodes' own sums."""
    estimator = Evidence(logs, given, 1).expert("complete")
    sums, count = estimator.episode_sums()[0], len(logs)
    variance = np.maximum(sums.power(2).mean(axis=0) - sums.mean(axis=0) ** 2, 0) / (count - 1)
    return np.asarray(np.abs(estimator.estimate().total - replayed) + width * np.sqrt(variance))


def _own_rows(game: EstimatedGame | LearntGame, policy: Policy | MixedPolicy, base: MDP) -> Floats:
    """The policy's probabilities on the user's own rows. A mixture is made stationary."""
    first = policy.policies[0] if isinstance(policy, MixedPolicy) else policy
    if isinstance(game, EstimatedGame) and first is policy and first.n_states == base.n_states:
        return first.row_probabilities(base)
    stationary = policy.stationary(game.model) if isinstance(policy, MixedPolicy) else policy
    return stationary.row_probabilities(game.model)[: base.n_rows]
