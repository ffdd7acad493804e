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

# The rough cost of an oracle call: a fixed part, and one for each transition and row.
_SECONDS_PER_CALL, _SECONDS_PER_ENTRY = 2e-4, 3e-8
_FEATURE_COST = 0.25  # of a feature's stored value, beside a transition
_FEWEST_ROUNDS = 10


class Declined(InputError):
    """The `InputError` with which a solver says that it cannot play a game.

    A comparison notes the reason and goes on with the other solvers.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> try:
        ...     gs.solve(game.with_rules(at_least={"safety": 1.5}), "mwal")
        ... except gs.Declined as reason:
        ...     print(reason)
        the solver 'mwal' cannot keep to floors, as it does not set `takes_floors`: use 'auto'
    """


class History(NamedTuple):
    """Every round of a solver that ran with `record=True`.

    Attributes:
        weights: The weights of each of the T rounds, as a (T, k) array.
        feature_expectations: The feature expectations of each round's response, also (T, k).

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> gs.solve(game, gs.MWAL(rounds=5, record=True)).history.weights.shape
        (5, 2)
    """

    weights: Floats
    feature_expectations: Floats


@dataclass(frozen=True, eq=False)
class Candidate:
    """An answer that a solver proposes. Nothing in it is trusted.

    Args:
        policy: The proposed policy, as a blend, a response, a policy or a mixed policy.
        weights: Weights in the game's set. They give an upper bound on the game beyond those from
            the oracle's calls, and end the run as soon as they close the gap.
        values: A value for each state, with which `weights` give their bound with no planning.
        settled: False asks the driver to go on even if the gap is closed.
        claimed: The solver's own opinion that this answer is optimal.
        round: The number of rounds played. By default each candidate counts as one.
        total_rounds: The number of rounds planned. If all are played and the gap is open, the
            status is `round_limit`.
        method: The method to name in the solution, by default the solver's name.
        tangent: Positive weights for which the policy is optimal. They prove that no other policy
            dominates it.
        history: The record of the rounds, to pass on to the solution.
        reward: The weights, of any sign, of a reward that the solver has fitted.
        unaided: True has the candidate certified as it stands: the driver looks for no better
            weights, and fills in no action.
        refutation: Prices under which no policy meets the floors.

    Examples:
        >>> class Even(gs.Solver):
        ...     def candidates(self, game, oracle):
        ...         yield gs.Candidate(mdp.Policy([[0.5, 0.5]]), weights=[0.5, 0.5])
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> gs.solve(game, Even()).converged
        True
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
    """The base of all solvers.

    Subclass it as a frozen dataclass whose fields are the settings, and write `candidates`. The
    class attributes below say what the solver does. A game that it does not take is declined.

    Attributes:
        name: The name in results, by default that of the class.
        summary: What it optimises and how, as `gamesolvers solvers` prints it.
        objective: What it optimises: the worst `"margin"`, which is the default, or the
            `"distance"` to the expert.
        exact: The claim that it closes the gap of that objective. `check_solver` tests this claim
            and the next. The default is False.
        efficient: The claim that no other policy dominates its answer. The default is False.
        assisted: Whether it may be handed an easier game with the same margins, and have the
            expert's own policy stand in for an answer that is worse. The default is False.
        uses_oracle: Whether calls to the oracle measure its work. The default is True, and a solver
            that works on the model sets it to False.
        takes_any_weights: Whether it plays other sets of weights than the simplex. The default is
            False.
        takes_floors: Whether it keeps to floors. The default is False.
        takes_loops: Whether it plays a game with a discount of 1 and loops, where `game.horizon`
            bounds nothing. The default is False.

    Examples:
        >>> class OneFeatureEach(gs.Solver):
        ...     def candidates(self, game, oracle):
        ...         responses = [oracle.best_response(w) for w in np.eye(game.k)]
        ...         yield gs.Candidate(gs.Blend.of(responses))
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> gs.solve(game, OneFeatureEach()).margins.round(3)
        array([1., 1.])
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
        """Propose answers to a game, one after another.

        If the generator ends, its last candidate is the answer. If the driver stops it first, the
        best one is.

        Args:
            game: The game to play.
            oracle: The source of best responses, which counts the calls and keeps their bounds.

        Yields:
            A candidate, or None to let the driver look at the clock during long work.

        Raises:
            Declined: If the solver cannot play this game.

        Examples:
            >>> class Fastest(gs.Solver):
            ...     def candidates(self, game, oracle):
            ...         yield gs.Candidate(oracle.best_response([1, 0]))
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
            >>> print(gs.solve(game, Fastest()).status)
            finished
        """


def affordable_rounds(game: Game, seconds: float, most: int) -> int:
    """How many oracle calls take about this long. Sizes decide, not a clock, so runs repeat."""
    entries = game.model.n_transitions + game.model.n_rows + _FEATURE_COST * game.features.n_entries
    each = _SECONDS_PER_CALL + _SECONDS_PER_ENTRY * entries
    return int(min(max(seconds / each, _FEWEST_ROUNDS), most))
