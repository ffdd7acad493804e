"""The largest inputs accepted. Each is checked before anything of that size is allocated."""

from mdp._errors import InputError

MAX_STATES = 100_000_000
MAX_PAIRS = 400_000_000  # states × actions
MAX_NONZEROS = 1_000_000_000  # of the transitions, and of the features; indices are 32-bit
MAX_FEATURES = 100_000


def check(what: str, count: int, limit: int) -> None:
    """Refuse a count that is past its limit."""
    if count > limit:
        raise InputError(f"{count:,} {what} is past the limit of {limit:,}")
