"""The table of features, of states or of state-action pairs."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from mdp import limits
from mdp.basics import Ints, Sparse
from mdp.errors import InputError
from mdp.model import MDP, Features
from mdp.tables._feature_choice import choose_features, feature_values
from mdp.tables._numbering import LabelColumn, Numbering
from mdp.tables._roles import FEATURE_ROLES, Kind
from mdp.tables._table import Table

FEATURES = Kind("features", "features", ("state",), ("action", *FEATURE_ROLES))


class FeatureTable:
    """One row for each state, or for each state and action."""

    def __init__(self, table: Table) -> None:
        self._table, self.name = table, table.name
        self.state = LabelColumn(table, "state")
        self.action = LabelColumn(table, "action") if "action" in table else None
        choose_features(table)
        if not table.features:
            raise InputError(f"{table.name} has no column for a feature")

    def features(self, model: MDP, states: Numbering, actions: Numbering) -> Features:
        """The features. Every state, or every available pair, must be listed once."""
        table, state = self._table, states.encode(self.state)
        names = table.feature_names
        if self.action is None:
            source = self._listed_once(state, np.ones(model.n_states, bool), model, False)
            return Features(model, self._values()[source], names)
        live = ~model.terminal[model.row_state]
        rows = np.where(model.terminal[state], -1, model.rows(state, actions.encode(self.action)))
        source = self._listed_once(rows, live, model, True)
        values = self._values()
        ended = model.terminal[state] & (np.diff(values.indptr)[:-1] > 0)
        if ended.any():
            index = int(ended.argmax())
            raise table.error(
                index,
                None,
                f"{states.describe(state[index])} is terminal, so no action is taken and these "
                "values would never count; put what arriving there is worth in a table with no "
                "action column, or set them to 0",
            )
        return Features.from_rows(model, values[source], names)

    def _values(self) -> Sparse:
        """The table's values, and a last row of zeros. It is never dense as a whole."""
        rows, data = [], []
        for column in self._table.features:
            values = feature_values(self._table, column)
            rows.append(np.flatnonzero(values).astype(np.int32))
            data.append(values[rows[-1]])
        ptr = np.cumsum([0, *map(len, rows)])
        limits.check(f"non-zero features in {self._table.name}", int(ptr[-1]), limits.MAX_NONZEROS)
        shape = self._table.n_rows + 1, len(rows)
        parts = np.concatenate(data), np.concatenate(rows), ptr.astype(np.int32)
        return sp.csc_array(parts, shape).tocsr()

    def _listed_once(self, places: Ints, needed: np.ndarray, model: MDP, on_rows: bool) -> Ints:
        """The table's row for each place. Rows whose place is -1 are of no use, and are skipped."""
        table, describe = self._table, model.describe_row if on_rows else model.describe
        used = np.flatnonzero(places >= 0)
        source = np.full(len(needed), table.n_rows)
        source[places[used[::-1]]] = used[::-1]
        if (repeated := used[source[places[used]] != used]).size:
            index = int(repeated[0])
            hint = "" if on_rows else "; if they differ by action, name that column"
            raise table.error(
                index,
                table["state"],
                f"{describe(places[index])} is also in row "
                f"{table.row_number(source[places[index]])}{hint}",
            )
        if (missing := np.flatnonzero(needed & (source == table.n_rows))).size:
            raise InputError(f"{table.name} has no row for {describe(int(missing[0]))}")
        return source


def joined(model: MDP, parts: Sequence[Features]) -> Features:
    """Several sets of features side by side."""
    if len(parts) == 1:
        return parts[0]
    names = [name for part in parts for name in part.names]
    by_state = [part.by_state for part in parts if part.by_state is not None]
    if len(by_state) == len(parts):
        return Features(model, sp.hstack(by_state), names)
    return Features.from_rows(model, sp.hstack([part.matrix() for part in parts]), names)
