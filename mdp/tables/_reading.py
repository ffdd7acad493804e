"""What was taken from the tables, for the user to check."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

_MOST_SHOWN = 30


@dataclass(frozen=True)
class TableRead:
    """One table's rows, the headers that became features, and those that were left out.

    `as_they_come` says that logs had no steps or times, so their rows were taken in order.
    `state_columns` are the headers of a state in several columns, and `bins` has the edges.
    """

    name: str
    rows: int
    features: list[str]
    ignored: list[str]
    as_they_come: bool = False
    state_columns: list[str] = field(default_factory=list)
    bins: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Reading:
    """Each table as it was read, and the logged episodes with how many are marked as ended."""

    tables: list[TableRead]
    episodes: int
    terminated: int

    def notes(self) -> list[str]:
        """A line for each table, and one for the episodes."""
        lines = [
            f"Read {table.name}: {_count(table.rows, 'row')}"
            f"{', with no steps, in the order given' * table.as_they_come}"
            f"{_listed('features', table.features)}{_listed('ignored', table.ignored)}."
            for table in self.tables
        ]
        for table in self.tables:
            if table.state_columns:
                lines.append(f"A state is ({', '.join(table.state_columns)}).")
            lines += [
                f"{header!r} is the number of a bin, from 0, with edges {'; '.join(edges)}."
                for header, edges in table.bins.items()
            ]
        lines = list(dict.fromkeys(lines))
        logged = f"Read {_count(self.episodes, 'episode')}, {self.terminated:,} marked terminated."
        return [*lines, logged] if self.episodes else lines

    def to_dict(self) -> dict[str, object]:
        """The same as plain data, for JSON."""
        return asdict(self)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _listed(what: str, headers: Sequence[str]) -> str:
    more = f" and {len(headers) - _MOST_SHOWN:,} more" if len(headers) > _MOST_SHOWN else ""
    return f"; {what} {', '.join(map(repr, headers[:_MOST_SHOWN]))}{more}" if headers else ""
