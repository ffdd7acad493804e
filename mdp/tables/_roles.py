"""Which column plays which role."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from mdp.errors import InputError, suggestion

FEATURE, COST, GAIN, IGNORE = "feature", "cost", "gain", "ignore"
FEATURE_ROLES = (FEATURE, COST, GAIN)
_HEADERS = {
    "state": ("state", "idstatefrom", "idstate"),
    "action": ("action", "idaction"),
    "next_state": ("nextstate", "idstateto"),
    "probability": ("probability",),
    "terminated": ("terminated",),
    "episode": ("episode",),
    "step": ("step",),
    "time": (),
    FEATURE: (),
    COST: (),
    GAIN: (),
    IGNORE: (),
}
LABEL_ROLES = ("state", "action", "next_state", "episode")
_NEXT = ("next {}", "{} next", "{}'")
# Headers that may mean an optional role or something else, as `done` may mark time limits.
LOOKALIKES = {
    "terminated": r"(is|has|was|not|ep|episode|game|env)*(done|term(in(al|ated?|ation))?|end(ed)?"
    r"|eo[est]"
    r"|finish(ed)?|final|last|absorb(ing|ed)|over|completed?|stop(ped)?|continue|mask)s?"
    r"(flag|state|step|(of)?episode)?",
    "probability": r"p|pi|prob(abilit(y|ies)|a|s)?|chance|share|weight|freq(uency)?",
    "action": r"a|(expert|chosen)?(act|action|decision|choice)s?(id|name|taken|index)?",
    "next_state": r"(next|new|to)(s|obs|observation|state)s?(id)?|(s|state)(next|to|prime|2)",
}


@dataclass(frozen=True)
class Kind:
    """A kind of table: its argument, its name, and the roles that it must or may have."""

    argument: str
    name: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()


class MissingColumn(InputError):
    """A table has no column for a role that it needs."""


def key(header: str) -> str:
    """A header without its case, spaces and separators."""
    return re.sub(r"[\s_.\-#]+", "", header).casefold()


def naming(role: str, header: str) -> str:
    """The argument that gives a column its role."""
    return f"columns={{{role!r}: {header!r}}}"


class Roles:
    """The usual headers of each role, and the user's own, which come first."""

    def __init__(self, chosen: Mapping[str, str | Iterable[str]] | None = None) -> None:
        if not isinstance(chosen, Mapping | None):
            raise InputError('columns must map roles to headers, as in {"state": "mileage"}')
        self._own: dict[str, list[str]] = {role: [] for role in _HEADERS}
        roles = {key(role): role for role in _HEADERS} | {"features": FEATURE}
        for role, given in (chosen or {}).items():
            if key(str(role)) not in roles:
                raise InputError(f"unknown column role {role!r}: {suggestion(role, _HEADERS)}")
            listed = isinstance(given, Iterable) and not isinstance(given, str)
            self._own[roles[key(str(role))]] += map(str, given if listed else [given])
        # "status=died" names a column, and the value in it that marks an end.
        endings = [name.partition("=") for name in self._own["terminated"]]
        self._own["terminated"] = [header for header, _, _ in endings]
        self._end_values = [(key(header), cell.strip()) for header, sign, cell in endings if sign]
        self._unseen = {(key(h), cell.strip()): f"{h}={cell}" for h, sign, cell in endings if sign}
        self._unused = {key(header): header for own in self._own.values() for header in own}
        self._parts: dict[str, dict[frozenset[str], str]] = {}
        self.lists_features = bool(self._own[FEATURE])

    def find(self, kind: Kind, headers: Sequence[str]) -> dict[str, list[int]]:
        """The positions of the columns that could play each role that is present."""
        alike: dict[str, list[int]] = {}
        for position, header in enumerate(headers):
            alike.setdefault(key(header), []).append(position)
        claimed = {
            key(name)
            for role, own in self._own.items()
            if role not in FEATURE_ROLES
            for name in own
        }

        def matching(names: Iterable[str]) -> list[int]:
            positions = []
            for name in names:  # "x" means "X" only where there is no "x"
                near = alike.get(key(name), [])
                positions += [p for p in near if headers[p] == name] or near
            return list(dict.fromkeys(positions))

        found: dict[str, list[int]] = {}
        for role in (*kind.required, *kind.optional, IGNORE):
            usual = [
                p for name in _HEADERS[role] if name not in claimed for p in alike.get(name, ())
            ]
            positions = matching(self._own[role]) or usual
            if role == "next_state" and not positions:  # next_x and next_y go with x and y
                state = [headers[p] for p in found.get("state", ()) if key(headers[p]) in claimed]
                names = [form.format(header) for header in state for form in _NEXT]
                positions = matching(name for name in names if key(name) not in claimed)
            if positions:
                found[role] = positions if role in LABEL_ROLES else sorted(positions)
        return found

    def share_found(self, kind: Kind, headers: Sequence[str]) -> float:
        """The share of the required roles that these headers fill."""
        return len(self.find(kind, headers).keys() & kind.required) / len(kind.required)

    def assign(self, kind: Kind, headers: Sequence[str], source: str) -> dict[str, list[int]]:
        """Each role's columns. Labels may be in several that the user names."""
        found = self.find(kind, headers)
        if missing := [role for role in kind.required if role not in found]:
            shown = ", ".join(repr(header[:40]) for header in headers[:12]) or "none"
            raise MissingColumn(
                f"{source} has no column {' or '.join(map(repr, missing))}, which a table of "
                f"{kind.name} needs. Its columns are {shown}: rename them, or give "
                f"{naming(missing[0], 'NAME')}"
            )
        taken: dict[int, str] = {}
        for role, positions in found.items():
            # Several columns are a tuple only if the user has named each.
            names = {headers[position] for position in positions}
            is_tuple = role in LABEL_ROLES and len(names) == len(positions) <= self._widest(role)
            is_tuple &= len(set(map(key, names))) == len(names) or names <= set(self._own[role])
            if len(positions) > 1 and not is_tuple and role not in (*FEATURE_ROLES, IGNORE):
                first, second = (headers[position] for position in positions[:2])
                raise InputError(f"{source} has two columns for {role}: {first!r} and {second!r}")
            for position in positions:
                # A column with a role, such as `terminated`, may be listed as a feature too.
                clashes = (COST,) if role == GAIN else () if role in FEATURE_ROLES else _HEADERS
                if taken.get(position) in clashes:
                    raise InputError(f"{source}: column {headers[position]!r} has two roles")
                taken[position] = role
                self._unused.pop(key(headers[position]), None)
        self._check_parts(found, headers, source)
        return found

    def _widest(self, role: str) -> int:
        return len(self._own[role] or (self._own["state"] if role == "next_state" else ()))

    def _check_parts(
        self, found: dict[str, list[int]], headers: Sequence[str], source: str
    ) -> None:
        """Refuse a label that has only some of the columns that it has elsewhere."""
        if "step" in found and "time" in found:
            raise InputError(
                f"{source} has both steps and times: leave one out, as in "
                f"{naming(IGNORE, headers[found['step'][0]])}"
            )
        widths = [len(found.get(role, ())) for role in ("state", "next_state")]
        if min(widths) > 1 and widths[0] != widths[1]:
            raise InputError(f"{source}: the state has {widths[0]} columns, the next {widths[1]}")
        for role in found.keys() & LABEL_ROLES:
            parts = frozenset(key(headers[position]) for position in found[role])
            if parts == {key(role)}:  # it may hold whole tuples
                continue
            for other, where in self._parts.setdefault(role, {}).items():
                if parts < other or other < parts:
                    raise InputError(
                        f"{source if parts < other else where} has no column "
                        f"{min(parts ^ other)!r}, which is part of the {role} in "
                        f"{where if parts < other else source}"
                    )
            self._parts[role][parts] = source

    def as_endings(self, column: pl.Series) -> pl.Series:
        """The column of ends, as flags if the user has said which of its values mark them."""
        values = [cell for header, cell in self._end_values if header == key(column.name)]
        if not values:
            return column
        cells = plain_text(column)
        for value, plain in zip(values, plain_text(pl.Series(values)), strict=True):
            if (cells == plain).any():
                self._unseen.pop((key(column.name), value), None)
        return cells.is_in(plain_text(pl.Series(values)).implode()).fill_null(False)

    def check_all_used(self) -> None:
        """Refuse a header that no table had, which would otherwise be a silent slip."""
        if self._unused:
            raise InputError(f"no table uses a column {next(iter(self._unused.values()))!r}")
        if self._unseen:
            raise InputError(f"no row has {next(iter(self._unseen.values()))!r}")


def plain_text(column: pl.Series) -> pl.Series:
    """Cells as text to compare, whatever their case and whether they were saved as 0 or 0.0."""
    text = column.cast(pl.String).str.strip_chars().str.to_lowercase()
    return text.str.replace(r"^(-?\d+)[.,]0+$", "${1}")
