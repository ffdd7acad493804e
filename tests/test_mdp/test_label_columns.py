"""A frame's columns `state` and `action` label its rows, and are no features."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import mdp

MODEL = mdp.MDP.from_arrays([np.eye(2)] * 2, layout="asn", start=0, discount=0.5)
PAIRS = {"State": [1, 0, 1, 0], "action": [0, 1, 1, 0], "gain": [3, 2, 4, 1]}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_rows_are_aligned(frame):
    for columns, expected in (
        ({"state": [1, 0], "gain": [5.0, 0]}, [0, 0, 5, 5]),
        (PAIRS, [1, 2, 3, 4]),
    ):
        features = mdp.Features(MODEL, frame(columns))
        assert (features.names, features.reward([1]).tolist()) == (("gain",), expected)
        assert mdp.Features(MODEL, {"r": frame(columns)}).reward([1]).tolist() == expected


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (pl.DataFrame({"state": [1, 1], "x": [0, 1]}), "state 0 must have one row, not 0"),
        (pl.DataFrame({"state": [1, 2], "x": [0, 1]}), "has no state '2'"),
        (pl.DataFrame({"action": [1, 0], "x": [0, 1]}), "column 'action'"),
        (pd.DataFrame({"Unnamed: 0": [1, 0], "x": [0, 1]}), "column 'Unnamed: 0'"),
        ({"state": [1, 0], "x": [0, 1]}, "'state' may be a feature or the label"),
    ],
)
def test_labels_that_do_not_fit_are_refused(values, message):
    with pytest.raises(mdp.InputError, match=message):
        mdp.Features(MODEL, values)


def test_the_matrix_of_features_is_pointed_to_from_rows():
    matrix = mdp.Features(MODEL, pl.DataFrame(PAIRS)).matrix()
    with pytest.raises(mdp.InputError, match="from_rows"):
        mdp.Features(MODEL, matrix)
    assert mdp.Features.from_rows(MODEL, matrix).reward([1]).tolist() == [1, 2, 3, 4]
