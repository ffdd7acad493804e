"""Column generation: solve the game restricted to the policies found, best-respond, and repeat."""

from dataclasses import dataclass

from gamesolvers.solvers.exact._exact import ExactSolver


@dataclass(frozen=True)
class ColumnGeneration(ExactSolver):
    """Exact, through the oracle alone. It wins with few features, or where the chain mixes fast."""

    name = "column-generation"
    summary = "the worst margin, exactly, by stabilised column generation over the oracle"
