"""The command line from start to exit: beside a k-means script, and on a million rows."""

import os
import subprocess
import sys
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.datasets import load_iris, make_blobs

from benchmarks.common import median_time, table
from satclust.cli.dataset import Uses
from satclust.cli.options import Options
from satclust.cli.reading import read_dataset
from satclust.files.output import write_table

REPEATS = 5
SOLVE = ["-m", "satclust", "solve"]
IRIS = [*SOLVE, "iris.csv", "-k", "3", "--minimize", "diameter", "--ignore", "class"]
MILLION = [*SOLVE, "million.csv", "-k", "5", "--minimize", "diameter", "-o", "labels.csv"]
KMEANS = """
import numpy as np
from sklearn.cluster import KMeans
KMeans(3).fit(np.loadtxt("iris.csv", delimiter=",", skiprows=1, usecols=range(4)))
"""
# A child's peak memory starts at its parent's, so a small process stands between them and us.
METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure(arguments: list[str], folder: Path, **environment: str) -> tuple[float, float, str]:
    """The seconds and the peak megabytes of a Python process, and what it printed."""
    command = [sys.executable, "-c", METER, *arguments]
    printed = subprocess.check_output(command, cwd=folder, env=os.environ | environment, text=True)
    seconds, kilobytes = map(float, printed.split()[-2:])
    return seconds, kilobytes / 1024, printed


def save(path: Path, values: np.ndarray, header: str) -> None:
    np.savetxt(path, values, fmt="%.6g", delimiter=",", header=header, comments="")


def reading_and_writing(folder: Path):
    """A million rows read as points and written with a label, beside pandas."""
    rng, n = np.random.default_rng(0), 1_000_000
    numbers = pd.DataFrame(rng.normal(size=(n, 4)).round(5), columns=list("abcd"))
    words = pd.DataFrame(rng.choice(["north", "south", "east, far"], (n, 2)), columns=["x", "y"])
    names, labels = pd.Series([f"p{row}" for row in range(n)], name="name"), rng.integers(5, size=n)
    frames = {
        "4 of numbers": numbers,
        "ids, 4 of numbers, 2 of text": pd.concat([names, numbers, words], axis=1),
        "ids, 2 of text": pd.concat([names, words], axis=1),
    }
    for kind, (columns, frame) in product(["csv", "parquet"], frames.items()):
        source, target = folder / f"in.{kind}", folder / f"out.{kind}"
        getattr(frame, f"to_{kind}")(source, index=False)

        def own(source=source, target=target):
            dataset = read_dataset(Options(source), Uses({}, (), distances=True, goal=False))
            write_table(dataset.table, labels, target, ())

        def peer(kind=kind, source=source, target=target):
            read = getattr(pd, f"read_{kind}")(source).assign(cluster=labels)
            getattr(read, f"to_{kind}")(target, index=False)

        seconds, its_seconds = median_time(own)[1], median_time(peer)[1]
        yield [kind, columns, seconds, its_seconds, seconds / its_seconds]


def run() -> str:
    with TemporaryDirectory() as name:
        folder = Path(name)
        save(folder / "iris.csv", np.column_stack(load_iris(return_X_y=True)), "a,b,c,d,class")
        points = make_blobs(1_000_000, n_features=4, centers=5, random_state=0)[0]
        save(folder / "million.csv", points, "a,b,c,d")
        cache = {"NUMBA_CACHE_DIR": str(folder / "cache")}
        demo = measure(["-m", "satclust", "demo"], folder, **cache)
        first = measure(IRIS, folder, **cache)
        commands = {
            "`satclust solve` on iris": IRIS,
            "scikit-learn's `KMeans` on iris": ["-c", KMEANS],
            "`satclust --help`": ["-m", "satclust", "--help"],
        }
        turns = [
            [measure(arguments, folder, **cache)[:2] for arguments in commands.values()]
            for _ in range(REPEATS)
        ]
        rows = [
            [label, *map(median, zip(*runs, strict=True))]
            for label, runs in zip(commands, zip(*turns, strict=True), strict=True)
        ]
        rows.append(["`satclust solve` on iris, first run", *first[:2]])
        rows.append(["`satclust demo`, first run", *demo[:2]])
        seconds, memory, printed = measure(MILLION, folder)
        outcome = "proved optimal" if "Optimal" in printed else "not proved optimal"
        rows.append([f"`satclust solve` on a million rows, {outcome}", seconds, memory])
        files = list(reading_and_writing(folder))
    return (
        "## The command line\n\n"
        "Each row is a new process, timed from start to exit. `satclust solve` minimises the "
        f"diameter. The first three rows are medians of {REPEATS} runs, taken in turns; a first "
        "run has an empty `NUMBA_CACHE_DIR`. The million rows are 5 Gaussian blobs in 4 columns, "
        "read from CSV and written back with their labels.\n\n"
        + table(["command", "seconds", "peak MB"], rows)
        + "\n\nA million rows, read as points and written with their labels, beside pandas reading and "
        "writing them. satclust's time includes checking and indexing any ids. Each is a median of 3.\n\n"
        + table(["format", "columns", "seconds", "pandas", "ratio"], files)
    )
