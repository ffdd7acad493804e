"""Read a model that Storm has built.

stormpy hands out transitions one at a time. Storm's binary export, UMB, has them as whole arrays.
"""

import json
import os
import tarfile
import tempfile
from collections.abc import Iterable, Mapping
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp

from mdp import limits
from mdp.adapters._prism import build, check_kind
from mdp.basics import Bools, Floats, Ints, Sparse
from mdp.errors import InputError, require, suggestion
from mdp.model import MDP, sure_to_end


class StormModel(Protocol):
    """What `stormpy.build_model` returns."""

    @property
    def nr_states(self) -> int:
        """The number of states."""


def from_storm(
    source: StormModel | str | os.PathLike[str],
    *,
    discount: float,
    max_steps: int | None = None,
    features: str | Iterable[str] | None = None,
    goal: str | Iterable[str] | None = None,
    constants: Mapping[str, object] | None = None,
) -> tuple[MDP, dict[str, Floats | Sparse]]:
    """Read a model from a PRISM or JANI file, or from stormpy. It needs the extra `storm`.

    Several initial states are equally likely. With a discount of 1, a goal and no label among the
    features, the goal must be reached, as in PRISM's `R [F goal]`. Actions that put it at risk are
    then unavailable.

    Args:
        source: The path of a file, or an MDP that stormpy has built.
        discount: The discount, from 0 to 1.
        max_steps: The number of actions after which every episode ends, by default unlimited.
        features: Reward structures and labels, in a list or between commas. Each is maximised,
            and a minus sign makes one a cost, as in `"-time"`. A label is worth 1 for each step in
            its states. A file does not say which are costs, so there is no default. Give `[]` for
            the model alone.
        goal: Labels whose states end the episode, by default none. There no reward structure
            counts, and a label counts once.
        constants: Values for the constants that a file leaves open, by name.

    Returns:
        The model, and a dictionary of the features by name.

    Raises:
        MissingExtra: If stormpy is not installed.
        InputError: For a file that cannot be read, an unknown name, or anything but an MDP with
            floating-point probabilities. If `features` is left out, it lists the names.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("walk.prism").write_text('''mdp
        ... module walker x : [0..2]; [walk] x < 2 -> (x' = x + 1); endmodule
        ... label "home" = x = 2;
        ... rewards "time" true : 1; endrewards''')
        >>> model, rewards = mdp.from_storm("walk.prism", discount=1, features="-time", goal="home")
        >>> round(mdp.plan(model, rewards["-time"]).value, 3)
        -2.0
    """
    if isinstance(source, str | os.PathLike):
        source = build(source, constants or {})
    elif constants:
        raise InputError("constants go with a file: this model is already built")
    export = _Export(source)
    if features is None:
        raise _no_features(export)
    terminal = np.zeros(export.n_states, bool)
    goals = [] if goal is None else _names(goal)
    for label in goals:
        terminal |= export.label(label)
    actions, action_names = export.actions()
    start = export.label("init")
    model = MDP(
        export.transitions,
        export.row_state,
        actions,
        start=start / start.sum(),
        discount=discount,
        max_steps=max_steps,
        n_actions=int(actions.max()) + 1,
        terminal=terminal,
        state_names=export.state_names(),
        action_names=action_names,
    )
    wanted = _names(features)
    if goals and model.loops and all(name.lstrip("+-") in export.rewards for name in wanted):
        model = sure_to_end(model)
    rewards: dict[str, Floats | Sparse] = {}
    for signed in wanted:
        name, sign = signed.lstrip("+-"), -1.0 if signed.startswith("-") else 1.0
        if name in export.rewards:
            paid = sign * export.reward(name) * ~terminal[export.row_state]
            rows, shape = np.flatnonzero(paid), (model.n_states, model.n_actions)
            values: Any = sp.csr_array((paid[rows], (export.row_state[rows], actions[rows])), shape)
        elif name in export.labels:
            values = sign * export.label(name)
        else:
            raise InputError(
                f"the model has no reward structure or label {name!r}: "
                f"{suggestion(name, [*export.rewards, *export.labels])}"
            )
        rewards[signed.lstrip("+")] = values
    return model, rewards


def _no_features(export: "_Export") -> InputError:
    labels = [name for name in export.labels if name not in ("init", "deadlock", "out_of_bounds")]
    rewards, marks = (", ".join(map(repr, names)) or "none" for names in (export.rewards, labels))
    example = ",".join([*(f"-{name}" for name in export.rewards)][:1] + labels[:1]) or "-NAME"
    return InputError(
        "choose the features, with a minus sign before each one that is a cost, as in "
        f'features="{example}". The reward structures are: {rewards}. The labels are: {marks}'
    )


def _names(given: str | Iterable[str]) -> list[str]:
    names = given.split(",") if isinstance(given, str) else given
    if not isinstance(names, Iterable):
        raise InputError(f"reward structures and labels are given by name, not as {given!r}")
    return [str(name).strip() for name in names]


