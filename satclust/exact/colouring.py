"""Clauses that give each node one colour."""

from collections.abc import Sequence

import numpy as np

from satclust import clock
from satclust.exact.cnf import CNF, holds
from satclust.exact.writer import Writer
from satclust.native import Bools, Ints, ints

#: Stand for a true and a false literal, in the methods that take them.
ALWAYS, NEVER = 2**31 - 1, 1 - 2**31


class Colouring:
    """A formula about `k` colours, to which nodes and clauses can be added at any time.

    Attributes
    ----------
    member
        `member[node, colour]` is a literal. Two colours take one variable per node, true for
        colour 1; more take one per node and colour.
    out
        The literal "this node has no colour", for a node that may go without; otherwise 0.
    false
        The literal that stands in `member` for every colour that a node cannot have; or else 0.
    narrow
        Whether this is 2SAT, but for the clauses that keep colours from being empty.
    """

    def __init__(self, k: int, writer: type[Writer] = Writer) -> None:
        self.cnf, self.k, self.narrow = CNF(), k, k <= 2
        self.writer = writer(self.cnf)
        self._same: dict[tuple[int, int], int] = {}
        self.member = np.zeros((0, k), np.int32)
        self.out = ints([])
        self._used: Ints | None = None
        self.false = 0

    def add_nodes(
        self,
        count: int,
        optional: bool = False,
        exclusive: bool = True,
        allowed: Bools | None = None,
    ) -> Ints:
        """Add nodes, and return their `out`. Unless they are `exclusive`, they may take several
        colours and be `out` as well, which does no harm if they are only ever kept apart."""
        k, cnf = self.k, self.cnf
        cnf.make_room(count * k if allowed is None else int(allowed.sum()))
        if k == 2 and not optional:
            choices = cnf.new_variables(count)[:, None] * ints([-1, 1])
        elif allowed is not None:
            choices = self._sparse_choices(
                np.pad(allowed, [(0, 0), (0, int(optional))], constant_values=1)
            )
        else:
            choices = cnf.new_variables(count * (k + optional)).reshape(count, k + optional)
            self.narrow &= choices.shape[1] <= 2 or not count
            (self.writer.exactly_one if exclusive else self.add)(choices)
        member, out = choices[:, :k], choices[:, k] if optional else np.zeros(count, np.int32)
        if self._used is not None:
            self.either(-member, self._used)
        self.member, self.out = np.concatenate([self.member, member]), np.append(self.out, out)
        return out

    def _sparse_choices(self, allowed: Bools) -> Ints:
        """Variables for the allowed cells alone, of which one is true in each row."""
        self.false, self.narrow = self.false or -self.constant_true(), False
        choices, widths = np.full(allowed.shape, self.false, np.int32), allowed.sum(axis=1)
        choices[allowed] = self.cnf.new_variables(int(widths.sum()))
        for width in np.unique(widths).tolist():
            rows = widths == width
            self.writer.exactly_one(choices[rows][allowed[rows]].reshape(rows.sum(), width))
        return choices

    def constant_true(self) -> int:
        self.cnf.extend([[literal := self.new_variable()]])
        return literal

    def new_variable(self) -> int:
        return int(self.cnf.new_variables(1)[0])

    def add(self, block: Ints, unless: Sequence[int] = ()) -> None:
        """Add a clause for each row of `block`. Any literal in `unless` excuses them all."""
        clock.check()
        if self.false:
            block = block[(block != -self.false).all(axis=1)]
        if len(unless):
            block = np.column_stack([block, np.broadcast_to(unless, (len(block), len(unless)))])
        self.narrow &= block.shape[1] <= 2 or not len(block)
        self.cnf.add_block(block)

    def either(self, *literals: Ints, unless: Sequence[int] = ()) -> None:
        """Add a clause for each position in arrays of literals, which are broadcast together."""
        columns = [column.ravel() for column in np.broadcast_arrays(*literals)]
        self.add(np.column_stack(columns), unless)

    def add_any(self, literals: Ints, unless: Ints) -> None:
        """A clause for each row of both arrays together. They may hold `ALWAYS` and `NEVER`."""
        count = max(len(literals), len(unless))
        block = np.column_stack(
            [np.broadcast_to(x, (count, x.shape[1])) for x in (literals, unless)]
        )
        block = block[(block != ALWAYS).all(axis=1)]
        widths = (block != NEVER).sum(axis=1)
        for width in np.unique(widths).tolist():
            rows = block[widths == width]
            self.add(rows[rows != NEVER].reshape(len(rows), width))

    def define_any(self, targets: Ints, sources: Ints, target_of: Ints) -> None:
        """Each target is true just if one of its sources is, column by column.

        Row i of the sources belongs to row `target_of[i]` of the targets.
        """
        self.cnf.make_room(2 * int(np.count_nonzero(sources != self.false)))
        self.either(-sources, targets[target_of])
        order = np.argsort(target_of, kind="stable")
        counts = np.bincount(target_of, minlength=len(targets))
        for count in np.unique(counts).tolist():
            rows = np.flatnonzero(counts == count)
            own = sources[order[(np.cumsum(counts) - counts)[rows, None] + np.arange(count)]]
            block = np.concatenate([-targets[rows, None], own], axis=1)
            self.add(block.transpose(0, 2, 1).reshape(-1, count + 1))

    def both(self, first: Ints, second: Ints) -> Ints:
        """Literals that are true just where those of both arrays are."""
        self.cnf.make_room(3 * first.size)
        both = self.cnf.new_variables(first.size).reshape(first.shape)
        self.either(-both, first)
        self.either(-both, second)
        self.either(both, -first, -second)
        return both

    def same(self, edges: Ints) -> Ints:
        """For each edge, the literal "its ends have one colour"."""
        # A formula that is too large is refused before the slow part. Edges may come both ways.
        self.cnf.make_room(max(len(edges) // 2 - len(self._same), 0) * self.k)
        keys = list(map(tuple, np.sort(edges).tolist()))
        new = [key for key in dict.fromkeys(keys) if key not in self._same]
        ends = ints(new).reshape(-1, 2)
        literals = self.links(ends, np.ones(len(ends), np.bool_))
        self.either(-self.member[ends[:, 0]], -self.member[ends[:, 1]], literals[:, None])
        self._same.update(zip(new, literals.tolist(), strict=True))
        return ints([self._same[key] for key in keys])

    def count_at_most(self, literals: Ints, limit: int, unless: Sequence[int] = ()) -> None:
        self.writer.linear(literals.tolist(), [1] * len(literals), None, limit, unless)

    def placed(self, nodes: Ints, unless: Sequence[int] = ()) -> None:
        """Each of some nodes has a colour."""
        self.either(-self.out[nodes][self.out[nodes] != 0], unless=unless)

    def together(self, edges: Ints, unless: Sequence[int] = ()) -> None:
        """The ends of each edge have one colour."""
        self.cnf.make_room(len(edges) * self.k)
        first, second = self.member[edges[edges[:, 0] != edges[:, 1]].T]
        self.either(-first, second, unless=unless)
        self.placed(edges[:, 0], unless)

    def apart(self, edges: Ints, colour: int | None = None, unless: Sequence[int] = ()) -> None:
        """The ends of each edge do not share any colour, or that one."""
        member = self.member if colour is None else self.member[:, colour : colour + 1]
        self.cnf.make_room(len(edges) * member.shape[1])
        self.either(-member[edges[:, 0]], -member[edges[:, 1]], unless=unless)

    def links(self, edges: Ints, together: Bools) -> Ints:
        """For each edge, a literal that can be true only if its ends are `together`, or are not."""
        self.cnf.make_room(len(edges) * self.k)
        kept, out = self.cnf.new_variables(len(edges)), self.out[edges[:, 0]]
        first, second = self.member[edges[:, 0]], self.member[edges[:, 1]]
        self.either(-first, np.where(together[:, None], second, -second), -kept[:, None])
        self.either(-out[together & (out != 0)], -kept[together & (out != 0)])
        return kept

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
            self.count_at_most(empty, self.k - least)

    def use_at_most(self, most: int) -> None:
        """No more colours than that are in use."""
        if most < self.k:
            if self._used is None:
                self._used = self.cnf.new_variables(self.k)
                self.either(-self.member, self._used)
            if self.k == 2 and most == 1:
                self.add(-self._used[None])
            else:
                self.count_at_most(self._used, most)

    def break_symmetry(self, order: Ints, clique: int) -> None:
        """With interchangeable colours, the i-th of any list of nodes needs none above i.

        The first `clique` of them are known to differ, so those are pinned.
        """
        first = self.member[order[: self.k]]
        self.either(-first[np.triu_indices(len(first), 1, self.k)])
        pinned = first[np.diag_indices(min(clique, len(first)))]
        self.either(pinned[self.out[order[: len(pinned)]] == 0])

    def number_in_order(self, order: Ints) -> None:
        """Colours first appear in rising order along all the nodes: one name for each partition."""
        if self.k <= 2 and not self.out.any():  # this stays within 2SAT
            return self.break_symmetry(order, 0)
        member = self.member[order]
        seen = self.cnf.new_variables(member.size).reshape(member.shape)
        self.either(-member[0, 1:])
        self.either(-member[1:, 1:], seen[:-1, :-1])
        self.either(-seen[0], member[0])
        self.either(-seen[1:], seen[:-1], member[1:])

    def phases(self, colours: Ints) -> Ints:
        """Literals that steer a solver towards a colouring, which may be partial."""
        literals = np.where(colours[:, None] == np.arange(self.k), self.member, -self.member)
        return literals[:, 1] if self.k == 2 and not self.out.any() else literals.ravel()

    def read(self, values: Bools) -> Ints:
        """The colouring in a satisfying assignment, with -1 for no colour."""
        true = holds(values, self.member)
        return ints(np.where(true.any(axis=1), true.argmax(axis=1), -1))

    def literals(self, colours: Ints) -> Ints:
        """For each node, the literal that it has its colour."""
        return np.where(colours < 0, self.out, self.member[np.arange(len(colours)), colours])
