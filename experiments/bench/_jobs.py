"""What is compared with what. Each baseline is listed at every setting that wins somewhere."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from experiments.bench import (
    _checks,
    _end_to_end,
    _fronts,
    _lp,
    _ours,
    _planners,
    _prism,
    _storm,
    _textbook,
    _weights,
)
from experiments.bench._case import Contender, Run, on_our_own, on_outside


@dataclass(frozen=True)
class Job:
    """`needs` are the optional modules that it cannot do without. `stretch` multiplies the caps.

    `first` names, by family, the baseline that is likely to win. With a `cost` as its unit, the
    figure is our time over theirs. A job that is not a `race` has only contenders of our own, and
    each runs to its end.
    """

    title: str
    ours: Contender
    baselines: tuple[Contender, ...]
    check: _checks.Check
    needs: tuple[str, ...] = ()
    stretch: float = 1.0
    first: Mapping[str, str] = field(default_factory=dict)
    cost: str = ""
    race: bool = True


def _clarabel(form: str, linear_solver: str, *loses_on: str, threads: int = 0) -> Contender:
    """Iterative refinement and equilibration cost up to half the time, and are seldom needed."""
    name = f"Clarabel {linear_solver}, {form}" + ", 1 thread" * threads
    care = "iterative_refinement_enable", "equilibrate_enable"
    options: dict[str, Any] = {"direct_solve_method": linear_solver, "max_threads": threads}
    options |= dict.fromkeys(care, False)
    prepare = partial(_lp.clarabel, dual=form == "dual", **options)
    quick = Contender(name, prepare, "clarabel", loses_on=loses_on)
    return quick.or_else("refined", **dict.fromkeys(care, True))


def _highs(method: str, *loses_on: str, presolve: bool, small: bool = False) -> Contender:
    options: dict[str, Any] = _HIGHS_METHODS[method] | {"presolve": "on" if presolve else "off"}
    name = f"HiGHS {method}" + ", no presolve" * (not presolve)
    return Contender(name, partial(_lp.highs, **options), "highspy", small, loses_on)


def _cvxpy(name: str, *loses_on: str, **options: Any) -> Contender:
    prepare = partial(_weights.cvxpy, solver=name.split()[0].upper(), **options)
    return Contender(f"cvxpy, {name}", prepare, "cvxpy", loses_on=loses_on)


def _quantecon(method: str, **options: Any) -> Contender:
    name = f"QuantEcon {method}" + "".join(f", {key}={value}" for key, value in options.items())
    prepare = partial(_planners.quantecon, method=method, **options)
    return Contender(name, prepare, "quantecon", runs=on_our_own)


def _mdpsolver(name: str, **options: Any) -> Contender:
    prepare = partial(_planners.mdpsolver, **options)
    return Contender(f"mdpsolver {name}", prepare, "mdpsolver", runs=on_our_own)


def _storms(task: Callable[..., Run], *methods: str, **options: Any) -> tuple[Contender, ...]:
    """Its default, which takes one strongly connected component at a time, and these methods."""
    name = "Storm" + ", its own discounting" * bool(options)

    def storm(label: str, method: str | None) -> Contender:
        prepare = partial(task, method=method, **options)
        usual = Contender(name + label, prepare, "stormpy", runs=on_outside)
        return usual.or_else("3 times finer", finer=3)

    return storm("", None), *(storm(f", {label}", _STORM_METHODS[label]) for label in methods)


def _textbook_job(
    title: str, ours: Contender, loop: Callable[..., Run], check: _checks.Check
) -> Job:
    def textbook(name: str, *loses_on: str, **options: Any) -> Contender:
        prepare = partial(loop, factorise=name.endswith("LU"), **options)
        return Contender(f"textbook {name}", prepare, "quantecon", loses_on=loses_on)

    loops = (
        textbook("mpi, iteration", method="mpi"),
        textbook("mpi k=6, iteration", method="mpi", steps=6),
        textbook("mpi, LU", "random", "sepsis", method="mpi"),
        textbook("pi, LU", "random", "sepsis", "grid", "driving", method="pi"),
    )
    first = dict.fromkeys(("queue", "inventory"), "textbook pi, LU")
    return Job(title, ours, loops, check, needs=("quantecon",), first=first)


_HIGHS_METHODS: dict[str, dict[str, Any]] = {
    "interior point": {"solver": "ipm", "run_crossover": "off"},
    "dual simplex": {"solver": "simplex", "simplex_strategy": 1},
    "primal simplex": {"solver": "simplex", "simplex_strategy": 4},
}
_STORM_METHODS = {
    "optimistic": "OPTIMISTIC_VALUE_ITERATION",
    "sound value iteration": "SOUND_VALUE_ITERATION",
    "interval iteration": "INTERVAL_ITERATION",
    "policy iteration": "POLICY_ITERATION",
}
_EXACT_PEERS = (
    *_storms(_storm.game, "optimistic"),
    Contender("PIQP, dual", _lp.piqp, "piqp", loses_on=("random",)).or_else("finer", finer=100),
    _clarabel("primal", "faer", "grid"),
    _clarabel("primal", "qdldl", "random"),
    _clarabel("dual", "faer", threads=1),
    _clarabel("dual", "qdldl", "random"),
    _highs("interior point", "grid", "smooth", presolve=True),
    _highs("dual simplex", "grid", "smooth", "random", presolve=False),
    _highs("interior point", presolve=False, small=True),
    _highs("dual simplex", presolve=True, small=True),
    _highs("primal simplex", presolve=False, small=True),
)
_PLANNERS = (
    *_storms(_storm.plan, *_STORM_METHODS),
    *_storms(_storm.plan, discounts=True),
    *(_quantecon("mpi", k=steps) for steps in (20, 8, 60)),
    _quantecon("pi"),
    _quantecon("vi"),
    _mdpsolver("mpi"),
    _mdpsolver("mpi, limit 10", parIterLim=10),
    _mdpsolver("mpi, limit 5, serial", parIterLim=5, parallel=False),
    _mdpsolver("mpi, Gauss-Seidel", parIterLim=30, update="gs", parallel=False),
)
_FINER = dict.fromkeys(("tol_feas", "tol_gap_abs", "tol_gap_rel"), 1e-10)
_BACKWARD = Contender("QuantEcon backward_induction", _planners.backward_induction, "quantecon")

JOBS = {
    "exact": Job(
        "The exact game: solve(game) against general LP solvers and Storm",
        Contender("solve", _ours.exact),
        _EXACT_PEERS,
        _checks.exact,
        first={
            "grid": "Clarabel qdldl, dual",
            "smooth": "Clarabel qdldl, primal",
            "random": "Clarabel faer, primal",
            "sepsis": "HiGHS dual simplex, no presolve",
        },
    ),
    "million": Job(
        "A million states: the whole game against one QuantEcon solve for one reward",
        Contender("solve", _ours.exact),
        (_quantecon("mpi", k=8), _quantecon("mpi", k=20)),
        _checks.game_or_plan(_checks.exact),
        needs=("quantecon",),
        stretch=3,
        cost=" solves",
    ),
    "weights": Job(
        "Other sets of weights, and floors: solve(game) against the same problem in cvxpy",
        Contender("solve", _ours.exact),
        (
            _cvxpy("Clarabel").or_else("finer", **_FINER),
            _cvxpy("Clarabel qdldl", "random", direct_solve_method="qdldl").or_else(
                "finer", **_FINER
            ),
            _cvxpy("HiGHS", "random", "smooth"),
        ),
        _checks.exact,
        first=dict.fromkeys(("grid", "smooth"), "cvxpy, Clarabel qdldl"),
    ),
    "overhead": Job(
        "Other sets of weights, and floors: solve(game) against the simplex on the same model",
        Contender("solve", _ours.exact),
        (Contender("the simplex game", partial(_ours.exact, plain=True)),),
        _checks.own_gap,
    ),
    "mwal": _textbook_job(
        "MWAL against the textbook loop, for the same rounds",
        Contender("MWAL", _ours.mwal),
        _textbook.mwal,
        _checks.mwal,
    ),
    "projection": _textbook_job(
        "Projection against the textbook loop, the same steps to the same distance",
        Contender("projection", _ours.projection),
        _textbook.projection,
        _checks.projection,
    ),
    "plan": Job(
        "Planning: mdp.plan against QuantEcon and mdpsolver, or on outside models against Storm",
        Contender("plan", _ours.plan),
        _PLANNERS,
        _checks.plan,
        first=dict.fromkeys(("queue", "inventory"), "QuantEcon pi"),
    ),
    "front": Job(
        "Pareto fronts to 1e-4: pareto_front against Storm",
        Contender("pareto_front", _fronts.ours),
        _storms(_storm.front, "optimistic"),
        _fronts.check,
        needs=("stormpy",),
    ),
    "auto": Job(
        "Awkward shapes: auto against the fastest of our own methods",
        Contender("auto", _ours.by_default),
        tuple(
            Contender(method, partial(_ours.by_default, solver=method))
            for method in ("column-generation", "newton", "interior-point")
        ),
        _checks.same_value,
        cost="× the best",
    ),
    "horizon-plan": Job(
        "Planning over 1,000 steps: mdp.plan against QuantEcon's backward induction",
        Contender("plan", _ours.plan),
        (_BACKWARD,),
        _checks.plan,
        needs=("quantecon",),
    ),
    "horizon-game": Job(
        "The game over 1,000 steps, against one backward induction for one reward",
        Contender("solve", _ours.by_default),
        (_BACKWARD,),
        _checks.game_or_plan(_checks.same_value),
        needs=("quantecon",),
        stretch=3,
        cost=" solves",
    ),
    "convert": Job(
        "A PRISM model: converting it with mdp.from_storm, against Storm's time to build it",
        Contender("from_storm", _prism.convert, "stormpy"),
        (Contender("Storm, building", _prism.build, "stormpy"),),
        _checks.same_size,
        needs=("stormpy",),
        stretch=6,
    ),
    "end-to-end": Job(
        "End to end, in seconds, with start-up and loading",
        Contender("Python", _end_to_end.python, runs=lambda case: bool(case.script)),
        (Contender("command", _end_to_end.command_line, runs=lambda case: bool(case.command)),),
        _checks.same_value,
        stretch=1.5,
        race=False,
    ),
}
