"""Read a set of tables that share their labels."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from mdp._errors import InputError
from mdp._features import Features
from mdp._layouts import check_size
from mdp._model import MDP
from mdp._policy import Policy
from mdp.logs import Demonstrations
from mdp.logs._demonstrations import BadStep
from mdp.logs._unknown import outline
from mdp.tables._columns import Columns, Kind
from mdp.tables._features import FEATURES, FeatureTable, joined
from mdp.tables._labels import BLANK, Labels
from mdp.tables._logs import DEMOS, LogTable
from mdp.tables._policy import POLICY, read_policy
from mdp.tables._table import Table
from mdp.tables._transitions import START, TRANSITIONS, Transitions, read_start


@dataclass(frozen=True, eq=False)
class Tables:
    """What the tables hold.

    With no transitions, `model` has only the states and the available actions, and `has_model` is
    False. Inside `with naming_rows():`, an error about a logged step names its row.
    """

    model: MDP
    has_model: bool
    features: Features | None
    demos: Demonstrations | None
    expert_policy: Policy | None
    naming_rows: Callable[[], AbstractContextManager[None]]


def read(
    *,
    transitions: Any = None,
    features: Any = None,
    start: Any = None,
    demos: Any = None,
    expert_policy: Any = None,
    discount: float | None = None,
    start_state: Any = None,
    terminal: Any = (),
    columns: Mapping[str, str | Iterable[str]] | None = None,
    decimal: str | None = None,
    strict: bool = True,
) -> Tables:
    """Read tables, each a path or a data frame. `features` may be a list of them.

    `transitions` may also be a model that is already built, or None if there are `demos` to learn
    from. The start is the table `start`, the label `start_state`, or else that of the `demos`.
    `terminal` lists labels. `columns` maps a role, or "ignore", to one or more headers. `decimal`
    settles whether "1.234" or "1,234" has decimals. `strict` is that of `Demonstrations`.
    """
    roles = Columns(columns)
    one = isinstance(terminal, str) or not isinstance(terminal, Iterable)
    terminal = [] if terminal is None else [terminal] if one else list(terminal)
    starts = (start is not None) + (start_state is not None)
    _check_choice(transitions, demos, expert_policy, discount, starts, terminal)

    def table(source: Any, kind: Kind) -> Table:
        return Table(source, kind, roles, decimal)

    given = transitions if isinstance(transitions, MDP) else None
    moves = None if given or transitions is None else Transitions(table(transitions, TRANSITIONS))
    sources = features if isinstance(features, list | tuple) else [features]
    listed = [FeatureTable(table(source, FEATURES)) for source in sources if source is not None]
    log = None if demos is None else LogTable(table(demos, DEMOS))
    if given:
        states = Labels.named(given.state_names, given.n_states, "state")
        actions = Labels.named(given.action_names, given.n_actions, "action")
    elif moves:
        states, actions = moves.states, moves.actions
    else:
        assert log is not None
        states, actions = _labels_of_logs(log, listed, demos)
    logs = log.demonstrations(states, actions, strict) if log else None

    if given:
        model = given if discount is None else given.with_discount(discount)
    elif moves:
        if start is not None:
            first = read_start(table(start, START), states)
        else:
            chosen = logs.step_states[logs.ptr[:-1]] if logs and not starts else None
            chosen = states.numbers([start_state], "the start state") if chosen is None else chosen
            first = np.bincount(chosen, minlength=len(states)) / len(chosen)
        assert discount is not None
        model = moves.model(first, discount, terminal)
    else:
        assert discount is not None and log and logs
        with log.naming_rows():
            model = _outline(states, actions, listed, logs, discount, terminal)

    parts = [part.features(model, states, actions) for part in listed]
    if moves and (own := moves.features(model)):
        parts.insert(0, own)
    policy = None
    if expert_policy is not None:
        policy = read_policy(table(expert_policy, POLICY), model, states, actions)
    roles.check_all_used()
    return Tables(
        model,
        transitions is not None,
        joined(model, parts) if parts else None,
        logs,
        policy,
        log.naming_rows if log else nullcontext,
    )


def _check_choice(
    transitions: Any, demos: Any, policy: Any, discount: Any, starts: int, terminal: list[Any]
) -> None:
    """Refuse a set of tables that cannot make a game, before any is read."""
    if isinstance(transitions, MDP):
        if starts or terminal:
            raise InputError("a model that is already built has its own start and terminal states")
        return
    if transitions is None:
        if demos is None:
            raise InputError("give a table of transitions, or one of demonstrations to learn from")
        if starts or policy is not None:
            raise InputError("with no transitions, the start and the expert come from the logs")
    if discount is None:
        raise InputError(
            "tables carry no discount: give one with --discount (in Python, discount=)"
        )
    if starts > 1:
        raise InputError("give a table of start states or one start state, not both")
    if not starts and demos is None:
        raise InputError(
            "say where episodes start, with --start TABLE, --start-state LABEL or --demos TABLE "
            "(in Python, start=, start_state= or demos=)"
        )


def _labels_of_logs(log: LogTable, listed: list[FeatureTable], demos: Any) -> tuple[Labels, Labels]:
    if log.action is None:
        name = os.fspath(demos) if isinstance(demos, str | os.PathLike) else "the logs"
        raise InputError(f"with no transitions the actions must be logged, but {name} has none")
    states = [log.state, log.arrival, *(part.state for part in listed)]
    actions = [log.action, *(part.action for part in listed)]
    return (
        Labels.found_in(filter(None, states), "state"),
        Labels.found_in(filter(None, actions), "action"),
    )


def _outline(
    states: Labels,
    actions: Labels,
    listed: list[FeatureTable],
    logs: Demonstrations,
    discount: float,
    terminal: list[Any],
) -> MDP:
    """The pairs that have features are available. States with none can only end an episode."""
    ended = np.zeros(len(states), bool)
    ended[states.numbers(terminal, "terminal")] = True
    check_size(len(states), len(actions))
    state, action, last = logs.step_states, logs.step_actions, logs.ptr[1:] - 1
    assert action is not None
    available = None
    for part in listed:
        known = np.zeros((len(states), len(actions) if part.action else 1), bool)
        known[states.encode(part.state), actions.encode(part.action) if part.action else 0] = True
        covered = np.any(known, axis=1)[state]
        if part.action:
            available = known if available is None else known & available
            covered[last[logs.terminated]] = True
            covered = ended[state] | np.where(action == BLANK, covered, known[state, action])
        if not covered.all():
            i = int(covered.argmin())
            taken = f", {actions.describe(action[i])}" if part.action and action[i] >= 0 else ""
            raise BadStep(logs, i, f"{part.name} has no row for {states.describe(state[i])}{taken}")
    return outline(
        len(states),
        len(actions),
        discount,
        available,
        terminal=ended if available is None else ended | ~available.any(axis=1),
        state_names=states.names(),
        action_names=actions.names(),
    )
