"""From a condition to rules. Those that the engine has faster paths for are recognised here.

So it does not matter whether a limit was written as a named constraint or with measures.
"""

import math
from typing import Any

import numpy as np

from satclust.data.points import Data
from satclust.expressions.conditions import Comparison, Enough, Every, Not, any_of, every, negation
from satclust.expressions.node import Axis, Node, Shape
from satclust.expressions.operators import (
    OCCUPIED,
    Constant,
    Entry,
    Maximum,
    Sum,
    Terms,
    weighted_sum,
)
from satclust.measures.chosen import Chosen
from satclust.measures.diameter import Diameters
from satclust.measures.distinct import Distinct
from satclust.measures.pairs import Mates, Within
from satclust.measures.total import Total
from satclust.modelling.compiled import compared
from satclust.native import pairs
from satclust.rules.base import Rule, Rules
from satclust.rules.diameter import Diameter, DiameterLimit
from satclust.rules.forms import Load
from satclust.rules.frame import ClusterCount
from satclust.rules.links import Apart, Excluded, Together
from satclust.rules.logic import alternatives, holding, negated
from satclust.rules.sizes import Count, SizeLimit, merged
from satclust.rules.threshold import Threshold
from satclust.rules.values import DistinctLimit
from satclust.tolerance import just_below, resolution, rounding


def rules_of(node: Node, data: Data, sense: bool = True) -> Rules:
    """Rules that hold exactly when a single condition has that truth value."""
    match node:
        case Rule():
            return Rules(node if sense else negated(node))
        case Constant():
            return Rules() if node.array[0] == sense else Rules(alternatives(1, []))
        case Not():
            return rules_of(node.operands[0], data, not sense)
        case Enough():
            options = [rules_of(each, data, sense) for each in node.operands]
            return _merged(Rules(alternatives(node.needed(sense), options)))
        case Every() if sense:
            return _for_each(node.operand, data, True)
        case Every():
            return Rules(negated(rules_of(node, data)))
        case Entry() if isinstance(node.operand, Comparison | Enough | Not):
            if (inner := _entry(node.operand, node.index)) != node:
                return rules_of(inner, data, sense)
    stated = node if sense else negation(node)
    special = _limit(node, sense, stated, data)
    return Rules(holding(stated) if special is None else special)


def _merged(rules: Rules) -> Rules:
    """The two sides of a range of sizes as one rule."""
    first, *others = rules.members or [None]
    if len(others) == 1 and isinstance(first, SizeLimit) and isinstance(others[0], SizeLimit):
        return Rules(both) if (both := merged(first, others[0])) else rules
    return rules


def _entry(node: Node, index: int) -> Node:
    """One entry of a condition, as a condition on single entries."""
    match node:
        case _ if node.axis is Axis.SINGLE:
            return node
        case Not():
            return negation(_entry(node.operands[0], index))
        case Enough():
            return Enough(node.count, [_entry(each, index) for each in node.operands])
        case Comparison() if not np.ndim(node.terms.offset) and len(node.terms.weighted) == 1:
            ((factor, measure),) = node.terms.weighted
            return Comparison(
                weighted_sum([(factor, Entry(measure, index))]), Constant(-node.terms.offset)
            )
    return Entry(node, index)


def _for_each(node: Node, data: Data, sense: bool) -> Rules:
    if isinstance(node, Not):
        return _for_each(node.operands[0], data, not sense)
    if isinstance(node, Enough) and node.needed(sense) == len(node.operands):
        return _merged(Rules(*(_for_each(each, data, sense) for each in node.operands)))
    if node.axis is Axis.SINGLE:
        return rules_of(node, data, sense)
    stated = every(node if sense else negation(node))
    if isinstance(node, Enough) and sense and _outside(node):
        excused, node = node.operands
        if isinstance(node, Enough) and node.count == len(node.operands):
            return Rules(*(_for_each(any_of(excused, each), data, True) for each in node.operands))
    special = _limit(node, sense, stated, data)
    return Rules(holding(stated) if special is None else special)


def _outside(node: Enough) -> bool:
    """Whether the first operand only excuses the points that have no mates to count."""
    excused: Any = node.operands[0]
    if node.count != 1 or len(node.operands) != 2 or not isinstance(excused, Constant):
        return False
    inner = [leaf for leaf in node.leaves() if isinstance(leaf, Mates)]
    return (
        len(inner) == 1
        and excused.axis is Axis.POINTS
        and not excused.array[inner[0].entries].any()
    )


