"""What is compared with what. Each baseline is listed at every setting that wins somewhere."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from experiments.bench import _checks, _fronts, _lp, _ours, _planners, _textbook, _weights
from experiments.bench._case import Answer, Case, Contender, Role, Run


@dataclass(frozen=True)
class Job:
    """`needs` are the optional modules of the baselines. `stretch` multiplies the caps."""

    title: str
    ours: Contender
    baselines: tuple[Contender, ...]
    check: Callable[[Case, Answer | None, Answer], str | None]
    needs: tuple[str, ...] = ("quantecon",)
    stretch: float = 1.0


def _clarabel(form: str, linear_solver: str, role: Role = Role.MAIN, threads: int = 0) -> Contender:
    """Iterative refinement costs a third of the time, and the answer seldom needs it."""
    refine = role is Role.RESERVE
    name = f"Clarabel {linear_solver}, {form}" + ", refined" * refine + ", 1 thread" * threads
    prepare = partial(
        _lp.clarabel,
        dual=form == "dual",
        direct_solve_method=linear_solver,
        iterative_refinement_enable=refine,
        max_threads=threads,
    )
    return Contender(name, prepare, role)


def _highs(method: str, role: Role = Role.MAIN, *, presolve: bool) -> Contender:
    options: dict[str, Any] = _HIGHS_METHODS[method] | {"presolve": "on" if presolve else "off"}
    name = f"HiGHS {method}" + ", no presolve" * (not presolve)
    return Contender(name, partial(_lp.highs, **options), role)


def _quantecon_mpi(steps: int) -> Contender:
    return Contender(
        f"QuantEcon mpi, k={steps}", partial(_planners.quantecon, method="mpi", k=steps)
    )


def _mdpsolver(name: str, **options: Any) -> Contender:
    return Contender(f"mdpsolver {name}", partial(_planners.mdpsolver, **options))


def _textbook_loops(loop: Callable[..., Run]) -> tuple[Contender, ...]:
    settings: dict[str, dict[str, object]] = {
        "mpi, iteration": {"method": "mpi", "factorise": False},
        "mpi k=6, iteration": {"method": "mpi", "factorise": False, "steps": 6},
        "mpi, LU": {"method": "mpi", "factorise": True},
        "pi, LU": {"method": "pi", "factorise": True},
    }
    return tuple(Contender(f"textbook {name}", partial(loop, **o)) for name, o in settings.items())


_HIGHS_METHODS: dict[str, dict[str, Any]] = {
    "interior point": {"solver": "ipm", "run_crossover": "off"},
    "dual simplex": {"solver": "simplex", "simplex_strategy": 1},
    "primal simplex": {"solver": "simplex", "simplex_strategy": 4},
}
_LP_SOLVERS = (
    _clarabel("primal", "faer"),
    _clarabel("primal", "qdldl"),
    _clarabel("dual", "faer", threads=1),
    _highs("interior point", presolve=True),
    _highs("dual simplex", presolve=False),
    _clarabel("dual", "qdldl", Role.SMALL),
    _highs("interior point", Role.SMALL, presolve=False),
    _highs("dual simplex", Role.SMALL, presolve=True),
    _highs("primal simplex", Role.SMALL, presolve=False),
    _clarabel("primal", "faer", Role.RESERVE),
    _clarabel("primal", "qdldl", Role.RESERVE),
)
_PLANNERS = (
    *map(_quantecon_mpi, (20, 8, 60)),
    Contender("QuantEcon pi", partial(_planners.quantecon, method="pi")),
    Contender("QuantEcon vi", partial(_planners.quantecon, method="vi")),
    _mdpsolver("mpi"),
    _mdpsolver("mpi, limit 10", parIterLim=10),
    _mdpsolver("mpi, Gauss-Seidel", parIterLim=30, update="gs", parallel=False),
)

JOBS = {
    "exact": Job(
        "The exact game: solve(game) against general LP solvers",
        Contender("solve", _ours.exact),
        _LP_SOLVERS,
        _checks.exact,
        needs=(),
    ),
    "million": Job(
        "A million states: the whole game against one QuantEcon solve for one reward",
        Contender("solve", _ours.exact),
        (_quantecon_mpi(8), _quantecon_mpi(20)),
        _checks.million,
        stretch=3,
    ),
    "weights": Job(
        "Other sets of weights, and floors: solve(game) against the same problem in cvxpy",
        Contender("solve", _ours.with_rules),
        tuple(
            Contender(f"cvxpy, {name}", partial(_weights.cvxpy, solver=name.upper()))
            for name in ("Clarabel", "HiGHS")
        ),
        _checks.exact,
        needs=("cvxpy",),
    ),
    "overhead": Job(
        "Other sets of weights, and floors: solve(game) against the simplex on the same model",
        Contender("solve", _ours.with_rules),
        (Contender("the simplex game", partial(_ours.with_rules, plain=True)),),
        _checks.own_gap,
        needs=(),
    ),
    "mwal": Job(
        "MWAL against the textbook loop, for the same rounds",
        Contender("MWAL", _ours.mwal),
        _textbook_loops(_textbook.mwal),
        _checks.mwal,
    ),
    "projection": Job(
        "Projection against the textbook loop, the same steps to the same distance",
        Contender("projection", _ours.projection),
        _textbook_loops(_textbook.projection),
        _checks.projection,
    ),
    "plan": Job(
        "Planning: mdp.plan against QuantEcon and mdpsolver",
        Contender("plan", _ours.plan),
        _PLANNERS,
        _checks.plan,
        needs=("quantecon", "mdpsolver"),
    ),
    "front": Job(
        "Pareto fronts to 1e-4: pareto_front against Storm",
        Contender("pareto_front", _fronts.ours),
        (
            Contender("Storm", _fronts.storm),
            Contender(
                "Storm, optimistic", partial(_fronts.storm, method="OPTIMISTIC_VALUE_ITERATION")
            ),
            Contender("Storm, 3 times finer", partial(_fronts.storm, finer=3), Role.RESERVE),
        ),
        _fronts.check,
        needs=("stormpy",),
    ),
}
