"""The fewest clusters: graph colouring by bisection, or part by part as a clique cover."""

import numpy as np

from satclust import clock, thresholds
from satclust.effort import Effort
from satclust.engine.guesses import packed
from satclust.engine.loads import Loads
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.methods.base import Method, Problem, run_methods
from satclust.methods.bisection import narrow, try_limit
from satclust.methods.incumbent import Incumbent
from satclust.methods.parts import Parts, possible_mates
from satclust.methods.strips import strips
from satclust.methods.tightening import Emptying
from satclust.native import Ints, ints
from satclust.rules.frame import leaving_out
from satclust.rules.sizes import Count
from satclust.thresholds import Stopping

_MANY = 50  # colours, from which a test is too dear for a brief search


class FewestClusters(Method):
    """The number of clusters is bisected, separately in parts that can never share a cluster.

    A `brief` search has one round, and makes no test of many colours. On German towns it finds 636
    clusters in 6 s, where the general methods find 1,442.
    """

    def __init__(self, brief: bool = False) -> None:
        self.brief = brief
        self._parts: Parts | None = None
        self._finder: Search | None = None

    def applies(self, problem: Problem) -> bool:
        return isinstance(problem.objective, Count)

    def stopping(self, problem: Problem) -> Stopping:
        """A level takes longer on more points."""
        return thresholds.BISECTION._replace(patience=min(1_000 / problem.data.n, 1), first=1)

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        search, base, epsilon = problem.search, problem.query, problem.epsilon
        self.finished = self.brief
        if self._finder is None:
            self._begin(search, incumbent, base, epsilon)
        assert self._finder is not None
        if incumbent.closed(epsilon):
            return
        if self._parts:
            self._parts.improve(budget.level, epsilon)
        elif incumbent.value < _MANY or not (self.brief or Emptying().applies(problem)):
            with self._finder as finder:
                narrow(search, finder, Count(), incumbent, base, budget.level, epsilon)

    def _begin(self, search: Search, best: Incumbent, base: Query, epsilon: float) -> None:
        if search.chooses_outliers(base.rules) and search.deciding.shortcuts:
            _fewest_for_the_rest(search, best, base)
        parts = _split(search, best, base)
        self._parts, self._finder = parts if parts and parts.suits() else None, search.fork()
        if not (self._parts or best.closed(epsilon)) and best.value > 2 * best.bound:
            _gallop(search, best, base)


def few_clusters(search: Search, query: Query, labels: Ints, share: float) -> Ints:
    """Valid labels with few clusters, after a brief search from valid ones."""
    few = Incumbent.at(Count(), labels, bound=query.rules.counts[0])
    with clock.share(share):
        run_methods([FewestClusters(brief=True)], Problem(search, query, Count()), few)
    return few.labels


def _fewest_for_the_rest(search: Search, best: Incumbent, base: Query) -> None:
    """Cover all the points, and then leave out the smallest clusters."""
    everyone = base.under(leaving_out(base.rules, ints([])))
    if (labels := search.ask(everyone.within(Effort(proofs=False))).labels) is None:
        return
    with search.fork() as other:
        cover = few_clusters(other, everyone, labels, 0.5)
    sizes = np.bincount(cover)
    smallest = np.argsort(sizes, kind="stable")[: len(sizes) - base.rules.counts[0]]
    dropped = smallest[np.cumsum(sizes[smallest]) <= search.data.outliers]
    for labels in (
        cover,
        np.where(np.isin(cover, dropped), np.int32(-1), cover),
    ):
        if base.rules.hold(labels):
            best.offer(labels, Count().value(labels))


def _gallop(search: Search, best: Incumbent, base: Query) -> None:
    """Double the count until labels come easily, so that no test has needlessly many."""
    limit = int(best.bound)
    while limit < best.value:
        try_limit(search, Count(), best, base.within(Effort()), limit)
        limit *= 2


def _split(search: Search, best: Incumbent, base: Query) -> Parts | None:
    """The independent parts, with a first cover and bound in `best`, where the rules allow it."""
    if not base.rules.symmetric or not search.deciding.shortcuts or best.closed():
        return None
    if search.chooses_outliers(base.rules):  # the parts would compete for them
        return None
    problem = search.problem(base.rules.fast, search.most)
    if len(problem.groups.out):
        return None
    best.prove(int((loads := Loads(problem)).counts[0]))
    with clock.share(0.3):
        covers = sorted(strips(problem, *loads.capacities()), key=lambda cells: cells.max())
        for labels in (cells[problem.groups.of] for cells in [*covers[:3], *packed(loads)]):
            if labels.max() + 1 < best.value and base.rules.hold(labels):
                best.offer(labels, int(labels.max()) + 1)
    mates = None if best.closed() else possible_mates(problem, base.rules)
    if mates is None:
        return None
    parts = Parts(search, base, problem, mates, best)
    parts.report()
    if not parts.suits() and not best.closed():
        parts.shake(1)
        parts.report()
    return parts
