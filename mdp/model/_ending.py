"""An undiscounted model with loops, cut down to the policies that end with probability 1.

A state is *spent* if nothing more can be earned from it, and that counts as an end. A *trap* is a
state from which no policy is sure to end. Both become terminal, and the rows that risk a trap go.
The states and actions keep their numbers, so a policy needs no lifting.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mdp.basics import Bools, Floats, Ints, frozen
from mdp.dynamics import (
    Backend,
    LoopChain,
    LoopPlanner,
    all_loops,
    ending_rows,
    find_loops,
    leading_to,
    likeliest_way_out,
    most_gain,
    name_states,
    reachable,
    row_advantages,
    stuck,
    surely_ending,
    way_out,
)
from mdp.errors import InputError
from mdp.linalg import effort
from mdp.model._features import Features
from mdp.model._model import MDP

_CANCELS = 1e-12  # of a loop's gains: if its losses come this near them, it is free


class Ending(MDP):
    """The `kept` rows of `source`. `spent` and `lost` states are terminal; the lost have no value.

    If `loops` are left, `horizon` bounds nothing. It is then the length of an episode under the
    rows `way_out`, and serves as a scale.
    """

    def __init__(self, source: MDP, kept: Bools, spent: Bools, lost: Bools) -> None:
        self._source, self._kept, self.spent, self.lost = source, kept, spent, lost
        super().__init__(**rows_of(source, kept, spent | lost))
        vars(self).update(
            source_rows=frozen(source.rows(self.row_state, self.row_action)),
            state_names=source.state_names,
            action_names=source.action_names,
        )

    source_rows: Ints

    @property
    def source(self) -> MDP:
        return self._source

    @property
    def backend(self) -> Backend:
        return Backend(LoopPlanner, LoopChain) if self.loops else super().backend

    def unmarked_ends(self) -> Bools:
        """The spent states from which no policy is sure to reach one of the source's own ends."""
        safe = surely_ending(self.source, ending_rows(self.source))
        return np.asarray(self.spent & ~np.logical_or.reduceat(safe, self.source.state_ptr[:-1]))

    def adopt(self, probabilities: Floats) -> Floats:
        following, ends = followed(self.source, probabilities, self.spent)
        own = following[self.source_rows] * (ends & ~self.terminal)[self.row_state]
        # What is left out is never reached, and goes the shortest way.
        return self.made_to_end(own)

    def made_to_end(self, weights: Floats) -> Floats:
        def sent_out(states: Bools, given: Floats) -> Floats:
            if not states.any():
                return given
            changed = given * ~states[self.row_state]
            changed[(self.way_out if self.loops else self.state_ptr[:-1])[states]] = 1
            return changed

        weights = sent_out(self.sum_by_state(weights) == 0, weights)
        return sent_out(stuck(self, weights > 0), weights) if self.loops else weights

    def describe(self, state: int, action: int | None = None) -> str:
        return self.source.describe(state, action)

    def __reduce__(self) -> tuple[Any, ...]:
        return Ending, (self.source, self._kept, self.spent, self.lost)

    def _find_horizon(self) -> float:
        horizon = super()._find_horizon()
        if self.loops:
            self.way_out, horizon = way_out(self)
        return horizon


def rows_of(model: MDP, kept: Bools, ended: Bools) -> dict[str, Any]:
    """The arguments that build a model of the `kept` rows, with the `ended` states terminal."""
    rows = np.flatnonzero(kept)
    return {
        "transitions": model.transitions[rows],
        "row_state": model.row_state[rows],
        "row_action": model.row_action[rows],
        "endings": None if model.endings is None else model.endings[rows],
        "terminal": model.terminal | ended,
    } | {name: getattr(model, name) for name in ("start", "discount", "n_actions", "max_steps")}


