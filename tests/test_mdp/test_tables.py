"""Tables as people save them give the clean file's result, or an error that names the place."""

import gzip
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import mdp
from mdp import InputError, limits, tables
from mdp.tables._delimited import _integers_keep_their_text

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
SPACES = CLEAN.replace(",", " ")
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


def with_column(header, cells, first=False):
    pairs = zip([HEADER, *ROWS], [header, *cells], strict=True)
    return "\n".join(f"{cell},{row}" if first else f"{row},{cell}" for row, cell in pairs)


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
    "notes with stray quotes": with_column("note", ['5" pipe', "x", '6" pipe', "", "x", '1"']),
    "notes of several lines": with_column("note", ['"seen,\ntwice"'] * 6),
    "sentences and dates": with_column("why,when", ["as the manual says,2024-01-31"] * 6),
    "a header of two lines": CLEAN.replace("next_state", '"next\nstate"'),
    "quotes after spaces": CLEAN.replace(",fix", ', "fix"'),
    "separators after the rows alone": "\n".join([HEADER, *(f"{row}," for row in ROWS)]),
    "UTF-16": ("Café\n" + CLEAN.replace(",", "\t")).encode("utf-16"),
    "gzip": gzip.compress(SEMICOLONS.encode("utf-16")),
    "write.table": "\n".join(
        f'"{i}" {row}' if i else row for i, row in enumerate(SPACES.splitlines())
    ),
    "aligned": "Moves by state\n" + SPACES.replace(" ", "   ").replace("\n", " \n "),
    "write.table with a quote": with_column("note", ['"5\\"x"'] * 6).replace(",", " "),
    "savetxt": f"# {SPACES}# A footer\n",
    "savetxt with spaces in its header": "\n".join([f"# {HEADER.replace(',', ' ')}", *ROWS]),
    "savetxt with commas": "# " + CLEAN,
    "savetxt with commas in its header": "\n".join([f"# {HEADER}", *SPACES.splitlines()[1:]]),
    "whole numbers as floats": CLEAN.replace(",7,", ",7.0,").replace("\n7,", "\n7.00e+00,"),
    "percentages": SEMICOLONS.replace("0,75", "75,0 %").replace("0,5;", "50%;"),
    "fractions": CLEAN.replace("0.75", "3/4").replace("-2.25", "-2 1/4"),
    "no-break spaces": SEMICOLONS.replace("1250", "1\u00a0250"),
    "accounts": CLEAN.replace("1250.5", '"$1,250.50"').replace("-2.25", "($2.25)"),
}


@pytest.mark.parametrize("form", SAME)
def test_other_spellings_give_the_clean_result(read, form):
    assert_clean(read(transitions=SAME[form]))


