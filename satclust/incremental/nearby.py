"""Repair broken links by best-first search around them, whose cost does not grow with n.

One end of a broken link must move, with its must-link partners; that may break further links,
and so on. Trying the cheapest first covers the paper's easy cases, and proves the result least.
"""

import heapq
from collections.abc import Iterator
from functools import cache
from itertools import count, product
from typing import NamedTuple

import numpy as np

from satclust import clock, thresholds
from satclust.constraints.counting import OnePer
from satclust.incremental.scored import scores_in
from satclust.incremental.state import Changes, State
from satclust.native import Ints, ints
from satclust.rules.forms import Forms

_TRIES = 3_000
_LARGEST = 300  # points that may move here; larger repairs go to SAT


class _Requirement(NamedTuple):
    """Row `a` must (or must not) have the label of row `b`; with `b` None, the label `cluster`."""

    a: int
    b: int | None
    cluster: int | None
    equal: bool


def _requirements(facts: Forms, rows: list[int] | None = None) -> list[_Requirement]:
    """The links and memberships that touch some rows, or all of them."""

    def touching(table: Ints, ends: Ints) -> list[list[int]]:
        if rows is None or not len(table):
            return table.tolist()
        hits = ends == rows[0] if len(rows) == 1 else np.isin(ends, rows)
        return table[np.flatnonzero(hits) // (ends.size // len(table))].tolist()

    links = [(facts.joins, True), (facts.splits, False)]
    labels = [(facts.pins, True), (facts.bans, False)]
    return [_Requirement(a, b, None, equal) for t, equal in links for a, b in touching(t, t)] + [
        _Requirement(a, None, c, equal) for t, equal in labels for a, c in touching(t, t[:, 0])
    ]


def _named(facts: Forms) -> list[int]:
    if not len(facts.pins) + len(facts.bans):
        return []
    return np.unique(np.append(facts.pins[:, 1], facts.bans[:, 1])).tolist()


class NearbySearch:
    """The must-link groups of a state, found only as they are asked for."""

    def __init__(self, state: State) -> None:
        self.state, self.labels = state, state.labels
        self._known = {*np.flatnonzero(state.score.sizes).tolist(), *_named(state.facts)}
        if state.model.outliers:
            self._known.add(-1)
        self._groups: dict[int, tuple[int, ...]] = {}
        self.around = cache(lambda group: _requirements(state.facts, list(group)))
        self.limits = [far for far in state.others.rules.fast.lower(1).far if far.cluster is None]
        self._codes = [x.codes for x in state.others.constraints if isinstance(x, OnePer)]
        self._scored = scores_in(state.score.objective)
        self._far = cache(self._find_far)
        self._too_wide = cache(
            lambda group: set(np.unique(self.labels[self._far(group)]).tolist()) - {-1}
        )

    def group(self, row: int, most: float = _LARGEST) -> tuple[int, ...]:
        """A row with its must-link partners; the search stops once there are more than `most`."""
        if row not in self._groups:
            found, frontier, must = {row}, [row], Forms(joins=self.state.facts.joins)
            while frontier and len(found) <= most:
                clock.check()
                ends = {end for need in _requirements(must, frontier) for end in (need.a, need.b)}
                frontier = [end for end in ends - found if end is not None]
                found.update(frontier)
            self._groups.update(dict.fromkeys(found, tuple(sorted(found))))
        return self._groups[row]

    def clusters(self, moves: Changes) -> list[int]:
        """The clusters worth trying: those in use or named, and the first of the others."""
        known, most = self._known | set(moves.values()), self.state.model.n_labels
        return [c for c in (*sorted(known), next(c for c in count() if c not in known)) if c < most]

    def cheapest_moves(self, new: Forms) -> list[Changes]:
        """The smallest sets of moves that mend the `new` facts; some or none if it takes long."""
        if len(new.joins) + len(new.splits) + len(new.pins) + len(new.bans) > _LARGEST:
            return []
        turn, found = count(), list[Changes]()
        queue: list[tuple[int, int, Changes, frozenset[int], list[_Requirement], tuple[int, ...]]]
        queue = [(0, next(turn), {}, frozenset(), _requirements(new), ())]
        for _ in range(_TRIES):
            if not queue or (found and queue[0][0] > len(found[0])):
                return found
            clock.check()
            size, _, moves, settled, needs, group = heapq.heappop(queue)
            if size > _LARGEST:
                break
            if group:
                far = self._far(group)
                far = far[self.labels[far] == moves[group[0]]][:_LARGEST].tolist()
                needs = (
                    needs
                    + self.around(group)
                    + [_Requirement(r, group[0], None, False) for r in far]
                )
            broken = next((need for need in needs if not self._met(need, moves)), None)
            if broken is None:
                found.append(moves)
                continue
            left = set(self.labels[list(moves)].tolist())
            for group, cluster, fixed in self._options(broken, moves, settled, new):
                more = moves | dict.fromkeys(group, cluster)
                floor = len(more) + (cluster in self._too_wide(group) and cluster not in left)
                heapq.heappush(queue, (floor, next(turn), more, fixed, needs, group))
        return found

    def _find_far(self, group: tuple[int, ...]) -> Ints:
        """The rows that a diameter limit on all clusters, or a `OnePer`, keeps from a group."""
        far = [ints([])]
        for codes in self._codes:
            alike = np.isin(codes, codes[list(group)]) & (codes >= 0)
            far.append(ints(np.setdiff1d(np.flatnonzero(alike), group)))
        for space, cutoff, _ in self.limits:
            everyone = np.arange(space.n, dtype=np.int32)
            far.append(everyone[space.beyond(everyone, ints(group), cutoff) >= 0])
        return np.concatenate(far)

    def _met(self, need: _Requirement, moves: Changes) -> bool:
        other = need.cluster if need.b is None else moves.get(need.b, self.labels[need.b])
        return (moves.get(need.a, self.labels[need.a]) == other != -1) == need.equal

    def _options(
        self, need: _Requirement, moves: Changes, settled: frozenset[int], new: Forms
    ) -> Iterator[tuple[tuple[int, ...], int, frozenset[int]]]:
        """The first end moves; or it stays for good, and the second moves."""
        for row in (need.a,) if need.b is None else (need.a, need.b):
            group = self.group(row)
            if group[0] not in settled:
                settled |= {group[0]}
                clusters = sorted({*self._targets(group, moves, new), *_named(new)})
                yield from ((group, c, settled) for c in clusters if c != self.labels[row])

    def _targets(self, group: tuple[int, ...], moves: Changes, new: Forms) -> list[int]:
        """The clusters to try for a group.

        Among many scored records, one that neither a score nor a link points to is no better than
        an empty one.
        """
        clusters, model = self.clusters(moves), self.state.model
        if self._scored is None or len(clusters) <= thresholds.MANY_CLUSTERS:
            return clusters
        if model.counts != (1, model.data.n) or model.outliers:
            return clusters
        ends = self._scored.ends(model.data)
        scored = ends[np.isin(ends, group).any(axis=1) & (self._scored.scores > 0)]
        wanted = {*self.labels[np.append(scored, new.joins)].tolist(), *moves.values()}
        return [*wanted, clusters[-1]]

    def greedy_moves(self, a: int, b: int, must: bool) -> list[Changes] | None:
        """The moves that the paper's Figure 8 compares; None in the case that it passes over."""
        pure = [row for row in (a, b) if not self.around((row,))]
        clusters = [cluster for cluster in self.clusters({}) if cluster >= 0]
        if len(pure) == 1:
            return [{pure[0]: cluster} for cluster in clusters]
        if must:
            return [{a: cluster, b: cluster} for cluster in clusters] if pure else None
        first, second = self.group(a, np.inf), self.group(b, np.inf)
        options = (each for each in product(clusters, repeat=2) if each[0] != each[1])
        return [dict.fromkeys(first, i) | dict.fromkeys(second, j) for i, j in options]
