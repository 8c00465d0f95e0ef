"""The links so far, as groups that are known to be together and apart."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from satclust.graph.cliques import large_clique
from satclust.graph.sparse import Graph, components, locate
from satclust.native import Ints, ints, pairs
from satclust.rules.forms import Forms


@dataclass(frozen=True)
class Answers:
    """Only the rows that some link or membership names are in a group.

    Attributes
    ----------
    rows, group
        Those rows, in rising order, and the group of each.
    apart
        The groups that must be apart.
    pins, bans
        Pairs of a group and a cluster that it must be in, and that it must not.
    """

    rows: Ints
    group: Ints
    apart: Graph
    pins: Ints
    bans: Ints

    @classmethod
    def of(cls, facts: Forms, most: int) -> "Answers":
        """Given a clique of `most` groups, a group apart from all but one is merged with that."""
        named = facts.joins.ravel(), facts.splits.ravel(), facts.pins[:, 0], facts.bans[:, 0]
        rows = ints(np.unique(np.concatenate(named)))
        group = components(len(rows), pairs(np.searchsorted(rows, facts.joins)))
        while True:
            edges = pairs(group[np.searchsorted(rows, facts.splits)])
            apart = Graph.from_edges(int(group.max(initial=-1)) + 1, edges)
            clique = large_clique(apart, most, 100_000)[:most] if apart.n > most else ints([])
            at, others = apart.around(clique)
            forced = np.flatnonzero(np.bincount(others, minlength=apart.n) == most - 1)
            if len(clique) < most or len(forced) == most:
                break
            left = most * (most - 1) // 2 - np.bincount(others, at, apart.n)[forced].astype(int)
            group = components(apart.n, pairs(np.column_stack([forced, clique[left]])))[group]
        pins, bans = (
            np.column_stack([group[np.searchsorted(rows, each[:, 0])], each[:, 1]])
            for each in (facts.pins, facts.bans)
        )
        return cls(rows, group, apart, pins, bans)

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.group)

    def apart_from(self, group: int) -> Ints:
        return self.apart.neighbours[self.apart.start[group] : self.apart.start[group + 1]]

    def settle(self, a: int, b: int) -> bool:
        """Whether the groups show directly that two rows are together, or that they are apart."""
        places = locate(self.rows, ints([a, b]))
        if a == b or places.min() < 0:
            return a == b
        first, second = self.group[places]
        return first == second or second in self.apart_from(first)
