"""Hypothesis strategies for models, policies and games.

Everything is built from small integers, so examples are valid without filtering, ties are common,
and failures shrink towards one state, one action, one feature and a discount of 1/2. Hypothesis
supplies each function's first argument, `draw`, so a call leaves it out and gives a strategy.

Examples:
    >>> from hypothesis import given, settings
    >>> from gamesolvers.testing import strategies
    >>> @settings(deadline=None, max_examples=3)
    ... @given(strategies.games())
    ... def test_the_bounds_are_in_order(game):
    ...     solution = gs.solve(game)
    ...     assert solution.lower <= solution.upper
    >>> test_the_bounds_are_in_order()
"""

from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np
from hypothesis import note
from hypothesis import strategies as st

import mdp
from gamesolvers.game import Game, RelativeGain
from gamesolvers.testing._code import as_code
from gamesolvers.weights import Ball, Box, CVaR, Polytope, Simplex, WeightSet
from mdp.basics import Bools, Floats
from mdp.dynamics import ending_rows
from mdp.model import standard, standard_reward

Expert = Literal["none", "policy", "mixture", "vector", "demonstrations"]
SetKind = Literal["simplex", "polytope", "box", "ball", "cvar", "relative gain"]

SETS: tuple[SetKind, ...] = get_args(SetKind)
EXPERTS: tuple[Expert, ...] = get_args(Expert)
DISCOUNTS = (0.5, 0.9, 0.0, 0.01, 0.99, 1.0)
EXTREME_DISCOUNTS = (*DISCOUNTS, 1e-9, 0.9999, 0.999999)

_WEIGHTS = (1.0, 2.0, 3.0)
_EXTREME_WEIGHTS = (*_WEIGHTS, 1e-4, 1e-9, 1e-13)
_UNITS = (1.0, 1e-3, 1e3, 1e-9, 1e9)


@st.composite
def mdps(
    draw: st.DrawFn,
    *,
    max_states: int = 4,
    max_actions: int = 3,
    discounts: Sequence[float] | None = None,
    ending: bool = True,
    extreme: bool = False,
    loops: bool = False,
    max_steps: int | None = None,
) -> mdp.MDP:
    """Draw models with unreachable states, ragged actions, and episodes that end in either way.

    Args:
        max_states: The most states.
        max_actions: The most actions.
        discounts: The discounts to choose from, by default six from 0 to 1.
        ending: Whether episodes may end. With False they never do.
        extreme: Whether to add probabilities down to 1e-13, and discounts up to 0.999999.
        loops: Whether to draw models with no discount, where only one action in each state is sure
            to lead towards the end.
        max_steps: If given, every model gets a limit of up to so many steps.

    Returns:
        A model.

    Examples:
        >>> from hypothesis import find
        >>> from gamesolvers.testing import strategies
        >>> find(strategies.mdps(discounts=[0.9]), lambda model: True).discount
        0.9
    """
    if loops:
        discounts = (1.0,)
    if discounts is None:
        discounts = EXTREME_DISCOUNTS if extreme else DISCOUNTS
    discount = draw(st.sampled_from([value for value in discounts if ending or value < 1]))
    S, A = draw(_sizes(max_states)), draw(_sizes(max_actions))
    terminal = [state for state in range(1, S) if ending and draw(_rarely())]
    ragged, exits = draw(st.booleans()), ending and draw(_rarely())

    steps = None if max_steps is None else draw(_sizes(max_steps))
    entries: list[tuple[int, int, int, float, bool]] = []
    for state in sorted(set(range(S)) - set(terminal)):
        kept = draw(st.integers(0, A - 1)) if ragged else 0
        for action in range(A):
            if ragged and action != kept and draw(st.booleans()):
                continue
            chances = draw(_distributions(S, extreme))
            # Unless something else bounds it, every step must be able to end the episode.
            leaves = discount == 1 and not (loops or steps)
            if loops and action == kept:
                leaves = state == 0 or draw(_rarely())
                chances = (chances + np.eye(S)[max(state - 1, 0)]) / 2
            leaves = leaves or (exits and draw(st.booleans()))
            leaving = draw(st.sampled_from((0.5, 1.0, 0.125))) if leaves else 0.0
            for successor in np.flatnonzero(chances).tolist():
                entries += [
                    (state, action, successor, share * chances[successor], ends)
                    for share, ends in ((1 - leaving, False), (leaving, True))
                    if share
                ]
    states, actions, successors, probabilities, ends = zip(*entries, strict=True)
    return mdp.MDP.from_transitions(
        states,
        actions,
        successors,
        probabilities,
        ends=np.array(ends),
        n_states=S,
        n_actions=A,
        start=draw(_distributions(S, extreme)),
        discount=discount,
        max_steps=steps,
        terminal=terminal or None,
    )


