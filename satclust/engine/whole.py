"""The whole model as one formula, with no working set: for a SAT solver, or for CP-SAT."""

import math
from typing import NamedTuple

import numpy as np

from satclust import thresholds
from satclust.effort import GaveUp
from satclust.engine.cuts import CutPool, stuck
from satclust.engine.encoding import Decision
from satclust.engine.problem import Contracted
from satclust.errors import TooLargeError
from satclust.exact.arithmetic import Scaling
from satclust.exact.cpsat import BRIEF, CpSat
from satclust.expressions.affine import Affine
from satclust.expressions.node import Node
from satclust.measures.dense import Closeness
from satclust.measures.diameter import Diameters
from satclust.measures.indicators import Indicators
from satclust.measures.pairs import PairCosts, Within
from satclust.native import Bools, Ints, ints
from satclust.rules.base import Holds, Rules
from satclust.rules.clauses import differing
from satclust.rules.formula import Formula


def next_labels(
    decision: Decision, rules: Rules, cuts: CutPool, conflicts: int | None = None
) -> Ints | None:
    """A solution of a formula in which `rules` are stated, with cuts until it obeys them.

    If the formula leaves rows out, they cannot be checked, and the colours are by node.
    """
    formula, seen = decision.formula, set[bytes]()
    while (values := decision.solve(conflicts=conflicts)) is not None:
        if not formula.whole:
            return formula.read(values)
        if (labels := _accepted(formula, values, rules, cuts)) is not None:
            return labels
        if values.tobytes() in seen:
            raise stuck()
        seen.add(values.tobytes())
    return None


def _accepted(formula: Formula, values: Bools, rules: Rules, cuts: CutPool) -> Ints | None:
    """The labels in a solution, or None if they break a rule, which then cuts them off."""
    labels = formula.labels(values)
    doubtful = (x for x in formula.in_force(values) if x.rule.lazy or x.rule.approximate)
    broken = [each for each in doubtful if each.rule.broken(labels) is not None]
    if not broken or rules.hold(labels):
        return labels
    if not cuts.learn(formula, broken, labels):
        raise stuck()
    return None


def leading_rows(rules: Rules, n: int) -> Ints:
    """All rows, in an order that makes breaking the symmetry between colours tell early.

    The rows of the scarcest quota come first. With too few, the last colour then plainly has none.
    """
    loads = rules.fast.lower(1).loads
    scarce = [load.weights for load in loads if load.low > 0 <= load.weights.min()]
    weights = min(scarce, key=np.count_nonzero, default=np.ones(n))
    return np.argsort(weights == 0, kind="stable").astype(np.int32)


def relates_pairs(node: Node) -> bool:
    """Whether it has a sum or a maximum over pairs of points, whose linear relaxation is weak."""
    for leaf in node.leaves():
        if isinstance(leaf, Holds) and relates_pairs(leaf.node):
            return True
        if isinstance(leaf, PairCosts | Within | Closeness | Diameters):
            return True
        if isinstance(leaf, Indicators) and (leaf.atoms[:, 0] < leaf.atoms[:, 1]).any():
            return True
    return False


class Found(NamedTuple):
    """Labels, if CP-SAT has any; a bound, infinite if there are none; and whether it is done.

    With `optimal`, no labels have a lower value than these, even by a rounding error.
    """

    labels: Ints | None
    bound: float
    finished: bool
    optimal: bool = False


