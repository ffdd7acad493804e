"""Tabulate a small deterministic environment whose reward is a vector, as MO-Gymnasium's are.

Such environments have no table, and a copy of one forgets its state. So each state is reached by
replaying the shortest list of actions that is known to lead there.
"""

import random
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mdp.adapters._gym_wrappers import Environment, Layers, StepLimit
from mdp.basics import Floats, as_count, as_floats
from mdp.errors import InputError
from mdp.model import MDP

_TRIAL_STEPS = 3_000
_MOST_STEPS_PER_STATE = 100  # of replay, on average over `max_states`


class Tabulation(NamedTuple):
    """The model, its (S, A, k) rewards, and the function from an observation to its state."""

    model: MDP
    rewards: Floats
    state_of: Callable[[object], int]


class _Outcome(NamedTuple):
    observation: Hashable
    reward: tuple[float, ...]
    terminated: bool


def from_mo_gymnasium(
    env: Environment, *, discount: float, max_steps: StepLimit = None, max_states: int = 5_000
) -> Tabulation:
    """Build the model of a small deterministic MO-Gymnasium environment by exploring it.

    Args:
        env: An environment with discrete actions. Its wrappers are applied.
        discount: The discount, from 0 to 1.
        max_steps: The number of actions after which every episode ends, or `"env"` for the
            environment's step limit. By default the limit that it is registered with is left out.
        max_states: The most states to explore.

    Returns:
        A named tuple of the `model`, its (S, A, k) `rewards`, and the function `state_of` from an
        observation to its state.

    Raises:
        InputError: If the environment draws random numbers, has a step limit of its own that is
            left out or more than `max_states` states, or if trial runs show that the observation is
            not the whole state.

    Examples:
        >>> import mo_gymnasium
        >>> env = mo_gymnasium.make("fruit-tree-v0", depth=5)
        >>> model, rewards, state_of = mdp.from_mo_gymnasium(env, discount=0.99)
        >>> rewards.shape
        (63, 2, 6)
    """
    world, most = _World(env, max_steps), as_count(max_states, "max_states")
    numbers = {world.start: 0}
    paths: dict[Hashable, list[int]] = {world.start: []}
    table: dict[tuple[Hashable, int], _Outcome] = {}
    queue = [world.start]
    for observation in queue:
        for action in range(world.n_actions):
            path = [*paths[observation], action]
            outcome = table[observation, action] = world.replay(path)
            numbers.setdefault(outcome.observation, len(numbers))
            if not outcome.terminated and outcome.observation not in paths:
                paths[outcome.observation] = path
                queue.append(outcome.observation)
        if len(numbers) > most or world.steps > _MOST_STEPS_PER_STATE * world.n_actions * most:
            raise InputError(f"{world.name} is too large to explore with max_states={most:,}")
    world.try_out(table)

    states, actions = np.array([(numbers[observation], action) for observation, action in table]).T
    model = MDP.from_transitions(
        states,
        actions,
        [numbers[outcome.observation] for outcome in table.values()],
        np.ones(len(table)),
        ends=[outcome.terminated for outcome in table.values()],
        terminal=np.array([observation not in paths for observation in numbers]),
        start=0,
        discount=discount,
        max_steps=world.max_steps,
        state_names=numbers,
    )
    paid = as_floats([outcome.reward for outcome in table.values()], f"{world.name}'s rewards")
    rewards = np.zeros((model.n_states, model.n_actions, paid.shape[1]))
    rewards[states, actions] = paid
    return Tabulation(model, rewards, partial(_state_of, numbers))


def _key(observation: Any) -> Hashable:
    if isinstance(observation, Mapping):
        return tuple(_key(observation[name]) for name in sorted(observation))
    if isinstance(observation, tuple):
        return tuple(map(_key, observation))
    values = np.ravel(observation).tolist()
    return values[0] if len(values) == 1 else tuple(values)


def _state_of(numbers: Mapping[Hashable, int], observation: Any) -> int:
    if _key(observation) not in numbers:
        raise InputError(f"no state has the observation {_key(observation)}")
    return numbers[_key(observation)]


def _global_generators() -> tuple[object, ...]:
    _, key, *position = np.random.get_state()
    return random.getstate(), np.asarray(key).tobytes(), position


class _World:
    """An environment that is watched for randomness and for truncation."""

    def __init__(self, env: Environment, max_steps: StepLimit) -> None:
        self._layers = layers = Layers(env, max_steps)
        self.max_steps = layers.max_steps
        self._env = layers.changing[0] if layers.changing else layers.core
        self.name = layers.name + (f" under {layers.wrapper_names}" if layers.changing else "")
        space = getattr(self._env, "action_space", None)
        if space is None or type(space).__name__ != "Discrete" or space.start != 0:
            raise InputError(f"the actions of {self.name} must be Discrete, from 0")
        self.n_actions, self.steps, self._age = int(space.n), 0, 0
        self.start = _key(self._env.reset(seed=0)[0])
        self._untouched = self._env.np_random.bit_generator.state
        self._globals = _global_generators()

    def replay(self, actions: Sequence[int]) -> _Outcome:
        """The outcome of the last of these actions, taken from the start."""
        self._reset()
        for action in actions[:-1]:
            self._env.step(action)
        self.steps, self._age = self.steps + len(actions), len(actions) - 1
        outcome = self._step(actions[-1])
        if _global_generators() != self._globals:
            raise InputError(
                f"{self.name} cannot be tabulated: it is not deterministic, since it uses the "
                "global generator of NumPy or `random`"
            )
        return outcome

    def try_out(self, table: Mapping[tuple[Hashable, int], _Outcome]) -> None:
        """Random walks reach states by other ways, where anything hidden would show.

        The second half shuns the end, so as to outlast any limit on the steps.
        """
        observation, actions = self._reset(), range(self.n_actions)
        for step, draw in enumerate(np.random.default_rng(0).random(2 * _TRIAL_STEPS).tolist()):
            choices = [
                a for a in actions if step < _TRIAL_STEPS or not table[observation, a].terminated
            ] or actions
            action = choices[int(draw * len(choices))]
            outcome = self._step(action)
            if outcome != table[observation, action]:
                raise InputError(
                    f"{self.name} cannot be tabulated: action {action} at observation "
                    f"{observation} has more than one outcome"
                )
            over = outcome.terminated or self._age == self._layers.step_limit
            observation = self._reset() if over else outcome.observation

    def _reset(self) -> Hashable:
        self._age = 0
        self._require_fixed(_key(self._env.reset()[0]) == self.start)
        return self.start

    def _step(self, action: int) -> _Outcome:
        observation, reward, terminated, truncated, *_ = self._env.step(action)
        self._age += 1
        self._require_fixed(True)
        if truncated and not terminated and self._age < (self._layers.step_limit or np.inf):
            raise self._layers.truncation(self._age)
        return _Outcome(_key(observation), tuple(np.ravel(reward).tolist()), bool(terminated))

    def _require_fixed(self, as_before: bool) -> None:
        if not as_before or self._env.np_random.bit_generator.state != self._untouched:
            raise InputError(f"{self.name} cannot be tabulated: it is not deterministic")
