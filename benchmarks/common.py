"""Data sets, timing and tables for the benchmarks."""

import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

import satclust as sc
from satclust import native

native.INTERPRETED_SECONDS = 0  # timings are of compiled code
T = TypeVar("T")


def data_dir() -> Path:
    """The folder with uci/, dimacs/ and constraints/; see docs/benchmarks.md."""
    if "SATCLUST_DATA" not in os.environ:
        raise SystemExit("set SATCLUST_DATA to the data folder; see docs/benchmarks.md")
    return Path(os.environ["SATCLUST_DATA"])


def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    """A data set's raw columns, with NaN for an empty cell, and its classes."""
    if name == "digits":
        from sklearn.datasets import load_digits

        return load_digits(return_X_y=True)
    path = next((data_dir() / "uci").glob(f"{name}.csv*"))
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    return np.ascontiguousarray(frame.drop(columns="class"), float), frame["class"].to_numpy()


def banking() -> tuple[np.ndarray, np.ndarray]:
    """The embeddings of Banking77's test questions, at unit length, and their intents."""
    x = np.load(data_dir() / "embeddings" / "banking77.npy").astype(np.float32)
    classes = pd.read_csv(data_dir() / "embeddings" / "banking77.csv")["class"].to_numpy()
    return x / np.linalg.norm(x, axis=1, keepdims=True), classes


def towns(country: str, count: int) -> np.ndarray:
    """The latitude and longitude of some of a country's towns, drawn at random."""
    x, countries = load("world_cities")
    return np.random.default_rng(0).permutation(x[countries == country])[:count]


def timed(function: Callable[[], T]) -> tuple[T, float]:
    """A call's result and its wall-clock seconds."""
    started = time.perf_counter()
    return function(), time.perf_counter() - started


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """A Markdown table. Floats get three significant digits unless they are formatted already."""

    def cell(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 1_000 else f"{value:.3g}"
        return f"{value:,}" if isinstance(value, int) else str(value)

    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(cell, line)) + " |" for line in lines)


def read_graph(path: Path) -> tuple[int, np.ndarray]:
    """The number of nodes and the edges, from 0 and without loops, of a DIMACS graph."""
    lines = [line.split() for line in path.read_text().splitlines() if line.strip()]
    edges = np.array([line[1:] for line in lines if line[0] == "e"], int) - 1
    return next(int(line[2]) for line in lines if line[0] == "p"), edges[edges[:, 0] != edges[:, 1]]


def median_time(function: Callable[[], T], runs: int = 3) -> tuple[T, float]:
    """A call's result and its median seconds, after one call that warms the caches."""
    return function(), statistics.median(timed(function)[1] for _ in range(runs))


def links_among(classes: np.ndarray, pairs: np.ndarray) -> sc.Links:
    """Must-links for the pairs of one class, and cannot-links for the others."""
    same = classes[pairs[:, 0]] == classes[pairs[:, 1]]
    return sc.Links(pairs[same], pairs[~same])


def in_own_process(function: Callable[..., T], *args: Any, cap: float | None = None) -> T | None:
    """Call a module's function in a fresh interpreter. None if it takes over `cap` seconds."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(repr, [function])  # imports its module, outside the cap
        try:
            return pool.apply_async(function, args).get(cap)
        except multiprocessing.TimeoutError:
            return None


def peak_megabytes() -> float:
    """The most memory that this process has held, mapped files included (Linux)."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def warm_up() -> None:
    """Load or compile the inner loops, so that no timing includes that."""
    x, classes = load("digits")
    links = sc.Soft(links_among(classes, np.arange(60).reshape(-1, 2)))
    for objective in sc.MinimizeDiameter(), sc.MaximizeSeparation(), sc.MinimizeInertia(1):
        sc.Model(x[:300], 2).solve(objective)
        sc.Model(x[:60], 4, [links, sc.ClusterSize(14)]).solve(objective, time_limit=1)
    sc.Model(x[:200, 18:22], 4, [sc.ClusterSize(0, 300, weights=x[:200, 3] // 2)]).solve(
        time_limit=1
    )
    sc.Model(x[:200, 18:20], None, [sc.MaxDiameter(4)]).solve(sc.MinimizeClusters())
    sc.Model(x[:100], None, [sc.MaxDiameter(40)]).solve(sc.MinimizeClusters())
