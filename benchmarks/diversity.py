"""Alike groups under quotas, beside a pass of best exchanges."""

import numpy as np
from scipy.spatial.distance import cdist

import satclust as sc
from benchmarks.common import load, table, timed


def exchanges(x, kind, k):
    """Deal each kind out at random, and then give each point its best swap with one of its kind."""
    labels = np.empty(len(x), int)
    labels[np.lexsort([np.random.default_rng(0).random(len(x)), kind])] = np.arange(len(x)) % k
    distances, rows = cdist(x, x), np.arange(len(x))
    sums = np.eye(k)[labels].T @ distances
    for a in rows:
        own = labels[a]
        gains = sums[labels, a] - sums[own, a] + sums[own] - sums[labels, rows] - 2 * distances[a]
        gains[(kind != kind[a]) | (labels == own)] = 0
        if gains[b := gains.argmax()] > 0:
            sums[own] += distances[b] - distances[a]
            sums[labels[b]] -= distances[b] - distances[a]
            labels[a], labels[b] = labels[b], own
    return labels


def rows():
    x, classes = load("pendigits")
    for n, k in (1_000, 10), (1_000, 100), (10_000, 10), (10_000, 200):
        kind = np.unique(classes[:n], return_inverse=True)[1] % 3
        quotas = [
            sc.Quota(kind == v, (kind == v).sum() // k, -(-(kind == v).sum() // k))
            for v in range(3)
        ]
        model, objective = sc.Model(x[:n], k, quotas), sc.MaximizeDiversity()
        peer, its_seconds = timed(lambda n=n, k=k, kind=kind: exchanges(x[:n], kind, k))
        theirs, seen = objective.evaluate(model.data, peer), []
        result, seconds = timed(lambda m=model, o=objective, s=seen: m.solve(o, progress=s.append))
        ahead = next((each.seconds for each in seen if (each.value or 0) > theirs), "never")
        yield [
            n,
            k,
            result.value,
            f"{result.bound / result.value - 1:.4%}",
            seconds,
            ahead,
            theirs,
            its_seconds,
        ]


def warm_up():
    x = load("pendigits")[0][:300]
    sc.Model(x, 10, [sc.Quota(x[:, 0] > 50, 3)]).solve(sc.MaximizeDiversity(), time_limit=1)


def run():
    warm_up()
    header = ["Points", "k", "satclust", "Proved gap", "s", "Ahead at s", "Exchanges", "s"]
    return f"""## Alike groups

`MaximizeDiversity` on the first rows of pendigits, in equal groups that each get their share of three kinds. The peer is
one pass of best exchanges from a random start, as in R's anticlust, here in NumPy with a table of sums. "Ahead" is when
satclust's labels first beat the peer's final ones.

{table(header, rows())}"""
