"""Results that print as tables with notes, in a terminal, a notebook or a paper."""

from abc import ABC, abstractmethod

from gamesolvers.text._tables import Rows, as_html, as_latex, as_markdown, as_plain


class Tabular(ABC):
    """Gives every form of output to a class with a table. Users' text stays text in each."""

    @abstractmethod
    def table(self) -> list[list[str]]:
        """Rows of text. The first is the header."""

    @abstractmethod
    def notes(self) -> list[str]:
        """The sentences under the table."""

    def tables(self) -> list[Rows]:
        """The table, and any that follow it."""
        return [self.table()]

    def to_markdown(self) -> str:
        """Write the tables and their notes in GitHub's Markdown.

        Returns:
            The text.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
            >>> gs.compare(game, ["auto"]).to_markdown().startswith("|")
            True
        """
        return as_markdown(self.tables(), self.notes())

    def to_latex(self) -> str:
        """Write the tables in LaTeX, for the package booktabs, with the notes as comments.

        Returns:
            The text.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
            >>> "toprule" in gs.compare(game, ["auto"]).to_latex()
            True
        """
        return as_latex(self.tables(), self.notes())

    def __repr__(self) -> str:
        return as_plain(self.tables(), self.notes())

    def _repr_html_(self) -> str:
        return as_html(self.tables(), self.notes())
