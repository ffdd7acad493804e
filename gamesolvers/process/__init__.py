"""The one supervisor of processes that may have to be killed."""

from gamesolvers.process._fork import CAN_FORK, in_a_fork
from gamesolvers.process._process import Process, ProcessDied, in_background
from gamesolvers.process._watchdog import allowing

__all__ = ["CAN_FORK", "Process", "ProcessDied", "allowing", "in_a_fork", "in_background"]
