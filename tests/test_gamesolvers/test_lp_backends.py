"""The LP's backends, forms and file."""

import sys
import tomllib
from pathlib import Path

import highspy
import numpy as np
import psutil
import pytest
import scipy.sparse as sp
from scipy.optimize import linprog

import gamesolvers as gs
from experiments import sweeps
from experiments.environments import driving, gridworld, random_game
from gamesolvers.programs._backends import adapter_for
from gamesolvers.programs._general import DualForm, GeneralProgram
from gamesolvers.testing import fork
from mdp import MissingExtra

GAME = random_game(states=12, features=3, seed=4)


@pytest.mark.parametrize("is_dual", [False, True])
@pytest.mark.parametrize("backend", ["highs", "clarabel", "piqp", "scipy"])
def test_every_kind_of_row_and_column(backend, is_dual):
    rng, inf = np.random.default_rng(1), np.inf
    A, cost = rng.normal(size=(5, 6)), rng.normal(size=6)
    low, high = np.array([0.2, -inf, -1, -0.5, -2]), np.array([0.2, 1, inf, 0.5, 2])
    lower, upper = np.array([0, -inf, -1, 0.3, 0, -inf]), np.array([inf, inf, 2, 0.3, 1, 1])
    program = GeneralProgram(cost, sp.csr_array(A), low, high, lower, upper)
    sides, bounds = np.r_[high, -low].clip(max=1e9), np.c_[lower, upper]
    truth = linprog(-cost, np.r_[A, -A], sides, bounds=bounds)
    dual = DualForm(program)
    answer = adapter_for(backend)(dual.program if is_dual else program, {})()
    x, y = (dual.primal_answer(answer) if is_dual else answer).point
    assert answer.claimed
    assert x == pytest.approx(truth.x, abs=1e-5)
    assert y == pytest.approx(truth.ineqlin.marginals[5:] - truth.ineqlin.marginals[:5], abs=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        "method=simplex,form=dual",
        "method=ipm",
        "method=pdlp",
        "backend=clarabel",
        "backend=clarabel,form=dual",
        'backend=piqp,form=dual,options={"kkt_solver": "sparse_ldlt_ineq_cond", "max_iter": 99}',
        "backend=SCIPY",
    ],
)
def test_each_backend_alone_finds_the_value(settings):
    found = gs.solve(GAME, f"lp:repair=false,{settings}")
    assert (found.claimed, found.converged, found.oracle_calls) == (True, True, 0)
    assert found.lower == pytest.approx(gs.solve(GAME).lower, abs=2 * found.tolerance)


def test_a_false_claim_is_shown_or_else_repaired():
    loose = {"tol_gap_abs": 0.1, "tol_gap_rel": 0.1, "tol_feas": 0.1, "tol_ktratio": 0.1}
    alone = gs.solve(GAME, gs.LP(backend="clarabel", options=loose, repair=False))
    assert (alone.claimed, alone.status, alone.method) == (True, "finished", "lp")
    repaired = gs.solve(GAME, gs.LP(backend="clarabel", options=loose))
    assert (repaired.converged, repaired.method) == (True, "lp, then repair")
    assert alone.lower + 1e-4 < repaired.lower <= alone.upper
    assert gs.solve(GAME, "lp").method == "lp"


def test_a_backend_that_gives_up_is_not_helped():
    solver = gs.LP(
        method="simplex", options={"simplex_iteration_limit": 1, "presolve": "off"}, repair=False
    )
    found = gs.solve(driving("bad"), solver)
    assert (found.claimed, found.method) == (False, "lp (highs: IterationLimit)")
    assert found.lower < 0.5 < 1 < found.upper  # the value is 0.79
    assert found.oracle_calls == 0


@pytest.mark.parametrize("settings", ["backend=clarabel", "backend=scs", "method=pdlp"])
def test_stopping_the_solve_ends_the_backend(settings):
    before, game = psutil.Process().children(), gridworld(48, 4, 0.9)

    def has_started(progress):
        return psutil.Process().children() != before

    found = gs.solve(game, f"lp:repair=false,{settings}", callback=has_started)
    assert (found.status, found.method) == ("stopped", "lp (no answer)")
    assert psutil.Process().children() == before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"backend": "clarabell"}, "did you mean 'clarabel'"),
        ({"backend": "clarabel", "method": "simplex"}, "unknown clarabel method"),
        ({"backend": "scs", "method": "ipm"}, "its own options"),
        ({"form": "both"}, "unknown form"),
        ({"options": "fast"}, "must be a table"),
        ({"options": {"presolv": "off"}}, "refuses the option presolv"),
        ({"backend": "clarabel", "options": {"max_iter": "many"}}, "refuses the option max_iter"),
        ({"backend": "piqp", "options": {"kkt_solver": "x"}}, "refuses the option kkt_solver"),
    ],
)
def test_bad_settings_are_refused_before_any_work(settings, message):
    with pytest.raises(gs.InputError, match=message):
        gs.LP(**settings)


@pytest.mark.parametrize(("backend", "named"), [("piqp", r"\[piqp\]"), ("gurobi", "gurobipy")])
def test_a_missing_backend_names_what_to_install(backend, named, monkeypatch):
    monkeypatch.setitem(sys.modules, "piqp", None)
    monkeypatch.setattr("cvxpy.installed_solvers", list)
    with pytest.raises(MissingExtra, match=named):
        gs.LP(backend=backend)


def test_the_saved_program_has_the_games_value(tmp_path):
    game, path = driving("bad"), tmp_path / "game.mps"
    gs.save_lp(game, path)
    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str(path))
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(gs.solve(game).lower, abs=1e-6)
    assert sum(highs.getSolution().col_value[:-1]) == pytest.approx(game.horizon)
    saved = path.read_bytes()
    for unit in (1e-12, 1e18):
        with pytest.raises(gs.InputError, match="change their units"):
            gs.save_lp(fork((unit, 0), (0, 1)), path)
    assert path.read_bytes() == saved


def test_the_shipped_sweep_runs(tmp_path):
    spec = tomllib.loads((Path(__file__).parents[2] / "docs/lp-backends.toml").read_text("utf-8"))
    problem = spec["problems"][1] | {"states": 5}
    spec |= {"problems": [problem], "seeds": 1, "time_limit": 60}
    rows = sweeps.run(spec, tmp_path, workers=1, report=False).rows
    assert [row.claimed for row in rows] == [True] * 12


def test_pdlp_does_not_diverge_on_an_easy_grid():
    game = gridworld(16, 4, 0.9, expert="suboptimal")
    assert gs.solve(game, "lp:method=pdlp,repair=false", time_limit=60).converged
