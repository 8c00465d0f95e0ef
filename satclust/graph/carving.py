"""An exact search for connected parts of a graph, each with a weight in range and few edges cut.

Parts are carved off one at a time. Of j parts that cut B in all, one has a border of at most 2B/j,
so only such parts need be listed. While one grows, a maximum flow from it to the nodes that have
been shut out shows how short its border can still be.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from satclust import clock
from satclust.effort import GaveUp
from satclust.native import Bools, Floats, Ints, ints, kernel, leaf, stopped

LARGEST = 400
_FREE, _IN, _OUT, _GONE = range(4)
_MOST_PARTS = 200_000


class Terrain(NamedTuple):
    """Nodes by falling weight, and the range of a part's weight. `twins` has each arc's reverse."""

    start: Ints
    others: Ints
    twins: Ints
    lengths: Floats
    weights: Floats
    low: float
    high: float


@dataclass
class Carving:
    """The search, which remembers what it has ruled out. `steps` is what it may still spend."""

    terrain: Terrain
    order: Ints
    steps: float = 0
    _hopeless: dict[tuple[bytes, int], float] = field(default_factory=dict)
    _listed: dict[tuple[bytes, int, float], tuple[Bools, Floats]] = field(default_factory=dict)

    @classmethod
    def of(cls, ends: Ints, lengths: Floats, weights: Floats, low: float, high: float) -> "Carving":
        """The `lengths`, from 0, of an edge that is listed again add up."""
        from scipy.sparse import csr_array

        n, order = len(weights), np.argsort(-weights, kind="stable")
        ends = np.argsort(order)[ends]
        both = tuple(np.concatenate([ends, ends[:, ::-1]]).T)
        table = csr_array((np.tile(lengths, 2), both), shape=(n, n))
        places = csr_array((np.arange(table.nnz), table.indices, table.indptr), shape=(n, n))
        arcs = ints(table.indptr), ints(table.indices), ints(places.tocsc().data), 1.0 * table.data
        return cls(Terrain(*arcs, 1.0 * weights[order], float(low), float(high)), order)

    def plan(self, count: int, budget: float = np.inf) -> tuple[Ints, float] | None:
        """A colour for each node and the cut, within the budget; or None if there is no such plan.

        Raises `GaveUp` when the steps run out. Another call takes up the search where it stopped.
        """
        found = self._split(np.ones(len(self.order), np.bool_), count, budget)
        return found and (ints(found[0][np.argsort(self.order)]), found[1])

    def _split(self, left: Bools, count: int, budget: float) -> tuple[Ints, float] | None:
        key = left.tobytes(), count
        if not count or self._hopeless.get(key, -1) >= budget:
            return None if count or left.any() else (np.zeros(len(left), np.int32), 0.0)
        for part, border in self._parts(left, count, budget):
            self.steps -= 2_000
            if found := self._split(left & ~part, count - 1, budget - border):
                found[0][part] = count - 1
                return found[0], found[1] + border
        self._hopeless[key] = budget
        return None

    def _parts(self, left: Bools, count: int, budget: float) -> Iterator[tuple[Bools, float]]:
        """With no budget or two parts, it is enough to list those around the heaviest node."""
        limit, key = budget * 2 / max(count, 2), (left.tobytes(), count, budget)
        roots = np.count_nonzero(left) if count > 2 and budget < np.inf else 1
        if key not in self._listed:
            total, (low, high) = self.terrain.weights[left].sum(), self.terrain[-2:]
            if count > 1:  # what the others leave for any one part
                low, high = (
                    max(low, total * (1 - 1e-12) - (count - 1) * high),
                    min(high, total * (1 + 1e-12) - (count - 1) * low),
                )
            arguments = (
                self.terrain._replace(low=float(low), high=float(high)),
                left,
                count,
                float(limit),
                int(roots),
                float(self.steps),
            )
            parts, borders, steps = clock.run(_list_parts, *arguments, work=self.steps)
            if steps < 0:
                raise GaveUp
            order = np.argsort(borders, kind="stable")
            self.steps, self._listed[key] = steps - 10_000, (parts[order], borders[order])
        yield from zip(*self._listed[key], strict=True)
        del self._listed[key]


@leaf
def _spread(terrain: Terrain, state: Ints, v: int, enough: float, seen: Ints, queue: Ints) -> float:
    """The weight of the piece around v outside the part, counted until it is `enough`."""
    queue[0], seen[v], head, tail, total = v, seen[-1], 0, 1, 0.0
    while head < tail and total < enough:
        u, head = queue[head], head + 1
        total += terrain.weights[u]
        for w in terrain.others[terrain.start[u] : terrain.start[u + 1]]:
            if state[w] & 1 == 0 and seen[w] != seen[-1]:
                queue[tail], seen[w], tail = w, seen[-1], tail + 1
    return total


@leaf
def _rest_fits(terrain: Terrain, state: Ints, count: int, seen: Ints, queue: Ints) -> bool:
    """Whether the pieces outside the part have weights for so many parts in all."""
    fewest = most = 0.0
    seen[-1] += 1
    for v in range(len(state)):
        if state[v] & 1 == 0 and seen[v] != seen[-1]:
            total = _spread(terrain, state, v, np.inf, seen, queue)
            needs = np.ceil(total / terrain.high - 1e-9) if total > terrain.high else 1.0
            allows = np.floor(total / terrain.low + 1e-9) if terrain.low > 0 else np.inf
            fewest, most = fewest + (needs if needs <= allows else np.inf), most + allows
    return fewest <= count <= most


@leaf
def _augment(
    terrain: Terrain, state: Ints, room: Floats, v: int, seen: Ints, queue: Ints, via: Ints
) -> float:
    """Send flow along one path between v and the other side, if any. Returns how much."""
    seen[-1] += 1
    queue[0], seen[v], head, tail, outward = v, seen[-1], 0, 1, state[v] == _IN
    while head < tail:
        u, head = queue[head], head + 1
        for at in range(terrain.start[u], terrain.start[u + 1]):
            w, arc = terrain.others[at], at if outward else terrain.twins[at]
            if seen[w] == seen[-1] or room[arc] <= 0 or state[w] == _GONE or state[w] == state[v]:
                continue
            queue[tail], seen[w], via[w], tail = w, seen[-1], at, tail + 1
            if state[w] != _FREE:
                flow = np.inf
                for sending in range(2):
                    end = w
                    while end != v:
                        back = terrain.twins[via[end]]
                        forth, against = (via[end], back) if outward else (back, via[end])
                        if sending:
                            room[forth], room[against] = room[forth] - flow, room[against] + flow
                        flow, end = (
                            flow if sending else min(flow, room[forth]),
                            terrain.others[back],
                        )
                return flow
    return 0.0


@leaf
def _next_node(terrain: Terrain, state: Ints, path: Ints, depth: int) -> int:
    """A free neighbour of the part, or -1. One beside what was last shut out follows the border."""
    best, score = -1, -1.0
    for v in path[:depth]:
        for u in terrain.others[terrain.start[v] : terrain.start[v + 1] if state[v] == _IN else 0]:
            if state[u] == _FREE and u != best:
                own = 1 - u / len(state)
                for w in terrain.others[terrain.start[u] : terrain.start[u + 1]]:
                    own += 0.5 * (state[w] == _OUT) + 0.1 * (state[w] == _IN)
                best, score = (u, own) if own > score else (best, score)
    return best


@kernel
def _list_parts(
    terrain: Terrain, left: Bools, count: int, limit: float, roots: int, steps: float, stop: Ints
) -> tuple[Bools, Floats, float]:
    """The parts whose first node is among so many `roots`, their borders, and the steps left."""
    n, found = len(left), 0
    state, path, tried = (
        np.where(left, _FREE, _GONE),
        np.zeros(n + 1, np.int64),
        np.zeros(n + 1, np.int64),
    )
    seen, queue, via = np.zeros(n + 1, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    rooms, flows, loads = np.empty((n + 2, len(terrain.others))), np.zeros(n + 2), np.zeros(n + 2)
    parts, borders = np.empty((16, n), np.bool_), np.empty(16)
    for root in np.flatnonzero(left)[:roots]:
        rooms[0], path[0], tried[0], depth = terrain.lengths, root, _FREE, 0
        while depth >= 0:
            v, side = path[depth], tried[depth] + 1
            if side > (_OUT if depth else _IN):
                state[v], depth = _FREE if depth else _OUT, depth - 1
                continue
            state[v] = tried[depth] = side
            steps -= 4 * len(terrain.others)
            if steps < 0 or found == _MOST_PARTS or stopped(stop):
                return parts, borders, -1.0
            load, flow = loads[depth] + terrain.weights[v] * (side == _IN), flows[depth]
            if load > terrain.high or _encloses(terrain, state, v, seen, queue):
                continue
            rooms[depth + 1] = rooms[depth]
            while flow <= limit < np.inf and (side == _OUT or flow > 0 or roots > 1):
                more = _augment(terrain, state, rooms[depth + 1], v, seen, queue, via)
                if more <= 0:
                    break
                flow += more
            if flow > limit:
                continue
            following = _next_node(terrain, state, path, depth + 1)
            if following >= 0:
                depth += 1
                path[depth], tried[depth], flows[depth], loads[depth] = following, _FREE, flow, load
            elif load >= terrain.low and _rest_fits(terrain, state, count - 1, seen, queue):
                if found == len(borders):
                    parts, borders = (
                        np.concatenate((parts, parts)),
                        np.concatenate((borders, borders)),
                    )
                parts[found], borders[found], found = state == _IN, flow, found + 1
    return parts[:found], borders[:found], steps


@leaf
def _encloses(terrain: Terrain, state: Ints, v: int, seen: Ints, queue: Ints) -> bool:
    """Whether v, or a neighbour, is shut out in a piece too light to be a part."""
    for at in range(
        terrain.start[v], terrain.start[v + 1] if state[v] == _IN else terrain.start[v] + 1
    ):
        u = terrain.others[at] if state[v] == _IN else v
        if state[u] == _OUT:
            seen[-1] += 1
            if _spread(terrain, state, u, terrain.low, seen, queue) < terrain.low:
                return True
    return False
