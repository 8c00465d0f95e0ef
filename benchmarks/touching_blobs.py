"""The least diameter of a million points, as the seed, the overlap, the columns and k vary."""

import numpy as np
from sklearn.cluster import KMeans

import satclust as sc
from benchmarks.common import table, timed, warm_up

BASE = {"seed": 0, "step": 4, "columns": 4, "k": 5}
CHANGES = [
    {},
    {"seed": 1},
    {"seed": 2},
    {"step": 2},
    {"step": 1},
    {"columns": 2},
    {"columns": 16},
    {"k": 3},
    {"k": 10},
]


def row(seed, step, columns, k):
    q = np.random.default_rng(seed)
    classes = q.integers(0, k, 10**6)
    x = q.normal(size=(10**6, columns)) + step * classes[:, None]
    result, seconds = timed(lambda: sc.Model(x, k).solve(sc.MinimizeDiameter(), time_limit=20))
    peer = timed(lambda: KMeans(k, n_init=10, random_state=0).fit(x))[1]
    return [
        seed,
        step,
        columns,
        k,
        f"{result.value:.5f}",
        f"{result.value / result.bound - 1:.2%}",
        seconds,
        peer,
        seconds / peer,
    ]


def run():
    warm_up()
    header = [*BASE, "Diameter", "Gap", "satclust s", "KMeans s", "Ratio"]
    return f"""## Blobs that touch

A million points in k Gaussian blobs of variance 1, whose centres lie `step` apart in every column. satclust has
20 s, and a gap of 0 is a proof. The peer is `KMeans(n_init=10)`. One run of each.

{table(header, [row(**BASE | change) for change in CHANGES])}"""