def sure_to_end(model: MDP) -> MDP:
    """The model without the rows that put its own ends at risk, whatever can be earned.

    `InputError` is raised if no policy is sure to reach one.
    """
    safe = surely_ending(model, ending_rows(model))
    lost = model.sum_by_state(safe.astype(np.float64)) == 0
    if not lost.any():
        return model
    if lost[model.start > 0].any():
        raise InputError(
            "no policy is sure to reach the goal from "
            f"{name_states(model, np.flatnonzero(lost & (model.start > 0)))}: to weigh the chance "
            "of reaching it, make its label one of the features"
        )
    # What is lost is now out of reach. As a terminal state it would refuse any reward.
    parts = rows_of(model, safe | lost[model.row_state], model.terminal)
    return MDP(**parts, state_names=model.state_names, action_names=model.action_names)


def paying_rows(features: Features) -> Bools:
    """The rows on which some feature is earned or lost."""
    return features.reward(np.ones(features.k), absolute=True) > 0


def spent_states(model: MDP, paying: Bools) -> Bools:
    """The states that can reach none of the `paying` rows."""
    return ~leading_to(model, paying, np.ones(model.n_rows, bool))


def followed(model: MDP, probabilities: Floats, spent: Bools) -> tuple[Floats, Bools]:
    """A policy's probabilities up to the end, and the states from which it is sure to end.

    `InputError` is raised unless the start is among those.
    """
    stops = (spent & ~model.terminal)[model.row_state]
    taken = (probabilities > 0) & ~stops
    circling = ~leading_to(model, stops | (taken & ending_rows(model)), taken)
    ends = ~leading_to(model, circling[model.row_state], taken)
    if not ends[model.start > 0].all():
        met = np.flatnonzero(circling & reachable(model, taken))
        raise InputError(
            f"with a discount of 1 a policy must end, but this one goes on for ever from "
            f"{name_states(model, met)}: change it, mark absorbing states as terminal, or give "
            "the model a lower discount or `max_steps`"
        )
    return probabilities * (taken & ends[model.row_state]), ends


def up_to_the_end(features: Features, probabilities: Floats) -> Floats:
    """The probabilities of `followed`, where all is over once none of these features can be met."""
    model = features.model
    return followed(model, probabilities, spent_states(model, paying_rows(features)))[0]


def ending_features(features: Features, *, everywhere: bool, bounded: bool = True) -> Features:
    """The features on the model's `Ending`. `InputError` is raised if there is no best policy.

    Unless `everywhere`, states that cannot be reached are lost if that leaves no loop. Unless
    `bounded`, loops may earn: policies can then be measured, but no best one can be sought.
    """
    model = features.model
    spent = spent_states(model, paying_rows(features))
    stops = spent[model.row_state]
    safe = surely_ending(model, stops | ending_rows(model))
    lost = model.sum_by_state(safe.astype(np.float64)) == 0
    if lost[model.start > 0].any():
        raise _no_way_out(model, stops, lost)
    safe &= ~stops
    reached = reachable(model, safe)
    inside, groups = find_loops(model, safe)
    if not (everywhere or (inside & reached[model.row_state]).any()):
        lost |= leading_to(model, inside, safe) & ~reached
    for feature, reward in _gaining(features, inside & bounded):
        while True:
            earning = _potential(model, inside & ~lost[model.row_state], groups, reward)[1]
            if (earning & reached).any():
                raise _earns(features, feature, earning & reached)
            if not earning.any():
                break
            lost |= leading_to(model, earning[model.row_state], safe)

    kept = (safe | (spent | lost)[model.row_state]) & _to_real_ends(model, spent)
    try:
        ending = Ending(model, kept, spent, lost & ~spent)
    except InputError:  # too long to count, but perhaps only where it does not matter
        lost |= ~reached & ~model.terminal
        ending = Ending(model, kept | (lost & ~spent)[model.row_state], spent, lost & ~spent)
    table, group = features.distinct_rows()
    values = table[group[ending.source_rows]]
    values.data *= np.repeat(~ending.lost[ending.row_state], np.diff(values.indptr))
    result = Features.from_rows(ending, values, features.names)
    vars(result)["_source"] = features
    if next(_gaining(features, inside), None) is None:  # which spares a second search for loops
        vars(result)["_potentials"] = {}
    return result


