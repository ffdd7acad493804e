"""Tell the wrappers that change an environment's task from those that only watch it."""

import math
import sys
from typing import Any, Literal, Protocol, TypeAlias

from mdp.basics import as_count
from mdp.errors import InputError

StepLimit: TypeAlias = int | Literal["env"] | None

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
    """An environment taken apart. Its own step limit is refused unless `max_steps` covers it.

    `changing` lists the wrappers that may change the task, outermost first. `max_steps` is the
    model's limit, and `step_limit` the steps after which a trial run may be truncated.
    """

    def __init__(self, env: Any, max_steps: StepLimit = None) -> None:
        self.core = getattr(env, "unwrapped", env)
        self.name: str = getattr(getattr(self.core, "spec", None), "id", type(self.core).__name__)
        self.changing: list[Any] = []
        wanted = (
            None if max_steps in (None, "env") else as_count(max_steps, 'max_steps, unless "env",')
        )
        limits, inner = [], [wanted] if wanted else []
        while env is not self.core and hasattr(env, "env"):
            owners = [owner_of(env, method) for method in ("step", "reset")]
            if not all(library_of(o) in _LIBRARIES and o.__name__ in _WATCHERS for o in owners):
                self.changing.append(env)
            elif owners[0].__name__ == "TimeLimit":
                limits.append(limit := env._max_episode_steps)  # `spec` may be missing
                registered = sys.modules[library_of(owners[0])].envs.registry.get(self.name)
                is_own = limit != getattr(registered, "max_episode_steps", None)
                if is_own and max_steps != "env" and limit < (wanted or math.inf):
                    raise InputError(
                        f"{self.name} has a step limit of your own (TimeLimit, or "
                        f'max_episode_steps), of {limit:,}: give max_steps="env" to honour it'
                    )
                inner += [limit] if self.changing else []
            env = env.env
        if max_steps == "env" and not limits:
            raise InputError(f"{self.name} has no step limit: give `max_steps` as a number")
        self.max_steps: int | None = min(limits) if max_steps == "env" else wanted
        self.step_limit: int | None = min(inner, default=None)

    @property
    def wrapper_names(self) -> str:
        """The wrappers that may change the task, as messages name them."""
        return ", ".join(type(wrapper).__name__ for wrapper in self.changing)

    def truncation(self, steps: int) -> InputError:
        """The error for an environment that cut an episode off by itself."""
        by = f" or its wrapper {self.wrapper_names}" if self.changing else ""
        return InputError(
            f"{self.name}{by} truncates an episode by itself, after {steps:,} steps, "
            "and the model has no such step limit: give it as `max_steps`"
        )


def owner_of(env: object, method: str) -> type:
    """The class that defines one of the environment's methods, or else `object`."""
    return next((kind for kind in type(env).__mro__ if method in vars(kind)), object)


def library_of(kind: type) -> str:
    """The package that a class comes from."""
    return kind.__module__.partition(".")[0]
