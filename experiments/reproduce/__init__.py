"""The experiments of Syed and Schapire (2007), and the claims that they left untested."""

from experiments.reproduce._all import reproduce

__all__ = ["reproduce"]
