"""The built-in solvers, one to a module. Importing them gives the driver their names."""

from gamesolvers.driver import BUILT_IN, Solver
from gamesolvers.solvers.exact import LP, Auto, ColumnGeneration, InteriorPoint, Newton
from gamesolvers.solvers.imitation import (
    BehaviourCloning,
    CorrectiveProjection,
    MaxEntropy,
    MaxMargin,
    Projection,
)
from gamesolvers.solvers.online import MWAL, AdaptiveMWAL, MirrorDescent

_IN_ORDER: list[type[Solver]] = [
    Auto,
    MWAL,
    LP,
    Projection,
    ColumnGeneration,
    Newton,
    InteriorPoint,
    AdaptiveMWAL,
    MirrorDescent,
    MaxMargin,
    CorrectiveProjection,
    BehaviourCloning,
    MaxEntropy,
]
BUILT_IN.update({solver.name: solver for solver in _IN_ORDER})
