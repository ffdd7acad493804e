"""The arguments and options that several commands share, and how they are read."""

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from experiments.cli.output import note

if TYPE_CHECKING:
    import gamesolvers as gs

Problem = Annotated[
    str | None,
    typer.Argument(
        metavar="PROBLEM",
        help="driving[:bad|fast|none]; gridworld, smooth-grid, random, queue or inventory, each "
        "[:optimal|suboptimal|sampled|none]; gym:ID; mo-gym:ID; prism:FILE, in PRISM or JANI; "
        "or a saved game, FILE.npz.",
    ),
]
Discount = Annotated[
    float | None,
    typer.Option(metavar="G", help="The discount. Tables need it; problems have their own."),
]
MaxSteps = Annotated[
    str | None,
    typer.Option(
        metavar="H",
        help="End every episode after H actions. For tables, gym and prism. For a Gymnasium "
        "environment's own limit, give env.",
    ),
]
Seed = Annotated[
    int | None,
    typer.Option(metavar="N", help="The seed of a random problem, or of the held-out episodes."),
]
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
Oracle = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The planner that answers a solver's calls: exact, noisy:error=0.01, q-learning, "
        "or your own as MODULE:NAME.",
    ),
]
Delta = Annotated[
    float,
    typer.Option(
        metavar="CHANCE", help="With logs, the chance that the statement of confidence is false."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print only JSON.")]


def load_game(
    problem: str | None, discount: float | None, seed: int | None, settings: list[str] | None
) -> "gs.Game":
    """The game that PROBLEM, --discount, --seed and --set describe."""
    from experiments.problems import load_problem
    from gamesolvers.text import read_settings

    given = {"discount": discount, "seed": seed}
    flags = [f"{key}={value}" for key, value in given.items() if value is not None]
    chosen = read_settings([*(settings or ()), *flags])
    game = load_problem(problem or "", **chosen)
    if (problem or "").startswith("prism:") and "discount" not in chosen:
        note(
            f"The discount is {game.model.discount}, by default. PRISM's own queries have none: "
            "for those, give --discount 1."
        )
    return game


def load_solver(text: str) -> "gs.Solver":
    """The solver that --solver names."""
    import gamesolvers as gs
    from experiments.own_code import solver_from

    own = _own_code(text, gs.solver_names, "solver")
    return solver_from(*own) if own else gs.get_solver(text)


def load_oracle(text: str | None) -> "gs.OracleRecipe":
    """The oracle that --oracle names."""
    import gamesolvers as gs
    from gamesolvers.oracle import ORACLES

    own = _own_code(text or "", lambda: list(ORACLES), "oracle")
    return gs.get_oracle(own[0], **own[1]) if own else gs.get_oracle(text)


def _own_code(
    text: str, known: Callable[[], list[str]], role: str
) -> tuple[Any, dict[str, Any]] | None:
    """What MODULE:NAME stands for, and its settings. The module may lie in the current folder."""
    from experiments.own_code import is_reference, load, name_and_settings

    name, settings = name_and_settings(text)
    if ":" not in name:
        return None
    if (folder := os.getcwd()) not in sys.path:
        sys.path.append(folder)  # last, so that no file there stands in for a library
    is_own = is_reference(name, known(), role, "in the current folder")
    return (load(name), settings) if is_own else None
