"""Feed damaged tables and saved files to the readers. Only our own errors may come out.

    python -m tests.fuzz_readers [CASES [FIRST_SEED]]

The process is capped in memory and each case in time, so a hang or a vast allocation fails too.
"""

import gzip
import io
import json
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import polars as pl

import gamesolvers as gs

MEMORY_BYTES, CPU_SECONDS = 3 * 2**30, 5
FIXTURES = Path(__file__).parent / "test_gamesolvers" / "fixtures"
TABLES = {
    "transitions": b"state,action,next_state,probability,terminated,gain\n"
    b"a,0,a,0.5,0,1\na,0,b,0.5,0,-2.5\na,1,a,1,0,0\nb,0,a,0.75,0,3\nb,0,c,0.25,1,1e3\n",
    "features": b"state;action;wear\na;0;0,5\na;1;1\nb;0;-2\n",
    "start": b"state\tprobability\na\t1\nb\t0\n",
    "expert_policy": b"state,action,probability\na,0,0.5\na,1,0.5\nb,0,1\n",
    "demos": b"episode,step,state,action,terminated\n1,0,a,0,0\n1,1,b,0,0\n1,2,c,,1\n2,0,a,1,0\n",
}
# Logs with times or none, tuples and bins, by the options that they need.
RAW_LOGS = [
    (
        b"episode,at,x,y,action,next_x,next_y\n1,2024-01-31 09:00,0.5,a,0,7,b\n"
        b"1,2024-02-01 10:30:05,7,b,1,0.5,a\n2,2024-03-01,1,a,1,1,a\n",
        {"columns": {"state": ["x", "y"], "time": "at"}, "bins": {"x": [0, 5, 10]}},
    ),
    (
        b'episode,frame,state,action,mood\n1,0,"(0, a)",0,x\n1,4,"[1,b]",1,x\n2,8,"(0,a)",1,x\n',
        {"columns": {"state": ["x", "y"]}},
    ),
    (
        b"episode,step,state,action\n1,0.1,[0.5 1.],0\n1,0.2,[7. 1.],1\n1,0.3,[2 1],1\n",
        {"columns": {"state": ["x", "y"]}, "bins": {"state": [[0, 5, 10], [0, 2]]}},
    ),
]
RAW_FEATURES = {"x": [0, 1, 0, 1], "y": ["a", "b", "0", "0"], "gain": [0.5, 1, 0, 1]}
PIECES = [
    *(bytes([byte]) for byte in b",;\t|\n\r\"' \0\xff\x1b-+.0179abc"),
    *(b"\xef\xbb\xbf", b"nan", b"inf", b"1e999", b"1e-999", b"1e200", b"9" * 19, b"9" * 400),
    *(b"state", b"action", b"true", b"1.000", b"1,000", b"\xe2\x88\x92", b"x" * 200_000, b"PAR1"),
    *(b"(", b"]", b":", b"%", b"/", b"# ", b"NA", b"1e+05", b"$", b"\xff\xfe"),
]
VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    10**8,
    10**12,
    10**30,
    0.5,
    1.0,
    float("nan"),
    "",
    "x",
    [],
    [[]],
    {},
]
TYPES = [
    pl.String,
    pl.Float32,
    pl.UInt64,
    pl.Int8,
    pl.Boolean,
    pl.Binary,
    pl.Date,
    pl.Decimal(9, 2),
]


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(len(data) + 1)
        other = rng.randrange(len(data) + 1)
        match rng.randrange(5):
            case 0:
                data[at:at] = rng.choice(PIECES)
            case 1:
                data[at : at + 1] = rng.choice(PIECES)
            case 2:
                del data[at : at + rng.choice([1, 3, 20, 10**6])]
            case 3:
                data[at:at] = data[other : other + rng.randrange(40)]
            case 4:
                data[at : at + 1] = rng.randbytes(1)
    return bytes(data)