def loop_potentials(features: Features) -> dict[int, Floats]:
    """For each feature that gains somewhere in a loop, a Φ with `φ + P·Φ − Φ ≤ 0` in all loops.

    A feature that some loop earns without end has none.
    """
    if "_potentials" not in vars(features):
        inside, groups = all_loops(features.model)
        with effort.unlimited():  # they are kept for later solves
            found = {
                i: _potential(features.model, inside, groups, r)
                for i, r in _gaining(features, inside)
            }
        vars(features)["_potentials"] = {i: f[0] for i, f in found.items() if not f[1].any()}
    return vars(features)["_potentials"]  # type: ignore[no-any-return]


def earning_rows(features: Features) -> Bools:
    """The rows on which a feature gains, in the loops that earn it without end."""
    model = features.model
    inside, groups = all_loops(model)
    found = np.zeros(model.n_rows, bool)
    for _, reward in _gaining(features, inside):
        earning = _potential(model, inside, groups, reward)[1]
        found |= inside & (reward > 0) & np.isin(groups, groups[earning])[model.row_state]
    return found


def _to_real_ends(model: MDP, spent: Bools) -> Bools:
    """All rows but those of spent states that can really end, and the one by which each does."""
    kept = np.ones(model.n_rows, bool)
    if model.may_end and (spent & (np.diff(model.state_ptr) > 1)).any():
        rows = likeliest_way_out(model, spent[model.row_state])
        kept[(rows >= 0)[model.row_state]] = False
        kept[rows[rows >= 0]] = True
    return kept


def _gaining(features: Features, rows: Bools) -> Iterator[tuple[int, Floats]]:
    """The features that are positive on some of the rows, each with its value on every row."""
    table, group = features.distinct_rows()
    part = table[np.flatnonzero(np.bincount(group[rows]))]
    for feature in np.flatnonzero(np.bincount(part.indices[part.data > 0])).tolist():
        yield feature, features.reward(np.eye(1, features.k, feature)[0])


def _potential(
    model: MDP, inside: Bools, groups: Ints, reward: Floats
) -> tuple[Floats | None, Bools]:
    """A Φ with `r + P·Φ − Φ ≤ 0` in the loops, or else the states of loops that earn."""
    earning, gains = np.zeros(model.n_states, bool), inside & (reward > 0)
    if not gains.any():
        return None, earning
    if (sure := gains & find_loops(model, inside & (reward >= 0))[0]).any():
        earning[model.row_state[sure]] = True
        return None, earning

    def largest_in_group(values: Floats, states: Ints) -> Floats:
        largest = np.zeros(model.n_states)
        np.maximum.at(largest, groups[states], values)
        return largest[groups]

    # Each loop is judged on its own scale.
    states = np.arange(model.n_states)
    units = largest_in_group(reward[gains], model.row_state[gains])
    rows = inside & (units > 0)[model.row_state]
    scaled = reward / np.where(units > 0, units, 1)[model.row_state]
    potential, earning = most_gain(model, rows, states, scaled, 0.0)
    potential *= units
    if not earning.any():
        allowed = _CANCELS * largest_in_group(potential, states)[model.row_state]
        earning[model.row_state[rows & (row_advantages(model, reward, potential)[0] > allowed)]] = 1
    return potential, earning


def _no_way_out(model: MDP, stops: Bools, lost: Bools) -> InputError:
    hopeless = ~leading_to(model, stops | ending_rows(model), np.ones(model.n_rows, bool))
    return InputError(
        f"with a discount of 1 a policy must end, but none is sure to from "
        f"{name_states(model, np.flatnonzero(lost & (model.start > 0)))}: there is no way out of "
        f"{name_states(model, np.flatnonzero(hopeless & reachable(model)))}. Mark absorbing "
        "states as terminal, or give the model a lower discount or `max_steps`"
    )


def _earns(features: Features, feature: int, states: Bools) -> InputError:
    name = features.names[feature]
    what = "the reward" if features.names == ("reward",) else f"feature {name!r}"
    return InputError(
        f"with a discount of 1, a loop earns {what} without end from "
        f"{name_states(features.model, np.flatnonzero(states))}: give the model a lower discount "
        "or `max_steps`"
    )
