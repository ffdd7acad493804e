"""Where a command's game comes from: a problem's name, or the user's own tables."""

import dataclasses
import functools
import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from experiments.cli import options
from experiments.cli.flags import with_flags
from experiments.cli.output import note

if TYPE_CHECKING:
    import gamesolvers as gs


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


@dataclass(frozen=True)
class Source:
    """The options that describe a game. Those from `transitions` on are for tables."""

    problem: options.Problem = None
    discount: options.Discount = None
    max_steps: options.MaxSteps = None
    seed: options.Seed = None
    settings: options.Settings = None
    prefer: Annotated[
        list[str] | None,
        _option("STATEMENT", "What is known of the weights, as in 'safety >= 2*speed'. Repeat it."),
    ] = None
    weight_samples: Annotated[
        str | None,
        _option("FILE", "Sampled weights, a column per feature. The worst of them count (CVaR)."),
    ] = None
    worst_share: Annotated[
        float | None, _option("SHARE", "The share of --weight-samples that count. Default: 0.05.")
    ] = None
    relative_gain: Annotated[
        bool,
        typer.Option(
            "--relative-gain", help="Count each margin as a share of the most that it could be."
        ),
    ] = False
    at_least: Annotated[
        list[str] | None,
        _option("NAME=VALUE", "A floor under a feature's total, in its own units. Repeat it."),
    ] = None
    transitions: Annotated[
        str | None,
        _option(
            "FILE",
            "state, action, next_state, probability and any features. "
            "Without it, the model is learnt from --demos.",
        ),
    ] = None
    features: Annotated[
        list[str] | None, _option("FILE", "state, optionally action, and a column per feature.")
    ] = None
    start: Annotated[str | None, _option("FILE", "state, probability.")] = None
    start_state: Annotated[str | None, _option("LABEL", "The one state to start from.")] = None
    terminal: Annotated[
        list[str] | None, _option("LABEL", "A state that ends the episode. Repeat it for each.")
    ] = None
    demos: Annotated[
        list[str] | None,
        _option("FILE", "episode, state, optionally step, action and terminated. Repeat to join."),
    ] = None
    expert_policy: Annotated[
        str | None, _option("FILE", "state, action, optionally probability.")
    ] = None
    columns: Annotated[
        list[str] | None,
        _option(
            "ROLE=NAME",
            "Another header, as in step=month or time=date. Repeat state=NAME for a state in "
            "several columns, and feature=NAME to list the features. cost=NAME negates one, "
            "gain=NAME says that more is better, and ignore=NAME leaves one out.",
            "--column",
        ),
    ] = None
    bins: Annotated[
        list[str] | None,
        _option("NAME=EDGES", "Number a logged column's values by bin, as in speed=0,10,20,inf."),
    ] = None
    decimal: Annotated[
        str | None, _option("MARK", "'.' or ',', where a table leaves the decimal mark open.")
    ] = None
    tail: Annotated[
        str | None,
        _option("complete|drop", "What to do about the rest of cut-off logs. Default: complete."),
    ] = None
    min_visits: Annotated[
        int | None,
        _option("N", "With no transitions, the fewest visits for the policy to choose a pair."),
    ] = None
    method: Annotated[
        str | None,
        _option(
            "follow|section6",
            "With no transitions: follow the expert where logs are thin (default), or the "
            "paper's dead state.",
        ),
    ] = None
    held_out: Annotated[
        float | None,
        _option(
            "SHARE",
            "With no transitions, the share of episodes kept back to judge the policy. "
            "Default: 0.25.",
        ),
    ] = None
    lenient: Annotated[
        bool,
        typer.Option("--lenient", help="Accept logged moves of probability 0, and late starts."),
    ] = False
    unknown_sign: Annotated[
        list[str] | None, _option("FEATURE", "A feature that may be good or bad.")
    ] = None
    standardize: Annotated[
        bool, typer.Option("--standardize", help="Divide each feature by its largest magnitude.")
    ] = False

    def game(self) -> "gs.Game":
        """Build or read the game. What was read from tables goes to standard error."""
        from experiments.rules import split_rules

        given = {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(self)[5:]
            if getattr(self, field.name) is not field.default
        }
        rules, tables = split_rules(given | {"at_least": _read_floors(self.at_least)})
        rules.check(self.unknown_sign, lambda name: f"--{name.replace('_', '-')}")
        if self.problem is not None and self.weight_samples:
            tables.pop("decimal", None)  # it is for the samples
        game = self._plain_game(tables)
        with _reworded(_with_flags):
            return rules.applied_to(game, self.decimal, note)

    def _plain_game(self, tables: dict[str, Any]) -> "gs.Game":
        import gamesolvers as gs
        from mdp.basics import as_choice
        from mdp.logs import Tail

        steps = self._steps()
        if self.problem is not None:
            if tables:
                flag = next(iter(tables)).replace("_", "-").replace("columns", "column")
                raise gs.InputError(f"--{flag} goes with tables, and not with {self.problem!r}")
            limit = [] if steps is None else [f"max_steps={steps}"]
            settings = [*(self.settings or ()), *limit]
            with _reworded(_with_settings):
                return options.load_game(self.problem, self.discount, self.seed, settings)
        if not tables:
            raise gs.InputError(
                "name a problem, such as driving, or give tables with --transitions or --demos"
            )
        if self.settings or (self.seed is not None and self.transitions):
            raise gs.InputError(
                "--seed and --set go with a built-in problem, and not with tables of a model"
            )
        tables["seed"] = self.seed
        tables["strict"] = not tables.pop("lenient", False)
        tables["columns"] = _by_name(self.columns, "--column is written ROLE=NAME")
        tables["bins"] = _read_bins(self.bins)
        tables["tail"] = as_choice(self.tail or "complete", "--tail", get_args(Tail))
        tables["discount"], tables["max_steps"] = self.discount, steps
        with _reworded(_with_flags):
            game = gs.game_from_tables(**tables)
        note("\n".join(game.reading.notes() if game.reading else ()))
        return game

    def _steps(self) -> int | str | None:
        from mdp import InputError

        if self.max_steps == "env" and not (self.problem or "").startswith(("gym:", "mo-gym:")):
            raise InputError("--max-steps env goes with gym:ID or mo-gym:ID: give a number")
        if self.max_steps is None or self.max_steps == "env":
            return self.max_steps
        try:
            return int(self.max_steps)
        except ValueError:
            raise InputError(
                f"--max-steps takes a whole number or env, not {self.max_steps!r}"
            ) from None

    def files(self) -> list[str]:
        """Everything that might name a file to be read."""
        from experiments.problems import file_of

        given = file_of(self.problem or ""), self.transitions, self.start, self.expert_policy
        listed = *(self.features or ()), *(self.demos or ()), self.weight_samples
        return [name for name in (*given, *listed) if name]


