"""Clauses that give each node one colour."""

from collections.abc import Sequence

import numpy as np

from satclust import clock
from satclust.native import Bools, Ints, ints
from satclust.sat.cnf import CNF, holds
from satclust.sat.counting import at_most

_PAIRWISE = 6  # colours up to which "at most one" is a clause for each two


class Colouring:
    """A formula about `k` colours, to which nodes and clauses can be added at any time.

    Attributes
    ----------
    member
        `member[node, colour]` is a literal. Two colours take one variable per node, true for
        colour 1; more take one per node and colour.
    narrow
        Whether this is 2SAT, but for the clauses that keep colours from being empty.
    """

    def __init__(self, k: int) -> None:
        self.cnf, self.k, self.narrow = CNF(), k, k <= 2
        self.member = np.zeros((0, k), np.int32)
        self._used: Ints | None = None

    def add_nodes(self, count: int, optional: bool = False) -> Ints:
        """Add nodes. An `optional` one needs a colour only if its returned literal is true."""
        k, cnf = self.k, self.cnf
        cnf.make_room(count * k)
        if k == 2:
            member = cnf.new_variables(count)[:, None] * ints([-1, 1])
        else:
            member = cnf.new_variables(count * k).reshape(count, k)
        switches = cnf.new_variables(count * optional)
        if k != 2:
            cnf.add_block(np.column_stack([member, -switches]) if optional else member)
        if 2 < k <= _PAIRWISE and not optional:
            self.add(-member[:, np.column_stack(np.triu_indices(k, 1))].reshape(-1, 2))
        elif k > 2 and not optional:  # a ladder of "has a colour up to here" keeps that linear
            seen = cnf.new_variables(count * k).reshape(count, k)
            self.either(-member, seen)
            self.either(-seen[:, :-1], seen[:, 1:])
            self.either(-seen[:, :-1], -member[:, 1:])
        if self._used is not None:
            self.either(-member, self._used)
        self.member = np.concatenate([self.member, member])
        return switches

    def new_variable(self) -> int:
        return int(self.cnf.new_variables(1)[0])

    def add(self, block: Ints, unless: Sequence[int] = ()) -> None:
        """Add a clause for each row of `block`. Any literal in `unless` excuses them all."""
        clock.check()
        if len(unless):
            block = np.column_stack([block, np.broadcast_to(unless, (len(block), len(unless)))])
        self.narrow &= block.shape[1] <= 2 or not len(block)
        self.cnf.add_block(block)

    def either(self, *literals: Ints, unless: Sequence[int] = ()) -> None:
        """Add a clause for each position in arrays of literals, which are broadcast together."""
        columns = [column.ravel() for column in np.broadcast_arrays(*literals)]
        self.add(np.column_stack(columns), unless)

    def together(self, edges: Ints, unless: Sequence[int] = ()) -> None:
        """The ends of each edge have one colour."""
        self.cnf.make_room(len(edges) * self.k)
        self.either(-self.member[edges[:, 0]], self.member[edges[:, 1]], unless=unless)

    def apart(self, edges: Ints, colour: int | None = None, unless: Sequence[int] = ()) -> None:
        """The ends of each edge do not share any colour, or that one."""
        member = self.member if colour is None else self.member[:, colour : colour + 1]
        self.cnf.make_room(len(edges) * member.shape[1])
        self.either(-member[edges[:, 0]], -member[edges[:, 1]], unless=unless)

    def empty(self, colour: int) -> int:
        """A literal that can be true only if no node has the colour."""
        self.either(ints([-(literal := self.new_variable())]), -self.member[:, colour])
        return literal

    def use_at_least(self, least: int) -> None:
        """That many colours are in use, among the nodes that there are now."""
        if least == self.k > 1:
            self.cnf.add_block(self.member.T)
        elif least > 1:
            empty = self.cnf.new_variables(self.k)
            self.add(np.column_stack([self.member.T, empty]))
            at_most(self.cnf, empty, np.ones(self.k), self.k - least, [])

    def use_at_most(self, most: int) -> None:
        """No more colours than that are in use."""
        if most < self.k:
            if self._used is None:
                self._used = self.cnf.new_variables(self.k)
                self.either(-self.member, self._used)
            if self.k == 2 and most == 1:
                self.add(-self._used[None])
            else:
                at_most(self.cnf, self._used, np.ones(self.k), most, [])

    def break_symmetry(self, order: Ints, clique: int) -> None:
        """With interchangeable colours, the i-th of any list of nodes needs none above i.

        The first `clique` of them are known to differ, so those are pinned.
        """
        first = self.member[order[: self.k]]
        self.either(-first[np.triu_indices(len(first), 1, self.k)])
        self.either(first[np.diag_indices(min(clique, len(first)))])

    def phases(self, colours: Ints) -> Ints:
        """Literals that steer a solver towards a colouring, which may be partial."""
        literals = np.where(colours[:, None] == np.arange(self.k), self.member, -self.member)
        return literals[:, 1] if self.k == 2 else literals.ravel()

    def read(self, values: Bools) -> Ints:
        """The colouring in a satisfying assignment."""
        return ints(holds(values, self.member).argmax(axis=1))
