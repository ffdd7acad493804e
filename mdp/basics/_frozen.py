"""Objects that cannot change once built."""

from typing import Any


class Frozen:
    """Refuses assignment after `_freeze`, since cached analyses and certificates rely on that."""

    _frozen = False

    def _freeze(self) -> None:
        self._frozen = True

    def __setattr__(self, name: str, value: Any) -> None:
        if self._frozen:
            raise AttributeError(f"{type(self).__name__} is immutable: build a new one")
        super().__setattr__(name, value)
