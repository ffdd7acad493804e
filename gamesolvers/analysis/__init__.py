"""Questions that take several solves."""

from gamesolvers.analysis._compare import Comparison, compare
from gamesolvers.analysis._labels import labelled
from gamesolvers.analysis._verify import Verification, verify

__all__ = ["Comparison", "Verification", "compare", "labelled", "verify"]
