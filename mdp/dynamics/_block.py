"""The values of many rewards at once. A sweep reads each transition once for them all."""

import numpy as np

from mdp.basics import Floats, Ints, Rows
from mdp.dynamics._chain import Chain
from mdp.dynamics._components import is_acyclic, model_stages
from mdp.dynamics._dynamics import Dynamics
from mdp.linalg import ONE, effort, inline, kernel, prefetch

_MOST_SWEEPS = 20  # a chain that needs more mixes too slowly for rough values to be of use
_AHEAD, _LINE = 12, 8  # states, and the numbers in a cache line
_ENOUGH = 0.004  # of the very first sweep's change, over k
_ROUGH_STEPS = 1e-3  # of the horizon


class BlockValues:
    """Rough values of k rewards. Row `group[r]` of the sparse `table` is what row r pays."""

    def __init__(self, model: Dynamics, table: Rows, group: Ints, k: int) -> None:
        self._model, self._values = model, np.zeros((model.n_states, k))
        self._pay = *table, group.astype(np.uint32)
        self._graph = *model.successors, model.discount
        self._steps = np.full(model.n_states, model.horizon)
        stages = model_stages(model)
        self._order = (
            stages[0].parts.order if stages else np.arange(model.n_states, dtype=np.uint32)
        )
        self._enough = 0.0
        self._is_acyclic = is_acyclic(model)

    def follow(self, rows: Ints, totals: Floats, reduction: float) -> None:
        """Shrink their error for the policy that takes these `rows`, and earns these `totals`."""
        model, values, shift, first = self._model, self._values, 0 * totals, 0.0
        if not self._is_acyclic:
            # The error that sweeps are slowest to remove is a multiple of the steps to go.
            if model.may_end:
                chain = Chain(model)
                chain.use_rows(rows)
                ones = np.ones(model.n_states)
                self._steps = chain.values(ones, self._steps, _ROUGH_STEPS * model.horizon)
            shift = (totals - np.einsum("s,sk", model.start, values)) / (
                model.start * self._steps
            ).sum()
            _add_outer(self._steps, shift, values)
        for _ in range(1 if self._is_acyclic else _MOST_SWEEPS):
            change = _sweep(self._order, rows, *self._graph, *self._pay, shift, values)
            effort.add(values.size * (model.transitions.nnz / model.n_rows + 2) / 2)
            first = first or change
            self._enough = self._enough or _ENOUGH * change / len(totals)
            if change <= max(reduction * first, self._enough) or effort.is_spent:
                break

    def advantages(self, rows: Ints, instead_of: Ints) -> Floats:
        """What each row gains over another of its state, by reward."""
        gains = np.zeros((len(rows), self._values.shape[1]))
        for sign, chosen in ((1.0, rows), (-1.0, instead_of)):
            _add_backups(
                chosen.astype(np.uint32), sign, *self._graph, *self._pay, self._values, gains
            )
        return gains


@kernel
def _add_outer(column: Floats, row: Floats, table: Floats) -> None:
    for i in range(len(column)):
        for j in range(len(row)):
            table[i, j] += column[i] * row[j]


@inline
def _add_pay(ptr: Ints, column: Ints, value: Floats, line: int, sign: float, total: Floats) -> None:
    begin, end = np.uint64(ptr[line]), np.uint64(ptr[line + ONE])
    if end - begin == len(total):
        for i in range(end - begin):
            total[i] += sign * value[begin + i]
    else:
        for j in range(begin, end):
            total[column[j]] += sign * value[j]


@kernel
def _sweep(
    order: Ints,
    rows: Ints,
    ptr: Ints,
    column: Ints,
    value: Floats,
    discount: float,
    pay_ptr: Ints,
    pay_column: Ints,
    pay_value: Floats,
    group: Ints,
    total: Floats,
    values: Floats,
) -> float:
    """One Gauss-Seidel sweep, with `total` as workspace. Returns the sum of the changes."""
    k, change = len(total), 0.0
    for place in range(len(order)):
        # In a large model, waiting for the successors' values would take most of the time.
        coming = rows[order[min(place + _AHEAD, len(order) - 1)]]
        for j in range(ptr[coming], ptr[coming + ONE]):
            prefetch(values, np.int64(column[j]) * k)
            prefetch(values, np.int64(column[j]) * k + min(k - 1, _LINE))
        prefetch(pay_value, np.int64(pay_ptr[group[coming]]))
        prefetch(pay_value, np.int64(pay_ptr[group[coming]]) + _LINE)
        state = order[place]
        row, stay = rows[state], 0.0
        for i in range(k):
            total[i] = 0.0
        _add_pay(pay_ptr, pay_column, pay_value, group[row], 1.0, total)
        for j in range(ptr[row], ptr[row + ONE]):
            successor, share = column[j], discount * value[j]
            if successor == state:
                stay = share
            else:
                for i in range(k):
                    total[i] += share * values[successor, i]
        scale = 1 / (1 - stay) if stay < 1 else 0.0
        for i in range(k):
            change += abs(scale * total[i] - values[state, i])
            values[state, i] = scale * total[i]
    return change


@kernel
def _add_backups(
    rows: Ints,
    sign: float,
    ptr: Ints,
    column: Ints,
    value: Floats,
    discount: float,
    pay_ptr: Ints,
    pay_column: Ints,
    pay_value: Floats,
    group: Ints,
    values: Floats,
    totals: Floats,
) -> None:
    for n in range(len(rows)):
        row, total = rows[n], totals[n]
        _add_pay(pay_ptr, pay_column, pay_value, group[row], sign, total)
        for j in range(ptr[row], ptr[row + ONE]):
            for i in range(len(total)):
                total[i] += sign * discount * value[j] * values[column[j], i]
