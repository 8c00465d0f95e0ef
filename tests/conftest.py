import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from satclust import native

native.INTERPRETED_SECONDS = 0  # test_installation.py compares the two ways
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=int(os.environ.get("SATCLUST_EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    if "SATCLUST_DATA" not in os.environ:
        pytest.skip("SATCLUST_DATA is not set")
    return Path(os.environ["SATCLUST_DATA"])


@pytest.fixture(scope="session")
def uci(data_dir):
    """Reads a data set's columns, without its class."""
    import pandas as pd

    def read(name):
        path = next((data_dir / "uci").glob(f"{name}.csv*"))
        return pd.read_csv(path).drop(columns="class").to_numpy(float)

    return read
