"""Register the commands, and turn what they raise into messages and exit codes."""

import functools
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

from experiments.cli.bench import bench
from experiments.cli.compare import compare
from experiments.cli.front import front
from experiments.cli.output import BAD_INPUT, INTERRUPTED, note
from experiments.cli.reproduce import reproduce
from experiments.cli.run import run
from experiments.cli.score import score
from experiments.cli.solve import solve
from experiments.cli.solvers import solvers
from experiments.cli.verify import verify

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help page takes longer to import than everything else
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        print(metadata.version("gamesolvers"))
        raise typer.Exit


@app.callback()
def gamesolvers(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Apprenticeship learning as a zero-sum game, with proven bounds on every answer.

    Start with: gamesolvers compare driving
    """


@functools.cache
def _announce_compilation() -> None:
    from mdp.linalg import on_compile

    on_compile(lambda: note("Compiling kernels, so this run is slow. Later runs reuse them."))


def _with_exit_codes(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def guarded(**arguments: Any) -> None:
        from mdp import InputError

        _announce_compilation()
        try:
            command(**arguments)
        except InputError as error:
            note(f"Error: {error}")
            raise typer.Exit(BAD_INPUT) from None
        except MemoryError:
            note("Error: this problem does not fit in this machine's memory")
            raise typer.Exit(BAD_INPUT) from None
        except KeyboardInterrupt:
            note("Interrupted.")
            raise typer.Exit(INTERRUPTED) from None

    return guarded


class _Command(TyperCommand):
    """Refuses a repeated option that holds one value. The parser would keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            single = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
            if single and count > 1:
                ctx.fail(f"{option.opts[0]} is given {count} times, but takes one value")
        return super().parse_args(ctx, args)


for _command in (solve, score, compare, front, verify, run, reproduce, solvers, bench):
    app.command(cls=_Command)(_with_exit_codes(_command))
