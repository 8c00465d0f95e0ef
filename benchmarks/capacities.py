"""Tight limits on sizes, and very many clusters, beside exact assignment and the obvious sweeps."""

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint, milp
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import satclust as sc
from benchmarks.common import table, timed, towns, warm_up

HEADER = ["Job", "satclust", "First valid, s", "s", "Peer", "Its result", "s"]


def solve(model, objective, **options):
    """The result, and the seconds until the first valid labels and until the end."""
    seen = []
    result, seconds = timed(lambda: model.solve(objective, progress=seen.append, **options))
    return result, next(each.seconds for each in seen if each.labels is not None), seconds


def alternating(x, k, limits, integral):
    """k-means with an exact assignment to the 20 nearest centres. `limits` is (weights, low, high)."""
    centres, n, value = KMeans(k, n_init=3, random_state=0).fit(x).cluster_centers_, len(x), np.inf
    for _ in range(15):
        costs = cdist(x, centres, "sqeuclidean")
        near = np.argsort(costs, axis=1)[:, :20]
        rows, columns, at = (
            np.repeat(np.arange(n), near.shape[1]),
            near.ravel(),
            np.arange(near.size),
        )
        rules = [LinearConstraint(sparse.csr_array((np.ones(near.size), (rows, at))), 1, 1)]
        for weights, low, high in limits:
            loads = sparse.csr_array((weights[rows], (columns, at)), shape=(k, near.size))
            rules.append(LinearConstraint(loads, low, high))
        found = milp(
            costs[rows, columns],
            constraints=rules,
            integrality=int(integral),
            options={"time_limit": 5},
        )
        if found.fun > value * (1 - 1e-3):
            break
        shares = sparse.csr_array((found.x, (columns, rows)), shape=(k, n))
        centres, value = shares @ x / shares.sum(axis=1)[:, None], found.fun
    return min(value, found.fun)


def tight():
    q = np.random.default_rng(2)
    x = np.repeat([(0, 0), (0, 10), (10, 0), (10, 10)], 25, axis=0) + q.normal(size=(100, 2))
    jobs = [("100 points, k=4, weights up to 1,243", x, 4, [(q.integers(1, 100, 100), 0, 1_243)])]
    for k in 100, 500:
        q = np.random.default_rng(0)
        x, weights = q.random((12 * k, 2)) * 100, q.integers(1, 20, 12 * k)
        limits = [(np.ones(12 * k), 10, 14), (weights, 0, 132)]
        jobs.append(
            (f"{12 * k:,} points, k={k}, 10 to 14 points and weights up to 132", x, k, limits)
        )
    for name, x, k, limits in jobs:
        model = sc.Model(x, k, [sc.ClusterSize(low, high, weights=w) for w, low, high in limits])
        own, first, s = solve(model, sc.MinimizeInertia())
        theirs, t = timed(lambda x=x, k=k, limits=limits: alternating(x, k, limits, k < 10))
        peer = (
            "alternating, by integer programmes"
            if k < 10
            else "alternating, with points split between clusters"
        )
        yield [name, own.value, first, s, peer, theirs, t]


def routes():
    from k_means_constrained import KMeansConstrained

    model = sc.Model(towns("FR", 6_000), 500, [sc.ClusterSize(10, 14)], metric="haversine")
    own, first, s = solve(model, sc.MinimizeInertia())
    peer = KMeansConstrained(500, 10, 14, n_init=1, random_state=0)
    labels, t = timed(
        lambda: peer.fit_predict(model.data.embedding - model.data.embedding.mean(axis=0))
    )
    measure = sc.MinimizeInertia().evaluate
    yield [
        "6,000 French towns, 500 routes of 10 to 14; km²",
        own.value,
        first,
        s,
        "k-means-constrained, one start",
        measure(model.data, labels),
        t,
    ]
    own, first, s = solve(model.replace(n_clusters=None), sc.MinimizeClusters())
    yield [
        f"The same in the fewest routes, {own.value}",
        measure(model.data, own.labels),
        first,
        s,
        "",
        "",
        "",
    ]


def balanced():
    weights = np.random.default_rng(0).integers(1, 100, 2_000)
    mean = weights.sum() / 20
    rules = [sc.ClusterSize(90, 110), sc.ClusterSize(0.95 * mean, 1.05 * mean, weights=weights)]
    model = sc.Model(towns("DE", 2_000), 20, rules, metric="haversine")
    own, first, s = solve(model, sc.MinimizeDiameter(), time_limit=20)
    peer, t = timed(lambda: model.solve(sc.MinimizeInertia(), time_limit=20))
    theirs = sc.MinimizeDiameter().evaluate(model.data, peer.labels)
    job = "Least diameter in km of 2,000 German towns, k=20, balanced on count and weight, 20 s"
    yield [
        job,
        f"{own.value:.0f}, bound {own.bound:.0f}",
        first,
        s,
        "satclust's inertia",
        theirs,
        t,
    ]


def strips(x, side, most):
    count = 0
    for strip in np.unique(x[:, 0] // side):
        left = np.sort(x[x[:, 0] // side == strip, 1])
        while len(left):
            left, count = (
                left[min(np.searchsorted(left, left[0] + side, "right"), most) :],
                count + 1,
            )
    return count


def square():
    x = np.random.default_rng(0).random((20_000, 2)) * 60
    for most in len(x), 100:
        rules = [sc.MaxDiameter(5, dims=0), sc.MaxDiameter(5, dims=1)] + [
            sc.ClusterSize(0, most)
        ] * (most < len(x))
        own, first, s = solve(sc.Model(x, None, rules), sc.MinimizeClusters(), time_limit=20)
        job = (
            "Fewest clusters of side 5 on 20,000 points in a square of 60"
            if most == len(x)
            else "The same, with at most 100 in each"
        )
        yield [
            job,
            f"{own.value}, bound {own.bound}",
            first,
            s,
            "plain strips",
            *timed(lambda most=most: strips(x, 5, most)),
        ]


def run():
    warm_up()
    rows = [each for job in (tight, routes, balanced, square) for each in job()]
    return f"""## Capacities and very many clusters

One run of each. The result is the inertia unless the job says otherwise. "Alternating" is k-means with an
exact assignment by HiGHS. With 100 clusters or more its integer programmes take too long, so it may split
points between clusters, which no valid answer can.

{table(HEADER, rows)}"""
