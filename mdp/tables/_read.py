"""Read a set of tables that share their labels."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from mdp.basics import Floats, check_polars_can_run
from mdp.errors import InputError
from mdp.logs import BadStep, Demonstrations, placeholder_model
from mdp.model import MDP, Features, Policy, check_size
from mdp.tables._binning import Edges
from mdp.tables._features import FEATURES, FeatureTable, joined
from mdp.tables._frames import TableSource
from mdp.tables._given_policy import POLICY, read_policy
from mdp.tables._logs import DEMOS, LogTable, joined_logs, naming_rows, suggesting_bins
from mdp.tables._numbering import BLANK, LabelColumn, Numbering
from mdp.tables._reading import Reading
from mdp.tables._roles import Kind, Roles
from mdp.tables._table import Table
from mdp.tables._transitions import START, TRANSITIONS, Transitions, read_start

Label: TypeAlias = str | float | tuple[str | float, ...]


@dataclass(frozen=True, eq=False)
class Tables:
    """What the tables hold.

    With no transitions, `model` has only the states and the available actions, and `has_model` is
    False. Inside `with naming_rows():`, an error about a logged step names its row.
    `policy_visits` has the column of visits in a saved policy, by row of the model.
    `possible_costs` has a refusal for each feature that looks like a cost, and is not negated.
    """

    model: MDP
    has_model: bool
    features: Features | None
    demos: Demonstrations | None
    expert_policy: Policy | None
    reading: Reading
    naming_rows: Callable[[], AbstractContextManager[None]]
    policy_visits: Floats | None
    possible_costs: dict[str, str]


def read(
    *,
    transitions: TableSource | MDP | None = None,
    features: TableSource | Sequence[TableSource] | None = None,
    start: TableSource | None = None,
    demos: TableSource | Sequence[TableSource] | None = None,
    expert_policy: TableSource | None = None,
    discount: float | None = None,
    max_steps: int | None = None,
    start_state: Label | None = None,
    terminal: Label | Iterable[Label] | None = (),
    columns: Mapping[str, str | Iterable[str]] | None = None,
    bins: Mapping[str, Edges] | None = None,
    decimal: str | None = None,
    strict: bool = True,
) -> Tables:
    """Read tables, each a path or a data frame. `features` and `demos` may be lists of them.

    `transitions` may also be a model that is already built, or None if there are `demos` to learn
    from. The start is the table `start`, the label `start_state`, or else that of the `demos`.
    `terminal` lists labels. `columns` maps a role, "feature", "cost", "gain" or "ignore" to
    headers; a label in several columns is their tuple, and once any feature is listed, no unnamed
    column is one. `bins` maps headers in the `demos` to edges, as in `mdp.Bins`, and each value
    there becomes its bin's number. `decimal` settles whether "1.234" or "1,234" has decimals.
    `strict` is that of `Demonstrations`.

    Raises `InputError`, with the table, row and column, for what is wrong or could be misread.
    """
    check_polars_can_run()
    roles, opened = Roles(columns), []
    if isinstance(terminal, str) or not isinstance(terminal, Iterable):
        terminal = [] if terminal is None else [terminal]
    ends: list[object] = list(terminal)
    logged = _several(demos)
    if bins and not logged:
        raise InputError("`bins` apply to logs: give `demos`")
    starts = (start is not None) + (start_state is not None)
    _check_choice(transitions, logged, expert_policy, discount, starts, ends)

    def table(source: TableSource, kind: Kind, which: str = "") -> Table:
        opened.append(Table(source, kind, roles, decimal, which))
        return opened[-1]

    def several(sources: list[TableSource], kind: Kind) -> Iterable[Table]:
        for i, source in enumerate(sources):
            yield table(source, kind, f"table {i + 1}" if len(sources) > 1 else "")

    given = moves = None
    if isinstance(transitions, MDP):
        given = transitions
    elif transitions is not None:
        moves = Transitions(table(transitions, TRANSITIONS))
    listed = [FeatureTable(part) for part in several(_several(features), FEATURES)]
    log_tables = [LogTable(part, bins, strict) for part in several(logged, DEMOS)]
    if given:
        states = Numbering.named(given.state_names, given.n_states, "state")
        actions = Numbering.named(given.action_names, given.n_actions, "action")
    elif moves:
        states, actions = moves.states, moves.actions
    else:
        states, actions = _numberings_of_logs(log_tables, listed)
    if isinstance(terminal, tuple) and states.has(terminal):  # one label, not a list of them
        ends = [terminal]
    for log in log_tables:
        log.blank_missing([states.values], [actions.values])
    with suggesting_bins(log_tables):
        episodes = [log.demonstrations(states, actions) for log in log_tables]
    logs = joined_logs(log_tables, episodes) if episodes else None

    if given:
        model = given if discount is None else given.with_discount(discount)
        model = model if max_steps is None else model.with_max_steps(max_steps)
    elif moves:
        if start is not None:
            first = read_start(table(start, START), states)
        else:
            chosen = logs.step_states[logs.ptr[:-1]] if logs and not starts else None
            chosen = states.numbers([start_state], "the start state") if chosen is None else chosen
            first = np.bincount(chosen, minlength=len(states)) / len(chosen)
        assert discount is not None
        model = moves.model(first, discount, ends, max_steps)
    else:
        assert discount is not None and logs
        with suggesting_bins(log_tables), naming_rows(log_tables):
            model = _states_and_actions(states, actions, listed, logs, discount, max_steps, ends)

    parts = [part.features(model, states, actions) for part in listed]
    if moves and (own := moves.features(model)):
        parts.insert(0, own)
    policy = visits = None
    if expert_policy is not None:
        policy, visits = read_policy(table(expert_policy, POLICY), model, states, actions)
    roles.check_all_used()
    counts = (len(logs), int(logs.terminated.sum())) if logs else (0, 0)
    return Tables(
        model,
        transitions is not None,
        joined(model, parts) if parts else None,
        logs,
        policy,
        Reading([table.summary() for table in opened], *counts),
        partial(naming_rows, log_tables),
        visits,
        {name: why for table in opened for name, why in table.possible_costs.items()},
    )


def _several(sources: TableSource | Sequence[TableSource] | None) -> list[TableSource]:
    if sources is None:
        return []
    listed = [sources] if isinstance(sources, str) or not isinstance(sources, Sequence) else sources
    seen = set()
    for path in (source for source in listed if isinstance(source, str | os.PathLike)):
        if os.path.realpath(path) in seen:  # its episodes would pass for independent ones
            raise InputError(f"{os.fspath(path)} is given twice")
        seen.add(os.path.realpath(path))
    return [source for source in listed if source is not None]


def _check_choice(
    transitions: object,
    demos: list[TableSource],
    policy: object,
    discount: float | None,
    starts: int,
    terminal: list[object],
) -> None:
    """Refuse a set of tables that cannot make a game, before any is read."""
    if isinstance(transitions, MDP):
        if starts or terminal:
            raise InputError("a model that is already built has its own start and terminal states")
        return
    if transitions is None:
        if not demos:
            raise InputError("give a table of transitions, or one of demonstrations to learn from")
        if starts or policy is not None:
            raise InputError("with no transitions, the start and the expert come from the logs")
    if discount is None:
        raise InputError("tables carry no discount: give one with `discount`")
    if starts > 1:
        raise InputError("give a table of start states or one start state, not both")
    if not starts and not demos:
        raise InputError("say where episodes start, with `start`, `start_state` or `demos`")


def _numberings_of_logs(
    logs: list[LogTable], listed: list[FeatureTable]
) -> tuple[Numbering, Numbering]:
    """With no transitions, the states and actions are those of the logs and the features."""
    states: list[LabelColumn] = [log.state for log in logs] + [part.state for part in listed]
    actions = [part.action for part in listed if part.action]
    # Features by action list every action. Otherwise an NA that the episode outlives is one.
    sure = [column.distinct for column in actions] or [
        labels for log in logs for labels in log.actions_before_the_last()
    ]
    for log in logs:
        log.blank_missing([column.distinct for column in states], sure)
        if log.action is None:
            raise InputError(
                f"with no transitions the actions must be logged, but {log.name} has none"
            )
        actions.append(log.action)
    states += [log.arrival for log in logs if log.arrival]
    return Numbering.found_in(states, "state"), Numbering.found_in(actions, "action")


def _states_and_actions(
    states: Numbering,
    actions: Numbering,
    listed: list[FeatureTable],
    logs: Demonstrations,
    discount: float,
    max_steps: int | None,
    terminal: list[object],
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
    return placeholder_model(
        len(states),
        len(actions),
        discount,
        available,
        max_steps=max_steps,
        terminal=ended if available is None else ended | ~available.any(axis=1),
        state_names=states.names(),
        action_names=actions.names(),
    )
