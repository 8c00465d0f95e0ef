"""Lloyd's and Hartigan's methods under rules, with restarts: for inertia on its own."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from satclust import clock, parallel
from satclust.costs.inertia import InertiaCost
from satclust.effort import Effort
from satclust.engine.annealer.search import Heat
from satclust.engine.improve import Outcome, annealed, improve, needs_annealing, restart
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.measures.inertia import TotalInertia
from satclust.methods.base import Method, Problem
from satclust.methods.incumbent import Incumbent
from satclust.methods.relaxation import Relaxation
from satclust.native import Ints
from satclust.rules.frame import leaving_out

_ROUGH, _FINE = 1e-4, 1e-6  # the relative gains at which a restart stops, and the last descent
_CHAIN = 10  # starts' worth of work in one search for centres
_HARMLESS = 1.002  # rules that raise the inertia less than this leave the best centres as they are
_ANNEALING, _MOST_ANNEALING = 1e5, 2e8  # nanoseconds for each start: per point, and in all
_RESTART_WORK = 2e6  # points times clusters times columns, up to which every restart is made
_RESTART_COLOURS = 30  # with more clusters, good and bad luck even out within each start


class Lloyd(Method):
    """Inertia falls quickest when centres and members are fitted to each other in turn.

    It takes about the work of the objective's `starts` of k-means, and is not called again. On
    Banking77 it ends 0.4% below annealing, in under half the time. Centres are of no use to
    connected regions, which are left to annealing.
    """

    def applies(self, problem: Problem) -> bool:
        factor, term = problem.only_term()
        return isinstance(term, TotalInertia) and factor > 0 and not problem.rules.adjacency

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        (factor, term), self.finished = problem.only_term(), True
        assert isinstance(term, TotalInertia)
        best = incumbent
        if factor != 1:
            best = Incumbent.at(term, incumbent.labels)
            best.changed = lambda: incumbent.offer(best.labels)
        _lower(problem.search, best, problem.query, term.starts)


class InertiaAlone(Relaxation):
    """For inertia in a sum. It gives a guess, and no bound but 0."""

    bound = 0.0
    quick = "Lloyd", "The best centres for the inertia alone are a good start."

    def __init__(self, search: Search, base: Query, term: TotalInertia) -> None:
        cost = InertiaCost(search.data, term.operand.weights, exact=True)
        self.search = search
        self.base = replace(base, cost=cost)
        self.term = term
        self._done = False

    def advance(self, level: float, labels: Ints) -> Iterator[Ints | None]:
        if not self._done:
            best, self._done = Incumbent.at(self.term, labels), True
            with clock.share(0.8):
                _lower(self.search, best, self.base, self.term.starts)
            yield best.labels


def _lower(search: Search, best: Incumbent, base: Query, starts: int) -> None:
    data = search.data
    with clock.share(0.5):
        best.offer(*improve(search, base.rules, base.cost, best.labels, 10 * _ROUGH))
    chains = -(-starts // _CHAIN)
    jobs = [
        partial(_from_best_centres, search.fork(), base, best.labels, starts / chains)
        for _ in range(chains)
    ]
    with clock.share(0.8):
        found = [each for each in parallel.run_all(jobs, search.n_jobs) if each]
        if found:
            best.offer(*min((outcome for outcome, _ in found), key=lambda each: each[1]))
        # Where the rules pull the clusters out of shape, only restarts under them can help.
        pulled = best.value > _HARMLESS * min((free for _, free in found), default=0)
        k = int(best.labels.max()) + 1
        if pulled or data.outliers:
            share = min(1, _RESTART_WORK / (data.embedding.size * k), _RESTART_COLOURS / k)
            count = max(int((starts - 1) * share), min(data.outliers, starts, 2))
            if outcomes := restart(search, base, count, _ROUGH):
                best.offer(*outcomes[0])
        if pulled and needs_annealing(base.rules, int(best.labels.max()) + 1):
            work = starts * min(_ANNEALING * data.n, _MOST_ANNEALING)
            best.offer(*annealed(search, base, best.labels, work, Heat(0.15, 2e-3)))
    with clock.share(0.8):
        best.offer(*improve(search, base.rules, base.cost, best.labels, _FINE))


def _from_best_centres(
    search: Search, query: Query, labels: Ints, starts: float
) -> tuple[Outcome, float] | None:
    """Valid labels from the best centres that there are without rules, and the inertia there."""
    cost = query.cost
    assert isinstance(cost, InertiaCost)
    with search:
        rules = query.rules
        if search.chooses_outliers(rules):
            rules = leaving_out(rules, np.flatnonzero(labels < 0))
        groups = search.problem(rules.fast, int(labels.max()) + 1).groups
        free = groups.labels(cost.searched(groups, labels[groups.first], search.rng, starts))
        value = cost.value(free)
        near = replace(query, start=free, effort=Effort(proofs=False))
        valid = free if query.rules.hold(free) else search.ask(near).labels
        if valid is None:
            return None
        return improve(search, query.rules, cost, valid, _ROUGH), value
