"""How to speak of a game's weights and features, so that every sentence is true of each kind."""

from collections.abc import Sequence

from gamesolvers.game._game import Game
from mdp import InputError


def check_simplex(game: Game, error: type[Exception] = InputError) -> None:
    """Refuse any game but the paper's: the simplex, with no floors."""
    if game.has_floors or not game.weights.is_simplex:
        other = "floors" if game.weights.is_simplex else "another set of weights"
        raise error(f"the theory is about the simplex with no floors, and this game has {other}")


def for_which_weights(game: Game) -> str:
    """The words that end "the policy beats the expert by this much, ..."."""
    words = game.weights.describe()
    if not game.standardized:
        return words
    if game.weights.is_simplex:
        return words.replace("features", "standardized features")
    return f"{words} (of the standardized features)"


def legend(game: Game, names: Sequence[str] | None = None) -> list[str]:
    """The note that says what more of each feature means, or none if the game does not say."""
    shown = [name for name in game.meanings if names is None or name in names]
    clauses = (f"{name!r} means {game.meanings[name]}" for name in shown)
    return [f"A higher figure for {', and for '.join(clauses)}."] if shown else []


def standardized_figures(game: Game) -> str:
    """Which figures of a standardized game are not in the features' own units."""
    but = ", but for those of the floors," * game.has_floors
    return f"All figures{but} are in standardized units."
