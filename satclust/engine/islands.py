"""Sizes on a map: what its islands rule out, an exact search, and a start by straight cuts."""

from typing import NamedTuple

import numpy as np

from satclust.data.points import Data
from satclust.data.sandwich import even_parts
from satclust.effort import Effort
from satclust.errors import first_true
from satclust.graph import carving
from satclust.graph.groups import Groups
from satclust.graph.sparse import Graph, components
from satclust.native import Floats, Ints, ints, pairs
from satclust.rules.base import Refuted, Rules


class Band(NamedTuple):
    """The limits on one kind of weight, none negative, that hold for every cluster."""

    weights: Floats
    low: float
    high: float

    @property
    def width(self) -> float:
        """How loose they are, in about the number of points that a cluster may gain or lose."""
        return (min(self.high, self.weights.sum()) - self.low) / (self.weights.mean() or 1)


def bands(rules: Rules) -> list[Band]:
    """Tightest first."""
    found: dict[bytes, Band] = {}
    for weights, low, high, cluster, *_ in rules.fast.lower(1).loads:
        if cluster is None and weights.min() >= 0 and high > 0:
            old = found.get(key := weights.tobytes(), Band(weights, 0.0, np.inf))
            found[key] = Band(weights, max(old.low, low), min(old.high, high))
    return sorted(found.values(), key=lambda band: band.width)


def refute_islands(data: Data, rules: Rules, graph: Graph) -> None:
    """Raise `Refuted` if the parts of the graph cannot each be shared out among whole clusters."""
    forms, edges = rules.fast.lower(1), pairs(graph.edges())
    placed = ~np.isin(np.arange(data.n), forms.left_out[:1])
    island = components(data.n, pairs(edges[placed[edges].all(axis=1)]))

    def named(part: int) -> str:
        rows = np.flatnonzero(island == part)
        others = f" with {len(rows) - 1:,} more" if len(rows) > 1 else ""
        return f"{data.called(rows[0])}{others}"

    if (join := first_true(island[forms.joins[:, 0]] != island[forms.joins[:, 1]])) is not None:
        a, b = forms.joins[join].tolist()
        raise Refuted(reason=f"No path leads from {data.called(a)} to {data.called(b)}.")
    parts, (least, most) = np.unique(island[placed]), rules.counts
    if len(parts) < 2 or (data.outliers and not forms.left_out):
        return
    fewest, allowed = np.ones(len(parts)), 1.0 * np.bincount(island)[parts]
    for weights, low, high in bands(rules):
        totals = np.bincount(island, weights)[parts]
        fewest = np.maximum(fewest, np.ceil(totals / high - 1e-9))
        allowed = np.minimum(allowed, np.floor(totals / low + 1e-9) if low > 0 else np.inf)
        if len(impossible := np.flatnonzero(fewest > allowed)):
            at = impossible[totals[impossible].argmin()]
            raise Refuted(
                reason=f"{named(parts[at])} is an island of size {totals[at]:.10g}, "
                "and no number of such clusters adds up to that."
            )
    if fewest.sum() > most or allowed.sum() < least:
        need = (
            f"at least {fewest.sum():,.0f}"
            if fewest.sum() > most
            else f"at most {allowed.sum():,.0f}"
        )
        smallest = named(parts[np.bincount(island)[parts].argmin()])
        raise Refuted(
            reason=f"The {len(parts):,} islands make {need} clusters. The smallest is {smallest}."
        )


def carved(data: Data, rules: Rules, graph: Graph, effort: Effort) -> Ints | None:
    """Connected labels within the tightest sizes, by exact search. Raises `Refuted` or `GaveUp`."""
    found, (least, most) = bands(rules), rules.counts
    if not found or data.outliers or data.n > carving.LARGEST:
        return None
    (weights, low, high), edges = found[0], graph.edges()
    search = carving.Carving.of(edges, np.ones(len(edges)), weights, low, high)
    search.steps = 20 * effort.steps
    for count in range(least, min(most, data.n) + 1):
        if (
            count * low <= weights.sum() * (1 + 1e-9)
            and weights.sum() * (1 - 1e-9) <= count * high
            and (plan := search.plan(count))
        ):
            return plan[0]
    raise Refuted(
        ints(np.arange(data.n)),
        f"Yet each connected set around {data.called(int(search.order[0]))} is too small, "
        "is too large, or leaves a rest that cannot be split in that way.",
    )


def even_start(data: Data, rules: Rules) -> Ints | None:
    """A start for regions that are balanced in several ways. What it breaks is left out."""
    k, forms = rules.counts[1], rules.fast.lower(1)
    tight = [band for band in bands(rules) if band.high < 2 * band.weights.sum() / k or band.low]
    placed = rules.counts[0] == k and data.embedding.shape[1] > 1
    if len(tight) < 2 or not (placed and rules.symmetric) or forms.left_out:
        return None
    means = [band.weights.sum() / k for band in tight]
    slack = min(
        min(b.high / mean - 1, 1 - b.low / mean) for b, mean in zip(tight, means, strict=True)
    )
    labels = even_parts(
        data.embedding, np.transpose([b.weights for b in tight]), k, max(slack, 1e-3)
    )
    groups = Groups(data.n, forms.joins)
    colours, splits = labels[groups.first], groups.of[forms.splits]
    colours[splits[colours[splits[:, 0]] == colours[splits[:, 1]], 0]] = -1
    return groups.labels(colours)
