"""The games that are timed. Those marked held out were not used to tune the solvers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

import gamesolvers as gs
from experiments.bench import _weights
from experiments.bench._end_to_end import START_UP, TASKS, Task
from experiments.bench._jobs import JOBS
from experiments.bench._prism import prism_game, write_walk
from experiments.environments import HELD_OUT_SHAPES, SHAPES, Shape, lattice, scattered, sepsis
from experiments.problems import load_problem
from mdp import InputError, suggestion
from mdp.basics import as_choice

_PLAIN = ("exact", "plan")
_ALL = ("exact", "mwal", "projection", "plan")
_HORIZON = ("horizon-plan", "horizon-game")
TENFOLD = "-x10"  # ends the name of a task at ten times its usual size


class Unavailable(InputError):
    """The instance needs data that is not there."""


@dataclass(frozen=True)
class Instance:
    """`problem` and `options` are as on the command line. `quick` are the jobs of a quick run.

    `rounds` is MWAL's T. Projection must come within `nearness` times its first distance. `stretch`
    multiplies the baselines' cap.
    """

    name: str
    problem: str | Shape | Task
    options: dict[str, Any] = field(default_factory=dict)
    jobs: tuple[str, ...] = ("exact",)
    rounds: int = 1000
    nearness: float = 1e-3
    held_out: bool = False
    quick: tuple[str, ...] = ()
    rules: _weights.Rules | None = None
    stretch: float = 1.0

    @property
    def family(self) -> str:
        return self.name.partition("-")[0]

    @property
    def outside(self) -> bool:
        return self.problem == "prism"

    def build(self, data: Path | None) -> gs.Game:
        if isinstance(self.problem, Shape):
            return self.problem.game()
        assert isinstance(self.problem, str)
        if self.problem not in ("sepsis", "prism"):
            return load_problem(self.problem, **self.options)
        file = f"prism/{self.family}.npz" if self.outside else "icu-sepsis/dynamics.npz"
        if data is None or not (data / file).is_file():
            raise Unavailable(f"--data names no folder with {file} in it")
        return (prism_game if self.outside else sepsis)(data / file, **self.options)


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


def _outside(
    name: str, jobs: tuple[str, ...] = ("exact",), quick: tuple[str, ...] = (), **options: Any
) -> Instance:
    return Instance(name, "prism", options, jobs, quick=quick, stretch=9)


_over_steps = partial(Shape, size=10_000, discount=1, k=3, max_steps=1000)

# Rounds and nearness are such that the textbook loop takes a few seconds at most.
_TUNING = (
    Instance("driving", "driving:bad", jobs=_ALL, quick=_ALL),
    Instance("taxi", "gym:Taxi-v4", jobs=_PLAIN),
    Instance("sepsis", "sepsis", jobs=_ALL, rounds=150, nearness=1e-2),
    _grid(32, 16, 0.9, "suboptimal", jobs=_ALL, rounds=400),
    _grid(64, 64, 0.9, "suboptimal", jobs=_ALL, rounds=150, nearness=1e-2, quick=_PLAIN),
    _grid(64, 256, 0.9, "sampled"),
    _grid(128, 64, 0.99, "optimal", jobs=_PLAIN, stretch=3),
    _grid(160, 400, 0.99, "suboptimal", stretch=6),
    _grid(256, 1024, 0.99, "suboptimal", jobs=("plan",)),
    _smooth(64, 8, 0.95, "suboptimal", jobs=_ALL, rounds=150, nearness=1e-2, quick=("exact",)),
    _smooth(128, 8, 0.95, "sampled", stretch=3),
    _smooth(128, 32, 0.99, "suboptimal", stretch=6),
    _random(200, 10, 0.999, "suboptimal", jobs=_ALL),
    _random(2000, 10, 0.95, "suboptimal", jobs=_ALL, quick=("exact", "projection")),
    _random(5000, 10, 0.95, "optimal", stretch=6),
    _random(100_000, 10, 0.95, "suboptimal", jobs=("plan",)),
    _random(1_000_000, 10, 0.95, "suboptimal", jobs=("million",)),
    _queue(1000, None, 0.999, "suboptimal", jobs=_ALL, nearness=3e-2, quick=("exact",)),
    _queue(20_000, None, 0.99, "sampled"),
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
_MODELS = ("csn5", "rov1000", "pow100", "wlan3", "res15", "srv", "tea4", "uav750")
_HELD_OUT_MODELS = ("tea4", "srv", "pow100")
_OUTSIDE = (
    *(_outside(name, _PLAIN, quick=_PLAIN * (name == "csn5")) for name in _MODELS),
    *(_outside(f"{name}-undiscounted", discount=1) for name in ("srv", "uav750")),
    _outside("res15-raw", raw=True),
    _outside("wlan3-raw-optimal", raw=True, optimal=True),
    *(_outside(f"{name}-k2", ("front",), features=2) for name in _MODELS),
    *(_outside(f"{name}-k3", ("front",)) for name in ("rov1000", "wlan3", "res15")),
    _outside("csn5-k3", ("front",), features=3),
    _outside("pow100-k3", ("front",), discount=0.9),  # at 0.99 Storm needs over a minute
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
    *_ruled(_random(5000, 50, 0.95, "suboptimal", stretch=9), prefer=_weights.preferences(1000)),
    *_ruled(_grid(70, 49, 0.95, "suboptimal"), prefer=_weights.preferences(1000)),
    *_ruled(_grid(60, 100, 0.95, "suboptimal"), box=_weights.box),
    *(replace(i, held_out=i.family in _HELD_OUT_MODELS) for i in _OUTSIDE),
    *(Instance(name, shape, jobs=("auto",)) for name, shape in SHAPES.items()),
    *(Instance(n, shape, jobs=("auto",), held_out=True) for n, shape in HELD_OUT_SHAPES.items()),
    *(
        Instance(f"steps-random-{n}", _over_steps(partial(scattered, width=n)), jobs=_HORIZON[:1])
        for n in (1, 3, 10)
    ),
    Instance("steps-grid", _over_steps(lattice), jobs=_HORIZON),
    Instance("walk-1000000", Task(write=write_walk, size=10**6), jobs=("convert",)),
    *(
        Instance(name + suffix, replace(task, size=times * task.size), jobs=("end-to-end",))
        for name, task in TASKS.items()
        for suffix, times in (("", 1), (TENFOLD, 10))
    ),
    *(Instance(name, task, jobs=("end-to-end",)) for name, task in START_UP.items()),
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
        as_choice(job, "job", list(JOBS))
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
