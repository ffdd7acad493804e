"""Hypothesis profiles and outside data. `pytest --hypothesis-profile deep` runs the long one."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "ci",
    max_examples=50,
    derandomize=True,
    database=None,
    deadline=None,  # the first example may compile kernels
    suppress_health_check=[HealthCheck.too_slow],
    print_blob=True,
)
settings.register_profile("deep", settings.get_profile("ci"), max_examples=5000)
settings.load_profile("ci")


@pytest.fixture(scope="session")
def data() -> Path:
    """The folder of outside data, with `icu-sepsis`, `rust-bus` and `craam` in it."""
    folder = os.environ.get("GAMESOLVERS_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("GAMESOLVERS_DATA names no folder of outside data")
    return Path(folder)
