"""Bring back each outlier that can join a cluster at no cost."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from satclust import clock
from satclust.engine.loads import Loads
from satclust.engine.patch import PATCH_POINTS, lift
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.graph.colouring import colour_in_order
from satclust.native import Bools, Floats, Ints, ints, totals

_UNSCREENED = 20_000  # outliers times clusters times points, up to which every return is tried


def readmissions(
    search: Search, query: Query, labels: Ints, free: Callable[[Ints], bool], priced: bool
) -> Iterator[Ints]:
    """Yield labels with ever fewer outliers, each of which `free` has accepted.

    To save trials on large data, a return must keep the query's lowered rules and, if its cost
    is `priced` and does not merely break ties, must have a price of 0.
    """
    before = len(labels) + 1
    while 0 < len(out := ints(np.flatnonzero(labels < 0))) < before:
        before = len(out)
        for rows in np.array_split(out, 1 + len(out) // PATCH_POINTS):
            allowed, prices, together = _options(search, query, labels, rows, priced)
            coming = np.flatnonzero(together >= 0)
            while len(coming) > 1:  # usually all can come at once
                trial = labels.copy()
                trial[rows[coming]] = together[coming]
                if free(trial):
                    yield (labels := trial)
                    break
                coming = coming[: len(coming) // 2]
            if len(coming) > 1:
                continue
            for row, options, price in zip(rows, allowed, prices, strict=True):
                for colour in np.flatnonzero(options)[np.argsort(price[options], kind="stable")]:
                    clock.check()
                    trial = labels.copy()
                    trial[row] = colour
                    if free(trial):
                        yield (labels := trial)
                        break


def _options(
    search: Search, query: Query, labels: Ints, rows: Ints, priced: bool
) -> tuple[Bools, Floats, Ints]:
    """The clusters worth trying for some outliers, their prices, and a choice for all at once."""
    k = min(max(int(labels.max()), *query.rules.named, 0) + 2, search.most)
    problem, filled = search.problem(query.rules.fast, k), totals(labels, k=k) > 0
    colours, nodes = labels[problem.groups.first], problem.groups.of[rows]
    ties = search.prices(problem, replace(query, start=labels))
    prices, patch = np.where(filled, ties.table(nodes), np.inf), lift(problem, nodes, colours)
    allowed = patch.allowed & ~(filled & (prices > 0) & priced)
    for weights, _, high in Loads(problem).kinds:
        allowed &= totals(colours, weights, k) + weights[nodes, None] <= high
    together = np.full(len(rows), -1, np.int32)
    colour_in_order(
        patch.conflicts_for(allowed & filled), prices, together, prices.min(axis=1).argsort()
    )
    return allowed | (allowed.size * len(labels) <= _UNSCREENED), prices, together
