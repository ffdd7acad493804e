"""Logs with times or no steps, states in several columns, and observations in bins."""

from datetime import date, timedelta
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import mdp
from mdp import InputError, tables

LOGS = {"episode": [*"bbbb", *"aa"], "state": [0, 1, 2, 1, 2, 0], "action": [0] * 6}
EPISODES = [[2, 0], [0, 1, 2, 1]]
SHUFFLE = [3, 4, 0, 5, 2, 1]


def episodes(logs, **options):
    features = {"state": [0, 1, 2], "gain": [0.5, 1, 2]}
    read = tables.read(demos=logs, features=features, discount=0.5, **options)
    return [states.tolist() for states in read.demos.states]


@pytest.mark.parametrize(
    ("header", "role", "times"),
    [
        ("step", "step", [0, 4, 8, 12, 0, 4]),
        ("step", "step", [0.1, 0.2, 0.3, 0.4, 7.1, 7.2]),
        ("frame", "step", [10, 11, 12, 13, 14, 15]),
        ("frame", "step", [3, 10, 40, 42, 100, 117]),
        ("t", "time", [1, 2, 3, 9, 5, 6]),
        ("ns", "time", [str(1_700_000_000 * 10**9 + i) for i in range(6)]),
        ("on", "step", [date(2024, 1, 30) + timedelta(i) for i in range(6)]),
        ("on", "step", [f"2024-01-{day}" for day in range(10, 16)]),
        ("on", "step", [f"2024-{month:02}" for month in range(1, 7)]),
        ("on", "time", ["30/01/2024", "31/01/2024", *(f"0{d}/02/2024" for d in range(1, 5))]),
        (
            "on",
            "time",
            [f"1/2/24 {t}" for t in ("9:00 AM", "11:00 AM", "1:00 PM") * 2][:3]
            + ["1/2/24 2:00 PM"] * 2
            + ["1/2/24 3:00 PM"],
        ),
        (
            "on",
            "time",
            [
                f"2024-10-27T02:{t}"
                for t in (
                    "10:00+02:00",
                    "50:00+02:00",
                    "20:00+01:00",
                    "30:00.5+01:00",
                    "00:00Z",
                    "01:00Z",
                )
            ],
        ),
    ],
)
def test_times_and_frames_put_the_rows_in_order(header, role, times):
    logs = pl.DataFrame(LOGS | {header: times})[SHUFFLE]
    assert episodes(logs, columns={role: header}) == EPISODES


def test_with_no_steps_the_rows_keep_their_order():
    assert episodes(LOGS) == episodes(LOGS | {"time": [0.5, 1, 7, 8, 0, 3]}) == EPISODES
    clock = LOGS | {"at": ["9:58", "9:59", "10:00", "10:01", "0:00", "0:01"]}
    assert episodes(clock, columns={"step": "at"}) == EPISODES


@pytest.mark.parametrize(
    ("more", "columns", "message"),
    [
        ({"episode": [*"bbaabb"]}, {}, "row 4, .*not together"),
        ({"episode": ["NA", *"11122"]}, {}, "row 0, .*the episode is missing"),
        ({"episode": ["#N/A", *"bbbaa"]}, {}, "row 0, .*the episode is missing"),
        ({"time": [4, 3, 2, 1, 2, 1]}, {}, "do not follow column 'time'"),
        ({"period": [0, 1, 2, 4, 0, 1]}, {}, "do not follow column 'period'"),
        ({"Zug": [0, 2, 1, 3, 0, 1]}, {}, "do not follow column 'Zug'"),
        ({"on": [f"2024-01-0{d}" for d in "132412"]}, {}, "do not follow column 'on'"),
        ({"next_state": [1, 1, 1, 0, 0, 0]}, {}, "row 1, .*missing or out of order"),
        ({"step": [0, 4, 8, 16, 0, 4]}, {}, "step 12 is missing.*'time': 'step'"),
        ({"step": [0.1, 0.2, 0.3, 0.5, 0, 0.1]}, {}, "row 3, .*seems to be missing"),
        ({"t": [1, 2, 2, 3, 1, 2]}, {"time": "t"}, "row 2, .*this time is also in row 1"),
        ({"t": ["23:58", "23:59", "0:00", "0:01", "1:00", "1:01"]}, {"time": "t"}, "midnight"),
        (
            {"t": ["1/2/2024", "2/1/2024", "3/3/2024", "4/4/2024"] * 2},
            {"time": "t"},
            "another order",
        ),
        ({"t": ["2024-01-01", "soon"] * 3}, {"time": "t"}, "row 1, .*'soon' is not a time"),
    ],
)
def test_an_order_that_would_be_a_guess_is_refused(more, columns, message):
    with pytest.raises(InputError, match=message):
        episodes(LOGS | {header: cells[:6] for header, cells in more.items()}, columns=columns)


MOVES = {"x": [0, 0, 1], "y": [0, 1, 1], "action": ["go"] * 3, "probability": [1] * 3}
MOVES |= {"next_x": [0, 1, 2], "y_next": [1.0, 1, 1]}
GRID = {"columns": {"state": ["x", "y"]}, "discount": 0.5, "terminal": (2, 1)}


