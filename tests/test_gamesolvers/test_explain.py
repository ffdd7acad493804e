"""Explanations, scores and saved policies, against figures worked out by hand or densely."""

import json

import numpy as np
import polars as pl
import pytest

import gamesolvers as gs
import mdp

S, A, K, DISCOUNT = 6, 3, 3, 0.8
RNG = np.random.default_rng(0)
P, PHI = RNG.dirichlet(np.ones(S), (S, A)), RNG.random((S, A, K))
TEACHER, OTHER = RNG.dirichlet(np.ones(A), (2, S))
MODEL = mdp.MDP.from_arrays(P, layout="san", start=0, discount=DISCOUNT)


def expert_of(kind):
    return {
        "none": lambda: None,
        "vector": lambda: [2.0, 2.1, 2.2],
        "policy": lambda: mdp.Policy(TEACHER),
        "mixture": lambda: mdp.MixedPolicy([TEACHER, OTHER], [0.3, 0.7]),
        "logs": lambda: logs(),
        "states": lambda: mdp.Demonstrations(list(logs().step_states.reshape(300, -1))),
    }[kind]()


def logs(seed=0, episodes=300):
    return mdp.sample(MODEL, mdp.Policy(TEACHER), episodes=episodes, horizon=20, seed=seed)


def dense_totals(table):
    moves = np.einsum("sa,san->sn", table, P)
    return np.linalg.solve(np.eye(S) - DISCOUNT * moves, np.einsum("sa,sak->sk", table, PHI))[0]


def corridor(features, expert=None, **options):
    """In a state, wait, walk on or quit. Walking on from the second reaches the goal."""
    model = mdp.MDP.from_transitions(
        [0, 0, 0, 1, 1, 1],
        [0, 1, 2, 0, 1, 2],
        [0, 1, 3, 1, 2, 3],
        np.ones(6),
        start=0,
        discount=0.9,
        **{"terminal": [2, 3], "state_names": ["near", "far", "goal", "out"]} | options,
        action_names=["wait", "walk", "quit"],
    )
    values = np.zeros((4, 3))
    values[:2] = features
    return gs.Game(model, {"pay": values}, expert)


@pytest.mark.parametrize("kind", ["none", "vector", "policy", "mixture", "logs", "states"])
def test_the_gains_add_up_to_the_margin(kind):
    game = gs.Game(MODEL, PHI[:, 0] if kind == "states" else PHI, expert_of(kind))
    solution = gs.solve(game)
    found = gs.explain(game, solution, top=2)
    plain = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    listed = sum(state["gain"] for state in plain["states"]) + plain["gain_elsewhere"]
    assert listed + plain["remainder"] == pytest.approx(solution.lower, abs=1e-6)
    assert found.states()["gain"].sum() == pytest.approx(listed, abs=1e-12)
    if kind in ("none", "policy", "mixture"):
        assert plain["remainder"] == pytest.approx(0, abs=1e-12)
        by_feature = found.states().select("^gain: .*$").sum().row(0)
        assert by_feature == pytest.approx(solution.margins, abs=1e-9)
    elif kind != "vector":
        assert abs(plain["remainder"]) < 0.05
        assert "times logged" in str(found)
    assert "What was read and assumed" in found._repr_html_()


def test_a_gain_is_what_one_change_of_action_is_worth():
    changed = TEACHER.copy()
    changed[4] = [0, 0, 1]
    found = gs.explain(gs.Game(MODEL, PHI, mdp.Policy(TEACHER)), mdp.Policy(changed), by="f1")
    (row,) = found.states().iter_rows(named=True)
    assert (row["state"], row["policy_action"]) == (4, 2)
    assert row["gain"] == pytest.approx((dense_totals(changed) - dense_totals(TEACHER))[1])
    with pytest.raises(gs.InputError, match="'f9' is no feature"):
        gs.explain(found.game, found.score, by="f9")


def test_a_policy_that_quits_or_never_ends_is_pointed_out():
    walker = mdp.Policy([1, 1, 0, 0])
    quitting, lingering, sound = (
        gs.explain(game, gs.solve(game))
        for game in (corridor(pay, walker) for pay in (-1, 1, [-1, 1, -1]))
    )
    assert "quits at once" in quitting.alerts[0]
    assert quitting.to_dict()["endings"]["policy"]["last_states"] == {"out": 1}
    assert "never ends" in lingering.alerts[0]
    assert lingering.endings["policy"].endless == 1
    assert sound.alerts == [] and sound.endings["expert"].mean == 2


