"""A weighted sum of costs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from satclust.costs.base import Cost, Prices, Terms
from satclust.graph.groups import Groups
from satclust.native import Floats, Ints
from satclust.rules.base import Rules
from satclust.tolerance import net


class WeightedCost(Cost):
    """It has prices, or terms, if all its parts have."""

    def __init__(self, parts: Sequence[tuple[float, Cost]]) -> None:
        self.parts, self.priced = parts, all(cost.priced for _, cost in parts)

    def value(self, labels: Ints) -> float:
        return net(np.array([weight * cost.value(labels) for weight, cost in self.parts]))

    def prices(self, groups: Groups, k: int, colours: Ints) -> Prices | None:
        found = ((w, cost.prices(groups, k, colours)) for w, cost in self.parts if self.priced)
        known = [(weight, prices) for weight, prices in found if prices is not None]
        return _WeightedPrices(known) if self.priced else None

    def first_prices(
        self, groups: Groups, k: int, pins: Ints, rng: np.random.Generator, starts: float
    ) -> Prices | None:
        """The last part's come first, and the others' centres are fitted to what those suggest."""
        leading = self.parts[-1][1].first_prices(groups, k, pins, rng, starts)
        return leading and self.prices(groups, k, leading.cheapest)

    def terms(self, groups: Groups, k: int, colours: Ints) -> Terms | None:
        total: Terms | None = Terms()
        for weight, cost in self.parts:
            if total is None or (own := cost.terms(groups, k, colours)) is None:
                return None
            both = total.plus(own.scaled(weight))
            if both is None and (prices := cost.prices(groups, k, colours)):
                both = total.plus(Prices.terms(prices).scaled(weight))
            total = both
        return total

    def guarded(self, labels: Ints) -> Rules:
        return Rules(*(cost.guarded(labels) for _, cost in self.parts))

    def renamed(self, labels: Ints, k: int) -> Ints:
        for _, cost in self.parts:
            labels = cost.renamed(labels, k)
        return labels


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
