"""Fewest clusters when a diameter limit leaves each point few possible cluster-mates.

Groups with no chain of possible mates between them never share a cluster, so the problem falls
into independent parts whose counts add up. Most parts are settled by reductions alone.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from satclust import clock, parallel
from satclust.costs.inertia import InertiaCost
from satclust.data import kdtree
from satclust.data.points import Data
from satclust.engine.loads import Loads, split_until
from satclust.engine.problem import Contracted
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.engine.workspace import Deciding
from satclust.graph import cover
from satclust.graph.sparse import Graph, components, locate
from satclust.methods.bisection import narrow
from satclust.methods.incumbent import Incumbent
from satclust.methods.strips import boxes
from satclust.native import Ints, ints, pairs
from satclust.rules.base import Rule, Rules
from satclust.rules.links import Apart
from satclust.rules.sizes import Count, SizeLimit

MAX_PAIRS = 40_000_000
_MAX_EXACT = 2_500  # nodes of a part that gets a dense graph and an exact search
_MAX_RULED = 300  # and of the part that checked rules touch, which has no heuristic cover


def possible_mates(problem: Contracted, rules: Rules) -> Ints | None:
    """The pairs of groups that may share a cluster; None if there are too many to be worth it."""
    limits, n = problem.forms.far, problem.data.n
    # Where most pairs are close the clusters are few, and the working set does better.
    most = min(MAX_PAIRS, max(2_000_000, n * n // 40))
    if len(limits) > 1 and (box := boxes(problem)) and box[1].min() > 0:
        # Each limit alone may leave far too many pairs. A side times the columns covers its cutoff.
        widths = [far.space.embedding.shape[1] for far in limits]
        scaled = (box[0] - box[0].min(axis=0)) / (box[1] * np.repeat(widths, widths))
        close = kdtree.close_pairs(scaled, kdtree.CHEBYSHEV, 1 + 1e-6, most)
    else:
        found = (far.space.close_pairs(far.cutoff, most) for far in limits)
        close = next((each for each in found if each is not None), None)
    return None if close is None else _between_groups(problem, rules, close)


def _between_groups(problem: Contracted, rules: Rules, close: Ints) -> Ints:
    groups, limits = problem.groups, problem.forms.far
    for rule in rules.checked:
        close = close if (kept := rule.may_share(close)) is None else close[kept]
    for space, cutoff, _ in limits if len(limits) > 1 else ():
        close = close[space.between(close[:, 0], close[:, 1]) <= cutoff]
    if groups.n == len(groups.of) and not len(problem.graph.neighbours):
        return close
    number = np.array([groups.n, 1])
    keys, counts = np.unique(np.sort(groups.of[close], axis=1) @ number, return_counts=True)
    a, b = np.divmod(keys, groups.n)
    whole = (a != b) & (counts == groups.sizes[a].astype(np.int64) * groups.sizes[b])
    return pairs(np.column_stack([a, b])[whole & ~np.isin(keys, problem.graph.edges() @ number)])


class Parts:
    """The best cover and bound of every part, on the nodes that the reductions leave.

    Upper limits on size are honoured. Checked rules on a few points are too: the parts that they
    touch are merged, and left to the engine. Under least sizes and other rules the bound still
    holds, but a cover may be of no use.
    """

    def __init__(
        self, search: Search, base: Query, problem: Contracted, mates: Ints, best: Incumbent
    ) -> None:
        self.search, self.base, self.problem, self.best = search, base, problem, best
        self.groups = problem.groups
        self.checked = Rules(*(r for r in base.rules.checked if r.may_share(pairs()) is None))
        everyone = Graph.from_edges(self.groups.n, mates)
        self.weights, self.caps = Loads(problem).capacities()
        self.ruled = self._ruled_part(everyone, mates)
        means = search.data.embedding[self.groups.first]
        sweep = np.argsort(means[:, :1].sum(axis=1), kind="stable")
        self._offer(first := cover.first_fit(everyone, sweep, self.weights, self.caps))

        apart = cover.independent_set(everyone, 0, 0)
        best.prove(len(apart), partial(self.groups.rows, apart))

        self.dominated = pairs() if len(self.caps) else cover.dominated(everyone)
        self.dominated = self.dominated[~np.isin(self.dominated[:, 0], self.ruled.groups)]
        aside = np.append(self.dominated[:, 0], self.ruled.groups)
        self.nodes = ints(np.setdiff1d(np.arange(everyone.n), aside))
        self.graph = everyone.subgraph(self.nodes)
        clock.check()
        self.part = components(self.graph.n, self.graph.edges())
        self.members = Graph.by_key(self.part, int(self.part.max(initial=0)) + 1)
        self.cluster = first[self.nodes]
        self.forcing = np.zeros(self.graph.n, np.bool_)  # the nodes behind the bounds
        self.bounds = np.zeros(self.members.n, np.int64)
        for weights, cap in zip(self.weights.T, self.caps, strict=True):
            needs = np.ceil(
                np.bincount(self.part, weights[self.nodes], self.members.n) / (cap or 1)
            )
            self.bounds = np.maximum(self.bounds, needs.astype(np.int64))
        self._adopt(self.cluster)
        self._raise_bounds(locate(self.nodes, apart))
        # The usual methods' answers are starting points, so the result is never worse than theirs.
        orders = np.arange(everyone.n), np.argsort(best.labels[self.groups.first], kind="stable")
        peers = [
            partial(cover.first_fit, everyone, order, self.weights, self.caps) for order in orders
        ]
        for peer in *peers, partial(cover.dsatur_cover, everyone), partial(self._linkage, mates):
            if len(self._open()):
                with clock.share(0.6):
                    cluster = peer()[self.nodes]
                    if peer in peers:
                        self._adopt(cluster)
                    self._adopt(self._reshuffled(self.graph, self.nodes, cluster))

    def _ruled_part(self, everyone: Graph, mates: Ints) -> "_Part":
        """The parts that checked rules touch, as one; or an empty part, if they are too large."""
        checked, groups = self.checked, ints([])
        if len(checked) and checked.local:
            part = components(everyone.n, mates)
            groups = ints(np.flatnonzero(np.isin(part, part[self.groups.of[checked.rows]])))
        renumbered = checked.renumbered(locate(groups, self.groups.of)) if len(groups) else None
        if renumbered is None or len(groups) > _MAX_RULED:
            groups, renumbered = ints([]), Rules()
        assert self.best.labels is not None
        start = self.best.labels[self.groups.first[groups]]
        return self._part(groups, everyone.subgraph(groups), start, min(len(groups), 1), renumbered)

    def _part(self, groups: Ints, mates: Graph, start: Ints, bound: int, *rules: Rule) -> "_Part":
        clock.check()
        weights = zip(self.weights[groups].T, self.caps, strict=True)
        sizes = (SizeLimit.of(own, -np.inf, cap) for own, cap in weights)
        labels = ints(np.unique(start, return_inverse=True)[1])
        return _Part(groups, mates, Rules(*sizes, *rules), labels, bound)

    def _linkage(self, mates: Ints) -> Ints:
        ends = self.groups.first[mates]
        lengths = self.problem.forms.far[0].space.between(ends[:, 0], ends[:, 1])
        return cover.complete_linkage(self.groups.n, mates, lengths)

    def _reshuffled(self, graph: Graph, groups: Ints, cluster: Ints) -> Ints:
        """A round of iterated greedy (Culberson, 1992): refit, old cluster by old cluster."""
        rng = self.search.rng
        order = np.argsort(
            rng.permutation(cluster.max(initial=0) + 1)[cluster] + rng.random(graph.n)
        )
        return cover.first_fit(graph, order, self.weights[groups], self.caps)

    def _counts(self, cluster: Ints) -> Ints:
        return np.bincount(
            self.part[np.unique(cluster, return_index=True)[1]], minlength=self.members.n
        )

    def _adopt(self, cluster: Ints) -> None:
        """Take another cover in the parts where it is no worse."""
        better = (self._counts(cluster) <= self._counts(self.cluster))[self.part]
        merged = np.where(better, cluster.astype(np.int64) + self.groups.n, self.cluster)
        self.cluster = ints(np.unique(merged, return_inverse=True)[1])

    def _raise_bounds(self, apart: Ints) -> None:
        """Take in nodes of which no two may share a cluster; -1 is none."""
        apart = apart[apart >= 0]
        bounds = np.bincount(self.part[apart], minlength=len(self.bounds))
        raised = (bounds > self.bounds)[self.part]
        self.forcing[raised] = False
        self.forcing[apart[raised[apart]]] = True
        self.bounds = np.maximum(self.bounds, bounds)

    def _open(self) -> Ints:
        return np.flatnonzero(self._counts(self.cluster) > self.bounds)

    def suits(self) -> bool:
        """False where the general search does better: a few large clusters, or other rules."""
        unmet = len(self.checked) and not len(self.ruled.groups)
        if unmet or any(
            load.low > 0 or load.weights.min() < 0 for load in self.problem.forms.loads
        ):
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
        graph = self.graph.subgraph(nodes)
        size = len(graph.neighbours) + 20 * graph.n
        steps = int(level * min(20 * size, 5e6))
        self._raise_bounds(nodes[cover.independent_set(graph, steps, int(rng.integers(2**31)))])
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
        parts = [
            self._part(
                self.nodes[own], self.graph.subgraph(own), self.cluster[own], self.bounds[part]
            )
            for part, own in zip(open_, nodes, strict=True)
        ]
        seeds, deciding = self.search.rng.integers(2**31, size=len(parts) + 1), self.search.deciding
        jobs = [
            partial(part.narrowed, deciding, level, seed)
            for part, seed in zip([self.ruled, *parts], seeds, strict=True)
        ]
        ruled, *outcomes = parallel.run_all(jobs, self.search.n_jobs)
        self.ruled, cluster = ruled or self.ruled, self.cluster.copy()
        for part, own, outcome in zip(open_, nodes, outcomes, strict=True):
            if outcome:
                cluster[own] = self.graph.n + own[outcome.labels]
                if outcome.bound > self.bounds[part]:
                    self.bounds[part], self.forcing[own] = outcome.bound, False
                    self.forcing[own if outcome.witness is None else own[outcome.witness]] = True
        self._adopt(cluster)

    def report(self) -> None:
        """Pass on the labels and the bound."""
        forcing = self.nodes[self.forcing]
        whole = len(self.caps) or len(self.ruled.groups)
        witness = None if whole else partial(self.groups.rows, forcing)
        self.best.prove(int(self.bounds.sum()) + self.ruled.bound, witness)
        colours = np.zeros(self.groups.n, np.int32)
        colours[self.nodes] = self.cluster
        for node, dominant in self.dominated[::-1].tolist():
            colours[node] = colours[dominant]
        self._offer(colours)

    def _offer(self, colours: Ints) -> None:
        """Offer a cover. If other rules object, try it with the points at fault on their own."""
        colours, rules, of = colours.copy(), self.base.rules, self.groups.of
        colours[self.ruled.groups] = self.groups.n + self.ruled.labels
        for _ in range(3):
            colours = ints(np.unique(colours, return_inverse=True)[1])
            if colours.max() + 1 >= self.best.value:
                return
            split_until(colours, rules.counts[0], np.arange(len(colours)))
            doubtful = rules.checked if self.problem.forms.pairwise else rules
            if (faulty := doubtful.broken(colours[of])) is None:
                return self.best.offer(colours[of], int(colours.max()) + 1)
            blamed = np.unique(of[faulty])
            colours[blamed] = colours.max() + 1 + np.arange(len(blamed))


class _Part(NamedTuple):
    """A few groups with their own rules, cover and bound. `mates` may share a cluster."""

    groups: Ints
    mates: Graph
    rules: Rules
    labels: Ints
    bound: int
    witness: Ints | None = None

    def narrowed(self, deciding: Deciding, level: float, seed: int) -> "_Part":
        """The part after one round of the engine."""
        n = len(self.groups)
        if not n or self.labels.max() < self.bound:
            return self
        apart = ~np.eye(n, dtype=np.bool_)
        apart[self.mates.around(np.arange(n))] = False
        data, best = Data(n), Incumbent.at(Count(), self.labels, bound=int(self.bound))
        query = Query(self.rules + Apart(pairs(np.argwhere(np.triu(apart)))), InertiaCost(data))
        with Search(data, n, deciding, seed) as search, clock.share(1):
            narrow(search, search, Count(), best, query, level)
        labels = ints(np.unique(best.labels, return_inverse=True)[1])
        witness = best.witness() if best.witness else None
        return self._replace(labels=labels, bound=int(best.bound), witness=witness)
