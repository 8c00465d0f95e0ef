"""Packing, graph partitioning and scheduling problems, each stated with the general language.

`python -m benchmarks.partitions [WORD ...]` prints the rows whose names have one of the words.
"""

import itertools
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

import satclust as sc
from benchmarks import districts, signed
from benchmarks.common import data_dir, table, timed


class Job(NamedTuple):
    """`known` is the best known value, the bound or the planted value. `peer` gives a value."""

    model: sc.Model
    objective: sc.Objective | None
    known: float | str = ""
    peer: Callable[[], float] | None = None
    limit: float = 10


def listed(family):
    folder = data_dir() / "partition" / family
    return [(row, folder) for row in pd.read_csv(folder / "best.csv").itertuples()]


def first_fit_decreasing(weights, capacity, conflicts=()):
    """The number of bins. `weights` has a column for each kind."""
    loads, bin_of = np.zeros(weights.shape), np.full(len(weights), -1)
    foes = [[] for _ in weights]
    for a, b in conflicts:
        foes[a].append(b)
        foes[b].append(a)
    for item in np.argsort(-weights.sum(axis=1), kind="stable"):
        fits = (loads + weights[item] <= capacity).all(axis=1)
        fits[[bin_of[foe] for foe in foes[item] if bin_of[foe] >= 0]] = False
        bin_of[item] = fits.argmax()
        loads[bin_of[item]] += weights[item]
    return bin_of.max() + 1


def bins(weights, capacity, conflicts=()):
    rules = [sc.total(column) <= capacity for column in weights.T]
    model = sc.Model(len(weights), None, [*rules, sc.Links(cannot=conflicts)])
    bound = np.ceil(weights.sum(axis=0) / capacity).max()
    return Job(
        model,
        sc.MinimizeClusters(),
        bound,
        lambda: first_fit_decreasing(weights, capacity, conflicts),
    )


def uniform_bins(n, kinds=1, density=0.0, seed=0):
    """Falkenauer's uniform class. A pair of items conflicts with the chance `density`."""
    q = np.random.default_rng(seed)
    weights = q.integers(20, 101, (n, kinds))
    return bins(weights, 150, np.argwhere(np.triu(q.random((n, n)) < density, 1)))


