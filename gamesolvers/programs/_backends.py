"""Find an LP solver by name, and run it where it can be stopped."""

from collections.abc import Generator
from functools import partial

import numpy as np
import scipy.sparse as sp

from gamesolvers.process import Process, ProcessDied
from gamesolvers.programs import _adapters, _general
from gamesolvers.programs._adapters import (
    Adapter,
    Options,
    through_clarabel,
    through_cvxpy,
    through_piqp,
)
from gamesolvers.programs._general import GeneralProgram, LPAnswer
from gamesolvers.programs._highs import through_highs
from mdp import InputError, MissingExtra, require, suggestion
from mdp.interrupts import imported

_ADAPTERS: dict[str, Adapter] = {
    "highs": through_highs,
    "clarabel": through_clarabel,
    "piqp": through_piqp,
}
# What to install for cvxpy's solvers, where that is not their own name.
_PACKAGES = {
    "gurobi": "gurobipy",
    "glpk": "cvxopt",
    "glpk_mi": "cvxopt",
    "glop": "ortools",
    "pdlp": "ortools",
    "cbc": "cylp",
    "scip": "pyscipopt",
    "copt": "coptpy",
    "ecos_bb": "ecos",
    "proxqp": "proxsuite",
    "sdpa": "sdpa-python",
    "nag": "naginterfaces",
}
# Below this many nonzeros, an interior point method ends sooner than a process would start.
_SMALL_NONZEROS = 20_000


def adapter_for(backend: str) -> Adapter:
    """Raises `MissingExtra` for a solver that is not installed, and `InputError` for no solver."""
    if backend == "piqp":
        require("piqp", extra="piqp")
    if backend in _ADAPTERS:
        return _ADAPTERS[backend]
    cvxpy = imported("cvxpy")
    if backend.upper() in cvxpy.installed_solvers():
        return partial(through_cvxpy, backend.upper())
    known = [name.lower() for name in cvxpy.settings.SOLVERS]
    if backend in known:
        package = _PACKAGES.get(backend, backend)
        raise MissingExtra(f"the backend {backend!r} is not installed: run `pip install {package}`")
    choices = dict.fromkeys([*_ADAPTERS, *known])
    raise InputError(f"unknown backend {backend!r}: {suggestion(backend, choices)}")


def check_backend(backend: str, options: Options) -> None:
    """Refuse a backend that is missing, and options that it does not take."""
    adapter, one = adapter_for(backend), np.ones(1)
    for name, value in options.items():
        trivial = GeneralProgram(one, sp.csr_array([one]), one, one, 0 * one, 2 * one)
        try:
            run = adapter(trivial, {name: value})
            if adapter is not through_highs:  # a run would fix its threads for this process
                run()
        except Exception as error:  # each library has errors of its own
            cause = f": {str(error).splitlines()[0]}" if str(error) else ""
            raise InputError(
                f"the backend {backend!r} refuses the option {name}={value!r}{cause}"
            ) from error


def solve_program(
    backend: str, program: GeneralProgram, options: Options
) -> Generator[None, None, LPAnswer]:
    """The backend's answer, yielding while it waits. Closing the generator stops the backend."""
    adapter = adapter_for(backend)
    if adapter in (through_clarabel, through_piqp) and program.matrix.nnz < _SMALL_NONZEROS:
        return adapter(program, options)()
    import cloudpickle

    # So the child need not import this package, and with it numba.
    cloudpickle.register_pickle_by_value(_adapters)
    cloudpickle.register_pickle_by_value(_general)
    with Process() as process:
        try:
            answer: LPAnswer = yield from process.wait_for(lambda: adapter(program, options)())
        except ProcessDied as error:  # out of memory, say
            return LPAnswer(str(error))
    return answer
