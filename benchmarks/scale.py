"""Proved optima on large data, beside k-means and single linkage."""

import statistics
import tempfile
from pathlib import Path

import numpy as np

import satclust as sc
from benchmarks.common import in_own_process, load, peak_megabytes, table, timed, warm_up

REAL = {"skin": 2, "shuttle": 7, "magic": 2}


def blobs(n: int, width: int, k: int, seed: int = 0) -> np.ndarray:
    from sklearn.datasets import make_blobs

    return make_blobs(n, width, centers=k, cluster_std=2, random_state=seed)[0]


def prove(x: np.ndarray, k: int, objective: sc.Objective) -> float:
    result, seconds = timed(lambda: sc.Model(x, k).solve(objective))
    assert result.status is sc.Status.OPTIMAL
    return seconds


def beside_kmeans(name: str, k: int, sets: list[np.ndarray]) -> list:
    from sklearn.cluster import KMeans

    ours = [prove(x, k, sc.MinimizeDiameter()) for x in sets]
    peer = [timed(lambda x=x: KMeans(k, n_init=10, random_state=0).fit(x))[1] for x in sets]
    ratios = np.divide(ours, peer)
    return [name, k, *map(statistics.median, (ours, peer, ratios)), ratios.max()]


def from_file(path: Path, k: int, objective: sc.Objective) -> list[float]:
    x = np.load(path, mmap_mode="r")
    prove(np.array(x[:15_000]), k, objective)
    return [prove(x, k, objective), x.nbytes / 2**20, peak_megabytes()]


def mapped(x: np.ndarray, k: int, objective: sc.Objective) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "points.npy"), x)
        return in_own_process(from_file, path, k, objective)


def run() -> str:
    from sklearn.cluster import AgglomerativeClustering

    warm_up()
    speed = [
        beside_kmeans(
            f"1,000,000 x {width} blobs", k, [blobs(10**6, width, k, s) for s in range(5)]
        )
        for width in (2, 8)
        for k in (2, 5)
    ]
    speed += [beside_kmeans(name, k, [load(name)[0]] * 3) for name, k in REAL.items()]
    diameter, separation = sc.MinimizeDiameter(), sc.MaximizeSeparation()
    growth = [
        [f"{n:,} x {width} blobs", 5, *mapped(blobs(n, width, 5), 5, diameter)]
        for width in (2, 8)
        for n in (10**5, 10**6, 10**7)
    ]
    growth += [
        [name, REAL[name], *mapped(load(name)[0], REAL[name], diameter)]
        for name in ("shuttle", "skin")
    ]
    shuttle = load("shuttle")[0]
    linkage = timed(lambda: AgglomerativeClustering(7, linkage="single").fit(shuttle))[1]
    apart = [
        ["1,000,000 x 2 blobs", 5, *mapped(blobs(10**6, 2, 5), 5, separation), "not run"],
        ["shuttle", 7, *mapped(shuttle, 7, separation), linkage],
    ]
    memory = ["Data", "k", "Seconds", "Data MB", "Peak MB"]
    return f"""## Large data

The least diameter, proved, with the model's checks and the compaction included, beside scikit-learn's
`KMeans(n_init=10)`. Blobs have standard deviation 2. Times are medians over five seeds for blobs, and
three runs otherwise.

{table(["Data", "k", "satclust s", "KMeans s", "Median ratio", "Worst ratio"], speed)}

The same from a memory-mapped file, in a fresh process. Its peak counts the interpreter and the mapped pages.

{table(memory, growth)}

The greatest separation, proved, measured the same way, beside scikit-learn's single linkage.

{table([*memory, "Single linkage s"], apart)}"""
