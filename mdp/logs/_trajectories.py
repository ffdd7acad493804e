"""Episodes as imitation and Minari hold them."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from mdp.errors import InputError


class Rollout(Protocol):
    """Shaped like imitation's `Trajectory`. Its `infos`, if any, tell a time limit from an end."""

    @property
    def obs(self) -> ArrayLike:
        """The states."""

    @property
    def acts(self) -> ArrayLike:
        """The actions."""

    @property
    def terminal(self) -> bool:
        """Whether the episode is over, for whatever reason."""


class Episode(Protocol):
    """Shaped like Minari's `EpisodeData`."""

    @property
    def observations(self) -> ArrayLike:
        """The states."""

    @property
    def actions(self) -> ArrayLike:
        """The actions."""

    @property
    def terminations(self) -> ArrayLike:
        """Whether each step really ended the episode."""


Trajectories: TypeAlias = Rollout | Episode | Iterable[Rollout | Episode]


def is_trajectory(episode: object) -> bool:
    """Whether this is one episode of either library. A series has its labels as attributes."""
    return not hasattr(episode, "iloc") and any(
        hasattr(episode, a) for a in ("obs", "observations")
    )


def unpack(episode: Any) -> tuple[Any, Any, bool]:
    """An episode's states and actions, and whether it really ended."""
    try:
        if hasattr(episode, "obs"):
            states, actions = episode.obs, episode.acts
            ended = bool(episode.terminal) and not _ran_out_of_time(episode)
        else:
            states, actions = episode.observations, episode.actions
            ended = bool(np.any(episode.terminations))
    except AttributeError as error:
        raise InputError(
            f"an episode needs obs, acts and terminal, or observations, actions and "
            f"terminations: {error}"
        ) from error
    if isinstance(states, Mapping):
        raise InputError("an episode's observations must be state numbers, not dictionaries")
    return states, actions, ended


def _ran_out_of_time(rollout: Any) -> bool:
    infos = getattr(rollout, "infos", None)
    return infos is not None and len(infos) > 0 and bool(infos[-1].get("TimeLimit.truncated"))
