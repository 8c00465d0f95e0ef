"""Branch and cut on one part, with a variable for each two nodes that is 1 if they are joined.

The cuts are those of Groetschel and Wakabayashi (1990): for sets S and T, the joined pairs between
them, less those within each, are at most the size of S. With one node and two that is transitivity.
"""

import heapq
from collections.abc import Iterator
from itertools import count

import numpy as np

from satclust import clock
from satclust.effort import GaveUp
from satclust.graph.signed.graph import SignedGraph, fill, never_worth
from satclust.graph.sparse import components
from satclust.native import Floats, Ints, ints, kernel, leaf, pairs, stopped
from satclust.programme import Programme

LARGEST = 600
_WIDEST = 12  # nodes in a cut
_SLICE = 1e8  # nanoseconds between two reports


class BranchAndCut:
    """The search on some nodes, in rising order, for a cost below `value`.

    Attributes
    ----------
    bound, value, colours
        What is proved of the part, and the best that is known, with colours if it found them.
    """

    def __init__(self, graph: SignedGraph, nodes: Ints, value: float) -> None:
        weights, total = clock.run(_table, graph, nodes, work=len(nodes) ** 2)
        self.value, self.bound, self.colours = value, 0.0, ints([])
        self._whole = bool((weights == np.round(weights)).all())
        self._attraction = float(np.maximum(weights, 0).sum() / 2)
        self._twin = clock.run(_merge_twins, weights, work=len(nodes) ** 3)
        kept, self._twin = np.unique(self._twin, return_inverse=True)
        self._attraction -= float(weights[kept, kept].sum())
        self._ends = np.triu_indices(len(kept), 1)
        self._weights = weights[np.ix_(kept, kept)][self._ends]
        self._upper, self._n = 1.0 * (self._weights > total), len(kept)
        self._programme = Programme(-self._weights * self._upper, self._upper)
        self._steps = self._search()

    def advance(self, work: float, value: float) -> "BranchAndCut":
        """Go on for about so many nanoseconds, knowing of a partition with this cost."""
        self.value, until = min(self.value, value), self._programme.work + work
        while self._programme.work < until and next(self._steps, False):
            pass
        return self

    def _cost(self, bound: float) -> float:
        """A bound on the cost, from one on the programme."""
        cost = self._attraction + bound
        return float(np.ceil(cost - 1e-9 * self._attraction)) if self._whole else cost

    def _beaten(self, bound: float) -> bool:
        return bound >= self.value * (1 - 1e-10) - 1e-13 * abs(self._attraction)

    def _search(self) -> Iterator[bool]:
        """Best first. Each entry of the queue fixes some pairs."""
        programme, turn, fixed = self._programme, count(1), dict[int, float]()
        queue: list[tuple[float, int, dict[int, float]]] = [(0.0, 0, {})]
        if self._n == 1:
            self._round(np.zeros(0))
        while queue and self._n > 1 and not self._beaten(queue[0][0]):
            columns = ints(list(fixed))
            programme.limit(columns, np.zeros(len(columns)), self._upper[columns])
            bound, _, fixed = heapq.heappop(queue)
            programme.limit(ints(list(fixed)), *[np.array(list(fixed.values()), float)] * 2)
            x, history = None, list[float]()
            while not self._beaten(bound):
                self.bound = min([bound, *(each[0] for each in queue[:1])])
                yield True
                try:
                    x = programme.solve(_SLICE)
                except GaveUp:
                    continue
                finally:
                    bound = max(bound, self._cost(programme.bound))
                if x is None or self._beaten(bound):
                    break
                self._round(x)
                history.append(self.value - self._attraction - programme.bound)
                patience, fractional = 3 if fixed else 10, np.minimum(x, 1 - x).max() > 1e-6
                stalled = len(history) > patience and history[-1] > 0.97 * history[-1 - patience]
                if (stalled and fractional) or not self._cut(
                    x, len(history) < 2 or history[-1] < history[-2] - 1e-7
                ):
                    break
            if (
                x is not None
                and not self._beaten(bound)
                and (doubt := np.minimum(x, 1 - x)).max() > 1e-6
            ):
                pair = int((doubt * np.sqrt(np.abs(self._weights) + 1e-9)).argmax())
                for side in 0.0, 1.0:
                    heapq.heappush(queue, (bound, -next(turn), fixed | {pair: side}))
        self.bound = self.value

    def _round(self, x: Floats) -> None:
        """Keep the partition that a solution suggests, if it is the best so far."""
        colours = components(self._n, pairs(np.column_stack(self._ends)[x > 0.5]))
        joined = colours[self._ends[0]] == colours[self._ends[1]]
        value = self._attraction - float(self._weights[joined].sum())
        if value < self.value and self._upper[joined].all():
            self.value, self.colours = value, colours[self._twin]

    def _cut(self, x: Floats, may_drop: bool) -> bool:
        from scipy.sparse import csr_array

        n, joined = self._n, np.zeros((self._n, self._n))
        joined[self._ends] = x
        work = (
            20.0
            * n
            * float((np.bincount(np.append(*self._ends), np.tile(x > 1e-6, 2)) ** 2).mean())
        )
        sets, excess = clock.run(_separate, joined + joined.T, work=work + n * n)
        self._programme.work += work
        sets, first = np.unique(np.sort(sets), axis=0, return_index=True)
        sets = sets[np.argsort(-excess[first], kind="stable")[: max(12 * n, 500)]]
        if not len(sets):
            return False
        # A member of S is written as its node plus n, and an empty place as -1.
        a, b = (sets[:, at] for at in np.triu_indices(_WIDEST, 1))
        rows, real = np.broadcast_to(np.arange(len(sets))[:, None], a.shape), a >= 0
        signs = np.where((a < n) == (b < n), -1.0, 1.0)[real]
        low, high = np.minimum(a % n, b % n)[real], np.maximum(a % n, b % n)[real]
        columns = low * (2 * n - low - 3) // 2 + high - 1
        if may_drop:
            self._programme.drop_slack(x)
        table = csr_array((signs, (rows[real], columns)), shape=(len(sets), len(x)))
        self._programme.add(table, high=(sets >= n).sum(axis=1))
        return True


