"""The least weight of soft constraints to break: annealing from above, MaxSAT from below."""

import numpy as np

from satclust import clock
from satclust.costs.penalty import Budget, Penalty
from satclust.effort import Effort, rising_levels
from satclust.engine.improve import for_annealing
from satclust.engine.local_search import LocalSearch
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.objectives.best import Best
from satclust.rules.base import Rules

_WORK, _MOST_WORK = 1e6, 5e8  # nanoseconds of annealing at level 1: per group, and in all
_HOPELESS = 10_000  # the level of effort past which a formula that is still too large stays so


def least_penalty(
    search: Search, penalty: Penalty, best: Best, base: Query, enough: float = 0
) -> None:
    """Lower the penalty of `best.labels` until it is proved least, or is at most `enough`."""

    def attempt(rules: Rules, effort: Effort) -> None:
        if (labels := search.ask(base.within(effort) + rules).labels) is not None:
            best.offer(labels, penalty.value(labels))

    best.prove(enough)
    if not best.closed():
        attempt(penalty.everything, Effort())
    for level in best.levels(search.patience / 10):
        if best.closed() or level > _HOPELESS:
            return
        if search.method.shortcuts:
            with clock.share(0.5):
                _anneal_while_it_pays(search, penalty, best, base, level)
            heaviest = np.argsort([-each.weight for each in penalty.others], kind="stable")
            heaviest = heaviest[~penalty.terms[1][heaviest + len(penalty.pair_costs.ends)]]
            for at in heaviest[: int(20 * level)] + len(penalty.pair_costs.ends):
                assert best.labels is not None
                if not (kept := penalty.kept(best.labels))[at]:  # try it on top of all that is kept
                    kept[at] = True
                    attempt(penalty.keeping(kept), Effort(level, proofs=False))
        while not best.closed():
            answer = search.ask(base.within(Effort(level)) + Budget(penalty, best.value - 1))
            best.prove(best.value if answer.refutation else min(answer.floor, best.value))
            clock.check()
            if answer.labels is None:
                break
            best.offer(answer.labels, penalty.value(answer.labels))


def _anneal_while_it_pays(
    search: Search, penalty: Penalty, best: Best, base: Query, level: float
) -> None:
    """Short runs first, so that even a brief time limit gets good labels."""
    terms, seen = penalty.terms
    lightest = float(min(penalty.weights(), default=0) / penalty.scale)
    for turn, length in enumerate(rising_levels(level / 10)):
        labels, before = best.labels, best.value
        assert labels is not None
        if not seen.any() or best.closed():
            return
        # The soft rules that annealing cannot see become hard, if they are kept.
        k = max(int(labels.max()) + 1, min(search.most, 64))
        rules = for_annealing(base.rules + penalty.keeping(penalty.kept(labels) & ~seen), labels, k)
        problem = search.problem(rules, k)
        both = terms.with_ties(search.prices(problem, base).terms(), 0.02 * lightest)
        work = length * min(_WORK * problem.groups.n, _MOST_WORK)
        local, heat = LocalSearch(problem, search.rng), ((0.25, 0.6)[turn % 2], 0.03)
        if (found := local.anneal(labels[problem.groups.first], both, work, heat)) is not None:
            best.offer(found, penalty.value(found))
        if turn > 2 and 50 * best.value > 49 * before:
            return
