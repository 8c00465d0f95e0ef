"""From rules to clauses, for the whole model or for some of its points."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from satclust import clock
from satclust.constraints.rules import Gap, Load, Rules, Script
from satclust.data.tolerance import narrowed, widened
from satclust.engine.patch import Patch
from satclust.engine.problem import Problem, locate
from satclust.errors import TooLargeError
from satclust.native import Bools, Floats, Ints, ints, pairs
from satclust.sat.backend import GaveUp
from satclust.sat.cnf import CNF, holds
from satclust.sat.counting import at_most
from satclust.sat.maxsat import MaxSAT
from satclust.sat.nearest import nearest_model
from satclust.sat.solvers import Solvers

MAX_PLAIN_POINTS = 20_000


class Scope(NamedTuple):
    """What a formula covers. Whatever reaches outside it is left out, which only relaxes."""

    node: Ints  # for each row, its node or -1
    rows: Ints  # those whose distances count
    plain: bool = False  # a clause for every close pair, in place of the spanning tree

    @classmethod
    def of_rows(cls, n: int, rows: Ints) -> "Scope":
        """The papers' plain encoding: one node per row."""
        node = np.full(n, -1, np.int32)
        node[rows] = np.arange(len(rows))
        return cls(node, ints(rows), plain=True)


class Found(NamedTuple):
    """A colouring, and the positions of the wishes that it is meant to keep."""

    colours: Ints
    kept: Sequence[int] = ()


