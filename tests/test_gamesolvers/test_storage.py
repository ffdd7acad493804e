"""Saved games and solutions come back whole, and no file can do harm."""

import dataclasses
import io
import json
import os
import signal
import zipfile
from pathlib import Path

import numpy as np
import pytest

import gamesolvers as gs
import mdp
from mdp import limits

FIXTURES = Path(__file__).parent / "fixtures"


def small_game(kind="logs"):
    model = mdp.MDP.from_transitions(
        [0, 0, 0, 1, 1],
        [0, 0, 1, 0, 0],
        [0, 1, 2, 0, 1],
        [0.5, 0.5, 1, 0.25, 0.75],
        ends=[0, 0, 0, 1, 0],
        terminal=[2],
        start=0,
        discount=0.5,
        state_names=["=A1", "\x1b[31m\0", "é"],
        action_names=["007", "NA"],
    )
    features = {"[b]": [1, 0, 3], "cost": [[0, -1], [2, 0], [0, 0]]}
    logs = mdp.Demonstrations([[0, 0, 1, 1], [0, 2], [0, 1, 0]], [[0] * 4, [1], [0, 0]], [0, 1, 1])
    if kind == "estimated":
        return gs.game_from_logs(logs, np.eye(3), discount=0.5, unknown_sign=[0])
    random = mdp.Policy([[0.25, 0.75], [1, 0], [0, 0]])
    experts = {"none": None, "vector": [1, -1], "policy": random, "logs": logs}
    experts["mixture"] = mdp.MixedPolicy([random, [0, 0, 0]], [0.5, 0.5])
    return gs.Game(model, features, experts[kind], scale=5, tail="drop")


@pytest.mark.parametrize("kind", ["none", "vector", "policy", "mixture", "logs", "estimated"])
def test_a_game_comes_back_the_same(tmp_path, kind):
    game = small_game(kind)
    game.save(tmp_path / "game")
    again = gs.Game.load(tmp_path / "game")
    assert (type(again), type(again.expert)) == (type(game), type(game.expert))
    for name in ("names", "scale", "tail", "has_expert"):
        assert getattr(again, name) == getattr(game, name)
    assert again.model.state_names == game.model.state_names
    assert np.array_equal(again.expert_expectations, game.expert_expectations)
    assert gs.solve(again).margins == pytest.approx(gs.solve(game).margins, abs=1e-12)
    if game.expert is not None:
        rebuilt = gs.Game(again.model, again.features, again.expert, tail="drop")
        assert rebuilt.expert_expectations == pytest.approx(game.expert_expectations)


@pytest.mark.parametrize("solver", ["lp", gs.MWAL(rounds=30, record=True)], ids=str)
def test_a_solution_comes_back_the_same(tmp_path, solver):
    game = small_game()
    solution = gs.solve(game, solver)
    solution.save(tmp_path / "solution.npz")
    again = gs.Solution.load(tmp_path / "solution.npz")
    for field in dataclasses.fields(solution):
        before, after = getattr(solution, field.name), getattr(again, field.name)
        if isinstance(before, mdp.Policy | mdp.MixedPolicy):
            before, after = (mdp.occupancy(game.model, policy) for policy in (before, after))
        np.testing.assert_equal(after, before, err_msg=field.name)


def test_version_1_files_still_load():
    game = gs.Game.load(FIXTURES / "game-v1.npz")
    assert game.model.state_names == ("=A1", "\x1b[31m\0", "é")
    assert game.expert_expectations == pytest.approx(small_game().expert_expectations)
    assert [states.tolist() for states in game.expert.states] == [[0, 0, 1, 1], [0, 2], [0, 1, 0]]
    solution = gs.Solution.load(FIXTURES / "solution-v1.npz")
    assert (solution.solver, solution.rounds) == ("mwal", 30)
    for policy in (solution.policy, solution.mixture):
        own = mdp.feature_expectations(game.model, policy, game.features)
        assert own - game.expert_expectations == pytest.approx(solution.margins)


def test_a_loaded_policy_acts_in_gymnasium(tmp_path):
    env = pytest.importorskip("gymnasium").make("FrozenLake-v1", is_slippery=False)
    model, reward = mdp.from_gymnasium(env, discount=0.9)
    gs.solve(gs.Game(model, {"reward": reward})).save(tmp_path / "lake.npz")
    policy = gs.Solution.load(tmp_path / "lake.npz").policy
    state, _ = env.reset(seed=0)
    for _ in range(6):
        state, paid, *_ = env.step(policy.act(state))
    assert paid == 1


