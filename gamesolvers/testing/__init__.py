"""A conformance kit for solvers, and strategies for tests of your own.

It needs the extra `test`.

Attributes:
    CHECKS: Every `Check` of the kit, by its name.

Examples:
    >>> from gamesolvers.testing import CHECKS, fork
    >>> CHECKS["exact"].on("auto", fork((1, 0), (0, 1)))
"""

import mdp

mdp.require("hypothesis", extra="test")

from gamesolvers.testing import strategies  # noqa: E402
from gamesolvers.testing._catalogue import CHECKS, check_solver, parametrize_with_checks  # noqa: E402
from gamesolvers.testing._check import Check, CheckFailed  # noqa: E402
from gamesolvers.testing._code import as_code  # noqa: E402
from gamesolvers.testing._fork import fork  # noqa: E402
from gamesolvers.testing._yardstick import Yardstick  # noqa: E402

__all__ = [
    "CHECKS",
    "Check",
    "CheckFailed",
    "Yardstick",
    "as_code",
    "check_solver",
    "fork",
    "parametrize_with_checks",
    "strategies",
]
