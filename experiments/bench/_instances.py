"""The games that are timed. Those marked held out were not used to tune the solvers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import gamesolvers as gs
from experiments.bench import _weights
from experiments.bench._prism import prism_game
from experiments.environments import sepsis
from experiments.problems import load_problem
from mdp import InputError, suggestion
from mdp.basics import as_choice

JOB_NAMES = ("exact", "million", "weights", "overhead", "mwal", "projection", "plan", "front")
_PLAIN = ("exact", "plan")
_ALL = ("exact", "mwal", "projection", "plan")


class Unavailable(InputError):
    """The instance needs data that is not there."""


@dataclass(frozen=True)
class Instance:
    """`problem` and `options` are as on the command line. `quick` are the jobs of a quick run.

    `rounds` is MWAL's T. Projection must come within `nearness` times its first distance.
    """

    name: str
    problem: str
    options: dict[str, Any] = field(default_factory=dict)
    jobs: tuple[str, ...] = ("exact",)
    rounds: int = 1000
    nearness: float = 1e-3
    held_out: bool = False
    quick: tuple[str, ...] = ()
    rules: _weights.Rules | None = None

    @property
    def family(self) -> str:
        return self.name.partition("-")[0]

    def build(self, data: Path | None) -> gs.Game:
        if self.problem not in ("sepsis", "prism"):
            return load_problem(self.problem, **self.options)
        is_prism = self.problem == "prism"
        file = f"prism/{self.family}.npz" if is_prism else "icu-sepsis/dynamics.npz"
        if data is None or not (data / file).is_file():
            raise Unavailable(f"--data names no folder with {file} in it")
        return (prism_game if is_prism else sepsis)(data / file, **self.options)


def _family(name: str, problem: str, size_option: str, k_option: str | None = None) -> Any:
    def instance(
        size: int, k: int | None, discount: float, expert: str, seed: int = 0, **fields: Any
    ) -> Instance:
        options: dict[str, Any] = {size_option: size, "discount": discount, "seed": seed}
        if k_option:
            options[k_option] = k
        label = f"{name}-{size}" + (f"-k{k}" if k_option else "")
        return Instance(label, f"{problem}:{expert}", options, **fields)

    return instance


_grid = _family("grid", "gridworld", "size", "regions")
_smooth = _family("smooth", "smooth-grid", "size", "features")
_random = _family("random", "random", "states", "features")
_queue = _family("queue", "queue", "states")
_inventory = _family("inventory", "inventory", "states")


def _fronts(name: str, most_features: int) -> list[Instance]:
    return [
        Instance(f"{name}-k{k}", "prism", {"features": k}, ("front",))
        for k in range(2, most_features + 1)
    ]


# Rounds and nearness are such that the textbook loop takes a few seconds at most.
_TUNING = (
    Instance("driving", "driving:bad", jobs=_ALL, quick=_ALL),
    Instance("taxi", "gym:Taxi-v4", jobs=_PLAIN),
    Instance("sepsis", "sepsis", jobs=_ALL, rounds=150, nearness=1e-2),
    _grid(32, 16, 0.9, "suboptimal", jobs=_ALL, rounds=400),
    _grid(64, 64, 0.9, "suboptimal", jobs=_ALL, rounds=150, nearness=1e-2, quick=_PLAIN),
    _grid(64, 256, 0.9, "sampled"),
    _grid(128, 64, 0.99, "optimal", jobs=_PLAIN),
    _grid(256, 1024, 0.99, "suboptimal", jobs=_PLAIN),
    _smooth(64, 8, 0.95, "suboptimal", jobs=_ALL, rounds=150, nearness=1e-2, quick=("exact",)),
    _smooth(128, 8, 0.95, "sampled"),
    _smooth(128, 32, 0.99, "suboptimal"),
    _random(200, 10, 0.999, "suboptimal", jobs=_ALL),
    _random(2000, 10, 0.95, "suboptimal", jobs=_ALL, quick=("exact", "projection")),
    _random(5000, 10, 0.95, "optimal"),
    _random(100_000, 10, 0.95, "suboptimal", jobs=("plan",)),
    _random(1_000_000, 10, 0.95, "suboptimal", jobs=("million",)),
    _queue(1000, None, 0.999, "suboptimal", jobs=_ALL, nearness=1e-2, quick=("exact",)),
    _queue(20_000, None, 0.99, "sampled"),
    *(f for name in ("csn5", "rov1000", "pow100", "wlan3", "res15") for f in _fronts(name, 3)),
    *(f for name in ("srv", "tea4", "uav750") for f in _fronts(name, 2)),
)
_HELD_OUT = (
    _grid(48, 36, 0.95, "suboptimal", seed=1, jobs=_ALL, rounds=150, nearness=1e-2),
    _grid(96, 144, 0.99, "sampled", seed=2),
    _smooth(80, 16, 0.99, "optimal", seed=3, jobs=_PLAIN),
    _random(700, 20, 0.99, "suboptimal", seed=4, jobs=_ALL),
    _random(3000, 4, 0.9, "sampled", seed=5),
    _inventory(300, None, 0.99, "suboptimal", seed=6, jobs=_ALL, nearness=1e-2),
    _inventory(3000, None, 0.999, "optimal", seed=7, jobs=_PLAIN),
)
_RULES = {
    "prefer": _weights.preferences(20),
    "box": _weights.box,
    "ball": _weights.ball,
    "cvar": _weights.cvar,
    "gain": _weights.relative_gain,
    "floors": _weights.floors,
}


def _ruled(base: Instance, **rules: _weights.Rules) -> list[Instance]:
    return [
        replace(base, name=f"{base.name}-{name}", jobs=("weights", "overhead"), rules=rule)
        for name, rule in (rules or _RULES).items()
    ]


INSTANCES = (
    *_TUNING,
    *(replace(instance, held_out=True) for instance in _HELD_OUT),
    *_ruled(_random(2000, 10, 0.95, "suboptimal")),
    *_ruled(_smooth(64, 8, 0.95, "suboptimal")),
    *_ruled(_grid(64, 16, 0.99, "suboptimal")),
    *_ruled(_random(5000, 50, 0.95, "suboptimal"), prefer=_weights.preferences(1000)),
    *_ruled(_grid(70, 49, 0.95, "suboptimal"), prefer=_weights.preferences(1000)),
    *_ruled(_grid(60, 100, 0.95, "suboptimal"), box=_weights.box),
)


def select(
    jobs: Sequence[str] | None = None,
    patterns: Sequence[str] | None = None,
    *,
    held_out: bool | None = None,
    quick: bool = False,
) -> list[Instance]:
    """The instances whose names match a pattern, each with only the jobs asked for."""
    names = [instance.name for instance in INSTANCES]
    for job in jobs or ():
        as_choice(job, "job", JOB_NAMES)
    for pattern in patterns or ():
        if not any(fnmatchcase(name, pattern) for name in names):
            raise InputError(f"no instance matches {pattern!r}: {suggestion(pattern, names)}")

    def is_wanted(job: str) -> bool:
        return not jobs or job in jobs

    chosen = [
        replace(instance, jobs=kept)
        for instance in INSTANCES
        if (kept := tuple(filter(is_wanted, instance.quick if quick else instance.jobs)))
        and any(fnmatchcase(instance.name, pattern) for pattern in patterns or ["*"])
        and held_out in (None, instance.held_out)
    ]
    if not chosen:
        raise InputError("no instance passes all of these filters: see `gamesolvers bench --list`")
    return chosen
