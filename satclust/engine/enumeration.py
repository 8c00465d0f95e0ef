"""Every labelling of a few groups, evaluated from the definitions a batch at a time."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from satclust import clock, thresholds
from satclust.engine.problem import Contracted
from satclust.expressions.node import ClusterMeasure, Global, Labelling, Node
from satclust.expressions.operators import Constant
from satclust.graph.groups import Groups
from satclust.native import Bools, Floats, Ints, ints
from satclust.rules.threshold import Threshold

_BATCH = 20_000
_RECHECKED = 1_000  # labellings whose values a batch cannot tell apart, that are evaluated singly
ANY = Constant(0.0)


class Enumeration:
    """The labellings of a problem, each once up to the names that nothing depends on.

    `colours` has a row for each, or is None if they are too many.
    """

    def __init__(self, problem: Contracted, objective: Node = ANY) -> None:
        self.problem, self.objective, self.rules = problem, objective, problem.rules
        self._tables: dict[int, Floats] = {}
        anonymous = self.rules.anonymous and objective.anonymous
        named = self.rules.named | objective.named if anonymous else range(problem.k)
        few = problem.groups.n <= thresholds.ENUMERATED_GROUPS
        limit = thresholds.ENUMERATED_IN_BATCHES if few else thresholds.ENUMERATED_OTHERWISE
        self.colours = _colourings(problem, [c for c in named if c < problem.k], limit)

    def _batches(self, colours: Ints) -> Iterator["_Batch"]:
        for first in range(0, len(colours), _BATCH):
            clock.check()
            yield _Batch(colours[first : first + _BATCH], self.problem, self._tables)

    @cached_property
    def candidates(self) -> Ints:
        """The colours that obey the rules that batches can evaluate."""
        assert self.colours is not None
        colours, k = self.colours, self.problem.k
        for rule in (each for each in self.rules if _in_batches(each, k)):
            kept = [batch.single(rule) for batch in self._batches(colours)]
            colours = colours[np.concatenate(kept)] if kept else colours
        return colours

    def valid(self, order: Ints | None = None) -> Iterator[Ints]:
        """The valid labellings, in an order of the candidates."""
        for colours in self.candidates if order is None else self.candidates[order]:
            clock.check()
            if self.rules.hold(labels := self.problem.groups.labels(ints(colours))):
                yield labels

    def best(self) -> Iterator[Ints] | None:
        """Valid labellings, among which is an optimal one; None if those are too many."""
        if not _in_batches(self.objective, self.problem.k):
            return self.valid() if len(self.candidates) <= thresholds.ENUMERATED_SINGLY else None
        found = [
            (x.single(self.objective), x.error(self.objective))
            for x in self._batches(self.candidates)
        ]
        values, errors = (np.concatenate([[], *(each[at] for each in found)]) for at in (0, 1))
        return self._within_rounding(values, errors)

    def _within_rounding(self, values: Floats, errors: Floats) -> Iterator[Ints]:
        ceiling, count = np.inf, 0
        for at in np.argsort(values - errors, kind="stable"):
            if count and (values[at] - errors[at] >= ceiling or count > _RECHECKED):
                return
            for labels in self.valid(ints([at])):
                ceiling, count = min(ceiling, values[at] + errors[at]), count + 1
                yield labels


class _Batch(Labelling):
    """A measure of clusters is looked up by each cluster's set of groups, as a bit mask."""

    def __init__(self, colours: Ints, problem: Contracted, tables: dict[int, Floats]) -> None:
        self.groups: Groups = problem.groups
        padded = np.column_stack([colours, np.full(len(colours), -1)]).astype(np.int32)
        k = max(problem.k, max(problem.rules.named, default=0) + 1)
        super().__init__(padded[:, self.groups.of], k)
        self._colours, self._tables = colours, tables

    @cached_property
    def _masks(self) -> Ints:
        bits = 1 << np.arange(self.groups.n)
        return np.column_stack([(self._colours == c) @ bits for c in range(self.k)])

    @cached_property
    def occupied(self) -> Bools:
        return self._masks > 0

    def single(self, node: Node) -> np.ndarray:
        return np.broadcast_to(self.of(node), (len(self.labels), 1))[:, 0]

    def error(self, node: Node) -> Floats:
        """How far the order of a sum may have moved its value."""
        if node.whole:
            return np.zeros(len(self.labels))
        sizes = np.broadcast_to(node.magnitude(self), (len(self.labels), 1))[:, 0]
        return np.nan_to_num(1e-15 * sizes, posinf=0) + node.rounding

    def _evaluate(self, node: Node) -> np.ndarray:
        if (inner := _decomposed(node, self.k)) is not None:
            return self.of(inner)
        if node.vectorised:
            return node.values(self)
        table = self._tables.setdefault(id(node), np.full(1 << self.groups.n, np.nan))
        for mask in np.unique(self._masks[np.isnan(table[self._masks])]).tolist():
            clock.check()
            labels = self.groups.labels(ints((mask >> np.arange(self.groups.n)) & 1) - 1)
            table[mask] = Labelling(labels, 1).of(node)[0] if mask else node.empty  # type: ignore[attr-defined]
        return table[self._masks]


def _decomposed(node: Node, k: int) -> Node | None:
    if isinstance(node, Global):
        return node.decomposed(k)
    return node.expression if isinstance(node, Threshold) else None


def _in_batches(node: Node, k: int) -> bool:
    return all(
        leaf.vectorised
        or isinstance(leaf, ClusterMeasure)
        or ((inner := _decomposed(leaf, k)) is not None and _in_batches(inner, k))
        for leaf in node.leaves()
    )


def _colourings(problem: Contracted, named: list[int], limit: int) -> Ints | None:
    """A group takes a named colour, an unnamed one in use, the next unnamed one, or none."""
    n, k = problem.groups.n, problem.k
    if n > 20 or min(k, n, 3) ** n / math.factorial(min(k, n, 3)) > limit:
        return None
    unnamed = [c for c in range(k) if c not in named][:n]
    options = np.array([-1, *named, *unnamed], np.int16)
    rank = np.array([0] * (1 + len(named)) + list(range(1, len(unnamed) + 1)), np.int16)
    colours, used = np.zeros((1, 0), np.int16), np.zeros(1, np.int16)
    for group in range(n):
        allowed = rank <= used[:, None] + 1
        allowed[:, 0] = problem.optional[group] & ((colours < 0).sum(axis=1) < problem.spare)
        if np.count_nonzero(allowed) > limit:
            return None
        rows, chosen = np.nonzero(allowed)
        colours = np.column_stack([colours[rows], options[chosen]])
        used = np.maximum(used[rows], rank[chosen])
    return colours
