import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """Find a public data set, which the project may not ship; skip the test if it is absent."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("RMM_TEST_DATA", default))

    def find(name):
        if not (folder / name).exists():
            pytest.skip(f"{name} is not in the folder that RMM_TEST_DATA names")
        return folder / name

    return find
