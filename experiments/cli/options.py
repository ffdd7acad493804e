"""The arguments and options that several commands share, and how they are read."""

from typing import TYPE_CHECKING, Annotated

import typer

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
    int | None,
    typer.Option(metavar="H", help="End every episode after H actions. For tables, gym and prism."),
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
Oracle = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The planner that answers a solver's calls: exact, noisy:error=0.01 or q-learning.",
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
    return load_problem(problem or "", **read_settings([*(settings or ()), *flags]))
