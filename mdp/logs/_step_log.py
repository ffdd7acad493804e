"""Episodes of states and actions, stored end to end."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from mdp import limits
from mdp.basics import Bools, Frozen, Ints, as_flags, as_floats, as_indices, frozen, refuse_masked
from mdp.errors import InputError
from mdp.logs._trajectories import Trajectories, is_trajectory, unpack

NO_ACTION = -1

Episodes: TypeAlias = ArrayLike | Iterable[ArrayLike]


class StepLog(Frozen):
    """The episodes behind `Demonstrations`, which describes the arguments.

    The steps are stored end to end: episode e is `ptr[e]:ptr[e + 1]` of `step_states` and
    `step_actions`, where -1 stands for a last action that was not logged.
    """

    def __init__(
        self,
        states: Episodes | Trajectories,
        actions: Episodes | None = None,
        terminated: ArrayLike | None = None,
        *,
        strict: bool = True,
    ) -> None:
        episodes = _episodes(states, "states")
        if is_trajectory(episodes[0]):
            episodes, logged, flags = zip(*map(unpack, episodes), strict=True)
            actions = logged if actions is None else actions
            terminated = flags if terminated is None else terminated
        step_states, lengths = _flatten(episodes, "states", limits.MAX_STATES)
        step_actions = None if actions is None else _align(actions, lengths)
        self._build(step_states, step_actions, lengths, terminated, strict)

    @classmethod
    def from_steps(
        cls,
        states: ArrayLike,
        actions: ArrayLike | None,
        lengths: ArrayLike,
        terminated: ArrayLike | None = None,
        *,
        strict: bool = True,
    ) -> Self:
        """From episodes laid end to end, with -1 for a last action that was not logged."""
        logs = cls.__new__(cls)
        logs._build(
            _narrow(states, "states", 0, limits.MAX_STATES),
            None if actions is None else _narrow(actions, "actions", NO_ACTION, limits.MAX_PAIRS),
            as_indices(lengths, "lengths", limits.MAX_ROWS + 1),
            terminated,
            strict,
        )
        return logs

    def _build(
        self, states: Ints, actions: Ints | None, lengths: Ints, terminated: Any, strict: bool
    ) -> None:
        if lengths.ndim != 1 or not len(lengths):
            raise InputError("demonstrations need at least one episode")
        if not lengths.all():
            raise InputError(f"episode {lengths.argmin()} has no states")
        self.n_episodes, self.n_steps = len(lengths), int(lengths.sum())
        limits.check("logged steps", self.n_steps, limits.MAX_ROWS)
        if any(a is not None and a.shape != (self.n_steps,) for a in (states, actions)):
            raise InputError("the states and actions must be as long as the episodes together")
        self.lengths: Ints = frozen(lengths.astype(np.int64))
        self.ptr: Ints = frozen(np.concatenate([[0], np.cumsum(self.lengths)]))
        self.step_states: Ints = frozen(states)
        self.step_actions: Ints | None = None if actions is None else frozen(actions)
        if actions is not None:
            absent = actions == NO_ACTION
            absent[self.ptr[1:] - 1] = False
            if absent.any():
                raise BadStep(self, int(absent.argmax()), "only the last step may lack an action")
        self.terminated: Bools = frozen(_flags(terminated, self.n_episodes))
        self.strict = bool(strict)
        self._freeze()

    @cached_property
    def states(self) -> list[Ints]:
        """Each episode's states."""
        return list(self._by_episode(self.step_states))

    @cached_property
    def actions(self) -> list[Ints] | None:
        """Each episode's actions, if they were logged."""
        if self.step_actions is None:
            return None
        return [a[:-1] if a[-1] == NO_ACTION else a for a in self._by_episode(self.step_actions)]

    def _by_episode(self, steps: Ints) -> Iterator[Ints]:
        return (steps[begin:end] for begin, end in pairwise(self.ptr.tolist()))

    @cached_property
    def times(self) -> Ints:
        """Each step's position in its episode."""
        first = np.repeat(self.ptr[:-1].astype(np.int32), self.lengths)
        return frozen(np.arange(self.n_steps, dtype=np.int32) - first)

    def select(self, episodes: int | slice | Sequence[int] | Ints | Bools) -> Self:
        """The episodes picked by a slice, a mask or a list of positions."""
        chosen = np.atleast_1d(np.arange(self.n_episodes)[episodes])
        lengths = self.lengths[chosen]
        shifts = self.ptr[chosen] - (np.cumsum(lengths) - lengths)
        steps = np.arange(lengths.sum()) + np.repeat(shifts, lengths)
        actions = None if self.step_actions is None else self.step_actions[steps]
        return self.from_steps(
            self.step_states[steps], actions, lengths, self.terminated[chosen], strict=self.strict
        )

    def joined(self, *others: "StepLog") -> Self:
        """These episodes and then the others'. There are actions if all of them have some."""
        parts: list[StepLog] = [self, *others]
        actions = [part.step_actions for part in parts if part.step_actions is not None]
        return self.from_steps(
            np.concatenate([part.step_states for part in parts]),
            np.concatenate(actions) if len(actions) == len(parts) else None,
            np.concatenate([part.lengths for part in parts]),
            np.concatenate([part.terminated for part in parts]),
            strict=self.strict,
        )

    def __len__(self) -> int:
        return self.n_episodes

    def __repr__(self) -> str:
        kind = "states only" if self.step_actions is None else "with actions"
        return f"Demonstrations({self.n_episodes:,} episodes, {self.n_steps:,} steps, {kind})"

    def __reduce__(self) -> tuple[Any, ...]:
        parts = self.step_states, self.step_actions, self.lengths, self.terminated
        return partial(self.from_steps, strict=self.strict), parts


