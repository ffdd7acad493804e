"""The types of keywords that are passed on name just what their receivers take."""

import inspect

import pytest

import gamesolvers as gs
from gamesolvers.analysis._compare import SolveOptions
from gamesolvers.game._from_logs import estimated_game
from gamesolvers.game._keywords import GameOptions, TableOptions
from gamesolvers.testing import Check
from gamesolvers.testing._catalogue import CheckOptions
from mdp import tables


@pytest.mark.parametrize(
    ("options", "receivers", "taken_by_name"),
    [
        (GameOptions, [gs.Game], {"names"}),
        (TableOptions, [gs.Game, tables.read, estimated_game], set()),
        (SolveOptions, [gs.solve], {"oracle"}),
        (CheckOptions, [Check.__call__], set()),
    ],
)
def test_typed_keywords_are_those_of_their_receivers(options, receivers, taken_by_name):
    keywords = {
        name
        for receiver in receivers
        for name, parameter in inspect.signature(receiver).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY
    }
    assert options.__optional_keys__ == keywords - taken_by_name
