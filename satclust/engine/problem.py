"""Rules with the must-linked points merged into groups, which are what the engine colours."""

from __future__ import annotations

import copy
from functools import cached_property
from itertools import product

import numpy as np

from satclust.data.points import Data
from satclust.errors import TooLargeError
from satclust.expressions.node import Shape
from satclust.graph.groups import Groups
from satclust.graph.sparse import Graph, locate
from satclust.native import Bools, Ints, ints, pairs
from satclust.rules.base import Refuted, Rules
from satclust.rules.forms import Forms

MAX_CELLS = 200_000_000  # groups times clusters in one table


class Contracted:
    """Give each group one of `k` colours, using from `least` to `most` of them.

    Attributes
    ----------
    forms
        The rules as arrays.
    graph
        The splits between groups.
    split_within
        Split rows that share a group. One such pair makes the problem infeasible.
    linked
        The groups that are split from another, or barred from some colour.
    spare
        How many rows may yet be left out, with the colour -1. It is 0 once they are chosen.
    """

    def __init__(
        self,
        data: Data,
        rules: Rules,
        k: int,
        earlier: Contracted | None = None,
        joins: Ints | None = None,
    ) -> None:
        """What does not differ from an `earlier` problem is shared. `joins` replace the rules'."""
        forms = rules.lower(k) if joins is None else rules.lower(k)._replace(joins=joins)
        self.data, self.rules, self.k, self.forms = data, rules, k, forms
        self.least, self.most = rules.counts[0], min(rules.counts[1], k)
        out = self.forms.left_out[0] if self.forms.left_out else ints([])
        self.spare = 0 if self.forms.left_out else data.outliers
        if len(out) and np.isin(self._placed_rows(), out).any():
            raise Refuted()
        same = earlier is not None and _same(earlier.forms.joins, self.forms.joins)
        same = same and earlier is not None and _same(earlier.groups.out, out)
        self.groups: Groups = (
            earlier.groups if earlier and same else Groups(data.n, self.forms.joins, out)
        )
        if earlier and same and _same(earlier.forms.splits, self.forms.splits):
            self.graph: Graph = earlier.graph
            self.split_within: Ints = earlier.split_within
        else:
            splits, ends = self.forms.splits, self.groups.of.take(self.forms.splits)
            if len(out):
                splits, ends = splits[kept := (ends >= 0).all(axis=1)], ends[kept]
            self.split_within = splits[np.flatnonzero(ends[:, 0] == ends[:, 1])]
            self.graph = Graph.from_edges(self.groups.n, ends)
        self._restricted, self._domains = self._find_domains()
        split = np.flatnonzero(self.graph.degrees) if len(self.graph.neighbours) else ints([])
        self.linked = ints(np.union1d(split, self._restricted) if len(self._restricted) else split)

    @property
    def shape(self) -> Shape:
        return Shape(self.data.n, self.least, self.most, self.spare)

    def _placed_rows(self) -> Ints:
        return np.append(self.forms.joins, self.forms.pins[:, 0])

    @cached_property
    def optional(self) -> Bools:
        """The groups that may be left out. Each is a single row."""
        optional = np.full(self.groups.n, self.spare > 0)
        optional[self.groups.of[self._placed_rows()]] = False
        return optional

    def _find_domains(self) -> tuple[Ints, Bools]:
        pins, bans, of = self.forms.pins, self.forms.bans, self.groups.of
        bans = bans[of[bans[:, 0]] >= 0] if len(self.groups.out) else bans
        if self.spare:  # a row that is apart from itself can only be left out
            loners = product(self.split_within[:, 0].tolist(), range(self.k))
            bans = np.concatenate([bans, pairs(list(loners))])
        restricted, at = np.unique(of[np.append(pins[:, 0], bans[:, 0])], return_inverse=True)
        self.require_table(len(restricted))
        pinned, banned = at[: len(pins)], at[len(pins) :]
        votes = np.zeros((len(restricted), self.k + 1), np.int32)  # the last column is "beyond k"
        np.add.at(votes, (pinned, np.minimum(pins[:, 1], self.k)), 1)
        domains = votes == votes.sum(axis=1, keepdims=True)
        domains[banned, np.minimum(bans[:, 1], self.k)] = False
        return restricted, domains[:, : self.k]

    def require_table(self, rows: int) -> None:
        """Refuse a table of that many groups by all the colours, if it would be too large."""
        if rows * self.k > MAX_CELLS:
            raise TooLargeError(
                f"{rows:,} constrained points times {self.k:,} clusters "
                f"is past the limit of {MAX_CELLS:,}"
            )

    def allowed(self, groups: Ints) -> Bools:
        """The colours that pins and bans leave to each of some groups."""
        self.require_table(len(groups))
        allowed = np.ones((len(groups), self.k), np.bool_)
        if len(self._restricted):
            at = locate(self._restricted, groups)
            allowed[at >= 0] = self._domains[at[at >= 0]]
        return allowed

    def choices(self, groups: Ints | None = None) -> int:
        """How many pairs of a group and a colour the pins and bans leave, by default of all."""
        domains = (
            self._domains if groups is None else self._domains[np.isin(self._restricted, groups)]
        )
        return (self.groups.n if groups is None else len(groups)) * self.k - int((~domains).sum())

    def limited(self, more: Forms) -> Contracted:
        """The same groups, under the distance and size limits of some more forms as well."""
        if not more.far and not more.loads:
            return self
        other = copy.copy(self)
        other.forms = Forms.of_all([self.forms, Forms(far=more.far, loads=more.loads)])
        return other

    def by_colour(self, rows: Ints | None, colours: Ints) -> list[Ints]:
        """Split rows (None: all) by the colour of their group, leaving out those with none."""
        keys = self.groups.labels(colours, rows)
        keys += 1
        start, order = Graph.by_key(keys, self.k + 1)
        rows = order if rows is None else rows[order]
        return [rows[start[c] : start[c + 1]] for c in range(1, self.k + 1)]


def _same(a: Ints, b: Ints) -> bool:
    return a is b or np.array_equal(a, b)
