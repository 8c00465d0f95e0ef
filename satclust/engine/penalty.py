"""The least weight of soft constraints to break: annealing from above, MaxSAT from below."""

from contextlib import suppress

import numpy as np

from satclust import clock
from satclust.constraints.base import holds
from satclust.constraints.rules import Rules
from satclust.data.tolerance import just_below
from satclust.engine.best import Best
from satclust.engine.effort import Effort, rising_levels
from satclust.engine.loads import Loads
from satclust.engine.patch import affordable, lift
from satclust.engine.problem import locate
from satclust.engine.refutation import Refuted
from satclust.engine.search import NO_RULES, Search
from satclust.errors import TooLargeError
from satclust.graph.annealing import anneal
from satclust.native import Ints, ints
from satclust.sat.backend import GaveUp


def penalty(search: Search, labels: Ints) -> float:
    """The weight that `labels` breaks."""
    rules = search.book.rules(soft=True)
    broken = [w.weight for w in rules.wishes if not holds(w.constraint, search.data, labels)]
    return float(np.abs(rules.soft_costs[rules.broken_pairs(labels)]).sum() + sum(broken))


def least_penalty(search: Search, best: Best, enough: float = 0.0) -> None:
    """Lower the penalty of `best.labels` until it is proved least, or is at most `enough`."""
    best.prove(enough)
    _keep_everything(search, best)
    for level in rising_levels():
        if best.closed():
            return
        if search.method.shortcuts:
            with clock.share(0.5):
                _anneal_while_it_pays(search, best, level)
            _add_wishes(search, best, Effort(level))
        try:
            while not best.closed():
                extra = Rules(budget=just_below(best.value))
                labels = search.find(extra, Effort(level), lambda b: best.prove(min(b, best.value)))
                best.offer(labels, penalty(search, labels))
        except Refuted:
            best.prove(best.value)
        except GaveUp:
            pass
        except TooLargeError:
            if level > 16:
                return


def _attempt(search: Search, best: Best, rules: Rules, effort: Effort) -> None:
    """Look for labels under `rules` as hard ones."""
    with suppress(Refuted, GaveUp, TooLargeError):
        labels = search.find(rules, effort)
        best.offer(labels, penalty(search, labels))


def _keep_everything(search: Search, best: Best) -> None:
    rules = search.book.rules(soft=True)
    if not any(wish.rules.opaque for wish in rules.wishes) and not best.closed():
        everything = rules.keeping(np.ones(len(rules.soft_pairs), np.bool_), rules.wishes)
        _attempt(search, best, everything, Effort())


def _add_wishes(search: Search, best: Best, effort: Effort) -> None:
    """Try each broken wish, heaviest first, on top of all that is kept now."""
    rules = search.book.rules(soft=True)
    wishes = [wish for wish in rules.wishes if not wish.rules.opaque]
    for wish in sorted(wishes, key=lambda wish: -wish.weight)[: int(20 * effort.level)]:
        assert best.labels is not None
        if not holds(wish.constraint, search.data, best.labels):
            kept = [w for w in wishes if holds(w.constraint, search.data, best.labels)]
            extra = rules.keeping(~rules.broken_pairs(best.labels), [*kept, wish])
            _attempt(search, best, extra, Effort(effort.level, proofs=False))


def _anneal_while_it_pays(search: Search, best: Best, level: float) -> None:
    """Short runs first, so that even a brief time limit gets good labels."""
    for turn, length in enumerate(rising_levels(level / 10)):
        before = best.value
        _anneal_links(search, best, Effort(length), heat=(0.25, 0.6)[turn % 2])
        if best.closed() or (turn > 2 and best.value > 0.98 * before):
            return


def _anneal_links(search: Search, best: Best, effort: Effort, heat: float) -> None:
    """Anneal the soft links from a `heat` in units of their weight. Distances settle ties."""
    labels, soft = best.labels, search.book.rules(soft=True)
    assert labels is not None
    if not len(soft.soft_pairs) or best.closed():
        return
    k = max(int(labels.max()) + 1, min(search.most, 64))
    problem = search.problem(NO_RULES, k)
    groups, colours = problem.groups, labels[problem.groups.first]
    ends = groups.of[soft.soft_pairs]
    wanted = np.arange(groups.n) if problem.rules.loads else np.unique(ends)
    nodes = affordable(problem, search.rng.permutation(wanted[~problem.held[wanted]]))
    if not len(nodes):
        return
    patch, weights = lift(problem, nodes, colours), np.abs(soft.soft_costs)
    cost = search.guide(problem).cost(nodes)
    cost *= 0.05 * weights.min() / (cost.mean() or 1)
    place = locate(nodes, ends)
    for end in (0, 1):  # a link to a group that stays put is a cost on the other end alone
        half = (place[:, end] >= 0) & (place[:, 1 - end] < 0)
        np.add.at(cost, (place[half, end], colours[ends[half, 1 - end]]), soft.soft_costs[half])
    free = (place >= 0).all(axis=1) & (place[:, 0] != place[:, 1])
    loads, local = Loads(problem), colours[nodes]
    filled = loads.to_fill(colours, problem.held)
    scales = loads.scales(colours, nodes, filled)
    if not loads.kinds:  # only the number of clusters matters, and that is checked below
        scales = scales.none(*cost.shape)
    range_ = (heat * float(np.quantile(weights, 0.9)), float(weights.min()) / 50)
    steps = int(effort.level * min(200 * cost.size, 2e7)) + 1
    links = (ints(place[free]), soft.soft_costs[free])
    anneal(patch.board, cost, local, scales, links, range_, steps, search.working.painter.seed())
    colours[nodes] = local
    clock.check()
    if loads.meet(search.guide(problem), colours, effort, search.rng):
        labels = colours[groups.of]
        if all(holds(constraint, search.data, labels) for constraint in problem.rules.opaque):
            best.offer(labels, penalty(search, labels))
