"""Column generation: solve the game restricted to the policies found, best-respond, and repeat."""

from dataclasses import dataclass

from gamesolvers.solvers.exact._exact import ExactSolver


@dataclass(frozen=True)
class ColumnGeneration(ExactSolver):
    """An exact solver that solves a small linear program over the best responses so far.

    Its name is `"column-generation"`. It works through the oracle alone, and is fastest with few
    features, or where the model's chain mixes fast.

    Args:
        pareto: Whether to go on to an optimum that no other policy dominates. With False, any
            optimum may be returned.

    Raises:
        InputError: If `pareto` is not True or False.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> round(gs.solve(game, gs.ColumnGeneration()).lower, 3)
        0.25
    """

    name = "column-generation"
    summary = "the worst margin, exactly, by stabilised column generation over the oracle"
