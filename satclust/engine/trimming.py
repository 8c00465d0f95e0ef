"""The choice of outliers. Once they are chosen, the rest is a problem with none.

The first choice is the most remote points. A refutation of the rest names a few points of which
one more must go, and SAT on all such points makes the next choice, or shows that there is none.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from satclust.data.centres import remoteness
from satclust.effort import Effort, GaveUp
from satclust.engine.encoding import Decision, Encoding
from satclust.engine.loads import Loads
from satclust.engine.local_search import LocalSearch
from satclust.engine.patch import PATCH_POINTS, Patch, relax
from satclust.engine.problem import Contracted
from satclust.engine.query import Query
from satclust.engine.refutation import Uncolourable
from satclust.engine.repair import suggestions
from satclust.engine.workspace import Workspace
from satclust.graph.cliques import large_clique
from satclust.graph.colouring import colour_in_order
from satclust.graph.sparse import locate
from satclust.native import Floats, Ints, ints
from satclust.rules.base import Refuted, Rules
from satclust.rules.frame import OutlierLimit, leaving_out

_LANDMARKS = 20
_BYSTANDERS = 300  # random points that join a proof, to stand in for any that are left out

Find = Callable[[Query, Effort], Ints]


class Trimming:
    """What a search has learnt about outliers.

    Attributes
    ----------
    rows
        The points that refutations have named.
    """

    def __init__(self) -> None:
        self.rows = ints([])
        self._remoteness: Floats | None = None

    def suspects(self, search: Workspace, query: Query, certain: Ints | None = None) -> Ints:
        """As many outliers as there may be: the `certain` ones, and the most remote."""
        problem = search.problem(query.rules.fast, max(query.rules.counts[0], 1))
        scores = np.where(problem.optional[problem.groups.of], self._scores(search, query), -1.0)
        scores[ints([]) if certain is None else certain] = np.inf
        counted = (load for load in problem.forms.loads if (load.weights == 1).all())
        each = max((np.ceil(load.low) for load in counted if load.cluster is None), default=1)
        count = min(problem.spare, int(len(scores) - problem.least * max(each, 1)))
        return _highest(scores, max(count, 0 if certain is None else len(certain)))

    def _scores(self, search: Workspace, query: Query) -> Floats:
        """Each row's distance from centres that were fitted without the most isolated rows.

        Isolation is the distance to a small sample (Sugiyama and Borgwardt, 2013), drawn twice.
        """
        if self._remoteness is None:
            x, k = search.data.embedding, query.rules.counts[0]
            size = min(
                max(_LANDMARKS, min(5 * k, 300)), max(len(x) // (2 * search.data.outliers), 1)
            )
            samples = (x[search.rng.choice(len(x), size)].astype(float) for _ in range(2))
            scores = np.maximum(*(remoteness(x, sample) for sample in samples))
            if k == query.rules.counts[1] and k + search.data.outliers < len(x):
                everyone = search.problem(Rules(), k).groups
                rest = search.problem(
                    leaving_out(Rules(), _highest(scores, search.data.outliers)), k
                )
                scores = (
                    search.prices(rest, replace(query, start=None)).regrouped(everyone).remoteness()
                )
            self._remoteness = scores
        return self._remoteness

    def find(self, search: Workspace, find: Find, query: Query, effort: Effort) -> Ints | None:
        """Labels, or None if that takes the whole formula. It may raise `Refuted`."""
        rules = query.rules
        problem = search.problem(rules, search.colours_needed(rules))
        Loads(problem)
        own = suggestions(search, rules, effort)
        if suggested := own.lower(1).left_out:
            with suppress(Refuted, GaveUp):
                return find(query.under(leaving_out(rules + own, suggested[0])), effort)
        core: Refuted | None = None
        for out in self._guesses(search, query):
            try:
                return find(query.under(leaving_out(rules, out)), effort)
            except Refuted as refutation:
                core = refutation if core is None or len(out) else core
            except GaveUp:
                pass
        for _ in range(int(10 * effort.level)):
            if not isinstance(core, Uncolourable) or not self._learn(search, problem, core):
                break
            try:
                certain = self._choose(search, problem, core, effort)
            except GaveUp:
                break
            try:
                out = self.suspects(search, query, certain)
                return find(query.under(leaving_out(rules, out)), effort)
            except Refuted as refutation:
                core = refutation
            except GaveUp:
                break
        return self._annealed(search, find, query, effort) if search.deciding.shortcuts else None

    def _guesses(self, search: Workspace, query: Query) -> Iterator[Ints]:
        """Those of the start; as many as may be; and none, if leaving some out can do harm."""
        earlier = None if query.start is None else np.flatnonzero(query.start < 0)
        if earlier is not None and len(earlier) <= search.data.outliers:
            yield earlier
            if len(earlier) == search.data.outliers:
                return
        yield self.suspects(search, query)
        if query.rules.fast.lower(1).loads or not query.rules.lowered:
            yield ints([])

    def _learn(self, search: Workspace, problem: Contracted, core: Uncolourable) -> bool:
        """Take in the points of a refutation. False if it shows nothing about other outliers."""
        if (
            support := core.support()
        ) is None or core.problem.groups.joins.size > problem.groups.joins.size:
            return False
        if not problem.optional[problem.groups.of[support]].any():
            raise core
        if not len(self.rows) and problem.forms.far:
            count = min(2 * problem.most * (problem.spare + 1), _BYSTANDERS)
            self.rows = ints(search.rng.integers(problem.data.n, size=count))
        named = support, core.rows, core.problem.groups.out, self.rows
        self.rows = ints(np.unique(np.concatenate(named)))
        return len(self.rows) <= PATCH_POINTS

    def _choose(
        self, search: Workspace, problem: Contracted, core: Uncolourable, effort: Effort
    ) -> Ints:
        """Outliers without which the named points can be coloured."""
        groups, rows = problem.groups, self.rows
        patch = relax(problem, groups.containing(rows), rows)
        if problem.forms.pairwise:
            inside = locate(patch.nodes, groups.of[core.problem.groups.first[core.groups]])
            needed, used = _outliers_needed(patch, inside, problem, effort)
            if needed > problem.spare:
                used = ints(patch.nodes[used])
                raise Uncolourable(
                    rows[np.isin(groups.of[rows], used)], problem=problem, groups=used
                )
        effort.afford(len(patch.graph.neighbours) * problem.k / 2)
        encoding = Encoding(problem, patch, rows, search.cuts, whole=False)
        encoding.state(OutlierLimit(problem.spare))
        order = np.argsort(self._scores_of(groups.first[patch.nodes]), kind="stable")
        if problem.rules.symmetric:
            central = order[: len(order) // 2]
            clique = central[large_clique(patch.graph.subgraph(central), problem.k, effort.steps)]
            encoding.number_in_order(np.append(clique, order[~np.isin(order, clique)]))
        with Decision(encoding, search.solvers) as decision:
            values = decision.solve(-encoding.out, effort.conflicts)
        if values is None:
            raise Uncolourable(rows, problem=problem, groups=patch.nodes)
        colours = encoding.read(values)  # the solver leaves out more than it must
        if problem.most == problem.k:
            free = np.zeros(patch.allowed.shape)
            colour_in_order(patch.conflicts, free, colours, order[colours[order] < 0])
        return groups.first[patch.nodes[colours < 0]]

    def _scores_of(self, rows: Ints) -> Floats:
        return np.zeros(len(rows)) if self._remoteness is None else self._remoteness[rows]

    def _annealed(self, search: Workspace, find: Find, query: Query, effort: Effort) -> Ints | None:
        """Where the counting rules say who must be left out, annealing finds them."""
        rules = query.rules
        uncounted = Rules(*(rule for rule in rules.fast if not rule.lower(1).loads))
        if len(uncounted) == len(rules):
            return None
        with suppress(Refuted, GaveUp):
            labels = find(query.under(uncounted), replace(effort, proofs=False))
            k = min(max(2 * int(labels.max()) + 2, rules.counts[0]), search.colours_needed(rules))
            problem = search.problem(rules, max(k, int(labels.max()) + 1))
            colours = labels[problem.groups.first]
            prices = search.prices(problem, replace(query, start=None))
            LocalSearch(problem, search.rng).mend(colours, prices, effort)
            if rules.hold(labels := problem.groups.labels(colours)):
                return labels
        return None


def _highest(scores: Floats, count: int) -> Ints:
    """The rows with the highest scores, but for those below 0."""
    rows = np.argpartition(-scores, min(count, len(scores) - 1))[:count]
    return ints(np.sort(rows[scores[rows] >= 0]))


def _outliers_needed(
    patch: Patch, core: Ints, problem: Contracted, effort: Effort
) -> tuple[int, Ints]:
    """A count that SAT is slow to make, and the nodes that it rests on.

    An uncolourable `core` must lose a node, and one more for each node of a clique that is joined
    to all of it. Each further clique must lose all but as many nodes as there are colours.
    """
    graph, enough = patch.graph, problem.most + problem.spare + 1
    around = np.flatnonzero(np.bincount(graph.around(core)[1], minlength=graph.n) == len(core))
    clique = (
        around[large_clique(graph.subgraph(around), enough, effort.steps)]
        if len(around)
        else around
    )
    needed, used = 1 + len(clique), np.append(core, clique)
    while needed <= problem.spare and len(rest := np.setdiff1d(np.arange(graph.n), used)):
        clique = rest[large_clique(graph.subgraph(rest), enough, effort.steps)]
        if len(clique) <= problem.most:
            break
        needed, used = needed + len(clique) - problem.most, np.append(used, clique)
    return needed, used