def test_endings_are_those_of_the_mixture_and_not_of_its_average():
    mixture = mdp.MixedPolicy([[0, 0, 0, 0], [1, 1, 0, 0]], [0.25, 0.75])
    found = gs.explain(corridor(1, mixture), mixture)
    for endings in found.endings.values():
        assert (endings.endless, endings.places[2], endings.mean) == (0.25, 0.75, None)
    assert "In 25% of episodes the policy goes on for ever" in found.alerts[0]


def test_lengths_are_not_discounted():
    endings = gs.explain(corridor(1), [[0.9, 0.1, 0]] * 4).endings["policy"]
    assert endings.mean == pytest.approx(20)  # two geometric waits
    assert endings.quantile(0.5) == 17


def fork(left, right):
    moves = np.zeros((2, 2, 2))
    moves[..., 1] = 1
    model = mdp.MDP.from_arrays(moves, layout="san", start=0, discount=0.5, terminal=[1])
    return gs.Game(model, np.array([[left, right], np.zeros((2, 2))]))


@pytest.mark.parametrize(
    ("right", "chance", "kept"),
    [
        ((1, 0.5), 4.6e-28, False),
        ((0, 1), 4.6e-28, False),
        ((0, 1e12), 1e-12, True),
        ((0, 1e28), 4.6e-28, True),
        ((0, 1), 1e-6, True),
    ],
)
def test_tables_drop_only_what_makes_no_difference(right, chance, kept):
    table = gs.policy_table(fork((1, 0), right), mdp.Policy([[1 - chance, chance], [1, 0]]))
    assert table["probability"].to_list() == ([1 - chance, chance] if kept else [1])


def test_a_tiny_feature_keeps_the_tiny_chance_that_balances_it():
    policy = mdp.Policy([[1e-13, 1 - 1e-13], [1, 0]])
    assert len(gs.policy_table(fork((1, 0), (0, 1e-13)), policy)) == 2


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_saved_policy_marks_what_it_never_reaches_and_reads_back(tmp_path, suffix):
    game, path = corridor(-1), tmp_path / f"policy.{suffix}"
    gs.save_policy(game, mdp.Policy([[0, 4.6e-28, 1], [0, 1, 0], [1, 0, 0], [1, 0, 0]]), path)
    saved = getattr(pl, f"read_{suffix}")(path)
    assert saved.rows() == [("near", "quit", 1, True), ("far", "walk", 1, False)]
    assert gs.score(game, path).totals == pytest.approx([-1])


def test_a_score_takes_every_form_of_policy(tmp_path):
    game = gs.Game(MODEL, PHI, mdp.Policy(TEACHER))
    actions = [0, 1, 2, 0, 1, 2]
    margins = dense_totals(np.eye(A)[actions]) - dense_totals(TEACHER)
    table = {"state": range(S), "action": actions}
    for given in (actions, mdp.Policy(actions), pl.DataFrame(table)):
        scored = gs.score(game, given)
        assert scored.margins == pytest.approx(margins)
        assert scored.margin == pytest.approx(margins.min())
        assert "trails the expert" in scored.notes()[0]
    assert "at least as well" in gs.score(game, game.expert).notes()[0]
    with pytest.raises(gs.InputError, match="no row for state 5"):
        gs.score(game, pl.DataFrame(table).head(5))

    gs.solve(game).save(tmp_path / "solution.npz")
    assert "No policy improves" in gs.score(game, tmp_path / "solution.npz").notes()[1]
    # Another game's bounds say nothing here.
    elsewhere = gs.score(gs.Game(MODEL, PHI, mdp.Policy(OTHER)), tmp_path / "solution.npz")
    assert elsewhere.solution is None and len(elsewhere.notes()) == 1


def test_many_features_stay_readable():
    values = np.random.default_rng(1).random((S, A, 300))
    found = gs.explain(gs.Game(MODEL, values, mdp.Policy(TEACHER)), mdp.Policy(OTHER))
    worst = found.game.names[found.score.margins.argmin()]
    assert len(str(found).splitlines()) < 70 and f"gain in {worst}" in str(found)
    assert len(found.to_dict()["margins"]) == 300
