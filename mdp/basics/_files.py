"""Write files that are never half there, with text that stays text in a spreadsheet."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, TypeAlias

from mdp.errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]

# What a spreadsheet would run, after any apostrophes so that escaping can be undone.
FORMULA = r"^'*[=+\-@\t\r\n]"
_NEGATIVE_NUMBER = r"^-[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?$"


@contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` once it is whole and on disk, and otherwise vanishes.

    Args:
        path: The file to write or replace. A link keeps pointing at it.

    Yields:
        A binary file to write to.

    Raises:
        InputError: If the file cannot be written, or `path` is not an ordinary file.

    Examples:
        >>> with mdp.atomic_write("notes.txt") as file:
        ...     file.write(b"whole")
        5
    """
    target = os.path.realpath(path)  # a link keeps pointing at the file
    draft = os.path.join(os.path.dirname(target), f".{secrets.token_hex(8)}.tmp")
    if os.path.exists(target) and not os.path.isfile(target):
        raise InputError(f"cannot write {os.fspath(path)}: it is not an ordinary file")
    try:
        with open(draft, "xb") as file:
            with suppress(OSError):
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise InputError(f"cannot write {os.fspath(path)}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            os.remove(draft)


def spreadsheet_text(text: str) -> str:
    """Make text safe for a CSV cell.

    Args:
        text: The cell's text.

    Returns:
        The text, behind an apostrophe if a spreadsheet would take it for a formula.

    Examples:
        >>> mdp.spreadsheet_text("=A1"), mdp.spreadsheet_text("-2.5")
        ("'=A1", '-2.5')
    """
    risky = re.match(FORMULA, text) and not re.fullmatch(_NEGATIVE_NUMBER, text)
    return f"'{text}" if risky else text
