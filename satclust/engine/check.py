"""The check from the definitions that all labels pass before anyone sees them."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from satclust import clock
from satclust.constraints.base import Constraint, Violation, holds, violations_of
from satclust.data.points import Data
from satclust.data.tolerance import widened
from satclust.engine.search import Search
from satclust.errors import SolverError
from satclust.native import Ints, ints


def violations(data: Data, constraints: Iterable[Constraint], labels: Ints) -> Iterator[Violation]:
    """What `labels` breaks among the constraints, hard and soft."""
    labels = _guarded(labels)
    for constraint in constraints:
        clock.check()
        yield from violations_of(constraint, data, labels)


def total_cost(data: Data, constraints: Iterable[Constraint], labels: Ints) -> float:
    """The soft weight that `labels` breaks; infinite if it breaks a hard constraint."""
    labels, costs = _guarded(labels), []
    for constraint in constraints:
        clock.check()
        costs.append(constraint.broken_weight(data, labels))
        if costs[-1] == math.inf:
            break
    return math.fsum(costs)


def _guarded(labels: Ints) -> Ints:
    view = labels.view()
    view.flags.writeable = False
    return view


def count_violations(labels: Ints, least: int, most: int) -> Iterator[Violation]:
    """Whether `labels` has too few clusters or too many, or a label past the last cluster."""
    sizes = np.bincount(labels)
    count = np.count_nonzero(sizes)
    if not least <= count <= most:
        wanted = f"{least}" if least == most else f"{least} to {most}"
        yield Violation(None, (), f"the number of non-empty clusters is {count}, not {wanted}")
    elif len(sizes) > most:
        message = f"there is a label {len(sizes) - 1}, but labels run from 0 to {most - 1}"
        yield Violation(None, (int(labels.argmax()),), message)


def is_valid(search: Search, labels: Ints, budget: float) -> bool:
    """Whether labels obey every hard constraint and break at most `budget` of soft weight."""
    if any(count_violations(labels, search.least, search.most)):
        return False
    cost = total_cost(search.data, search.constraints, labels)
    return cost < math.inf and cost <= widened(budget)


def require_valid(search: Search, labels: Ints) -> None:
    """Raise `SolverError` if labels that are meant to be valid break a hard constraint."""
    if not is_valid(search, labels, math.inf):
        found = violations(search.data, search.constraints, labels)
        every = chain(count_violations(labels, search.least, search.most), found)
        raise SolverError(
            f"the solver's labels break {next(each for each in every if each.hard)}. If that "
            "constraint is your own, its clauses allow too much: test it with "
            "satclust.testing.check_constraint"
        )


def final_check(search: Search, renumber: bool, labels: Ints) -> Ints:
    """The labels, checked, and if `renumber` with their clusters numbered tidily."""
    labels = _renumbered(search, labels) if renumber else labels
    require_valid(search, labels)
    return labels


def _renumbered(search: Search, labels: Ints) -> Ints:
    """Number clusters from 0 by first appearance, unless some constraint would notice."""
    rules = search.book.rules(soft=True)
    if search.book.named:
        return labels
    first = np.full(int(labels.max()) + 1, len(labels), np.int32)
    np.minimum.at(first, labels, np.arange(len(labels), dtype=np.int32))
    # A user's constraint may name clusters without saying so. Then only close the gaps.
    order = np.argsort(first if rules.anonymous else first == len(labels), kind="stable")
    tidy = ints(np.argsort(order))[labels]
    unknown = [*rules.opaque, *(wish.constraint for wish in rules.wishes if wish.rules.opaque)]
    same = all(holds(c, search.data, tidy) == holds(c, search.data, labels) for c in unknown)
    return tidy if same else labels