def as_binary(text, rng):
    separator = next(mark for mark in ";\t," if mark.encode() in text)
    frame = pl.read_csv(text, separator=separator)
    column = pl.col(rng.choice(frame.columns))
    if rng.random() < 0.5:
        changes = [column.cast(kind, strict=False) for kind in TYPES]
        changes += [pl.struct(column), pl.concat_list(column), column.shift()]
        try:
            frame = frame.with_columns(rng.choice(changes))
        except pl.exceptions.PolarsError:
            frame = frame.clear()
    file = io.BytesIO()
    match rng.randrange(5):
        case 0:
            file.write(gzip.compress(text.decode().encode("utf-16"), mtime=0))
        case 1:
            pl.read_csv(text, separator=separator).write_excel(file)
        case 2:
            frame.write_ipc(file)
        case _:
            frame.write_parquet(file, compression=rng.choice(["uncompressed", "zstd"]))
    return damaged(file.getvalue(), rng) if rng.random() < 0.5 else file.getvalue()


def fuzz_tables(folder, rng, binary):
    spoil = as_binary if binary else damaged
    if rng.random() < 0.3:
        text, options = rng.choice(RAW_LOGS)
        (folder / "demos").write_bytes(spoil(text, rng))
        return gs.game_from_tables(
            demos=folder / "demos", features=RAW_FEATURES, discount=0.9, **options
        )
    kinds = rng.choice(
        [
            ["transitions", "features", "start", "expert_policy"],
            ["transitions", "demos"],
            ["features", "demos"],
        ]
    )
    victim = rng.choice(kinds)
    for kind in kinds:
        (folder / kind).write_bytes(TABLES[kind])
    (folder / victim).write_bytes(spoil(TABLES[victim], rng))
    return gs.game_from_tables(discount=0.9, **{kind: folder / kind for kind in kinds})


def rewritten(path, rng):
    """A sound archive with unsound contents, which no checksum would catch."""
    with np.load(path) as file:
        arrays = dict(file)
    header = json.loads(arrays.pop("header").tobytes())
    name = rng.choice(sorted(arrays))
    array = arrays[name]
    match rng.randrange(6):
        case 0:
            header[rng.choice([*header, "min_visits"])] = rng.choice(VALUES)
        case 1:
            del arrays[name]
        case 2:
            arrays[name] = rng.choice(
                [array[1:], array[:0], array[None], np.tile(array, 2), array.flat[0]]
            )
        case 3:
            arrays[name] = array.astype(
                rng.choice(["i1", ">i8", "u8", "f2", ">f8", "?", "U3", "O"])
            )
        case _:
            value = rng.choice([-1, 0, 1, 2, 3, 99, 2**31 - 1, -(2**31), 1e300, np.nan])
            with np.errstate(all="ignore"):
                array.flat[rng.randrange(array.size)] = np.array(value).astype(array.dtype)
    file = io.BytesIO()
    np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    return file.getvalue()


def fuzz_saved(folder, rng):
    name, kind = rng.choice([("game-v1.npz", gs.Game), ("solution-v1.npz", gs.Solution)])
    source = FIXTURES / name
    data = damaged(source.read_bytes(), rng) if rng.random() < 0.3 else rewritten(source, rng)
    (folder / name).write_bytes(data)
    return kind.load(folder / name)


def run_case(folder, seed):
    rng = Random(seed)
    result = fuzz_saved(folder, rng) if seed % 4 == 0 else fuzz_tables(folder, rng, seed % 4 == 1)
    if isinstance(result, gs.Solution):
        result.to_dict()
        result.policy.act(0)
    elif result.expert is not None:
        gs.Game(result.model, result.features, result.expert)


def too_slow(*_):
    raise SystemExit(f"a case took over {CPU_SECONDS} s:\n{''.join(traceback.format_stack())}")


def main(cases=10_000, first=0):
    outcomes = Counter()
    warnings.simplefilter("error", RuntimeWarning)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGPROF, too_slow)
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, first + cases):
            compiling = seed < first + 200
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS * (12 if compiling else 1))
            try:
                run_case(Path(folder), seed)
                outcomes["read"] += 1
            except gs.InputError:
                outcomes["refused"] += 1
            except (Exception, pl.exceptions.PanicException):
                outcomes["escaped"] += 1
                print(f"seed {seed}: {traceback.format_exc(-3)}", flush=True)
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(json.dumps(outcomes))
    return 1 if outcomes["escaped"] else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
