"""Many deterministic policies, kept as compact actions and built when they are asked for."""

from collections.abc import Sequence
from typing import Protocol, overload

from mdp.basics import Ints
from mdp.model._policy import Policy


class ActionTable(Protocol):
    """Gives an action per state for each key, as the rows of an array do."""

    def __getitem__(self, key: int, /) -> Ints: ...


class LazyPolicies(Sequence[Policy]):
    """The policies with these `keys` in a table of actions, which may cover several `steps`."""

    def __init__(
        self, actions: ActionTable, keys: Ints, n_actions: int, steps: int | None = None
    ) -> None:
        self.actions, self.keys, self.n_actions, self.steps = actions, keys, n_actions, steps

    def __len__(self) -> int:
        return len(self.keys)

    @overload
    def __getitem__(self, index: int) -> Policy: ...
    @overload
    def __getitem__(self, index: slice) -> "LazyPolicies": ...
    def __getitem__(self, index: int | slice) -> "Policy | LazyPolicies":
        if isinstance(index, slice):
            return LazyPolicies(self.actions, self.keys[index], self.n_actions, self.steps)
        return Policy(self.actions[int(self.keys[index])], self.n_actions, steps=self.steps)
