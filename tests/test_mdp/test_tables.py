"""Tables as people save them give the clean file's result, or an error that names the place."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import mdp
from mdp import InputError, limits, tables

CLEAN = """\
state,action,next_state,probability,gain
NA,run,NA,0.75,1.5
NA,run,007,0.25,-2.25
NA,fix,NA,1,0
007,fix,NA,0.5,4
007,fix,7,0.5,1250.5
7,fix,NA,1,-1
"""
HEADER, *ROWS = CLEAN.splitlines()
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
FEATURES = "state,wear\nNA,0\n007,1\n7,2\n"
DEMOS = "episode,step,state,action\nb,1,NA,run\nb,2,007,fix\na,2,NA,\na,1,NA,fix\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Read tables given as text, from files named after their kind."""
    monkeypatch.chdir(tmp_path)

    def read(**given):
        options = {"transitions": CLEAN, "discount": 0.5} | given
        if not given.keys() & {"start", "demos"}:
            options.setdefault("start_state", "NA")
        for kind, text in options.items():
            if isinstance(text, bytes) or (isinstance(text, str) and set(text) & set("\r\n")):
                options[kind] = f"{kind}.csv"
                (tmp_path / options[kind]).write_bytes(
                    text if type(text) is bytes else text.encode()
                )
        return tables.read(**options)

    return read


def assert_clean(result):
    model = result.model
    assert (model.state_names, model.action_names) == (("007", "7", "NA"), ("fix", "run"))
    expected = [[0, 0.5, 0.5], [0, 0, 1], [0, 0, 1], [0.25, 0, 0.75]]
    assert model.transitions.toarray().tolist() == expected
    assert result.features.matrix().toarray().tolist() == [[627.25], [-1], [0], [0.5625]]


SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "semicolons and points": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "headers": "\n".join([" State , ACTION,Next State,Probability,gain", *ROWS]),
    "CRAAM": "\n".join(['"idstatefrom","idaction","idstateto","probability","gain"', *ROWS]),
    "title and blank rows": "\n".join(['A 5" pipe; by state', "", HEADER, "", *ROWS, ",,,,", " "]),
    "Excel's hint": "sep=;\n" + SEMICOLONS,
    "reversed": "\n".join([HEADER, *ROWS[::-1]]),
    "repeats": CLEAN.replace("NA,fix,NA,1,0", "NA,fix,NA,0.25,3\nNA,fix,NA,0.75,-1"),
    "spaces": CLEAN.replace(",", " , "),
    "minus signs": CLEAN.replace("-", "−"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "saved index": "\n".join([f",{HEADER}", *(f"{i},{row}" for i, row in enumerate(ROWS))]),
    "notes": "\n".join([f"{HEADER},note", *(f'{row},"seen, twice"' for row in ROWS)]),
}


@pytest.mark.parametrize("form", SAME)
def test_other_spellings_give_the_clean_result(read, form):
    assert_clean(read(transitions=SAME[form]))


def test_frames_and_parquet_give_the_clean_result(read, tmp_path):
    frame = pl.read_csv(CLEAN.encode())
    frame.write_parquet(tmp_path / "[1].parquet")
    columns = frame.to_dict(as_series=False)
    for source in (
        *(tmp_path / "[1].parquet", frame, frame.lazy(), columns),
        frame.cast({"state": pl.Categorical}),
        pd.DataFrame(columns).astype({"action": "category"}).set_index(["state", "action"]),
    ):
        assert_clean(read(transitions=source))


def test_columns_may_have_any_header(read):
    text = CLEAN.replace("state,action,next_state,probability", "from,action,state,p")
    named = {"state": "From", "next-state": "state", "probability": ["chance", "p"]}
    with pytest.raises(InputError, match="no table uses a column 'chance'"):
        read(transitions=text, columns=named)
    assert_clean(read(transitions=text, columns=named | {"probability": "p"}))


def test_a_vast_id_is_a_label_and_integers_are_in_order(read):
    rows = "".join(f"{s},0,{10**12},1\n" for s in (10**12, 10, -3, 9))
    model = read(transitions=f"state,action,next_state,probability\n{rows}", start_state=9).model
    assert model.state_names == ("-3", "9", "10", "1000000000000")


