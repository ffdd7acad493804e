"""The game, its sets of weights, and games from logs and tables."""

from gamesolvers.game._caveats import caveat_of, expert_in_words, is_fitted
from gamesolvers.game._fitted import FittedGame
from gamesolvers.game._from_logs import game_from_logs
from gamesolvers.game._from_tables import game_from_tables
from gamesolvers.game._game import Expert, Game, check_game, check_labels
from gamesolvers.game._keywords import GameOptions
from gamesolvers.game._learnt import LearntGame
from gamesolvers.game._loops import NO_HORIZON
from gamesolvers.game._noise import without_noise
from gamesolvers.game._policy_tables import (
    Columns,
    policy_table,
    read_policy,
    read_policy_and_visits,
    save_policy,
)
from gamesolvers.game._relative_gain import RelativeGain
from gamesolvers.game._rules_in_words import (
    check_simplex,
    for_which_weights,
    legend,
    standardized_figures,
)
from gamesolvers.game._section6 import EstimatedGame, Support, support_of
from gamesolvers.game._visitation import (
    Basis,
    logs_of,
    standard_visitation,
    visitation,
)

__all__ = [
    "NO_HORIZON",
    "Basis",
    "Columns",
    "EstimatedGame",
    "Expert",
    "FittedGame",
    "Game",
    "GameOptions",
    "LearntGame",
    "RelativeGain",
    "Support",
    "caveat_of",
    "check_game",
    "check_labels",
    "check_simplex",
    "expert_in_words",
    "for_which_weights",
    "game_from_logs",
    "game_from_tables",
    "is_fitted",
    "legend",
    "logs_of",
    "policy_table",
    "read_policy",
    "read_policy_and_visits",
    "save_policy",
    "standard_visitation",
    "standardized_figures",
    "support_of",
    "visitation",
    "without_noise",
]
