"""Tell the wrappers that change an environment's task from those that only watch it."""

import sys
from typing import Any, Protocol

from mdp.errors import InputError

_LIBRARIES = ("gymnasium", "gym", "mo_gymnasium", "stable_baselines3")
# Within an episode, the `step` and `reset` of these pass everything on as it is.
_WATCHERS = (
    *("Wrapper", "PassiveEnvChecker", "OrderEnforcing", "Autoreset", "TimeLimit", "Monitor"),
    *("RecordEpisodeStatistics", "MORecordEpisodeStatistics"),
    *("RecordVideo", "RenderCollection", "HumanRendering"),
)


class Environment(Protocol):
    """A Gymnasium environment, with any wrappers."""

    @property
    def unwrapped(self) -> object:
        """The environment inside the wrappers."""


class Layers:
    """An environment taken apart. A step limit other than the registered one is refused.

    `changing` lists the wrappers that may change the task, outermost first, and `step_limit` is
    the registered limit if it lies inside one of them.
    """

    def __init__(self, env: Any) -> None:
        self.core = getattr(env, "unwrapped", env)
        self.name: str = getattr(getattr(self.core, "spec", None), "id", type(self.core).__name__)
        self.changing: list[Any] = []
        self.step_limit: int | None = None
        while env is not self.core and hasattr(env, "env"):
            owners = [owner_of(env, method) for method in ("step", "reset")]
            if not all(library_of(o) in _LIBRARIES and o.__name__ in _WATCHERS for o in owners):
                self.changing.append(env)
            elif owners[0].__name__ == "TimeLimit":
                limit = self._registered_limit(env, sys.modules[library_of(owners[0])])
                self.step_limit = limit if self.changing else None
            env = env.env

    @property
    def wrapper_names(self) -> str:
        """The wrappers that may change the task, as messages name them."""
        return ", ".join(type(wrapper).__name__ for wrapper in self.changing)

    def truncation(self, steps: int) -> InputError:
        """The error for an environment that cut an episode off by itself."""
        by = f" or its wrapper {self.wrapper_names}" if self.changing else ""
        return InputError(
            f"{self.name}{by} truncates an episode by itself, after {steps:,} steps, "
            "and a model has no step limit"
        )

    def _registered_limit(self, wrapper: Any, library: Any) -> int:
        limit: int | None = getattr(wrapper.spec, "max_episode_steps", None)
        registered = library.envs.registry.get(self.name)
        if limit is None or registered is None or limit != registered.max_episode_steps:
            raise InputError(
                f"{self.name} has a step limit of your own (TimeLimit, or max_episode_steps), and "
                "a model has none: leave it out, and let the discount set the horizon"
            )
        return limit


def owner_of(env: object, method: str) -> type:
    """The class that defines one of the environment's methods, or else `object`."""
    return next((kind for kind in type(env).__mro__ if method in vars(kind)), object)


def library_of(kind: type) -> str:
    """The package that a class comes from."""
    return kind.__module__.partition(".")[0]
