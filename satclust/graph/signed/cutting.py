"""Branch and cut on one part, with a variable for each two nodes that is 1 if they are joined.

The cuts are those of Groetschel and Wakabayashi (1990): for sets S and T, the joined pairs between
them, less those within each, are at most the size of S. With one node and two that is transitivity.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from satclust import clock
from satclust.graph.signed.graph import SignedGraph, fill, never_worth
from satclust.graph.signed.projection import Projection
from satclust.graph.sparse import components
from satclust.native import Floats, Ints, ints, kernel, leaf, pairs, stopped
from satclust.tolerance import ROUNDING, nearly

LARGEST = 1_200
_MAX_CUT_NODES = 12  # nodes in a cut
_PER_NODE = 100  # cuts that are looked for from each node
_SUPPORT_TOLERANCE = 1e-4  # separation treats a variable below this as 0


class BranchAndCut:
    """The search on some nodes, in rising order, for a cost below the `value` of some `colours`.

    Attributes
    ----------
    bound, value, colours
        What is proved of the part, and the best that is known, with colours if it found them.
    """

    def __init__(self, graph: SignedGraph, nodes: Ints, colours: Ints, value: float) -> None:
        weights, total = clock.run(_table, graph, nodes, work=len(nodes) ** 2)
        self.value, self.bound, self.colours = value, 0.0, ints([])
        self._whole = bool((weights == np.round(weights)).all())
        self._attraction = float(np.maximum(weights, 0).sum() / 2)
        self._error = 1e-11 * self._attraction + 1e-9
        self._rounding = 0.0 if self._whole else 5 * ROUNDING * self._attraction
        self._twin = clock.run(_merge_twins, weights, work=len(nodes) ** 3)
        kept, self._twin = np.unique(self._twin, return_inverse=True)
        self._attraction -= float(weights[kept, kept].sum())
        self._ends = a, b = np.triu_indices(len(kept), 1)
        self._weights = weights[np.ix_(kept, kept)][self._ends]
        self._upper, self._n = 1.0 * (self._weights > total), len(kept)
        joined = self._upper * (colours[kept][a] == colours[kept][b])
        self._work = 0.0
        self._steps = self._search(
            Projection.starting(self._weights * self._upper, self._upper, joined)
        )

    def advance(self, work: float, value: float) -> None:
        """Go on for about so many nanoseconds, knowing of a partition with this cost."""
        self.value, until = min(self.value, value), self._work + work
        while self._work < until and next(self._steps, False):
            clock.check()

    def _rounded(self, cost: Any) -> Any:
        return np.ceil(cost - self._error) if self._whole else cost

    def _prunable(self, cost: Any) -> Any:
        return self._rounded(cost) >= nearly(self.value) - self._rounding

    def _search(self, root: Projection) -> Iterator[bool]:
        """Depth first, so that each programme starts from its parent's solution."""
        sizes, stack = np.abs(root.gains[root.gains != 0]), [(0.0, root)]
        length = 1 / sizes.mean() if len(sizes) else 1.0
        self._round(root.x)
        while stack:
            (bound, programme), gaps = stack.pop(), list[float]()
            patience = 12 if programme is root else 4
            while not self._prunable(bound):
                self.bound = float(self._rounded(np.min([bound, *(each[0] for each in stack)])))
                yield True
                programme = self._cut(programme).stepped(length)
                self._work += programme.work
                cost = self._attraction - programme.bound
                bound, fractionality = max(bound, cost), np.minimum(programme.x, 1 - programme.x)
                self._round(programme.x)
                gaps.append(min([self.value - self._whole - cost, *gaps[-1:]]))
                stalled = len(gaps) > patience and gaps[-1] > 0.9 * gaps[-1 - patience]
                if stalled and not self._prunable(bound) and fractionality.max() > 0.05:
                    # Reduced-cost fixing: fix each pair whose other value would be pruned.
                    settled = self._prunable(cost + np.abs(programme.reduced))
                    settled &= programme.lower < programme.upper
                    programme = programme.fixed(settled, programme.reduced[settled] > 0)
                    pair = (
                        fractionality * ~settled * np.sqrt(np.abs(self._weights) * length + 0.1)
                    ).argmax()
                    sides = {programme.lower[pair], programme.upper[pair]}
                    stack += [(bound, programme.fixed(pair, side)) for side in sorted(sides)]
                    break
        self.bound = self.value

    def _round(self, x: Floats) -> None:
        """Keep the partition that a solution suggests, if it is the best so far."""
        (a, b), close = self._ends, np.flatnonzero(x > 0.5)
        colours = components(self._n, pairs(np.column_stack([a[close], b[close]])))
        joined = colours[a] == colours[b]
        value = self._attraction - float(self._weights[joined].sum())
        if value < self.value and self._upper[joined].all():
            self.value, self.colours = value, colours[self._twin]

    def _cut(self, programme: Projection) -> Projection:
        from scipy.sparse import csr_array

        n, joined = self._n, np.zeros((self._n, self._n))
        joined[self._ends] = programme.x
        joined += joined.T
        work = 50.0 * n * n + 8.0 * float(
            (np.count_nonzero(joined > _SUPPORT_TOLERANCE, axis=1) ** 2).sum()
        )
        sets, excess = clock.run(_separate, joined, work=work)
        self._work += work + 1_000 * len(sets)
        sets = np.sort(sets)
        first = np.unique(sets @ np.cos(np.arange(_MAX_CUT_NODES)), return_index=True)[
            1
        ]  # no repeats
        sets = sets[first[np.argsort(-excess[first], kind="stable")[: max(20 * n, 500)]]]
        # A member of S is written as its node plus n, and an empty place as -1.
        places = np.triu_indices(_MAX_CUT_NODES, 1)
        rows, at = np.nonzero(sets[:, places[0]] >= 0)
        a, b = (sets[rows, each[at]] for each in places)
        low, high = np.minimum(a % n, b % n), np.maximum(a % n, b % n)
        columns = low * (2 * n - low - 3) // 2 + high - 1
        signs = np.where((a < n) == (b < n), -1.0, 1.0)
        table = csr_array((signs, (rows, columns)), shape=(len(sets), len(programme.x)))
        return programme.with_rows(table, (sets >= n).sum(axis=1))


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
    joined: Floats, members: Ints, size: int, gains: Floats, support: Ints
) -> tuple[int, float]:
    """Add to T while that raises the left side of the cut. Returns the size and the rise."""
    rise = 0.0
    while size < _MAX_CUT_NODES:
        best = 0
        for at in range(len(support)):
            best = at if gains[at] > gains[best] else best
        if gains[best] < 1e-6:
            break
        members[size] = support[best]
        size = size + 1
        rise = rise + gains[best]
        gains[best] = -np.inf
        for at in range(len(support)):
            gains[at] -= joined[support[best], support[at]]
    return size, rise


