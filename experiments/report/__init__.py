"""One self-contained page about a sweep, built from its stored rows alone."""

from experiments.report._sweep import write_report

__all__ = ["write_report"]