class _Export:
    """A Storm model's arrays. Its rows are Storm's choices."""

    def __init__(self, source: Any) -> None:
        stormpy = require("stormpy", extra="storm")
        if not getattr(source, "is_sparse_model", False):
            raise InputError(
                f"give a file, or a sparse model that stormpy built, not {type(source).__name__}"
            )
        check_kind(source.model_type.name, "the model")
        if source.supports_parameters or source.supports_uncertainty:
            raise InputError("the model has parameters or intervals in place of probabilities")
        limits.check("states", source.nr_states, limits.MAX_STATES)
        limits.check("transitions", source.nr_transitions, limits.MAX_NONZEROS)
        options = stormpy.io.UmbExportOptions()
        options.compression = stormpy.io.CompressionMode.NO_COMPRESSION
        options.value_type = stormpy.io.UmbExportValueType.DOUBLE
        options.allow_choice_origins_as_actions = False
        with tempfile.TemporaryDirectory() as folder:
            stormpy.io.export_to_umb(source, path := f"{folder}/model.umb", options=options)
            with tarfile.open(path) as archive:
                self._files = {
                    member.name: file.read()
                    for member in archive
                    if (file := archive.extractfile(member))
                }
        self._source, self._index = source, json.loads(self._files["index.json"])
        self.n_states: int = source.nr_states
        self._first_row = np.arange(self.n_states + 1)  # left out if no state has a choice
        if "state-to-choices.bin" in self._files:
            self._first_row = self._array("state-to-choices", "<i8")
        self.row_state: Ints = np.repeat(np.arange(self.n_states), np.diff(self._first_row))
        parts = (
            self._array("branch-to-probability", "<f8"),
            self._array("branch-to-target", "<i8"),
            self._array("choice-to-branches", "<i8"),
        )
        self.transitions = sp.csr_array(parts, shape=(len(self.row_state), self.n_states))
        self.rewards = self._annotations("rewards")
        self.labels = {"init": "state-is-initial"} | {
            name: f"{place}/states/values" for name, place in self._annotations("aps").items()
        }

    def label(self, name: str) -> Bools:
        """The states that have a label."""
        if name not in self.labels:
            raise InputError(f"the model has no label {name!r}: {suggestion(name, self.labels)}")
        bits = self._array(self.labels[name], "u1")
        return np.unpackbits(bits, count=self.n_states, bitorder="little").astype(bool)

    def reward(self, name: str) -> Floats:
        """What each row is expected to earn, from its state, its action and its branches."""
        total, moves = np.zeros(len(self.row_state)), self.transitions
        for kind in ("states", "choices", "branches"):
            if f"{self.rewards[name]}/{kind}/values.bin" in self._files:
                values = self._array(f"{self.rewards[name]}/{kind}/values", "<f8")
                if kind == "branches":
                    values = np.add.reduceat(values * moves.data, moves.indptr[:-1])
                total += values[self.row_state] if kind == "states" else values
        return total

    def actions(self) -> tuple[Ints, list[str] | None]:
        """Each row's action, and their names. A state's second "send" is "send#2"."""
        places = np.arange(len(self.row_state))
        if "actions/choices/strings.bin" not in self._files:
            return places - self._first_row[self.row_state], None
        text = self._files["actions/choices/strings.bin"]
        edges = self._array("actions/choices/string-mapping", "<i8")
        listed = [text[edges[i] : edges[i + 1]].decode() or "tau" for i in range(len(edges) - 1)]
        labels, merged = np.unique(listed, return_inverse=True)
        label = np.zeros(len(places), np.int64)
        if "actions/choices/values.bin" in self._files:
            label = merged[self._array("actions/choices/values", "<u4")]
        pairs = self.row_state * len(labels) + label
        order, repeat = np.argsort(pairs, kind="stable"), np.empty_like(places)
        repeat[order] = places - np.searchsorted(pairs[order], pairs[order])
        counts = np.zeros(len(labels), np.int64)
        np.maximum.at(counts, label, repeat + 1)
        names = [
            f"{name}#{n + 1}" if n else str(name)
            for name, count in zip(labels, counts, strict=True)
            for n in range(count)
        ]
        return (np.cumsum(counts) - counts)[label] + repeat, names

    def state_names(self) -> list[str] | None:
        """The variables' values, as in "x=1,done=false", if the model kept them."""
        if "valuations" not in self._index:
            return None
        valuations = self._source.state_valuations
        variables = {variable.name: variable for variable in valuations.get_all_variables()}
        columns = []
        for entry in self._index["valuations"]["states"]["classes"][0]["variables"]:
            if (name := entry.get("name")) in variables and not variables[name].has_rational_type():
                values = valuations.get_values_states(variables[name])
                texts = {value: f"{name}={str(value).lower()}" for value in set(values)}
                if len(texts) > 1:
                    columns.append(list(map(texts.__getitem__, values)))
        names = list(map(",".join, zip(*columns, strict=True)))
        return names if len(set(names)) == self.n_states else None

    def _array(self, name: str, dtype: str) -> Any:
        return np.frombuffer(self._files[f"{name}.bin"], dtype)

    def _annotations(self, kind: str) -> dict[str, str]:
        """Where each reward structure or label lies, by its name."""
        listed = self._index.get("annotations", {}).get(kind) or {}
        return {
            entry.get("alias", key) or "reward": f"annotations/{kind}/{key}"
            for key, entry in listed.items()
        }
