"""The arguments and options that several commands share, and how they are read."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    import gamesolvers as gs

Problem = Annotated[
    str | None,
    typer.Argument(
        metavar="PROBLEM",
        help="driving[:bad|fast|none]; gridworld, smooth-grid, random, queue or inventory, each "
        "[:optimal|suboptimal|sampled|none]; gym:ID; mo-gym:ID; or a saved game, FILE.npz.",
    ),
]
Discount = Annotated[
    float | None,
    typer.Option(metavar="G", help="The discount. Tables need it; problems have their own."),
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="The seed of a random problem.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="An option of the problem, as in size=64."),
]
Tolerance = Annotated[
    float | None,
    typer.Option(
        "--tol",
        metavar="GAP",
        help="The absolute gap to reach. Default: a millionth of each feature's size.",
    ),
]
TimeLimit = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="Stop a solver after this long, with its best answer."),
]
Delta = Annotated[
    float,
    typer.Option(
        metavar="CHANCE", help="With logs, the chance that the statement of confidence is false."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print only JSON.")]

_TRUE = ("true", "t", "yes", "y", "on", "enabled")
_FALSE = ("false", "f", "no", "n", "off", "disabled")


def read_settings(settings: Iterable[str]) -> dict[str, Any]:
    """KEY=VALUE pairs. A value is a JSON number, null, yes or no in any spelling, or else text."""
    from mdp import InputError

    options: dict[str, Any] = {}
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        key = key.replace("-", "_")
        if not (key and equals):
            raise InputError(f"an option is written KEY=VALUE, not {setting!r}")
        if key in options:
            raise InputError(f"the option {key!r} is given twice")
        options[key] = _read_value(text)
    return options


def _read_value(text: str) -> Any:
    # As text, "no" would count as true, and so would Python's "False" and "None".
    if (word := text.strip("'\"").lower()) in (*_TRUE, *_FALSE):
        return word in _TRUE
    if text == "None":
        return None
    try:
        value = json.loads(text)
    except ValueError:
        return text
    return int(value) if isinstance(value, float) and value.is_integer() else value  # 1e6 rounds


def read_solver(text: str) -> "gs.Solver":
    """A solver from NAME or NAME:KEY=VALUE,KEY=VALUE."""
    import gamesolvers as gs

    name, _, settings = text.partition(":")
    return gs.get_solver(name, **read_settings(settings.split(",") if settings else ()))


def load_game(
    problem: str | None, discount: float | None, seed: int | None, settings: list[str] | None
) -> "gs.Game":
    """The game that PROBLEM, --discount, --seed and --set describe."""
    from experiments.problems import load_problem

    given = {"discount": discount, "seed": seed}
    flags = [f"{key}={value}" for key, value in given.items() if value is not None]
    return load_problem(problem or "", **read_settings([*(settings or ()), *flags]))
