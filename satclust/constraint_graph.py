"""The constraint graph of Davidson, Ravi and Ester (2007), for people to inspect."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations, product
from typing import TYPE_CHECKING

import numpy as np

from satclust.constraints.base import Constraint
from satclust.constraints.encoder import compile_rules
from satclust.constraints.links import CannotLink, MustLink
from satclust.constraints.rules import Rules
from satclust.data.points import Data
from satclust.engine.problem import Problem
from satclust.errors import InputError
from satclust.graph.colouring import Board, colour_in_order
from satclust.graph.sparse import inductive_order
from satclust.native import ints

if TYPE_CHECKING:
    import networkx

Component = tuple[Hashable, ...]


class ConstraintGraph:
    """Must-link components as nodes, and cannot-links as edges. Get one from `Model.graph`.

    Only hard links count. A point under no must-link is a component of its own.
    """

    def __init__(self, data: Data, constraints: Sequence[Constraint], n_clusters: int) -> None:
        self._data, self._constraints, self._k = data, tuple(constraints), n_clusters
        rules = compile_rules(constraints, data, min(n_clusters, 2))
        self._problem = Problem(data, Rules(must=rules.must, cannot=rules.cannot), n_clusters)
        self._groups, self._graph = self._problem.groups, self._problem.graph
        self._order, self._levels = inductive_order(self._graph)

    def _points(self, group: int) -> Component:
        return tuple(map(self._data.name, self._groups.rows(ints([group])).tolist()))

    @property
    def components(self) -> list[Component]:
        """The points of each node."""
        return [self._points(group) for group in range(self._groups.n)]

    @property
    def consistent(self) -> bool:
        """False if a cannot-link lies within a component."""
        return not len(self._problem.split_within)

    @property
    def max_degree(self) -> int:
        """The most components that any one is cannot-linked to."""
        return int(self._graph.degrees.max())

    @property
    def inductiveness(self) -> int:
        """The least q such that, in some order, each node has at most q later neighbours."""
        return int(self._levels[-1])

    @property
    def ordering(self) -> list[Component]:
        """The nodes in an order that shows the inductiveness."""
        return [self._points(group) for group in self._order.tolist()]

    def colouring(self) -> np.ndarray:
        """Labels by row that obey the links, with at most `inductiveness + 1` clusters."""
        if not self.consistent:
            a, b = map(self._data.name, self._problem.split_within[0])
            raise InputError(f"{a!r} and {b!r} are both must-linked and cannot-linked")
        shape = (self._groups.n, self.inductiveness + 1)
        colours = np.full(shape[0], -1, np.int32)
        board = Board.of(self._graph, np.ones(shape, np.bool_))
        colour_in_order(board, np.zeros(shape), colours, self._order[::-1])
        return colours[self._groups.of].astype(np.int64)

    def entailed(self, a: Hashable, b: Hashable) -> MustLink | CannotLink | None:
        """The link between two points that follows from the others by transitivity, if any."""
        first, second = self._groups.of[self._data.rows([a, b])]
        if first == second:
            return MustLink(a, b)
        return CannotLink(a, b) if second in self._graph.around(ints([first]))[1] else None

    def entailed_links(self) -> Iterator[MustLink | CannotLink]:
        """Every link that `entailed` finds, the given ones included."""
        for group in np.flatnonzero(self._groups.sizes > 1).tolist():
            yield from (MustLink(a, b) for a, b in combinations(self._points(group), 2))
        for ends in self._graph.edges().tolist():
            yield from (CannotLink(a, b) for a, b in product(*map(self._points, ends)))

    def easy_because(self, constraint: Constraint | None = None) -> str | None:
        """The sufficient condition under which the links, with a new one, are easy to satisfy.

        One of "pure points" (an end of the new link is under no other link), "must-links only",
        "degree below k" and "inductiveness below k"; or None if none holds.
        """
        if constraint is not None:
            new = compile_rules([constraint], self._data, min(self._k, 2))
            links = np.concatenate([new.must, new.cannot])
            if not new.pairwise or new.widths or new.gaps:
                return None
            after = ConstraintGraph(self._data, [*self._constraints, constraint], self._k)
            pure = len(links) == 1 and not np.isin(links, self._problem.rules.mentioned()).all()
            return (
                "pure points" if pure and after.consistent and self._k > 1 else after.easy_because()
            )
        conditions = {
            "must-links only": not len(self._graph.neighbours),
            "degree below k": self.max_degree < self._k,
            "inductiveness below k": self.inductiveness < self._k,
        }
        return next((name for name, met in conditions.items() if met and self.consistent), None)

    def to_networkx(self) -> networkx.Graph:
        """The graph itself. A node is named after its first point, and lists all as `points`."""
        import networkx

        graph, components = networkx.Graph(), self.components
        graph.add_nodes_from((points[0], {"points": points}) for points in components)
        edges = [
            *self._graph.edges().tolist(),
            *self._groups.of[self._problem.split_within].tolist(),
        ]
        graph.add_edges_from((components[a][0], components[b][0]) for a, b in edges)
        return graph
