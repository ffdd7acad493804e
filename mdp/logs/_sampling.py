"""Draw episodes from a policy."""

import numpy as np

from mdp import limits
from mdp.basics import Bools, Floats, Ints, Seed, as_count, frozen
from mdp.errors import InputError
from mdp.linalg import kernel
from mdp.logs._demonstrations import Demonstrations
from mdp.logs._step_log import NO_ACTION
from mdp.logs._steps import endings_of
from mdp.model import MDP, MixedPolicy, Policy, unrolled

_ABREAST = 1 << 11  # episodes that advance together, so that they wait on memory together
_BATCH = 1 << 16  # steps between returns to Python, which alone sees Ctrl-C


def sample(
    model: MDP,
    policy: Policy | MixedPolicy,
    episodes: int,
    horizon: int | None = None,
    *,
    seed: Seed,
) -> Demonstrations:
    """Draw independent episodes from a policy.

    An episode that ends before it is cut off closes with the state that it arrives in.

    Args:
        model: The model.
        policy: The policy. A mixed one draws one of its components for each episode.
        episodes: The number of episodes.
        horizon: The number of states, with their actions, after which an episode is cut off. The
            model's `max_steps` cuts episodes off too, and is the default.
        seed: A whole number from 0 up, or a NumPy generator.

    Returns:
        The episodes, with their actions.

    Raises:
        InputError: If the policy does not fit the model, a count or the seed is invalid, there is
            neither a `horizon` nor `max_steps`, or the steps would pass their limit.

    Examples:
        >>> P = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]  # action 0 stays, and action 1 swaps
        >>> model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=0.5)
        >>> mdp.sample(model, mdp.Policy([1, 0]), episodes=2, horizon=3, seed=0).states[0].tolist()
        [0, 1, 1]
    """
    episodes = as_count(episodes, "episodes")
    horizon = as_count(model.max_steps if horizon is None else horizon, "horizon")
    horizon = min(horizon, model.max_steps or horizon)
    limits.check("logged steps", episodes * (1 if model.may_end else horizon), limits.MAX_ROWS)
    try:
        rng = np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise InputError(f"the seed must be a whole number from 0 up, not {seed!r}") from error
    mixture = policy if isinstance(policy, MixedPolicy) else MixedPolicy([policy], [1.0])
    shares = rng.multinomial(episodes, mixture.weights)
    firsts = rng.choice(model.n_states, episodes, p=model.start).astype(np.int32)

    groups, steps, end = [], 0, 0
    for component in np.flatnonzero(shares).tolist():
        part = mixture.policies[component]
        chances = frozen(part.row_probabilities(model if part.steps is None else unrolled(model)))
        begin, end = end, end + int(shares[component])
        for low in range(begin, end, _ABREAST):
            group = firsts[low : min(low + _ABREAST, end)]
            groups.append(_draw(model, chances, group, horizon, rng, steps))
            steps += len(groups[-1][0])
    logs = Demonstrations.from_steps(*map(np.concatenate, zip(*groups, strict=True)))
    # Episodes were drawn component by component, and any part of them must be a fair sample.
    return logs.select(rng.permutation(episodes)) if np.count_nonzero(shares) > 1 else logs


def _draw(
    model: MDP, chances: Floats, states: Ints, horizon: int, rng: np.random.Generator, drawn: int
) -> tuple[Ints, Ints, Ints, Bools]:
    """The states, actions, lengths and flags of episodes that start in `states`."""
    count = len(states)
    alive = np.arange(count, dtype=np.int32)
    lengths, ended = np.zeros(count, np.int32), model.terminal[states]
    terminated, batches, turns = np.zeros(count, bool), [], 8
    while len(alive):
        turns = min(2 * turns, _BATCH // len(alive), horizon)
        draws = rng.random((turns * len(alive), 2))
        batch = np.empty((4, len(draws)), np.int32)
        filled, left = _walk(
            (model.first_row, model.row_action, model.terminal, chances),
            (*model.successors, *endings_of(model)),
            (alive, states, lengths, ended, terminated),
            horizon,
            draws,
            batch,
            np.empty(len(alive)),
        )
        alive, drawn = alive[:left], drawn + filled
        limits.check("logged steps", drawn, limits.MAX_ROWS)
        batches.append(batch[:, :filled])
    steps, starts = np.empty((2, lengths.sum()), np.int32), np.cumsum(lengths) - lengths
    for episode, time, state, action in batches:
        places = starts[episode] + time
        steps[0][places], steps[1][places] = state, action
    return steps[0], steps[1], lengths, terminated


@kernel
def _walk(
    policy: tuple[Ints, Ints, Bools, Floats],
    moves: tuple[Ints, Ints, Floats, Ints, Ints, Floats],
    episodes: tuple[Ints, Ints, Ints, Bools, Bools],
    horizon: int,
    draws: Floats,
    batch: Ints,
    ahead: Floats,
) -> tuple[int, int]:
    """Move every live episode a step a turn while draws last. Returns the steps and the living."""
    first_row, row_action, terminal, chances = policy
    ptr, successor, chance, end_ptr, end_state, end_chance = moves
    alive, states, lengths, ended, terminated = episodes
    rows = np.empty(len(alive), np.uint32)
    filled, living = 0, len(alive)
    stride = len(row_action) if len(chances) > len(row_action) else 0  # from step to step
    while living and filled + living <= len(draws):
        # Loops that only load have no branch to guess wrong, so they fill the cache in parallel.
        for i in range(living):
            ahead[i] = chances[first_row[states[alive[i]]]]
        # A draw falls on the last possible entry that starts at or below it.
        for i in range(living):
            state, left = states[alive[i]], draws[filled + i, 0]
            row, now = first_row[state], np.uint64(stride * lengths[alive[i]])
            for other in range(first_row[state], first_row[state + 1]):
                row = other if (left >= 0) & (chances[now + other] > 0) else row
                left -= chances[now + other]
            rows[i] = row
        for i in range(living if len(chance) else 0):
            entry = min(int(ptr[rows[i]]), len(chance) - 1)
            ahead[i] = chance[entry] + successor[entry] + row_action[rows[i]]
        kept = 0
        for i in range(living):
            episode, row, left = alive[i], rows[i], draws[filled, 1]
            state, over = states[episode], ended[episode]
            batch[0, filled], batch[1, filled], batch[2, filled] = episode, lengths[episode], state
            batch[3, filled] = NO_ACTION if over else row_action[row]
            filled += 1
            lengths[episode] += 1
            terminated[episode] = over
            if over or lengths[episode] == horizon:
                continue
            for entry in range(ptr[row], ptr[row + 1]):
                state = successor[entry] if left >= 0 else state
                left -= chance[entry]
            if len(end_state):
                for entry in range(end_ptr[row], end_ptr[row + 1]):
                    if left >= 0:
                        state, over = end_state[entry], True
                    left -= end_chance[entry]
            states[episode], ended[episode], alive[kept] = state, over | terminal[state], episode
            kept += 1
        living = kept
    return filled, living
