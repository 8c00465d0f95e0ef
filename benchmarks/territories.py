"""Large grids and real towns, in connected clusters that are balanced on two measures."""

import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import haversine_distances

import satclust as sc
from benchmarks.common import table, timed, towns


def balanced(weights, k, within):
    mean = weights.sum() / k
    return sc.ClusterSize((1 - within) * mean, (1 + within) * mean, weights=weights)


def grid(side, k=50, relief=0.0):
    """Two measures with noise in every cell. They share their hills, but for that much `relief`."""
    rng, cells = np.random.default_rng(0), np.arange(side * side).reshape(side, side)
    edges = np.concatenate(
        [np.column_stack([each[:-1].ravel(), each[1:].ravel()]) for each in (cells, cells.T)]
    )
    hills = (gaussian_filter(rng.normal(size=cells.shape), side / 25).ravel() for _ in range(3))
    common, *hills = (each / each.std() for each in hills)
    measures = [
        np.exp(0.5 * common + relief * each) * rng.uniform(0.2, 1.8, cells.size) for each in hills
    ]
    rules = [sc.Connected(edges), *(balanced(each, k, 0.02) for each in measures)]
    return sc.Model(np.column_stack(np.divmod(cells.ravel(), side)), k, rules)


def first_valid(model, objective, **settings):
    seen = []
    result, seconds = timed(lambda: model.solve(objective, progress=seen.append, **settings))
    return (
        result,
        next((each.seconds for each in seen if each.labels is not None), "never"),
        seconds,
    )


def grids():
    for side, relief in (100, 0.0), (173, 0.0), (317, 0.0), (317, 0.05), (317, 0.2):
        model = grid(side, relief=relief)
        result, valid, seconds = first_valid(model, sc.MinimizeInertia())
        free = KMeans(50, n_init=3, random_state=0).fit(model.data.coordinates)
        yield [
            model.data.n,
            f"{relief:.0%}",
            valid,
            seconds,
            result.value / free.inertia_,
            len(model.violations(free.labels_)),
        ]


def plan(x, measures, depots, km, **neighbours):
    costs = 6371 * haversine_distances(np.radians(x), np.radians(depots))
    rules = [
        sc.Connected(**neighbours),
        sc.MaxDiameter(km),
        *(balanced(each, len(depots), 0.1) for each in measures.T),
    ]
    return sc.Model(x, len(depots), rules, metric="haversine", outliers=5), sc.MinimizeCost(costs)


def countries():
    jobs = [("DE", 12, 450, False), ("FR", 8, 750, False)]
    jobs += [("IN", 20, 1_600, True), ("IN", 20, 1_600, False)]
    for country, k, km, long_edges in jobs:
        name = f"{country}, `long_edges=True`" if long_edges else country
        rng, x = np.random.default_rng(0), towns(country, 5_000)
        measures, changed = rng.integers(1, 20, (len(x), 2)), len(x) // 50
        old, new = slice(None, -changed), slice(changed, None)
        rough = sc.Model(x, k, [sc.ClusterSize(int(0.7 * len(x) / k))], metric="haversine").solve(
            sc.MinimizeInertia(1)
        )
        depots = np.array([np.median(x[rough.labels == c], axis=0) for c in range(k)])
        model, travel = plan(x[old], measures[old], depots, km, long_edges=long_edges)
        result, valid, seconds = first_valid(model, travel, time_limit=10)
        if result.labels is None:
            yield [name, len(x[old]), k, km, valid, seconds, *[""] * 5]
            continue
        nearest = np.sort(travel.costs.min(axis=1))[:-5].sum()
        model, travel = plan(x[new], measures[new], depots, km, long_edges=long_edges)
        home = np.append(result.labels[changed:], np.full(changed, -1))
        again, *times = first_valid(
            model, travel + 100 * sc.MinimizeMoves(home), start=home, time_limit=10
        )
        yield [
            name,
            len(home),
            k,
            km,
            valid,
            seconds,
            result.value / nearest,
            changed,
            *times,
            int(again.values[1]),
        ]


def warm_up():
    grid(30, 20).solve(sc.MinimizeInertia(), time_limit=2)
    x = towns("DE", 200)
    model, travel = plan(x, np.ones((200, 1)), x[:4], 700)
    model.solve(travel, time_limit=1)


def run():
    warm_up()
    header = [
        "Country",
        "Towns",
        "k",
        "km",
        "Valid at s",
        "s",
        "Travel",
        "Changed",
        "Valid at s",
        "s",
        "Moved",
    ]
    return f"""## Territories

### A grid in 50 connected clusters, balanced within 2% on two measures

Both measures follow the same hills, with a deviation of 50%, and have noise in every cell. In the last rows each has hills of its
own as well. A cluster then has to reach from where one is high to where the other is, and so cannot be round. The inertia is relative to that of
`KMeans`, which has no constraints; the last column counts those that it breaks.

{table(["Cells", "Own hills", "Valid at s", "s", "Inertia", "KMeans breaks"], grids())}

### Towns, fixed depots, and a change of plan

`Connected()` on the globe, two random measures within 10%, a `MaxDiameter`, five outliers and `MinimizeCost`, with
`time_limit=10`. Travel is relative to sending each town to its nearest depot. Then 2% of the towns go and as many come, and the
new plan counts a move as 100 km.

{table(header, countries())}

By default one edge joins the Andaman Islands to Mizoram, and none crosses Bangladesh. Whether India has any valid plan then is not known."""
