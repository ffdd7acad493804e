"""Notice that an iteration has stopped making progress."""

import math

_PROGRESS = 0.9  # a new low counts only if it is below this share of the last one


class Stall:
    """Follows a figure that should fall. `idle` counts the steps since it last did."""

    def __init__(self, progress: float = _PROGRESS) -> None:
        self.least, self.idle, self._progress = math.inf, 0, progress

    def after(self, figure: float) -> int:
        """Take the next figure, and return `idle`. A figure of 0 or less cannot fall further."""
        if 0 < figure < self._progress * self.least:
            self.least, self.idle = figure, 0
        else:
            self.idle += 1
        return self.idle
