"""An objective as the annealer wants it: merged sums, a smooth guide, and moves worth trying."""

from typing import NamedTuple

import numpy as np

from satclust import thresholds
from satclust.expressions import cells
from satclust.expressions.affine import Affine
from satclust.expressions.network import Network
from satclust.expressions.node import Algebra, Labelling, Node, Operator
from satclust.expressions.operators import Maximum, Terms, weighted_sum
from satclust.measures.chosen import PointCosts
from satclust.measures.dense import tracked_pairs
from satclust.measures.indicators import Indicators
from satclust.measures.pairs import PairCosts, pairs_within
from satclust.native import Ints
from satclust.rules.penalty import Penalty
from satclust.rules.sizes import SizeSpread
from satclust.rules.threshold import Threshold

_LOWER = 0.5  # the part of the way from the mean of the entries to the least that it can be
_GENTLE = 3  # moves, over which the slope of a smoothed maximum grows to that of the maximum


class Parts(NamedTuple):
    """An objective as one sum over points, one over pairs, other weighted terms and a constant."""

    points: PointCosts | None
    pairs: PairCosts | None
    others: list[tuple[float, Node]]
    offset: float

    @classmethod
    def of(cls, objective: Node) -> "Parts":
        waiting, offset, _ = Terms.of(objective)
        points, pairs, others = None, None, []
        for factor, node in waiting:  # the list grows by the terms of a penalty
            if isinstance(node, PointCosts):
                points = node.scaled(factor) if points is None else points + node.scaled(factor)
            elif isinstance(node, PairCosts):
                pairs = node.scaled(factor) if pairs is None else pairs + node.scaled(factor)
            elif isinstance(node, Penalty):
                waiting += Terms.of(node.expression, factor).weighted
            else:
                others.append((factor, node))
        return cls(points, pairs, others, offset)


class _Unsmoothed(Operator):
    """The same value, for which the guide has no stand-in."""

    def values(self, at: Labelling) -> np.ndarray:
        return at.of(self.operands[0])

    def build(self, algebra: Algebra) -> Affine:
        return algebra.term(self.operands[0])


def unsmoothed(objective: Node) -> Node:
    """An objective that is its own guide."""
    sums = PointCosts | PairCosts
    terms = Terms.of(objective).weighted
    return weighted_sum([(f, x if isinstance(x, sums) else _Unsmoothed(x)) for f, x in terms])


def build(network: Network, parts: Parts, labels: Ints) -> tuple[Affine, Affine]:
    """The objective, and what guides the search. The two are one object unless a term is flat.

    A maximum is flat under nearly every move, so the guide has the squares of how far the entries
    lie above their mean at `labels`, with the same slope at the greatest. For other flat terms it
    has their `Network.slope`.
    """
    plain = [Affine.fixed(0.0)] if parts.pairs is None else [_pairs(network, parts.pairs)]
    if parts.points is not None:
        plain.append(network.term(parts.points))
    maxima, smooth = [], []
    for factor, node in parts.others:
        inner = node.expression or node if isinstance(node, Threshold) else node
        inner = node.spread if isinstance(node, SizeSpread) else inner
        for weight, term in Terms.of(inner, factor).weighted:
            if isinstance(term, Maximum) and weight > 0:
                maxima.append((weight, term))
                slope = network.slope(term.operand, weight / network.size(term.operand))
            else:
                plain.append(network.term(term) * weight)
                slope = network.slope(term, weight)
            if slope is not None:
                smooth.append(slope.total())
    mixed = any(len(each.variables) for each in plain)
    for weight, term in maxima:
        smooth.append(_smoothed(network, term, labels, mixed, len(maxima) == 1) * weight)
    objective = Affine.sum(plain + [network.term(term) * weight for weight, term in maxima])
    if not smooth:
        return objective, objective
    return objective, Affine.sum([*smooth, objective] if mixed else smooth)


def _smoothed(network: Network, maximum: Maximum, labels: Ints, mixed: bool, alone: bool) -> Affine:
    """The squares of how far the entries lie above a level, which is about their mean.

    If the maximum is `alone` and all the clusters' entries can fall together, the level is lower.
    If it is `mixed` with other terms, the squares are too gentle to block their moves.
    """
    entries, operand = maximum.entries(labels), maximum.operand
    level = float(entries.mean()) if len(entries) else 0.0
    least_mean = operand.total_interval(network.shape)[0] / max(len(entries), 1)
    if alone and maximum.by_cluster and -np.inf < least_mean < level:
        level -= _LOWER * (level - least_mean)
    height = entries.max(initial=level) - level
    if mixed:
        height = max(height, _GENTLE * network.unit(operand))
    squares = network.add(cells.RAMP, maximum.masked(network, network.term(operand) - level))
    return squares.total() * (0.5 / (height or 1.0))


def _pairs(network: Network, costs: PairCosts) -> Affine:
    n, rest = network.groups.n, Affine.fixed(0.0)
    if costs.any_pair:
        rest = network.term(pairs_within(costs.n)) * costs.any_pair
    crowded = len(costs.ends) > thresholds.CROWDED_PAIRS * n
    crowded = crowded and n * max(n, network.k) <= thresholds.TABLE_CELLS / 2
    if not crowded or (network.shape.spare and (costs.parted != costs.absent).any()):
        return (
            Indicators(costs.ends, costs.joined_beyond, costs.parted, costs.absent).track(network)
            + rest
        )
    ends = network.groups.of[costs.ends]
    kept = (ends >= 0).all(axis=1)
    keys, weights = ends[kept] @ np.array([n, 1]), -costs.attraction[kept]
    table = np.bincount(keys, weights, n * n).reshape(n, n)
    return tracked_pairs(network, table + table.T) + rest
