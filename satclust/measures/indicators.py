"""Weighted sums of indicator variables. Links, memberships and `mates` are all such sums."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from satclust.exact.colouring import ALWAYS, NEVER
from satclust.exact.form import LinearForm
from satclust.expressions.affine import Affine
from satclust.expressions.cells import VALUE, Cells, add
from satclust.expressions.network import Network
from satclust.expressions.node import Axis, Interval, Labelling, Node, Shape, smallest_size
from satclust.graph.partition import Partition
from satclust.graph.sparse import Graph
from satclust.measures.tracking import changes
from satclust.native import Bools, Floats, Ints, int64, ints, pairs, step
from satclust.tolerance import add_up_exactly, cancellation, net

HELPER = -1


def memberships(rows: Any, clusters: Any) -> Ints:
    """The atoms "this row is in this cluster"."""
    return pairs(np.column_stack([rows, -1 - np.asarray(clusters)]))


def truths(atoms: Ints, labels: Ints) -> tuple[Bools, Bools]:
    """Whether each atom is true, and whether none of its rows is an outlier."""
    rows, others = atoms.T
    first = labels[..., rows]
    second = np.where(others < 0, -1 - others, labels[..., others.clip(0)])
    placed = np.minimum(first, second) >= 0
    return (first == second) & placed, placed


def literals_of(atoms: Ints, form: LinearForm) -> Ints:
    """The literal of each atom. One that reaches outside the form is a free variable."""
    rows, others = atoms.T
    helper, member = rows == HELPER, others < 0
    first = np.where(helper, -1, form.nodes(rows))
    second = np.where(helper | member, first, form.nodes(np.where(helper | member, 0, others)))
    literals, inside = np.full(len(rows), NEVER, np.int32), np.minimum(first, second) >= 0
    if not inside.all():
        distinct, at = np.unique(atoms[~inside], axis=0, return_inverse=True)
        literals[~inside] = form.cnf.new_variables(len(distinct))[at.ravel()]
    known = inside & member & (-1 - others < form.k)
    literals[known] = form.member[first[known], -1 - others[known]]
    alone, paired = inside & ~member & (first == second), inside & (first != second)
    literals[alone] = np.where(out := form.out[first[alone]], -out, ALWAYS)
    literals[paired] = form.same(np.column_stack([first, second])[paired])
    return literals


class Indicators(Node):
    """Each atom adds `if_true` or `if_false` to its entry, by default to the only one.

    An atom is two rows that share a cluster, a row and `-1 - cluster` for being in that one, or
    `HELPER` and the number of a free variable. A row shares a cluster with itself unless it is an
    outlier. With `absent`, two rows add that instead if either is an outlier. No weight is stored
    as the difference of larger ones, which would lose small weights in rounding.
    """

    local = anonymous = linear = vectorised = by_point = True

    def __init__(
        self,
        atoms: Ints,
        if_true: Any = 1.0,
        if_false: Any = 0.0,
        absent: Floats | None = None,
        entries: Ints | None = None,
        length: int = 1,
        axis: Axis = Axis.LIST,
    ) -> None:
        self.atoms, self.absent, self.length = atoms, absent, length
        self.if_true, self.if_false = (
            np.broadcast_to(1.0 * x, len(atoms)) for x in (if_true, if_false)
        )
        self.axis = Axis.SINGLE if entries is None else axis
        self.entries = np.broadcast_to(0, len(atoms)) if entries is None else entries
        self.tracked = bool(atoms[:, 0].min(initial=0) >= 0)
        self.named = frozenset(np.unique(-1 - atoms[atoms[:, 1] < 0, 1]).tolist())
        weights = np.concatenate(
            [np.ravel(if_true), np.ravel(if_false), [] if absent is None else absent]
        )
        self.whole = add_up_exactly(weights)
        self.rounding = 0.0 if self.whole else cancellation(weights)

    def parameters(self) -> tuple[Any, ...]:
        return (
            self.atoms,
            self.if_true,
            self.if_false,
            self.absent,
            self.entries,
            self.axis,
            self.length,
        )

    @cached_property
    def rows(self) -> Ints:
        named = self.atoms[self.atoms[:, 0] >= 0].ravel()
        return named[named >= 0]

    def values(self, at: Labelling) -> Floats:
        true, placed = truths(self.atoms, at.labels)
        paid = np.where(true, self.if_true, self.if_false)
        paid = paid if self.absent is None else np.where(placed, paid, self.absent)
        if paid.ndim == 2:
            return paid @ (self.entries[:, None] == np.arange(self.length))
        return np.array([net(paid)]) if self.axis is Axis.SINGLE else self._by_entry(paid)

    def _by_entry(self, weights: Floats) -> Floats:
        return np.bincount(self.entries, weights, self.length).astype(float)

    @cached_property
    def _range(self) -> Interval:
        options = [
            self.if_true,
            self.if_false,
            self.if_false if self.absent is None else self.absent,
        ]
        low, high = self._by_entry(np.min(options, axis=0)), self._by_entry(np.max(options, axis=0))
        return float(low.min()), float(high.max())

    def interval(self, shape: Shape) -> Interval:
        return self._range

    @property
    def finest(self) -> float:
        return smallest_size(self.if_true, self.if_false)

    def linear_form(self, form: LinearForm) -> Affine:
        true = literals_of(self.atoms, form)
        cases = [(true, self.if_true), (-true, self.if_false)]
        if self.absent is not None and form.out.any() and (self.absent != self.if_false).any():
            out = form.out[form.nodes(self.atoms)]
            placed = form.both(*np.where(out, -out, form.constant_true()).T)
            true = np.where(np.abs(true) == ALWAYS, np.sign(true) * form.constant_true(), true)
            cases[1:] = [(form.both(placed, -true), self.if_false), (-placed, self.absent)]
        least = np.min([weights for _, weights in cases], axis=0)
        paid = Affine.sum(
            [form.affine(literals) * (weights - least) for literals, weights in cases]
        )
        used = paid.factors != 0
        lists = self.entries[paid.entries[used]], paid.variables[used], paid.factors[used]
        return Affine(self._by_entry(paid.constant + least), *lists)

    def track(self, network: Network) -> Affine:
        unplaced = self.if_false if self.absent is None else self.absent
        (rows, others), of = self.atoms.T, network.groups.of
        first, second = of[rows], np.where(others < 0, others, of[np.maximum(others, 0)])
        kept = (first >= 0) & np.where(others < 0, second >= -network.k, second >= 0)
        lists = first, second, self.entries, self.if_true - unplaced, self.if_false - unplaced
        instance = [each[kept] for each in lists]
        if network.groups.n < len(of):
            instance = _without_repeats(*instance)
        return network.leaves(Atoms, instance, self._by_entry(unplaced))


def _without_repeats(first: Ints, second: Ints, entries: Ints, *weights: Floats) -> list[Ints]:
    """Atoms of one entry that are on the same groups, added up."""
    paired = second >= 0
    first, second = (
        np.where(paired, np.maximum(first, second), first),
        np.where(paired, np.minimum(first, second), second),
    )
    order = np.lexsort([second, first, entries])
    keys = [each[order] for each in (first, second, entries)]
    starts = np.flatnonzero(np.any([np.diff(each, prepend=each[:1] - 1) for each in keys], axis=0))
    return [x[starts] for x in keys] + [np.add.reduceat(x[order], starts) for x in weights]


class Atoms(NamedTuple):
    """Each group's atoms, from `start`, in order of the cell that they feed.

    `others` has the other group, or `-1 - cluster`. The weights are what an atom adds when it is
    true, and when two groups are in different clusters.
    """

    start: Ints
    others: Ints
    feeds: Ints
    joined: Floats
    parted: Floats

    @classmethod
    def of(cls, instances: list[tuple[Any, int]], n: int, k: int) -> "Atoms":
        listed = [
            (a, b, entries + first, *weights) for (a, b, entries, *weights), first in instances
        ]
        empty = ints([]), ints([]), ints([]), np.zeros(0), np.zeros(0)
        first, second, feeds, joined, parted = map(np.concatenate, zip(empty, *listed, strict=True))
        owners = np.column_stack([first, np.where((second >= 0) & (second != first), second, n)])
        start, order = Graph.by_key(owners.ravel(), n + 1)
        order = order[: start[n]]
        others, at = np.column_stack([second, first]).ravel()[order], order // 2
        return cls(start[:-1].copy(), ints(others), ints(feeds[at]), joined[at], parted[at])


@changes(Atoms, cost=True)
def change(state: Atoms, cells: Cells, partition: Partition, v: int, u: int, b: int) -> None:
    k, here = len(partition.rank), partition.colours[v]
    for turn in range(2 if u >= 0 else 1):
        node, partner, source, target = (u, v, b, here) if turn else (v, u, here, b)
        rise, end = 0.0, state.start[node + 1]
        for at in range(state.start[node], end):
            other = state.others[at]
            c = partition.colours[other] if other >= 0 else -1 - other
            if other == node:
                rise += state.joined[at] * (int(target < k) - int(source < k))
            elif c < k and (other < 0 or other != partner):
                rise += state.joined[at] * (int(c == target) - int(c == source))
                apart = int(c != target and target < k) - int(c != source and source < k)
                rise += state.parted[at] * apart
            if at + 1 == end or state.feeds[at + 1] != state.feeds[at]:
                add(cells, int64(state.feeds[at]), rise)
                rise = 0.0


@step
def implicated(state: Atoms, cells: Cells, v: int) -> bool:
    """Whether v has an atom under a violated root."""
    for at in range(state.start[v], state.start[v + 1]):
        root = cells.root_of[state.feeds[at]]
        if root >= 0 and cells.table[root, VALUE] > 0:
            return True
    return False
