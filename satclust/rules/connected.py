"""Each cluster is connected in a graph, through its own members."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from satclust.effort import Effort
from satclust.errors import first_true
from satclust.graph.pieces import pieces, strays
from satclust.graph.sparse import Graph, components
from satclust.native import Ints, ints, pairs
from satclust.rules.base import Negation, Rule, Rules, any_rows
from satclust.rules.formula import Formula
from satclust.rules.frame import LeftOut
from satclust.rules.links import Apart, Assigned, Together


class Connectivity(Rule):
    """The rule behind `Connected`, where `spare` points may be outliers.

    It makes no lazy cuts: there are too many ways to be in two pieces, even on a small grid.
    """

    anonymous = True

    def __init__(self, graph: Graph, spare: int, listed: Callable[[Ints], str]) -> None:
        self.graph, self.edges, self.spare = graph, pairs(graph.edges()), spare
        self.adjacency = (graph,)
        self._island = components(graph.n, self.edges)
        sizes = np.bincount(self._island)
        smallest = np.argsort(sizes, kind="stable")[:-1]
        self._dropped = smallest[np.cumsum(sizes[smallest]) <= spare]
        self.counts = len(sizes) - len(self._dropped), Rule.counts[1]
        if self.counts[0] > 1:
            cut_off = listed(np.flatnonzero(self._island != sizes.argmax()))
            self.why_counts = (
                f"The graph falls into {len(sizes):,} parts, which take at least "
                f"{self.counts[0]:,} clusters. Cut off from the largest: {cut_off}."
            )

    def broken(self, labels: Ints) -> Ints | None:
        return any_rows(strays(pieces(self.edges, labels), labels))

    def parameters(self) -> tuple[Any, ...]:
        return (self.edges,)

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        """A colour has one root. Each other member has a neighbour in it with a lower number."""
        n, cnf, bits = self.graph.n, formula.cnf, (self.graph.n - 1).bit_length()
        rows, parents = self.graph.around(np.arange(n))
        cnf.make_room(len(rows) * (3 * bits + formula.k))
        nodes, root = formula.nodes(np.arange(n)), cnf.new_variables(n)
        for members in formula.member[nodes].T:
            both = cnf.new_variables(n)
            formula.either(-root, -members, both)
            formula.count_at_most(both, 1)
        number = cnf.new_variables(n * bits).reshape(n, bits)
        follows = lower = formula.links(nodes[np.column_stack([rows, parents])], rows >= 0)
        for own, theirs in zip(number[rows].T, number[parents].T, strict=True):
            later = cnf.new_variables(len(rows))  # the lesser bits decide it
            formula.either(-lower, own, -theirs)
            formula.either(-lower, own, later)
            formula.either(-lower, -theirs, later)
            lower = later
        formula.either(-lower)
        formula.narrow = False
        for row, ways in enumerate(np.split(follows, self.graph.start[1:-1])):
            clause = [root[row], *ways]
            if out := formula.out[nodes[row]]:
                clause.append(out)
            formula.add(ints([clause]), unless)

    def negation(self) -> Rule:
        return _InPieces(self)

    def tightened(self, labels: Ints) -> Rules:
        """Nothing moves. Only annealing knows which single moves do no harm."""
        rows = np.flatnonzero(labels >= 0)
        pins = Assigned(pairs(np.column_stack([rows, labels[rows]])))
        return Rules(pins, LeftOut(np.flatnonzero(labels < 0))) if self.spare else Rules(pins)

    def solve_alone(self, least: int, most: int, effort: Effort) -> Rules | None:
        """Suggest that the smallest islands are the outliers."""
        out = np.flatnonzero(np.isin(self._island, self._dropped))
        return Rules(LeftOut(out)) if len(out) else None


class _InPieces(Negation):
    """Some members of one cluster, but not all, have no neighbour in it but each other."""

    rule: Connectivity

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        graph, cnf = self.rule.graph, formula.cnf
        member = formula.member[formula.nodes(np.arange(graph.n))]
        chosen = cnf.new_variables(formula.k)
        cnf.make_room(member.size * 3)
        piece, rest = cnf.new_variables(2 * graph.n).reshape(2, -1)
        for side in piece, rest:
            formula.either(-side[:, None], -chosen, member)
            formula.add(side[None], unless)
        formula.either(-member, -chosen, piece[:, None], rest[:, None])
        formula.either(-piece, -rest)
        rows, others = graph.around(np.arange(graph.n))
        formula.either(-piece[rows], -rest[others])
        formula.add(chosen[None], unless)

    def solve_alone(self, least: int, most: int, effort: Effort) -> Rules | None:
        """Suggest that the point with the fewest neighbours joins another, and none of those."""
        graph = self.rule.graph
        near = graph.around(ints([row := int(graph.degrees.argmin())]))[1]
        second = np.append(graph.around(near)[1], np.arange(graph.n))
        if (at := first_true(~np.isin(second, [row, *near]))) is not None:
            other = second[at]
            return Together(pairs([row, other])) + Apart(pairs([(row, each) for each in near]))
        return None

    def tightened(self, labels: Ints) -> Rules | None:
        """The smallest stray piece stays together, cut off, and with some other member."""
        piece = pieces(self.rule.edges, labels)
        lost = strays(piece, labels)
        row = lost[np.bincount(piece)[piece[lost]].argmin()]
        inside = np.flatnonzero(piece == piece[row])
        other = np.flatnonzero((labels == labels[row]) & (piece != piece[row]))[0]
        around = np.setdiff1d(self.rule.graph.around(inside)[1], inside)
        joins, splits = ([(row, each) for each in rows] for rows in ([*inside, other], around))
        return Together(pairs(joins)) + Apart(pairs(splits))
