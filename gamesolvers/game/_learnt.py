"""The game on a model learnt from logs, in which the policy follows the expert on thin pairs."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

import mdp
from gamesolvers.game._fitted import FittedGame
from gamesolvers.game._game import Game
from gamesolvers.storage import Archive, Draft, read_features, read_logs
from mdp import Demonstrations, Features, InputError, MixedPolicy, Policy
from mdp.basics import Bools, Floats, as_count, frozen
from mdp.dynamics import name_states, reachable, stuck
from mdp.logs import (
    WELL_OBSERVED,
    Evidence,
    Following,
    Learnt,
    Moves,
    Tail,
    validated_threshold,
    without_earning_loops,
)
from mdp.model import Unrolled, ending_features, unrolled, up_to_the_end

_SAME = 1e-6  # of a feature's absolute sum: expectations this close are those of one policy


class LearntGame(FittedGame, mark="is_threshold_validated"):
    """A `Game` on a model that was learnt from logs, as `game_from_logs` builds it by default.

    It has your own states and actions. Solvers may move probability only among the pairs that were
    logged often enough, and the others keep the expert's frequencies. A solution's bounds hold in
    the learnt model, and `confidence` says what the logs show beyond it.

    Attributes:
        logs: All of the episodes.
        held_out: A mask of the episodes that are kept back for `confidence`.
        min_visits: The count from which a pair is trusted.
        is_validated: Whether cross-validation chose that count.
        free: A mask of the model's rows that the fitted episodes took at least so often. With
            a discount of 1, it leaves out those by which a loop would earn without end.
        expert: The policy with the frequencies of the fitted episodes, by step under `max_steps`.

    Examples:
        >>> logs = mdp.Demonstrations([[0, 0, 0, 0]] * 20, actions=[[0, 1, 0]] * 20)
        >>> game = gs.game_from_logs(logs, [[[0.0], [1.0]]], discount=0.5, min_visits=20)
        >>> int(game.held_out.sum()), game.free.tolist()
        (5, [True, False])
    """

    def __init__(
        self,
        logs: Demonstrations,
        features: Features,
        held_out: Bools,
        min_visits: int | None,
        *,
        tail: Tail = "complete",
        scale: float | None = None,
        seed: int = 0,
    ) -> None:
        self.logs, self.given, self.moves = logs, features, Moves(logs, features.model)
        if not self.moves.tally(~held_out).visits.any():
            held_out = np.zeros_like(held_out)
        self.held_out: Bools = frozen(held_out)
        validated = None
        if min_visits is None:
            validated = validated_threshold(features, self.moves, ~held_out, seed)
        self.is_validated = validated is not None
        least = (validated or WELL_OBSERVED) if min_visits is None else min_visits
        self.min_visits = as_count(least, "min_visits")
        self.learnt = learnt = Learnt(features, self.moves.tally(~held_out))
        self.behaviour = learnt.behaviour  # on the rows of every step, if those are limited
        if isinstance(steps := unrolled(learnt.model), Unrolled):
            steps.check_can_be_written_out()
            self.behaviour = learnt.by_step(self.moves.choices_by_step(~held_out))
        _check_ending(learnt)
        free = without_earning_loops(learnt, learnt.tally.visits >= self.min_visits)
        self.free: Bools = frozen(free)
        self.n_states = learnt.model.n_states
        self._returned: list[Floats] = []  # the expectations of the policies that were solved for
        expert = Policy.from_rows(steps, self.behaviour)
        given: Policy | Floats = expert
        if tail == "drop":
            given = Evidence(logs.select(~held_out), features, 1).expert(tail).estimate().total
        super().__init__(learnt.model, learnt.features, given, scale=scale, tail=tail)
        self._amend(expert=expert)

    def _standard_features(self) -> Features:
        """Thin pairs may form loops that earn, but no solver can keep to them."""
        if self.model.loops:
            return ending_features(self.features, everywhere=False, bounded=False)
        return super()._standard_features()

    @cached_property
    def _choices(self) -> Following:
        return Following(self.learnt, self.free, self.behaviour)

    @cached_property
    def played(self) -> Game:
        """The game with a row for each free pair, mixed with the expert's thin ones."""
        choices = self._choices
        game = Game(choices.model, choices.features, self.expert_expectations, scale=self.scale)
        game._amend(expert=Policy.from_rows(choices.model, choices.behaviour))
        return game.under_rules_of(self).standard

    def lift(self, policy: Policy) -> Policy:
        """A policy of `played`, as one on the user's own actions."""
        lifted = _lifted(self._choices, self, policy)
        self._returned.append(mdp.feature_expectations(self.model, lifted, self.features))
        return lifted

    def lift_mixture(self, mixture: MixedPolicy) -> MixedPolicy:
        """A mixture of `played`, whose components are lifted on demand."""
        return MixedPolicy(_Lifted(self, mixture.policies), mixture.weights)

    def produced(self, policy: Policy | MixedPolicy, claimed: Floats | None = None) -> bool:
        """Whether the policy came from solving this game, and so has seen no held-out episode.

        It did if its expectations here are those of a policy that `solve` returned, or those that
        its solution `claimed`: a model fitted to other episodes would have given others.
        """
        features = self.standard.features
        occupancy = mdp.row_occupancy(features.model, policy)
        own = features.expectations(occupancy)
        slack = _SAME * features.expectations(occupancy, absolute=True) + 1e-12 * self.scale
        known = self._returned + ([] if claimed is None else [claimed])
        return any(len(one) == self.k and (np.abs(one - own) <= slack).all() for one in known)

    def _add_to(self, draft: Draft) -> None:
        draft.header |= {"is_threshold_validated": self.is_validated, "threshold": self.min_visits}
        draft.arrays["held_out"] = self.held_out
        super()._add_to(draft)

    @classmethod
    def _read_from(cls, archive: Archive, tail: Tail, scale: float) -> Game:
        if (logs := read_logs(archive)) is None:
            raise ValueError("it has no logs")
        split = archive.array("held_out", "b", logs.n_episodes), archive.value("threshold", int)
        game = cls(logs, read_features(archive), *split, tail=tail, scale=scale)
        return game._amend(is_validated=archive.value("is_threshold_validated", bool))


def _lifted(choices: Following, game: Game, policy: Policy) -> Policy:
    chances = choices.lift(policy.row_probabilities(choices.model))
    return Policy.from_rows(unrolled(game.model), chances)


def _check_ending(learnt: Learnt) -> None:
    model = learnt.model
    if not model.loops:
        return
    try:
        up_to_the_end(learnt.features, learnt.behaviour)
    except InputError:
        taken = learnt.behaviour > 0
        endless = np.flatnonzero(stuck(model, taken) & reachable(model, taken))
        raise InputError(
            "with a discount of 1 episodes must end, but the logs show no way to an end from "
            f"{name_states(model, endless)}: mark the episodes that ended as terminated, name the "
            "states that end one in `terminal`, or give `max_steps` or a lower `discount`"
        ) from None


class _Lifted(Sequence[Policy]):
    def __init__(self, game: LearntGame, policies: Sequence[Policy]) -> None:
        self._game, self._policies = game, policies

    def __len__(self) -> int:
        return len(self._policies)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _Lifted(self._game, self._policies[index])
        return _lifted(self._game._choices, self._game, self._policies[index])