class Formula:
    """Clauses that give each of `n` nodes one of `k` colours.

    `member[node, colour]` is a literal. Two colours take one variable per node, true for colour
    1; more take one per node and colour. Each method's `unless` literals excuse its clauses.
    """

    def __init__(self, n: int, k: int, unless: Ints | None = None) -> None:
        """With `unless`, a literal per node, a node may have no colour, or several."""
        self.cnf, self.k = CNF(), k
        self.narrow = k <= 2  # 2SAT, but for the clauses that keep clusters from being empty
        self.selectors: list[int] = []
        if k == 2:
            self.member = self.cnf.new_variables(n)[:, None] * ints([-1, 1])
            return
        self.cnf.make_room(n * k)
        self.member = self.cnf.new_variables(n * k).reshape(n, k)
        if unless is not None:
            self.cnf.add_block(np.column_stack([self.member, unless]))
            return
        self.cnf.add_block(self.member)
        if k <= 6:
            self._add(-self.member[:, np.column_stack(np.triu_indices(k, 1))].reshape(-1, 2))
        else:  # a ladder of "has a colour up to here" keeps "at most one" linear
            seen = self.cnf.new_variables(n * k).reshape(n, k)
            self._either(-self.member, seen)
            self._either(-seen[:, :-1], seen[:, 1:])
            self._either(-seen[:, :-1], -self.member[:, 1:])

    def _add(self, block: Ints, unless: Sequence[int] = ()) -> None:
        clock.check()
        if len(unless):
            block = np.column_stack([block, np.broadcast_to(unless, (len(block), len(unless)))])
        self.narrow &= block.shape[1] <= 2 or not len(block)
        self.cnf.add_block(block)

    def _either(self, *literals: Ints, unless: Sequence[int] = ()) -> None:
        columns = [column.ravel() for column in np.broadcast_arrays(*literals)]
        self._add(np.column_stack(columns), unless)

    def apart(self, edges: Ints, colour: int | None = None, unless: Sequence[int] = ()) -> None:
        """The ends of each edge do not share any colour, or that one."""
        member = self.member if colour is None else self.member[:, colour : colour + 1]
        self.cnf.make_room(len(edges) * member.shape[1])
        self._either(-member[edges[:, 0]], -member[edges[:, 1]], unless=unless)

    def colourable(self, patch: Patch) -> None:
        """State a patch's edges and allowed colours."""
        self._either(-self.member[~patch.allowed])
        self.apart(patch.graph.edges())
        for colour, edges in patch.own.items():
            self.apart(edges, colour)

    def break_symmetry(self, order: Ints, clique: int) -> None:
        """With interchangeable colours, the i-th of any list of nodes needs none above i.

        The first `clique` of them are known to differ, so those are pinned.
        """
        first = self.member[order[: self.k]]
        self._either(-first[np.triu_indices(len(first), 1, self.k)])
        self._either(first[np.diag_indices(min(clique, len(first)))])

    def state(self, rules: Rules, scope: Scope, unless: Sequence[int] = ()) -> None:
        """State the rules that lie within the scope. Soft ones go to `cnf.soft`."""
        for edges in (rules.must, *(self._joins(gap, scope) for gap in rules.gaps)):
            a, b = _within(scope, edges).T
            self.cnf.make_room(len(a) * self.k)
            self._either(-self.member[a], self.member[b], unless=unless)
        self.apart(_within(scope, rules.cannot), unless=unless)
        for facts, sign in ((rules.pins, 1), (rules.bans, -1)):
            facts = facts[scope.node[facts[:, 0]] >= 0]
            known = facts[facts[:, 1] < self.k]
            self._either(sign * self.member[scope.node[known[:, 0]], known[:, 1]], unless=unless)
            if sign > 0 and len(known) < len(facts):
                self.cnf.extend([unless])
        for space, limit, colour in rules.widths:
            for ends, distances in space.all_pairs(scope.rows):
                self.apart(scope.node[scope.rows[ends[distances > widened(limit)]]], colour, unless)
        for script in rules.scripts:
            self._script(script, scope, unless)
        for load in rules.loads if (scope.node >= 0).all() else ():
            self._load(load, scope, list(unless))
        self._soft(rules, scope)

    def _joins(self, gap: Gap, scope: Scope) -> Ints:
        if not scope.plain:
            return gap.joins()
        found, count = [pairs()], 0
        for ends, distances in gap.space.all_pairs(scope.rows):
            found.append(scope.rows[ends[distances < narrowed(gap.limit)]])
            count += len(found[-1])
            self.cnf.make_room(count * self.k)
        return np.concatenate(found)

    def _script(self, script: Script, scope: Scope, unless: Sequence[int]) -> None:
        names: dict[int, int] = {}
        clauses = []
        for clause in script.clauses:
            clock.check()
            for variable in set(map(abs, clause)).difference(names):
                row, colour = divmod(variable - 1, script.k)
                if row >= script.n:
                    names[variable] = int(self.cnf.new_variables(1)[0])
                else:
                    node = scope.node[row]
                    names[variable] = int(self.member[node, colour]) if node >= 0 else 0
            literals = {names[literal] if literal > 0 else -names[-literal] for literal in clause}
            if 0 not in literals:
                clauses.append([*sorted(literals), *unless])
                self.narrow &= len(clauses[-1]) <= 2
        self.cnf.extend(clauses)

    def _load(self, load: Load, scope: Scope, unless: list[int]) -> None:
        self.narrow = False
        weights = np.bincount(scope.node, load.weights, len(self.member))
        if load.cluster is not None and load.cluster >= self.k and load.low > 0:
            self.cnf.extend([unless])
        for colour, inside in enumerate(self.member.T):
            if load.cluster not in (None, colour):
                continue
            at_most(self.cnf, inside, weights, widened(load.high), unless)
            if load.low > 0:
                empty = self.cnf.new_variables(load.cluster is None)
                self._either(-empty[:, None], -inside)
                outside = weights.sum() - narrowed(load.low)
                at_most(self.cnf, -inside, weights, outside, unless + empty.tolist())

    def _soft(self, rules: Rules, scope: Scope) -> None:
        for wish in rules.wishes:
            self.selectors.append(selector := int(self.cnf.new_variables(1)[0]))
            self.state(wish.rules, scope, [-selector])
            self.cnf.soft.append((selector, wish.weight))
        inside = (scope.node[rules.soft_pairs] >= 0).all(axis=1)
        (a, b), costs = scope.node[rules.soft_pairs[inside]].T, rules.soft_costs[inside]
        self.cnf.make_room(len(a) * self.k)
        kept = self.cnf.new_variables(len(a))
        second = self.member[b] * np.where(costs > 0, -1, 1)[:, None]
        self._either(-self.member[a], second, -kept[:, None])
        self.cnf.soft += zip(kept.tolist(), np.abs(costs).tolist(), strict=True)

    def count(self, least: int, most: int) -> None:
        """From `least` to `most` colours are in use."""
        if least == self.k > 1:
            self.cnf.add_block(self.member.T)
        elif least > 1:
            empty = self.cnf.new_variables(self.k)
            self._add(np.column_stack([self.member.T, empty]))
            at_most(self.cnf, empty, np.ones(self.k), self.k - least, [])
        if most == 1 and self.k == 2:
            self._either(-self.member[:1], self.member[1:])
        elif most < self.k:
            used = self.cnf.new_variables(self.k)
            self._either(-self.member, used)
            at_most(self.cnf, used, np.ones(self.k), most, [])

    def phases(self, colours: Ints) -> Ints:
        """Literals that steer a solver towards a colouring, which may be partial."""
        chosen = colours[:, None] == np.arange(self.k)
        return np.where(chosen, self.member, -self.member)[
            :, -1 if self.k == 2 else slice(None)
        ].ravel()

    def read(self, values: Bools) -> Found:
        """The colouring in a satisfying assignment."""
        kept = np.flatnonzero(holds(values, ints(self.selectors))).tolist()
        return Found(ints(holds(values, self.member).argmax(axis=1)), kept)

    def solve(
        self,
        solvers: Solvers,
        hint: Ints | None = None,
        conflicts: int | None = None,
        budget: float | None = None,
        on_bound: Callable[[float], object] | None = None,
        cost: Floats | None = None,
    ) -> Found | None:
        """A colouring that breaks the least soft weight; None if none is within `budget`.

        It starts from the colours `hint`. With a `cost` table it also strays from them cheaply.
        """
        phases = None if hint is None else self.phases(hint)
        with solvers.open(self.cnf, self.narrow and not self.cnf.soft) as session:
            search, values = MaxSAT(session), None
            for values in search.steps(phases, conflicts):
                if values is None and on_bound:
                    on_bound(search.bound)
                if budget is not None and search.bound > widened(budget):
                    return None
            if values is not None and hint is not None and cost is not None:
                with suppress(GaveUp):
                    ranked = np.argsort(np.where(hint[:, None] == range(self.k), -np.inf, cost))
                    table = (np.take_along_axis(x, ranked, axis=1) for x in (self.member, cost))
                    values = nearest_model(
                        session, list(search.weights), *table, conflicts=conflicts
                    )
        return None if values is None else self.read(values)


