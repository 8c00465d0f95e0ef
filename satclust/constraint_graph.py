"""The constraint graph of Davidson, Ravi and Ester (2007), and the links that a model entails."""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import combinations, product
from typing import Any

import numpy as np

from satclust.constraints.links import CannotLink, MustLink
from satclust.constraints.statement import Statement
from satclust.diagnose.entailment import LinkEntailment
from satclust.errors import InputError
from satclust.modelling.constraint import Constraint
from satclust.rules.links import links_among

Component = tuple[Hashable, ...]


class ConstraintGraph:
    """Must-link components as nodes, and cannot-links as edges. Get one from `Model.graph`.

    The graph holds the hard links alone, and a point under no must-link is a node of its own.
    `consistent`, `entailed` and `entailed_links` speak of the whole model. They are NP-hard, and
    raise `TimeoutError` if one question about a pair takes longer than `time_limit`.
    """

    def __init__(self, statement: Statement, time_limit: float | None = 60) -> None:
        import networkx as nx  # slow to import

        self._statement, self._data, self._k = statement, statement.data, statement.n_labels
        self._entailment = LinkEntailment(statement, time_limit)
        self._links = links_among(statement.rules)
        forms, n = self._links.lower(1), self._data.n
        # A node is the first row of its component.
        self._node = np.arange(n)
        self._rows = {row: [row] for row in range(n)}
        for component in nx.connected_components(nx.Graph(forms.joins.tolist())):
            first, *others = rows = sorted(component)
            self._node[rows], self._rows[first] = first, rows
            for row in others:
                del self._rows[row]
        self._graph = nx.Graph(self._node[forms.splits].tolist())
        self._clashes = forms.splits[
            self._node[forms.splits[:, 0]] == self._node[forms.splits[:, 1]]
        ]
        self._graph.remove_edges_from(list(nx.selfloop_edges(self._graph)))

    def _points(self, node: int) -> Component:
        return tuple(map(self._data.name, self._rows[node]))

    @property
    def components(self) -> list[Component]:
        """The points of each node."""
        return list(map(self._points, self._rows))

    @property
    def consistent(self) -> bool:
        """Whether the model has any valid labels."""
        return self._entailment.labels is not None

    @property
    def max_degree(self) -> int:
        """The most components that any one is cannot-linked to."""
        return max((degree for _, degree in self._graph.degree), default=0)

    @cached_property
    def inductiveness(self) -> int:
        """The least q such that, in some order, each node has at most q later neighbours."""
        import networkx as nx

        return max(nx.core_number(self._graph).values(), default=0)

    @property
    def ordering(self) -> list[Component]:
        """The nodes in an order that shows the inductiveness."""
        from networkx.algorithms.coloring import strategy_smallest_last

        linked = reversed(strategy_smallest_last(self._graph, {})) if self._graph else ()
        free = (node for node in self._rows if node not in self._graph)
        return [self._points(node) for node in (*free, *linked)]

    def colouring(self) -> np.ndarray:
        """Labels by row that obey the links, with at most `inductiveness + 1` clusters."""
        import networkx as nx

        if len(self._clashes):
            a, b = self._clashes[0].tolist()
            first, second = self._data.name(a), self._data.name(b)
            raise InputError(f"{first!r} and {second!r} are both must-linked and cannot-linked")
        colours = nx.greedy_color(self._graph, "smallest_last")
        return np.array([colours.get(node, 0) for node in self._node.tolist()])

    def linked(self, a: Hashable, b: Hashable) -> MustLink | CannotLink | None:
        """The link between two points that follows from the other links by transitivity, if any."""
        first, second = self._node[self._data.rows([a, b])].tolist()
        if first == second:
            return MustLink(a, b)
        return CannotLink(a, b) if self._graph.has_edge(first, second) else None

    def entailed(self, a: Hashable, b: Hashable) -> MustLink | CannotLink | None:
        """The link between two points that every valid labelling of the model obeys, if any."""
        if (link := self.linked(a, b)) is not None:
            return link
        together = self._entailment.always(self._data.row(a), self._data.row(b))
        return None if together is None else (MustLink if together else CannotLink)(a, b)

    def entailed_links(self) -> Iterator[MustLink | CannotLink]:
        """Every link that `entailed` finds, the given ones included."""
        for node in self._rows:
            yield from (MustLink(a, b) for a, b in combinations(self._points(node), 2))
        for a, b, together in self._entailment.among(self._node, self._graph.has_edge):
            kind = MustLink if together else CannotLink
            yield from (kind(*ends) for ends in product(self._points(a), self._points(b)))

    def easy_because(self, constraint: Constraint | None = None) -> str | None:
        """The sufficient condition under which the links, with a new one, are easy to satisfy.

        One of "pure points" (an end of the new link is under no other link), "must-links only",
        "degree below k" and "inductiveness below k"; or None if none holds.
        """
        if constraint is not None:
            new = self._statement.encoded([constraint])
            if new.preferred or len(links_among(new.rules())) < len(new.rules()):
                return None
            after = ConstraintGraph(
                self._statement.of_only([*self._statement.constraints, constraint])
            )
            ends = new.rules().rows
            pure = len(ends) == 2 and not np.isin(ends, self._links.rows).all()
            return (
                "pure points" if pure and after._possible and self._k > 1 else after.easy_because()
            )
        conditions = {
            "must-links only": not self._graph.number_of_edges(),
            "degree below k": self.max_degree < self._k,
            "inductiveness below k": self.inductiveness < self._k,
        }
        return next((name for name, met in conditions.items() if met and self._possible), None)

    @property
    def _possible(self) -> bool:
        return not len(self._clashes) and len(self._rows) >= self._statement.counts[0]

    def to_networkx(self) -> Any:
        """The graph itself, which can be written as GraphML or GEXF.

        A node is named after its first point. It has a `size`, and its `points` as a JSON list.
        """
        import networkx as nx

        graph = nx.Graph()
        for points in self.components:
            listed = json.dumps(points, ensure_ascii=False, default=str)
            graph.add_node(points[0], size=len(points), points=listed)
        for ends in [*self._graph.edges, *self._node[self._clashes].tolist()]:
            graph.add_edge(*map(self._data.name, ends))
        return graph
