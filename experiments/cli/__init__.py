"""The `gamesolvers` command.

So that `--help` is quick, no module here imports numpy, Rich or our own packages at its top.
"""

import gc


def main() -> None:
    """The console script."""
    from experiments.cli.app import app

    # Importing numba makes objects by the hundred thousand and next to no garbage. Collecting
    # less often, and not at all on the way out, takes a fifth off a short run.
    gc.set_threshold(100_000)
    try:
        app(prog_name="gamesolvers")
    finally:
        gc.freeze()