def test_accents_match_however_they_are_composed(read):
    result = read(
        transitions=CLEAN.replace("007", "é"), features=FEATURES.replace("007", "e\u0301")
    )
    assert result.features.names == ("gain", "wear")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (
            {"transitions": "Title\n\n" + CLEAN.replace("\n7,fix,NA,1", "\n\n7,fix,NA,one")},
            "transitions.csv, row 10, column 'probability': 'one' is not a finite",
        ),
        (
            {"transitions": CLEAN.replace("0.75", "0.8")},
            "row 2, .* state 'NA', action 'run' sum to 1.05",
        ),
        (
            {"transitions": CLEAN.replace("0.25,", "-0.25,")},
            "row 3, .*'-0.25' is not a probability",
        ),
        ({"transitions": CLEAN.replace("-2.25", "nan")}, "row 3, column 'gain'"),
        ({"transitions": CLEAN.replace("-2.25", "")}, "row 3, column 'gain': the cell is empty"),
        ({"transitions": CLEAN.replace("-2.25", "-2,25")}, "row 3: 6 cells under 5 headers"),
        ({"transitions": CLEAN.replace("NA,fix", '"NA,fix')}, "row 4: a quote"),
        ({"transitions": CLEAN.replace("fix,7", "fix,8")}, "row 6, .*state '8' has no transitions"),
        ({"transitions": CLEAN.replace("gain", "State")}, "two columns for state"),
        ({"transitions": CLEAN.replace("gain", "index")}, "'index' would count as a feature"),
        ({"transitions": CLEAN.replace("gain", "")}, "values with no header"),
        ({"transitions": CLEAN.replace("gain", "done")}, "--column terminated=done"),
        ({"transitions": CLEAN.replace("next_state", "to")}, "--column next_state=NAME"),
        ({"transitions": "\n".join([HEADER + ",t", *(r + ",3 hours" for r in ROWS)])}, "'3 hours'"),
        ({"transitions": CLEAN.encode("utf-16")}, "save it as CSV UTF-8"),
        ({"transitions": HEADER + "\n"}, "has no rows"),
        ({"transitions": b""}, "is empty"),
        ({"transitions": b"PAR1 and no more"}, "damaged Parquet"),
        ({"transitions": "nowhere.csv"}, "cannot read nowhere.csv"),
        ({"transitions": np.eye(4)}, "a file's path or a data frame"),
        ({"features": FEATURES + "007,1\n"}, "row 5, .*state '007' is also in row 3"),
        ({"features": FEATURES.replace("7,2\n", "")}, "features.csv has no row for state '7'"),
        ({"features": FEATURES + "0007,1\n"}, "row 5, .*no state '0007': did you mean '007'"),
        ({"features": "state,w,note\nNA,0,a\n007,1,b\n7,2,c\n"}, "ignore=note"),
        ({"features": "state;w\nNA;1.500\n007;2\n7;3\n"}, "row 2, .*decimals or thousands"),
        ({"features": 'state,w\nNA,"1,500"\n007,2\n7,3\n'}, "row 2, .*decimals or thousands"),
        ({"features": "state;w\nNA;1.500\n007;2,5\n7;3\n"}, "row 2, .*between thousands"),
        ({"features": "state\tv\tw\nNA\t0,5\t1.500\n007\t1\t2\n7\t1\t3\n"}, "or thousands"),
        ({"features": "state;v;w\nNA;0.5;1,500\n007;1;2\n7;1;3\n"}, "or thousands"),
        ({"start": "state,probability\nNA,0.5\n"}, "start.csv: column 'probability' sums to 0.5"),
        ({"expert_policy": "state,action,probability\n7,run,1\n"}, "row 2, .*is unavailable"),
        ({"expert_policy": "state,action,probability\n7,fix,1\n"}, "no row for state '007'"),
        ({"expert_policy": "state,action,probability\n7,fix,0.5\n"}, "row 2, .*sum to 0.5"),
        ({"demos": DEMOS.replace("b,2", "b,3")}, "row 3, .*episode 'b', step 3: step 2 is missing"),
        ({"demos": DEMOS.replace("b,2", "b,1")}, "row 3, .*also in row 2"),
        ({"demos": DEMOS.replace("b,2", "b,1.5")}, "row 3, .*not a whole number"),
        ({"demos": DEMOS.replace("b,1", "n/a,1")}, "row 3, .*others start at step 1"),
        ({"demos": DEMOS.replace("run", "")}, "row 2: .*only the last step may lack an action"),
        ({"discount": None}, "tables carry no discount"),
        ({"start_state": None}, "say where episodes start"),
        ({"columns": {"stat": "x"}}, "did you mean 'state'"),
    ],
)
def test_errors_name_the_place(read, given, message):
    with pytest.raises(InputError, match=message):
        read(**given)


