"""Data sets, timing and tables for the benchmarks."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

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
