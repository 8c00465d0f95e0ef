"""The least soft weight to break: annealing from above, cycles and MaxSAT from below."""

import math
from fractions import Fraction
from itertools import chain

import numpy as np

from satclust import clock
from satclust.costs.linear import LinearCost
from satclust.costs.penalty import Budget, Penalty
from satclust.data.points import Data
from satclust.effort import Effort
from satclust.engine.improve import for_annealing
from satclust.engine.local_search import LocalSearch
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.objectives.best import Best
from satclust.objectives.sums.signed import SignedRelaxation
from satclust.rules.base import Rules
from satclust.tolerance import widened

_WORK, _MOST_WORK = 1e5, 1e8  # nanoseconds in the first run of annealing: per group, and in all
_HEATS = (0.35, 0.08), (0.55, 0.12)
_FEW_LINKS = 40  # that MaxSAT settles at once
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
        attempt(penalty.everything, Effort(0.1 if base.rules.lower(1).loads else 1))
    links = SignedRelaxation(search, base, link_costs(search.data, penalty))
    for turn, level in enumerate(
        best.levels(search.patience / 100, closing=0.3, gain=2e-3, near=0)
    ):
        if best.closed() or level > _HOPELESS:
            return
        if search.method.shortcuts:
            with clock.share(0.3):
                _relax(links, penalty, best, base, level)
            with clock.share(0.9):
                _anneal(search, penalty, best, base, 2 if turn else 4, level)
            heaviest = np.argsort([-each.weight for each in penalty.others], kind="stable")
            heaviest += len(penalty.pair_costs.ends)
            for at in heaviest[~penalty.visible[1][heaviest]][: int(20 * level)]:
                assert best.labels is not None
                if not (kept := penalty.kept(best.labels))[at]:  # try it on top of all that is kept
                    kept[at] = True
                    attempt(penalty.keeping(kept), Effort(level, proofs=False))
        assert best.labels is not None
        far = (
            2 * best.bound < best.value
            and np.count_nonzero(~penalty.kept(best.labels)) > _FEW_LINKS
        )
        while not best.closed() and not (far and turn and search.patience < math.inf):
            answer = search.ask(base.within(Effort(level)) + Budget(penalty, best.value - 1))
            best.prove(best.value if answer.refutation else min(answer.floor, best.value))
            clock.check()
            if answer.labels is None:
                break
            best.offer(answer.labels, penalty.value(answer.labels))


def link_costs(data: Data, penalty: Penalty) -> LinearCost:
    """The soft links as costs of pairs, in the user's units."""
    ends, costs = penalty.pair_costs
    wanted = np.maximum(-costs, 0)  # an outlier breaks a must-link too
    return LinearCost(data, None, (), ends, np.maximum(costs, 0), wanted, wanted)


def _relax(
    links: SignedRelaxation, penalty: Penalty, best: Best, base: Query, level: float
) -> None:
    """Cycles of links give a bound. It is in floats, which light weights would be lost in."""
    weights = np.abs(penalty.pair_costs.costs)
    assert best.labels is not None
    guesses = chain(links.advance(level, best.labels), links.tighten(level, best.labels))
    for guess in guesses if len(weights) > _FEW_LINKS else ():
        if guess is not None and base.rules.hold(guess):
            best.offer(guess, penalty.value(guess))
        alike = links.closed and weights.max() < 1e4 * weights.min()
        if alike and best.value / penalty.scale <= widened(links.bound):
            best.prove(best.value)
        else:  # the integer weights may have been rounded
            bound = Fraction(links.bound - 1e-11 * weights.sum()) * penalty.scale
            best.prove(min(math.ceil(bound), best.value))


def _anneal(
    search: Search, penalty: Penalty, best: Best, base: Query, tries: int, level: float
) -> None:
    """Short runs first, so that even a brief time limit gets good labels."""
    (terms, seen), labels = penalty.visible, best.labels
    assert labels is not None
    if not seen.any():
        return
    # The soft rules that annealing cannot see become hard, if they are kept.
    k = max(int(labels.max()) + 1, min(search.most, 64))
    rules = for_annealing(base.rules + penalty.keeping(penalty.kept(labels) & ~seen), labels, k)
    problem = search.problem(rules, k)
    lightest = float(min(penalty.weights()) / penalty.scale)
    terms = terms.with_ties(search.prices(problem, base).terms(), 0.02 * lightest)
    local, work = (
        LocalSearch(problem, search.rng),
        level * min(_WORK * problem.groups.n, _MOST_WORK),
    )
    for turn, length in enumerate(best.lengths(tries)):
        found = local.anneal(labels[problem.groups.first], terms, work * length, _HEATS[turn % 2])
        if found is not None and (value := penalty.value(found)) <= best.value:
            best.offer(labels := found, value)
