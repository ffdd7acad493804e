"""One named check, and the search for the smallest game that fails it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.strategies import SearchStrategy

from gamesolvers.driver import Declined, Solver, get_solver
from gamesolvers.game import Game
from gamesolvers.testing._code import as_code
from gamesolvers.testing._yardstick import Yardstick
from mdp.basics import as_count


class CheckFailed(AssertionError):
    """The `AssertionError` that is raised when a solver fails a check.

    Args:
        message: What failed, with the smallest failing game as code to paste.
        failures: The smallest failing game, by the check's name. By default there are none.

    Attributes:
        failures: Those games. One is None if the solver declined every game.

    Examples:
        >>> from gamesolvers.testing import CheckFailed, check_solver, fork
        >>> from hypothesis.strategies import just
        >>> try:
        ...     check_solver("mwal:rounds=1", only=["exact"], games=just(fork((1, 0), (0, 1))))
        ... except CheckFailed as error:
        ...     print(list(error.failures))
        ['exact']
    """

    def __init__(self, message: str, failures: dict[str, Game | None] | None = None) -> None:
        super().__init__(message)
        self.failures = failures or {}


def expect(condition: object, complaint: str) -> None:
    """An assertion that `python -O` keeps."""
    if not condition:
        raise AssertionError(complaint)


@dataclass(frozen=True)
class Check:
    """A property of solvers, with the games to try it on. `CHECKS` holds the kit's own.

    Args:
        test: A function of a solver, a game and a `Yardstick` that raises if the property fails.
        applies_to: A function that says whether a solver promises the property.
        games: The Hypothesis strategy of the games to try.
        known: A function that builds games on which mistakes are known to show, by default none.
        larger: A function that builds games too large to enumerate, by default none. The default
            yardstick judges them.

    Attributes:
        name: The name of `test`, which is the key in `CHECKS`.
        summary: What is checked, in a line.

    Examples:
        >>> from gamesolvers.testing import Check, strategies
        >>> def few_rounds(solver, game, yardstick):
        ...     assert gs.solve(game, solver).rounds <= 10
        >>> check = Check(few_rounds, lambda solver: True, strategies.games())
        >>> check("mwal:rounds=10", max_examples=3)
    """

    test: Callable[[Solver, Game, Yardstick], None] = field(repr=False)
    applies_to: Callable[[Solver], bool] = field(repr=False)
    games: SearchStrategy[Game] = field(repr=False)
    known: Callable[[], Sequence[Game]] = field(default=tuple, repr=False)
    larger: Callable[[], Sequence[Game]] = field(default=tuple, repr=False)

    @property
    def name(self) -> str:
        """The key in `CHECKS`."""
        return self.test.__name__

    @property
    def summary(self) -> str:
        """What is checked, in a line."""
        return (self.test.__doc__ or "").partition("\n")[0]

    def on(self, solver: str | Solver, game: Game, yardstick: type[Yardstick] = Yardstick) -> None:
        """Check a solver on one game. The solver's own exceptions pass through.

        Args:
            solver: The solver, or its name.
            game: The game.
            yardstick: The class that gives the true answers.

        Raises:
            AssertionError: If the property fails.

        Examples:
            >>> from gamesolvers.testing import CHECKS, fork
            >>> CHECKS["bounds"].on("mwal:rounds=10", fork((1, 0), (0, 1)))
        """
        self.test(get_solver(solver), game, yardstick(game))

    def __call__(
        self,
        solver: str | Solver,
        *,
        max_examples: int = 50,
        seed: int = 0,
        games: SearchStrategy[Game] | None = None,
        yardstick: type[Yardstick] = Yardstick,
    ) -> None:
        """Check a solver on generated games.

        Args:
            solver: The solver, or its name.
            max_examples: The number of games to draw.
            seed: The seed of the draws.
            games: A Hypothesis strategy that replaces the check's own games, the known ones
                included.
            yardstick: The class that gives the true answers.

        Raises:
            CheckFailed: With the smallest game that fails, as code, or if all were declined.
            InputError: If the solver is unknown, or `max_examples` is no whole number from 1 up.

        Examples:
            >>> from gamesolvers.testing import CHECKS
            >>> CHECKS["inputs"]("auto", max_examples=3, seed=1)
        """
        if max_examples is not None:
            as_count(max_examples, "max_examples")
        chosen = get_solver(solver)
        failed: list[tuple[Game, Exception]] = []
        played = False

        def attempt(game: Game, truth: type[Yardstick] = yardstick) -> None:
            nonlocal played
            try:
                self.on(chosen, game, truth)
            except Declined:
                return
            except Exception as error:
                failed[:] = [(game, error)]  # Hypothesis ends with the smallest
                raise
            played = True

        settings = hypothesis.settings(
            max_examples=max_examples,
            database=None,
            deadline=None,
            phases=(Phase.generate, Phase.shrink),
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        search = hypothesis.given(self.games if games is None else games)(
            lambda game: attempt(game)
        )
        try:
            hypothesis.seed(seed)(settings(search))()
            for game in self.known() if games is None else ():
                attempt(game)
            for game in self.larger() if games is None else ():
                attempt(game, Yardstick)
        except Exception:
            if not failed:
                raise
            game, error = failed[0]
            raise CheckFailed(self._report(chosen, game, error), {self.name: game}) from error
        if not played:
            message = f"{chosen.name} fails {self.name!r}: it declined every game"
            raise CheckFailed(message, {self.name: None})

    def _report(self, solver: Solver, game: Game, error: Exception) -> str:
        reason = str(error) if type(error) is AssertionError else f"it raised {error!r}"
        kind = type(solver)
        imports = ["from gamesolvers.testing import CHECKS"]
        if kind.__module__ != "__main__" and kind.__qualname__.isidentifier():
            imports.append(f"from {kind.__module__} import {kind.__name__}")
        text = repr(solver).replace(kind.__qualname__, kind.__name__, 1)
        built = f"{kind.__name__}()" if text.startswith("<") else text
        code = as_code(game).replace("\n\n", "\n".join(["", *imports, "", ""]), 1)
        return (
            f"{solver.name} fails {self.name!r}: {reason}\nWanted: {self.summary}\n"
            f"The smallest failing game, to paste:\n\n{code}\n"
            f'CHECKS["{self.name}"].on({built}, game)'
        )
