"""Shrink an infeasible model to a minimal set of the user's own constraints."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from satclust import clock
from satclust.constraints.links import CannotLink, MustLink
from satclust.constraints.statement import Statement
from satclust.data.points import Data
from satclust.diagnose.explain import explain
from satclust.engine.search import Search
from satclust.errors import TooLargeError
from satclust.graph.sparse import components
from satclust.modelling.constraint import Constraint
from satclust.native import Ints, pairs
from satclust.result import Conflict
from satclust.rules.base import Refuted
from satclust.rules.links import Together, links_among

_MANY = 200


def parts_within(
    constraints: Sequence[Constraint], data: Data, rows: Ints | None
) -> list[Constraint]:
    """The smallest citable pieces of the constraints that bear on `rows` (None: on any row)."""
    inside = np.full(data.n, rows is None)
    inside[[] if rows is None else rows] = True
    found = []
    for constraint in constraints:
        for part in constraint.parts(data, inside):
            clock.check()
            found.append(part)
    return found


def find_conflict(
    search: Search, statement: Statement, refuted: Refuted, *assumed: Constraint
) -> Conflict:
    """Drop whatever is not needed for the model to be infeasible, for as long as time allows.

    Each refutation names the points that it used, which usually drops nearly everything at once.
    The `assumed` constraints hold throughout, and are not cited.
    """
    needed = list(assumed)
    untested, minimal = [each for each in statement.constraints if each.is_hard], False
    try:
        with clock.limit(max(clock.left() - 0.2, clock.left() / 2)):
            untested = parts_within(untested, search.data, refuted.involved())
            if len(untested) > _MANY:  # each test of a link is quick once few other rules are left
                untested.sort(key=lambda part: isinstance(part, MustLink | CannotLink))
            batch = 1
            while untested:
                smaller = search.ask(statement.of_only(needed + untested[batch:]).query).refutation
                if smaller:
                    untested = parts_within(untested[batch:], search.data, smaller.involved())
                    refuted, batch = smaller, 2 * batch
                elif batch > 1:
                    batch = max(1, min(batch, len(untested)) // 2)
                else:
                    alike = _interchangeable(statement, needed + untested, len(needed))[
                        len(needed) :
                    ]
                    needed += [part for part, same in zip(untested, alike, strict=True) if same]
                    untested = [
                        part for part, same in zip(untested, alike, strict=True) if not same
                    ]
            minimal = True
            refuted = search.ask(statement.of_only(needed).query).refutation or refuted
    except (clock.OutOfTime, TooLargeError):
        pass
    return explain(
        statement, needed[len(assumed) :] + untested, minimal, refuted if minimal else None
    )


def _interchangeable(statement: Statement, parts: list[Constraint], at: int) -> list[bool]:
    """Marks the parts whose removal has the same effect as that of `parts[at]`.

    Two links in series, at a point that nothing else mentions, stand or fall together. So a
    chain of any length costs one test.
    """
    only = [index == at for index in range(len(parts))]
    if len(parts) < 4 or statement.data.outliers:
        return only
    rules = statement.encoded(parts).rules()
    if len(links_among(rules)) < len(rules):
        return only
    # Two colours carry across any link.
    alternate = statement.counts[1] == 2 and len(rules.lower(1).splits) > 1
    meetings, mentions = defaultdict(list), np.bincount(rules.rows)
    for index, part in enumerate(parts):
        own = statement.encoded([part]).rules()
        if len(own.rows) == 2 and (alternate or isinstance(own.members[0], Together)):
            for row in own.rows.tolist():
                meetings[row].append(index)
    series = [met for row, met in meetings.items() if len(met) == mentions[row] == 2]
    chain = components(len(parts), pairs(series))
    return (chain == chain[at]).tolist()
