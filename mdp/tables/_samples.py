"""Read a table of samples, which has a column for each feature."""

import re
from collections.abc import Sequence

import numpy as np

from mdp.basics import Floats
from mdp.errors import InputError
from mdp.tables._frames import TableSource
from mdp.tables._quantities import numbers
from mdp.tables._reading import TableRead
from mdp.tables._roles import LOOKALIKES, Kind, Roles, key
from mdp.tables._table import Table

_SAMPLES = Kind("samples", "samples", ("sample",))


class _ByFeature(Roles):
    """The one role is in a column for each feature, in the features' order."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self._names = [" ".join(name.split()) for name in names]

    def _candidates(self, headers: Sequence[str]) -> list[list[int]]:
        """Another case or spacing counts, unless that header is another feature's own name."""
        names, exact, alike = set(self._names), dict[str, list[int]](), dict[str, list[int]]()
        for position, header in enumerate(headers):
            exact.setdefault(header, []).append(position)
            if header not in names:
                alike.setdefault(_signed_key(header), []).append(position)
        return [exact.get(name) or alike.get(_signed_key(name), []) for name in self._names]

    def share_found(self, kind: Kind, headers: Sequence[str]) -> float:
        return sum(map(bool, self._candidates(headers))) / len(self._names)

    def assign(self, kind: Kind, headers: Sequence[str], source: str) -> dict[str, list[int]]:
        taken: dict[int, None] = {}
        for name, positions in zip(self._names, self._candidates(headers), strict=True):
            if len(positions) > 1:
                raise InputError(f"{source} has two columns for the feature {name!r}")
            if not positions or positions[0] in taken:
                shown = ", ".join(repr(header[:40]) for header in headers[:12]) or "none"
                advice = ""
                if name.startswith("-") and key(name) in map(key, headers):
                    advice = (
                        f". The cost {name[1:]!r} became the feature {name!r}, so rename its "
                        f"column to {name!r}. A positive weight there means that less is better"
                    )
                raise InputError(
                    f"{source} has no column {name!r}, and samples need one for each feature. "
                    f"Its columns are {shown}{advice}"
                )
            taken[positions[0]] = None
        return {"sample": list(taken)}


def _signed_key(header: str) -> str:
    return "-" * header.startswith("-") + key(header)


def read_samples(
    source: TableSource, names: Sequence[str], decimal: str | None = None
) -> tuple[Floats, TableRead]:
    """The (n, k) numbers under the headers `names`, and which other columns were left out.

    Raises `InputError` for a missing column, a cell that is no number, and a further column that
    seems to give the rows unequal chances.
    """
    table = Table(source, _SAMPLES, _ByFeature(names), decimal)
    for column in table.others:
        if re.fullmatch(f"{LOOKALIKES['probability']}|count", key(column.name)):
            raise InputError(
                f"{table.name} has a column {column.name!r}, but all samples count the same: "
                "remove it, and repeat the rows that should count for more"
            )
    table.features = table.parts("sample") if len(names) > 1 else [table["sample"]]
    return np.column_stack([numbers(table, part) for part in table.features]), table.summary()