def what_was_read(game: "gs.Game") -> dict[str, object]:
    """The entries that JSON output gains for a game from tables, and for one with meanings."""
    found = {"read": game.reading and game.reading.to_dict(), "meanings": game.meanings}
    return {name: entry for name, entry in found.items() if entry}


@contextmanager
def _reworded(reword: Callable[[str], str]) -> Iterator[None]:
    from mdp import InputError

    try:
        yield
    except InputError as error:
        raise InputError(reword(str(error))) from error


def _with_settings(message: str) -> str:
    return re.sub(r'\bfeatures="([^"]*)"', r"--set features=\1", message)


def _with_flags(message: str) -> str:
    return with_flags(message, (field.name for field in dataclasses.fields(Source)))


def _by_name(settings: list[str] | None, form: str) -> dict[str, list[str]]:
    from mdp import InputError

    found: dict[str, list[str]] = {}
    for setting in settings or ():
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"{form}, not {setting!r}")
        found.setdefault(name.strip(), []).append(value)
    return found


def _read_floors(settings: list[str] | None) -> dict[str, float]:
    from mdp import InputError

    floors: dict[str, float] = {}
    for setting in settings or ():
        name, _, value = (part.strip() for part in setting.rpartition("="))
        if name in floors:
            raise InputError(f"--at-least gives {name!r} two floors")
        try:
            floors[name] = float(value.replace("−", "-") if name else "")
        except ValueError:
            raise InputError(
                f"--at-least is written NAME=VALUE, as in safety=-0.5, not {setting!r}"
            ) from None
    return floors


def _read_bins(settings: list[str] | None) -> dict[str, list[list[float]]]:
    """A name that is repeated has edges for each part of its tuples."""
    from mdp import InputError

    form = "--bins is written NAME=EDGES, as in speed=0,2.5,inf"
    listed = _by_name(settings, form)
    try:
        return {
            name: [list(map(float, edges.split(","))) for edges in lists]
            for name, lists in listed.items()
        }
    except ValueError as error:
        raise InputError(f"{form}: {error}") from None


def with_source(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `Source`, in place of its first parameter."""
    shared = inspect.signature(Source).parameters
    problem, *rest = shared.values()
    own = list(inspect.signature(command).parameters.values())[1:]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        command(Source(**{name: arguments.pop(name) for name in shared}), **arguments)

    # Typer reads a command's options from these two.
    parameters = [problem, *own, *rest]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
