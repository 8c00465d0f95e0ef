"""Fewest clusters when a diameter limit leaves each point few possible cluster-mates.

Groups with no chain of possible mates between them never share a cluster, so the problem falls
into independent parts whose counts add up. Most parts are settled by reductions alone.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from satclust import clock, parallel
from satclust.constraints.links import Links
from satclust.data import extent
from satclust.data.points import Data
from satclust.data.space import widened
from satclust.engine.best import Best
from satclust.engine.problem import Problem, bucket
from satclust.engine.search import NO_RULES, Method, Search
from satclust.graph import cover
from satclust.graph.sparse import Graph, components
from satclust.native import Ints, ints, pairs
from satclust.objectives.count import Count
from satclust.objectives.threshold import narrow

MAX_PAIRS = 4_000_000  # beyond this the clusters are few and large, and the working set is better
_MAX_EXACT = 2_500  # nodes of a part that gets a dense graph and an exact search


def possible_mates(problem: Problem) -> Ints | None:
    """The pairs of groups that may share a cluster, nearest first; None if there are too many."""
    groups, widths = problem.groups, problem.rules.widths
    for width in widths:
        close = width.space.close_pairs(widened(width.limit), MAX_PAIRS)
        if close is not None:
            break
    else:
        return None
    for space, limit, _ in widths:
        close = close[space.between(close[:, 0], close[:, 1]) <= widened(limit)]
    clock.check()
    if groups.n < len(groups.of) or len(problem.graph.neighbours):
        number = np.array([groups.n, 1])
        keys, counts = np.unique(np.sort(groups.of[close], axis=1) @ number, return_counts=True)
        a, b = np.divmod(keys, groups.n)
        whole = (a != b) & (counts == groups.sizes[a].astype(np.int64) * groups.sizes[b])
        whole &= ~np.isin(keys, problem.graph.edges() @ number)
        close = groups.first[np.column_stack([a, b])[whole]]
    clock.check()
    return pairs(groups.of[close[np.argsort(width.space.between(close[:, 0], close[:, 1]))]])


class _Outcome(NamedTuple):
    labels: Ints
    bound: int
    witness: Ints | None


class Parts:
    """The best cover and bound of every part, on the nodes that the reductions leave."""

    def __init__(self, search: Search, problem: Problem, mates: Ints) -> None:
        self.search, self.groups = search, problem.groups
        everyone = Graph.from_edges(self.groups.n, mates)
        self.guests = cover.dominated(everyone)
        self.nodes = ints(np.setdiff1d(np.arange(everyone.n), self.guests[:, 0]))
        self.graph = everyone.subgraph(self.nodes)
        self.part = components(self.graph.n, self.graph.edges())
        self.members = Graph(*bucket(self.part, int(self.part.max()) + 1))
        self.cluster = np.arange(self.graph.n, dtype=np.int32)
        self.bounds = np.zeros(self.members.n, np.int64)
        self.forcing = np.zeros(self.graph.n, np.bool_)  # the nodes behind the bounds
        # The usual tools' answers are the starting point, so the result is never worse.
        self._adopt(cover.dsatur_cover(everyone)[self.nodes])
        with clock.share(0.5):
            self._adopt(cover.complete_linkage(everyone.n, mates)[self.nodes])

    def _counts(self, cluster: Ints) -> Ints:
        return np.bincount(self.part[np.unique(cluster, return_index=True)[1]])

    def _adopt(self, cluster: Ints) -> None:
        """Take another cover in the parts where it is no worse."""
        better = (self._counts(cluster) <= self._counts(self.cluster))[self.part]
        merged = np.where(better, cluster.astype(np.int64) + self.graph.n, self.cluster)
        self.cluster = ints(np.unique(merged, return_inverse=True)[1])

    def _open(self) -> Ints:
        return np.flatnonzero(self._counts(self.cluster) > self.bounds)

    def suits(self) -> bool:
        """False if one part is a few very large clusters, which the working set serves better."""
        sizes = self.members.degrees
        return bool(sizes.max() < 500 or self.cluster.max() > 60)

    def shake(self, level: float) -> None:
        """Local search from both sides, on all the open parts at once."""
        rng, nodes = self.search.rng, self.members.around(self._open())[1]
        graph = self.graph.subgraph(nodes)
        size = len(graph.neighbours) + 20 * graph.n
        steps = int(level * min(20 * size, 5e6))
        apart = nodes[cover.independent_set(graph, steps, int(rng.integers(2**31)))]
        bounds = np.bincount(self.part[apart], minlength=len(self.bounds))
        self.forcing[(bounds > self.bounds)[self.part]] = False
        self.forcing[apart[(bounds > self.bounds)[self.part[apart]]]] = True
        self.bounds = np.maximum(self.bounds, bounds)
        local = self.cluster[nodes]
        for _ in range(
            int(level * min(5 + graph.n // 10, 2e7 // max(size, 1))) if len(nodes) else 0
        ):
            local = cover.reshuffle(graph, local, rng)
        cluster = self.cluster.copy()
        cluster[nodes] = local + self.graph.n
        self._adopt(cluster)

    def search_exactly(self, level: float) -> None:
        """One round of the engine on each open part of moderate size."""
        open_ = [part for part in self._open() if self.members.degrees[part] <= _MAX_EXACT]
        open_.sort(key=lambda part: self.members.degrees[part])
        nodes = [self.members.around(ints([part]))[1] for part in open_]
        seeds = self.search.rng.integers(2**31, size=len(open_)).tolist()
        jobs = [
            partial(
                _narrow_part,
                self.graph.subgraph(own),
                self.cluster[own],
                self.bounds[part],
                self.search.method,
                level,
                seed,
            )
            for part, own, seed in zip(open_, nodes, seeds, strict=True)
        ]
        outcomes, cluster = parallel.run_all(jobs, self.search.n_jobs), self.cluster.copy()
        for part, own, outcome in zip(open_, nodes, outcomes, strict=True):
            if outcome:
                cluster[own] = self.graph.n + own[outcome.labels]
                if outcome.bound > self.bounds[part]:
                    self.bounds[part], self.forcing[own] = outcome.bound, False
                    self.forcing[own if outcome.witness is None else own[outcome.witness]] = True
        self._adopt(cluster)

    def report(self, best: Best) -> None:
        """Offer the labels, if they have clusters enough, and the bound."""
        forcing = self.nodes[self.forcing]
        best.prove(int(self.bounds.sum()), lambda: self.groups.rows(forcing))
        colours = np.zeros(self.groups.n, np.int32)
        colours[self.nodes] = self.cluster
        for guest, host in self.guests[::-1].tolist():
            colours[guest] = colours[host]
        spare = self.search.least - int(self.cluster.max()) - 1
        if spare > 0:
            followers = np.concatenate([rows[1:] for rows in extent.clusters(colours)])
            colours[followers[:spare]] = self.search.least - spare + np.arange(spare)
        best.offer(colours[self.groups.of], int(colours.max()) + 1)


def _narrow_part(
    mates: Graph, cluster: Ints, bound: int, method: Method, level: float, seed: int
) -> _Outcome:
    apart = ~np.eye(mates.n, dtype=np.bool_)
    apart[mates.around(np.arange(mates.n))] = False
    labels = ints(np.unique(cluster, return_inverse=True)[1])
    best = Best(labels, Count().value(labels), int(bound))
    links = Links(cannot=np.argwhere(np.triu(apart)))
    with Search(Data(mates.n), [links], (1, mates.n), method, seed) as search, clock.share(1):
        narrow(search, search, Count(), best, NO_RULES, level)
    assert best.labels is not None
    labels = ints(np.unique(best.labels, return_inverse=True)[1])
    return _Outcome(labels, int(best.bound), best.witness() if best.witness else None)
