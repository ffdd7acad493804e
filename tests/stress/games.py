"""Awkward games, each a function of a seed and its number. Hypothesis is too slow for so many."""

import numpy as np

import gamesolvers as gs
import mdp

DISCOUNTS = (0, 0.01, 0.5, 0.5, 0.9, 0.9, 0.95, 0.99, 0.999, 0.99999, 1 - 1e-7, 1, 1)
LOOPS_SHARE = 0.15
STEPS_SHARE = 0.15
LARGE_SHARE = 0.03
MID_SIZED_SHARE = 0.05  # of the large ones


def generate(rng, large=None):
    """A game, and the names of what makes it hard."""
    large = rng.random() < LARGE_SHARE if large is None else large
    traits = {"30 to 300 states"} if large else set()
    n_states = int(30 * 10 ** rng.random()) if large else int(rng.integers(1, 9))
    if (
        large and rng.spawn(1)[0].random() < MID_SIZED_SHARE
    ):  # spawning leaves the others as they are
        n_states, traits = 270 + n_states * 4, {"400 to 1,500 states"}
    model = _model(rng, n_states, traits)
    kind, k = rng.spawn(1)[0], int(rng.integers(1, 13 if large else 6))
    if n_states <= 300 and _chance(kind, LOOPS_SHARE, "loops", traits):
        traits &= {"loops", "30 to 300 states"}
        return _with_loops(kind, n_states, k, traits), traits
    if n_states <= 100 and _chance(kind, STEPS_SHARE, "max_steps", traits):
        model = model.with_max_steps(int(kind.integers(1, min(12, 300 // n_states) + 1)))
    features = _features(rng, model, k, traits)
    doubled = [0] if rng.random() < 0.1 else False
    return gs.Game(model, features, _expert(rng, features), unknown_sign=doubled), traits


def _chance(rng, probability, trait, traits):
    if happens := rng.random() < probability:
        traits.add(trait)
    return happens


def _model(rng, S, traits):
    A, width = int(rng.integers(1, 5)), int(rng.integers(1, 5))
    discount = DISCOUNTS[rng.integers(len(DISCOUNTS))]
    if discount > 0.999:
        traits.add("discount 1" if discount == 1 else "discount above 0.999")
    available = np.ones((S, A), bool)
    if _chance(rng, 0.4, "ragged actions", traits):
        available = rng.random((S, A)) < 0.5
        available[np.arange(S), rng.integers(A, size=S)] = True
    states, actions = np.nonzero(available)
    shape = len(states), width
    if rng.random() < 0.5:
        successors = rng.integers(S, size=shape)
    else:  # a ring, which mixes slowly
        successors = (states[:, None] + rng.integers(-1, 3, size=shape)) % S
    chances = rng.integers(1, 4, shape) * 1.0 if rng.random() < 0.5 else rng.random(shape) + 1e-3
    if _chance(rng, 0.2, "tiny probabilities", traits):
        chances = chances * 10.0 ** -(rng.integers(3, 15, size=shape) * (rng.random(shape) < 0.4))

    ends, terminal = np.zeros(shape, bool), np.zeros(S, bool)
    if rng.random() < 0.25:
        terminal[1:] = rng.random(S - 1) < 0.2
    if discount == 1 and rng.random() < 0.5:
        # Some move always leads onwards, and the last state's moves end the episode.
        successors[:, 0] = np.minimum(states + rng.integers(1, 4, size=len(states)), S - 1)
        successors[:, 1:] = np.maximum(successors[:, 1:], states[:, None])
        chances[:, 0], ends[states == S - 1] = chances.max(axis=1), True
    elif discount == 1:
        chances[:, 0], ends[:, 0] = chances.sum(axis=1) * rng.choice([1, 0.1, 1e-3]), True
    elif rng.random() < 0.2:
        ends = rng.random(shape) < 0.2
    start = rng.random(S) * (rng.random(S) < rng.choice([0, 0.5, 1]))
    start[0] += 0.5
    return mdp.MDP.from_transitions(
        states.repeat(width),
        actions.repeat(width),
        successors.ravel(),
        (chances / chances.sum(axis=1, keepdims=True)).ravel(),
        ends=ends.ravel(),
        n_states=S,
        n_actions=A,
        start=start / start.sum(),
        discount=discount,
        terminal=terminal,
    )


def _with_loops(rng, S, k, traits):
    """Action 0 leads towards the end, and the others anywhere. The last state is a trap or idle."""
    A, width = int(rng.integers(2, 5)), int(rng.integers(1, 4))
    states, actions = np.divmod(np.arange((S + 1) * A), A)
    shape = len(states), width
    steps = rng.integers(-2, 3, shape) if rng.random() < 0.5 else rng.integers(S, size=shape)
    successors, chances = (states[:, None] + steps) % S, rng.integers(1, 4, shape) * 1.0
    if _chance(rng, 0.15, "tiny probabilities", traits):
        chances *= 10.0 ** -(rng.integers(2, 7, size=shape) * (rng.random(shape) < 0.3))
    out, ends = actions == 0, rng.random(shape) < rng.choice([0, 0.05, 0.3])
    successors[out, 0], chances[out, 0] = np.maximum(states[out] - 1, 0), 3 * width
    successors[~out & (rng.random(len(states)) < 0.1), 0] = S
    successors[states == S], ends[states == S], ends[0, 0] = S, False, True
    start = np.append(rng.random(S) * (rng.random(S) < rng.choice([0, 0.5])), 0)
    start[S - 1] += 0.5
    model = mdp.MDP.from_transitions(
        states.repeat(width),
        actions.repeat(width),
        successors.ravel(),
        (chances / chances.sum(axis=1, keepdims=True)).ravel(),
        ends=ends.ravel(),
        start=start / start.sum(),
        discount=1,
    )
    # Only a move that may end the episode gains, and costs are often 0.
    values = (
        rng.integers(1, 3, (model.n_rows, k))
        if rng.random() < 0.5
        else rng.random((model.n_rows, k))
    )
    values = -1.0 * values * (rng.random(values.shape) < rng.choice([0, 0.3, 0.7, 1], k))
    values += ends.any(axis=1)[:, None] * rng.integers(-1, 3, values.shape)
    if _chance(rng, 0.2, "loops that gain and lose", traits) and width == 1:
        potential = rng.integers(-3, 4, (S + 1, k)) * (np.arange(S + 1) < S)[:, None]
        values += model.transitions @ potential - potential[states]
    values[states == S] = -rng.integers(2)
    if _chance(rng, 0.15, "features in unlike units", traits):
        values *= 2.0 ** rng.integers(-15, 15, k)
    features = mdp.Features.from_rows(model, values)
    game, kind = gs.Game(model, features), rng.integers(4)
    policy = mdp.Policy.from_rows(ending := game.standard.model, rng.integers(0, 3, ending.n_rows))
    if kind == 0:
        return game
    if kind == 1:
        return gs.Game(model, features, gs.Oracle(game).best_response(rng.random(k)).policy)
    return gs.Game(
        model, features, policy if kind == 2 else rng.uniform(-3, 1, k) * features.magnitudes
    )


def _features(rng, model, k, traits):
    shape = (model.n_states, k) if rng.random() < 0.5 else (model.n_states, model.n_actions, k)
    if not _chance(rng, 0.5, "ties", traits):
        values = rng.uniform(-1, 1, shape)
    elif rng.random() < 0.7:
        values = rng.integers(-2, 3, shape) / 2
    else:  # indicators, which sum to a constant
        values = np.eye(k)[rng.integers(k, size=shape[:-1])]
    if rng.random() < 0.15:
        values[..., -1] = (0, 1, values[..., 0])[rng.integers(3)]
    if _chance(rng, 0.25, "an odd common scale", traits):
        values *= 10 ** rng.uniform(-12, 12)
    if _chance(rng, 0.15, "features in unlike units", traits):
        values *= 10 ** rng.uniform(-5, 5, k)
    if values.ndim == 3:
        values[model.terminal] = 0
    return mdp.Features(model, values)


def _expert(rng, features):
    model, kind = features.model, rng.integers(6)
    if kind == 0:
        return None
    if kind == 1:
        return rng.uniform(-1, 1, features.k) * features.magnitudes * model.horizon
    if kind == 2:  # on the efficient frontier, where the value is 0 and the game degenerate
        reward = np.zeros(model.available.shape)
        reward[model.available] = features.reward(rng.random(features.k))
        reward[model.terminal] = 0
        return mdp.plan(model, reward, max_iterations=100).policy
    policy = mdp.Policy.from_rows(model, rng.integers(0, 3, model.n_rows))
    return mdp.sample(model, policy, 5, 20, seed=rng) if kind == 3 else policy
