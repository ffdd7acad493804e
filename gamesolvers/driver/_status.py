"""Why a solve ended, and what to try next."""

from enum import StrEnum


class Status(StrEnum):
    """The reason that a solve ended. The bounds are true under every status.

    Each member equals its name in lower case, as a string.

    Attributes:
        CONVERGED: The proven gap is within the tolerance.
        FINISHED: The solver has done all that it does, and the gap is still open.
        ROUND_LIMIT: The rounds ran out with the gap still open.
        TIME_LIMIT: Time ran out.
        STALLED: Rounding keeps the gap open.
        INFEASIBLE: It is proven that no policy meets the floors.
        STOPPED: The callback stopped the solve.
        INTERRUPTED: Ctrl-C stopped the solve.
        advice: What happened and what to try next, in words.

    Examples:
        >>> gs.Status.TIME_LIMIT == "time_limit"
        True
        >>> print(gs.Status.TIME_LIMIT.advice)
        Time ran out. Raise the time limit or the tolerance.
    """

    CONVERGED = "converged"
    FINISHED = "finished"
    ROUND_LIMIT = "round_limit"
    TIME_LIMIT = "time_limit"
    STALLED = "stalled"
    INFEASIBLE = "infeasible"
    STOPPED = "stopped"
    INTERRUPTED = "interrupted"

    @property
    def advice(self) -> str:
        """What happened, and what to try."""
        return _ADVICE[self]


_ADVICE = {
    Status.CONVERGED: "The proven gap is within the tolerance.",
    Status.ROUND_LIMIT: (
        "The rounds ran out with the gap still open. "
        "Give the solver more rounds, or use 'auto' for the exact optimum."
    ),
    Status.FINISHED: (
        "The solver has done all that it does, and the gap is still open. "
        "Only an exact solver with the exact oracle finds the optimum."
    ),
    Status.TIME_LIMIT: "Time ran out. Raise the time limit or the tolerance.",
    Status.STALLED: (
        "Rounding keeps the gap open. Raise the tolerance, bring the features to similar units, "
        "or lower the discount."
    ),
    Status.INFEASIBLE: (
        "No policy that the game allows meets the floors. Lower one or more of those that have a "
        "price or, if the model was learnt from logs, allow more with a lower `min_visits`."
    ),
    Status.STOPPED: "The callback stopped the solver. Let it run on for a smaller gap.",
    Status.INTERRUPTED: "The solver was interrupted. Let it run on for a smaller gap.",
}
