"""The largest inputs accepted. Each is checked before anything of that size is allocated."""

from mdp._errors import InputError

MAX_STATES = 100_000_000
MAX_PAIRS = 400_000_000  # states × actions
MAX_NONZEROS = 1_000_000_000  # of the transitions, and of the features; indices are 32-bit
MAX_FEATURES = 100_000
MAX_ROWS = 1_000_000_000  # of a table, and the steps of demonstrations
MAX_CELLS = 4_000_000_000  # of a table: rows × columns
MAX_FILE_BYTES = 64 * 2**30  # of a table or a saved file, unpacked


def check(what: str, count: int, limit: int) -> None:
    """Refuse a count that is past its limit."""
    if count > limit:
        raise InputError(f"{count:,} {what} is past the limit of {limit:,}")
