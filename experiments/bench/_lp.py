"""General LP solvers on the occupancy LP: maximise B with x ≥ 0, flow·x = D and Φᵀx − B ≥ μ_E."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from experiments.bench._case import TOLERANCE, Answer, Case, Run
from mdp.basics import Floats, Sparse


class _Program(NamedTuple):
    """Scaled by S, so that the start distribution has mean 1 and clears solvers' tolerances."""

    flow: Sparse  # S × R
    features: Sparse  # k × R
    start: Floats
    expert: Floats
    scale: int

    @classmethod
    def of(cls, case: Case) -> "_Program":
        game = case.game()
        model, scale = game.model, game.model.n_states
        leaving = sp.eye_array(model.n_states, format="csr")[model.row_state]
        flow = (leaving - model.discount * model.transitions).T
        features = game.features.matrix().T
        return cls(flow, features, scale * model.start, scale * game.expert_expectations, scale)

    def primal(self) -> tuple[Floats, Sparse, Floats]:
        """Minimise cost·(x, B): the first S rows equal `bound`, and the others are at most it."""
        k, rows = self.features.shape
        matrix = sp.block_array([[self.flow, None], [-self.features, np.ones((k, 1))]])
        return np.r_[np.zeros(rows), -1], matrix.tocsc(), np.r_[self.start, -self.expert]


def highs(case: Case, **options: Any) -> Run:
    import highspy

    program = _Program.of(case)
    cost, matrix, bound = program.primal()
    lp = highspy.HighsLp()
    lp.num_row_, lp.num_col_ = matrix.shape
    lp.col_cost_ = cost
    lp.col_lower_ = np.r_[np.zeros(len(cost) - 1), -np.inf]
    lp.col_upper_ = np.full(len(cost), np.inf)
    lp.row_lower_ = np.r_[program.start, np.full(len(program.expert), -np.inf)]
    lp.row_upper_ = bound
    entries = lp.a_matrix_
    entries.start_, entries.index_, entries.value_ = matrix.indptr, matrix.indices, matrix.data
    solver = highspy.Highs()  # type: ignore[no-untyped-call,unused-ignore]
    codes = [solver.setOptionValue(*item) for item in ({"output_flag": False} | options).items()]
    if highspy.HighsStatus.kError in [*codes, solver.passModel(lp)]:
        raise RuntimeError("HiGHS refused the options or the model")

    def run() -> Answer:
        solver.run()
        status = solver.getModelStatus()
        value = solver.getSolution().col_value[-1] / program.scale
        return Answer(value, status == highspy.HighsModelStatus.kOptimal, detail=status.name[1:])

    return run


def clarabel(case: Case, *, dual: bool, **options: Any) -> Run:
    """With `dual`, Clarabel is handed the same LP in V and w, which makes a smaller system."""
    import clarabel

    program = _Program.of(case)
    k, rows = program.features.shape
    if dual:
        cost, equalities = np.r_[program.start, -program.expert], 1
        bound = np.r_[1, np.zeros(rows + k)]
        blocks = [[None, np.ones((1, k))], [-program.flow.T, program.features.T]]
        matrix = sp.block_array([*blocks, [None, -sp.eye_array(k)]], format="csc")
    else:
        (cost, matrix, bound), equalities = program.primal(), len(program.start)
        matrix = sp.vstack([matrix, -sp.eye_array(rows, rows + 1)], format="csc")
        bound = np.r_[bound, np.zeros(rows)]
    cones = [clarabel.ZeroConeT(equalities), clarabel.NonnegativeConeT(len(bound) - equalities)]
    no_quadratic = sp.csc_array((len(cost), len(cost)))
    settings = clarabel.DefaultSettings()
    for name, value in {
        "verbose": False,
        "tol_gap_abs": TOLERANCE * program.scale,
        **options,
    }.items():
        setattr(settings, name, value)

    def run() -> Answer:
        # The constructor orders and analyses the system, which is the solver's own work.
        result = clarabel.DefaultSolver(no_quadratic, cost, matrix, bound, cones, settings).solve()
        value = result.obj_val / program.scale * (1 if dual else -1)
        status = str(result.status)
        return Answer(value, status in ("Solved", "AlmostSolved"), detail=status)

    return run
