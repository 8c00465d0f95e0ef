"""A patch and the rules that only clauses can say, on one solver that keeps what it learns."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Self

import numpy as np

from satclust.effort import Effort, GaveUp
from satclust.engine.patch import Patch
from satclust.engine.problem import Contracted
from satclust.exact.backend import Session
from satclust.exact.maxsat import MaxSAT
from satclust.exact.nearest import nearest_model
from satclust.exact.solvers import Solvers
from satclust.graph.cliques import large_clique
from satclust.native import Bools, Floats, Ints, ints
from satclust.rules.base import Rule
from satclust.rules.formula import Cuts, Formula


class Decision:
    """Solves a formula again and again as it grows, for the least cost of its soft literals."""

    def __init__(self, formula: Formula, solvers: Solvers) -> None:
        self.formula, self.solvers = formula, solvers
        self._search: MaxSAT | None = None
        self._shape = (False, 0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._search:
            self._search.session.close()

    @property
    def floor(self) -> float:
        """What every solution has been shown to cost."""
        return self._search.bound if self._search else 0

    def _started(self) -> MaxSAT:
        narrow = self.formula.narrow and not self.formula.soft
        shape = (narrow, len(self.formula.soft))
        if self._search is None or shape != self._shape:  # it has outgrown 2SAT, or gained costs
            self.__exit__()
            session: Session = self.solvers.open(self.formula.cnf, narrow)
            self._search, self._shape = MaxSAT(session, self.formula.soft), shape
        return self._search

    def solve(self, phases: Ints | None = None, conflicts: int | None = None) -> Bools | None:
        """An assignment of least cost; None if there is none within the formula's budget."""
        search, values = self._started(), None
        for step in search.steps(phases, conflicts):
            values = step
            if search.bound > self.formula.budget:
                return None
        return values if search.bound < np.inf else None

    def nearest(self, start: Ints, prices: Floats, conflicts: int) -> Bools:
        """Another such assignment, that strays from the colours `start` as cheaply as it can."""
        search = self._started()
        ranked = np.argsort(np.where(start[:, None] == range(self.formula.k), -np.inf, prices))
        options, costs = (np.take_along_axis(x, ranked, 1) for x in (self.formula.member, prices))
        placed, required = start >= 0, list(search.weights)
        return nearest_model(
            search.session, required, options[placed], costs[placed], conflicts=conflicts
        )

    def ties(self, phases: Ints) -> Iterator[Bools]:
        """Every assignment of least cost that colours the nodes differently."""
        formula, values = self.formula, self.solve(phases)
        while values is not None:
            yield values
            formula.cnf.extend([(-formula.literals(formula.read(values))).tolist()])
            search = self._started()
            values = search.session.solve(list(search.weights), phases).values


class Encoding(Formula):
    """A patch as clauses. It grows to cover the rows of each rule that is stated in it.

    On a patch of all the groups it also states the sizes and the least number of colours.
    """

    def __init__(
        self, problem: Contracted, patch: Patch, rows: Ints, cuts: Cuts, whole: bool
    ) -> None:
        super().__init__(problem.k, problem.shape, problem.groups.of, patch.nodes, rows, cuts)
        self.problem, self.patch, self.whole = problem, patch, whole
        self._names = np.arange(problem.k, dtype=np.int32)  # the engine's for each of our colours
        patch.state(self)
        self.placed(np.flatnonzero(~problem.optional[patch.nodes]))
        self.use_at_most(problem.most)
        if whole:
            self.use_at_least(problem.least)
            for rule in problem.rules.fast:
                if rule.counting:
                    rule.clauses(self, ())

    def include(self, rule: Rule) -> None:
        problem, before = self.problem, len(self.groups)
        if self.nodes(rule.rows).min(initial=0) >= 0:
            return
        self.cover(problem.groups.containing(rule.rows))
        if len(new := self.groups[before:]):
            self.placed(before + np.flatnonzero(~problem.optional[new]))
            self.either(-self.member[before:][~problem.allowed(new)])
            near, far = problem.graph.around(new)
            self.apart(self.within(problem.groups.first[np.column_stack([new[near], far])]))

    def rename(self, colours: Ints, effort: Effort, pin_all: bool) -> None:
        """Break the symmetry between colours, in a way that suits the colouring of all groups.

        Limits beyond the clique speed up proofs, but can stand in the way of a cheap change.
        """
        order = clique = large_clique(self.patch.graph, self.k, effort.steps)
        if pin_all:
            order = np.append(clique, np.setdiff1d(np.flatnonzero(self.groups >= 0), clique))
        self.break_symmetry(ints(order), len(clique))
        first = colours[self.groups[ints(order)]].tolist()
        self._names = ints(list(dict.fromkeys([*first, *range(self.k)])))

    def as_named_here(self, colours: Ints) -> Ints:
        """The engine's colours, by the names that they have in this formula."""
        return ints(np.append(np.argsort(self._names), -1)[colours])

    def recolour(
        self, decision: Decision, colours: Ints, prices: Floats | None, effort: Effort
    ) -> Bools | None:
        """Change `colours` so that the clauses hold, cheaply if there are `prices` by node."""
        real = self.groups >= 0
        start = self.as_named_here(np.where(real, colours[self.groups], -1))
        values = decision.solve(self.phases(start), effort.conflicts)
        if values is not None:
            if prices is not None:
                with suppress(GaveUp):
                    values = decision.nearest(start, prices[:, self._names], effort.conflicts)
            colours[self.groups[real]] = np.append(self._names, -1)[self.read(values)[real]]
        return values
