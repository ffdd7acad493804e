"""Environments, experiments, benchmarks and the command line."""

import os as _os
import sys as _sys

# A package hides a user's folder of the same name that has no __init__.py, so take those in.
__path__ += [
    folder
    for entry in _sys.path
    for folder in [_os.path.abspath(f"{entry or '.'}/{__name__}")]
    if _os.path.isdir(folder) and not _os.path.exists(f"{folder}/__init__.py")
]