@st.composite
def policies(draw: st.DrawFn, model: mdp.MDP, *, deterministic: bool = False) -> mdp.Policy:
    """Draw policies of a model. Under `max_steps` some depend on the step, and with loops all end.

    Args:
        model: The model.
        deterministic: Whether each state has just one action.

    Returns:
        A policy.

    Examples:
        >>> from hypothesis import find
        >>> from gamesolvers.testing import strategies
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> find(strategies.policies(model, deterministic=True), lambda policy: True)
        Policy(deterministic, 1 states, 2 actions)
    """
    steps = model.max_steps if model.max_steps and draw(st.booleans()) else None
    allowed = np.tile(model.available, (steps or 1, 1))
    table = np.zeros(allowed.shape)
    for row, available in zip(table, allowed, strict=True):
        row[available] = draw(_choices(available, deterministic))
    if not model.loops:
        return mdp.Policy(table, steps=steps)
    ending = standard_reward(model, -np.ones(model.n_rows)).model
    return mdp.Policy.from_rows(ending, table[ending.row_state, ending.row_action])


@st.composite
def mixed_policies(draw: st.DrawFn, model: mdp.MDP, *, max_size: int = 3) -> mdp.MixedPolicy:
    """Draw mixtures of a model's policies.

    Args:
        model: The model.
        max_size: The most policies in a mixture.

    Returns:
        A mixed policy.

    Examples:
        >>> from hypothesis import find
        >>> from gamesolvers.testing import strategies
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> find(strategies.mixed_policies(model), lambda mixed: len(mixed.policies) > 1)
        MixedPolicy(2 policies)
    """
    parts = draw(st.lists(policies(model), min_size=1, max_size=max_size))
    weights = np.array([draw(st.sampled_from(_WEIGHTS)) for _ in parts])
    return mdp.MixedPolicy(parts, weights / weights.sum())


@st.composite
def features(
    draw: st.DrawFn, model: mdp.MDP, *, max_features: int = 3, extreme: bool = False
) -> Floats:
    """Draw features of a model, in quarters from −1 to 1, on states or on pairs.

    With loops, only a state or pair that is sure to risk the end is worth more than 0.

    Args:
        model: The model.
        max_features: The most features.
        extreme: Whether each feature gets its own unit, from 1e-9 to 1e9.

    Returns:
        An (S, k) or (S, A, k) array.

    Examples:
        >>> from hypothesis import find
        >>> from gamesolvers.testing import strategies
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> find(strategies.features(model), lambda values: values.ndim == 3).shape
        (1, 2, 1)
    """
    k = draw(_sizes(max_features))
    places = (model.n_states, model.n_actions) if draw(st.booleans()) else (model.n_states,)
    values = draw(_quarters((*places, k)))
    if model.loops:
        in_loop = np.zeros(model.available.shape, bool)
        in_loop[model.available] = ~ending_rows(model)
        costly = in_loop if len(places) == 2 else in_loop.any(axis=1)
        values[costly] = np.minimum(values[costly], 0)
    if len(places) == 2:
        values[model.terminal] = 0
    if extreme:
        values *= [draw(st.sampled_from(_UNITS)) for _ in range(k)]
    return values


@st.composite
def weight_sets(draw: st.DrawFn, k: int, kinds: Sequence[SetKind] = SETS) -> WeightSet:
    """Draw sets of weights. None is empty, some are flat, and some have any sign.

    Args:
        k: The number of features.
        kinds: The kinds to choose from, by default all of `"simplex"`, `"polytope"`, `"box"`,
            `"ball"`, `"cvar"` and `"relative gain"`.

    Returns:
        A set of weights.

    Examples:
        >>> from hypothesis import find
        >>> from gamesolvers.testing import strategies
        >>> isinstance(find(strategies.weight_sets(2, ["box"]), lambda weights: True), gs.Box)
        True
    """
    kind = draw(st.sampled_from(kinds))
    if kind in ("simplex", "relative gain"):
        return Simplex() if kind == "simplex" else RelativeGain()
    points = draw(_quarters((2 if kind == "box" else draw(_sizes(4)), k)))
    if kind == "polytope":  # eighths keep it exact that the statements meet
        inside = np.bincount([draw(st.integers(0, k - 1)) for _ in range(8)], minlength=k) / 8
        return Polytope(points, points @ inside + np.abs(draw(_quarters((len(points),)))) / 4)
    points = points + draw(st.sampled_from((1, 0)))
    if kind == "box":
        return Box(points.min(axis=0), points.max(axis=0))
    size = draw(st.sampled_from((0.5, 1.0, 0.125)))
    return Ball(points[0], size) if kind == "ball" else CVaR(points, size)


