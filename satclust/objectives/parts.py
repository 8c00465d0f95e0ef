"""Fewest clusters when a diameter limit leaves each point few possible cluster-mates.

Groups with no chain of possible mates between them never share a cluster, so the problem falls
into independent parts whose counts add up. Most parts are settled by reductions alone.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from satclust import clock, parallel
from satclust.constraints.base import Constraint
from satclust.constraints.links import Links
from satclust.constraints.sizes import ClusterSize
from satclust.data.points import Data
from satclust.data.tolerance import narrowed, widened
from satclust.engine.best import Best
from satclust.engine.check import is_valid, violations
from satclust.engine.loads import split_until
from satclust.engine.problem import Problem, bucket
from satclust.engine.search import NO_RULES, Method, Search
from satclust.graph import cover
from satclust.graph.sparse import Graph, components
from satclust.native import Ints, ints, pairs
from satclust.objectives.count import Count
from satclust.objectives.threshold import narrow

MAX_PAIRS = 40_000_000
_MAX_EXACT = 2_500  # nodes of a part that gets a dense graph and an exact search


def possible_mates(problem: Problem) -> Ints | None:
    """The pairs of groups that may share a cluster; None if there are too many to be worth it."""
    widths, n = problem.rules.widths, problem.data.n
    # Where most pairs are close the clusters are few, and the working set does better.
    most = min(MAX_PAIRS, max(2_000_000, n * n // 40))
    found = (width.space.close_pairs(widened(width.limit), most) for width in widths)
    close = next((each for each in found if each is not None), None)
    return None if close is None else clock.aside(_between_groups, problem, close, work=len(close))


def _between_groups(problem: Problem, close: Ints) -> Ints:
    groups, widths = problem.groups, problem.rules.widths
    for space, limit, _ in widths if len(widths) > 1 else ():
        close = close[space.between(close[:, 0], close[:, 1]) <= widened(limit)]
    if groups.n == len(groups.of) and not len(problem.graph.neighbours):
        return close
    number = np.array([groups.n, 1])
    keys, counts = np.unique(np.sort(groups.of[close], axis=1) @ number, return_counts=True)
    a, b = np.divmod(keys, groups.n)
    whole = (a != b) & (counts == groups.sizes[a].astype(np.int64) * groups.sizes[b])
    return pairs(np.column_stack([a, b])[whole & ~np.isin(keys, problem.graph.edges() @ number)])


class _Outcome(NamedTuple):
    labels: Ints
    bound: int
    witness: Ints | None


class Parts:
    """The best cover and bound of every part, on the nodes that the reductions leave.

    Upper limits on size are honoured. Least sizes and raw clauses are not: the bound still holds,
    but a cover may then be of no use.
    """

    def __init__(self, search: Search, problem: Problem, mates: Ints, best: Best) -> None:
        self.search, self.problem, self.groups, self.best = search, problem, problem.groups, best
        everyone = clock.aside(Graph.from_edges, self.groups.n, mates, work=len(mates))
        capped = [load for load in problem.rules.loads if load.high < np.inf]
        self.caps = np.array([widened(load.high) for load in capped])
        self.weights = np.zeros((everyone.n, len(capped)))
        for kind, load in enumerate(capped):
            self.weights[:, kind] = self.groups.total(load.weights)
        sweep = np.argsort(self.groups.means[:, :1].sum(axis=1), kind="stable")
        self._offer(first := cover.first_fit(everyone, sweep, self.weights, self.caps))

        apart = cover.independent_set(everyone, 0, 0)
        best.prove(len(apart), partial(self.groups.rows, apart))

        self.guests = pairs() if capped else cover.dominated(everyone)
        self.nodes = ints(np.setdiff1d(np.arange(everyone.n), self.guests[:, 0]))
        self.graph = clock.aside(everyone.subgraph, self.nodes, work=len(mates))
        self.part = clock.aside(
            lambda: components(self.graph.n, self.graph.edges()), work=len(mates)
        )
        self.members = Graph(*bucket(self.part, int(self.part.max()) + 1))
        self.cluster = first[self.nodes]
        self.forcing = np.zeros(self.graph.n, np.bool_)  # the nodes behind the bounds
        self.bounds = np.zeros(self.members.n, np.int64)
        for weights, cap in zip(self.weights.T, self.caps, strict=True):
            needs = np.ceil(np.bincount(self.part, weights) / (cap or 1))
            self.bounds = np.maximum(self.bounds, needs.astype(np.int64))
        self._adopt(self.cluster)
        # The usual tools' answers are starting points, so the result is never worse than theirs.
        for peer in partial(cover.dsatur_cover, everyone), partial(self._linkage, mates):
            with clock.share(0.6):
                self._adopt(self._reshuffled(self.graph, self.nodes, peer()[self.nodes]))

    def _linkage(self, mates: Ints) -> Ints:
        ends = self.groups.first[mates]
        lengths = self.problem.rules.widths[0].space.between(ends[:, 0], ends[:, 1])
        return cover.complete_linkage(self.groups.n, mates, lengths)

    def _reshuffled(self, graph: Graph, groups: Ints, cluster: Ints) -> Ints:
        """A round of iterated greedy (Culberson, 1992): refit, old cluster by old cluster."""
        rng = self.search.rng
        order = np.argsort(rng.permutation(cluster.max() + 1)[cluster] + rng.random(graph.n))
        return cover.first_fit(graph, order, self.weights[groups], self.caps)

    def _counts(self, cluster: Ints) -> Ints:
        return np.bincount(self.part[np.unique(cluster, return_index=True)[1]])

    def _adopt(self, cluster: Ints) -> None:
        """Take another cover in the parts where it is no worse."""
        better = (self._counts(cluster) <= self._counts(self.cluster))[self.part]
        merged = np.where(better, cluster.astype(np.int64) + self.groups.n, self.cluster)
        self.cluster = ints(np.unique(merged, return_inverse=True)[1])

    def _open(self) -> Ints:
        return np.flatnonzero(self._counts(self.cluster) > self.bounds)

    def suits(self) -> bool:
        """False where the general search does better: a few large clusters, or other rules."""
        if self.problem.rules.opaque or any(load.low for load in self.problem.rules.loads):
            return False
        return bool(self.members.degrees.max() < 500 or self.cluster.max() > 40)

    def improve(self, level: float, epsilon: float) -> None:
        """One round of each search. What they reach is reported even if time runs out."""
        for step in (self.shake, self.search_exactly):
            if not self.best.closed(epsilon):
                clock.check()
                with clock.share(0.9):
                    step(level)
                self.report()

    def shake(self, level: float) -> None:
        """Local search from both sides, on all the open parts at once."""
        rng, nodes = self.search.rng, self.members.around(self._open())[1]
        graph = clock.aside(self.graph.subgraph, nodes, work=len(self.graph.neighbours))
        size = len(graph.neighbours) + 20 * graph.n
        steps = int(level * min(20 * size, 5e6))
        apart = nodes[cover.independent_set(graph, steps, int(rng.integers(2**31)))]
        bounds = np.bincount(self.part[apart], minlength=len(self.bounds))
        raised = (bounds > self.bounds)[self.part]
        self.forcing[raised] = False
        self.forcing[apart[raised[apart]]] = True
        self.bounds = np.maximum(self.bounds, bounds)
        local, cluster = self.cluster[nodes], self.cluster.copy()
        with clock.share(0.9):
            for _ in range(int(level * min(graph.n // 5, 5e7 / max(size, 1)))):
                local = self._reshuffled(graph, self.nodes[nodes], local)
        cluster[nodes] = local + self.graph.n
        self._adopt(cluster)

    def search_exactly(self, level: float) -> None:
        """One round of the engine on each open part that is small enough for this level."""
        sizes = self.members.degrees
        open_ = [part for part in self._open() if sizes[part] <= min(_MAX_EXACT, 200 * level)]
        open_.sort(key=lambda part: sizes[part])
        nodes = [self.members.around(ints([part]))[1] for part in open_]
        jobs = [self._job(part, own, level) for part, own in zip(open_, nodes, strict=True)]
        outcomes, cluster = parallel.run_all(jobs, self.search.n_jobs), self.cluster.copy()
        for part, own, outcome in zip(open_, nodes, outcomes, strict=True):
            if outcome:
                cluster[own] = self.graph.n + own[outcome.labels]
                if outcome.bound > self.bounds[part]:
                    self.bounds[part], self.forcing[own] = outcome.bound, False
                    self.forcing[own if outcome.witness is None else own[outcome.witness]] = True
        self._adopt(cluster)

    def _job(self, part: int, own: Ints, level: float) -> "partial[_Outcome]":
        clock.check()
        weights = self.weights[self.nodes[own]].T
        sizes: list[Constraint] = [
            ClusterSize(at_most=narrowed(cap), weights=w)
            for cap, w in zip(self.caps, weights, strict=True)
        ]
        labels = ints(np.unique(self.cluster[own], return_inverse=True)[1])
        best = Best(labels, Count().value(labels), int(self.bounds[part]))
        seed = int(self.search.rng.integers(2**31))
        return partial(
            _narrow_part, self.graph.subgraph(own), sizes, best, self.search.method, level, seed
        )

    def report(self) -> None:
        """Pass on the labels and the bound."""
        forcing = self.nodes[self.forcing]
        witness = None if len(self.caps) else partial(self.groups.rows, forcing)
        self.best.prove(int(self.bounds.sum()), witness)
        colours = np.zeros(self.groups.n, np.int32)
        colours[self.nodes] = self.cluster
        for guest, host in self.guests[::-1].tolist():
            colours[guest] = colours[host]
        self._offer(colours)

    def _offer(self, colours: Ints) -> None:
        """Offer a cover. If other rules object, try it with the points at fault on their own."""
        colours, search, of = colours.copy(), self.search, self.groups.of
        if colours.max() + 1 >= self.best.value:
            return
        split_until(colours, search.least, np.arange(len(colours)))
        for _ in range(3):
            if self.problem.rules.pairwise or is_valid(search, colours[of], np.inf):
                return self.best.offer(colours[of], int(colours.max()) + 1)
            found = violations(search.data, search.constraints, colours[of])
            blamed = np.unique(of[ints([row for each in found for row in each.rows])])
            colours[blamed] = colours.max() + 1 + np.arange(len(blamed))
            colours = ints(np.unique(colours, return_inverse=True)[1])


def _narrow_part(
    mates: Graph, sizes: list[Constraint], best: Best, method: Method, level: float, seed: int
) -> _Outcome:
    apart = ~np.eye(mates.n, dtype=np.bool_)
    apart[mates.around(np.arange(mates.n))] = False
    constraints = [Links(cannot=np.argwhere(np.triu(apart))), *sizes]
    with Search(Data(mates.n), constraints, (1, mates.n), method, seed) as search, clock.share(1):
        narrow(search, search, Count(), best, NO_RULES, level)
    assert best.labels is not None
    labels = ints(np.unique(best.labels, return_inverse=True)[1])
    return _Outcome(labels, int(best.bound), best.witness() if best.witness else None)
