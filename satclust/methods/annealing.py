"""Simulated annealing with moves and swaps, which runs any expression under any rules."""

from functools import partial

import numpy as np

from satclust import clock, parallel, thresholds
from satclust.costs.base import Linearised
from satclust.costs.weighted import cost_of, term_cost
from satclust.effort import Effort
from satclust.engine.annealer.layout import FLAT
from satclust.engine.annealer.objective import unsmoothed
from satclust.engine.annealer.search import Heat
from satclust.engine.improve import for_annealing
from satclust.engine.local_search import LocalSearch
from satclust.engine.problem import Contracted
from satclust.expressions.conditions import Not
from satclust.expressions.node import Node
from satclust.expressions.operators import Constant, Maximum, Sum, Terms, weighted_sum
from satclust.measures.dense import Closeness
from satclust.measures.imbalance import Imbalance
from satclust.measures.inertia import Inertia, TotalInertia
from satclust.measures.medoids import MedoidDistances
from satclust.methods.base import GoodEnough, Method, Problem, annealing_work
from satclust.methods.incumbent import Incumbent
from satclust.methods.pool import ClusterPool
from satclust.methods.relaxation import Relaxations
from satclust.native import Ints
from satclust.rules.base import Rule, Rules
from satclust.rules.penalty import Penalty
from satclust.thresholds import Stopping

_FEW_ON_A_MAP = 2_000  # points
_STAGES = 8  # of a run under prices that have to be refitted
# The first range of temperatures, for a typical move's cost of 1. Sums over points and pairs freeze
# within a narrow range. A last temperature of 0 is found from the smallest change.
_SUMS, _DISTANCES, _GENERAL = Heat(0.25, 0.05), Heat(0.25, 0.015), Heat(0.08, 0.0)
_COOL = Heat(0.01, 0.0)
_POLISHING = 0.4  # the work of the runs that have no stand-ins, as a part of that of the others
_HOTTER = 2.4  # the second of two runs, over the first
_SCALES = 1 / 16, 4  # the range in which both are scaled
_STIFFER = 10  # the rise in the least penalty weight, after a run that met no valid labels


