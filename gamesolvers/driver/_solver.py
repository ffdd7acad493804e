"""The solver interface: frozen settings, and one generator of candidates."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, NamedTuple

from numpy.typing import ArrayLike

from gamesolvers.driver._ledger import Dual, Ledger
from gamesolvers.game import Game
from gamesolvers.oracle import Blend, Response
from gamesolvers.weights import Objective
from mdp import InputError, MixedPolicy, Policy
from mdp.basics import Floats


class Declined(InputError):
    """A solver cannot play this game. A comparison notes the reason and goes on."""


class History(NamedTuple):
    """The weights of every round, and the feature expectations of each response: (T, k) each."""

    weights: Floats
    feature_expectations: Floats


@dataclass(frozen=True, eq=False)
class Candidate:
    """A proposed answer. Nothing in it is trusted.

    `weights` in the set, with `values` of the states if the solver has them, give a bound on
    the game beyond those from the oracle's calls. `settled=False` asks the driver to go on even
    if the gap is closed. `claimed` is the solver's own opinion that this is optimal. `tangent`
    holds positive weights for which the policy is optimal, to prove it efficient. `reward` holds
    the weights, of any sign, of a reward that the solver has fitted. An `unaided` candidate is
    certified as it stands: the driver looks for no better weights, and fills in no action.
    `refutation` holds prices under which no policy meets the floors.
    """

    policy: Blend | Response | Policy | MixedPolicy
    weights: ArrayLike | None = None
    values: ArrayLike | None = None
    _: KW_ONLY
    settled: bool = True
    claimed: bool = False
    round: int | None = None
    total_rounds: int | None = None
    method: str | None = None
    tangent: Dual | None = None
    history: History | None = None
    reward: ArrayLike | None = None
    unaided: bool = False
    refutation: Dual | None = None


class Solver(ABC):
    """Base of all solvers. Subclass it as a frozen dataclass whose fields are the settings.

    `objective` is what the solver optimises: the worst "margin", or the "distance" to the expert.
    `exact` claims that it closes the gap of that objective, and `efficient` that its answer is
    not dominated. `check_solver` tests both claims. An `assisted` solver may be handed an easier
    game with the same margins, and the expert's own policy stands in for an answer that is worse.
    `uses_oracle` is false for one that works on the model, so that its calls do not measure it.
    A solver declines a game with another set of weights than the simplex, or with floors, unless it
    sets `takes_any_weights` or `takes_floors`. It declines a discount of 1 with loops, where
    `game.horizon` bounds nothing, unless it sets `takes_loops`.
    """

    name: ClassVar[str] = "solver"
    summary: ClassVar[str] = ""
    objective: ClassVar[Objective] = "margin"
    exact: ClassVar[bool] = False
    efficient: ClassVar[bool] = False
    assisted: ClassVar[bool] = False
    uses_oracle: ClassVar[bool] = True
    takes_any_weights: ClassVar[bool] = False
    takes_floors: ClassVar[bool] = False
    takes_loops: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if cls.name == Solver.name:
            cls.name = cls.__name__

    @abstractmethod
    def candidates(self, game: Game, oracle: Ledger) -> Iterator[Candidate | None]:
        """Yield candidates, or None to let the driver look at the clock during long work.

        If the generator ends, its last candidate is the answer. If the driver stops it first,
        the best one is.
        """


def affordable_rounds(game: Game, seconds: float, most: int) -> int:
    """How many oracle calls take about this long. Sizes decide, not a clock, so runs repeat."""
    entries = game.model.n_transitions + game.model.n_rows + game.features.n_entries / 4
    return int(min(max(seconds / (2e-4 + 3e-8 * entries), 10), most))
