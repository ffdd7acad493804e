"""PRISM and JANI files, and models that stormpy has built."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import gamesolvers as gs
import mdp
from experiments.cli.app import app
from experiments.problems import load_problem

stormpy = pytest.importorskip("stormpy")

WALK = """mdp
const double p;
module walker
  x : [0..2] init 0;
  hurt : bool init false;
  [walk] x < 2 -> (x' = x + 1);
  [jump] x = 0 -> p : (x' = 2) + 1 - p : (hurt' = true);
  [jump] x = 0 -> (hurt' = true);
  [] x = 2 -> true;
endmodule
label "home" = x = 2;
rewards "time" true : 1; [walk] true : 2; endrewards
"""


@pytest.fixture
def walk(tmp_path):
    (path := tmp_path / "walk.prism").write_text(WALK)
    return path


def test_names_signs_and_goals(walk):
    model, rewards = mdp.from_storm(
        walk, discount=0.5, features="-time, home", goal="home", constants={"p": 0.5}
    )
    assert model.action_names == ("jump", "jump#2", "tau", "walk")
    assert model.state_names[model.start.argmax()] == "hurt=false,x=0"
    assert list(rewards) == ["-time", "home"]
    plan = mdp.plan(model, rewards["-time"])
    assert plan.value == pytest.approx(-1 / (1 - 0.5 * 0.5))
    assert model.action_names[plan.policy.act(model.start.argmax())] == "jump"
    assert mdp.evaluate(model, plan.policy, rewards["home"]).value == pytest.approx(1 / 3)


@pytest.mark.parametrize("kind", [float, stormpy.Rational])
def test_built_models_and_jani_agree_with_the_file(walk, tmp_path, kind):
    program = stormpy.instantiate_constants(stormpy.parse_prism_program(walk), "p=0.25")[0]
    stormpy.io.export_jani_to_file(jani := tmp_path / "walk.jani", program.to_jani([])[0], [])
    for source in (stormpy.build_model[kind](program), jani):
        model, rewards = mdp.from_storm(source, discount=0.9, features="time", goal=["home"])
        assert mdp.plan(model, -rewards["time"]).value == pytest.approx(-1 / (1 - 0.9 * 0.75))
        with pytest.raises(mdp.InputError, match="choose the features"):
            mdp.from_storm(source, discount=0.9)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (WALK, {"constants": {}}, "needs a value for the constants p"),
        (WALK, {"constants": {"p": 0.5, "q": 1}}, "no constant 'q'"),
        (WALK, {"constants": {"p": "high"}}, "Storm cannot build"),
        (WALK, {"features": "-tim"}, "did you mean 'time'"),
        (WALK, {"features": None}, r"=.-time,home.*are: 'time'. The labels are: 'home'$"),
        (WALK, {"goal": "hom"}, "did you mean 'home'"),
        (WALK.replace("mdp", "dtmc"), {}, "of type DTMC"),
        (WALK.replace("x < 2", "x < 3"), {}, "out of its range"),
        (WALK.replace("endmodule", ""), {}, "Storm cannot build"),
    ],
)
def test_refusals(walk, text, options, message, capfd):
    walk.write_text(text)
    with pytest.raises(mdp.InputError, match=message):
        mdp.from_storm(walk, discount=0.9, **{"constants": {"p": 0.5}, "features": []} | options)
    assert not capfd.readouterr().out


def test_prisms_own_questions(walk):
    """The jump may be fatal. The file begins with a byte order mark."""
    text = WALK.replace("x < 2 ->", "x < 2 & !hurt ->").replace("x = 0 ->", "x = 0 & !hurt ->")
    walk.write_text(text, encoding="utf-8-sig")

    def best(features, goal="home", **options):
        options |= {"features": features, "goal": goal, "constants": {"p": 0.25}}
        return gs.solve(gs.Game(*mdp.from_storm(walk, discount=1, **options))).lower

    assert best("-time") == pytest.approx(-6)
    assert best("-time,home") == pytest.approx(-1)
    assert [best("home", max_steps=steps) for steps in (1, 2)] == pytest.approx([0.25, 1])
    walk.write_text(text.replace("x < 2 & !hurt", "false"))
    with pytest.raises(mdp.InputError, match="no policy is sure to reach the goal"):
        best("-time")


def test_the_command_line(walk):
    settings = ["--set", "p=0.5", "--set", "features=-time", "--set", "goal=home"]
    result = CliRunner().invoke(app, ["solve", f"prism:{walk}", *settings, "--json"])
    assert json.loads(result.stdout)["lower"] == pytest.approx(-1 / (1 - 0.99 * 0.5))
    assert "The discount is 0.99, by default" in result.stderr
    result = CliRunner().invoke(app, ["solve", f"prism:{walk}", *settings, "--discount", "1"])
    assert "by default" not in result.stderr
    result = CliRunner().invoke(app, ["solve", f"prism:{walk}", "--set", "p=0.5"])
    assert result.exit_code == 2 and "--set features=-time,home" in result.stderr


def test_a_published_model():
    path = Path(os.environ.get("GAMESOLVERS_DATA", "")) / "prism" / "csn5.prism"
    if not path.exists():
        pytest.skip("needs GAMESOLVERS_DATA")
    grants = [f"grants{i}" for i in range(1, 6)]
    game = load_problem(f"prism:{path}", expert="uniform", features=grants)
    shares = game.features.transformed(np.diag(1 / game.expert_expectations))
    assert gs.solve(gs.Game(game.model, shares, np.ones(5))).lower == pytest.approx(3.378876, 2e-6)
