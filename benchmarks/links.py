"""Valid labels at every density of links."""

import math
from collections.abc import Iterator

import numpy as np
from sklearn.cluster import KMeans

import satclust as sc
from benchmarks.common import links_among, load, median_time, table, timed, warm_up

DIAMETER_LIMIT = 4


def pair_sets(n: int) -> Iterator[tuple[str, np.ndarray]]:
    rng = np.random.default_rng(0)
    for count in (100, 10_000, 100_000, 250_000, 400_000, 1_000_000, 4_000_000):
        yield "random", rng.integers(n, size=(count, 2))
    for count in (100, 100_000, 4_000_000):
        sample = rng.choice(n, math.isqrt(2 * count) + 1, replace=False)
        yield "sample", sample[np.column_stack(np.triu_indices(len(sample), 1))]


def measure(name: str, k: int) -> Iterator[list]:
    x, classes = load(name)
    peer = median_time(lambda: KMeans(k, n_init=10, random_state=0).fit(x))[1]
    for kind, pairs in pair_sets(len(x)):
        model = sc.Model(x, k, [links_among(classes, pairs)])
        inertia, seconds = timed(lambda model=model: model.solve(sc.MinimizeInertia()))
        diameter = model.solve(sc.MinimizeDiameter(), time_limit=DIAMETER_LIMIT)
        broken = sum(len(model.violations(result.labels)) for result in (inertia, diameter))
        gap = f"{diameter.value / diameter.bound - 1:.1%}"
        yield [
            name,
            kind,
            len(pairs),
            broken,
            seconds,
            peer,
            seconds / peer,
            gap,
            diameter.stats.seconds,
        ]


def run() -> str:
    warm_up()
    header = [
        "Set",
        "Pairs",
        "Links",
        "Broken",
        "Inertia s",
        "KMeans s",
        "Ratio",
        "Diameter gap",
        "s",
    ]
    return f"""## Many links

Links from the true classes: random pairs, or all pairs among a sample. Each model is solved for inertia,
beside `KMeans(n_init=10)` with no links, and for diameter with {DIAMETER_LIMIT} s. "Broken" counts the
violations in both answers, and the gap is that between the diameter and its proved bound.

{table(header, [*measure("shuttle", 7), *measure("letter", 26)])}"""
