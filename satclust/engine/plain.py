"""The plain encoding: a node for each row and a clause for each pair, with no heuristic."""

import numpy as np

from satclust.engine.attempt import Lessons, stuck
from satclust.engine.encoding import Decision
from satclust.native import Ints
from satclust.rules.base import Rules


def next_labels(
    decision: Decision, rules: Rules, lessons: Lessons, conflicts: int | None = None
) -> Ints | None:
    """A solution of a formula in which `rules` are stated, once the lazy ones have had their say.

    If the formula leaves rows out, they cannot be asked, and the colours are by node.
    """
    formula, seen = decision.formula, set[bytes]()
    while (values := decision.solve(conflicts=conflicts)) is not None:
        if not formula.whole:
            return formula.read(values)
        labels = formula.read(values)[formula.nodes(np.arange(len(formula.group_of)))]
        lazy = (each for each in formula.in_force(values) if each.rule.lazy)
        broken = [each for each in lazy if each.rule.broken(labels) is not None]
        if not broken or rules.hold(labels):
            return labels
        if values.tobytes() in seen or not lessons.learn(formula, broken, labels):
            raise stuck()
        seen.add(values.tobytes())
    return None


def leading_rows(rules: Rules, n: int) -> Ints:
    """All rows, in an order that makes breaking the symmetry between colours tell early.

    The rows of the scarcest quota come first. With too few, the last colour then plainly has none.
    """
    loads = rules.fast.lower(1).loads
    scarce = [load.weights for load in loads if load.low > 0 <= load.weights.min()]
    weights = min(scarce, key=np.count_nonzero, default=np.ones(n))
    return np.argsort(weights == 0, kind="stable").astype(np.int32)
