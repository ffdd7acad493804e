"""How far a game's figures can be trusted, in words."""

from gamesolvers.game._fitted import FittedGame
from gamesolvers.game._game import Game
from gamesolvers.game._visitation import logs_of

_UNMARKED = (
    "The logs seem to have ends that are not marked, and these figures hold only in a model in "
    "which those episodes go on: they are no guarantee."
)
_FITTED = (
    "The solver's figures hold only in the model that was fitted to the logs, which flatters the "
    "policy: they are no guarantee."
)
_CONTRADICTED = (
    "The logs contradict the model, and these figures hold only in the model, against {}: they are "
    "no guarantee."
)


def is_fitted(game: Game) -> bool:
    """Whether the game's model was learnt from its logs."""
    return isinstance(game, FittedGame)


def caveat_of(game: Game) -> str:
    """What to say first if the game's model is in doubt. The game keeps the tests' results."""
    if game.unmarked_ends:
        return _UNMARKED
    if is_fitted(game):
        return _FITTED
    expert = "its replay of the logged actions" if game.is_replayed else "the logs' own totals"
    return _CONTRADICTED.format(expert) * game.is_contradicted


def expert_in_words(game: Game) -> str:
    """What to call the expert that a solution's bounds are about."""
    if not is_fitted(game) and game.is_replayed:
        return "the model's replay of the logged actions"
    return "the expert" if logs_of(game) is None else "the logs' estimate of the expert"
