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
        assert "±" in str(found) and "times logged" in str(found)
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
    assert "goes on for ever in 25% of episodes" in found.alerts[0]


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
    assert "no policy is better" in gs.score(game, tmp_path / "solution.npz").notes()[1]
    # Another game's bounds say nothing here.
    elsewhere = gs.score(gs.Game(MODEL, PHI, mdp.Policy(OTHER)), tmp_path / "solution.npz")
    assert elsewhere.solution is None and len(elsewhere.notes()) == 1


def test_with_no_model_a_given_policy_is_judged_on_the_logs():
    game = gs.game_from_logs(logs(1, 3000), PHI, discount=DISCOUNT)
    scored = gs.score(game, mdp.Policy(OTHER))
    truth = dense_totals(OTHER) - dense_totals(TEACHER)
    assert (np.abs(scored.margins - truth) <= scored.confidence.errors).all()
    assert scored.confidence.errors.max() < 0.25


def test_with_no_model_the_held_out_figure_leads(tmp_path):
    game = gs.game_from_logs(logs(), PHI, discount=DISCOUNT)
    solution = gs.solve(game)
    trust, found = gs.confidence(game, solution), gs.explain(game, solution)
    assert str(found).startswith(trust.notes()[0])
    assert found.score.margins == pytest.approx(trust.estimates)
    assert "fitted margin" in str(found) and "no guarantee" in str(found)
    # Scoring a solution on its own logs must not pass them off as fresh.
    assert gs.score(game, solution).confidence.held_out == trust.held_out < 300
    table = gs.policy_table(game, solution.policy)
    assert set(table["basis"]) <= {"free", "follows expert", "no evidence"}
    gs.save_policy(game, solution.policy, tmp_path / "policy.csv")
    again = gs.read_policy(game, tmp_path / "policy.csv")
    assert again.probabilities == pytest.approx(solution.policy.probabilities)


@pytest.mark.parametrize(("episodes", "solver"), [(3000, "auto"), (60, "mwal:rounds=20")])
def test_a_saved_policy_is_not_judged_on_the_episodes_it_was_fitted_to(tmp_path, episodes, solver):
    def game(seed):
        return gs.game_from_logs(logs(seed, episodes), PHI, discount=DISCOUNT, min_visits=40)

    first, path = game(0), tmp_path / "policy.csv"
    gs.save_policy(first, gs.solve(first, solver).policy, path)
    assert gs.score(game(0), path).confidence.held_out == first.held_out.sum() < episodes
    assert gs.score(game(1), path).confidence.held_out == episodes
    assert gs.score(first, path, logs(1, episodes)).confidence.held_out == episodes
    with pytest.raises(gs.InputError, match="fitted to these episodes"):
        gs.score(game(0), path, logs(0, episodes))


def test_a_section_6_policy_is_scored_from_its_table():
    game = gs.game_from_logs(logs(), PHI, discount=DISCOUNT, method="section6")
    solution = gs.solve(game)
    scored = gs.score(game, gs.policy_table(game, solution.policy))
    assert scored.is_only_fitted and scored.margins == pytest.approx(solution.margins)


def test_logs_that_cannot_judge_leave_only_figures_marked_as_fitted():
    game = gs.game_from_logs(logs(episodes=3), PHI, discount=DISCOUNT)
    scored = gs.score(game, gs.solve(game))
    assert scored.is_only_fitted
    assert scored.table()[0][2:] == ["fitted expert", "fitted policy", "fitted margin"]


def test_many_features_stay_readable():
    values = np.random.default_rng(1).random((S, A, 300))
    found = gs.explain(gs.Game(MODEL, values, mdp.Policy(TEACHER)), mdp.Policy(OTHER))
    worst = found.game.names[found.score.margins.argmin()]
    assert len(str(found).splitlines()) < 70 and f"gain in {worst}" in str(found)
    assert len(found.to_dict()["margins"]) == 300
