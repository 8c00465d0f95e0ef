"""Expressions as a network of cells, for annealing. A condition becomes its degree of violation."""

from collections import defaultdict
from typing import Any

import numpy as np

from satclust import clock, thresholds
from satclust.expressions import cells
from satclust.expressions.affine import Affine
from satclust.expressions.cells import Cells
from satclust.expressions.conditions import Comparison, Enough, Every, Not
from satclust.expressions.node import Algebra, Axis, ClusterMeasure, Global, Interval, Node, Shape
from satclust.expressions.operators import (
    OCCUPIED,
    Constant,
    Entry,
    Linear,
    Occupied,
    Scaled,
    Sum,
    Terms,
    when_empty,
)
from satclust.graph.groups import Groups
from satclust.graph.sparse import Graph
from satclust.native import Floats, Ints, ints

_NEVER = 1e6  # the violation of a constant
_SLOPE = 0.5  # the weight of a smooth stand-in, beside the flat value itself
_DRIFT = 1e-13  # of a value that is kept by adding differences, as a part of its range


class Network(Algebra):
    """Builds the cells for some groups in k clusters. At first every group is in none.

    Attributes
    ----------
    tracked
        For each kind of compiled measure, what it needs to know of each instance, and the number
        of the first cell that the instance feeds.
    """

    def __init__(self, groups: Groups, k: int, shape: Shape) -> None:
        super().__init__()
        self.groups, self.k, self.shape = groups, k, shape
        self.tracked: dict[Any, list[tuple[Any, int]]] = defaultdict(list)
        self._blocks: list[Floats] = []
        self._inputs: list[tuple[Ints, Ints, Floats]] = []
        self._roots: list[tuple[Ints, Any]] = []
        self._lookups = [np.zeros(0)]
        self._violations: dict[tuple[Node, bool], Affine] = {}
        self._count, self._sizes = 0, -1

    def add(
        self,
        operation: int,
        first: Affine,
        second: Affine | None = None,
        low: Any = 0.0,
        high: Any = 0.0,
    ) -> Affine:
        """A new cell for each entry of the inputs."""
        block, numbers = np.zeros((first.size, 8)), self._count + np.arange(first.size)
        block[:, cells.OPERATION], block[:, cells.LOW], block[:, cells.HIGH] = operation, low, high
        for slot, given in enumerate([first] if second is None else [first, second]):
            block[:, slot] = given.constant
            self._inputs.append((given.variables, 2 * numbers[given.entries] + slot, given.factors))
        self._blocks.append(block)
        self._count += first.size
        return Affine.of(numbers)

    def leaves(self, kind: Any, instance: Any, values: Any) -> Affine:
        """Cells for a compiled measure to feed, with their values while all clusters are empty."""
        self.tracked[kind].append((instance, self._count))
        return self.add(cells.IDENTITY, Affine.fixed(values))

    def limit(self, kind: Any, instance: Any, low: Floats, high: Floats, needed: Any) -> None:
        """Require that a compiled measure is in range, in each cluster that is `needed` or in use.

        The measure feeds the roots themselves, which is quicker than a comparison.
        """
        judged = np.broadcast_to(needed | self.filled | ((low <= 0) & (high >= 0)), self.k)
        sizes = Affine.fixed(np.where(judged, np.inf, 0))
        if not judged.all():
            sizes += self.sizes()
        self.tracked[kind].append((instance, self._count))
        roots = self.add(cells.EXCESS, Affine.fixed(np.zeros(self.k)), sizes, low, high)
        self._roots.append((roots.variables, np.arange(self.k)))

    @property
    def counts_members(self) -> bool:
        return self._sizes >= 0

    def sizes(self) -> Affine:
        if self._sizes < 0:
            self._sizes = self._count
            self.add(cells.IDENTITY, Affine.fixed(np.zeros(self.k)))
        return Affine.of(self._sizes + np.arange(self.k))

    def require(self, node: Node) -> None:
        """Give each part of a condition a root, and so a penalty weight of its own."""
        clock.check()
        if isinstance(node, Global) and (inner := node.decomposed(self.k)) is not None:
            return self.require(inner)
        if isinstance(node, Enough) and node.count == len(node.operands):
            for each in node.operands:
                self.require(each)
            return
        by_point = all(getattr(leaf, "by_point", leaf.local) for leaf in node.leaves())
        scope: Any = self.k if by_point else self.k + 1
        if isinstance(node, Every):
            violations, inner = self._by_entry(node), node.operand
            scope = np.arange(self.k) if node.by_cluster else scope
        else:
            violations, inner = self.violation(node, True), node
        if not isinstance(inner, Comparison) or violations is not self.violation(inner, True):
            violations = self.add(cells.HINGE, violations - cells.NOISE, high=1.0)
        self._roots.append((violations.variables, scope))

    def violation(self, node: Node, sense: bool) -> Affine:
        """For each entry, 0 if it has that truth value, and else about the moves it needs."""
        if (node, sense) not in self._violations:
            self._violations[node, sense] = self._violation(node, sense)
        return self._violations[node, sense]

    def _violation(self, node: Node, sense: bool) -> Affine:
        match node:
            case Constant():
                return Affine.fixed(_NEVER * (node.first(self.k) != sense))
            case Occupied():
                return -self.truth(node) + 1 if sense else self.sizes()
            case Not():
                return self.violation(node.operands[0], not sense)
            case Entry() if node.index >= self.size(node.operand):
                return (node.build(self) - sense) * (-_NEVER if sense else _NEVER)
            case Entry():
                return self.violation(node.operand, sense).take([node.index])
            case Comparison():
                return self._distance(node, sense)
            case Enough():
                return self._shortfall(node, sense)
            case Every() if sense:
                return self._by_entry(node).total()
            case Every():
                entries = self.violation(node.operand, False)
                if node.by_cluster and not self.filled:
                    entries += self.violation(OCCUPIED, True)
                return -self.maximum(-entries)
            case Global() if (inner := node.decomposed(self.k)) is not None:
                return self.violation(inner, sense)
        raise AssertionError(f"annealing cannot follow {node.name}")

    def _distance(self, node: Comparison, sense: bool) -> Affine:
        excess, unit = self._excess(node) * (1 if sense else -1), self.unit(node.gap)
        distance = self.add(cells.HINGE, excess, high=1 / unit)
        if (slope := self.slope(node.gap, 1 / unit if sense else -1 / unit)) is None:
            return distance
        failing = self.add(cells.STEP, -excess)
        sloping = distance + self.add(cells.PRODUCT, slope, failing)
        return self.add(cells.HINGE, sloping - cells.NOISE, high=1.0)

    @property
    def smooth(self) -> bool:
        """Whether clusters are so large that few moves change a truth value or a `distinct`."""
        return self.groups.n >= thresholds.SMOOTHED_SIZE * min(self.k, self.shape.most)

    def slope(self, node: Node, factor: float) -> Affine | None:
        """For a flat node, a concave term that falls as `factor * node` comes nearer to falling.

        It is a sum of square roots, and so is least where what has to go is gathered in few places.
        Only a charge for opening a cluster gets one where the clusters are small.
        """
        match node:
            case Linear():
                found = (self.slope(x, factor * own) for own, x in Terms.of(node).weighted)
                slopes = [each.repeated(self.size(node)) for each in found if each is not None]
                return Affine.sum(slopes) if slopes else None
            case Sum():
                entries = self.slope(node.operand, factor)
                return None if entries is None else entries.total()
            case Scaled() if node.factors.array.min() >= 0:
                entries = self.slope(node.operand, factor)
                if entries is not None:
                    return entries.repeated(self.size(node)) * node.factors.first(self.k)
            case Occupied() if factor > 0 and not self.filled:
                return self.add(cells.ROOT, self.sizes()) * (_SLOPE * factor)
            case Comparison() | Enough() | Not() if self.smooth and node.axis is Axis.CLUSTERS:
                distances = self.violation(node, factor < 0)
                return self.add(cells.ROOT, distances) * (_SLOPE * abs(factor))
            case ClusterMeasure() if self.smooth and factor > 0:
                own = node.track_slope(self)
                return None if own is None else own * (_SLOPE * factor)
        return None

    def _excess(self, node: Comparison) -> Affine:
        """Above 0 where a comparison fails, and below 0 where it holds."""
        if node.gap.whole:
            return self.term(node.gap) - 0.5
        sizes = (abs(f) * np.abs(x.interval(self.shape)).max() for f, x in node.terms.weighted)
        drift = _DRIFT * np.nan_to_num(max(sizes, default=0.0), posinf=0.0)
        return self.term(node.gap) - (node.least_tolerance(self.k) + drift + 1e-300)

    def unit(self, node: Node) -> float:
        """About what one move changes in a node."""
        widths = (abs(f) * np.ptp(x.interval(self.shape)) for f, x in Terms.of(node).weighted)
        unit = np.nan_to_num(max(widths, default=0.0) / self.shape.n, posinf=1.0)
        return max(unit, 1.0) if node.whole else unit or 1.0

    def _shortfall(self, node: Enough, sense: bool) -> Affine:
        size, needed = self.size(node), node.needed(sense)
        if 1 < needed < len(node.operands):
            true = Affine.sum([self.spread(each, size) for each in node.operands])
            missing = -true + needed if sense else true + (needed - len(node.operands))
            return self.add(cells.HINGE, missing, high=1.0)
        parts = [self.violation(each, sense) for each in node.operands]
        parts = [
            each if each.size == size else self.variables(each).repeated(size) for each in parts
        ]
        if needed > 1:
            return Affine.sum(parts)
        while len(parts) > 1:
            first, second = parts.pop(0), parts.pop(0)
            if self.smooth and node.axis is Axis.CLUSTERS:  # every option then has a slope
                parts.append(self.add(cells.HARMONIC, first, second))
            else:
                parts.append(-self.larger(-first, -second))
        return parts[0]

    def _by_entry(self, node: Every) -> Affine:
        """A cluster can also meet a condition by giving up its members."""
        violations = self.violation(node.operand, True)
        if not node.by_cluster or self.filled:
            return violations
        empty = when_empty(node.operand, self.k)
        if empty is not None and empty.all():
            return violations
        return -self.larger(-violations, -self.sizes())

    def measure(self, node: Any) -> Affine:
        return node.track(self)

    def truth(self, node: Node) -> Affine:
        match node:
            case Constant():
                return Affine.fixed(node.first(self.k))
            case Occupied():
                return self.add(cells.STEP, -self.sizes() + 0.5)
            case Not():
                return -self.term(node.operands[0]) + 1
            case Comparison():
                return self.add(cells.STEP, self._excess(node))
        return self.add(cells.STEP, self.violation(node, True) - cells.NOISE)

    def variables(self, x: Affine) -> Affine:
        return self.add(cells.IDENTITY, x)

    def larger(self, a: Affine, b: Affine) -> Affine:
        return self.add(cells.LARGER, a, b)

    def maximum(self, x: Affine) -> Affine:
        """A tournament, so that a change costs at most the logarithm of the size."""
        while x.size > 1:
            half, entries = x.size // 2, np.arange(x.size)
            winners = self.larger(x.take(entries[:half]), x.take(entries[half : 2 * half]))
            x = Affine.stack(winners, x.take(entries[2 * half :]))
        return x

    def square(self, x: Affine) -> Affine:
        return self.add(cells.SQUARE, x)

    def lookup(self, x: Affine, table: Floats) -> Affine:
        first = sum(map(len, self._lookups))
        self._lookups.append(table)
        return self.add(cells.LOOKUP, x, low=first, high=first + len(table) - 1)

    def quotient(self, a: Affine, b: Affine, interval: Interval) -> Affine:
        return self.add(cells.QUOTIENT, a, b, low=interval[0])

    def where(self, x: Affine, condition: Node) -> Affine:
        return self.add(cells.PRODUCT, x, self.spread(condition, x.size))

    def finish(self, objective: Affine, guide: Affine, least_violation: float) -> Cells:
        """The compiled form. The constants of the objective and the guide are left out."""
        last = -1
        if objective is not guide:
            last = int(self.variables(objective - objective.constant).variables[0])
        table, count = np.concatenate(self._blocks or [np.zeros((0, 8))]), self._count
        lists = zip((ints([]), ints([]), np.zeros(0)), *self._inputs, strict=True)
        sources, targets, factors = map(np.concatenate, lists)
        table[:, cells.SLOPE] = np.bincount(guide.variables, guide.factors, count)
        scopes = np.zeros(count, np.int32)
        for roots, scope in self._roots:
            table[roots, cells.WEIGHT], scopes[roots] = 1.0, scope
        # The cells that the guide or a root depends on, from the last block back to the first.
        tried: Any = table[:, [cells.SLOPE, cells.WEIGHT]].any(axis=1) | (last < 0)
        for earlier, later, _ in reversed(self._inputs if last >= 0 else []):
            tried[earlier[tried[later >> 1]]] = True
        deferred = tried[sources] & ~tried[targets >> 1]
        start, order = Graph.by_key(2 * sources + deferred, 2 * count)
        alone = (start[2::2] == start[:-1:2]) & (table[:, cells.OPERATION] == cells.IDENTITY)
        table[alone & (np.arange(count) != last), cells.OPERATION] = cells.DIRECT
        found = Cells(
            table=table,
            lookups=np.concatenate(self._lookups),
            start=start,
            targets=ints(targets[order]),
            factors=factors[order],
            marks=np.zeros(count, np.uint8),
            queue=np.zeros(1 << count.bit_length(), np.int32),
            trail=np.zeros(count, np.int32),
            saved=np.zeros((count, 3)),
            cursors=np.zeros(3, np.int64),
            roots=ints(np.flatnonzero(table[:, cells.WEIGHT])),
            scopes=scopes,
            root_of=np.full(count, -1, np.int32),
            faults=np.zeros(self.k + 3, np.int64),
            penalties=np.zeros(self.k + 2),
            figures=np.zeros(3),
            sizes=self._sizes,
            objective=last,
            least_violation=least_violation,
        )
        cells.settle(found)
        return found
