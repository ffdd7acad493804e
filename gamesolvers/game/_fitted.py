"""What the games whose model comes from logs have in common."""

from functools import cached_property

from gamesolvers.game._game import Game
from gamesolvers.storage import Draft, add_features, add_logs
from mdp import MDP, Demonstrations, Features
from mdp.logs import dependent_cuts


class FittedGame(Game):
    """A game on a model that was fitted to `logs`, so that its figures prove nothing beyond it."""

    logs: Demonstrations
    given: Features  # as the user gave them, on a placeholder for the model
    n_states: int  # the user's own, which come first
    min_visits: int  # from which a pair is trusted

    @property
    def own_model(self) -> MDP:
        return self.given.model

    @cached_property
    def unmarked_ends(self) -> str:
        return self.unmarked_ends_in(self.logs)

    def unmarked_ends_in(self, logs: Demonstrations) -> str:
        return dependent_cuts(logs, self.given.model, is_model_given=False)

    def _add_to(self, draft: Draft) -> None:
        """The model follows from the logs, so only they and the features are kept."""
        add_features(draft, self.given)
        add_logs(draft, self.logs)
