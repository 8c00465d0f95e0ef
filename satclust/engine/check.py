"""The check from the definitions that all labels pass before anyone sees them."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from satclust import clock
from satclust.constraints.base import Constraint, Violation, holds
from satclust.data.points import Data
from satclust.data.space import widened
from satclust.engine.search import Search
from satclust.errors import InputError, SolverError
from satclust.native import Ints, ints


def violations(data: Data, constraints: Iterable[Constraint], labels: Ints) -> Iterator[Violation]:
    """What `labels` breaks among the constraints, hard and soft."""
    labels = labels.view()
    labels.flags.writeable = False
    for constraint in constraints:
        clock.check()
        for found in constraint.violations(data, labels):
            if not isinstance(found, Violation):
                name = type(constraint).__name__
                raise InputError(f"{name}.violations must yield Violation objects, not {found!r}")
            yield found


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


def _hard_violation(search: Search, labels: Ints) -> Violation | None:
    found = violations(search.data, search.constraints, labels)
    every = chain(count_violations(labels, search.least, search.most), found)
    return next((each for each in every if each.hard), None)


def is_valid(search: Search, labels: Ints, budget: float) -> bool:
    """Whether labels obey every hard constraint and break at most `budget` of soft weight."""
    if _hard_violation(search, labels):
        return False
    found = violations(search.data, search.constraints, labels) if search.has_soft else ()
    return math.fsum(each.weight for each in found) <= widened(budget)


def require_valid(search: Search, labels: Ints) -> None:
    """Raise `SolverError` if labels that are meant to be valid break a hard constraint."""
    if wrong := _hard_violation(search, labels):
        raise SolverError(
            f"the solver's labels break {wrong}. If that constraint is your own, its clauses "
            "allow too much: test it with satclust.testing.check_constraint"
        )


def final_check(search: Search, labels: Ints) -> Ints:
    """The labels, checked, with their clusters numbered tidily."""
    labels = _renumbered(search, labels)
    require_valid(search, labels)
    return labels


def _renumbered(search: Search, labels: Ints) -> Ints:
    """Number clusters from 0 by first appearance, unless some constraint would notice."""
    rules = search.rules(soft=True)
    if search.names_clusters:
        return labels
    first = np.full(int(labels.max()) + 1, len(labels), np.int32)
    np.minimum.at(first, labels, np.arange(len(labels), dtype=np.int32))
    # A user's constraint may name clusters without saying so. Then only close the gaps.
    order = np.argsort(first if rules.anonymous else first == len(labels), kind="stable")
    tidy = ints(np.argsort(order)).take(labels)
    unknown = [*rules.opaque, *(wish.constraint for wish in rules.wishes if wish.rules.opaque)]
    same = all(holds(c, search.data, tidy) == holds(c, search.data, labels) for c in unknown)
    return tidy if same else labels
