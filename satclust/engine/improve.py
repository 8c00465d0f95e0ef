"""Lower a cost from valid labels, by the local search and by restarts."""

from dataclasses import replace
from functools import partial

import numpy as np

from satclust import clock, parallel
from satclust.costs.base import Cost
from satclust.data.extent import count_clusters
from satclust.effort import Effort
from satclust.engine.local_search import LocalSearch
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.native import Ints
from satclust.rules.base import Rules

_FEW_CELLS = 300  # points times clusters, up to which compaction has time for restarts
_MAX_WORK = 2e10  # points times clusters times columns, beyond which compaction is left out
_MAX_COLOURS = 2_000  # under limits on distances, a round visits each cluster in turn
_COMPACT = 1e-3  # the relative gain at which compaction stops

Outcome = tuple[Ints, float]


def improve(
    search: Search, rules: Rules, cost: Cost, labels: Ints, tolerance: float, spare: int = 0
) -> Outcome:
    """Descend from `labels` until a round gains less than `tolerance`, or time runs out.

    Returns the last labels that it reached, and their cost. It may use `spare` new clusters.
    """

    def descend(under: Rules, share: float) -> Ints:
        k = min(max(int(labels.max()), *under.named, 0) + 1 + spare, search.most)
        problem = search.problem(under, k)
        groups, colours = problem.groups, labels[problem.groups.first]
        local = LocalSearch(problem, search.rng, anchors=groups.of[search.working.rows])
        with clock.share(share):
            for reached, _ in local.descend(colours, cost, tolerance):
                colours = reached
        return colours[groups.of]

    # Most checked rules are not in the way, and then it is enough to ask them once.
    found = descend(rules.fast, 1 if rules.lowered else 0.4)
    if not rules.lowered and not rules.checked.hold(found):
        found = descend(rules.tightened(labels), 1)
    with clock.suspended():
        return found, cost.value(found)


def restart(search: Search, query: Query, count: int, tolerance: float) -> list[Outcome]:
    """`improve` from `count` fresh sets of centres, best first. Hard starts are left out."""

    def runs(asked: Query) -> list[Outcome]:
        jobs = [partial(_from_new_centres, search.fork(), asked, tolerance) for _ in range(count)]
        found = [run for run in parallel.run_all(jobs, search.n_jobs) if run]
        return sorted(found, key=lambda run: run[1])

    if not query.rules.lowered and search.engaged.isdisjoint(query.rules):
        hopeful = runs(query.under(query.rules.fast))[:1]
        if all(query.rules.checked.hold(labels) for labels, _ in hopeful):
            return hopeful
    return runs(query)


def compact(search: Search, query: Query, labels: Ints, count: Rules) -> Ints:
    """Labels that obey the query as `labels` does, in clusters as round as a short search finds.

    Most points do not affect a diameter, so without this they could be anywhere. `count` is a
    rule that keeps the number of clusters.
    """
    k, forms = count_clusters(labels), query.rules.fast.lower(search.most)
    work = search.data.embedding.size * k
    if not 0 < work <= _MAX_WORK or k == len(labels) or (forms.far and k > _MAX_COLOURS):
        return labels
    runs = [improve(search, query.rules, query.cost, labels, _COMPACT)]
    if len(labels) * k <= _FEW_CELLS and search.method.shortcuts:
        runs += restart(search, query + count, 2, _COMPACT)
    best = min(runs, key=lambda run: run[1])[0]
    return labels if np.array_equal(best, labels) else best


def _from_new_centres(search: Search, query: Query, tolerance: float) -> Outcome | None:
    with search:
        labels = search.ask(replace(query, start=None, effort=Effort(proofs=False))).labels
        if labels is None:
            return None
        return improve(search, query.rules, query.cost, labels, tolerance)
