"""The occupancy LP through an outside solver, whose answer is repaired or taken as it stands."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from gamesolvers.driver import Candidate, Ledger
from gamesolvers.game import Game
from gamesolvers.oracle import Blend
from gamesolvers.programs import (
    PRIMAL_SIMPLEX,
    DualForm,
    GeneralProgram,
    LargeProgram,
    LinearProgram,
    LPAnswer,
    Refused,
    check_backend,
    solve_program,
)
from gamesolvers.solvers.exact._exact import ExactSolver
from gamesolvers.solvers.exact._floors import meet_floors, restricted_game
from gamesolvers.solvers.exact._occupancy_lp import OccupancyLP
from gamesolvers.solvers.exact._restricted_game import RestrictedGame
from mdp import InputError
from mdp.basics import Floats, as_choice, as_flag
from mdp.linalg import interruptibly

_METHODS = {"highs": ("simplex", "ipm", "pdlp"), "clarabel": ("ipm",), "piqp": ("ipm",)}

# HiGHS's interior point method wins on large sparse models, and its simplex on the rest.
_SIMPLEX_STATES = 1000
_SIMPLEX_SUCCESSORS = 20
# Below both, HiGHS heeds an interrupt in about the time that a process would take to start.
_LARGE_STATES = 1000
_LARGE_NONZEROS = 300_000
_BUILDING = 100  # work, for each entry
_PDLP_STEPS = 1_000_000  # by default it has no limit, and may never reach its tolerance


@dataclass(frozen=True)
class LP(ExactSolver):
    """An exact solver that hands the occupancy linear program to a general LP solver.

    Its name is `"lp"`, and it is the plain reference for the other solvers.

    Args:
        pareto: Whether to go on to an optimum that no other policy dominates. With False, any
            optimum may be returned.
        backend: The LP solver: `"highs"`, `"clarabel"`, `"piqp"` or any solver that cvxpy has.
        method: HiGHS's method: `"simplex"`, `"ipm"` or `"pdlp"`. By default the model's size
            decides.
        form: Whether the backend gets the `"primal"` or the `"dual"` program.
        repair: Whether to repair what the backend gets wrong, through the oracle. The solution's
            `method` then says so. With False the backend's answer is certified as it stands, and
            `claimed` is its own opinion.
        options: The backend's own options by name, by default none.

    Raises:
        MissingExtra: If the backend is not installed.
        InputError: If a setting is one that the backend does not take.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> round(gs.solve(game, gs.LP(method="simplex", form="dual")).lower, 3)
        0.25
    """

    name = "lp"
    summary = "the worst margin, exactly, by the occupancy LP through HiGHS or another backend"
    uses_oracle = False

    backend: str = "highs"
    method: str | None = None
    form: str = "primal"
    repair: bool = True
    options: Mapping[str, object] | None = field(default=None, hash=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        as_choice(self.form, "form", ("primal", "dual"))
        if not isinstance(self.options, Mapping | None):
            raise InputError(f'options must be a table, as in {{"name": 1}}, not {self.options!r}')
        object.__setattr__(self, "backend", str(self.backend).lower())
        object.__setattr__(self, "options", dict(self.options) if self.options else None)
        check_backend(self.backend, self.options or {})
        if self.method is not None:
            if self.backend not in _METHODS:
                raise InputError(f"choose the method of {self.backend!r} through its own options")
            as_choice(self.method, f"{self.backend} method", _METHODS[self.backend])
        if not as_flag(self.repair, "repair"):
            for claim in ("exact", "efficient", "assisted"):
                object.__setattr__(self, claim, False)

    def candidates(self, game: Game, oracle: Ledger) -> Iterator[Candidate | None]:
        found = tangent = restricted = None
        if not self.repair:  # this stands if the backend has no answer, or none in time
            found = Blend.evaluated(game, np.ones(game.model.n_rows))
            yield Candidate(found, settled=False, unaided=True, method="lp (no answer)")
        elif game.has_floors and not (
            yield from meet_floors(restricted := restricted_game(oracle))
        ):
            return
        # Centring saves digits at a vertex. It loosens a relative gap, and can make PDLP diverge.
        centred = self.repair and self._is_highs and self.method != "pdlp"
        adversary = restricted.cautious() if restricted else oracle.adversary
        size = game.model.transitions.nnz + game.model.n_actions * game.features.n_entries
        lp = interruptibly(partial(OccupancyLP, game, adversary, centred=centred), _BUILDING * size)
        with ExitStack() as stack:
            highs = stack.enter_context(closing(self._highs(lp))) if self._is_highs else None
            answer = yield from self._solve(lp, highs)
            method = "lp" if answer.claimed else f"lp ({self.backend}: {answer.status})"
            if answer.point is not None and (answer.claimed or not self.repair):
                weights, values, prices = lp.dual(answer.point[1])
                oracle.offer(weights, np.asarray(values), prices, oracle.bound)
                found = Blend.evaluated(game, lp.occupancy(answer.point[0]))
            if found is not None:
                alone = not self.repair
                yield Candidate(
                    found, settled=alone, claimed=answer.claimed, method=method, unaided=alone
                )
            if not self.repair:
                return
            is_warm = self.form == "primal" and self.method != "pdlp" and self.pareto
            is_plain = game.weights.is_simplex and not game.has_floors and game.k > 1
            if highs and is_warm and is_plain and found and answer.point:
                found, tangent = yield from _undominated(lp, highs, answer.point[0], found, oracle)
        if restricted and found:
            restricted.columns.append(found)
            restricted.consider(found)
        restricted = (restricted or RestrictedGame(oracle, found)).using(method)
        if found is not None and not restricted.is_closed:  # it may be right but unproven
            restricted.respond(restricted.bound.weights, restricted.bound.prices)
        if found is None or not restricted.is_closed:
            restricted.using("repair")
        yield from self.conclude(restricted, guess=tangent)

    @property
    def _is_highs(self) -> bool:
        return self.backend == "highs"

    def _highs(self, lp: OccupancyLP) -> LinearProgram:
        game, model = lp.game, lp.game.model
        is_dense = model.transitions.nnz > _SIMPLEX_SUCCESSORS * model.n_rows
        suited = "simplex" if model.n_states < _SIMPLEX_STATES or is_dense else "ipm"
        options = {
            "solver": self.method or suited,
            # On dense rows, undoing presolve has taken twenty times as long as the solve.
            "presolve": "off" if is_dense else "choose",
            "ipm_iteration_limit": 300,
            "pdlp_iteration_limit": _PDLP_STEPS,
            "simplex_iteration_limit": min(10_000 + 200 * (model.n_states + game.k), 2**30),
            **(self.options or {}),
        }
        nonzeros = model.transitions.nnz + game.features.matrix().nnz
        is_large = model.n_states >= _LARGE_STATES or nonzeros >= _LARGE_NONZEROS
        # Only these two heed an interrupt, and a process can change its threads only once.
        is_tame = options["solver"] in ("simplex", "ipm") and "threads" not in options
        return (LinearProgram if is_tame and not is_large else LargeProgram)(**options)

    def _solve(
        self, lp: OccupancyLP, highs: LinearProgram | None
    ) -> Generator[None, None, LPAnswer]:
        if self.form == "primal":
            return (yield from self._hand_over(lp.program, highs))
        dual = DualForm(lp.program)
        return dual.primal_answer((yield from self._hand_over(dual.program, highs)))

    def _hand_over(
        self, program: GeneralProgram, highs: LinearProgram | None
    ) -> Generator[None, None, LPAnswer]:
        if highs is None:
            return (yield from solve_program(self.backend, program, self.options or {}))
        with suppress(Refused):
            highs.load(program)
            return (yield from highs.solve_in_background())
        return LPAnswer("model refused")


def _undominated(
    lp: OccupancyLP, highs: LinearProgram, variables: Floats, first: Blend, oracle: Ledger
) -> Generator[None, None, tuple[Blend, Floats | None]]:
    """From HiGHS's basis, hold B and maximise the sum of the margins. Also gives the weights."""
    game, model = lp.game, lp.game.model
    sizes = oracle.scales.units(first.feature_expectations)
    block = lp.aimed_at(sizes.min() / sizes)
    with suppress(Refused):
        highs.set(solver="simplex", simplex_strategy=PRIMAL_SIMPLEX)
        highs.fix(model.n_rows, variables[-1])
        highs.set_costs(np.append(block.costs(game.features.matrix()), 0.0))
        answer = yield from highs.solve_in_background()
        if answer.claimed and answer.point:
            weights = block.weights(answer.point[1][model.n_states :])
            return Blend.evaluated(game, lp.occupancy(answer.point[0])), weights
    return first, None