def _limit(node: Node, sense: bool, stated: Node, data: Data) -> Rule | None:
    """The special rule for a comparison of one measure with constants, if there is one."""
    if isinstance(node, Not):
        return _limit(node.operands[0], not sense, stated, data)
    if not isinstance(node, Comparison) or len(node.terms.weighted) != 1:
        return None
    ((factor, measure),), cluster = node.terms.weighted, None
    if isinstance(measure, Entry) and measure.operand.axis is Axis.CLUSTERS:
        cluster, measure = measure.index, measure.operand
    if node.axis is not Axis.SINGLE and (cluster is not None or measure.axis is Axis.SINGLE):
        return None
    upper, nominal = (factor > 0) == sense, -node.terms.offset / factor
    limit = nominal + node.least_tolerance(data.n) / factor
    limit = limit if sense else np.nextafter(limit, -np.inf if upper else np.inf)
    low, high = (-np.inf, limit) if upper else (limit, np.inf)
    match measure:
        case Total() if np.ndim(limit):
            limits = enumerate(np.column_stack(np.broadcast_arrays(low, high)).tolist())
            loads = [Load(measure.weights, a, b, c, True, measure.heading) for c, (a, b) in limits]
            return SizeLimit(stated, loads)
        case Total():
            load = Load(measure.weights, float(low), float(high), cluster, False, measure.heading)
            return SizeLimit(stated, [load])
        case Chosen() if not data.outliers:
            bounds = np.reshape(low, (-1, 1)), np.reshape(high, (-1, 1))
            return Excluded(
                pairs(np.argwhere((measure.table < bounds[0]) | (measure.table > bounds[1])))
            )
        case _ if np.ndim(limit):
            return None
        case Distinct():
            return DistinctLimit(
                stated, measure.codes, np.ceil(low), np.floor(high), cluster, data.outliers
            )
        case Diameters() if upper and nominal >= 0 and (sense or nominal > 0):
            return DiameterLimit(measure.space, nominal if sense else just_below(nominal), cluster)
        case Sum() if measure.operand is OCCUPIED:
            return ClusterCount(math.ceil(max(low, 1)), math.floor(min(high, data.n)))
        case Mates() | Within() if not upper and low <= measure.interval(Shape(data.n, 1, 1, 0))[0]:
            return Rules()
        case Mates() if not upper and (measure.if_true >= 0).all():
            return _with_needed_pairs(measure, low, stated)
        case Mates() if upper and 0 <= high < measure.if_true.min(initial=np.inf):
            return Apart(measure.atoms)
        case Within() if (
            upper and cluster is None and 0 <= high < measure.scores.min(initial=np.inf)
        ):
            return Apart(measure.ends)
    return None


def _with_needed_pairs(mates: Mates, low: float, stated: Node) -> Rule | None:
    """A pair without which its first point cannot reach a lower limit is a must-link."""
    reachable = np.bincount(mates.entries, mates.if_true)[mates.entries]
    needed = reachable - mates.if_true < low - rounding(reachable.max(initial=0))
    return Rules(Together(mates.atoms[needed]), holding(stated)) if needed.any() else None


def recognised(objective: Node) -> Node:
    """A value to minimise, with each term that is a `Threshold` as one."""
    terms, offset, _ = Terms.of(objective)
    found = [(factor, _threshold(node)) for factor, node in terms]
    if all(new is old for (_, new), (_, old) in zip(found, terms, strict=True)):
        return objective
    return weighted_sum([*found, (1.0, Constant(offset))] if offset else found)


def _threshold(node: Node) -> Node:
    match node:
        case Maximum(operand=Diameters(space=space), present=None):
            return Diameter(space)
        case Entry(operand=Diameters(space=space), index=cluster):
            return Diameter(space, cluster)
        case Sum() if node.operand is OCCUPIED:
            return Count()
    return node


def as_good_as(objective: Node, value: Any, data: Data, strictly: bool = False) -> Rules:
    """Rules for labels whose objective is at most `value` or, `strictly`, less."""
    if isinstance(objective, Threshold):
        rules = objective.below(value) if strictly else objective.at_most(value)
        return Rules(ClusterCount(most=0)) if rules is None else rules
    terms, offset, _ = Terms.of(objective)
    if terms == [(-1, Count())] and not offset:
        return Rules(ClusterCount(least=math.floor(-value) + 1 if strictly else math.ceil(-value)))
    if value == math.inf and not strictly:
        return Rules()
    value, slack = min(float(value), 1e300), resolution(value, objective.finest)
    if strictly:
        value = math.ceil(value) - 1 if objective.whole else value - max(3 * slack, 1e-300)
    return rules_of(compared(objective, Constant(value), slack), data)
