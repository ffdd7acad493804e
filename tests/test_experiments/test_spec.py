"""Reading a spec."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gamesolvers as gs
from experiments.sweeps._spec import _KEYS, read_spec

SMALLEST = {"problems": ["driving:fast", "driving:bad"], "solvers": ["mwal", "lp"], "seeds": 3}
TEXT = 'problems = ["driving"]\nsolvers = ["lp"]\n'


def test_there_is_a_job_for_each_problem_solver_and_seed():
    jobs = read_spec(SMALLEST).jobs()
    assert len(jobs) == len({(j.problem.label, j.solver.label, j.seed) for j in jobs}) == 12
    assert {job.seed for job in jobs} == {0, 1, 2}


def test_lists_are_grids_and_labels_tell_them_apart():
    grid = {"name": "gridworld", "size": [8, 16], "regions": [4, 16], "discount": 0.9}
    problems = [grid | {"label": "grid"}, {"name": "own:make", "walls": [[1, 2]]}]
    spec = read_spec(SMALLEST | {"problems": problems})
    assert [problem.label for problem in spec.problems] == [
        *(f"grid(size={size}, regions={regions})" for size in (8, 16) for regions in (4, 16)),
        "own:make(walls=[1, 2])",
    ]
    assert spec.problems[1].options == {"size": 8, "regions": 16, "discount": 0.9}
    assert spec.problems[4].options == {"walls": [1, 2]}


def test_a_solver_may_have_limits_of_its_own():
    solvers = ["lp", {"name": "mwal", "rounds": 5, "time_limit": [1, 2]}]
    spec = read_spec(SMALLEST | {"solvers": solvers, "time_limit": 30, "tol": 1e-3})
    assert [(limits.time_limit, limits.kill_after, limits.tol) for _, limits in spec.solvers] == [
        (30, 70, 1e-3),
        (1, 12, 1e-3),
        (2, 14, 1e-3),
    ]
    assert spec.solvers[1][0].options == {"rounds": 5}


def test_python_objects_stand_for_their_entries():
    by_object = read_spec(SMALLEST | {"solvers": [gs.MWAL(rounds=5)], "problems": [read_spec]})
    assert by_object.solvers[0][0].label == "mwal(rounds=5)"
    assert by_object.problems[0].name == "experiments.sweeps._spec:read_spec"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"solver": ["lp"]}, "did you mean 'solvers'"),
        ({"timelimit": 5}, "did you mean 'time_limit'"),
        ({"solvers": []}, "lists no solvers"),
        ({"solvers": ["lp", "lp"]}, "listed 2 times"),
        ({"solvers": [{"nme": "lp"}]}, 'no "name"'),
        ({"solvers": [{"name": "mwal", "rounds": []}]}, "empty list"),
        ({"solvers": [{"name": "mwal", "seeds": 3}]}, "top of the spec"),
        ({"problems": [lambda: None]}, "cannot import"),
        ({"problems": [{"name": "x", "a": range(10**5), "b": range(10**5)}]}, "limit"),
        ({"problems": [{"name": "x", "a": 16**5000}]}, "must hold text, numbers"),
        ({"seeds": 0}, "seeds must be"),
        ({"seeds": [1, 1]}, "listed 2 times"),
        ({"seeds": True}, "seeds must be"),
        ({"time_limit": "1 min"}, "must be a number"),
        ({"tol": float("nan")}, "must be a number"),
    ],
)
def test_mistakes_are_named(change, message):
    with pytest.raises(gs.InputError, match=message):
        read_spec(SMALLEST | change)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.encode("utf-16"), "not UTF-8"),
        (f"{TEXT}seeds = three".encode(), "line 3"),
        (b"seeds = " + b"[" * 100_000, "nested too deeply"),
        (b"#" * 2_000_000, "past the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, content, message):
    (tmp_path / "spec.toml").write_bytes(content)
    with pytest.raises(gs.InputError, match=f"spec.toml.*{message}"):
        read_spec(tmp_path / "spec.toml")


def test_a_file_saved_on_windows_is_read(tmp_path):
    (tmp_path / "spec.toml").write_bytes(TEXT.replace("\n", "\r\n").encode("utf-8-sig"))
    assert len(read_spec(tmp_path / "spec.toml").jobs()) == 1


keys = st.sampled_from([*_KEYS, "name", "label", "x"])
scalars = st.integers(-1, 3) | st.floats() | st.text(max_size=3) | st.booleans() | st.dates()
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3)
)


@given(st.dictionaries(keys, values, max_size=2))
@settings(max_examples=max(200, settings().max_examples))
def test_any_values_give_jobs_or_our_own_error(change):
    try:
        jobs = read_spec(SMALLEST | change).jobs()
    except gs.InputError:
        return
    assert jobs
    assert all(job.limits.kill_after > 0 and job.seed >= 0 for job in jobs)