def _within(scope: Scope, edges: Ints) -> Ints:
    ends = scope.node[edges]
    return ends[(ends >= 0).all(axis=1)]


def patch_formula(problem: Problem, patch: Patch, rows: Ints) -> Formula:
    """A patch with the rules that it cannot express itself, as far as they lie within it."""
    rules, whole = problem.rules, len(patch.nodes) == problem.groups.n
    formula = Formula(*patch.allowed.shape)
    formula.colourable(patch)
    node = locate(patch.nodes, np.arange(problem.groups.n))[problem.groups.of]
    rest = replace(rules, must=pairs(), cannot=pairs(), pins=pairs(), bans=pairs())
    formula.state(replace(rest, widths=(), gaps=()), Scope(node, rows))
    formula.count(problem.least if whole else 1, problem.most)
    return formula


def plain_formula(n: int, rules: Rules, k: int) -> Formula:
    """The papers' encoding of a whole model: no merging, no working set, a clause per pair."""
    wishes = [wish.rules for wish in rules.wishes]
    if n > MAX_PLAIN_POINTS and any(own.widths or own.gaps for own in [rules, *wishes]):
        raise TooLargeError(
            f"a clause per pair is limited to {MAX_PLAIN_POINTS:,} points, not {n:,}"
        )
    formula = Formula(n, k)
    formula.state(rules, Scope.of_rows(n, np.arange(n)))
    formula.count(rules.least, min(rules.most, k))
    return formula
