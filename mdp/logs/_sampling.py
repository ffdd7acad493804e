"""Draw episodes from a policy."""

from typing import Any

import numpy as np

from mdp import limits
from mdp._arrays import as_count, frozen
from mdp._errors import InputError
from mdp._kernel import inline, kernel
from mdp._model import MDP
from mdp._policy import MixedPolicy, Policy
from mdp._types import Bools, Floats, Ints
from mdp.logs._demonstrations import NO_ACTION, Demonstrations
from mdp.logs._steps import endings_of

_BATCH = 1 << 16  # steps between returns to Python, which alone sees Ctrl-C


def sample(
    model: MDP, policy: Policy | MixedPolicy, episodes: int, horizon: int, *, seed: Any
) -> Demonstrations:
    """`episodes` independent episodes, each cut off after `horizon` states with their actions.

    An episode that ends sooner closes with the state that it arrives in. A mixed policy draws one
    of its components for each episode.
    """
    episodes, horizon = as_count(episodes, "episodes"), as_count(horizon, "horizon")
    limits.check("logged steps", episodes * (1 if model.may_end else horizon), limits.MAX_ROWS)
    try:
        rng = np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise InputError(f"the seed must be a whole number from 0 up, not {seed!r}") from error
    mixture = policy if isinstance(policy, MixedPolicy) else MixedPolicy([policy], [1.0])
    shares = rng.multinomial(episodes, mixture.weights)
    firsts = rng.choice(model.n_states, episodes, p=model.start)
    lengths, terminated = np.zeros(episodes, np.int64), np.zeros(episodes, bool)

    batches, steps = [], 0
    cursor = np.zeros(2, np.int64)  # the episode under way, and its state
    for component, last in zip(np.flatnonzero(shares), np.cumsum(shares[shares > 0]), strict=True):
        chances = frozen(mixture.policies[int(component)].row_probabilities(model))
        while cursor[0] < last:
            draws = rng.random((min(_BATCH, int(last - cursor[0]) * horizon), 2))
            batch = np.empty((2, 2 * len(draws)), np.int32)
            count = _walk(
                (model.first_row, model.row_action, model.terminal, chances),
                (*model.successors, *endings_of(model)),
                (firsts[:last], lengths, terminated, cursor),
                min(horizon, limits.MAX_ROWS + 1),
                draws,
                batch,
            )
            batches.append(batch[:, :count].copy())
            steps += count
            limits.check("logged steps", steps, limits.MAX_ROWS)
    states, actions = np.concatenate(batches, axis=1)
    logs = Demonstrations.from_steps(states, actions, lengths, terminated)
    # Episodes were drawn component by component, and any part of them must be a fair sample.
    return logs.select(rng.permutation(episodes)) if np.count_nonzero(shares) > 1 else logs


@inline
def _pick(chances: Floats, begin: int, end: int, draw: float) -> tuple[int, float]:
    """The entry that a uniform draw falls on, or the last possible one and what is left over."""
    picked = -1
    for entry in range(np.int64(begin), np.int64(end)):
        if chances[entry] > 0:
            picked = entry
            draw -= chances[entry]
            if draw < 0:
                break
    return picked, draw


@kernel
def _walk(
    policy: tuple[Ints, Ints, Bools, Floats],
    moves: tuple[Ints, Ints, Floats, Ints, Ints, Floats],
    episodes: tuple[Ints, Ints, Bools, Ints],
    horizon: int,
    draws: Floats,
    batch: Ints,
) -> int:
    """Take a step for each pair of draws, and return how many entries of `batch` that fills."""
    first_row, row_action, terminal, chances = policy
    ptr, successor, chance, end_ptr, end_state, end_chance = moves
    firsts, lengths, terminated, cursor = episodes
    episode, state, count = cursor[0], cursor[1], 0
    for i in range(len(draws)):
        if episode == len(firsts):
            break
        if lengths[episode] == 0:
            state = firsts[episode]
        ended = terminal[state]
        if not ended:
            row, _ = _pick(chances, first_row[state], first_row[state + 1], draws[i, 0])
            batch[0, count], batch[1, count] = state, row_action[row]
            count += 1
            lengths[episode] += 1
            entry, left = _pick(chance, ptr[row], ptr[row + 1], draws[i, 1])
            if left >= 0 and len(end_state) and end_ptr[row] < end_ptr[row + 1]:
                entry, _ = _pick(end_chance, end_ptr[row], end_ptr[row + 1], left)
                state, ended = np.int64(end_state[entry]), True
            else:
                state = np.int64(successor[entry])
        if lengths[episode] == horizon:
            episode += 1
        elif ended:
            batch[0, count], batch[1, count] = state, NO_ACTION
            count += 1
            lengths[episode] += 1
            terminated[episode] = True
            episode += 1
    cursor[0], cursor[1] = episode, state
    return count
