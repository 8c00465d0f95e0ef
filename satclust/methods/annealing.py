"""Simulated annealing with moves and swaps, which runs any expression under any rules."""

import numpy as np

from satclust import clock, thresholds
from satclust.costs.base import Linearised
from satclust.costs.weighted import cost_of, term_cost
from satclust.effort import Effort
from satclust.engine.annealer.layout import FLAT
from satclust.engine.improve import for_annealing
from satclust.engine.local_search import LocalSearch
from satclust.engine.problem import Contracted
from satclust.expressions.conditions import Not
from satclust.expressions.node import Node
from satclust.expressions.operators import Constant, Sum, weighted_sum
from satclust.measures.dense import Closeness
from satclust.measures.inertia import Inertia
from satclust.measures.medoids import MedoidDistances
from satclust.methods.base import GoodEnough, Method, Problem
from satclust.methods.incumbent import Incumbent
from satclust.methods.pool import ClusterPool
from satclust.methods.relaxation import Relaxations
from satclust.native import Ints
from satclust.rules.base import Rule, Rules
from satclust.rules.penalty import Penalty
from satclust.thresholds import Stopping

Heat = tuple[float, float]
_STAGES = 8  # of a run under prices that have to be refitted
# The ranges of temperature that runs take in turn, for a typical move's cost of 1. A last
# temperature of 0 is found from the smallest change.
_SUMS = (0.25, 0.04), (0.5, 0.06), (0.12, 0.02)
_MEDOIDS = (0.3, 0.03), (0.9, 0.05)
_DIVERSITY = ((0.3, 0.01),)
_PRICED = (0.15, 0.005), (0.4, 0.01)
_PENALTY = (0.35, 0.08), (0.55, 0.12)
_GENERAL = (0.3, 0.0), (0.05, 0.0)


class Annealing(Method):
    """Annealing follows every measure under a move, and pays a penalty for a broken rule.

    A term that it cannot follow has a stand-in, or is left to other methods.
    """

    def __init__(self, relaxations: Relaxations) -> None:
        self.relaxations, self._turn = relaxations, 0
        self._pool: ClusterPool | None = None
        self._local: tuple[LocalSearch, Node, Node] | None = None

    def applies(self, problem: Problem) -> bool:
        parts = problem.parts
        followed = (x.tracked or _has_stand_in(problem, factor, x) for factor, x in parts.others)
        return bool(parts.points or parts.pairs or any(followed))

    def stopping(self, problem: Problem) -> Stopping:
        if isinstance(problem.objective, Penalty):
            return thresholds.PENALTY
        gain = thresholds.SUMS.gain if problem.objective.linear else thresholds.DISTANCE_GAIN
        if problem.data.n > thresholds.LARGE_SUM or _heats(problem) in (_DIVERSITY, _PRICED):
            gain = 1e-3
        stopping = thresholds.SUMS._replace(gain=gain)
        if problem.rules.adjacency and gain < 1e-4:  # regions gain by new starts, which are rare
            return stopping._replace(patience=1)
        return stopping

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        n, (per_point, most) = problem.data.n, thresholds.ANNEALING_WORK
        if isinstance(problem.objective, Penalty):
            return self._by_doubling(
                problem, incumbent, budget.level * min(per_point * n, most) / 6
            )
        near = incumbent.closed(thresholds.LARGE_SUM_GAP * (incumbent.value > 0))
        if n > thresholds.LARGE_SUM and problem.search.patience < np.inf and near:
            raise GoodEnough
        settled, heats = self.relaxations.settled(incumbent.labels), _heats(problem)
        work = budget.level * min(per_point * (n - len(settled)), most)
        if not self._turn:
            self._begin(problem, incumbent, work, settled)
        if self._pool is not None:
            self._pool.add(incumbent.labels)
        runs = len(heats) if n <= thresholds.LARGE_SUM else 1
        runs *= round(budget.level**0.5) if self._pool and runs > 1 else 1
        for _ in range(runs):
            if not incumbent.closed(problem.epsilon):
                self._walk(problem, incumbent, work / runs, heats[self._turn % len(heats)], settled)
        if incumbent.closed(problem.epsilon):
            return
        latest = incumbent.latest
        if self._pool is not None:
            with clock.share(0.5):
                combined = self._pool.combined(problem.search.most, work / 4e9)
                self.relaxations.take(problem, incumbent, combined)
        if cost_of(problem.objective, problem.data):
            self.relaxations.take(problem, incumbent, latest)
            incumbent.latest = incumbent.labels

    def _begin(self, problem: Problem, incumbent: Incumbent, work: float, settled: Ints) -> None:
        """Where no relaxation makes a guess, brief runs come first. They often meet the bound."""
        factor, term = problem.only_term()
        if isinstance(term, Sum) and isinstance(term.operand, MedoidDistances) and factor > 0:
            self._pool = ClusterPool(term.operand, problem.rules)
        heats = _heats(problem)
        brief = {_DIVERSITY: [0.03], _GENERAL: [0.01, 0.03, 0.1]}.get(heats, [])
        for part in brief if problem.data.n <= thresholds.LARGE_SUM else []:
            if not incumbent.closed(problem.epsilon):
                self._walk(problem, incumbent, part * work, heats[0], settled)

    def _by_doubling(self, problem: Problem, incumbent: Incumbent, work: float) -> None:
        """Short runs first, so that even a brief time limit leaves time for the objective."""
        settled = incumbent.labels[:0]
        with clock.share(0.9):
            for length in incumbent.lengths(tries=2 if self._turn else 4):
                self._walk(problem, incumbent, work * length, _PENALTY[self._turn % 2], settled)

    def _walk(
        self, problem: Problem, incumbent: Incumbent, work: float, heat: Heat, settled: Ints
    ) -> None:
        self._turn += 1
        labels = incumbent.labels
        if incumbent.latest is not labels and problem.value(incumbent.latest) == incumbent.value:
            labels = incumbent.latest  # so that the search drifts along a plateau
        local, objective, ties = self._laid_out(problem, labels, settled)
        first = local.problem.groups.first
        if not any(isinstance(leaf, Linearised) for leaf in objective.leaves()):
            found = local.anneal(labels[first], objective, work, heat, ties)
        else:
            for hot in np.geomspace(heat[0], heat[1] or heat[0] / 30, _STAGES):
                fitted = _followed(problem, local.problem, labels)
                found = local.anneal(labels[first], fitted, work / _STAGES, (hot, hot / 2))
                found = labels = labels if found is None else found
        if found is not None:
            incumbent.offer(found)
            if self._pool is not None:
                self._pool.add(found)

    def _laid_out(
        self, problem: Problem, labels: Ints, settled: Ints
    ) -> tuple[LocalSearch, Node, Node]:
        """The local search, what it minimises, and what breaks its ties."""
        search, known = problem.search, self._local
        penalty = isinstance(problem.objective, Penalty)
        k = search.most
        if penalty:
            k = max(int(labels.max()) + 1, min(k, thresholds.MANY_CLUSTERS))
        elif not problem.symmetric and len(labels) > thresholds.LARGE_SUM:
            k = min(k, max(2 * int(labels.max()) + 8, *problem.objective.named, 0) + 1)
        guard = _kept(problem, labels) if penalty or self._turn % 2 else Rules()
        rules = for_annealing(problem.rules + guard, labels)
        same = known and not len(settled) and known[0].problem.rules.members == rules.members
        if known and same and labels.max() < known[0].problem.k:
            return known
        contracted = search.problem(rules, k)
        objective = _followed(problem, contracted, labels)
        ties = _ties(problem, contracted, labels) if penalty else FLAT
        clock.check()
        local = LocalSearch(contracted, search.rng, contracted.groups.containing(settled))
        self._local = local, objective, ties
        return self._local


