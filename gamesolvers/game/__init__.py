"""The game, its sets of weights, and games from logs and tables."""

from gamesolvers.game._from_logs import EstimatedGame, Support, game_from_logs
from gamesolvers.game._from_tables import game_from_tables
from gamesolvers.game._game import Game
from gamesolvers.game._noise import without_noise
from gamesolvers.game._policy_tables import policy_table, read_policy, save_policy
from gamesolvers.game._rules_in_words import for_which_weights, payoff_name, standardized_figures
from gamesolvers.game._visitation import Basis, Visitation, Wording, visitation, wording

__all__ = [
    "Basis",
    "EstimatedGame",
    "Game",
    "Support",
    "Visitation",
    "Wording",
    "game_from_logs",
    "game_from_tables",
    "policy_table",
    "read_policy",
    "save_policy",
    "visitation",
    "without_noise",
    "wording",
    "for_which_weights",
    "payoff_name",
    "standardized_figures",
]
