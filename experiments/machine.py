"""The versions and hardware that a measurement was made on."""

import os
import platform
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from mdp.linalg import available_cores

_LIBRARIES = (
    "gamesolvers",
    "numpy",
    "scipy",
    "numba",
    "highspy",
    "cvxpy",
    "clarabel",
    "qdldl",
    "gymnasium",
    "mo-gymnasium",
    "polars",
)


def versions() -> dict[str, str]:
    """Python's version, and those of the installed libraries that can change a result."""
    found = {"python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    return found


def describe_machine() -> dict[str, str]:
    """Hardware, then versions."""
    hardware = {
        "system": platform.platform(),
        "processor": _processor(),
        "cores": str(available_cores()),
    }
    if hasattr(os, "sysconf"):
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        hardware["memory"] = f"{memory / 2**30:.0f} GiB"
    return hardware | versions()


def _processor() -> str:
    with suppress(OSError):  # on Linux, `platform` knows only the architecture
        for line in Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def peak_megabytes() -> float:
    """The most memory that this process has held."""
    import resource  # Windows has none

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
