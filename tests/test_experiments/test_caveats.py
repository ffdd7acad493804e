"""What could mislead a reader is said, early, and with what to do about it."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import gamesolvers as gs
import mdp
from experiments.cli.app import app
from experiments.cli.output import print_comparison
from experiments.problems import load_problem
from gamesolvers.analysis import ending_alerts
from gamesolvers.testing import fork
from gamesolvers.text import with_method
from mdp.tables import read_samples


def bandit(features, expert=None, **options):
    model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
    return gs.Game(model, features, expert, **options)


@pytest.mark.parametrize("settings", [{"discount": 0.99}, {"discount": 1, "max_steps": 20}])
def test_a_crash_that_stops_the_clock(settings):
    P = np.zeros((4, 2, 4))  # start, road, crashed, home
    P[0, 0, 1] = P[1, :, 3] = P[2, :, 2] = P[3, :, 3] = 1
    P[0, 1, 2:] = 0.25, 0.75
    model = mdp.MDP.from_arrays(P, layout="san", start=0, terminal=[3], **settings)
    game = gs.Game(model, {"-time": [-1, -1, 0, 0]})
    solution = gs.solve(game)
    for said in (ending_alerts(game, solution.policy), gs.explain(game, solution).alerts):
        assert sum("In 25% of episodes the policy stops short" in alert for alert in said) == 1
    assert not any("stops short" in a for a in ending_alerts(game, mdp.Policy([0, 0, 0, 0])))


def test_the_weights_of_a_score_are_those_of_its_verdict():
    rng = np.random.default_rng(0)
    P, features = rng.dirichlet(np.ones(6), (6, 3)), rng.random((6, 3, 3))
    model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=0.8)
    logs = mdp.sample(model, mdp.Policy(np.full((6, 3), 1 / 3)), 200, 30, seed=0)
    game = gs.game_from_logs(logs, features, discount=0.8, min_visits=5)
    score = gs.score(game, gs.solve(game))
    weights = [float(row[1]) for row in score.table()[1:]]
    assert weights @ score.margins == pytest.approx(score.confidence.estimate)


def test_unlike_units_get_a_hint():
    game = bandit({"dollars": [[1000, 0]], "safety": [[0, 1]]})
    assert "RelativeGain()`" in str(gs.compare(game, ["auto"]))
    assert any("RelativeGain()`" in alert for alert in gs.explain(game, gs.solve(game)).alerts)
    for quiet in (game.with_rules(gs.RelativeGain()), load_problem("driving")):
        assert "RelativeGain()`" not in str(gs.compare(quiet, ["auto"]))


def test_the_nearest_weights_are_not_called_the_experts():
    game = fork((1, 0), (0.8, 0.6), (0, 1), expert=[0.85, 0.3])
    assert "far from the expert's own" in (said := str(gs.consistent_weights(game)))
    assert "`slack`" in said


def test_logs_with_no_interval_speak_first(tmp_path):
    P = np.stack([np.eye(30)[np.minimum(np.arange(30) + 1, 29)]] * 2, axis=1)
    model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=0.95)
    logs = mdp.sample(model, mdp.Policy(np.full((30, 2), 0.5)), 50, 3, seed=0)
    gs.Game(model, {"pay": np.tile([1, 0], (30, 1))}, logs).save(tmp_path / "game.npz")
    said = CliRunner().invoke(app, ["solve", str(tmp_path / "game.npz")]).stdout
    assert said.index("There is no interval") < said.index("lower bound")


def test_floors_say_what_is_wrong():
    game = bandit({"-risk": [[-1, -0.2]], "output": [[1, 0]]})
    assert "-risk=-1." in str(gs.compare(game.with_rules(at_least={"-risk": 1}), ["auto"]))
    floored = game.with_rules(at_least={"output": 3})
    assert "never above 0" not in str(gs.compare(floored, ["auto"]))
    assert "below its floor of 3." in gs.score(floored, mdp.Policy([0])).notes()[1]
    with pytest.raises(gs.Declined, match=r"'mwal'.*`takes_floors`"):
        gs.solve(floored, "mwal")


def test_tables_say_what_to_do():
    with pytest.raises(gs.InputError, match="rename its column to '-spend'"):
        read_samples({"spend": [0.5], "output": [0.5]}, ["-spend", "output"])
    demos = {"episode": [1] * 3, "step": [0, 1, 3], "state": ["a"] * 3, "action": ["x"] * 3}
    with pytest.raises(gs.InputError, match="split the episode"):
        gs.game_from_tables(demos=demos, features={"state": ["a"], "pay": [1]}, discount=0.5)


def test_a_solver_is_named_once():
    method = "lp (highs: SolveError), then repair"
    assert with_method("lp", "lp", method) == method
    assert with_method("auto", "auto", "newton") == "auto (newton)"


def test_latex_spells_out_greek_letters_and_symbols():
    game = bandit({"Δv≥α": [[1, 0]], "CO₂": [[0, 1]]})
    latex = gs.score(game, mdp.Policy([0])).to_latex()
    assert r"$\Delta$v$\geq$$\alpha$" in latex and "CO$_2$" in latex


@pytest.mark.parametrize("settings", [{"discount": 0.95}, {"discount": 1, "max_steps": 10}])
def test_a_dead_end_counts_only_the_episodes_that_are_trapped(settings):
    moves = np.zeros((4, 1, 4))  # work, shipped, lost, delivered
    moves[0, 0, 1] = moves[2, 0, 2] = moves[3, 0, 3] = 1
    moves[1, 0, 2:] = 0.01, 0.99
    model = mdp.MDP.from_arrays(moves, layout="san", start=0, terminal=[3], **settings)
    game = gs.Game(model, {"pay": [1, 0, 0, 0]})
    (alert,) = ending_alerts(game, gs.solve(game).policy)
    assert alert.startswith("In 1") and "100" not in alert and "state 2." in alert


def test_units_get_no_hint_where_they_decide_nothing():
    model = mdp.MDP.from_arrays([[[1], [1], [1]]], layout="san", start=0, discount=0.5)
    game = gs.Game(model, {"dollars": [[0, 1e3, 2e3]], "safety": [[1, 1, 0]]}, mdp.Policy([0]))
    assert "small units" not in str(gs.compare(game, ["auto"]))


def test_the_command_line_names_its_own_flag_for_unlike_units(capsys):
    print_comparison(gs.compare(bandit({"dollars": [[1000, 0]], "safety": [[0, 1]]}), ["auto"]))
    assert "--relative-gain" in capsys.readouterr().out


def test_alerts_in_json_name_the_flag_too(tmp_path):
    bandit({"dollars": [[1000, 0]], "safety": [[0, 1]]}).save(saved := tmp_path / "game.npz")
    command = ["solve", str(saved), "--json", "--report", str(tmp_path / "report.html")]
    alerts = json.loads(CliRunner().invoke(app, command).stdout)["alerts"]
    assert any(alert.endswith("use --relative-gain.") for alert in alerts)


def test_a_narrow_miss_of_a_floor_shows():
    game = bandit({"output": [[1, 2]]})
    total = gs.score(game, mdp.Policy([0])).totals[0]
    floored = game.with_rules(at_least={"output": total + 1e-8})
    assert "1e-08 below its floor" in gs.score(floored, mdp.Policy([0])).notes()[1]


def test_a_ranking_does_not_claim_the_weights_of_fresh_logs():
    rng = np.random.default_rng(0)
    moves = rng.dirichlet(np.ones(6), (6, 3))
    model = mdp.MDP.from_arrays(moves, layout="san", start=0, discount=0.8)
    own, fresh = (
        mdp.sample(model, mdp.Policy(np.full((6, 3), 1 / 3)), 200, 30, seed=s) for s in (0, 1)
    )
    game = gs.Game(model, rng.random((6, 3, 3)), own)
    said = " ".join(str(gs.explain(game, gs.score(game, gs.solve(game), fresh))).split())
    assert "for the least margin in the model" in said and "as in the totals" not in said
