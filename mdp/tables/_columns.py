"""Which column plays which role."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from mdp._errors import InputError, suggestion

IGNORE = "ignore"
_HEADERS = {
    "state": ("state", "idstatefrom", "idstate"),
    "action": ("action", "idaction"),
    "next_state": ("nextstate", "idstateto"),
    "probability": ("probability",),
    "terminated": ("terminated",),
    "episode": ("episode",),
    "step": ("step",),
    IGNORE: (),
}
LABEL_ROLES = ("state", "action", "next_state", "episode")


@dataclass(frozen=True)
class Kind:
    """A kind of table: the roles that it must have, and those that it may."""

    name: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()


def key(header: str) -> str:
    """A header without its case, spaces and separators."""
    return re.sub(r"[\s_.\-]+", "", header).casefold()


def is_row_number(header: str) -> bool:
    """Whether this is how pandas and R head the row numbers that they save."""
    return re.fullmatch(r"|unnamed:\d+|indexlevel\d+", key(header)) is not None


class Columns:
    """The usual headers of each role, and the user's own, which come first."""

    def __init__(self, chosen: Mapping[str, str | Iterable[str]] | None = None) -> None:
        if not isinstance(chosen, Mapping | None):
            raise InputError('columns must map roles to headers, as in {"state": "mileage"}')
        self._own: dict[str, list[str]] = {role: [] for role in _HEADERS}
        self._unused: dict[str, str] = {}
        roles = {key(role): role for role in _HEADERS}
        for role, given in (chosen or {}).items():
            if key(str(role)) not in roles:
                raise InputError(f"unknown column role {role!r}: {suggestion(role, _HEADERS)}")
            listed = isinstance(given, Iterable) and not isinstance(given, str)
            for header in map(str, given if listed else [given]):
                self._own[roles[key(str(role))]].append(key(header))
                self._unused[key(header)] = header

    def find(self, kind: Kind, headers: Sequence[str]) -> dict[str, list[int]]:
        """The positions of the columns that could play each role that is present."""
        positions: dict[str, list[int]] = {}
        for position, header in enumerate(headers):
            positions.setdefault(key(header), []).append(position)
        claimed = {header for own in self._own.values() for header in own}
        found = {}
        for role in (*kind.required, *kind.optional, IGNORE):
            usual = [header for header in _HEADERS[role] if header not in claimed]
            for names in (self._own[role], usual):
                if matches := sorted({p for name in names for p in positions.get(name, ())}):
                    found[role] = matches
                    break
        return found

    def assign(
        self, kind: Kind, headers: Sequence[str], source: str
    ) -> tuple[dict[str, int], list[int]]:
        """Each role's column, and the columns left over."""
        found = self.find(kind, headers)
        if missing := [role for role in kind.required if role not in found]:
            shown = ", ".join(repr(header[:40]) for header in headers[:12]) or "none"
            options = " ".join(f"--column {role}=NAME" for role in missing)
            raise InputError(
                f"{source} has no column {' or '.join(map(repr, missing))}, which a table of "
                f"{kind.name} needs. Its columns are {shown}: rename them, or give {options} "
                "(in Python, columns=)"
            )
        taken = [position for positions in found.values() for position in positions]
        found.pop(IGNORE, None)
        for role, positions in found.items():
            if len(positions) > 1:
                first, second = (headers[position] for position in positions[:2])
                raise InputError(f"{source} has two columns for {role}: {first!r} and {second!r}")
            if taken.count(positions[0]) > 1:
                raise InputError(f"{source}: column {headers[positions[0]]!r} has two roles")
        for position in taken:
            self._unused.pop(key(headers[position]), None)
        roles = {role: positions[0] for role, positions in found.items()}
        return roles, sorted(set(range(len(headers))) - set(taken))

    def check_all_used(self) -> None:
        """Refuse a header that no table had, which would otherwise be a silent slip."""
        if self._unused:
            raise InputError(f"no table uses a column {next(iter(self._unused.values()))!r}")