class BadStep(InputError):
    """A logged step that cannot be right. A table's reader adds the row that it came from."""

    def __init__(self, logs: StepLog, position: int, reason: str) -> None:
        self.episode = int(np.searchsorted(logs.ptr, position, side="right")) - 1
        self.step, self.reason = int(position - logs.ptr[self.episode]), reason
        super().__init__(f"episode {self.episode}, step {self.step}: {reason}")

    def __reduce__(self) -> tuple[Any, ...]:
        return InputError, self.args


def _episodes(given: Any, what: str) -> Any:
    if is_trajectory(given):
        return [given]
    if hasattr(given, "columns") or not isinstance(given, Iterable) or isinstance(given, str):
        raise InputError(
            f"{what} must list a sequence for each episode; for a table, use gs.game_from_tables"
        )
    episodes = given if isinstance(given, np.ndarray) and given.ndim > 1 else list(given)
    if not len(episodes):
        raise InputError("demonstrations need at least one episode")
    return episodes


def _flatten(episodes: Sequence[Any], what: str, limit: int) -> tuple[Ints, Ints]:
    """All the episodes' entries end to end, and how many each has."""
    refuse_masked(episodes, what)
    try:
        if isinstance(episodes, np.ndarray):
            lengths = np.full(len(episodes), episodes.shape[1])
            flat = episodes.reshape(-1, *episodes.shape[2:])
        else:
            lengths = np.fromiter(map(len, episodes), np.int64, len(episodes))
            if isinstance(episodes[0], np.ndarray) and lengths.all():
                flat = np.concatenate(episodes)
            else:
                flat = np.array(list(chain.from_iterable(episodes)))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{what} must list a sequence of whole numbers for each episode, as in [[0, 1], [0]]"
        ) from error
    if flat.size != lengths.sum():
        raise InputError(f"{what} must be one whole number a step, not of shape {flat.shape[1:]}")
    if flat.dtype.kind in "US":
        raise InputError(f"{what} must be numbers; for labels, use gs.game_from_tables")
    return _narrow(flat.ravel(), what, 0, limit), lengths


def _narrow(values: Any, what: str, least: int, limit: int) -> Ints:
    """A new 32-bit copy of whole numbers from `least` up."""
    refuse_masked(values, what)
    array = np.asarray(values)
    if not (array.dtype.kind == "i" and array.size and least <= array.min() <= array.max() < limit):
        array = as_floats(values, what)
        as_indices(array[array != least], what, limit)
    return array.astype(np.int32)


def _align(actions: Any, lengths: Ints) -> Ints:
    flat, counts = _flatten(_episodes(actions, "actions"), "actions", limits.MAX_PAIRS)
    if len(counts) != len(lengths):
        raise InputError(f"there are {len(lengths)} episodes of states, {len(counts)} of actions")
    short = counts == lengths - 1
    if (wrong := np.flatnonzero(~short & (counts != lengths))).size:
        episode = wrong[0]
        raise InputError(
            f"episode {episode} has {lengths[episode]} states and {counts[episode]} actions: "
            "give an action for each state, or for each but the last"
        )
    return np.insert(flat, np.cumsum(counts)[short], NO_ACTION)


def _flags(terminated: Any, n_episodes: int) -> Bools:
    flags = as_flags(False if terminated is None else terminated, "terminated")
    if flags.shape not in ((), (n_episodes,)):
        raise InputError(f"terminated must be true or false for each of the {n_episodes} episodes")
    return np.broadcast_to(flags, n_episodes).astype(bool)
