"""Branch and bound for a partition into connected parts of bounded weight, with a small cut.

Parts are removed one at a time. If j parts cut B in all, one of them has a boundary of at most
2B/j, so only such parts need be enumerated. While a part grows, the maximum flow from it to the
excluded nodes is a lower bound on its boundary.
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


class FlowNetwork(NamedTuple):
    """A graph in CSR form with its nodes by decreasing weight, and the limits on a part's weight.

    `reverse` has the index of each arc's reverse arc.
    """

    start: Ints
    others: Ints
    reverse: Ints
    lengths: Floats
    weights: Floats
    low: float
    high: float


@dataclass
class Carving:
    """The search, which caches infeasible subproblems. `steps` is its remaining work budget."""

    network: FlowNetwork
    order: Ints
    steps: float = 0
    _infeasible: dict[tuple[bytes, int], float] = field(default_factory=dict)
    _listed: dict[tuple[bytes, int, float], tuple[Bools, Floats]] = field(default_factory=dict)

    @classmethod
    def of(cls, ends: Ints, lengths: Floats, weights: Floats, low: float, high: float) -> "Carving":
        """The `lengths` must not be negative. Those of parallel edges are added."""
        from scipy.sparse import csr_array

        n, order = len(weights), np.argsort(-weights, kind="stable")
        ends = np.argsort(order)[ends]
        both = tuple(np.concatenate([ends, ends[:, ::-1]]).T)
        table = csr_array((np.tile(lengths, 2), both), shape=(n, n))
        places = csr_array((np.arange(table.nnz), table.indices, table.indptr), shape=(n, n))
        arcs = ints(table.indptr), ints(table.indices), ints(places.tocsc().data), 1.0 * table.data
        return cls(FlowNetwork(*arcs, 1.0 * weights[order], float(low), float(high)), order)

    def plan(self, count: int, budget: float = np.inf) -> tuple[Ints, float] | None:
        """A colour for each node and the cut, within the budget; or None if there is no such plan.

        Raises `GaveUp` when the steps run out. Another call takes up the search where it stopped.
        """
        found = self._split(np.ones(len(self.order), np.bool_), count, budget)
        return found and (ints(found[0][np.argsort(self.order)]), found[1])

    def _split(self, left: Bools, count: int, budget: float) -> tuple[Ints, float] | None:
        key = left.tobytes(), count
        if not count or self._infeasible.get(key, -1) >= budget:
            return None if count or left.any() else (np.zeros(len(left), np.int32), 0.0)
        for part, border in self._parts(left, count, budget):
            self.steps -= 2_000
            if found := self._split(left & ~part, count - 1, budget - border):
                found[0][part] = count - 1
                return found[0], found[1] + border
        self._infeasible[key] = budget
        return None

    def _parts(self, left: Bools, count: int, budget: float) -> Iterator[tuple[Bools, float]]:
        """With no budget or two parts, it is enough to list those around the heaviest node."""
        limit, key = budget * 2 / max(count, 2), (left.tobytes(), count, budget)
        roots = np.count_nonzero(left) if count > 2 and budget < np.inf else 1
        if key not in self._listed:
            total, (low, high) = self.network.weights[left].sum(), self.network[-2:]
            if count > 1:  # what the others leave for any one part
                low, high = (
                    max(low, total * (1 - 1e-12) - (count - 1) * high),
                    min(high, total * (1 + 1e-12) - (count - 1) * low),
                )
            arguments = (
                self.network._replace(low=float(low), high=float(high)),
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
def _component_weight(
    network: FlowNetwork, state: Ints, v: int, enough: float, seen: Ints, queue: Ints
) -> float:
    """The weight of v's component outside the part. The search stops once it reaches `enough`."""
    queue[0], seen[v], head, tail, total = v, seen[-1], 0, 1, 0.0
    while head < tail and total < enough:
        u, head = queue[head], head + 1
        total += network.weights[u]
        for w in network.others[network.start[u] : network.start[u + 1]]:
            if state[w] & 1 == 0 and seen[w] != seen[-1]:
                queue[tail], seen[w], tail = w, seen[-1], tail + 1
    return total


@leaf
def _rest_fits(network: FlowNetwork, state: Ints, count: int, seen: Ints, queue: Ints) -> bool:
    """Whether the weights of the components outside the part allow `count` parts in all."""
    fewest = most = 0.0
    seen[-1] += 1
    for v in range(len(state)):
        if state[v] & 1 == 0 and seen[v] != seen[-1]:
            total = _component_weight(network, state, v, np.inf, seen, queue)
            needs = np.ceil(total / network.high - 1e-9) if total > network.high else 1.0
            allows = np.floor(total / network.low + 1e-9) if network.low > 0 else np.inf
            fewest, most = fewest + (needs if needs <= allows else np.inf), most + allows
    return fewest <= count <= most


