"""Lower a cost from valid labels, by the local search and by restarts."""

from dataclasses import replace
from functools import partial

import numpy as np

from satclust import clock, parallel
from satclust.costs.base import Cost
from satclust.data.extent import count_clusters
from satclust.effort import Effort
from satclust.engine.annealer.search import Heat
from satclust.engine.local_search import LocalSearch
from satclust.engine.query import Query
from satclust.engine.repair import refitted
from satclust.engine.search import Search
from satclust.native import Ints, ints
from satclust.rules.base import Rules, annealable
from satclust.rules.frame import leaving_out

_FEW_CELLS = 300  # points times clusters, up to which compaction has time for restarts
_MAX_WORK = 2e10  # points times clusters times columns, beyond which compaction is left out
_MAX_COLOURS = 2_000  # under limits on distances, a round visits each cluster in turn
_COMPACT = 1e-3  # the relative gain at which compaction stops
_COLD = Heat(0.02, 1e-3)  # the temperatures at which annealing keeps the shape of the clusters
_POLISHED = 50  # points in a cluster
_POLISH, _MOST_POLISH = 3e4, 3e8  # its nanoseconds there: per point, and in all

Outcome = tuple[Ints, float]


def improve(search: Search, rules: Rules, cost: Cost, labels: Ints, tolerance: float) -> Outcome:
    """Descend from `labels` until a round gains less than `tolerance`, or time runs out.

    Returns the last labels that it reached, and their cost.
    """
    if not search.chooses_outliers(rules):
        return _descend(search, rules, cost, labels, tolerance)
    # Trimmed k-means (Cuesta-Albertos and others, 1997): the dearest points go, in turn.
    best = improve(search, _fixed(rules, labels), cost, labels, tolerance)
    with clock.share(0.9):
        while (trimmed := _trimmed(search, Query(rules, cost), best[0])) is not None:
            found = improve(search, _fixed(rules, trimmed), cost, trimmed, tolerance)
            gain, best = best[1] - found[1], min(best, found, key=lambda each: each[1])
            if gain <= tolerance * abs(best[1]):
                break
    return best


def _fixed(rules: Rules, labels: Ints) -> Rules:
    return leaving_out(rules, np.flatnonzero(labels < 0))


