"""The largest inputs accepted. Each is checked before anything of that size is allocated."""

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
