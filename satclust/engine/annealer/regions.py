"""Colourings in which each colour is in one piece, for annealing to start from."""

from functools import cached_property, reduce

import numpy as np

from satclust.engine.annealer.proposals import Neighbourhood, flood
from satclust.engine.annealer.search import OPEN
from satclust.engine.problem import Contracted
from satclust.expressions.cells import PENALTY, Cells
from satclust.graph.contiguity import Contiguity, stays_whole
from satclust.graph.groups import Groups
from satclust.graph.partition import Partition
from satclust.graph.pieces import depths, pieces, strays
from satclust.graph.sparse import Graph, components
from satclust.measures.pairs import PairCosts
from satclust.native import Bools, Floats, Ints, ints, pairs, step, totals


@step
def keep_connected(
    graph: Contiguity, cells: Cells, partition: Partition, v: int, u: int, b: int
) -> None:
    """Forbids a move that would leave a region in pieces."""
    if not stays_whole(graph, partition, v, u, b):
        cells.figures[PENALTY] = np.inf


class Regions:
    """For a problem whose rules have adjacency graphs. Of several, it uses the common edges.

    Attributes
    ----------
    graph, between
        The graph on the rows, and its edges between groups, in both directions.
    weights
        Each group's share of whatever the sizes limit most.
    """

    def __init__(self, problem: Contracted, weights: Floats) -> None:
        self.problem, self.weights, n = problem, weights, problem.data.n
        graphs, of = problem.rules.adjacency, problem.groups.of
        keys = reduce(np.intersect1d, (graph.edges() @ np.array([n, 1]) for graph in graphs))
        edges = np.column_stack(np.divmod(keys, n))
        self.edges = pairs(edges[(of[edges] >= 0).all(axis=1)])
        self.graph = Graph.from_edges(n, self.edges)
        self._nodes = Graph.from_edges(problem.groups.n, of[self.edges])
        self.between = np.column_stack(self._nodes.around(np.arange(self._nodes.n)))

    @cached_property
    def _torn(self) -> Ints:
        """The groups that are not in one piece."""
        of = self.problem.groups.of
        return of[strays(pieces(self.edges, of), of)]

    @cached_property
    def anchors(self) -> Bools:
        """The groups that keep their colours: those that are pinned, or torn."""
        groups, anchors = self.problem.groups, np.zeros(self.problem.groups.n, np.bool_)
        anchors[groups.of[self.problem.forms.pins[:, 0]]] = anchors[self._torn] = True
        return anchors

    @cached_property
    def contiguity(self) -> Contiguity:
        """Where no group is torn, each may as well be one row."""
        if len(self._torn):
            return Contiguity.on(self.graph, self.problem.groups)
        return Contiguity.on(self._nodes, Groups(self._nodes.n, pairs()))

    def borders(self, price: float) -> PairCosts:
        """A cost on the edges between clusters, which is about `price` for two adjacent groups."""
        between_groups = int(np.count_nonzero(np.diff(self.problem.groups.of[self.edges])))
        each = np.full(
            len(self.edges), price * max(len(self.between), 1) / max(2 * between_groups, 1)
        )
        return PairCosts(self.problem.data.n, self.edges, 0 * each, each)

    def _lost(self, colours: Ints, weights: Floats) -> Bools:
        """The groups with a row outside the heaviest piece of their colour."""
        groups, lost = self.problem.groups, np.zeros(len(colours), np.bool_)
        labels = groups.labels(colours)
        lost[groups.of[strays(pieces(self.edges, labels), labels, weights[groups.of])]] = True
        return lost

    def borders_first(self, colours: Ints, drawn: Ints) -> Ints:
        """Some groups, in order of their distance from another colour, as far as it is short."""
        return drawn[np.argsort(depths(self.between, colours, 9)[drawn], kind="stable")]

    def joined(self, colours: Ints, moves: Neighbourhood, rng: np.random.Generator) -> Ints | None:
        """Each colour keeps its main piece, and those spread over the rest. None if that fails."""
        found = self._joined(colours, self.anchors, moves, rng)
        if found is not None:
            # A linked group that its surroundings refuse needs a corridor from its own colour.
            stuck = (
                np.isin(np.arange(len(colours)), self.problem.linked) & (found < 0) & (colours >= 0)
            )
            if stuck.any() and not self.problem.forms.far:
                return self._joined(colours, self.anchors | stuck, moves, rng)
        return found

    def _joined(
        self, colours: Ints, anchors: Bools, moves: Neighbourhood, rng: np.random.Generator
    ) -> Ints | None:
        colours, fixed = colours.copy(), anchors | (moves.slot < 0)
        weights = 1 + self.weights / (self.weights.mean() or 1)
        if not (lost := self._lost(colours, weights)).any():
            return colours
        if (fixed & lost).any():
            ends = (anchors & np.isin(colours, colours[fixed & lost])) | (fixed & lost)
            for colour in np.unique(colours[fixed & lost]):
                ends[np.flatnonzero((colours == colour) & ~lost)[:1]] = True
            self._bridge(colours, ends, fixed | ends)
            lost = self._lost(colours, weights + 1e9 * ends + 1e3 * fixed)
        colours[lost] = OPEN
        self._settle_islands(colours, fixed, rng)
        colours = self._flooded(colours, moves)
        return None if self._lost(colours, weights).any() else colours

    def _bridge(self, colours: Ints, ends: Bools, fixed: Bools) -> None:
        """Join the `ends` of each colour by the paths that take least from others."""
        from scipy.sparse import csgraph, csr_array

        groups, (start, others), taken = self.problem.groups, self.graph, fixed.copy()
        for colour in np.unique(colours[ends & (colours >= 0)]).tolist():
            rows = groups.rows(np.flatnonzero(ends & (colours == colour)))
            length = np.where(colours == colour, 0.01, np.where(taken, np.inf, 1.0))[
                groups.of[others]
            ]
            steps = csr_array((length, others, start), shape=(self.graph.n,) * 2)
            before = csgraph.dijkstra(steps, indices=rows[0], return_predecessors=True)[1]
            while len(rows := np.unique(before[rows][before[rows] >= 0])):
                colours[groups.of[rows]], taken[groups.of[rows]] = colour, True

    def _settle_islands(self, colours: Ints, fixed: Bools, rng: np.random.Generator) -> None:
        """Move colours, or bring new ones, until each island has about its share of them."""
        island = components(self._nodes.n, pairs(self.between))
        if not island.any():
            return
        where = np.full(self.problem.k, -1)
        where[colours[colours >= 0]] = island[colours >= 0]
        weights = np.bincount(island, (self.weights + 1e-9) * (colours != -1))
        movable = ~np.isin(np.arange(self.problem.k), colours[fixed])
        for _ in range(self.problem.k):
            counts = totals(where, k=len(weights))
            burden = weights / np.maximum(counts, 1e-30)
            needy = int(burden.argmax())
            after = np.append(weights / np.maximum(counts - 1, 1e-60), 0)[where]
            after[(where < 0) & (counts[needy] > 0 or counts.sum() >= self.problem.most)] = np.inf
            after[~movable | (where == needy)] = np.inf
            seeds = np.flatnonzero((island == needy) & ~fixed & (colours != -1))
            if after.min() >= burden[needy] or not len(seeds):
                return
            colours[colours == (colour := int(after.argmin()))] = OPEN
            colours[seeds] = OPEN
            where[colour] = needy
            own = np.flatnonzero((where == needy) & movable)[: len(seeds)]
            colours[rng.choice(seeds, len(own), replace=False)] = own

    def _flooded(self, colours: Ints, moves: Neighbourhood) -> Ints:
        """What no colour can reach is left out, for annealing to find a place for."""
        partition = Partition.unplaced(self.problem.groups.sizes, self.problem.k)
        partition.colours[:], queue = colours, np.argsort(colours < 0, kind="stable")
        flood(moves, partition, queue, int(np.count_nonzero(colours >= 0)))
        return ints(np.maximum(partition.colours, -1))

    def shaken(
        self, colours: Ints, moves: Neighbourhood, rng: np.random.Generator
    ) -> tuple[Ints, Ints] | None:
        """Dissolve two colours, and grow both anew in the place of the second or of the two.

        Returns the new colours, and the groups of all the colours that this bears on.
        """
        a, b = colours[self.between].T
        fixed = np.append(colours[self.anchors | (moves.slot < 0)], -1)
        borders = np.flatnonzero((a != b) & ~np.isin(a, fixed) & ~np.isin(b, fixed))
        if not len(borders):
            return None
        first, second = a[at := rng.choice(borders)], b[at]
        if rng.random() < 0.5:
            second = rng.choice(b[borders][b[borders] != first])
        both = (colours == first) | (colours == second)
        touching = ((a == first) & (b == second)).any()
        room = np.flatnonzero(both if touching else colours == second)
        if len(room) < 2:
            return None
        # The seeds spread before any old colour can, so they get all of the room.
        new = np.full(len(colours), -1, np.int32)
        new[room] = OPEN
        new[rng.choice(room, 2, replace=False)] = first, second
        new = self._flooded(new, moves)
        new = self._flooded(np.where(both, np.where(new < 0, OPEN, new), colours), moves)
        near = np.isin(colours, b[(a == first) | (a == second)]) | both
        return new, np.flatnonzero(near & (moves.slot >= 0))
