"""The definitions, applied to every labelling. This reads constraints but runs no product code."""

import itertools
import math
from collections import Counter

TOLERANCE = 1e-9


def distance(x, a, b, dims=None):
    dims = range(len(x[a])) if dims is None else dims if isinstance(dims, tuple) else [dims]
    return math.sqrt(sum((x[a][d] - x[b][d]) ** 2 for d in dims))


def diameter(x, labels, dims=None, cluster=None):
    pairs = itertools.combinations(range(len(x)), 2)
    within = [(a, b) for a, b in pairs if labels[a] == labels[b] and cluster in (None, labels[a])]
    return max((distance(x, a, b, dims) for a, b in within), default=0.0)


def separation(x, labels, dims=None):
    pairs = itertools.combinations(range(len(x)), 2)
    across = [distance(x, a, b, dims) for a, b in pairs if labels[a] != labels[b]]
    return min(across, default=math.inf)


def radius(x, labels, dims=None):
    mates = [[b for b in range(len(x)) if labels[b] == label] for label in labels]
    reach = [max(distance(x, a, b, dims) for b in mates[a]) for a in range(len(x))]
    return max(min(reach[a] for a in cluster) for cluster in mates)


def inertia(x, labels):
    total = 0.0
    for cluster in set(labels):
        rows = [row for row, label in zip(x, labels, strict=True) if label == cluster]
        for column in zip(*rows, strict=True):
            total += sum((value - sum(column) / len(column)) ** 2 for value in column)
    return total


def at_most(value, limit):
    return value <= limit * (1 + TOLERANCE)


def sizes_fit(c, labels):
    sizes = Counter()
    for row, label in enumerate(labels):
        sizes[label] += 1 if c.weights is None else c.weights[row]
    judged = sizes.values() if c.cluster is None else [sizes[c.cluster]]
    high = math.inf if c.at_most is None else c.at_most
    return all(at_most(c.at_least or 0, size) and at_most(size, high) for size in judged)


def breaks(c, x, labels):
    """How many times the labels break a constraint."""
    match type(c).__name__:
        case "Links":
            split = sum(labels[a] != labels[b] for a, b in c.must)
            return split + sum(labels[a] == labels[b] for a, b in c.cannot)
        case "MustLink":
            holds = len({labels[p] for p in c.points}) == 1
        case "CannotLink":
            holds = len({labels[p] for p in c.points}) == len(c.points)
        case "InCluster":
            holds = labels[c.point] == c.cluster
        case "NotInCluster":
            holds = labels[c.point] != c.cluster
        case "MaxDiameter":
            holds = at_most(diameter(x, labels, c.dims, c.cluster), c.limit)
        case "MaxRadius":
            holds = at_most(radius(x, labels, c.dims), c.limit)
        case "MinSeparation":
            holds = at_most(c.limit, separation(x, labels, c.dims))
        case "TwoDiameter":
            limits = enumerate([c.first, c.second])
            holds = all(at_most(diameter(x, labels, c.dims, i), limit) for i, limit in limits)
        case "ClusterSize":
            holds = sizes_fit(c, labels)
        case "Not":
            holds = bool(breaks(c.constraint, x, labels))
        case "AllOf" | "AnyOf" | "AtLeast" | "AtMost" as kind:
            kept = [not breaks(each, x, labels) for each in c.constraints]
            count = getattr(c, "count", 0)
            verdicts = {"AllOf": all(kept), "AnyOf": any(kept), "AtLeast": sum(kept) >= count}
            holds = verdicts.get(kind, sum(kept) <= count)
        case "Implies":
            holds = labels[c.a] != labels[c.b] or labels[c.c] == labels[c.d]
        case "NoLoners":
            holds = all(
                any(
                    b != a and labels[a] == labels[b] and distance(x, a, b) <= c.radius
                    for b in range(len(x))
                )
                for a in range(len(x))
            )
    return int(not holds)


def penalty(constraints, x, labels):
    """The soft weight broken; infinite if a hard constraint is."""
    total = 0.0
    for c in constraints:
        if type(c).__name__ == "Soft":
            total += c.weight * breaks(c.constraint, x, labels)
        elif breaks(c, x, labels):
            return math.inf
    return total


def value(objective, x, labels):
    dims = getattr(objective, "dims", None)
    match type(objective).__name__:
        case "MinimizeDiameter":
            return diameter(x, labels, dims)
        case "MinimizeRadius":
            return radius(x, labels, dims)
        case "MaximizeSeparation":
            return separation(x, labels, dims)
        case "MinimizeRatio":
            gap = separation(x, labels, dims)
            return diameter(x, labels, dims) / gap if gap else math.inf
        case "MinimizeDiameterSum":
            return diameter(x, labels, dims, 0) + diameter(x, labels, dims, 1)
        case "MinimizeDiameterDifference":
            return abs(diameter(x, labels, dims, 0) - diameter(x, labels, dims, 1))
        case "MinimizeClusters":
            return len(set(labels))
        case "MinimizeInertia":
            return inertia(x, labels)


def count_range(n_clusters, n):
    if n_clusters is None:
        return 1, n
    return (n_clusters, n_clusters) if isinstance(n_clusters, int) else n_clusters


def least_broken(x, n_clusters, constraints, least=1):
    """The least penalty and all the labellings that have it; (inf, []) if none is valid."""
    low, high = count_range(n_clusters, len(x))
    scored = [
        (penalty(constraints, x, labels), labels)
        for labels in itertools.product(range(min(high, len(x))), repeat=len(x))
        if max(low, least) <= len(set(labels)) <= high
    ]
    best = min((cost for cost, _ in scored), default=math.inf)
    return best, [labels for cost, labels in scored if cost < math.inf and cost <= best + 1e-9]


def feasible(x, n_clusters, constraints, least=1):
    return bool(least_broken(x, n_clusters, constraints, least)[1])
