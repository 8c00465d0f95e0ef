"""Costs of pairs under the links alone: correlation clustering, part by part."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from satclust import clock, parallel
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.graph.signed import cutting, small
from satclust.graph.signed.cycles import pack_cycles
from satclust.graph.signed.graph import SignedGraph
from satclust.graph.sparse import Graph
from satclust.measures.pairs import PairCosts
from satclust.methods.relaxation import Relaxation
from satclust.native import Ints, ints, pairs
from satclust.rules.values import NoRepeats
from satclust.tolerance import ROUNDING, nearly, net

_STEPS = 300_000  # of the exact search on one small part, at level 1
_WORK = 3e8  # nanoseconds of linear programming in a slice, for all parts together
_QUICK, _PER_PART = 150, 5e7  # nodes in a part that is usually settled in so many nanoseconds
_DENSE = 40  # edges at a node
_NARROW_GAP = 0.08  # the relative gap below which the programmes get most of the time
_EXACT = 2**46  # whole weights of a part, up to which its searches round nothing
_CHUNK = 20_000  # small parts in one job


class SignedRelaxation(Relaxation):
    """Nodes that no chain of attraction joins never gain by sharing a cluster, so parts add up.

    With outliers there is no bound but that of each pair on its own. It proves the linkage of
    100,000 records in 1 s, where the general methods end 1.5% above it after 6 s.
    """

    quick = (
        "SignedParts",
        "A sum over pairs falls into parts, of which small ones are solved exactly.",
    )
    slow = "BranchAndCut", "Cycle inequalities bound the larger parts of a sum over pairs."

    def __init__(self, search: Search, base: Query, cost: PairCosts) -> None:
        self.search, self.cost, self.rules = search, cost, base.rules
        least = np.minimum(cost.joined, cost.parted)
        self.bound = net(np.minimum(least, cost.absent) if search.data.outliers else least)
        self._programmes: dict[int, cutting.BranchAndCut] = {}
        self._started = False
        self._gap_before_slice = 0.0  # a slice that halves the gap is followed by another

    def _start(self) -> None:
        problem = self.search.problem(self.rules.fast, self.search.most)
        cost, self.groups = self.cost, problem.groups
        groups, splits, values = self.groups, problem.graph.edges(), [pairs()]
        for at, rule in enumerate(x for x in self.rules.checked if isinstance(x, NoRepeats)):
            rows = np.flatnonzero((rule.codes >= 0) & (groups.of >= 0))
            values.append(np.column_stack([groups.of[rows], rule.codes[rows] + at * cost.n]))
        ends = np.concatenate([groups.of[cost.ends], splits])
        weights = np.append(cost.attraction, np.full(len(splits), -np.inf))
        kept = (ends >= 0).all(axis=1)
        arrays = groups.sizes, ends[kept], weights[kept], cost.any_pair, np.concatenate(values)
        self.graph = SignedGraph.of(*arrays)
        self.part = self.graph.pieces()
        self.members = Graph.by_key(self.part, int(self.part.max()) + 1)
        self.colours = self.graph.merged(np.arange(groups.n))
        self.values = self.graph.disagreement(self.colours, self.part)
        self._terms = self.graph.magnitudes(self.part)
        self.bounds, self._started = np.zeros(self.members.n), True

    def _open(self, most: float = np.inf) -> Ints:
        """The parts of up to so many nodes that have a gap, smallest first."""
        sizes = self.members.degrees
        parts = np.flatnonzero((self.bounds < nearly(self.values)) & (sizes <= most))
        return ints(parts[np.argsort(sizes[parts], kind="stable")])

    def _adopt(self, colours: Ints) -> bool:
        """Take other colours in the parts where they are better."""
        colours = self.graph.merged(self.graph.pieces(colours))
        values = self.graph.disagreement(colours, self.part)
        better = values < (self.values + nearly(self.values)) / 2
        mixed = np.where(better[self.part], colours + self.groups.n, self.colours)
        self.colours = ints(np.unique(mixed, return_inverse=True)[1])
        self.values = np.where(better, values, self.values)
        return bool(better.any())

    def _report(self, changed: bool) -> Ints | None:
        labels = self.groups.labels(ints(np.unique(self.colours, return_inverse=True)[1]))
        if not self.search.data.outliers:
            self.bound = max(self.bound, self.cost.value(labels) - self._gap())
        return labels if changed else None

    def _gap(self) -> float:
        """How much less than `colours` the optimum may cost, allowing for rounding."""
        if self.cost.whole and self._terms.max() < _EXACT:
            return float((self.values - np.ceil(self.bounds - 1e-7)).clip(min=0).sum())
        gaps = (self.values - nearly(self.bounds)).clip(min=0) + 10 * ROUNDING * self._terms
        gap = float(gaps[(self.values > 0) | (self.graph.unlisted > 0)].sum())
        return np.floor(gap) if self.cost.whole else gap

    @property
    def closed(self) -> bool:
        """Whether the last guess is proved best under the links alone."""
        return self._started and not self.search.data.outliers and not len(self._open())

    def settled(self, labels: Ints) -> Ints:
        if not self._started or self.search.data.outliers:
            return ints([])
        if self.cost.value(labels) > self.cost.value(self.groups.labels(self.colours)) * (1 + 1e-9):
            return ints([])  # other rules stand in the way
        return self.groups.rows(np.flatnonzero(~np.isin(self.part, self._open())))

    def advance(self, level: float, labels: Ints) -> Iterator[Ints | None]:
        if first := not self._started:
            self._start()
            yield self._report(True)
        changed = self._learn(labels)
        changed |= self._solve_small(level)
        if changed or first:
            self._pack()
        yield self._report(changed)
        if first and len(sparse := self._open(_QUICK)) > 1:  # quicker than annealing them all
            yield self._report(self._cut(sparse, _PER_PART * len(sparse)))

    def tighten(self, level: float, labels: Ints) -> Iterator[Ints | None]:
        if self._learn(labels):
            self._pack()
            yield self._report(False)
        for turn in range(int(2 * level)):  # in slices, so that the bound is seen to rise
            parts = self._open(cutting.LARGEST)[: int(_WORK / _PER_PART)]
            value = self.values[parts].sum()
            gap = value - self.bounds[parts].sum()
            promising = gap < max(_NARROW_GAP * value, self._gap_before_slice / 2)
            if len(parts) and (promising or turn < (1 if level < 2 else level // 20)):
                self._gap_before_slice = gap
                yield self._report(self._cut(parts, _WORK))

    def _learn(self, labels: Ints) -> bool:
        colours = labels[self.groups.first]
        alone = colours.max() + 1 + np.arange(len(colours))
        return self._adopt(np.where(colours < 0, alone, colours))

    def _pack(self) -> None:
        edges, sizes = np.bincount(self.part, np.diff(self.graph.start)), self.members.degrees
        slow = (edges > _DENSE * sizes) & (sizes <= cutting.LARGEST)  # and cuts do better there
        packed = pack_cycles(
            self.graph, self.colours, np.isin(self.part, self._open()) & ~slow[self.part]
        )
        self.bounds = np.maximum(self.bounds, np.bincount(self.part, packed * (1 - 1e-12)))

    def _solve_small(self, level: float) -> bool:
        parts, colours = self._open(small.LARGEST), self.colours + self.groups.n
        steps = int(
            level
            * _STEPS
            * min(1, 20_000 / (1 + np.count_nonzero(self.members.degrees[parts] > 15)))
        )
        chunks = np.array_split(parts, 1 + len(parts) // _CHUNK) if len(parts) else []
        jobs = [
            partial(small.solve_small, self.graph, self.members, each, self.colours, steps)
            for each in chunks
        ]
        for chunk, found in zip(chunks, parallel.run_all(jobs, self.search.n_jobs), strict=True):
            if found:
                nodes, leaders, bounds = found
                colours[nodes] = leaders
                self.bounds[chunk] = np.maximum(self.bounds[chunk], bounds)
        return bool(chunks) and self._adopt(colours)

    def _cut(self, parts: Ints, work: float) -> bool:
        """Share the work among some open parts. What is done by the deadline counts."""

        def advance(part: int) -> None:
            if part not in self._programmes:
                own = self.members.around(ints([part]))[1]
                known = self.colours[own], self.values[part]
                self._programmes[part] = cutting.BranchAndCut(self.graph, own, *known)
            self._programmes[part].advance(work / len(parts), self.values[part])

        self._programmes = {p: self._programmes[p] for p in parts.tolist() if p in self._programmes}
        with clock.share(0.8):
            parallel.run_all(
                [partial(advance, p) for p in parts.tolist()], self.search.n_jobs, shared=True
            )
        colours = self.colours + self.groups.n
        for part, programme in self._programmes.items():
            self.bounds[part] = max(self.bounds[part], programme.bound)
            if len(programme.colours) and programme.value < self.values[part]:
                own = self.members.around(ints([part]))[1]
                colours[own] = own[programme.colours]
        return bool((colours < self.groups.n).any()) and self._adopt(colours)
