"""k-medoids and the p-median problem, with and without capacities, beside FasterPAM."""

import time

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csgraph
from scipy.spatial.distance import cdist

import satclust as sc
from benchmarks.common import data_dir, load, table, timed


def listed(library, only):
    folder = data_dir() / "medoids" / library
    for row in pd.read_csv(folder / "best.csv").itertuples():
        if not only or row.name in only.split():
            yield row, pd.read_csv(folder / row.file)


def pmed(only=""):
    from kmedoids import fasterpam

    for row, edges in listed("pmed", only):
        graph = coo_array((edges.length, (edges.a, edges.b)), shape=(row.n, row.n))
        distances = csgraph.shortest_path(graph, directed=False)
        model = sc.Model(distances, row.k, metric="precomputed")
        result, seconds = timed(
            lambda m=model: m.solve(sc.MinimizeMedoidDistance(), time_limit=10, n_jobs=1)
        )
        peer = min(fasterpam(distances, row.k, random_state=seed).loss for seed in range(10))
        yield [
            row.name,
            row.n,
            row.k,
            row.best,
            int(result.value),
            int(result.bound),
            seconds,
            int(peer),
        ]


def capacitated(only="", limit=60):
    for row, points in listed("capacitated", only):
        x, sizes = (
            points[["x", "y"]].to_numpy(),
            [sc.ClusterSize(at_most=row.capacity, weights=points.demand)],
        )
        if row.distance == "floor":
            model = sc.Model(np.floor(cdist(x, x)), row.k, sizes, metric="precomputed")
        else:
            model = sc.Model(x, row.k, sizes)
        result, seconds = timed(
            lambda m=model: m.solve(sc.MinimizeMedoidDistance(), time_limit=limit, n_jobs=1)
        )
        above, below = (f"{v / row.best - 1:+.2%}" for v in (result.value, result.bound))
        yield [row.name, row.n, row.k, f"{row.best:,.2f}", above, below, seconds]


def clara(x, k, seconds):
    """FasterPAM on samples that hold the best medoids so far, for that long."""
    from kmedoids import fasterpam

    rng, best, kept, started = np.random.default_rng(0), np.inf, [], time.perf_counter()
    while time.perf_counter() - started < seconds:
        rows = np.union1d(kept, rng.choice(len(x), 3_000, replace=False)).astype(int)
        found = rows[fasterpam(cdist(x[rows], x[rows]), k, random_state=rng.integers(99)).medoids]
        if (value := cdist(x, x[found]).min(axis=1).sum()) < best:
            best, kept = value, found
    return best


def large():
    rng = np.random.default_rng(0)
    blobs = (
        rng.normal(size=(100_000, 8)) + 3 * rng.normal(size=(30, 8))[rng.integers(30, size=100_000)]
    )
    skin = rng.permutation(load("skin")[0])[:100_000]
    for name, x, k in ("30 blobs, 8 columns", blobs, 20), ("skin", skin, 10), ("skin", skin, 100):
        result, seconds = timed(
            lambda x=x, k=k: sc.Model(x, k).solve(sc.MinimizeMedoidDistance(), n_jobs=1)
        )
        yield [
            name,
            k,
            result.value,
            seconds,
            (peer := clara(x, k, seconds)),
            f"{result.value / peer:.4f}",
        ]


def warm_up():
    list(pmed("pmed2"))
    list(capacitated("cpmp01 SJC1", 1))
    sc.Model(np.random.default_rng(0).random((5_000, 8)), 3).solve(sc.MinimizeMedoidDistance())


def run():
    warm_up()
    plain, capped = list(pmed()), list(capacitated())
    ours, theirs = (sum(row[3] == row[at] for row in plain) for at in (4, 7))
    return f"""## Medoids

`MinimizeMedoidDistance`, on one core.

### 100,000 points

The peer runs FasterPAM on samples of 3,000, as CLARA does, for as long as satclust took.

{table(["Data", "k", "satclust", "s", "Peer", "Ratio"], large())}

### OR-Library p-median, with `time_limit=10`

satclust finds {ours} of the {len(plain)} optima, and proves {sum(row[4] == row[5] for row in plain)}. The best of ten
runs of FasterPAM finds {theirs}.

{table(["Instance", "Points", "k", "Optimum", "satclust", "Bound", "s", "FasterPAM"], plain)}

### Capacitated p-median, with 60 s

The value and the bound are relative to the best known value.

{table(["Instance", "Points", "k", "Best known", "satclust", "Bound", "s"], capped)}"""