@pytest.mark.parametrize(("mark", "separator"), [(".", ";"), (",", "\t")])
def test_the_decimal_mark_may_be_given(read, mark, separator):
    features = f"state w\nNA 1{mark}500\n007 2\n7 3\n".replace(" ", separator)
    frame = pl.read_csv(CLEAN.encode()).drop("gain")
    result = read(transitions=frame, features=features, decimal=mark)
    assert result.features.by_state.toarray().ravel().tolist() == [2, 3, 1.5]


def test_logs_are_put_in_order_and_give_the_start(read):
    result = read(demos=DEMOS)
    assert [s.tolist() for s in result.demos.states] == [[2, 2], [2, 0]]
    assert [a.tolist() for a in result.demos.actions] == [[0], [1, 0]]
    assert result.model.start.tolist() == [0, 0, 1]


def test_pandas_floats_with_gaps_are_still_integer_labels():
    model = mdp.MDP.from_arrays(np.ones((1, 2, 1)), layout="san", start=0, discount=0.5)
    frame = pd.DataFrame({"episode": 0, "step": [0, 1], "state": 0, "action": [1, None]})
    assert tables.read(transitions=model, demos=frame).demos.actions[0].tolist() == [1]


ENDING = "state,action,next_state,probability,terminated\ns,go,s,0.5,no\ns,go,goal,0.5,YES\n"


@pytest.mark.parametrize(
    "rows",
    [
        "0,0,s,go,0,s\n0,1,s,go,0,goal\n0,2,goal,,1,",
        "0,0,s,go,,s\n0,1,s,go,true,goal\n0,2,goal,,,",
        "0,0,s,go,1,s\n0,1,s,go,1,goal\n0,2,goal,,1,",
        "0,0,s,go,0,s\n0,1,s,go,1,goal",
    ],
)
def test_each_way_of_flagging_an_end_gives_the_same_episode(read, rows):
    demos = f"episode,step,state,action,terminated,next_state\n{rows}\n"
    result = read(transitions=ENDING, demos=demos, features="state,prize\ngoal,8\ns,0\n")
    assert result.demos.terminated.tolist() == [True]
    assert result.demos.feature_expectations(result.model, result.features) == pytest.approx(2)


def test_an_episode_that_goes_on_after_its_end_is_refused(read):
    demos = "episode,step,state,terminated\n0,0,s,1\n0,1,s,0\n0,2,s,0\n"
    with pytest.raises(InputError, match=r"row 2, .*terminated here, but goes on"):
        read(transitions=ENDING, demos=demos)


def test_features_that_could_never_count_are_refused(read):
    with pytest.raises(InputError, match="row 3: state 'goal' is terminal"):
        read(transitions=ENDING, start_state="s", features="state,action,x\ns,go,0\ngoal,go,1\n")


@pytest.mark.parametrize("late", ["7", "007", "+7", "-0", "x", "3000000000"])
def test_large_files_keep_a_late_label_as_typed(read, late):
    """Past a megabyte, columns that begin with integers are read as integers."""
    size = 120_000
    order = np.random.default_rng(0).permutation(size).tolist()
    rows = "".join(f"{s},0,1,{s}\n" for s in order)
    text = f"next_state,action,probability,state\n{rows}5,1,1,{late}"
    model = read(transitions=text, start_state=0).model
    assert model.n_states == size + (late != "7")
    row = int(np.flatnonzero(model.row_action == 1)[0])
    assert model.state_label(model.row_state[row]) == late
    assert model.state_label(model.transitions.indices[row]) == "5"
    assert np.array_equal(np.delete(model.transitions.indices - model.row_state, row), [0] * size)