@leaf
def _fractional(joined: Floats) -> bool:
    halves = 0
    for share in joined.flat:
        halves += 0.2 < share < 0.8
    return halves > 0


@kernel
def _separate(joined: Floats, stop: Ints) -> tuple[Ints, Floats]:
    """Greedy separation from each pair: violated cuts, and their violation per entry.

    Where no cut with one node in S is violated, the pair is tried as S.
    """
    n, found = len(joined), 0
    sets = np.full((_PER_NODE * n + 1, _MAX_CUT_NODES), -1, np.int32)
    excess = np.empty(_PER_NODE * n + 1)
    for paired in range(2):
        for a in range(n if not paired or (found < n and _fractional(joined)) else 0):
            support = np.flatnonzero(joined[a] > _SUPPORT_TOLERANCE)
            gains, room = np.empty(len(support)), min(found + _PER_NODE, len(excess) - 1)
            for b in range(n if len(support) and not stopped(stop) else 0):
                whole = joined[a, b] > 1 - _SUPPORT_TOLERANCE
                none = joined[a, b] <= _SUPPORT_TOLERANCE
                if a == b or found == room or (whole or b < a if paired else none):
                    continue
                sign = 1.0 if paired else -1.0
                for at in range(len(support)):
                    c = support[at]
                    gains[at] = joined[a, c] + sign * joined[b, c] if c != b else -np.inf
                members = sets[found]
                members[0], members[1] = a + n, b + n * paired
                size, rise = _grow(joined, members, 2, gains, support)
                rise -= sign * joined[a, b] + 1 + paired
                if rise > (1e-2 if paired else 1e-9):
                    excess[found], found = rise / (size - 1), found + 1
                else:
                    members[:] = -1
    return sets[:found], excess[:found]
