"""Dynamic slope scaling (Kim and Pardalos, 1999), for objectives that charge for opening a cluster.

No single move closes a full cluster, and none pays for opening an empty one.
"""

import numpy as np

from satclust.effort import Effort
from satclust.engine.annealer.search import Heat
from satclust.engine.guesses import orders
from satclust.engine.loads import Loads
from satclust.engine.local_search import LocalSearch
from satclust.expressions.node import Axis, Node
from satclust.expressions.operators import OCCUPIED, Constant, Scaled, Sum, Terms, weighted_sum
from satclust.measures.total import Total
from satclust.methods.base import Method, Problem, annealing_work
from satclust.methods.incumbent import Incumbent
from satclust.native import Floats, ints, totals
from satclust.rules.base import annealable
from satclust.rules.sizes import Count

_ROUNDS = 6
_HEAT = Heat(0.05, 0.0)
_SCATTER = 0.15  # the deviation of the logarithms of the first prices, after the first call


class SlopeScaling(Method):
    """The charge for opening a cluster is spread over its load, as a price that moves can follow.

    The first prices are for full clusters, and each round's are for the loads of the last.
    """

    share = 0.4
    _scatter = 0.0

    def applies(self, problem: Problem) -> bool:
        rules = problem.rules
        followed = problem.objective.tracked and all(map(annealable, rules))
        spatial = rules.adjacency or rules.fast.lower(1).far
        alike = problem.symmetric and rules.symmetric
        if spatial or alike or not followed or problem.shape.least == problem.search.most:
            return False
        return bool(_split(problem.objective, problem.search.most)[0].any())

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        search, k = problem.search, problem.search.most
        contracted = search.problem(problem.rules, k)
        groups, local = contracted.groups, LocalSearch(contracted, search.rng)
        charges, rest = _split(problem.objective, k)
        weights, loads = _capacities(local.loads)
        loads = loads * search.rng.lognormal(0, self._scatter, k)
        self._scatter = _SCATTER
        load = Total((weights / groups.sizes)[groups.of])
        heaviest_first = ints(np.argsort(-weights, kind="stable"))
        order = [*orders(groups, *problem.rules.checked.batched), heaviest_first][0]
        work, labels = budget.level * annealing_work(problem.data.n) / 4 / _ROUNDS, incumbent.labels
        for _ in range(_ROUNDS):
            prices = Constant(charges / loads, Axis.CLUSTERS)
            relaxed = weighted_sum([*rest, (1.0, Sum(Scaled(load, prices)))])
            built = local.constructed(order, relaxed, labels[groups.first])
            start = labels if built is None else built
            found = local.anneal(
                start[groups.first], relaxed, work, [_HEAT] * 2, n_jobs=search.n_jobs
            )
            labels = min((x for x in [start, *found] if x is not None), key=problem.value)
            incumbent.offer(labels)
            held = totals(labels[groups.first], weights, k)
            loads = np.where(held > 0, held, loads)


def _split(objective: Node, k: int) -> tuple[Floats, list[tuple[float, Node]]]:
    """What opening each cluster costs, and the other terms."""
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


def _capacities(loads: Loads) -> tuple[Floats, Floats]:
    """The weights of the groups under the tightest limit, and the most that each cluster holds."""
    weights = loads.tightest_weights()
    limits = [kind.high for kind in loads.kinds if kind.weights is weights]
    most = limits[0] if limits else np.full(loads.problem.k, np.inf)
    total = weights.sum() or 1.0
    return weights, most.clip(1e-9 * total, total)
