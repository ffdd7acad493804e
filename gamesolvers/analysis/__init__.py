"""Questions that take several solves."""

from gamesolvers.analysis._compare import Comparison, compare
from gamesolvers.analysis._verify import Verification, verify

__all__ = ["Comparison", "Verification", "compare", "verify"]
