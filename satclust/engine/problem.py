"""Rules with the must-linked points merged into groups, which are what the engine colours."""

from __future__ import annotations

import copy
from functools import cached_property

import numpy as np

from satclust.constraints.rules import Rules
from satclust.data.points import Data
from satclust.errors import TooLargeError
from satclust.graph.sparse import Graph, components
from satclust.native import Bools, Floats, Ints, frozen, ints, kernel, pairs

MAX_CELLS = 200_000_000  # groups times clusters in one table


@kernel
def bucket(keys: Ints, n_keys: int) -> tuple[Ints, Ints]:
    """Positions sorted by key, as a `Graph` from each key to its positions."""
    start, order = np.zeros(n_keys + 2, np.int32), np.empty(len(keys), np.int32)
    for key in keys:
        start[key + 2] += 1
    for key in range(n_keys):
        start[key + 2] += start[key + 1]
    for at in range(len(keys)):
        order[start[keys[at] + 1]] = at
        start[keys[at] + 1] += 1
    return start[: n_keys + 1], order


class Groups:
    """The components of the must-links. `of[row]` is a row's group."""

    def __init__(self, data: Data, joins: Ints) -> None:
        self.data, self.joins = data, joins
        if len(joins):
            self.of = components(data.n, joins)
            self._members = Graph(*bucket(self.of, int(self.of.max()) + 1))
            self.first = self._members.neighbours[self._members.start[:-1]]
        else:  # one array serves for all, which counts at ten million points
            start = np.arange(data.n + 1, dtype=np.int32)
            self.of = self.first = start[:-1]
            self._members = Graph(start, self.of)
        self.n, self.sizes = self._members.n, self._members.degrees

    def rows(self, groups: Ints) -> Ints:
        """All the rows of some groups."""
        return self._members.around(groups)[1]

    def total(self, weights: Floats) -> Floats:
        """Each group's sum of a value given by row."""
        return np.bincount(self.of, weights, self.n)

    @cached_property
    def means(self) -> Floats:
        """Each group's centre in the data's sketch."""
        sketch = self.data.sketch
        if self.n == self.data.n:
            return sketch
        means = np.empty((self.n, sketch.shape[1]))
        for column, values in enumerate(sketch.T):
            means[:, column] = self.total(values - values[0]) / self.sizes + values[0]
        return frozen(means)


class Problem:
    """Give each group one of `k` colours, using from `least` to `most` of them.

    Attributes
    ----------
    graph
        The cannot-links between groups.
    split_within
        Cannot-linked rows that share a group. One such pair makes the problem infeasible.
    held
        Marks the groups in raw clauses or soft rules. Only a SAT solver may choose their colour.
    linked
        The groups that are held, cannot-linked or barred from some colour.
    """

    def __init__(self, data: Data, rules: Rules, k: int) -> None:
        self.data, self.rules, self.k = data, rules, k
        joins = pairs(np.concatenate([rules.must, *(gap.joins() for gap in rules.gaps)]))
        self.groups = groups = Groups(data, joins)
        ends = groups.of.take(rules.cannot)
        self.split_within = rules.cannot[np.flatnonzero(ends[:, 0] == ends[:, 1])]
        self.graph = Graph.from_edges(groups.n, ends)
        self.held = np.zeros(groups.n, np.bool_)
        opaque = Rules(scripts=rules.scripts, wishes=rules.wishes, soft_pairs=rules.soft_pairs)
        self.held[groups.of[opaque.mentioned()]] = True
        self._restricted, self._domains = self._find_domains()
        linked = self.held | (self.graph.degrees > 0)
        linked[self._restricted] = True
        self.linked = ints(np.flatnonzero(linked))

    def _find_domains(self) -> tuple[Ints, Bools]:
        pins, bans, of = self.rules.pins, self.rules.bans, self.groups.of
        restricted, at = np.unique(of[np.append(pins[:, 0], bans[:, 0])], return_inverse=True)
        pinned, banned = at[: len(pins)], at[len(pins) :]
        votes = np.zeros((len(restricted), self.k + 1), np.int32)  # the last column is "beyond k"
        np.add.at(votes, (pinned, np.minimum(pins[:, 1], self.k)), 1)
        domains = votes == votes.sum(axis=1, keepdims=True)
        domains[banned, np.minimum(bans[:, 1], self.k)] = False
        return restricted, domains[:, : self.k]

    @property
    def least(self) -> int:
        return self.rules.least

    @property
    def most(self) -> int:
        return min(self.rules.most, self.k)

    def require_table(self, rows: int) -> None:
        """Refuse a table of that many groups by all the colours, if it would be too large."""
        if rows * self.k > MAX_CELLS:
            raise TooLargeError(
                f"{rows:,} constrained points times {self.k:,} clusters "
                f"is past the limit of {MAX_CELLS:,}"
            )

    def allowed(self, groups: Ints) -> Bools:
        """The colours that `InCluster` and its like leave to each of some groups."""
        self.require_table(len(groups))
        allowed = np.ones((len(groups), self.k), np.bool_)
        if len(self._restricted):
            at = locate(self._restricted, groups)
            allowed[at >= 0] = self._domains[at[at >= 0]]
        return allowed

    def restated(self, rules: Rules, k: int) -> Problem:
        """The problem for other rules. It shares the merging if only limits differ."""
        same = k == self.k and rules.gaps == self.rules.gaps
        for name in ("must", "cannot", "pins", "bans", "scripts", "wishes", "soft_pairs"):
            ours, theirs = getattr(self.rules, name), getattr(rules, name)
            same = same and (ours is theirs or len(ours) == len(theirs) == 0)
        if not same:
            return Problem(self.data, rules, k)
        other = copy.copy(self)
        other.rules = rules
        return other

    def with_colours(self, k: int) -> Problem:
        """The same groups with `k` colours, for steps that read neither domains nor scripts."""
        other = copy.copy(self)
        other.k = k
        return other

    def by_colour(self, rows: Ints | None, colours: Ints) -> list[Ints]:
        """Split rows (None: all) by the colour of their group, leaving out those with none."""
        keys = colours[self.groups.of if rows is None else self.groups.of[rows]]
        keys += 1
        start, order = bucket(keys, self.k + 1)
        rows = order if rows is None else rows[order]
        return [rows[start[c] : start[c + 1]] for c in range(1, self.k + 1)]


def locate(ordered: Ints, values: Ints) -> Ints:
    """The position of each value in a sorted array, or -1."""
    if not len(ordered):
        return np.full(np.shape(values), -1, np.int32)
    at = np.minimum(np.searchsorted(ordered, values), len(ordered) - 1)
    return np.where(ordered[at] == values, at, -1).astype(np.int32)
