"""All the labellings that obey some rules, one at a time."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from satclust import clock, thresholds
from satclust.engine.encoding import Decision
from satclust.engine.enumeration import Enumeration
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.engine.whole import next_labels
from satclust.expressions.node import Node
from satclust.native import Ints, ints
from satclust.rules.base import Rules
from satclust.rules.formula import Formula

_SMALL = 400  # points times colours, up to which SAT lists them all from the start
_MISSES = 5_000  # small changes in a row that give nothing new, after which SAT takes over
_FEW = 300  # valid ones up to which SAT is asked for all


def solutions(search: Search, query: Query, symmetric: bool) -> Iterator[Ints]:
    """Every valid labelling or, if `symmetric`, every partition, numbered by first appearance.

    On a large model or a map, small changes to known ones come first, since they need no formula.
    """
    data, rules, seen = search.data, query.rules, list[Ints]()
    if (first := search.ask(query).labels) is None:
        return clock.check()
    if data.n * search.most > _SMALL or rules.adjacency:
        for labels in _nearby(search, rules, first, symmetric):
            seen.append(labels)
            yield labels
    formula = Formula.plainly(data, search.most, cuts=search.cuts)
    formula.state(rules)
    formula.limit_penalty()
    if symmetric:
        formula.number_in_order(np.arange(data.n))
    formula.cnf.extend((-formula.literals(labels)).tolist() for labels in seen)
    with Decision(formula, search.solvers) as decision:
        while (found := next_labels(decision, rules, search.cuts)) is not None:
            formula.cnf.extend([(-formula.literals(found)).tolist()])
            yield found


def in_order(labels: Ints) -> Ints:
    """The same partition, with clusters numbered from 0 by first appearance."""
    first = np.full(int(labels.max()) + 2, len(labels), np.int32)  # the last is for outliers
    np.minimum.at(first, labels, np.arange(len(labels), dtype=np.int32))
    return ints(np.append(np.argsort(np.argsort(first[:-1], kind="stable")), -1))[labels]


def _nearby(search: Search, rules: Rules, first: Ints, symmetric: bool) -> Iterator[Ints]:
    groups, rng = search.problem(rules.fast, search.most).groups, search.rng
    found, misses = [in_order(first) if symmetric else first], 0
    known = {found[0].tobytes()}
    yield found[0]
    while (misses := misses + 1) < _MISSES:
        clock.check()
        colours = found[rng.integers(len(found))][groups.first]
        a, b = rng.integers(groups.n, size=2)
        other = rng.integers(min(int(colours.max()) + 2, search.most))
        colours[[a, b]] = colours[[b, a]] if misses % 2 else (other, colours[b])
        labels = in_order(groups.labels(colours)) if symmetric else groups.labels(colours)
        if labels.tobytes() not in known and rules.hold(labels):
            known.add(labels.tobytes())
            found.append(labels)
            misses = 0
            yield labels


def all_if_few(search: Search, query: Query, objective: Node) -> list[Ints] | None:
    """Every valid labelling that an objective can tell from the others, if there are few."""
    rules, k, data = query.rules, search.most, search.data
    enumeration = Enumeration(search.problem(rules, k), objective)
    if (
        enumeration.colours is not None
        and len(enumeration.candidates) <= thresholds.ENUMERATED_OTHERWISE
    ):
        return list(enumeration.valid())
    if data.n * k > _SMALL or len(rules) <= 1 + bool(data.outliers) or not rules.linear:
        return None
    with clock.share(0.3):
        symmetric = rules.symmetric and objective.symmetric
        found = list(islice(solutions(search, query, symmetric), _FEW + 1))
        return found if len(found) <= _FEW else None
    return None
