"""Results that print as a table with notes, in a terminal or a notebook."""

from abc import ABC, abstractmethod
from html import escape


class Tabular(ABC):
    """Gives `repr` and HTML to a class with a table. Users' text stays text in both."""

    @abstractmethod
    def table(self) -> list[list[str]]:
        """Rows of text. The first is the header."""

    @abstractmethod
    def notes(self) -> list[str]:
        """The sentences under the table."""

    def __repr__(self) -> str:
        rows = [[printable(cell) for cell in row] for row in self.table()]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows]
        return "\n".join([*lines, "", *map(printable, self.notes())])

    def _repr_html_(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        header, *rows = self.table()
        body = row(header, "th") + "".join(row(cells, "td") for cells in rows)
        return f"<table>{body}</table>" + "".join(f"<p>{escape(n)}</p>" for n in self.notes())


def printable(text: str) -> str:
    """The text with its control characters spelt out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
