import math
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from rmm._solvers import costs
from rmm._support import jit

os.environ.setdefault("MPLBACKEND", "Agg")

# The search for doctests imports every module, which would run the scripts that write fixtures.
collect_ignore = ["fixtures"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


# Routes depend on the work that the process has done, and no test may depend on those before it.
costs.Process.work = jit.Kernel.interpreted = math.inf


@pytest.fixture
def new_process(monkeypatch):
    """Route solves as at the start of a script, where small ones compile nothing."""
    monkeypatch.setattr(costs.Process, "work", 0.0)
    monkeypatch.setattr(jit.Kernel, "interpreted", 0.0)


@pytest.fixture(scope="session")
def public_data():
    """Find a public data set, which the project may not ship; skip the test if it is absent."""
    folder = os.environ.get("RMM_TEST_DATA")

    def find(name):
        if folder is None or not Path(folder, name).exists():
            pytest.skip(f"{name} is not in the folder that RMM_TEST_DATA names")
        return Path(folder, name)

    return find
