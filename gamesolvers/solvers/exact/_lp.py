"""The occupancy LP through an outside solver, whose answer is repaired or taken as it stands."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field

import numpy as np

from gamesolvers.driver import Candidate, Ledger
from gamesolvers.game import Game, Simplex
from gamesolvers.oracle import Blend
from gamesolvers.programs import (
    PRIMAL_SIMPLEX,
    DualForm,
    GeneralProgram,
    LargeProgram,
    LinearProgram,
    LPAnswer,
    MaxMinBlock,
    Refused,
    check_backend,
    solve_program,
)
from gamesolvers.solvers.exact._exact import ExactSolver
from gamesolvers.solvers.exact._occupancy_lp import OccupancyLP
from gamesolvers.solvers.exact._restricted_game import RestrictedGame
from mdp import InputError
from mdp.basics import Floats, as_choice, as_flag

_METHODS = {"highs": ("simplex", "ipm", "pdlp"), "clarabel": ("ipm",), "piqp": ("ipm",)}

# HiGHS's interior point method wins on large sparse models, and its simplex on the rest.
_SIMPLEX_STATES = 1000
_SIMPLEX_SUCCESSORS = 20
# Below both, HiGHS heeds an interrupt in about the time that a process would take to start.
_LARGE_STATES = 1000
_LARGE_NONZEROS = 300_000
_PDLP_STEPS = 1_000_000  # by default it has no limit, and may never reach its tolerance


@dataclass(frozen=True)
class LP(ExactSolver):
    """The plain exact reference.

    `backend` is "highs", "clarabel", "piqp" or any solver that cvxpy has, and `options` are its
    own. `method` is HiGHS's "simplex", "ipm" or "pdlp"; by default the model's size decides. `form`
    is "primal" or "dual". What the backend gets wrong is repaired through the oracle, and the
    solution's `method` then says so. With `repair=False` its answer is certified as it stands, and
    `claimed` is its own opinion. Raises `MissingExtra` for a backend that is not installed, and
    `InputError` for a setting that it does not take.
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
        found = tangent = None
        if not self.repair:  # this stands if the backend has no answer, or none in time
            found = Blend.evaluated(game, np.ones(game.model.n_rows))
            yield Candidate(found, settled=False, unaided=True, method="lp (no answer)")
        lp = OccupancyLP(game)
        with ExitStack() as stack:
            highs = stack.enter_context(closing(self._highs(lp))) if self._is_highs else None
            answer = yield from self._solve(lp, highs)
            method = "lp" if answer.claimed else f"lp ({self.backend}: {answer.status})"
            if answer.point is not None and (answer.claimed or not self.repair):
                weights, values = lp.dual(answer.point[1])
                oracle.offer(weights, np.asarray(values))
                found = Blend.evaluated(game, lp.occupancy(answer.point[0]))
            if found is not None:
                alone = not self.repair
                yield Candidate(
                    found, settled=alone, claimed=answer.claimed, method=method, unaided=alone
                )
            if not self.repair:
                return
            is_warm = self.form == "primal" and self.method != "pdlp"
            if highs and is_warm and found and answer.point and self.pareto and game.k > 1:
                found, tangent = yield from _undominated(lp, highs, answer.point[0], found, oracle)
        restricted = RestrictedGame(oracle, found).using(method)
        if found is not None and not restricted.is_closed:
            restricted.respond(restricted.bound.weights)  # the answer may be right but unproven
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
    costs = sizes.min() / sizes
    scale = lp.units.min() / (float(np.abs(game.features.reward(costs)).max()) or 1.0)
    block = MaxMinBlock(Simplex(scale * costs), lp.offset, lp.units)
    with suppress(Refused):
        highs.set(solver="simplex", simplex_strategy=PRIMAL_SIMPLEX)
        highs.fix(model.n_rows, variables[-1])
        highs.set_costs(np.append(block.costs(game.features.matrix()), 0.0))
        answer = yield from highs.solve_in_background()
        if answer.claimed and answer.point:
            weights = block.weights(answer.point[1][model.n_states :]) / float(scale)
            return Blend.evaluated(game, lp.occupancy(answer.point[0])), weights
    return first, None
