"""Register the commands, and turn what they raise into messages and exit codes."""

import functools
from collections.abc import Callable
from typing import Annotated, Any

import typer

from experiments.cli.bench import bench
from experiments.cli.compare import compare
from experiments.cli.output import BAD_INPUT, INTERRUPTED, note
from experiments.cli.reproduce import reproduce
from experiments.cli.run import run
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
    from mdp._kernel import on_compile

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


for _command in (solve, compare, verify, run, reproduce, solvers, bench):
    app.command()(_with_exit_codes(_command))
