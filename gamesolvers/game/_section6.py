"""The game on the pessimistic model of the paper's section 6."""

from typing import NamedTuple, Self

import numpy as np

import mdp
from gamesolvers.game._fitted import FittedGame
from gamesolvers.game._game import Game
from gamesolvers.storage import Archive, Draft, read_features, read_logs
from gamesolvers.weights import ByFeature, WeightSet
from mdp import MDP, InputError, MixedPolicy, Policy
from mdp.basics import Floats
from mdp.logs import WELL_OBSERVED, Evidence, Tail


class Support(NamedTuple):
    """How a policy's discounted steps divide, as shares that sum to 1.

    `well_observed` is on modelled pairs that were logged at least ten times, and `thin` on the
    other modelled pairs. `unobserved` is on the rest and after them, where the worst is assumed.
    """

    well_observed: float
    thin: float
    unobserved: float


class EstimatedGame(FittedGame, mark="min_visits"):
    """A `Game` on the pessimistic model of the paper's section 6.

    `game_from_logs` builds it under `method="section6"`. Pairs that were logged too seldom lead to
    a dead state. The game refuses a set of weights in which one may be negative, since the dead
    state would then not be the worst.

    Attributes:
        n_states: The number of your own states. The dead state follows them.
        evidence: The logs and their counts.
        estimate: The expert's feature expectations, as the parts `seen` and `tail`.

    Examples:
        >>> logs = mdp.Demonstrations([[0, 0, 0]], actions=[[0, 0, 0]])
        >>> game = gs.game_from_logs(logs, [[[0.0], [1.0]]], discount=0.5, method="section6")
        >>> game.n_states, game.model.n_states
        (1, 2)
    """

    def __init__(
        self, evidence: Evidence, tail: Tail = "complete", scale: float | None = None
    ) -> None:
        self.evidence, self.n_states = evidence, evidence.placeholder.n_states
        self.logs, self.given = evidence.logs, evidence.features
        self.min_visits = evidence.min_visits
        self.estimate = evidence.expert(tail).estimate()
        features = evidence.induced()
        super().__init__(features.model, features, self.estimate.total, scale=scale, tail=tail)

    def with_rules(
        self, weights: WeightSet | None = None, at_least: ByFeature | None = None
    ) -> Self:
        """As for any game, but a set with negative weights raises `InputError`."""
        game = super().with_rules(weights, at_least)
        if not game.weights.is_monotone:
            raise InputError(
                "section 6 needs weights from 0 up, or its dead state is not the worst: "
                "use the default `method`"
            )
        return game

    def support(self, policy: Policy | MixedPolicy) -> Support:
        """Find how much of a policy's time rests on pairs that were well observed.

        Args:
            policy: A policy on this game's model.

        Returns:
            Three shares of its discounted steps, which sum to 1. `well_observed` is on modelled
            pairs that were logged at least ten times, `thin` is on the other modelled pairs, and
            `unobserved` is on the rest and after them.

        Raises:
            InputError: If the policy does not fit the model.

        Examples:
            >>> logs = mdp.Demonstrations([[0, 0, 0]], actions=[[0, 0, 0]])
            >>> game = gs.game_from_logs(logs, [[[1.0], [0.0]]], discount=0.5, method="section6")
            >>> game.support(mdp.Policy([0, 0]))
            Support(well_observed=0.0, thin=1.0, unobserved=0.0)
        """
        return support_of(self.evidence, self.model, mdp.row_occupancy(self.model, policy))

    def _add_to(self, draft: Draft) -> None:
        draft.header["min_visits"] = self.min_visits
        super()._add_to(draft)

    @classmethod
    def _read_from(cls, archive: Archive, tail: Tail, scale: float) -> Game:
        if (logs := read_logs(archive)) is None:
            raise ValueError("it has no logs")
        evidence = Evidence(logs, read_features(archive), archive.value("min_visits", int))
        return cls(evidence, tail, scale)


def support_of(evidence: Evidence, model: MDP, occupancy: Floats) -> Support:
    """How an occupancy of the `model` that the evidence induces divides."""
    known, kinds = evidence.known, np.full(model.n_rows, 2)
    acting = occupancy * ~model.terminal[model.row_state]
    kinds[: len(known)][known] = evidence.visits[known] < WELL_OBSERVED
    return Support(*(np.bincount(kinds, acting, 3) / (acting.sum() or 1)).tolist())
