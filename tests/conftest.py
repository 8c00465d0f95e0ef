import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

from satclust import native

# A shell starts a background job with SIGINT ignored, and the tests of Ctrl-C need it.
signal.signal(signal.SIGINT, signal.default_int_handler)
native.INTERPRETED_SECONDS = 0  # test_installation.py compares the two ways
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    phases=[Phase.explicit, Phase.generate, Phase.shrink],
    max_examples=int(os.environ.get("SATCLUST_EXAMPLES", 12)),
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


THRESHOLDS = {
    "thresholds.CROWDED_PAIRS": 0,
    "thresholds.DENSE_POINTS": 2,
    "thresholds.ENUMERATED_GROUPS": 0,
    "thresholds.ENUMERATED_OTHERWISE": 0,
    "thresholds.FEW_SOFT_LINKS": 0,
    "thresholds.MANY_CLUSTERS": 2,
    "thresholds.SMOOTHED_SIZE": 0,
    "thresholds.TINY_CELLS": 0,
    "thresholds.TRACKED_MEDOIDS": 0,
    "measures.dense._SMALL": 1,
    "engine.search.FEW_COLOURS": 2,
    "engine.workspace.FEW_COLOURS": 2,
    "rules.radius._FEW": 0,
    "data.medoids._PAIRS": 1,
    "data.medoids._SMALL": 1,
    "graph.signed.small.LARGEST": 0,
    "data.kmeans._FEW": 2,
    "data.norms._CROWDED": 1,
    "engine.local_search._FLOW_COLOURS": 0,
    "engine.working_set._BATCH": 1,
    "data.extent._SMALL": 1,
    "data.norms._UNPRUNED": 0,
    "engine.attempt.PATCH_POINTS": 2,
    "engine.extend.PATCH_POINTS": 2,
    "engine.extend._SMALL": 1,
    "engine.local_search.PATCH_POINTS": 4,
    "engine.local_search._SMALL_TABLE": 0,
    "engine.patch.PATCH_POINTS": 3,
    "engine.readmit._UNSCREENED": 0,
    "thresholds.LARGE_PART": 2,
    "thresholds.LARGE_REGION": 2,
    "engine.solutions._MISSES": 20,
    "engine.solutions._SMALL": 0,
    "rules.values._MOST_PAIRS": (0, 0),
    "engine.working_set._POOL": 1,
    "engine.working_set._REHEARSED": 0,
    "graph.moves._LARGE": 0,
    "exact.writer._PAIRWISE": 2,
    "exact.counting._UNARY": 0,
}


@pytest.fixture
def as_if_large(monkeypatch):
    """Lowers the size thresholds, so that seven points take the paths made for a million."""
    for name, value in THRESHOLDS.items():
        monkeypatch.setattr(f"satclust.{name}", value)


CP_SAT = "CpSat", "LargeNeighbourhoods"


def without(monkeypatch, *methods):
    """Takes some methods out of every plan."""
    for name in methods:
        monkeypatch.setattr(f"satclust.search.plan.{name}.applies", lambda *_: False)
