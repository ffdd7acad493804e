"""The `gamesolvers` command.

So that `--help` is quick, no module here imports numpy, Rich or our own packages at its top.
"""

import gc


def main() -> None:
    """The console script."""
    from experiments.cli.app import app
    from experiments.cli.output import BAD_INPUT, lost_output, note

    # Importing numba makes objects by the hundred thousand and next to no garbage. Collecting
    # less often, and not at all on the way out, takes a fifth off a short run.
    gc.set_threshold(100_000)
    try:
        app(prog_name="gamesolvers")
    except SystemExit as ending:
        if not lost_output:
            raise
        note(f"Error: cannot write to standard output: {lost_output[0]}")
        raise SystemExit(ending.code or BAD_INPUT) from None
    finally:
        gc.freeze()
