"""Choose by cross-validation how often a pair must be logged before a policy may depart on it."""

import math

import numpy as np

from mdp.basics import Bools, Floats
from mdp.dynamics import Planner
from mdp.logs._following import Following, Learnt
from mdp.logs._held_out import HeldOut
from mdp.logs._moves import Moves
from mdp.logs._unknown import with_stand_in_discount
from mdp.model import Features, feature_ranges

_THRESHOLDS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
_FOLDS = 4
_ENOUGH_STEPS = 150_000  # left out so far, after which no more folds are tried
_FEWEST_EPISODES = 2 * _FOLDS
_MOST_AIMS = 4  # features, or sums of them, for which a policy is planned
_ROUGH = 1e-4  # of the most that an aim can add up to
_VISITS_ERROR = 1e-5  # of the horizon
_MOST_UNCHECKED = 0.005  # of a policy's steps; past that, the test says too little of it
_TIE = 1e-9


def validated_threshold(given: Features, moves: Moves, episodes: Bools, seed: int) -> int | None:
    """The threshold at which the feature that gains least gains most, on unseen `episodes`.

    If no threshold gains anything, the result is above every count. Too few episodes give None.
    """
    chosen = np.random.default_rng(seed).permutation(np.flatnonzero(episodes))
    chosen = chosen[moves.logs.lengths[chosen] > 1]
    if len(chosen) < _FEWEST_EPISODES:
        return None
    given = with_stand_in_discount(given, moves.logs)
    aims, sizes = _aims(given, moves.visits > 0)
    gains, hopes = np.zeros((2, len(_THRESHOLDS), len(aims)))
    steps = int(moves.logs.lengths[chosen].sum())
    for fold in range(min(math.ceil(_FOLDS * _ENOUGH_STEPS / steps), _FOLDS)):
        left_out = np.zeros(len(episodes), bool)
        left_out[chosen[fold::_FOLDS]] = True
        learnt = Learnt(given, moves.tally(episodes & ~left_out))
        test = HeldOut(given, moves.tally(left_out), learnt, error=_VISITS_ERROR)
        n_free = -1
        found = np.zeros((2, len(aims)))
        for j, threshold in enumerate(_THRESHOLDS):
            free = learnt.tally.visits >= threshold
            if n_free != (n_free := int(free.sum())):
                found = _gains(Following(learnt, free), test, ~free, aims, sizes)
            gains[j] += found[0]
            hopes[j] += found[1]
    # An aim that no choice affects, such as a constant, says nothing about the threshold.
    movable = hopes.max(axis=0) > _TIE * sizes
    least = gains[:, movable].min(axis=1) if movable.any() else np.zeros(len(_THRESHOLDS))
    if least.max() <= 0:
        return int(moves.visits.max()) + 1
    # Neighbouring thresholds gain about the same, so averaging them takes out some noise.
    around = np.pad(least, 1, "edge")
    sums = sum(np.where(side > -np.inf, side, least) for side in (around[:-2], least, around[2:]))
    least = np.where(least > 0, sums, -np.inf)
    return _THRESHOLDS[np.flatnonzero(least >= least.max() - _TIE * abs(least.max()))[-1]]


def _aims(given: Features, logged: Bools) -> tuple[Floats, Floats]:
    """Weights to plan for, each a feature or the mean of several, and the most they can earn."""
    count = min(given.k, _MOST_AIMS)
    aims = (np.arange(given.k) % count == np.arange(count)[:, None]).astype(np.float64)
    aims /= aims.sum(axis=1, keepdims=True)
    low, high = feature_ranges(given, logged | given.model.terminal[given.model.row_state])[:2]
    return aims, given.model.horizon * aims @ np.maximum(high, -low)


def _gains(choices: Following, test: HeldOut, thin: Bools, aims: Floats, sizes: Floats) -> Floats:
    """For each aim, what its best policy gains in the test, and how far it is from the worst."""
    model, found = choices.model, np.zeros((2, len(aims)))
    if model.n_rows == model.n_states:
        return found
    planner = Planner(model)
    for i, aim in enumerate(aims):
        reward = choices.features.reward(aim)
        planner.run(reward, _ROUGH * sizes[i] / model.horizon)
        policy = np.zeros(model.n_rows)
        policy[planner.rows] = 1
        worth = reward + model.discount * (model.transitions @ planner.values)
        trial = test.trial(choices.lift(policy), thin)
        is_checked = trial.unchecked <= _MOST_UNCHECKED * trial.visits.sum()
        found[0, i] = aim @ (trial.expectations - test.expert) if is_checked else -np.inf
        found[1, i] = (worth[planner.rows][model.row_state] - worth).max()
    return found