def altered(path, header=(), arrays=()):
    with np.load(FIXTURES / "game-v1.npz") as file:
        contents = dict(file) | dict(arrays)
    text = json.dumps(json.loads(contents["header"].tobytes()) | dict(header))
    np.savez(path, **contents | {"header": np.frombuffer(text.encode(), np.uint8)})
    return path


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"header": {"version": 3}}, "has format version 3, .* upgrade"),
        ({"header": {"kind": "solution"}}, "holds a 'solution', not a 'game'"),
        ({"header": {"n_actions": 10**12}}, "past the limit"),
        ({"header": {"discount": "high"}}, "discount has the wrong type"),
        ({"arrays": {"start": np.array([{}, {}, {}])}}, "start has the wrong shape or type"),
        ({"arrays": {"transitions.indices": np.array([0, 1, 2, 10**6])}}, "index out of range"),
        ({"arrays": {"transitions.indptr": np.array([0, 99, 3, 4, 4])}}, "index out of range"),
        ({"arrays": {"transitions.data": np.ones(4)}}, "sum to 2"),
    ],
)
def test_an_unusable_file_gets_a_plain_message(tmp_path, changes, message):
    with pytest.raises(gs.InputError, match=f"game.npz .*{message}"):
        gs.Game.load(altered(tmp_path / "game.npz", **changes))


def test_other_files_get_a_plain_message(tmp_path, monkeypatch):
    (tmp_path / "cut.npz").write_bytes((FIXTURES / "game-v1.npz").read_bytes()[:-100])
    np.savez(tmp_path / "other.npz", P=np.eye(2))
    claim = io.BytesIO()
    shape = {"descr": "|u1", "fortran_order": False, "shape": (10**13,)}
    np.lib.format.write_array_header_1_0(claim, shape)
    with zipfile.ZipFile(tmp_path / "claim.npz", "w") as file:
        file.writestr("header.npy", claim.getvalue())
    for name, message in (
        ("cut", "is damaged"),
        ("other", "archive of other things"),
        ("claim", "wrong shape"),
        ("absent", "there is no file"),
    ):
        with pytest.raises(gs.InputError, match=message):
            gs.Game.load(tmp_path / f"{name}.npz")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    with pytest.raises(gs.InputError, match=r"unpacks to .* past the limit"):
        gs.Game.load(FIXTURES / "game-v1.npz")


def saver(name):
    game = small_game()
    solution = gs.solve(game)
    if name.startswith("policy"):
        return lambda path: gs.save_policy(game, solution.policy, path)
    return game.save if name == "game.npz" else solution.save


@pytest.mark.parametrize("name", ["game.npz", "solution.npz", "policy.csv", "policy.parquet"])
def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, name):
    resource = pytest.importorskip("resource")
    save, path = saver(name), tmp_path / name
    save(path)
    before = path.read_bytes()
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, usual[1]))
    try:
        with pytest.raises(gs.InputError, match=f"cannot write .*{name}: .*too large"):
            save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        signal.signal(signal.SIGXFSZ, handler)
    assert path.read_bytes() == before
    assert os.listdir(tmp_path) == [name]


def test_writing_survives_ctrl_c_and_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "file", tmp_path / "link"
    path.write_text("old")
    path.chmod(0o600)
    link.symlink_to(path)
    with pytest.raises(KeyboardInterrupt), mdp.atomic_write(link) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert (path.read_text(), len(os.listdir(tmp_path))) == ("old", 2)
    with mdp.atomic_write(link) as file:
        file.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == (
        "new",
        0o600,
        True,
    )


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("from_logs", [False, True])
def test_a_game_remembers_its_units(standardize, from_logs, tmp_path):
    values, options = [[4, 0, -0.5], [2, 0, 0]], {"unknown_sign": [2], "standardize": standardize}
    if from_logs:
        logs = mdp.Demonstrations([[0, 1, 1]], [[0, 0, 0]])
        game = gs.game_from_logs(logs, values, discount=0.9, **options)
    else:
        model = mdp.MDP.from_arrays([np.eye(2)], layout="asn", start=0, discount=0.9)
        game = gs.Game(model, values, **options)
    game.save(tmp_path / "game.npz")
    for copy in (game, gs.Game.load(tmp_path / "game.npz")):
        assert copy.standardized is standardize
        assert copy.units.tolist() == ([4, 1, 0.5, 0.5, 1] if standardize else [1] * 5)


@pytest.mark.parametrize("mistake", [TypeError, AttributeError, KeyError])
def test_our_own_mistake_is_not_blamed_on_the_file(monkeypatch, mistake):
    def broken(*_, **__):
        raise mistake

    monkeypatch.setattr(mdp.MDP, "__init__", broken)
    with pytest.raises(mistake):
        gs.Game.load(FIXTURES / "game-v1.npz")


def test_a_set_is_blamed_on_the_file_only_if_its_arguments_are_wrong(tmp_path, monkeypatch):
    def with_set(kind, **others):
        weights = {"kind": kind, "axes": {}, "others": others}
        return altered(tmp_path / "game.npz", {"weights": weights})

    with pytest.raises(gs.InputError, match="no known set of weights"):
        gs.Game.load(with_set("Ball", middle=0, radius=1))
    with pytest.raises(gs.InputError, match=r"is damaged.*labels must be a list"):
        gs.Game.load(with_set("Polytope", A=[[1, -1]], b=[0], labels=5))
    monkeypatch.setattr(gs.Ball, "__init__", lambda self, centre, radius: len(radius))
    with pytest.raises(TypeError):
        gs.Game.load(with_set("Ball", centre=0, radius=1))
