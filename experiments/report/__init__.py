"""One self-contained page about a sweep, and its summary, built from its stored rows alone."""

from experiments.report._summary import Summary
from experiments.report._sweep import write_report

__all__ = ["Summary", "write_report"]
