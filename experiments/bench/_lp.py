"""General LP solvers on the occupancy LP, at their own tolerances and with no repair."""

import math
from collections.abc import Callable

from experiments.bench._case import TOLERANCE, Answer, Case, Run
from gamesolvers.programs import DualForm, GeneralProgram, LPAnswer, adapter_for
from gamesolvers.solvers.exact import OccupancyLP


def highs(case: Case, **options: object) -> Run:
    program, scale = _program(case, dual=False)
    return _timed(adapter_for("highs")(program, options), program, scale)


def clarabel(case: Case, *, dual: bool, **options: object) -> Run:
    program, scale = _program(case, dual=dual)
    options = {"tol_gap_abs": TOLERANCE * abs(scale), **options}
    return _timed(adapter_for("clarabel")(program, options), program, scale)


def piqp(case: Case, finer: int = 1) -> Run:
    """With the inequalities eliminated, its system is over the states and features alone."""
    program, scale = _program(case, dual=True)
    gap = TOLERANCE * abs(scale) / finer
    options = {"kkt_solver": "sparse_ldlt_ineq_cond", "eps_duality_gap_abs": gap}
    return _timed(adapter_for("piqp")(program, options), program, scale)


def _program(case: Case, *, dual: bool) -> tuple[GeneralProgram, float]:
    """The LP, or the same in V and w, and its optimum over the game's value."""

    def build() -> tuple[GeneralProgram, float]:
        if dual:
            primal, scale = _program(case, dual=False)
            return DualForm(primal).program, -scale
        lp = OccupancyLP(case.game(), plain=True)
        return lp.program, lp.scale

    return case.shared("dual" if dual else "primal", build)


def _timed(solve: Callable[[], LPAnswer], program: GeneralProgram, scale: float) -> Run:
    def run() -> Answer:
        status, claimed, point = solve()
        value = math.nan if point is None else float(program.cost @ point[0]) / scale
        return Answer(value, claimed or status == "AlmostSolved", detail=status)

    return run