def _trimmed(search: Search, query: Query, labels: Ints) -> Ints | None:
    """Valid labels in which the points that cost most are the outliers, if they are not now."""
    problem = search.problem(query.rules.fast, int(labels.max()) + 1)
    groups, prices = problem.groups, search.prices(problem, replace(query, start=labels))
    colours = np.where(labels[groups.first] < 0, prices.cheapest, labels[groups.first])
    paid = np.zeros(groups.n)
    for nodes in np.array_split(np.arange(groups.n), 1 + groups.n * problem.k // 5_000_000):
        paid[nodes] = prices.table(ints(nodes))[np.arange(len(nodes)), colours[nodes]]
    dearest = np.argsort(-paid * problem.optional, kind="stable")[: problem.spare]
    colours[dearest[(paid * problem.optional)[dearest] > 0]] = -1
    if np.array_equal((new := groups.labels(colours)) < 0, labels < 0):
        return None
    near = replace(query, rules=_fixed(query.rules, new), start=new, effort=Effort(proofs=False))
    return new if query.rules.hold(new) else search.ask(near).labels


def _descend(search: Search, rules: Rules, cost: Cost, labels: Ints, tolerance: float) -> Outcome:
    def descend(under: Rules, start: Ints, share: float = 1) -> Outcome:
        k = min(max(int(start.max()), *under.named, 0) + 1, search.most)
        problem = search.problem(under, k)
        groups, colours = problem.groups, start[problem.groups.first]
        local = LocalSearch(problem, search.rng, anchors=groups.containing(search.working.rows))
        with clock.share(share):
            for reached, _ in local.descend(colours, cost, tolerance):
                colours = reached
        with clock.suspended():
            return groups.labels(colours), cost.value(groups.labels(colours))

    # Most checked rules are not in the way, and then it is enough to ask them once.
    found = descend(rules.fast, labels, 1 if rules.lowered else 0.4)
    with clock.suspended():
        if rules.lowered or rules.checked.hold(found[0]):
            return found
        tight = rules.tightened(labels)
    found, query = descend(tight, labels), Query(rules, cost, effort=Effort(proofs=False))
    with clock.share(0.9):
        while len(stand_ins := refitted(search, query, found[0], rules.checked)):
            start = search.ask(replace(query + stand_ins, start=found[0])).labels
            if start is None:
                break
            better = descend(rules.tightened(start) + stand_ins, start)
            gain, found = found[1] - better[1], min(found, better, key=lambda each: each[1])
            if gain <= 10 * tolerance * abs(found[1]):
                if len(labels) > _POLISHED * count_clusters(labels):
                    return found  # single moves are no match for what the rule has chosen
                break
        if needs_annealing(rules, int(labels.max()) + 1):
            work = min(_POLISH * len(labels), _MOST_POLISH)
            found = min(
                found, annealed(search, query, found[0], work, _COLD), key=lambda each: each[1]
            )
    return found


def needs_annealing(rules: Rules, k: int) -> bool:
    """Whether the rules count so many things that they leave few single moves."""
    kinds = {load.weights.tobytes() for load in rules.lower(k).loads}
    tracked = filter(annealable, rules.checked)
    return len(kinds) > 2 or any(kinds or rule.counting or not rule.local for rule in tracked)


def annealed(search: Search, query: Query, labels: Ints, work: float, heat: Heat) -> Outcome:
    """Valid labels after annealing on the prices of the query's cost, in the same clusters."""
    k = max(int(labels.max()), *query.rules.named, 0) + 1
    problem = search.problem(for_annealing(query.rules, labels), k)
    cost = search.prices(problem, replace(query, start=labels)).node()
    local, count = LocalSearch(problem, search.rng), count_clusters(labels)
    (found,) = local.anneal(labels[problem.groups.first], cost, work, [heat])
    best = labels if found is None or count_clusters(found) != count else found
    return best, query.cost.value(best)


def for_annealing(rules: Rules, labels: Ints) -> Rules:
    """The rules, with those that annealing cannot keep tightened around valid labels."""
    others = Rules(*(rule for rule in rules if not annealable(rule)))
    return Rules(*filter(annealable, rules), others.tightened(labels))


def restart(search: Search, query: Query, count: int, tolerance: float) -> list[Outcome]:
    """`improve` from `count` fresh sets of centres, best first. Hard starts are left out."""

    def runs(asked: Query) -> list[Outcome]:
        jobs = [partial(_from_new_centres, search.fork(), asked, tolerance) for _ in range(count)]
        found = [run for run in parallel.run_all(jobs, search.n_jobs) if run]
        return sorted(found, key=lambda run: run[1])

    if not query.rules.lowered and search.engaged.isdisjoint(query.rules.checked):
        relaxed = runs(query.under(query.rules.fast))[:1]
        if all(query.rules.checked.hold(labels) for labels, _ in relaxed):
            return relaxed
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
    if search.chooses_outliers(query.rules):
        query = query.under(_fixed(query.rules, labels))
    runs = [improve(search, query.rules, query.cost, labels, _COMPACT)]
    if len(labels) * k <= _FEW_CELLS and search.deciding.shortcuts:
        runs += restart(search, query + count, 2, _COMPACT)
    best = min(runs, key=lambda run: run[1])[0]
    return labels if np.array_equal(best, labels) else best


def _from_new_centres(search: Search, query: Query, tolerance: float) -> Outcome | None:
    with search:
        fresh, labels = replace(query, start=None, effort=Effort(proofs=False)), None
        if search.chooses_outliers(query.rules):  # or else a centre might be spent on one
            out = search.trimming.suspects(search, fresh)
            labels = search.ask(fresh.under(leaving_out(query.rules, out))).labels
        labels = search.ask(fresh).labels if labels is None else labels
        if labels is None:
            return None
        return improve(search, query.rules, query.cost, labels, tolerance)
