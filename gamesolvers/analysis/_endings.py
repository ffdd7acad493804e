"""How a policy's episodes end, with no discount. The start is moved on step by step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from gamesolvers.game import EstimatedGame, Game
from mdp import MDP
from mdp.basics import Bools, Floats, Sparse
from mdp.dynamics import ending_rows, leading_to, reachable

_SETTLED = 1e-9  # the share of episodes still under way at which following them stops
_MOST_STEPS = 10_000
_MOST_WORK = 200_000_000  # transitions, over all steps
_STEP_OVERHEAD = 5_000  # of one step, in transitions


@dataclass(frozen=True, eq=False)
class Endings:
    """`ended[t]` is the chance that an episode is over after t actions, and `places` says where.

    An episode is over once it ends, or enters a state that no action leaves. `endless` is the
    chance that, by the last step followed, it has come to where the policy can reach no end.
    """

    ended: Floats
    places: Floats
    endless: float

    @property
    def steps(self) -> int:
        """How many steps were followed."""
        return len(self.ended) - 1

    @property
    def undecided(self) -> float:
        """The chance that an episode was still under way, and could yet end."""
        rest = 1 - float(self.ended[-1]) - self.endless
        return rest if rest > 2 * _SETTLED else 0.0

    @property
    def at_once(self) -> float:
        """The chance that the first action is the last, in episodes that have one."""
        return float((self.ended[1] - self.ended[0]) / ((1 - self.ended[0]) or 1))

    @property
    def mean(self) -> float | None:
        """The mean number of actions, if all episodes were seen to end."""
        return None if self.endless or self.undecided else float((1 - self.ended).sum())

    def quantile(self, share: float) -> int | None:
        """The number of actions after which this share of the episodes is over, if it was seen."""
        steps = int(np.searchsorted(self.ended, share - _SETTLED))
        return steps if steps <= self.steps else None

    def to_dict(self, model: MDP) -> dict[str, object]:
        """The figures as plain values for JSON, with the last states by their labels."""
        places = np.flatnonzero(self.places).tolist()
        return {
            "ended": float(self.ended[-1]),
            "endless": self.endless,
            "undecided": self.undecided,
            "at_once": self.at_once,
            "mean_actions": self.mean,
            "median_actions": self.quantile(0.5),
            "last_states": {model.state_label(s): float(self.places[s]) for s in places},
        }


class Ends:
    """The ways in which a game's episodes can be over."""

    def __init__(self, game: Game) -> None:
        self.model = model = game.standard.model
        stays = model.transitions[np.arange(model.n_rows), model.row_state] == 1
        absorbing = np.logical_and.reduceat(stays, model.state_ptr[:-1])
        reached = reachable(model)
        # Where nothing ever moves, as in a bandit, staying put is the task and not its end.
        self.stops: Bools = model.terminal | (absorbing & (reached & ~absorbing).any())
        self.stopping: Floats = model.transitions @ self.stops.astype(float)
        if model.endings is not None:
            self.stopping += model.endings.sum(axis=1)
        real = self.stopping
        if isinstance(game, EstimatedGame):  # its dead state stands for the unknown, not an end
            real = model.transitions @ (self.stops & (np.arange(model.n_states) != game.n_states))
            real = real + ending_rows(model)
        self.exist = bool(real[(reached & ~self.stops)[model.row_state]].any())

    def least_at_once(self) -> float:
        """The least chance, under any policy, that the first action is the last."""
        start = self.model.start * ~self.stops
        least = np.minimum.reduceat(self.stopping, self.model.state_ptr[:-1])
        return float(start @ least / (start.sum() or 1))

    def follow(self, mixture: Sequence[tuple[float, Floats]], work: int = _MOST_WORK) -> Endings:
        """The endings of policies, as row probabilities, of which each episode draws one."""
        parts = [self._follow_one(chances, work // len(mixture)) for _, chances in mixture]
        longest = max(part.steps for part in parts)
        ended, places, endless = np.zeros(longest + 1), np.zeros(self.model.n_states), 0.0
        for (weight, _), part in zip(mixture, parts, strict=True):
            ended += weight * np.pad(part.ended, (0, longest - part.steps), "edge")
            places += weight * part.places
            endless += weight * part.endless
        return Endings(ended, places, float(endless))

    def _follow_one(self, chances: Floats, work: int) -> Endings:
        model, stops = self.model, self.stops
        rows = np.flatnonzero(chances * ~stops[model.row_state])
        choice: Sparse = sp.csr_array(
            (chances[rows], (model.row_state[rows], rows)), (model.n_states, model.n_rows)
        )
        moves, leaving = choice @ model.transitions, choice @ self.stopping
        taken = (chances > 0) & ~stops[model.row_state]
        live = leading_to(model, taken & (self.stopping > 0), taken)
        trapped = ~live & ~stops
        trapping = moves @ trapped.astype(float)
        states = np.flatnonzero(live & reachable(model, chances > 0))
        onward = moves[states][:, states].T.tocsr()

        here, visits, leaving = model.start[states], np.zeros(model.n_states), leaving[states]
        ended, passed = [float(model.start @ stops)], np.zeros(len(states))
        cost = onward.nnz + 4 * len(states) + _STEP_OVERHEAD
        for _ in range(max(min(_MOST_STEPS, work // cost), 1)):
            ended.append(ended[-1] + float(here @ leaving))
            passed += here
            here = onward @ here
            if here.sum() <= _SETTLED:
                break
        visits[states] = passed
        places = (model.start + visits @ moves) * stops
        if model.endings is not None:
            places += (visits @ choice) @ model.endings
        endless = float(model.start @ trapped + visits @ trapping)
        return Endings(np.minimum(ended, 1.0), places, min(endless, 1.0))
