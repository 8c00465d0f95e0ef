"""Objectives that charge for opening a cluster, as in facility location.

No single move closes a full cluster, and none pays for opening an empty one. So the clusters are
chosen by add and drop steps (Kuehn and Hamburger, 1963), and by dynamic slope scaling (Kim and
Pardalos, 1999).
"""

import numpy as np

from satclust import clock, thresholds
from satclust.effort import Effort
from satclust.engine.annealer.search import Heat
from satclust.engine.guesses import orders
from satclust.engine.local_search import LocalSearch
from satclust.engine.problem import Contracted
from satclust.expressions.node import Axis, Node
from satclust.expressions.operators import OCCUPIED, Constant, Scaled, Sum, Terms, weighted_sum
from satclust.measures.chosen import PointCosts
from satclust.measures.total import Total
from satclust.methods.base import Method, Problem, annealing_work, repaired
from satclust.methods.incumbent import Incumbent
from satclust.native import Bools, Floats, ints, totals
from satclust.rules.base import annealable
from satclust.rules.sizes import Count

_ROUNDS, _WORK = 6, 0.25  # of slope scaling; and its annealing, as a part of that of `Annealing`
_HEAT = Heat(0.05, 0.0)
_SCATTER = 0.15  # the deviation of the logarithms of the first prices, after the first call


def _charges(problem: Problem) -> Floats:
    """What opening each cluster costs. It is all 0 unless the choice of clusters matters."""
    k, rules = problem.search.most, problem.rules
    if problem.shape.least == k or (problem.objective.symmetric and rules.symmetric):
        return np.zeros(k)
    return _split(problem.objective, k)[0]


class AddAndDrop(Method):
    """Clusters are opened, closed and exchanged while that lowers charges and points' costs.

    It knows of barred clusters. What else its guess breaks is repaired.
    """

    share = 0.5

    def applies(self, problem: Problem) -> bool:
        tabulated = problem.data.n * problem.search.most <= thresholds.TABLE_CELLS
        return tabulated and bool(_charges(problem).any())

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        k, self.finished = problem.search.most, True
        costs = problem.parts.points or PointCosts(problem.data.n)
        contracted, charges = problem.search.problem(problem.rules, k), _charges(problem)
        everyone = ints(np.arange(contracted.groups.n))
        table = costs.by_group(contracted.groups, everyone, k)
        table[~contracted.allowed(everyone)] = table.max() + np.ptp(table) + charges.sum()
        opened = np.flatnonzero(_opened(table, charges, contracted))
        guess = contracted.groups.labels(ints(opened[table[:, opened].argmin(axis=1)]))
        if problem.rules.counting and not problem.allows(guess):
            return  # it is far from valid under limits on sizes, which `SlopeScaling` knows of
        if (labels := repaired(problem, guess)) is not None:
            incumbent.offer(labels)


def _opened(table: Floats, charges: Floats, problem: Contracted) -> Bools:
    """A set of clusters that no single addition, removal or exchange makes cheaper."""
    opened, rows = np.zeros(problem.k, np.bool_), np.arange(len(table))
    opened[np.argmin(table.sum(axis=0) + charges)] = True
    while True:
        clock.check()
        names, own = np.flatnonzero(opened), table[:, opened]
        best = own.argmin(axis=1)
        first = own[rows, best]
        own[rows, best] = table.max()
        second = own.min(axis=1)
        add = np.minimum(table - first[:, None], 0).sum(axis=0) + np.where(opened, np.inf, charges)
        if len(names) < problem.least or (len(names) < problem.most and add.min() < 0):
            opened[add.argmin()] = True
            continue
        drop = np.bincount(best, second - first, len(names)) - charges[names]
        if len(names) > problem.least and drop.min() < 0:
            opened[names[drop.argmin()]] = False
            continue
        losses = table.clip(first[:, None], second[:, None]) - first[:, None]
        exchange = np.array([losses[best == at].sum(axis=0) for at in range(len(names))])
        exchange += add - charges[names, None]
        if exchange.min() >= -1e-9 * charges.max():
            return opened
        closing, opening = np.unravel_index(exchange.argmin(), exchange.shape)
        opened[names[closing]], opened[opening] = False, True


class SlopeScaling(Method):
    """The charge for opening a cluster is spread over its load, as a price that moves can follow.

    The first prices are for full clusters, and each round's are for the loads of the last.
    """

    share = 0.4
    _scatter = 0.0

    def applies(self, problem: Problem) -> bool:
        rules = problem.rules
        followed = problem.objective.tracked and all(map(annealable, rules))
        # Greedy insertion knows nothing of distances and maps.
        return followed and not rules.spatial and rules.counting and bool(_charges(problem).any())

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        search, k, labels = problem.search, problem.search.most, incumbent.labels
        contracted = search.problem(problem.rules, k)
        groups, local = contracted.groups, LocalSearch(contracted, search.rng)
        charges, rest = _split(problem.objective, k)
        weights, capacities = local.loads.tightest()
        total = weights.sum() or 1.0
        expected = capacities.clip(1e-9 * total, total) * search.rng.lognormal(0, self._scatter, k)
        self._scatter = _SCATTER
        load = Total((weights / groups.sizes)[groups.of])
        by_rules = orders(groups, *problem.rules.checked.batched)
        order = by_rules[0] if by_rules else ints(np.argsort(-weights, kind="stable"))
        work = _WORK * budget.level * annealing_work(problem.data.n) / _ROUNDS
        for _ in range(_ROUNDS):
            prices = Constant(charges / expected, Axis.CLUSTERS)
            relaxed = weighted_sum([*rest, (1.0, Sum(Scaled(load, prices)))])
            built = local.constructed(order, relaxed, labels[groups.first])
            start = labels if built is None else built
            colours = start[groups.first]
            found = local.anneal(colours, relaxed, work, [_HEAT] * 2, n_jobs=search.n_jobs)
            labels = min((x for x in [start, *found] if x is not None), key=problem.value)
            incumbent.offer(labels)
            held = totals(labels[groups.first], weights, k)
            expected = np.where(held > 0, held, expected)


def _split(objective: Node, k: int) -> tuple[Floats, list[tuple[float, Node]]]:
    """The charge for opening each cluster, and the other terms. A reward for it is left out."""
    charges, rest = np.zeros(k), []
    for factor, term in Terms.of(objective).weighted:
        summed = term.expression if isinstance(term, Count) else term
        if not isinstance(summed, Sum) or not summed.by_cluster:
            rest.append((factor, term))
            continue
        inner, offset, _ = Terms.of(summed.operand, factor)
        charges += offset[:k] if np.ndim(offset) else offset
        for own, node in inner:
            if node == OCCUPIED:
                charges += own
            elif isinstance(node, Scaled) and node.operand == OCCUPIED:
                charges += own * node.factors.first(k)
            else:
                rest.append((own, Sum(node) if node.axis is Axis.CLUSTERS else node))
    return charges.clip(min=0), rest