def _heats(problem: Problem) -> tuple[Heat, ...]:
    others = [term for _, term in problem.parts.others]
    if not others:
        return _SUMS
    if all(isinstance(term, Closeness) for term in others):
        return _DIVERSITY
    measures = [
        getattr(term, "operand", None) if isinstance(term, Sum) else None for term in others
    ]
    if all(isinstance(each, MedoidDistances) for each in measures):
        return _MEDOIDS
    if any(isinstance(each, Inertia | MedoidDistances) for each in measures):
        return _PRICED
    return _GENERAL


def _has_stand_in(problem: Problem, factor: float, term: Node) -> bool:
    return isinstance(term, Closeness) or term_cost(factor, term, problem.data) is not None


def _followed(problem: Problem, contracted: Contracted, labels: Ints) -> Node:
    """The objective as far as annealing can follow it, with stand-ins that are fitted to labels."""
    parts, groups = problem.parts, contracted.groups
    terms: list[tuple[float, Node]] = [(1.0, x) for x in (parts.points, parts.pairs) if x]
    for factor, term in parts.others:
        if priced := term_cost(factor, term, problem.data):
            prices = priced[1].prices(groups, contracted.k, labels[groups.first])
            assert prices is not None
            terms.append((factor, prices.node()))
        elif term.tracked:
            terms.append((factor, term))
        elif isinstance(term, Closeness):  # clusters with the most inertia are diverse too
            spread = Inertia(problem.data, exact=False).summed()
            terms += [(-factor, spread)] if spread.tracked else []
    return weighted_sum(terms) if terms else FLAT


def _kept(problem: Problem, labels: Ints) -> Rules:
    """The soft rules that annealing cannot follow, and that `labels` obeys."""
    unseen = (x for factor, x in problem.parts.others if factor > 0 and not x.tracked)
    rules = (term.operands[0] for term in unseen if isinstance(term, Not))
    return Rules(*(x for x in rules if isinstance(x, Rule) and x.broken(labels) is None))


def _ties(problem: Problem, contracted: Contracted, labels: Ints) -> Node:
    """The next objective's cost, at a fiftieth of the lightest weight for each group."""
    assert isinstance(problem.objective, Penalty)
    cost = problem.search.prices(contracted, problem.query).node()
    if isinstance(cost, Constant) or not cost.tracked:
        return FLAT
    size = np.ptp(cost.interval(contracted.shape)) * 2 / contracted.groups.n
    if not 0 < size < np.inf:
        return FLAT
    return weighted_sum([(0.02 * problem.objective.lightest / size, cost)])
