"""The linear form: expressions as literals, clauses and conditional linear constraints."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from satclust.exact.arithmetic import Arithmetic
from satclust.exact.colouring import ALWAYS, NEVER, Colouring
from satclust.exact.writer import Writer
from satclust.expressions.affine import Affine
from satclust.expressions.conditions import Comparison, Enough, Every, Not
from satclust.expressions.node import Algebra, Axis, Global, Interval, Node, Shape
from satclust.expressions.operators import OCCUPIED, Constant, Entry, Occupied, Quotient, when_empty
from satclust.native import Bools, Floats, Ints, ints


class LinearForm(Colouring, Algebra):
    """A colouring with a node for each group of rows that it covers.

    Whatever reaches outside those groups is left out, which only relaxes a condition. So is a
    comparison that has no linear form.

    Attributes
    ----------
    whole
        Whether it covers every group. The group -1 is of rows that are known to be outliers.
    """

    def __init__(
        self,
        k: int,
        shape: Shape,
        group_of: Ints,
        groups: Ints,
        writer: type[Writer] = Writer,
        allowed: Bools | None = None,
    ) -> None:
        """Colours that are not `allowed` to the groups get no variables."""
        Colouring.__init__(self, k, writer)
        Algebra.__init__(self)
        self.shape, self.group_of, self.groups = shape, group_of, ints([])
        self.arithmetic = Arithmetic(self.writer)
        self._node = np.full(int(group_of.max()) + 2, -1, np.int32)
        self._implying: dict[tuple[Node, bool], Ints] = {}
        self._exact: dict[Node, Ints] = {}
        self.cover(groups, allowed)
        self.whole = len(groups) == len(self._node) - 1
        if group_of.min() < 0:
            self._node[-1], self.groups = len(self.groups), ints(np.append(self.groups, -1))
            self.either(self.add_nodes(1, optional=True))

    def cover(self, groups: Ints, allowed: Bools | None = None) -> None:
        """Add a node for each of some groups that has none."""
        new = groups[self._node[groups] < 0]
        self._node[new] = len(self.groups) + np.arange(len(new))
        self.groups = ints(np.append(self.groups, new))
        self.add_nodes(len(new), bool(self.shape.spare), allowed=allowed)

    def nodes(self, rows: Any = slice(None)) -> Ints:
        """The node of each of some rows, by default of all; or -1."""
        return self._node[self.group_of[rows]]

    def within(self, edges: Ints) -> Ints:
        """Pairs of rows as pairs of nodes, without those that reach outside."""
        ends = self.nodes(edges)
        return ends[(ends >= 0).all(axis=1)]

    def labels(self, values: np.ndarray) -> Ints:
        """The label of each row in a satisfying assignment of a whole form."""
        return self.read(values)[self.nodes()]

    def by_cluster(self, literals: Ints, weights: Floats) -> Affine:
        """For each column of literals, the sum of the weights of the rows in which it is true."""
        rows, clusters = np.nonzero(literals != self.false)
        return Affine(np.zeros(self.k), clusters, literals[rows, clusters], 1.0 * weights[rows])

    def largest(self, literals: Ints, values: Floats, floor: float) -> Affine:
        """For each column, the greatest value of a row in which it is true, or else `floor`."""
        above = values > floor
        levels, level_of = np.unique(values[above], return_inverse=True)
        reached = self.cnf.new_variables(len(levels) * self.k).reshape(-1, self.k)
        sources = np.concatenate([literals[above], reached[1:]])
        self.define_any(reached, sources, np.append(level_of, np.arange(len(levels) - 1)))
        return self.by_cluster(reached, np.diff(levels, prepend=floor)) + floor

    def require(self, node: Node, unless: Sequence[int] = ()) -> None:
        """A single condition holds, or one of some literals is true."""
        self.enforce(node, True, ints(unless)[None])

    def state_global(self, node: Global, sense: bool, unless: list[int]) -> None:
        raise NotImplementedError

    def enforce(self, node: Node, sense: bool, unless: Ints) -> None:
        """Each entry has that truth value, or some literal in its row of `unless` is true."""
        size = self.size(node)
        if len(unless) > size:
            return self.add_any(self.implying(node, sense)[None], unless)
        logic = isinstance(node, Not | Enough | Global) and node.axis is Axis.SINGLE
        if not (self.whole or node.local or logic):
            return
        unless = np.broadcast_to(unless, (size, unless.shape[1]))
        match node:
            case Constant() | Occupied():
                self.add_any(self.implying(node, sense)[:, None], unless)
            case Not():
                self.enforce(node.operands[0], not sense, unless)
            case Entry() if node.index >= self.size(node.operand):
                self.enforce(Constant(node.build(self).constant > 0), sense, unless)
            case Entry():
                excuses = np.full((self.size(node.operand), unless.shape[1] + 1), ALWAYS, np.int32)
                excuses[node.index] = [*unless[0], NEVER]
                self.enforce(node.operand, sense, excuses)
            case Comparison():
                self._compare(node, sense, unless)
            case Enough():
                self._enough(node, sense, unless)
            case Every():
                self._every(node, sense, unless)
            case Global() if ALWAYS not in unless:
                self.state_global(node, sense, unless[unless != NEVER].tolist())

    def implying(self, node: Node, sense: bool) -> Ints:
        """For each entry, a literal that can be true only if the entry has that truth value."""
        if isinstance(node, Not):
            return self.implying(node.operands[0], not sense)
        if isinstance(node, Constant | Occupied) or node in self._exact:
            return self.exactly(node) if sense else -self.exactly(node)
        if (node, sense) not in self._implying:
            literals = self._implying[node, sense] = self.cnf.new_variables(self.size(node))
            self.enforce(node, sense, -literals[:, None])
            if (node, not sense) in self._implying:
                self.either(-literals, -self._implying[node, not sense])
        return self._implying[node, sense]

    def exactly(self, node: Node) -> Ints:
        """For each entry, a literal that is true just if the entry is."""
        if isinstance(node, Constant):
            return ints(np.where(node.first(self.k), ALWAYS, NEVER))
        if isinstance(node, Not):
            return -self.exactly(node.operands[0])
        if isinstance(node, Occupied) and self.filled:
            return np.full(self.k, ALWAYS, np.int32)
        if node not in self._exact:
            literals = self.cnf.new_variables(self.size(node))
            if isinstance(node, Occupied):
                self.define_any(literals[None], self.member, np.zeros(len(self.member), np.int32))
            else:
                self.enforce(node, True, -literals[:, None])
                self.enforce(node, False, literals[:, None])
            self._exact[node] = literals
        return self._exact[node]

    def _compare(self, node: Comparison, sense: bool, unless: Ints) -> None:
        if not node.linear:
            return
        slack = node.most_tolerance(self.shape, self.k) if sense else node.least_tolerance(self.k)
        terms = node.terms
        if len(terms.weighted) == 1 and isinstance(quotient := terms.weighted[0][1], Quotient):
            # A limit on a mean is linear, once both sides are multiplied by the count.
            total, count = map(self.term, quotient.operands)
            offset = terms.offset[: self.k] if np.ndim(terms.offset) else terms.offset
            excess = total * terms.weighted[0][0] + count * (offset - slack)
        else:
            excess = self.term(node.gap) - slack
        self._at_most_zero(excess if sense else -excess, not sense, unless)

    def _at_most_zero(self, x: Affine, strictly: bool, unless: Ints) -> None:
        before = len(self.cnf.blocks)
        for (variables, factors, constant), excuses in zip(x.by_entry(), unless, strict=True):
            if ALWAYS not in excuses:
                listed = excuses[excuses != NEVER].tolist()
                self.arithmetic.at_most(variables, factors, x.error - constant, strictly, listed)
        self.narrow &= all(block.shape[1] <= 2 for block in self.cnf.blocks[before:])

    def _enough(self, node: Enough, sense: bool, unless: Ints) -> None:
        needed = node.needed(sense)
        if needed == len(node.operands):
            for each in node.operands:
                self.enforce(each, sense, unless)
            return
        sums = all(isinstance(x, Comparison | Enough) for x in node.operands)
        if needed == 1 and sums and len(node.operands) > 2:
            return self._one_of(node, sense, unless)
        options = [np.broadcast_to(self.implying(x, sense), len(unless)) for x in node.operands]
        if needed == 1:
            return self.add_any(np.column_stack(options), unless)
        missing = -Affine.sum([self.affine(each) for each in options]) + needed
        self._at_most_zero(missing, False, unless)

    def _one_of(self, node: Enough, sense: bool, unless: Ints) -> None:
        """Just one option is enforced, which makes the linear relaxation far tighter."""
        choices = self.cnf.new_variables(len(unless) * (len(node.operands) + 1))
        choices, self.narrow = choices.reshape(len(unless), -1), False
        self.writer.exactly_one(choices)
        self.add_any(-choices[:, -1:], unless)
        for each, chosen in zip(node.operands, choices.T, strict=False):
            self.enforce(each, sense, -chosen[:, None])

    def _every(self, node: Every, sense: bool, unless: Ints) -> None:
        size, skips = self.size(node.operand), node.by_cluster and not self.filled
        if skips and (empty := when_empty(node.operand, self.k)) is not None:
            skips = not empty.all()
        if sense:
            excuses = np.broadcast_to(unless, (size, unless.shape[1]))
            excuses = np.column_stack([excuses, -self.exactly(OCCUPIED)]) if skips else excuses
            return self.enforce(node.operand, True, excuses)
        failing = self.cnf.new_variables(size)
        self.enforce(node.operand, False, -failing[:, None])
        if skips:
            self.either(-failing, self.exactly(OCCUPIED))
        self.add_any(failing[None], unless)

    @staticmethod
    def affine(literals: Ints) -> Affine:
        """Each literal as 1 or 0."""
        entries = np.flatnonzero(np.abs(literals) != ALWAYS)
        return Affine(1.0 * (literals == ALWAYS), entries, literals[entries], np.ones(len(entries)))

    def measure(self, node: Any) -> Affine:
        return node.linear_form(self)

    def truth(self, node: Node) -> Affine:
        return self.affine(self.exactly(node))

    def variables(self, x: Affine) -> Affine:
        return self.arithmetic.integers(x).affine()

    def larger(self, a: Affine, b: Affine) -> Affine:
        return self.arithmetic.maxima(Affine.stack(a, b), np.arange(2 * a.size).reshape(2, -1).T)

    def maximum(self, x: Affine) -> Affine:
        return self.arithmetic.maxima(x, np.arange(x.size)[None])

    def square(self, x: Affine) -> Affine:
        return self.arithmetic.square(x)

    def lookup(self, x: Affine, table: Floats) -> Affine:
        return self.arithmetic.lookup(x, table)

    def quotient(self, a: Affine, b: Affine, interval: Interval) -> Affine:
        return self.arithmetic.quotient(a, b, interval)

    def where(self, x: Affine, condition: Node) -> Affine:
        literals = np.broadcast_to(self.exactly(condition), x.size)
        if (np.abs(literals) == ALWAYS).all():
            return x * (1.0 * (literals == ALWAYS))
        if not len(x.variables):
            return self.affine(literals) * x.constant
        return self.arithmetic.where(x, literals)
