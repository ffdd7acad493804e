"""`solve --report`, `score`, and the page that they write."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner

import gamesolvers as gs
import mdp
from experiments.cli.app import app
from experiments.report import write_explanation
from tests import test_docs as docs

PAGE = "docs/explaining.md"
MACHINE = ["--transitions", "transitions.csv", "--start-state", "good", "--discount", "0.9"]


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in re.findall(r'```csv title="(.*?)"\n(.*?)```', docs.read(PAGE), re.DOTALL):
        Path(name).write_text(text)


def test_the_examples(files, tmp_path, monkeypatch, capsys):
    docs.test_the_examples(PAGE, tmp_path, monkeypatch, capsys)
    page = BeautifulSoup(Path("report.html").read_text(encoding="utf-8"), "html.parser")
    assert "Read transitions.csv: 6 rows" in page.select_one("#premises").text
    assert [cell.text for cell in page.select("#states tbody td")[:3]] == ["worn", "run", "repair"]


def test_users_text_stays_text_and_the_page_needs_nothing_else(tmp_path):
    odd = '<script>alert("{{ 7 * 7 }}")</script>\x1b[2J'
    moves = np.zeros((3, 2, 3))
    moves[:, 0, 1] = moves[:, 1, 2] = 1
    names = {"state_names": [odd, f"1{odd}", f"2{odd}"], "action_names": [odd, "<b>"]}
    model = mdp.MDP.from_arrays(moves, layout="san", start=0, discount=0.9, terminal=[2], **names)
    game = gs.Game(model, {odd: [1, 2, 0], "<img>": [0, 1, 0]}, mdp.Policy([1, 1, 1]))
    found = gs.explain(game, gs.solve(game))
    write_explanation(found, tmp_path / "page.html", title=odd)
    written = (tmp_path / "page.html").read_text(encoding="utf-8")
    for markup in (written, found._repr_html_()):
        page = BeautifulSoup(markup, "html.parser")
        assert not page.select("script, img, b, link, [src]")
        assert page.text.count('<script>alert("{{ 7 * 7 }}")') > 4
    assert "\x1b" not in written + str(found)
    assert "never ends" in BeautifulSoup(written, "html.parser").select_one(".alert").text


def test_solve_points_out_a_policy_that_quits(tmp_path):
    table = tmp_path / "walk.csv"
    table.write_text("state,action,next_state,probability,pay\na,go,a,1,-1\na,quit,b,1,-1\n")
    arguments = ["--transitions", str(table), "--start-state", "a", "--terminal", "b"]
    assert "quits at once" in run("solve", *arguments, "--discount", "0.9").stdout


def test_score_gives_the_totals_of_a_rule(files):
    result = run("score", *MACHINE, "--policy", "early.csv", "--json")
    visits = 1 / (1 - 0.9 * 0.8 - 0.9**2 * 0.2)  # to the good state
    totals = {"output": visits, "savings": -0.3 * 0.9 * 0.2 * visits}
    assert json.loads(result.stdout)["totals"] == pytest.approx(totals)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["solve", "--report", "transitions.csv"], "already uses that file"),
        (["solve", "--report", "usual.csv"], "must end in .html"),
        (["solve", "--report", "missing/page.html"], "there is no folder"),
        (["score"], "--policy"),
        (["score", "--policy", "early.csv", "--report", "early.csv"], "already uses that file"),
        (["score", "--policy", "missing.npz"], "missing.npz"),
    ],
)
def test_bad_requests_lose_nothing(files, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(*arguments, *MACHINE)
    assert result.exit_code == 2 and message in result.stderr
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


def test_score_judges_on_fresh_logs(files):
    rng = np.random.default_rng(0)
    for name, episodes in (("old.csv", 200), ("new.csv", 300)):
        steps = ((e, t, *rng.integers(2, size=2)) for e in range(episodes) for t in range(10))
        lines = (",".join(map(str, step)) for step in steps)
        Path(name).write_text("\n".join(["episode,step,state,action", *lines]))
    Path("pay.csv").write_text("state,action,pay\n0,0,0\n0,1,1\n1,0,0\n1,1,1\n")
    game = ["--features", "pay.csv", "--demos", "old.csv", "--discount", "0.5"]
    run("solve", *game, "--save-policy", "policy.csv")
    result = run("score", *game, "--policy", "policy.csv", "--fresh", "new.csv", "--json")
    trust = json.loads(result.stdout)["confidence"]
    low, high = trust["approximate_interval"]
    assert trust["held_out"] == 300 and 0.8 < low < 1 < high < 1.2  # 2 against the coin's 1
    again = run("score", *game, "--policy", "policy.csv", "--fresh", "old.csv")
    assert again.exit_code == 2 and "fitted to these episodes" in again.stderr


def test_with_no_model_solve_leads_with_the_held_out_figure(tmp_path):
    rng = np.random.default_rng(0)
    model = mdp.MDP.from_arrays(rng.dirichlet([1] * 4, (4, 2)), layout="san", start=0, discount=0.8)
    logs = mdp.sample(model, mdp.Policy(np.full((4, 2), 0.5)), episodes=400, horizon=20, seed=0)
    game = gs.game_from_logs(logs, rng.random((4, 2, 2)), discount=0.8)
    game.save(tmp_path / "game.npz")
    headline = gs.confidence(game, gs.solve(game)).notes()[0]
    printed = run("solve", str(tmp_path / "game.npz"), "--report", str(tmp_path / "p.html")).stdout
    assert printed.startswith(headline) and "no guarantee" in printed
    page = BeautifulSoup((tmp_path / "p.html").read_text(encoding="utf-8"), "html.parser")
    assert page.select_one(".lead").text == headline


def test_the_page_says_what_a_state_is_and_the_seed_draws_the_split(files):
    rng = np.random.default_rng(0)
    steps = (f"{i // 10},{rng.integers(2)},{rng.integers(20)},{i % 3}" for i in range(400))
    Path("logs.csv").write_text("\n".join(["episode,wear,heat,action", *steps]))
    Path("pay.csv").write_text("wear,heat,pay\n0,0,0\n0,1,5\n1,0,2\n1,1,3\n")
    game = "--features pay.csv --demos logs.csv --column state=wear --column state=heat"
    options = [*game.split(), "--bins", "heat=0,10,inf", "--discount", "0.5"]
    for seed in "01":
        saving = ["--report", "page.html", "--save-game", f"{seed}.npz"]
        result = run("solve", *options, "--seed", seed, *saving)
        assert result.exit_code == 0, result.stderr
    page = Path("page.html").read_text()
    assert "A state is (wear, heat)." in page and "with edges 0, 10, inf." in page
    assert (gs.Game.load("0.npz").held_out != gs.Game.load("1.npz").held_out).any()