def triples(count, seed=0):
    """Falkenauer's triplets: each bin of 1,000 is cut into three items of 250 to 490."""
    q = np.random.default_rng(seed)
    first = q.integers(380, 491, count)
    second = q.integers(250, (1_000 - first) // 2 + 1)
    weights = q.permutation(np.concatenate([first, second, 1_000 - first - second]))
    return bins(weights[:, None], 1_000)


def priced_bins(n, k, seed=0):
    """Each bin has its own size and price. The bound lets items be cut, and the peer fills the
    bins by first fit decreasing, in the order of their price for a unit."""
    from scipy.optimize import LinearConstraint, milp

    q = np.random.default_rng(seed)
    weights, sizes = q.integers(5, 35, n), q.integers(400, 1_500, k)
    prices = np.round(20 * sizes**0.5) + q.integers(200, size=k)

    def greedy():
        order = np.argsort(prices / sizes)
        room = sizes[order]
        for weight in np.sort(weights)[::-1]:
            room[np.argmax(room >= weight)] -= weight
        return prices[order][room < sizes[order]].sum()

    enough = LinearConstraint(sizes, weights.sum())
    bound = round(milp(prices, constraints=enough, integrality=1, bounds=(0, 1)).fun)
    model = sc.Model(n, (1, k), [sc.total(weights) <= sizes])
    return Job(model, sc.Minimize((prices * (sc.count() >= 1)).sum()), bound, greedy)


def metis_cut(n, edges, k, upper):
    import pymetis
    from scipy.sparse import coo_array

    graph = coo_array((np.ones(2 * len(edges)), (edges.ravel(), edges[:, ::-1].ravel()))).tocsr()
    options = pymetis.Options(ufactor=int(1_000 * (upper * k / n - 1)))
    adjacency = pymetis.CSRAdjacency(graph.indptr, graph.indices)
    parts = np.array(pymetis.part_graph(k, adjacency, options=options).vertex_part)
    return np.count_nonzero(parts[edges[:, 0]] != parts[edges[:, 1]])


def walshaw(row, folder, k, limit):
    edges = pd.read_csv(folder / row.file).to_numpy()
    upper = row.upper if k == 2 else int(1.05 * -(-row.n // k))
    model = sc.Model(row.n, k, [sc.count() <= upper])
    known = row.best if k == 2 else ""
    return Job(
        model, sc.MinimizeCut(edges), known, lambda: metis_cut(row.n, edges, k, upper), limit
    )


def capacitated(row, folder):
    weights = pd.read_csv(folder / f"{row.name}.nodes.csv").weight
    edges = pd.read_csv(folder / row.file)
    inside = sc.within(edges[["a", "b"]].to_numpy(), edges.weight).sum()
    rules = [sc.total(weights).between(row.lower, row.upper)]
    if row.objective == "max_inside":
        return Job(sc.Model(row.n, row.k, rules), sc.Maximize(inside), row.best)
    cut = edges.weight.sum() - inside
    return Job(sc.Model(row.n, (1, row.k), rules), sc.Minimize(cut), row.best)


def steel_mill(row, folder):
    orders, sizes = pd.read_csv(folder / row.file), np.array([0, *map(int, row.capacities.split())])
    loads = np.arange(sizes.max() + 1)
    waste, weight = sizes[np.searchsorted(sizes, loads)] - loads, sc.total(orders.weight)
    model = sc.Model(row.n, None, [weight <= sizes.max(), sc.distinct(orders.colour) <= 2])
    limit = 10 if row.proved else 60
    return Job(model, sc.Minimize(weight.map(waste).sum()), row.best, limit=limit)


def curriculum(row, folder):
    load = sc.total(pd.read_csv(folder / f"{row.name}.nodes.csv").load)
    period = sc.chosen(np.tile(np.arange(row.k), (row.n, 1)))
    ordered = pd.read_csv(folder / f"{row.name}.edges.csv").to_numpy().tolist()
    rules = [
        load.between(row.load_lower, row.load_upper),
        sc.count().between(row.size_lower, row.size_upper),
        *(period[before] < period[after] for before, after in ordered),
    ]
    return Job(sc.Model(row.n, row.k, rules), sc.Minimize(load.max()), row.best)


def seating(seed=0):
    """Ten hidden tables of ten, each with four couples. Nobody sits without an acquaintance."""
    q, hidden = np.random.default_rng(seed), np.arange(100) // 10
    known = q.random((100, 100)) < np.where(hidden[:, None] == hidden, 0.7, 0.05)
    weights = np.triu(known, 1).astype(int)
    for first in itertools.chain(*(range(seat, seat + 8, 2) for seat in range(0, 100, 10))):
        weights[first, first + 1] = 50
    order = q.permutation(100)
    pairs, scores = order[np.argwhere(weights)], weights[weights > 0]
    rules = [sc.count() == 10, sc.mates(np.vstack([pairs, pairs[:, ::-1]])) >= 1]
    planted = weights[hidden[:, None] != hidden].sum()
    cut = sc.Minimize(scores.sum() - sc.within(pairs, scores).sum())
    return Job(sc.Model(100, 10, rules), cut, planted, limit=5)


def classes_with_options(seed=0):
    """Six hidden classes, with two friends and two foes each. Two subjects are in three each."""
    q = np.random.default_rng(seed)
    hidden = q.permutation(162) // 27

    def named(inside):
        for pupil in np.repeat(np.arange(162), 2):
            others = (hidden == hidden[pupil]) == (q.random() < inside)
            others[pupil] = False
            yield pupil, q.choice(np.flatnonzero(others))

    wishes = sc.Soft(sc.Links(list(named(0.8)), list(named(0.1))))
    taught = (np.isin(hidden, each) & (q.random(162) < 0.5) for each in ([0, 1, 2], [2, 3, 4]))
    options = [(sc.count(takes) >= 1).sum() <= 3 for takes in taught]
    model = sc.Model(162, 6, [sc.count() == 27, *options, wishes])
    return Job(model, sc.MinimizePenalty(), len(model.violations(hidden)), limit=5)


def one_per_value(k):
    values = np.random.default_rng(0).permutation(30_000) % 10
    return Job(sc.Model(30_000, k, [sc.OnePer(values)]), None)


def correlation(name):
    ((row, objective, best),) = signed.instances("cplib", name)
    return Job(sc.Model(row.n, None), objective, best)


def tracts(name):
    row, model, cut = next(districts.states(name))
    return Job(model, cut, row.best)


def jobs():
    """Each name, with a function and its arguments."""
    yield "bins, 120 items", uniform_bins, 120
    yield "bins, 1,000 items", uniform_bins, 1_000
    yield "bins, 1,000 items of two weights", uniform_bins, 1_000, 2
    yield "bins, 1,000 items with conflicts", uniform_bins, 1_000, 1, 0.2
    yield "bins, 501 items in triples", triples, 167
    yield "bins of 80 sizes and prices, 1,000 items", priced_bins, 1_000, 80
    for k, limit in (2, 1), (2, 10), (8, 10), (64, 10):
        for row, folder in listed("walshaw"):
            yield f"{row.name} in {k} parts, {limit} s", walshaw, row, folder, k, limit
    for row, folder in listed("ccplib"):
        yield f"CCPLIB {row.name}", capacitated, row, folder
    for row, folder in listed("steelmill"):
        yield f"steel mill {row.name}", steel_mill, row, folder
    for row, folder in listed("bacp"):
        yield row.name, curriculum, row, folder
    yield "seating with heavy couples", seating
    yield "classes with options", classes_with_options
    for k in 3_000, 3_001:
        yield f"one per value in {k:,} clusters", one_per_value, k
    for name in "soup", "rand200-100":
        yield f"CP-Lib {name}", correlation, name
    yield "Nevada's tracts", tracts, "NV-tract"


def shown(value):
    return value if isinstance(value, str) else f"{value:,.8g}"


def rows(words=()):
    for name, make, *arguments in jobs():
        if words and not any(word in name for word in words):
            continue
        job = make(*arguments)
        job.model.solve(job.objective, time_limit=0.3)
        result, seconds = timed(
            lambda job=job: job.model.solve(job.objective, time_limit=job.limit)
        )
        found = result.status.value if result.value is None else shown(result.value)
        if result.status is sc.Status.OPTIMAL:
            found += ", proved"
        peer, peer_seconds = timed(job.peer) if job.peer else ("", "")
        yield [name, shown(job.known), found, seconds, shown(peer), peer_seconds]


def run():
    return f"""## Packing, partitioning and scheduling

Each job has the default settings and 10 s, unless its name says otherwise. The last steel mill has 60 s, and seating and classes have 5 s.
"Known" is the best value that is listed with the data; for bins, the total weight over the capacity; and for seating and classes, the planted value.
The peer is first fit decreasing for bins, and one call of pymetis for graphs, whose parts may be 5% above the mean. CCPLIB's
first three are maximised.

{table(["Job", "Known", "satclust", "s", "Peer", "s"], rows())}"""


if __name__ == "__main__":
    for row in rows(sys.argv[1:]):
        print(*(f"{x:.2f}" if isinstance(x, float) else x for x in row), sep=" | ", flush=True)
