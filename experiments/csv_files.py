"""Write CSV files in which users' labels stay text, also in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from mdp import atomic_write, spreadsheet_text


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Atomically, in UTF-8. None becomes an empty cell, and numbers keep every digit."""
    as_text = cache(spreadsheet_text)  # labels repeat on every row
    with atomic_write(path) as file:
        text = io.TextIOWrapper(file, "utf-8", errors="backslashreplace", newline="")
        csv.writer(text).writerows(
            [as_text(cell) if isinstance(cell, str) else cell for cell in row]
            for row in chain([header], rows)
        )
        text.detach()
