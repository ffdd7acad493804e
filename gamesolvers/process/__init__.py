"""The one supervisor of processes that may have to be killed."""

from gamesolvers.process._process import Process, ProcessDied, in_background

__all__ = ["Process", "ProcessDied", "in_background"]
