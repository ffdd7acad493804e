"""Clarabel, PIQP and cvxpy's solvers, each for a general linear program.

An adapter converts the program, and returns the function that does the solver's own work.
"""

import warnings
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from gamesolvers.programs._general import GeneralProgram, LPAnswer

Options: TypeAlias = Mapping[str, object]
Adapter: TypeAlias = Callable[[GeneralProgram, Options], Callable[[], LPAnswer]]


def through_clarabel(program: GeneralProgram, options: Options) -> Callable[[], LPAnswer]:
    """`options` are fields of Clarabel's settings."""
    import clarabel

    rows, size = program.constraints(), len(program.cost)
    inequalities = len(rows.limits) - rows.equalities
    cones = [clarabel.ZeroConeT(rows.equalities), clarabel.NonnegativeConeT(inequalities)]
    settings = clarabel.DefaultSettings()
    for name, value in {"verbose": False, **options}.items():
        setattr(settings, name, value)
    problem = sp.csc_array((size, size)), -program.cost, rows.matrix.tocsc(), rows.limits, cones

    def run() -> LPAnswer:
        # The constructor orders and analyses the system, which is the solver's own work.
        result = clarabel.DefaultSolver(*problem, settings).solve()
        status, duals = str(result.status), rows.origin @ np.array(result.z)
        return LPAnswer.of(status, status == "Solved", np.array(result.x), duals)

    return run


def through_piqp(program: GeneralProgram, options: Options) -> Callable[[], LPAnswer]:
    """`options` are fields of PIQP's settings, with `kkt_solver` by name."""
    import piqp

    solver: Any = piqp.SparseSolver()
    for name, value in options.items():
        is_named = name == "kkt_solver" and isinstance(value, str)
        setattr(solver.settings, name, getattr(piqp.KKTSolver, str(value)) if is_named else value)
    equal, size = program.row_lower == program.row_upper, len(program.cost)
    matrix = program.matrix.tocsr()
    problem = (
        *(sp.csc_matrix((size, size)), -program.cost),
        *(sp.csc_matrix(matrix[equal]), program.row_upper[equal]),
        *(sp.csc_matrix(matrix[~equal]), program.row_lower[~equal], program.row_upper[~equal]),
        *(program.lower, program.upper),
    )

    def run() -> LPAnswer:
        solver.setup(*problem)
        status, result = solver.solve(), solver.result
        if status == piqp.PIQP_INVALID_SETTINGS:
            raise ValueError("a setting is out of its range")
        duals = np.empty(len(equal))
        duals[equal], duals[~equal] = result.y, result.z_u - result.z_l
        return LPAnswer.of(status.name, status == piqp.PIQP_SOLVED, np.array(result.x), duals)

    return run


def through_cvxpy(solver: str, program: GeneralProgram, options: Options) -> Callable[[], LPAnswer]:
    """`options` are passed to `Problem.solve`."""
    import cvxpy

    cp: Any = cvxpy
    rows, x = program.constraints(), cp.Variable(len(program.cost))
    n, matrix, limits = rows.equalities, rows.matrix, rows.limits
    constraints = [matrix[:n] @ x == limits[:n]] if n else []
    constraints += [matrix[n:] @ x <= limits[n:]] if n < len(limits) else []
    problem = cp.Problem(cp.Minimize(-program.cost @ x), constraints)

    def run() -> LPAnswer:
        try:
            with warnings.catch_warnings(action="ignore"):  # the status says the same
                problem.solve(solver=solver, **options)
        except cp.SolverError as error:
            return LPAnswer(f"failed: {error}")
        duals = [constraint.dual_value for constraint in constraints]
        if x.value is None or any(dual is None for dual in duals):
            return LPAnswer(problem.status)
        claimed = problem.status == cp.OPTIMAL
        return LPAnswer.of(problem.status, claimed, x.value, rows.origin @ np.hstack(duals))

    return run
