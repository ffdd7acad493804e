"""The named checks, which solvers each applies to, and the two ways to run them."""

from collections.abc import Iterable, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, TypedDict, Unpack

from hypothesis.strategies import SearchStrategy

from gamesolvers.driver import Solver, get_solver
from gamesolvers.game import Game
from gamesolvers.solvers.imitation import Projection
from gamesolvers.solvers.online import MWAL
from gamesolvers.testing import _algorithms, _general
from gamesolvers.testing._check import Check, CheckFailed
from gamesolvers.testing._fork import fork
from gamesolvers.testing._mid_sized import mid_sized_games
from gamesolvers.testing._yardstick import Yardstick
from gamesolvers.testing.strategies import SETS, games
from mdp import MDP, InputError, Policy, require, suggestion
from mdp.basics import as_choice


def _known_games() -> list[Game]:
    loop = MDP.from_arrays(
        [[[1, 0], [0, 1]], [[0, 1], [0, 1]]], layout="san", start=0, discount=0.5
    )
    return [
        # Stay or quit: half of each is not the same as a coin at every step.
        Game(loop, [(1, 0), (0, 1)], Policy([[2 / 3, 1 / 3], [1, 0]])),
        # Only a mixture does well.
        fork((1, -1), (-1, 1), discount=0.9, expert=Policy([[0.5, 0.5], [1, 0], [1, 0]])),
        # No round has a tie.
        fork((1, -1), (-1, 0.9), expert=Policy([[0.75, 0.25], [1, 0], [1, 0]])),
        # Both actions are optimal and one is dominated, in either order.
        fork((1, 0), (1, 1), expert=Policy([0, 0, 0])),
        fork((1, 1), (1, 0), expert=Policy([1, 0, 0])),
    ]


def _known_and_unreachable() -> list[Game]:
    return [*_known_games(), fork((1, 0), (0, 0.5), expert=(-2, 1))]


def _always(solver: Solver) -> bool:
    return True


def _is(*kinds: type[Solver]) -> Any:
    return lambda solver: isinstance(solver, kinds)


_PLAIN = games(units=(1.0, 1e-9, 1e9))
# With an expert that is a policy, every objective has an optimum that even imitation can reach.
# On features of 1e9 an LP library may give up, which says nothing of the program that it was given.
_FAIR = games(units=(1.0, 1e-9, 1e4), experts=("policy",))
_check = partial(Check, games=_PLAIN, known=_known_and_unreachable)
_wide = partial(_check, larger=mid_sized_games)

CHECKS: Mapping[str, Check] = MappingProxyType(
    {
        check.name: check
        for check in (
            _wide(_general.bounds, _always, games=_PLAIN | games(extreme=True)),
            _wide(_general.policy, _always),
            _wide(_general.progress, _always, games=_FAIR, known=_known_games),
            _check(_general.inputs, _always),
            _check(_general.repeatable, _always),
            _wide(_general.exact, lambda solver: solver.exact),
            _wide(_general.efficient, lambda solver: solver.efficient),
            Check(
                _general.weight_sets,
                lambda solver: solver.takes_any_weights or solver.takes_floors,
                games(sets=SETS) | games(sets=SETS, floors=True),
                _known_games,
            ),
            _check(_algorithms.best_responses, _is(MWAL, Projection)),
            _check(_algorithms.mwal_weights, _is(MWAL)),
            _check(_algorithms.mwal_mixture, _is(MWAL)),
            _check(_algorithms.mwal_payoffs, _is(MWAL)),
            _check(_algorithms.mwal_regret, _is(MWAL)),
            _check(_algorithms.mwal_guarantee, _is(MWAL)),
            _check(_algorithms.projection_steps, _is(Projection)),
            _check(_algorithms.projection_rate, _is(Projection)),
        )
    }
)


class CheckOptions(TypedDict, total=False):
    """The keywords of calling a `Check`."""

    max_examples: int
    seed: int
    games: SearchStrategy[Game] | None
    yardstick: type[Yardstick]


def check_solver(
    solver: str | Solver,
    *,
    only: Iterable[str] | None = None,
    skip: Iterable[str] = (),
    **options: Unpack[CheckOptions],
) -> list[str]:
    """Run every check that applies to a solver.

    Args:
        solver: The solver, or its name.
        only: The names of the checks to run, whether or not they apply. By default all that apply
            are run.
        skip: The names of checks to leave out.
        **options: Those of calling a `Check`: `max_examples`, `seed`, `games` and `yardstick`.

    Returns:
        The names of the checks that were run.

    Raises:
        CheckFailed: If any check fails. It has the smallest failing game of each.
        InputError: If the solver, a check or an option is unknown.

    Examples:
        >>> from gamesolvers.testing import check_solver
        >>> check_solver("auto", only=["inputs"], max_examples=3)
        ['inputs']
    """
    if "oracle" in options:
        raise InputError("the checks play with the exact oracle: to measure a planner, use verify")
    for option in options:
        as_choice(option, "option", ["only", "skip", *(Check.__call__.__kwdefaults__ or ())])
    chosen = get_solver(solver)
    checks, errors = _select(chosen, only, skip), []
    for check in checks:
        try:
            check(chosen, **options)
        except CheckFailed as error:
            errors.append(error)
    if errors:
        failures = {name: game for error in errors for name, game in error.failures.items()}
        raise CheckFailed("\n\n".join(map(str, errors)), failures) from errors[0].__cause__
    return [check.name for check in checks]


def parametrize_with_checks(
    solvers: Iterable[str | Solver], *, only: Iterable[str] | None = None, skip: Iterable[str] = ()
) -> Any:
    """Make a pytest mark that runs each check of each solver as a test of its own.

    Args:
        solvers: The solvers, or their names.
        only: The names of the checks to run, whether or not they apply. By default all that apply
            are run.
        skip: The names of checks to leave out.

    Returns:
        A mark that gives a test the arguments `solver` and `check`.

    Raises:
        InputError: If a solver or a check is unknown.
        MissingExtra: If pytest is not installed.

    Examples:
        >>> from gamesolvers.testing import parametrize_with_checks
        >>> @parametrize_with_checks(["auto", gs.MWAL(rounds=300)])
        ... def test_conformance(solver, check):
        ...     check(solver)
    """
    pytest = require("pytest", extra="test")
    listed = [solvers] if isinstance(solvers, str | Solver) else solvers
    only, skip = None if only is None else _names(only), _names(skip)
    cases = [
        pytest.param(solver, check, id=f"{solver.name}-{check.name}")
        for solver in map(get_solver, listed)
        for check in _select(solver, only, skip)
    ]
    return pytest.mark.parametrize(("solver", "check"), cases)


def _select(solver: Solver, only: Iterable[str] | None, skip: Iterable[str]) -> list[Check]:
    applying = [name for name, check in CHECKS.items() if check.applies_to(solver)]
    skipped = _names(skip)
    names = [name for name in _names(applying if only is None else only) if name not in skipped]
    if not names:
        raise InputError("no check is left to run")
    return [CHECKS[name] for name in names]


def _names(names: Iterable[str]) -> list[str]:
    listed = [names] if isinstance(names, str) else list(names)
    for name in listed:
        if name not in CHECKS:
            raise InputError(f"there is no check {name!r}: {suggestion(name, CHECKS)}")
    return listed
