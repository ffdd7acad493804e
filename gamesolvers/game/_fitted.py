"""What the games whose model comes from logs have in common."""

from gamesolvers.game._game import Game
from gamesolvers.storage import Draft, add_features, add_logs
from mdp import Demonstrations, Features


class FittedGame(Game):
    """A game on a model that was fitted to `logs`, so that its figures prove nothing beyond it."""

    logs: Demonstrations
    given: Features  # as the user gave them, on a placeholder for the model
    n_states: int  # the user's own, which come first
    min_visits: int  # from which a pair is trusted

    def _add_to(self, draft: Draft) -> None:
        """The model follows from the logs, so only they and the features are kept."""
        add_features(draft, self.given)
        add_logs(draft, self.logs)
