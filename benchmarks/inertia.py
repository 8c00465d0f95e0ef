"""Inertia with no constraints, beside scikit-learn and the values that HG-means reaches."""

import numpy as np
from sklearn.cluster import KMeans

import satclust as sc
from benchmarks.common import load, table, timed, warm_up

HG_MEANS = [
    ("iris", 10, 25.8134),
    ("glass", 20, 114.6463),
    ("ionosphere", 20, 1219.1712),
    ("yeast", 10, 45.243),
    ("segmentation", 20, 5_128_279.77),
    ("segmentation", 50, 2_225_694.66),
    ("pendigits", 10, 49_301_509.25),
]


def row(name, k, known):
    x = load(name)[0]

    def cells(fit, seeds=5):
        values, seconds = zip(*(timed(lambda s=s: fit(s)) for s in range(seeds)), strict=True)
        return [f"{np.mean(values) / known - 1:+.3%}", float(np.median(seconds))]

    def ours(n_init):
        return lambda s: sc.Model(x, k).solve(sc.MinimizeInertia(n_init), random_state=s).value

    peer = cells(lambda s: KMeans(k, n_init=10, random_state=s).fit(x).inertia_)
    return [name, k, *cells(ours(10)), *peer, *cells(ours(100), 1)]


def run():
    warm_up()
    header = ["Set", "k", "satclust", "s", "`KMeans(n_init=10)`", "s", "`n_init=100`", "s"]
    return f"""## Inertia

The excess over the inertia that HG-means (Gribel and Vidal) reached on the raw columns, in another run. Those
values are not proved least. Means and median times of five seeds; one seed for satclust's `n_init=100`.

{table(header, [row(*each) for each in HG_MEANS])}"""
