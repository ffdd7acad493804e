"""The largest inputs accepted. Each is checked before anything of that size is allocated.

Input past a limit raises `InputError`. Memory usually runs out sooner.

Attributes:
    MAX_STATES: The most states of a model.
    MAX_PAIRS: The most states times actions.
    MAX_NONZEROS: The most stored transitions, and the most stored values of features.
    MAX_WRITTEN_OUT: The most transitions times `max_steps`, for a method that needs all at once.
    MAX_FEATURES: The most features.
    MAX_WEIGHTED_FEATURES: The most features under preferences, a polytope, a ball, CVaR or a set of
        your own.
    MAX_ROWS: The most rows of a table, and the most steps of demonstrations.
    MAX_CELLS: The most rows times columns of a table.
    MAX_FILE_BYTES: The most bytes of a table or a saved file, once unpacked.
    MAX_GROWTH: The most times its size that a compressed file may unpack to, once past 512 MiB.

Examples:
    >>> mdp.limits.MAX_FEATURES
    100000
"""

from mdp.errors import InputError

MAX_STATES = 100_000_000
MAX_PAIRS = 400_000_000  # states × actions
MAX_NONZEROS = 1_000_000_000  # of the transitions, and of the features; indices are 32-bit
MAX_WRITTEN_OUT = 30_000_000  # transitions × max_steps, for a method that needs them all at once
MAX_FEATURES = 100_000
MAX_WEIGHTED_FEATURES = 1_000  # where the weights lie in a polytope, a ball or a hull
MAX_ROWS = 1_000_000_000  # of a table, and the steps of demonstrations
MAX_CELLS = 4_000_000_000  # of a table: rows × columns
MAX_FILE_BYTES = 64 * 2**30  # of a table or a saved file, unpacked
MAX_GROWTH = 100  # of a compressed file, if it unpacks to more than _ALWAYS_UNPACKED
_ALWAYS_UNPACKED = 2**29


def check(what: str, count: int, limit: int) -> None:
    """Refuse a count that is past its limit."""
    if count > limit:
        raise InputError(f"{count:,} {what} is past the limit of {limit:,}")


def check_table(name: str, rows: int, columns: int) -> None:
    """Refuse a table of too many rows or cells."""
    check(f"rows in {name}", rows, MAX_ROWS)
    check(f"cells in {name}", rows * columns, MAX_CELLS)


def most_unpacked(size: int) -> int:
    """The most bytes that a file of `size` bytes may unpack to."""
    return min(max(_ALWAYS_UNPACKED, MAX_GROWTH * size), MAX_FILE_BYTES)


def check_unpacked(name: str, unpacked: int, size: int) -> None:
    """Refuse a file of `size` bytes that would unpack to too many."""
    if unpacked > (limit := most_unpacked(size)):
        raise InputError(
            f"{name} unpacks to {unpacked:,} bytes, past the limit of {limit:,} for its size"
        )