@leaf
def _augment(
    network: FlowNetwork, state: Ints, residual: Floats, v: int, seen: Ints, queue: Ints, via: Ints
) -> float:
    """Send flow along one path between v and the other side, if any. Returns how much."""
    seen[-1] += 1
    queue[0], seen[v], head, tail, outward = v, seen[-1], 0, 1, state[v] == _IN
    while head < tail:
        u, head = queue[head], head + 1
        for at in range(network.start[u], network.start[u + 1]):
            w, arc = network.others[at], at if outward else network.reverse[at]
            if (
                seen[w] == seen[-1]
                or residual[arc] <= 0
                or state[w] == _GONE
                or state[w] == state[v]
            ):
                continue
            queue[tail], seen[w], via[w], tail = w, seen[-1], at, tail + 1
            if state[w] != _FREE:
                flow = np.inf
                for sending in range(2):
                    end = w
                    while end != v:
                        back = network.reverse[via[end]]
                        forth, against = (via[end], back) if outward else (back, via[end])
                        if sending:
                            residual[forth], residual[against] = (
                                residual[forth] - flow,
                                residual[against] + flow,
                            )
                        flow = flow if sending else min(flow, residual[forth])
                        end = network.others[back]
                return flow
    return 0.0


@leaf
def _next_node(network: FlowNetwork, state: Ints, path: Ints, depth: int) -> int:
    """The free neighbour of the part to branch on, or -1. It prefers one beside excluded nodes."""
    best, score = -1, -1.0
    for v in path[:depth]:
        for u in network.others[network.start[v] : network.start[v + 1] if state[v] == _IN else 0]:
            if state[u] == _FREE and u != best:
                own = 1 - u / len(state)
                for w in network.others[network.start[u] : network.start[u + 1]]:
                    own += 0.5 * (state[w] == _OUT) + 0.1 * (state[w] == _IN)
                best, score = (u, own) if own > score else (best, score)
    return best


@kernel
def _list_parts(
    network: FlowNetwork,
    left: Bools,
    count: int,
    limit: float,
    roots: int,
    steps: float,
    stop: Ints,
) -> tuple[Bools, Floats, float]:
    """The parts that start at one of the first `roots` nodes, their cuts, and the steps left."""
    n, found = len(left), 0
    state = np.where(left, _FREE, _GONE)
    path = np.zeros(n + 1, np.int64)
    tried = np.zeros(n + 1, np.int64)
    seen, queue, via = np.zeros(n + 1, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    residuals = np.empty((n + 2, len(network.others)))
    flows = np.zeros(n + 2)
    loads = np.zeros(n + 2)
    parts, borders = np.empty((16, n), np.bool_), np.empty(16)
    for root in np.flatnonzero(left)[:roots]:
        residuals[0], path[0], tried[0], depth = network.lengths, root, _FREE, 0
        while depth >= 0:
            v, side = path[depth], tried[depth] + 1
            if side > (_OUT if depth else _IN):
                state[v], depth = _FREE if depth else _OUT, depth - 1
                continue
            state[v] = tried[depth] = side
            steps -= 4 * len(network.others)
            if steps < 0 or found == _MOST_PARTS or stopped(stop):
                return parts, borders, -1.0
            load, flow = loads[depth] + network.weights[v] * (side == _IN), flows[depth]
            if load > network.high or _encloses(network, state, v, seen, queue):
                continue
            residuals[depth + 1] = residuals[depth]
            while flow <= limit < np.inf and (side == _OUT or flow > 0 or roots > 1):
                more = _augment(network, state, residuals[depth + 1], v, seen, queue, via)
                if more <= 0:
                    break
                flow += more
            if flow > limit:
                continue
            following = _next_node(network, state, path, depth + 1)
            if following >= 0:
                depth += 1
                path[depth], tried[depth], flows[depth], loads[depth] = following, _FREE, flow, load
            elif load >= network.low and _rest_fits(network, state, count - 1, seen, queue):
                if found == len(borders):
                    parts = np.concatenate((parts, parts))
                    borders = np.concatenate((borders, borders))
                parts[found], borders[found], found = state == _IN, flow, found + 1
    return parts[:found], borders[:found], steps


@leaf
def _encloses(network: FlowNetwork, state: Ints, v: int, seen: Ints, queue: Ints) -> bool:
    """Whether v, or a neighbour, is excluded and in a component too light to be a part."""
    for at in range(
        network.start[v], network.start[v + 1] if state[v] == _IN else network.start[v] + 1
    ):
        u = network.others[at] if state[v] == _IN else v
        if state[u] == _OUT:
            seen[-1] += 1
            if _component_weight(network, state, u, network.low, seen, queue) < network.low:
                return True
    return False