def test_frames_and_parquet_give_the_clean_result(read, tmp_path):
    frame = pl.read_csv(CLEAN.encode())
    frame.write_parquet(tmp_path / "[1].parquet")
    frame.write_ipc(tmp_path / "a.arrow", compression="zstd")
    frame.write_ipc_stream(tmp_path / "a.arrows")
    frame.write_parquet(tmp_path / "folder", partition_by="state")
    (tmp_path / "folder" / "_SUCCESS").write_text("yes")
    frame.write_excel(tmp_path / "a.xlsx")
    columns = frame.to_dict(as_series=False)
    for source in (
        *(tmp_path / "[1].parquet", frame, frame.lazy(), columns),
        *("a.arrow", "a.arrows", "folder", "a.xlsx"),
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
        ({"transitions": CLEAN.replace("gain", "done")}, "{'terminated': 'done'}"),
        ({"transitions": CLEAN.replace("next_state", "to")}, "{'next_state': 'NAME'}"),
        ({"transitions": "\n".join([HEADER + ",t", *(r + ",3 hours" for r in ROWS)])}, "'3 hours'"),
        ({"transitions": with_column("wait", ["not measured at all", *"12345"])}, "row 2, .*wait"),
        ({"transitions": with_column("savings_to_date", [*"12", "NA", *"445"])}, "row 4, .*'NA'"),
        ({"transitions": with_column("heat source", [*"12", "?", *"445"])}, r"row 4, .*'\?'"),
        ({"transitions": b"\x89PNG\0\0"}, "save it as CSV UTF-8"),
        ({"transitions": HEADER + "\n"}, "has no rows"),
        ({"transitions": b""}, "is empty"),
        ({"transitions": b"PAR1 and no more"}, "damaged Parquet"),
        ({"transitions": "nowhere.csv"}, "cannot read nowhere.csv"),
        ({"transitions": np.eye(4)}, "a file's path or a data frame"),
        ({"features": FEATURES + "007,1\n"}, "row 5, .*state '007' is also in row 3"),
        ({"features": FEATURES.replace("7,2\n", "")}, "features.csv has no row for state '7'"),
        ({"features": FEATURES + "0007,1\n"}, "row 5, .*no state '0007': did you mean '007'"),
        ({"features": "state,w,kind\nNA,0,a\n007,1,b\n7,2,c\n"}, "{'ignore': 'kind'}"),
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
        ({"demos": DEMOS.replace("b,2", "b,1.5")}, "row 4, .*seems to be missing"),
        ({"demos": DEMOS.replace("b,1", "n/a,1")}, "row 3, .*others start at step 1"),
        ({"demos": DEMOS.replace("run", "")}, "row 2: .*only the last step may lack an action"),
        (
            {"transitions": with_column("note", ['"5\\" x"', *"ab", '"6\\" x"', *"cd"])},
            "row 2: a quote",
        ),
        ({"transitions": with_column("note", [*'a"b"cd'])}, "row 3: a quote"),
        ({"transitions": gzip.compress(CLEAN.encode())[:-9]}, "damaged gzip"),
        ({"transitions": b"PK\x03\x04 and no more"}, "damaged workbook"),
        ({"transitions": CLEAN.replace("0.75", "03/04")}, "row 2, .*'03/04'"),
        ({"features": 'state,w\nNA,"1,500%"\n007,2%\n7,3%\n'}, "decimals or thousands"),
        ({"features": "state,w\nNA,$1\n007,€2\n7,$3\n"}, "row 2, column 'w'"),
        ({"features": "state,w\n1,0,5\n2,1,5\n"}, "row 2: 3 cells under 2 headers"),
        ({"demos": DEMOS.replace("action", "decision")}, "if column 'decision' is the action"),
        ({"demos": ["a.csv", "./a.csv"]}, "given twice"),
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


@pytest.mark.parametrize("cell", [b",07,", b",-0,"])
def test_an_odd_integer_is_seen_wherever_the_search_is_split(cell, monkeypatch):
    monkeypatch.setattr("mdp.tables._delimited._BLOCK", 8)
    monkeypatch.setattr("mdp.linalg._threads.threads_for", lambda work: 3)
    assert _integers_keep_their_text(b"10,-0.5,0,100\n" * 4, ",")
    for place in range(50):
        assert not _integers_keep_their_text(b"1" * place + cell + b"1" * (50 - place), ",")


@pytest.mark.parametrize(
    "title",
    ["State,Texas\n\n", "State,Texas,\nExported today,,\n", "State,,Texas\n", ",State,Texas\n\n"],
)
@pytest.mark.parametrize("separator", ",;")
def test_a_title_that_could_be_a_header_is_passed_over(read, title, separator):
    table = "state,wear,heat\nNA,0,1\n007,1,1\n7,2,1\n".replace(",", separator)
    assert read(features=title + table).features.names[-2:] == ("wear", "heat")


def test_a_header_under_a_title_may_hold_the_titles_separator(read):
    text = "State,Texas\nstate;wear, mm;heat\nNA;0;1\n007;1;1\n7;2;1\n"
    assert read(features=text).features.names[-2:] == ("wear, mm", "heat")


@pytest.mark.parametrize(
    "row, cause",
    [("episode,step,state,action", "repeats the header"), ("(2 rows affected),,,", "a footer")],
)
def test_debris_is_named_beside_a_column_of_file_names(tmp_path, row, cause):
    text = f"episode,step,state,action,file\n1,0,a,go,x.csv\n{row},y.csv\n2,0,b,go,y.csv\n"
    (path := tmp_path / "logs.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        tables.read(features={"state": ["a", "b"], "wear": [0.5, 2]}, demos=path, discount=0.9)


@pytest.mark.parametrize("above", ["State,Texas,\nYear,2020,\n", "state,wear\n7,0.5\n"])
def test_rows_that_could_be_data_are_never_passed_over_as_a_title(read, above):
    with pytest.raises(InputError, match="rows 1 and 3 could each be the header"):
        read(features=above + "state,wear,heat\nNA,0,1\n007,1,1\n7,2,1\n")


@pytest.mark.parametrize(
    "text, cause",
    [
        ("state,wear\nNA,0\nstate,wear\n007,1\n7,2\n", "repeats the header"),
        ("state,wear\nNA,0\n007,1\n7,2\n(3 rows affected)\n", "if that is a footer"),
    ],
)
def test_debris_is_named_in_a_table_with_one_column_of_labels(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(features=text)


@pytest.mark.parametrize(
    "text",
    [
        ",state,wear\n0,City,1.5\n1,State,2.5\n",
        'state,wear,note\nCity,1.5,"city;state;zip;country"\nState,2.5,none\n',
    ],
)
def test_a_row_of_data_that_names_a_role_is_no_header(tmp_path, text):
    (path := tmp_path / "features.csv").write_text(text)
    logs = {"episode": [1, 1], "state": ["City", "State"], "action": ["go", "go"]}
    found = tables.read(features=path, demos=logs, discount=0.9, columns={"feature": "wear"})
    assert found.features.by_state.toarray().ravel().tolist() == [1.5, 2.5]


@pytest.mark.parametrize(
    "last, cause",
    [
        ("episode,step,state,action\n", "repeats the header"),
        ("(30 rows affected)\n", "only '.30 rows affected.': if that is a footer"),
        ("30,1,N", "ends in the middle of a row, at '30,1,N'"),
    ],
)
def test_debris_under_a_table_is_named(read, last, cause):
    rows = "".join(f"{episode},1,NA,run\n" for episode in range(30))
    with pytest.raises(InputError, match=cause):
        read(demos=f"episode,step,state,action\n{rows}{last}")


def test_short_last_rows_of_episodes_need_no_final_line_break(read):
    rows = "\n".join(f"{episode},1,NA,run\n{episode},2,007" for episode in range(30))
    assert read(demos=f"episode,step,state,action\n{rows}").demos.n_steps == 60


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


@pytest.mark.parametrize(
    ("header", "cells", "first"),
    [
        *((header, "123456", True) for header in ("X", "...1", "Var1", "anything")),
        ("filtered", "134789", True),
        ("anything", "012345", False),
        *((h, "112233", False) for h in ("idoutcome", "patientID", "userid", "run_no", "seed")),
        *((h, "000101", False) for h in ("terminals", "is_last", "Game Over", "truncated")),
        *((h, "331122", False) for h in ("patient", "subject", "zip", "pair", "Study Subject")),
        *((h, ["True", "False", "False"] * 2, False) for h in ("term", "eoe")),
        ("site", ["02134", "10001"] * 3, False),
        ("when", ["1/2", "3/4", "12/25"] * 2, False),
        ("when", ["20240131", "20231225"] * 2 + ["20240101"] * 2, False),
        *((h, ["1700000000.5", "1700000100.25"] * 3, False) for h in ("timestamp", "seen")),
        *(
            ("wait", [text] * 6, False)
            for text in (
                "1 hour and 5 minutes",
                "about 3 days",
                "12 per day of use",
                "half an hour",
            )
        ),
        ("Unnamed: 5", ["0.5"] * 6, False),
        ("risk", ["low", "high", "medium"] * 2, False),
        ("safe", ["tak", "nie"] * 3, False),
        ("safe", ["x", ""] * 3, False),
        ("wait", ["0:05:00"] * 6, False),
        ("wait", ["1 days 02:00:00"] * 6, False),
        ("wait", ["1 h 30 min"] * 6, False),
    ],
)
def test_a_doubtful_column_is_refused_by_name_until_the_user_decides(read, header, cells, first):
    text = with_column(header, cells, first)
    with pytest.raises(InputError, match=f"column '{header}'.*ignore"):
        read(transitions=text)
    result = read(transitions=text, columns={"ignore": header})
    assert_clean(result)
    assert result.reading.tables[0].ignored == [header]


@pytest.mark.parametrize(
    "header",
    [
        "paid",
        "idle",
        "risk_index",
        "number_of_cars",
        "grid",
        "cost_per_step",
        "has_key",
        "opioid",
        "covid",
    ],
)
def test_features_that_only_resemble_identifiers_are_taken(read, header):
    cells = ["0.5", *"11223"] if "index" in header else "011223"
    assert read(transitions=with_column(header, cells)).features.names == ("gain", header)


@pytest.mark.parametrize("words", ["N Y", "f t", "off ON", "FALSCH WAHR", "non oui"])
def test_yes_and_no_are_read_in_any_spelling(read, words):
    result = read(transitions=with_column("safe", words.split() * 3))
    assert result.features.matrix().toarray()[:, 1].tolist() == [0.5, 1, 0, 0.25]


def test_listed_features_are_the_only_ones(read):
    text = with_column("id,x,X", [f"{i},1,2" for i in range(6)])
    result = read(transitions=text, columns={"feature": ["id", "X"]})
    assert result.features.matrix().toarray().tolist() == [[3.5, 2], [5, 2], [2, 2], [0.25, 2]]
    assert result.reading.notes() == [
        "Read transitions.csv: 6 rows; features 'id', 'X'; ignored 'gain', 'x'."
    ]
    with pytest.raises(InputError, match="no table uses a column 'y'"):
        read(transitions=text, columns={"feature": ["x", "y"]})


def test_a_frames_durations_are_not_dropped(read):
    frame = pl.read_csv(CLEAN.encode()).with_columns(wait=pl.duration(minutes=5))
    with pytest.raises(InputError, match="column 'wait' holds Duration"):
        read(transitions=frame)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_labels_survive_each_encoding(read, encoding):
    text = CLEAN.replace("fix", "£5").replace("run", "€3–é").encode(encoding)
    assert read(transitions=text).model.action_names == ("£5", "€3–é")


def test_whole_numbers_are_one_label_however_they_are_saved(read):
    typed = ["100000", "1e+05", "1.0", "1", "-0.0", "0", "007", "1.10", "1.1", "2e3"]
    rows = "".join(f"{label},{i},{label},1\n" for i, label in enumerate(typed))
    model = read(transitions=f"state,action,next_state,probability\n{rows}", start_state=1.0).model
    assert model.state_names == ("0", "1", "007", "100000", "1.1", "1.10", "2e3")


def test_a_model_may_keep_1_and_1_point_0_apart(read):
    model = mdp.MDP.from_arrays(
        [np.eye(2)], layout="asn", start=0, discount=0.5, state_names=["1", "1.0"]
    )
    result = read(transitions=model, start_state=None, features="state,x\n1.0,5\n1,3\n")
    assert result.features.by_state.toarray().ravel().tolist() == [3, 5]


@pytest.mark.parametrize("mark", ["NA", "NaN", "."])
@pytest.mark.parametrize("model", [{}, {"transitions": None, "features": FEATURES}])
def test_a_missing_last_action_is_none_unless_there_is_such_an_action(read, mark, model):
    demos = DEMOS.replace("a,2,NA,", f"a,2,NA,{mark}")
    assert [len(actions) for actions in read(demos=demos, **model).demos.actions] == [1, 2]
    renamed = {"transitions": CLEAN.replace("run", mark), "demos": demos.replace("run", mark)}
    assert [len(actions) for actions in read(**renamed | model).demos.actions] == [2, 2]


def test_a_cut_episode_keeps_its_last_next_state(read):
    demos = "episode,step,state,action,next_state\n0,0,s,go,s\n1,0,s,go,NA\n"
    logs = read(transitions=ENDING, demos=demos).demos
    assert (logs.lengths.tolist(), logs.terminated.any()) == ([2, 1], False)


@pytest.mark.parametrize("header", ["terminals", "fertig"])
def test_logs_that_may_mark_their_ends_under_another_name_are_refused(read, header):
    demos = f"episode,step,state,reward,timeouts,{header}\n0,0,s,0,0,0\n0,1,s,1,1,1\n"
    with pytest.raises(InputError, match=f"if column '{header}' marks real ends"):
        read(transitions=ENDING, demos=demos)
    assert read(transitions=ENDING, demos=demos, columns={"terminated": header}).reading.terminated


@pytest.mark.parametrize(
    ("header", "cells", "mark"),
    [("alive", "1 0 1 1", "0"), ("status", "running Terminated running running", "terminated")],
)
def test_any_value_that_only_last_rows_have_may_mark_the_end(read, header, cells, mark):
    demos = {"episode": [0, 0, 1, 1], "step": [0, 1] * 2, "state": "ssss", header: cells.split()}
    with pytest.raises(InputError, match=f"'terminated': '{header}={mark}'"):
        read(transitions=ENDING, demos=demos)
    result = read(transitions=ENDING, demos=demos, columns={"terminated": f"{header}={mark}"})
    assert result.demos.terminated.tolist() == [True, False]
    with pytest.raises(InputError, match=f"no row has '{header}=typo'"):
        read(transitions=ENDING, demos=demos, columns={"terminated": f"{header}=typo"})


def test_the_structure_of_a_column_gives_it_away_under_any_header(read):
    state, action, move = np.indices((5, 2, 2)).reshape(3, -1)
    moves = {
        "state": state,
        "action": action,
        "next_state": state + move,
        "probability": [0.5] * 20,
    }
    options = {"start_state": 0, "terminal": 5}
    for cells, message in ((2 * state + action, "number groups"), (state + move == 5, "the end")):
        with pytest.raises(InputError, match=f"column 'q' may .*{message}"):
            read(transitions=pl.DataFrame(moves | {"q": cells})[::-1], **options)
    assert read(transitions=moves | {"q": state, "door_key": move}, **options).features.k == 2


def test_merged_cells_are_named_and_a_saved_index_is_left_out(read, tmp_path):
    frame = pd.DataFrame(pl.read_csv(CLEAN.encode()).with_row_index("Unnamed: 0").to_dict())
    assert_clean(read(transitions=frame.set_index(["state", "action"])))
    frame.set_index(["state", "action"]).to_excel(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"row 3, column 'state'.*merge_cells=False"):
        read(transitions="a.xlsx")


def test_several_logs_keep_their_episodes_apart(read):
    first = {"episode": [0, 0], "step": [0, 1], "state": ["NA", "007"], "action": ["run", "fix"]}
    second = {"episode": [0], "step": [1], "state": ["7"], "action": ["fix"]}
    result = read(demos=[first, second])
    assert [states.tolist() for states in result.demos.states] == [[2, 0], [1]]
    assert result.model.start.tolist() == [0, 0.5, 0.5]
    result = read(demos=[first, second | {"action": ["run"]}])
    with pytest.raises(InputError, match="table 2 of demonstrations, row 0"), result.naming_rows():
        result.demos.feature_expectations(result.model, result.features)
    with pytest.raises(InputError, match="table 2 of demonstrations has no actions"):
        read(demos=[first, second | {"action": [None]}])


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items():
                sheet.write_row(number - 1, 1, row)
    return file.getvalue()


def test_a_workbook_keeps_its_digits_its_labels_and_its_row_numbers(read):
    rows = {2: ["A title"], 4: ["state", "w"], 5: ["007", 1e-12], 7: [7, 1 / 3], 8: ["NA", "1/4"]}
    for sheets in ({"about": {1: ["hello"]}, "b": rows}, {"a": {4: rows[4]}, "Features": rows}):
        features = read(features=workbook(**sheets)).features
        assert features.matrix().toarray()[:3, 1].tolist() == [1e-12, 1 / 3, 0.25]
    with pytest.raises(InputError, match="row 9, column 'state'"):
        read(features=workbook(a=rows | {9: [8, 1]}))
    with pytest.raises(InputError, match="sheets 'a' and 'b' both fit"):
        read(features=workbook(a=rows, b=rows))


def test_packed_files_may_not_unpack_past_the_limit(read, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "_ALWAYS_UNPACKED", 10_000)
    zeros = pl.DataFrame({"state": pl.repeat(0, 1_000_000, eager=True)})
    zeros.write_ipc(tmp_path / "a.arrow", compression="zstd")
    zeros.write_ipc_stream(tmp_path / "a.arrows", compression="zstd")
    zeros.write_parquet(tmp_path / "folder" / "a.parquet", mkdir=True)
    far = workbook(a={1: ["state"], 1_000_000: [0]})
    for source in ("a.arrow", "a.arrows", "folder", far, gzip.compress(b"0\n" * 1_000_000)):
        with pytest.raises(InputError, match=r"unpacks .*past the limit"):
            read(transitions=source)


FORKS = """
import multiprocessing, polars, gamesolvers as gs
def states():
    moves = {"state": [0], "action": [0], "next_state": [0], "probability": [1], "gain": [5]}
    return gs.game_from_tables(transitions=moves, start_state=0, discount=0.5).model.n_states
def in_a_child():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            print(pool.apply_async(states).get(60))
        except gs.InputError as error:
            print(error)
in_a_child()
polars.read_csv(b"a\\n1")
in_a_child()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the first child is refused too")
def test_a_forked_child_reads_tables_or_is_told_to_spawn():
    result = subprocess.run([sys.executable, "-c", FORKS], capture_output=True, text=True)
    before, after = result.stdout.splitlines()
    assert (before, '"spawn"' in after) == ("1", True)