@kernel
def _table(graph: SignedGraph, nodes: Ints, stop: Ints) -> tuple[Floats, float]:
    weights, never = np.empty((len(nodes), len(nodes))), never_worth(graph, nodes)
    fill(graph, nodes, weights, never)
    return weights, never


@kernel
def _merge_twins(weights: Floats, stop: Ints) -> Ints:
    """Merge nodes that attract each other by at least half of all that they differ by.

    If two such were apart, moving one of them to the other would cost nothing. Returns the node
    that stands for each. The diagonal collects the weight within it.
    """
    n, merged = len(weights), True
    twin = np.arange(n)
    while merged and not stopped(stop):
        merged = False
        for a in range(n):
            for b in range(a + 1, n if twin[a] == a else 0):
                if twin[b] != b or weights[a, b] <= 0:
                    continue
                difference = first = second = 0.0
                for c in range(n):
                    if twin[c] == c and c != a and c != b:
                        difference += abs(weights[a, c] - weights[b, c])
                        first, second = first + abs(weights[a, c]), second + abs(weights[b, c])
                if min(difference / 2, first, second) <= weights[a, b]:
                    merged, inside = True, weights[a, a] + weights[b, b] + weights[a, b]
                    for c in range(n):
                        weights[a, c] = weights[c, a] = weights[a, c] + weights[b, c]
                        twin[c] = a if twin[c] == b else twin[c]
                    weights[a, a] = inside
    return twin


@leaf
def _grow(
    joined: Floats, members: Ints, size: int, gains: Floats, friends: Ints
) -> tuple[int, float]:
    """Add to T while that raises the left side of the cut. Returns the size and the rise."""
    rise = 0.0
    while size < _WIDEST:
        best = 0
        for at in range(len(friends)):
            best = at if gains[at] > gains[best] else best
        if gains[best] < 1e-6:
            break
        members[size], size, rise, gains[best] = (
            friends[best],
            size + 1,
            rise + gains[best],
            -np.inf,
        )
        for at in range(len(friends)):
            gains[at] -= joined[friends[best], friends[at]]
    return size, rise


@kernel
def _separate(joined: Floats, stop: Ints) -> tuple[Ints, Floats]:
    """Broken cuts and their excess per entry: greedily, from each pair that is partly joined.

    Where no cut with one node in S is broken, the pair is tried as S.
    """
    n, found = len(joined), 0
    sets, excess = np.full((n * n, _WIDEST), -1, np.int32), np.empty(n * n)
    for paired in range(2):
        for a in range(n if found < n else 0):
            friends = np.flatnonzero(joined[a] > 1e-6)
            gains = np.empty(len(friends))
            for b in range(n if len(friends) and not stopped(stop) else 0):
                if a == b or (joined[a, b] > 1 - 1e-6 if paired else joined[a, b] <= 1e-6):
                    continue
                sign = 1.0 if paired else -1.0
                for at in range(len(friends)):
                    c = friends[at]
                    gains[at] = joined[a, c] + sign * joined[b, c] if c != b else -np.inf
                members = sets[found]
                members[0], members[1] = a + n, b + n * paired
                size, rise = _grow(joined, members, 2, gains, friends)
                rise -= sign * joined[a, b] + 1 + paired
                if rise > 1e-4 and found < len(excess) - 1:
                    excess[found], found = rise / (size - 1), found + 1
                else:
                    members[:] = -1
    return sets[:found], excess[:found]
