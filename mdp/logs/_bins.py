"""Turn numeric observations into states, with bins that the user gives."""

from collections.abc import Iterable
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mdp import limits
from mdp.basics import Floats, Ints, as_floats
from mdp.errors import InputError
from mdp.logs._demonstrations import Demonstrations
from mdp.logs._trajectories import Trajectories, is_trajectory, unpack


class Bins:
    """A grid that turns numeric observations into states.

    Bin i runs from edge i up to, but not including, edge i + 1. States are numbered with the last
    number of the observation changing fastest.

    Args:
        *edges: A list of rising edges for each number in an observation. The outer edges may be
            infinite.

    Attributes:
        edges: Those lists, as arrays.
        shape: The number of bins along each axis.
        n_states: The number of cells in the grid.

    Raises:
        InputError: Unless each list has two or more edges that rise.

    Examples:
        >>> mdp.Bins([0, 60, 100], [0, 0.5, 1, np.inf]).shape
        (2, 3)
    """

    def __init__(self, *edges: ArrayLike) -> None:
        self.edges = [as_floats(listed, "the edges of bins") for listed in edges]
        if not edges or not all(
            e.ndim == 1 and len(e) > 1 and (e[1:] > e[:-1]).all() for e in self.edges
        ):
            raise InputError("bins need a list of two or more rising edges, such as 0, 10, inf")
        self.shape = tuple(len(listed) - 1 for listed in self.edges)
        self.n_states = prod(self.shape)

    def along(self, axis: int, values: Floats) -> Ints:
        """The bin of each value on one axis, or -1 if it is outside them all."""
        found = np.searchsorted(self.edges[axis], values, side="right") - 1
        return np.where(found < self.shape[axis], found, -1)

    def outside(self, axis: int, value: float) -> str:
        """What to say of a value that no bin holds."""
        first, last = self.edges[axis][[0, -1]]
        return (
            f"{value:g} is in no bin, as they run from {first:g} to just below {last:g}; "
            "an outer edge may be -inf or inf"
        )

    def states(self, observations: ArrayLike) -> Ints:
        """Find the state of each observation.

        Args:
            observations: An (n, d) array with a number for each list of edges, or (n,) if d is 1.

        Returns:
            The n states' numbers.

        Raises:
            InputError: If the shape is wrong, or an observation lies outside the edges.

        Examples:
            >>> mdp.Bins([0, 60, 100], [0, 0.5, 1]).states([(41.5, 0.1), (77.0, 0.9)]).tolist()
            [0, 3]
        """
        limits.check("states", self.n_states, limits.MAX_STATES)
        values = as_floats(observations, "the observations")
        values = values[:, None] if values.ndim == 1 else values
        if values.shape[1:] != (len(self.shape),):
            raise InputError(
                f"the observations must have shape (n, {len(self.shape)}), a number for each list "
                f"of edges, not {values.shape}"
            )
        found = np.array([self.along(axis, column) for axis, column in enumerate(values.T)])
        if (found < 0).any():
            step, axis = np.argwhere(found.T < 0)[0]
            raise InputError(f"observation {step}: {self.outside(axis, values[step, axis])}")
        return np.asarray(np.ravel_multi_index(tuple(found), self.shape))

    def state_names(self) -> list[str]:
        """List the states' labels, as tables have them.

        Returns:
            For each state, the numbers of its bins as text.

        Examples:
            >>> mdp.Bins([0, 60, 100], [0, 0.5, 1]).state_names()
            ['(0, 0)', '(0, 1)', '(1, 0)', '(1, 1)']
        """
        limits.check("states", self.n_states, limits.MAX_STATES)
        cells = product(*map(range, self.shape))
        return [str(cell if len(cell) > 1 else cell[0]) for cell in cells]

    def demonstrations(
        self,
        observations: Iterable[ArrayLike] | Trajectories,
        actions: Iterable[ArrayLike] | None = None,
        terminated: ArrayLike | None = None,
        *,
        strict: bool = True,
    ) -> Demonstrations:
        """Turn episodes of observations into demonstrations.

        Args:
            observations: Each episode's observations, or a Minari dataset or a list of
                trajectories.
            actions: Each episode's actions, as for `Demonstrations`. By default they are the
                trajectories' own, or unknown.
            terminated: Whether each episode really ended, as for `Demonstrations`.
            strict: Whether to refuse steps to which a model gives no chance.

        Returns:
            The episodes, with a state in place of each observation.

        Raises:
            InputError: If an observation lies outside the edges, or the actions do not fit.

        Examples:
            >>> logs = mdp.Bins([0, 60, 100]).demonstrations([[41.5, 77.0]], actions=[[0, 1]])
            >>> logs.states[0].tolist()
            [0, 1]
        """
        many = isinstance(observations, Iterable) and not is_trajectory(observations)
        episodes: list[Any] = list(observations) if many else [observations]  # type: ignore[arg-type]
        if episodes and is_trajectory(episodes[0]):
            episodes, logged, flags = map(list, zip(*map(unpack, episodes), strict=True))
            actions = logged if actions is None else actions
            terminated = flags if terminated is None else terminated
        states = []
        for number, episode in enumerate(episodes):
            try:
                states.append(self.states(episode))
            except InputError as error:
                raise InputError(f"episode {number}: {error}") from None
        return Demonstrations(states, actions, terminated, strict=strict)