@st.composite
def games(
    draw: st.DrawFn,
    *,
    experts: Sequence[Expert] = EXPERTS,
    max_features: int = 3,
    units: Sequence[float] = (1.0,),
    max_states: int = 4,
    max_actions: int = 3,
    discounts: Sequence[float] | None = None,
    ending: bool = True,
    extreme: bool = False,
    sets: Sequence[SetKind] = (),
    floors: bool = False,
    loops: bool = False,
    max_steps: int | None = None,
) -> Game:
    """Draw games on the models of `mdps`. A failing test prints its game as code.

    Args:
        experts: The kinds of expert to choose from, by default all of `"none"`, `"policy"`,
            `"mixture"`, `"vector"` and `"demonstrations"`. A vector is any point within the
            features' reach, so often no policy matches it.
        max_features: The most features.
        units: The factors to choose from, by one of which all features are multiplied.
        max_states: The most states.
        max_actions: The most actions.
        discounts: The discounts to choose from, by default six from 0 to 1.
        ending: Whether episodes may end.
        extreme: Whether models have extreme numbers, and each feature its own unit from 1e-9 to
            1e9.
        sets: The kinds of `weight_sets` to choose from. By default every game has the simplex.
        floors: Whether to add floors, which often bind and may be out of reach.
        loops: Whether models have a discount of 1 and loops.
        max_steps: If given, every model gets a limit of up to so many steps.

    Returns:
        A game.

    Examples:
        >>> from hypothesis import find
        >>> from gamesolvers.testing import strategies
        >>> find(strategies.games(experts=["policy"]), lambda game: True).has_expert
        True
    """
    sizes: dict[str, Any] = {
        "max_states": max_states,
        "max_actions": max_actions,
        "max_steps": max_steps,
    }
    model = draw(mdps(**sizes, discounts=discounts, ending=ending, extreme=extreme, loops=loops))
    values = draw(features(model, max_features=max_features, extreme=extreme))
    table = mdp.Features(model, values * draw(st.sampled_from(units)))
    expert: Any = None
    match draw(st.sampled_from(experts)):
        case "policy":
            expert = draw(policies(model))
        case "mixture":
            expert = draw(mixed_policies(model))
        case "vector":
            expert = draw(_quarters((table.k,))) * table.magnitudes * standard(table).model.horizon
        case "demonstrations":
            episodes, horizon, seed = (draw(st.integers(1, 5)) for _ in range(3))
            expert = mdp.sample(model, draw(policies(model)), episodes, horizon, seed=seed)
    weights = draw(weight_sets(table.k, sets)) if sets else Simplex()
    at_least = None
    if floors:
        met = mdp.feature_expectations(model, draw(policies(model)), table)
        at_least = met + draw(_quarters((table.k,))) * table.magnitudes / 4
        at_least[1:][[draw(st.booleans()) for _ in range(table.k - 1)]] = -np.inf
    game = Game(model, table, expert, weights=weights, at_least=at_least)
    note(_Code(game))
    return game


class _Code:
    """Written out only if the test fails."""

    def __init__(self, game: Game) -> None:
        self.game = game

    def __repr__(self) -> str:
        return as_code(self.game)


def _sizes(largest: int) -> st.SearchStrategy[int]:
    """From 1 up. Larger sizes come more often, since little can go wrong at 1."""
    return st.sampled_from([size for size in range(1, largest + 1) for _ in range(min(size, 3))])


def _rarely() -> st.SearchStrategy[bool]:
    return st.sampled_from((False, False, False, True))


@st.composite
def _quarters(draw: st.DrawFn, shape: tuple[int, ...]) -> Floats:
    numerators = st.integers(-4, 4)
    return np.reshape([draw(numerators) / 4 for _ in range(int(np.prod(shape)))], shape)


@st.composite
def _distributions(draw: st.DrawFn, size: int, extreme: bool = False) -> Floats:
    places = st.integers(0, size - 1)
    weights = np.zeros(size)
    weights[draw(places)] = 1
    for _ in range(draw(st.integers(0, min(size - 1, 2)))):
        weights[draw(places)] += draw(st.sampled_from(_EXTREME_WEIGHTS if extreme else _WEIGHTS))
    return weights / float(weights.sum())


def _choices(available: Bools, deterministic: bool) -> st.SearchStrategy[Floats]:
    size = int(available.sum())
    if deterministic:
        return st.integers(0, size - 1).map(lambda action: np.eye(size)[action])
    return _distributions(size)
