"""Shrink an infeasible model to a minimal set of the user's own constraints."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from satclust import clock
from satclust.constraints.base import Constraint
from satclust.constraints.encoder import compile_rules
from satclust.data.points import Data
from satclust.engine.refutation import Refuted
from satclust.engine.search import Search
from satclust.errors import TooLargeError
from satclust.graph.sparse import components
from satclust.native import Ints, pairs
from satclust.proof.explain import explain
from satclust.result import Conflict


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


def find_conflict(search: Search, refuted: Refuted) -> Conflict:
    """Drop whatever is not needed for the model to be infeasible, for as long as time allows.

    Each refutation names the points that it used, which usually drops nearly everything at once.
    """
    needed: list[Constraint] = []
    untested, minimal = [each for each in search.constraints if each.is_hard], False
    try:
        with clock.limit(max(clock.left() - 0.2, clock.left() / 2)):
            untested = parts_within(untested, search.data, refuted.involved())
            batch = 1
            while untested:
                smaller = search.restated(needed + untested[batch:]).refute()
                if smaller:
                    untested = parts_within(untested[batch:], search.data, smaller.involved())
                    refuted, batch = smaller, 2 * batch
                elif batch > 1:
                    batch = max(1, min(batch, len(untested)) // 2)
                else:
                    alike = _interchangeable(search, needed + untested, len(needed))[len(needed) :]
                    needed += [part for part, same in zip(untested, alike, strict=True) if same]
                    untested = [
                        part for part, same in zip(untested, alike, strict=True) if not same
                    ]
            minimal = True
            refuted = search.restated(needed).refute() or refuted
    except (clock.OutOfTime, TooLargeError):
        pass
    return explain(search, needed + untested, minimal, refuted if minimal else None)


def _interchangeable(search: Search, parts: list[Constraint], at: int) -> list[bool]:
    """Marks the parts whose removal has the same effect as that of `parts[at]`.

    Two links in series, at a point that nothing else mentions, stand or fall together. So a
    chain of any length costs one test.
    """
    only = [index == at for index in range(len(parts))]
    if len(parts) < 4:
        return only
    rules = compile_rules(parts, search.data, search.most)
    if not rules.pairwise or rules.widths or rules.gaps:
        return only
    alternate = search.most == 2 and len(rules.cannot) > 1  # two colours carry across any link
    meetings, mentions = defaultdict(list), np.bincount(rules.mentioned())
    for index, part in enumerate(parts):
        own = compile_rules([part], search.data, search.most)
        if len(own.must) + len(own.cannot) == 1 and (alternate or len(own.must)):
            for row in own.mentioned().tolist():
                meetings[row].append(index)
    series = [met for row, met in meetings.items() if len(met) == mentions[row] == 2]
    chain = components(len(parts), pairs(series))
    return (chain == chain[at]).tolist()