def test_large_shuffled_logs_with_text_labels_come_back_whole(tmp_path):
    names = [f"s{i}" for i in range(300)]
    P = np.full((300, 2, 300), 1 / 300)
    model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=0.9, state_names=names)
    logs = mdp.sample(model, mdp.Policy(np.full((300, 2), 0.5)), 5_000, 50, seed=0)
    columns = {"episode": np.repeat(np.arange(5_000) * 3, 50), "step": logs.times}
    columns |= {"state": np.array(names)[logs.step_states], "action": logs.step_actions}
    pl.DataFrame(columns).sample(fraction=1, shuffle=True, seed=0).write_csv(tmp_path / "logs.csv")
    again = tables.read(transitions=model, demos=tmp_path / "logs.csv").demos
    assert np.array_equal(again.step_states, logs.step_states)
    assert np.array_equal(again.step_actions, logs.step_actions)


def test_limits_are_checked_before_reading(read, monkeypatch, tmp_path):
    pl.DataFrame({"state": [0] * 1000}).write_parquet(tmp_path / "big.parquet")
    monkeypatch.setattr(limits, "MAX_ROWS", 999)
    with pytest.raises(InputError, match=r"1,000 rows in big\.parquet is past the limit"):
        read(transitions="big.parquet")
    with pytest.raises(InputError, match=r"rows in transitions\.csv is past the limit"):
        read(transitions=CLEAN + "\n" * 2_000_000)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match=r"bytes in transitions\.csv is past the limit"):
        read()


def test_a_small_parquet_file_may_not_unpack_to_a_vast_table(read, tmp_path):
    zeros = pl.repeat(False, 40_000_000, eager=True)
    pl.DataFrame({"state": zeros, "action": zeros}).write_parquet(tmp_path / "vast.parquet")
    with pytest.raises(InputError, match="unpacks to 640,000,000 bytes"):
        read(transitions="vast.parquet")


@pytest.mark.parametrize("cell", ["1,5", "1 500", "2.5x", "1.2.3"])
def test_a_late_odd_number_in_a_large_file_is_named(read, cell):
    rows = "0\t0\t0\t0.0\t0.5\n" * 100_000
    with pytest.raises(InputError, match=f"row 100002, column 'gain': '{cell}'"):
        read(transitions=HEADER.replace(",", "\t") + f"\n{rows}0\t0\t0\t1\t{cell}\n", start_state=0)


def test_a_wide_header_over_empty_rows_is_not_unpacked(read):
    header = ",".join(f"f{i}" for i in range(5_000))
    with pytest.raises(InputError, match="most rows have fewer cells"):
        read(features=f"state,{header}" + "\n" * 100_000)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet"])
def test_a_written_policy_keeps_its_labels_and_reads_back(tmp_path, suffix):
    names = ["=1+1", "'=1+1", "@cmd", "-5", "007", "NA", 'a,"b"\nc', "[red]x"]
    P = np.full((8, 2, 8), 1 / 8)
    model = mdp.MDP.from_arrays(
        P, layout="san", start=0, discount=0.5, state_names=names, action_names=["+1", "-x"]
    )
    policy = mdp.Policy(np.random.default_rng(0).dirichlet([1, 1], 8))
    path = tmp_path / f"policy{suffix}"
    tables.write_table(tables.policy_frame(model, policy), path)
    again = tables.read(transitions=model, expert_policy=path).expert_policy
    assert again.probabilities == pytest.approx(policy.probabilities, abs=1e-15)
    if suffix == ".csv":
        written = pl.read_csv(path)
        assert written["state"][::2].to_list() == ["'=1+1", "''=1+1", "'@cmd", *names[3:]]
        assert set(written["action"]) == {"'+1", "'-x"}


@pytest.mark.parametrize(
    ("name", "value"), [("machine_replacement", -5.3382967), ("riverswim", 1530.9639982)]
)
def test_craam_files_give_their_values(data, name, value):
    result = tables.read(transitions=data / f"craam/{name}_mdp.csv", start_state=0, discount=0.9)
    reward = result.features.reward([1]).reshape(result.model.n_states, -1)
    assert mdp.plan(result.model, reward).value == pytest.approx(value, abs=1e-7)
