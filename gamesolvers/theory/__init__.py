"""The paper's guarantees as numbers: what a budget buys, and what a wanted error costs.

The constants are provable ones. `printed=True` shows those of the paper's text beside them.
"""

from gamesolvers.theory._algorithms import mwal_bound, mwal_step, projection_bound
from gamesolvers.theory._representation import Representation, representation_error
from gamesolvers.theory._results import Budget, Guarantee
from gamesolvers.theory._section6 import Section6
from gamesolvers.theory._theorem1 import Theorem1
from gamesolvers.theory._theorem2 import Corollary1, Theorem2

__all__ = [
    "Budget",
    "Corollary1",
    "Guarantee",
    "Representation",
    "Section6",
    "Theorem1",
    "Theorem2",
    "mwal_bound",
    "mwal_step",
    "projection_bound",
    "representation_error",
]
