"""Relax and repair: solve without the checked rules, and then repair what is broken.

So a rule that is not in the way, that bears on a few points, or that counts, needs no large
formula. A failure proves nothing.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from satclust import thresholds
from satclust.effort import Effort, GaveUp
from satclust.engine.encoding import Decision, Encoding
from satclust.engine.guesses import in_runs, measures_in, orders
from satclust.engine.islands import carved, even_start, refute_islands
from satclust.engine.local_search import LocalSearch
from satclust.engine.patch import relax
from satclust.engine.query import Query
from satclust.engine.workspace import Workspace
from satclust.native import Ints, ints
from satclust.rules.base import Refuted, Rule, Rules, annealable
from satclust.rules.frame import ClusterCount

_RESTARTED_POINTS, _MOST_RESTARTS = 1_000, 8


def suggestions(search: Workspace, rules: Rules, effort: Effort) -> Rules:
    """What the checked rules propose by methods of their own. They may raise `Refuted`."""
    least, most = rules.counts
    if least > min(most, search.most):
        raise Refuted()
    found = (rule.solve_alone(least, min(most, search.most), effort) for rule in rules.checked)
    settled = rules.fast.lower(1).left_out
    usable = (each for each in found if each is not None)
    return Rules(*(each for each in usable if not (settled and each.lower(1).left_out)))


def refitted(search: Workspace, query: Query, labels: Ints, rules: Rules) -> Rules:
    """Lowered rules that stand in for some of `rules`, and suit the centres of `labels`."""
    able = [rule for rule in rules if type(rule).fitted is not Rule.fitted]
    k = max(int(labels.max()) + 1, query.rules.counts[0])
    if not able or len(labels) * k > thresholds.TABLE_CELLS:
        return Rules()
    problem = search.problem(query.rules.fast, k)
    groups, prices = problem.groups, search.prices(problem, replace(query, start=labels))
    table = (prices.table(ints(np.arange(groups.n))) / groups.sizes[:, None])[groups.of]
    table -= table.min(axis=1, keepdims=True)
    found = [each for rule in able if (each := rule.fitted(table, labels, search.rng)) is not None]
    return Rules(*found, ClusterCount(most=k)) if found else Rules()


@dataclass
class RelaxAndRepair:
    """For one query. `find` is the engine's search for labels, which raises if it has none."""

    search: Workspace
    find: Callable[[Query, Effort], Ints]
    query: Query
    effort: Effort
    _rough: Ints | None = None  # where annealing ended last, valid or not

    def labels(self) -> Ints | None:
        """Leave out the checked rules, or put simpler ones in their place, and mend the rest."""
        search, rules = self.search, self.query.rules
        for graph in rules.adjacency:
            refute_islands(search.data, rules, graph)
        own = suggestions(search, rules, self.effort)
        fast = rules.fast + ClusterCount(*rules.counts)
        return self._on_a_map(fast, own) if rules.adjacency else self._by_heuristics(fast, own)

    def _on_a_map(self, fast: Rules, own: Rules) -> Ints | None:
        search, rules = self.search, self.query.rules
        large = (
            search.data.n >= thresholds.LARGE_REGION * search.colours_needed(rules)
            and self.effort.level < 3
        )
        if large and self.query.start is None and not fast.lower(1).far:
            # Without the map, sizes are met by scattering points, all of which would be undone.
            fast = Rules(*(rule for rule in fast if not rule.lower(search.most).loads))
            even = even_start(search.data, rules)
            if even is not None and (even := self._mended(even, Rules())) is not None:
                return even
        labels = None
        if len(own):  # a suggestion knows nothing of the sizes, so it is the last of three tries
            labels = self._by_heuristics(fast, Rules())
            if labels is None and (rough := self._rough) is not None:
                tight = (rule.tightened(rough) for rule in rules.checked if rule.threshold())
                labels = self._by_heuristics(fast, Rules(*filter(None, tight)))
        # On a small map a repair succeeds at once or not at all, so it is worth starting again.
        for _ in range(min(1 + _RESTARTED_POINTS // search.data.n, _MOST_RESTARTS)):
            if labels is None:
                labels = self._by_heuristics(fast, own)
        if labels is None and self.effort.proofs:
            with suppress(GaveUp):
                labels = carved(search.data, rules, rules.adjacency[0], self.effort)
        return labels if labels is not None and rules.hold(labels) else None

    def _by_heuristics(self, fast: Rules, own: Rules) -> Ints | None:
        search, rules = self.search, self.query.rules
        checked, colours = rules.checked, search.colours_needed(rules)
        troublesome = Rules(*(rule for rule in checked if rule in search.engaged))
        many = colours > thresholds.MANY_CLUSTERS
        if len(troublesome) and not (many or len(own) or self._suits_annealing(troublesome)):
            return None
        chosen, stricter, labels = Rules(), Rules(), None
        for _ in range(5):
            try:
                labels = self.find(self.query.under(fast + own + stricter), self.effort)
            except (Refuted, GaveUp):
                if not (len(own) or len(stricter)):
                    raise
                break
            broken = Rules(*(rule for rule in checked if rule.broken(labels) is not None))
            if not len(broken):
                return (
                    labels
                    if not rules.adjacency or rules.hold(labels)
                    else self._mended(labels, own)
                )
            search.engaged.update(broken)
            if not len(chosen) and (built := self._constructed(broken)) is not None:
                return built
            chosen += broken
            few = chosen.local and len(chosen.rows) <= thresholds.FEW_RULED_ROWS
            priced = chosen.tracked and search.data.n * colours <= thresholds.TABLE_CELLS
            if many and few and chosen.symmetric and not priced:
                stricter = self._choose_cases(fast, chosen, labels)
            elif not len(stricter):
                stricter = refitted(search, self.query, labels, broken)
            else:
                break
            if not (len(stricter) and stricter.lowered):
                break
        if labels is None or not self._suits_annealing(chosen):
            return None
        return self._mended(labels, own if rules.adjacency else Rules())

    def _constructed(self, broken: Rules) -> Ints | None:
        """Valid labels from sorted points, for rules that moves are slow to repair."""
        search, rules = self.search, self.query.rules
        unguided = self.query.start is None and not search.data.has_distances
        likes_runs = (x.likes_runs for rule in broken.batched for x in measures_in(rule))
        if not (unguided and any(likes_runs) and self._suits_annealing(broken)) or rules.adjacency:
            return None
        problem = search.problem(rules, search.colours_needed(rules))
        if len(problem.split_within) or problem.groups.n * problem.k > thresholds.GREEDY_TRIALS:
            return None
        local, ordered = LocalSearch(problem, search.rng), orders(problem.groups, *broken.batched)
        for labels in (each for order in ordered for each in in_runs(local.loads, order)):
            if rules.hold(labels):
                return labels
        return local.constructed(ordered[0])

    def _suits_annealing(self, rules: Rules) -> bool:
        """Whether annealing can mend these rules, and SAT would have to take on many points."""
        n, k = self.search.data.n, min(self.search.most, self.query.rules.counts[1])
        few = (
            rules.local
            and not rules.counting
            and len(rules.rows) <= thresholds.FEW_RULED_ROWS
            and k <= thresholds.MANY_CLUSTERS
        )
        if n * k <= thresholds.TINY_CELLS or (few and not self.query.rules.fast.lower(1).loads):
            return False
        return any(map(annealable, rules))

    def _mended(self, labels: Ints, own: Rules) -> Ints | None:
        search, rules = self.search, self.query.rules + own
        used = max(int(labels.max()) + 1, max(rules.named, default=0) + 1, rules.counts[0])
        k = max(min(int((1 + self.effort.level) * used), search.colours_needed(rules)), used)
        problem = search.problem(rules, k)
        if len(problem.split_within) or problem.groups.n != search.problem(rules.fast, k).groups.n:
            return None
        colours = labels[problem.groups.first]
        prices = search.prices(problem, replace(self.query, start=labels))
        with suppress(Refuted):  # it holds for this many colours alone
            LocalSearch(problem, search.rng).mend(colours, prices, self.effort)
        labels = problem.groups.labels(colours)
        placed = np.count_nonzero(labels < 0) <= search.data.outliers
        self._rough = labels
        return labels if placed and rules.hold(labels) else None

    def _choose_cases(self, fast: Rules, chosen: Rules, labels: Ints) -> Rules:
        """Lowered rules that imply the `chosen` ones, from SAT on just their own groups."""
        search, rows = self.search, ints(np.unique(chosen.rows))
        problem = search.problem(fast, max(min(len(rows), fast.counts[1]), 2))
        patch = relax(problem, problem.groups.containing(rows), rows := rows[labels[rows] >= 0])
        encoding = Encoding(problem, patch, rows, search.cuts, whole=False)
        encoding.state(chosen)
        colours = np.zeros(problem.groups.n, np.int32)
        old = np.unique(labels[problem.groups.first[patch.nodes]], return_inverse=True)[1]
        colours[patch.nodes] = old % problem.k
        with Decision(encoding, search.solvers) as decision, suppress(GaveUp):
            prices = np.zeros(encoding.member.shape)
            if encoding.recolour(decision, colours, prices, self.effort) is not None:
                return chosen.tightened(problem.groups.labels(colours))
        return chosen
