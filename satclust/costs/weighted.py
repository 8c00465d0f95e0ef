"""A weighted sum of costs, and the cost that an expression has if it has one."""

from collections.abc import Sequence

import numpy as np

from satclust.costs.base import Cost, Prices
from satclust.costs.dealing import Dealing
from satclust.costs.inertia import InertiaCost
from satclust.costs.medoids import MedoidCost
from satclust.costs.moves import NO_HOME, Moves
from satclust.costs.points import FixedCost
from satclust.data.points import Data
from satclust.expressions.node import Node
from satclust.expressions.operators import Maximum, Sum, Terms, weighted_sum
from satclust.graph.groups import Groups
from satclust.measures.chosen import Chosen, PointCosts
from satclust.measures.dense import Closeness
from satclust.measures.imbalance import Imbalance
from satclust.measures.inertia import Inertia
from satclust.measures.medoids import MedoidDistances
from satclust.native import Floats, Ints, ints
from satclust.tolerance import net


def term_cost(factor: float, node: Node, data: Data) -> tuple[float, Cost] | None:
    """One term of an objective as a cost with a positive weight, if it has prices."""
    match node:
        case PointCosts():
            return 1.0, FixedCost(node.scaled(factor))
        case Sum(operand=Inertia() as inertia) if factor > 0:
            return factor, InertiaCost(data, inertia.weights, exact=True)
        case Sum(operand=MedoidDistances() as medoids) if factor > 0:
            return factor, MedoidCost(data, medoids)
    return None


def cost_of(objective: Node, data: Data, partly: bool = False) -> Cost | None:
    """The cost of an objective whose terms all have prices or, `partly`, of those that have."""
    found = [term_cost(*term, data) for term in Terms.of(objective).weighted]
    priced = sorted(filter(None, found), key=lambda each: isinstance(each[1], FixedCost))
    if not priced or (len(priced) < len(found) and not partly):
        return None
    return priced[0][1] if len(priced) == 1 else WeightedCost(priced)


def tie_break(objective: Node, data: Data) -> Cost:
    """The prices by which the engine picks among valid labels, in a search for that objective."""
    if isinstance(objective, PointCosts) and objective.table is None and len(objective.homes) == 1:
        home = objective.homes[0][0]
        return Moves(data, ints(np.where(home < 0, NO_HOME, home)))
    if cost := cost_of(objective, data, partly=True):
        return cost
    match Terms.of(objective).weighted:
        case [(factor, Maximum(operand=operand))] if factor > 0:
            match Terms.of(operand).weighted:
                case [(sign, Chosen(table=table))]:  # squares keep the worst choices rare
                    spread = sign * table - (sign * table).min()
                    return FixedCost(PointCosts(data.n, (spread / (spread.max() or 1)) ** 2))
    for leaf in objective.leaves():
        if isinstance(leaf, Imbalance):
            return Dealing(leaf.column)
    if any(isinstance(leaf, Closeness) for leaf in objective.leaves()):
        x = data.embedding
        return Dealing(x[:, x.var(axis=0).argmax()] if x.size else np.zeros(data.n))
    return InertiaCost(data)


class WeightedCost(Cost):
    def __init__(self, parts: Sequence[tuple[float, Cost]]) -> None:
        self.parts = parts

    def value(self, labels: Ints) -> float:
        return net(np.array([weight * cost.value(labels) for weight, cost in self.parts]))

    def prices(self, groups: Groups, k: int, colours: Ints) -> Prices | None:
        found = ((weight, cost.prices(groups, k, colours)) for weight, cost in self.parts)
        return _WeightedPrices([(weight, prices) for weight, prices in found if prices is not None])

    def first_prices(
        self, groups: Groups, k: int, pins: Ints, rng: np.random.Generator, starts: float
    ) -> Prices | None:
        """The last part's come first, and the others' centres are fitted to what those suggest."""
        leading = self.parts[-1][1].first_prices(groups, k, pins, rng, starts)
        return leading and self.prices(groups, k, leading.cheapest)


class _WeightedPrices(Prices):
    def __init__(self, parts: Sequence[tuple[float, Prices]]) -> None:
        self.parts, self.groups, self.k = parts, parts[0][1].groups, parts[0][1].k
        self.value = sum(weight * prices.value for weight, prices in parts)

    def table(self, nodes: Ints) -> Floats:
        return np.sum([weight * prices.table(nodes) for weight, prices in self.parts], axis=0)

    def exact_table(self, nodes: Ints, colours: Ints) -> Floats:
        return np.sum([w * prices.exact_table(nodes, colours) for w, prices in self.parts], axis=0)

    def refit(self, colours: Ints) -> Prices:
        return _WeightedPrices([(weight, prices.refit(colours)) for weight, prices in self.parts])

    def regrouped(self, groups: Groups) -> Prices:
        return _WeightedPrices([(w, prices.regrouped(groups)) for w, prices in self.parts])

    def node(self) -> Node:
        return weighted_sum([(weight, prices.node()) for weight, prices in self.parts])