@pytest.mark.parametrize(
    "states",
    [
        {"y": [1, 0], "x": [1.0, 0.0]},
        {"state": [(1, 1), (0, 0)]},
        {"state": [[1.0, 1.0], [0.0, 0.0]]},
        {"state": np.array([[1, 1], [0, 0]])},
        {"state": pl.Series([{"a": 1, "b": 1}, {"a": 0, "b": 0}])},
        {"state": ["(1,1)", " ( 0 , 0 )"]},
        {"state": ["[1. 1.]", "[ 0  0]"]},
        {"state": ["(np.int64(1), np.int64(1))", "('0', '0')"]},
    ],
)
def test_a_state_is_the_same_in_columns_and_as_any_tuple(states):
    read = tables.read(transitions=MOVES, demos={"episode": [0, 1]} | states, **GRID)
    assert read.model.state_names == ("(0, 0)", "(0, 1)", "(1, 1)", "(2, 1)")
    assert read.demos.step_states.tolist() == [2, 0]


def test_a_policy_on_tuples_reads_back(tmp_path):
    moves = MOVES | {"y": ["a, b", "", "c"], "y_next": ["c"] * 3}
    with pytest.raises(InputError, match="row 1, column 'y': the cell is empty"):
        tables.read(transitions=moves, start_state=(1, "c"), **GRID)
    options = GRID | {"transitions": moves | {"y": ["a, b", "c", "c"]}, "terminal": [(2, "c")]}
    model = tables.read(start_state=(0, "a, b"), **options).model
    frame = tables.policy_frame(model, mdp.Policy([0] * 4)).drop("probability")
    tables.write_table(frame, tmp_path / "policy.csv")
    read = tables.read(start_state="(1,c)", expert_policy=tmp_path / "policy.csv", **options)
    assert (model.start.argmax(), read.expert_policy.act(0)) == (0, 0)


def test_tuples_keep_their_spelling_and_their_flags():
    logs = pd.DataFrame({"episode": [0, 0], "state": [(14, False), (14, True)], "action": [0, 1]})
    features = {"sum": [14, 14], "ace": [True, False], "gain": [0.5, 0]}
    options = {"discount": 0.5, "columns": {"state": ["sum", "ace"]}}
    read = tables.read(demos=logs, features=features, **options)
    assert read.features.by_state.toarray().tolist() == [[0], [0.5]]
    logs["state"] = ["[14,False]", "[14,True]"]
    model = tables.read(demos=logs, features=features, **options).model
    assert model.state_names == ("[14,False]", "[14,True]")


def test_an_episode_may_be_in_several_columns():
    logs = LOGS | {"episode": [1] * 6, "who": LOGS["episode"]}
    assert episodes(logs, columns={"episode": ["who", "episode"]}) == EPISODES


@pytest.mark.parametrize(
    ("states", "message"),
    [
        ({"x": [0, 1]}, "has no column 'y', which is part of the state"),
        ({"state": ["(0, 0)", "[0, 0]"]}, "round and square"),
        ({"x": [0, 5], "y": [0, 0]}, r"row 1, column 'x, y': the model has no state '\(5, 0\)'"),
    ],
)
def test_a_part_of_a_state_is_refused(states, message):
    with pytest.raises(InputError, match=message):
        tables.read(transitions=MOVES, demos={"episode": [0, 1]} | states, **GRID)


EDGES = {"x": [0, 10, 20, np.inf], "y": [-1, 0, 1]}
SEEN = {"episode": [0, 0], "action": ["go"] * 2}


@pytest.mark.parametrize(
    ("logs", "bins"),
    [
        ({"x": [0, 9.9], "y": [-0.5, 0], "next_x": [9.9, 10], "next_y": [0, 0.5]}, EDGES),
        (
            {"state": ["[0 -0.5]", "[9.9 0.]"], "next_state": [[9.9, 0.0], [10.0, 0.5]]},
            {"state": list(EDGES.values())},
        ),
    ],
)
def test_logged_values_become_the_numbers_of_their_bins(logs, bins):
    read = tables.read(transitions=MOVES, demos=SEEN | logs, bins=bins, **GRID)
    assert read.demos.step_states.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("y", "bins", "message"),
    [
        ([0, 1], EDGES, "row 1, column 'y': 1 is in no bin"),
        ([0, None], EDGES, "row 1, column 'y': the cell is empty"),
        (["0", "high"], EDGES, "row 1, column 'y': 'high'"),
        ([0, 0], {"z": [0, 1]}, "`bins` names 'z'"),
        ([0, 0], {"x": [1, 0]}, "rising edges"),
        ([0, 0], {"x": 5}, "rising edges"),
        ([0, 0], {"x": [[0, 1], [0, 1]]}, "a number for each list of edges"),
    ],
)
def test_values_that_fit_no_bin_are_refused(y, bins, message):
    with pytest.raises(InputError, match=message):
        tables.read(transitions=MOVES, demos=SEEN | {"x": [0, 0], "y": y}, bins=bins, **GRID)


def test_bins_turn_trajectories_into_demonstrations():
    bins = mdp.Bins(*EDGES.values())
    rollout = SimpleNamespace(obs=[(0, -1), (25, 0.5)], acts=[1], terminal=True)
    logs = bins.demonstrations([rollout])
    assert [bins.state_names()[state] for state in logs.step_states] == ["(0, 0)", "(2, 1)"]
    assert (logs.step_actions.tolist(), logs.terminated.tolist()) == ([1, -1], [True])
    with pytest.raises(InputError, match="episode 1: observation 0: nan is in no bin"):
        bins.demonstrations([[(0, 0)], [(0, np.nan)]])


@pytest.mark.parametrize("repeats", [1, 5])
@pytest.mark.parametrize("late", [0, 2])
def test_long_columns_of_few_labels_or_of_runs_keep_a_late_one(repeats, late):
    states = [*np.repeat([0, 1] * 2000, repeats).tolist(), late]
    logs = {"episode": [0] * len(states), "state": list(map(str, states))}
    assert episodes(logs | {"action": logs["episode"]}) == [states]