class Programme:
    """A problem's rules on CP-SAT. Making one raises `GaveUp` if it needs over `most_terms`.

    With `groups`, it is the relaxation on those alone, whose labels are by group, and distances
    count among `measured` rows.
    """

    def __init__(
        self,
        problem: Contracted,
        cuts: CutPool,
        most_terms: float,
        objective: Node | None = None,
        groups: Ints | None = None,
        measured: Ints | None = None,
        breaks_symmetry: bool = True,
    ) -> None:
        self.rules, self.cuts, of = problem.rules, cuts, problem.groups.of
        self._partial = groups is not None
        self._ceiling: float | None = None
        groups = ints(np.arange(problem.groups.n)) if groups is None else groups
        measured = ints(np.arange(len(of))) if measured is None else measured
        cells, choices = len(groups) * problem.k, problem.choices(groups)
        if choices > most_terms / 4 or cells > thresholds.TABLE_CELLS:
            raise GaveUp
        allowed = problem.allowed(groups) if choices < cells else None
        self.formula = formula = Formula(
            problem.k, problem.shape, of, groups, measured, cuts, CpSat, allowed
        )
        formula.cnf.limit = int(min(most_terms, formula.cnf.limit))
        assert isinstance(formula.writer, CpSat)
        self.solver = formula.writer
        try:
            formula.state(self.rules)
            formula.limit_penalty()
            self._objective = None if objective is None else formula.term(objective)
        except TooLargeError:
            raise GaveUp from None
        formula.cnf.limit *= 4  # for cuts
        symmetric = objective is None or objective.symmetric
        self._symmetric = symmetric and self.rules.symmetric
        if self._symmetric and formula.whole and breaks_symmetry:
            nodes = formula.nodes(leading_rows(self.rules, len(of)))
            formula.break_symmetry(ints(list(dict.fromkeys(nodes.tolist()))), 0)

    def solve(self, seconds: float, ceiling: float = np.inf, settings: dict | None = None) -> Found:
        """Search for so many deterministic seconds, among labels of a value below `ceiling`."""
        scale, constant, error = self._set_objective(ceiling)
        while True:
            values, bound, finished = self.solver.solve(seconds, settings)
            bound = constant + bound / scale - error
            if values is None:
                return Found(None, min(bound, ceiling), finished, finished)
            if self._partial:
                return Found(self.formula.read(values), bound, finished, finished and not error)
            if (labels := _accepted(self.formula, values, self.rules, self.cuts)) is not None:
                return Found(labels, bound, finished, finished and not error)
            if not finished or (seconds := seconds - 0.01) <= 0:
                return Found(None, bound, False)

    def improve(
        self, colours: Ints, allowed: Bools, seconds: float, ceiling: float
    ) -> tuple[Ints | None, bool]:
        """Labels below the ceiling in which each group keeps its colour or has an `allowed` one.

        The last column of `allowed` is for no colour. Also returns whether the search finished.
        """
        if ceiling != self._ceiling:
            self._set_objective(ceiling)
        literals = np.column_stack([self.formula.member, self.formula.out])
        barred = ~allowed & (literals != 0)
        barred[np.arange(len(colours)), colours] = False
        values, _, finished = self.solver.solve(seconds, BRIEF, -literals[barred])
        if values is None:
            return None, finished
        return _accepted(self.formula, values, self.rules, self.cuts), finished

    def exclude(self, labels: Ints) -> None:
        """Rule out some labels, and those that only name their clusters differently."""
        self.formula.state(differing(labels, ints(np.arange(len(labels))), self._symmetric))

    def _set_objective(self, ceiling: float) -> tuple[float, float, float]:
        """The value is `constant + objective / scale`, to within `error`. Returns those three.

        A literal that alone costs more than the ceiling allows is ruled out, so that its size does
        not round the other costs away.
        """
        self._ceiling = ceiling
        if self._objective is None:
            return 1.0, 0.0, 0.0
        x: Affine = self._objective
        ((variables, factors, constant),) = x.by_entry()
        highs = self.solver.highs(variables)
        room = ceiling + x.error - constant - (factors * highs)[factors < 0].sum()
        dear = (highs == 1) & (factors > 2 * room + 1e-9 * (abs(constant) + abs(ceiling)))
        self.formula.either(-variables[dear])
        variables, factors, highs = variables[~dear], factors[~dear], highs[~dear]
        scale, whole, error = Scaling.of(factors, highs)
        if ceiling < np.inf:  # only labels that beat the ceiling are of use
            most = (ceiling - constant + error + x.error) * scale
            exact = not (error or x.error) and abs(most - round(most)) < 0.01 and abs(most) < 2**46
            limit = (
                round(most) - 1
                if exact
                else math.ceil(min(most + 1e-15 * abs(ceiling * scale), 2**62))
            )
            self.solver.linear(variables.tolist(), whole.tolist(), None, limit)
        constant += self.solver.minimise(variables.tolist(), whole.tolist()) / scale
        return scale, constant, error + x.error