class Annealing(Method):
    """Annealing follows every measure under a move, and pays a penalty for a broken rule.

    It makes two runs at a time from the best labels, one hotter than the other, and shifts both
    temperatures towards the better run. A term that it cannot follow has a stand-in, or is left to
    other methods.
    """

    def __init__(self, relaxations: Relaxations) -> None:
        self.relaxations, self._turn = relaxations, 0
        self._scale = self._rigour = 1.0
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
        if problem.data.n > thresholds.LARGE_SUM or _is_costly(problem):
            gain = 1e-3
        # An imbalance tends to 0, so its gains are judged beside what chance leaves in one cluster.
        summed = ((factor, _summed(term)) for factor, term in problem.parts.others)
        scale = sum(abs(f) * x.by_chance for f, x in summed if isinstance(x, Imbalance))
        stopping = thresholds.SUMS._replace(gain=max(gain, 2e-3) if scale else gain, scale=scale)
        if problem.rules.adjacency and gain < 1e-4:  # regions gain by new starts, which are rare
            return stopping._replace(patience=1, settles=False)
        return stopping._replace(provable=not isinstance(problem.only_term()[1], TotalInertia))

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        n = problem.data.n
        if isinstance(problem.objective, Penalty):
            return self._by_doubling(problem, incumbent, budget.level * annealing_work(n) / 6)
        near = incumbent.closed(thresholds.LARGE_SUM_GAP * (incumbent.value > 0))
        if n > thresholds.LARGE_SUM and problem.search.patience < np.inf and near:
            raise GoodEnough
        settled = self.relaxations.settled(incumbent.labels)
        work = budget.level * annealing_work(min(n - len(settled), 4 * _groups(problem)))
        factor, term = problem.only_term()
        if not self._turn and factor > 0 and isinstance(_summed(term), MedoidDistances):
            self._pool = ClusterPool(term.operands[0], problem.rules)
            self._pool.add(incumbent.labels)
        for part in self._parts(problem, budget.level):
            if not incumbent.closed(problem.epsilon):
                self._race(problem, incumbent, part * work, settled)
        if not incumbent.closed(problem.epsilon):
            self._polish(problem, incumbent, _POLISHING * work)
        if incumbent.closed(problem.epsilon):
            return
        latest = incumbent.latest
        if self._pool is not None:
            with clock.share(0.5):
                combined = self._pool.combined(problem.search.most, work / 4e9)
                self.relaxations.take(problem, incumbent, combined)
        # On a map a descent is slow, and gains much only where fixed costs place the regions.
        worthwhile = problem.parts.points or not problem.rules.adjacency
        if worthwhile and cost_of(problem.objective, problem.data):
            self.relaxations.take(problem, incumbent, latest)
            incumbent.latest = incumbent.labels

    def _polish(self, problem: Problem, incumbent: Incumbent, work: float) -> None:
        """Anneal the objective with no stand-ins, which can block the gains of its light terms.

        An objective that is all maxima, or a single term, has no such terms.
        """
        if self._local is None or not self._local[0].smoothed:
            return
        local, objective, _ = self._local
        terms = [term for _, term in Terms.of(objective).weighted]
        if len(terms) < 2 or all(isinstance(term, Maximum) for term in terms):
            return
        colours, heats = incumbent.labels[local.problem.groups.first], [_GENERAL, _COOL]
        runs = local.anneal(
            colours, unsmoothed(objective), work, heats, FLAT, problem.search.n_jobs
        )
        for found in runs:
            if found is not None:
                incumbent.offer(found)

    def _parts(self, problem: Problem, level: float) -> list[float]:
        """How a call's work is divided. Brief runs come first: they often meet the bound."""
        n = problem.data.n
        if n >= 20 * thresholds.LARGE_SUM or (problem.rules.adjacency and n > _FEW_ON_A_MAP):
            return [1.0]  # laying out a run takes as long as a brief one
        if n > thresholds.LARGE_SUM:
            return [0.3, 0.3, 0.4]
        if self._pool is not None:  # it gains from many different runs
            return [1 / (count := round(2 * level**0.5))] * count
        if not self._turn:
            return [0.01, 0.04, 0.15, 0.3, 0.5]
        return [0.3, 0.7] if level < 9 else [1.0]

    def _by_doubling(self, problem: Problem, incumbent: Incumbent, work: float) -> None:
        """Short runs first, so that even a brief time limit leaves time for the objective."""
        with clock.share(0.9):
            for length in incumbent.lengths(tries=1 if self._turn else 3):
                self._race(problem, incumbent, work * length, incumbent.labels[:0])
                if problem.search.hurried and work * length > thresholds.LONG_LEVEL:
                    return  # so that `run_methods` can judge whether another level is worth it

    def _race(self, problem: Problem, incumbent: Incumbent, work: float, settled: Ints) -> None:
        self._turn += 1
        labels, before = incumbent.labels, incumbent.value
        if incumbent.latest is not labels and problem.value(incumbent.latest) == before:
            labels = incumbent.latest  # so that the search drifts along a plateau
        heat = _heat(problem).times(self._scale)._replace(rigour=self._rigour)
        values = []
        for found in self._runs(problem, labels, work, [heat, heat.times(_HOTTER)], settled):
            values.append(np.inf if found is None else problem.value(found))
            if found is not None:
                incumbent.offer(found, values[-1])
                if self._pool is not None:
                    self._pool.add(found)
        colder, hotter = values
        if colder == hotter == np.inf:
            self._rigour *= _STIFFER if work >= thresholds.THREADED_WORK else 1
        elif hotter <= colder or colder == before:
            self._scale = self._scale * _HOTTER**0.5 if self._scale < _SCALES[1] else 1.0
        else:
            self._scale = max(self._scale / _HOTTER**0.5, _SCALES[0])

    def _runs(
        self, problem: Problem, labels: Ints, work: float, heats: list[Heat], settled: Ints
    ) -> list[Ints | None]:
        local, objective, ties = self._laid_out(problem, labels, settled)
        n_jobs = problem.search.n_jobs
        if not any(isinstance(leaf, Linearised) for leaf in objective.leaves()):
            colours = labels[local.problem.groups.first]
            return local.anneal(colours, objective, work, heats, ties, n_jobs)
        jobs = [
            partial(_with_refitting, problem, local.fork(), labels, work, heat) for heat in heats
        ]
        return parallel.run_all(jobs, n_jobs, shared=True)

    def _laid_out(
        self, problem: Problem, labels: Ints, settled: Ints
    ) -> tuple[LocalSearch, Node, Node]:
        """The local search, what it minimises, and what breaks its ties."""
        search, known = problem.search, self._local
        penalty = isinstance(problem.objective, Penalty)
        k = search.most
        if penalty:
            k = max(int(labels.max()) + 1, min(k, thresholds.MANY_CLUSTERS))
        elif not problem.objective.symmetric and len(labels) > thresholds.LARGE_SUM:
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


def _with_refitting(
    problem: Problem, local: LocalSearch, labels: Ints, work: float, heat: Heat
) -> Ints:
    """A run in stages, between which the centres behind the prices follow their members."""
    with clock.share(0.95):
        for hot in np.geomspace(heat.hot, heat.cold or heat.hot / 30, _STAGES):
            fitted = _followed(problem, local.problem, labels)
            stage = Heat(hot, hot / 2, heat.rigour)
            (found,) = local.anneal(
                labels[local.problem.groups.first], fitted, work / _STAGES, [stage]
            )
            labels = labels if found is None else found
    return labels


def _groups(problem: Problem) -> int:
    """How many there are to move, once must-linked points are merged."""
    return problem.search.problem(problem.rules.fast, problem.search.most).groups.n


def _summed(term: Node) -> Node:
    return term.operand if isinstance(term, Sum) else term


def _is_costly(problem: Problem) -> bool:
    """Whether the objective has a sum of distances, for which every step reads many numbers."""
    return any(isinstance(_summed(x), Closeness | Inertia) for _, x in problem.parts.others)


def _heat(problem: Problem) -> Heat:
    others = [_summed(term) for _, term in problem.parts.others]
    if any(isinstance(each, Closeness | Inertia | MedoidDistances) for each in others):
        return _DISTANCES
    if problem.parts.pairs:  # an imbalance is smooth, so the pairs set the temperature
        others = [each for each in others if not isinstance(each, Imbalance)]
    return _GENERAL if others else _SUMS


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
