"""Which pairs of points are together in every valid labelling, or apart in every one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

import numpy as np

from satclust import clock
from satclust.constraints.statement import Statement
from satclust.costs.moves import Moves
from satclust.engine.search import Search
from satclust.engine.workspace import Deciding
from satclust.errors import InputError
from satclust.native import Bools, Ints, pairs
from satclust.rules.links import Apart, Together


class LinkEntailment:
    """Answers by looking for valid labels that say otherwise."""

    def __init__(self, statement: Statement, time_limit: float | None) -> None:
        self.statement, self.time_limit = statement, time_limit

    @cached_property
    def _search(self) -> Search:
        return Search(self.statement.data, self.statement.n_labels, Deciding(), 0)

    @contextmanager
    def _in_time(self) -> Iterator[Search]:
        try:
            with clock.limit(self.time_limit), self._search as search:
                yield search
        except clock.OutOfTime:
            raise TimeoutError(f"no answer within time_limit={self.time_limit}") from None

    @cached_property
    def labels(self) -> Ints | None:
        """Some valid labels, or None if the model is impossible."""
        with self._in_time() as search:
            return search.ask(self.statement.query).labels

    def _known(self) -> Ints:
        if self.labels is None:
            raise InputError("the model is impossible, so it entails anything; solve() says why")
        return self.labels

    def _otherwise(self, a: int, b: int) -> Ints | None:
        """Valid labels that differ from ours about a pair, and little else."""
        known, statement = self._known(), self.statement
        opposite = (Apart if _with(known, a, b) else Together)(pairs([a, b]))
        near = replace(statement.query, cost=Moves(statement.data, known), colours=known.max() + 2)
        with self._in_time() as search:
            return search.ask(near + opposite).labels

    def always(self, a: int, b: int) -> bool | None:
        """True if two rows are always together, False if always apart, and otherwise None."""
        known = self._known()
        return bool(_with(known, a, b)) if self._otherwise(a, b) is None else None

    def among(
        self, node: Ints, parted: Callable[[int, int], bool]
    ) -> Iterator[tuple[int, int, bool]]:
        """`always` for every pair of nodes where it is not None.

        `node[row]` is a row that it must be with, and `parted` tells nodes that must be apart.
        One labelling settles many pairs, so each node first tries every other cluster.
        """
        known, rules, node = self._known(), self.statement.rules, node.copy()
        firsts, used = np.unique(node), np.unique(known[known >= 0])
        spare = np.setdiff1d(np.arange(min(len(used) + 1, self.statement.n_labels)), used)[:1]
        proved: set[tuple[int, int]] = set()
        for at, a in enumerate(firsts.tolist()):
            later = firsts[at + 1 :]
            for cluster in (*used, *spare):
                if len(later) and rules.hold(moved := np.where(node == node[a], cluster, known)):
                    later = _unsettled(known, moved, a, later)
            while len(later):
                b, later = int(later[0]), later[1:]
                key = (min(node[a], node[b]), max(node[a], node[b]))
                settled = key[0] == key[1] or key in proved or parted(a, b)
                if not settled and (other := self._otherwise(a, b)) is not None:
                    later = _unsettled(known, other, a, later)
                    continue
                proved.add(key)
                if together := bool(_with(known, a, b)):
                    node[node == key[1]] = key[0]
                yield a, b, together


def _unsettled(known: Ints, other: Ints, a: int, rows: Ints) -> Ints:
    """Those of `rows` that two labellings both put with `a`, or both apart from it."""
    return rows[_with(known, a, rows) == _with(other, a, rows)]


def _with(labels: Ints, a: int, rows: Ints | int) -> Bools:
    return (labels[rows] == labels[a]) & (labels[a] >= 0)
