"""General LP solvers on the occupancy LP, at their own tolerances and with no repair."""

import math
from collections.abc import Callable

from experiments.bench._case import TOLERANCE, Answer, Case, Run
from gamesolvers.programs import DualForm, GeneralProgram, LPAnswer, adapter_for
from gamesolvers.solvers.exact import OccupancyLP


def highs(case: Case, **options: object) -> Run:
    lp = OccupancyLP(case.game(), plain=True)
    return _timed(adapter_for("highs")(lp.program, options), lp.program, lp.scale)


def clarabel(case: Case, *, dual: bool, **options: object) -> Run:
    """With `dual`, Clarabel is handed the same LP in V and w, which makes a smaller system."""
    lp = OccupancyLP(case.game(), plain=True)
    program = DualForm(lp.program).program if dual else lp.program
    options = {"tol_gap_abs": TOLERANCE * lp.scale, **options}
    solve = adapter_for("clarabel")(program, options)
    return _timed(solve, program, -lp.scale if dual else lp.scale)


def _timed(solve: Callable[[], LPAnswer], program: GeneralProgram, scale: float) -> Run:
    def run() -> Answer:
        status, claimed, point = solve()
        value = math.nan if point is None else float(program.cost @ point[0]) / scale
        return Answer(value, claimed or status == "AlmostSolved", detail=status)

    return run
