"""A k-d tree for the searches among near points: spanning trees and close pairs.

SciPy's tree can neither be interrupted nor skip the subtrees of one component, which is what
makes Boruvka's algorithm fast. Node i has children 2i and 2i+1; node 1 is the root.
"""

from typing import Any, NamedTuple

import numpy as np

from satclust import clock
from satclust.native import Floats, Ints, inlined, kernel, leaf, root, stopped, summing

_LEAF = 16
_UNDERFLOW, _MAGNIFIED = 1e-280, 2.0**600  # tiny differences are scaled up before they are squared
CITYBLOCK, EUCLIDEAN, CHEBYSHEV = 1, 2, 0


class KDTree(NamedTuple):
    points: Floats  # in tree order
    rows: Ints  # the row that each came from
    span: Ints  # each node's range of points
    low: Floats  # each node's bounding box
    high: Floats


@leaf
def _tiny_norm(x: Floats, i: int, y: Floats, j: int) -> float:
    total = 0.0
    for d in range(x.shape[1]):
        total += ((np.float64(x[i, d]) - y[j, d]) * _MAGNIFIED) ** 2
    return np.sqrt(total) / _MAGNIFIED


@summing
def squared_distance(x: Floats, i: int, y: Floats, j: int) -> float:
    """Between `x[i]` and `y[j]`, in double precision."""
    total = 0.0
    for d in range(x.shape[1]):
        gap = np.float64(x[i, d]) - y[j, d]
        total += gap * gap
    return total


@summing
def _cityblock(x: Floats, i: int, y: Floats, j: int) -> float:
    total = 0.0
    for d in range(x.shape[1]):
        total += abs(np.float64(x[i, d]) - y[j, d])
    return total


@inlined
def norm(x: Floats, i: int, y: Floats, j: int, p: int) -> float:
    """The distance between `x[i]` and `y[j]`."""
    if p == EUCLIDEAN:
        total = squared_distance(x, i, y, j)
        return np.sqrt(total) if total > _UNDERFLOW else _tiny_norm(x, i, y, j)
    if p == CITYBLOCK:
        return _cityblock(x, i, y, j)
    total = 0.0
    for d in range(x.shape[1]):
        total = max(total, abs(np.float64(x[i, d]) - y[j, d]))
    return total


@inlined
def _to_box(x: Floats, i: int, low: Floats, high: Floats, node: int, p: int) -> float:
    total = 0.0
    for d in range(x.shape[1]):
        gap = max(low[node, d] - x[i, d], x[i, d] - high[node, d], 0.0)
        total = max(total, gap) if p == CHEBYSHEV else total + (gap * gap if p == 2 else gap)
    return np.sqrt(total) if p == EUCLIDEAN else total


def build(coordinates: Floats) -> KDTree:
    """Split at the median of the widest column, down to leaves of a few points."""
    n, width = coordinates.shape
    nodes = 2 << max(n // _LEAF, 1).bit_length() - 1
    tree = KDTree(
        coordinates.astype(float),
        np.arange(n, dtype=np.int32),
        np.zeros((nodes, 2), np.int32),
        np.full((nodes, width), np.inf),
        np.full((nodes, width), -np.inf),
    )
    clock.run(_build, *tree, work=20 * coordinates.size)
    return tree


@kernel
def _build(x: Floats, rows: Ints, span: Ints, low: Floats, high: Floats, stop: Ints) -> None:
    span[1, 1] = len(x)
    for node in range(1, len(span)):
        if stopped(stop):
            return
        first, end, widest = span[node, 0], span[node, 1], 0
        for i in range(first, end):
            for d in range(x.shape[1]):
                low[node, d] = min(low[node, d], x[i, d])
                high[node, d] = max(high[node, d], x[i, d])
        for d in range(x.shape[1]):
            if high[node, d] - low[node, d] > high[node, widest] - low[node, widest]:
                widest = d
        if 2 * node < len(span):
            middle = (first + end) // 2
            _select(x, rows, widest, first, end - 1, middle)
            span[2 * node, 0], span[2 * node, 1] = first, middle
            span[2 * node + 1, 0], span[2 * node + 1, 1] = middle, end


@leaf
def _select(x: Floats, rows: Ints, column: int, left: int, right: int, middle: int) -> None:
    """Hoare's selection: reorder the points so that `middle` holds the median."""
    while left < right:
        scattered: Any = left + (np.int64(left) * 40_503 + np.int64(right) * 2_654_435_761) % (
            right - left + 1
        )
        pivot, i, j = x[scattered, column], left, right
        while i <= j:
            while x[i, column] < pivot:
                i += 1
            while x[j, column] > pivot:
                j -= 1
            if i <= j:
                rows[i], rows[j] = rows[j], rows[i]
                for d in range(x.shape[1]):
                    x[i, d], x[j, d] = x[j, d], x[i, d]
                i, j = i + 1, j - 1
        if j < middle:
            left = i
        if middle < i:
            right = j


def spanning_edges(coordinates: Floats, p: int) -> Ints:
    """The edges of a minimum spanning tree, by Boruvka's algorithm."""
    tree, n = build(coordinates), len(coordinates)
    edges = np.zeros((n - 1, 2), np.int32)
    clock.run(_boruvka, tree.points, tree.span, tree.low, tree.high, p, edges, work=n * n)
    return tree.rows[edges]


@kernel
def _boruvka(
    x: Floats, span: Ints, low: Floats, high: Floats, p: int, edges: Ints, stop: Ints
) -> None:
    n, count, leaves = len(x), 0, len(span) // 2
    part, parent = np.arange(n), np.arange(n)
    owner = np.zeros(len(span), np.int64)  # the one part that fills a node, or -1
    at_least = np.zeros(n)  # no other part is nearer to the point than this
    shortest, ends = np.zeros(n), np.zeros((n, 2), np.int64)
    stack = np.zeros(128, np.int64)
    while count < n - 1:
        for node in range(len(span) - 1, 0, -1):
            if node < leaves:
                owner[node] = owner[2 * node] if owner[2 * node] == owner[2 * node + 1] else -1
                continue
            owner[node] = part[span[node, 0]]
            for i in range(span[node, 0], span[node, 1]):
                if part[i] != owner[node]:
                    owner[node] = -1
        shortest[:] = np.inf
        for i in range(n):
            if stopped(stop):
                return
            own, depth, stack[0] = part[i], 1, 1
            while depth and at_least[i] < shortest[own]:
                depth -= 1
                node = stack[depth]
                if owner[node] == own or _to_box(x, i, low, high, node, p) >= shortest[own]:
                    continue
                if node < leaves:
                    left = _to_box(x, i, low, high, 2 * node, p)
                    near = 2 * node + (_to_box(x, i, low, high, 2 * node + 1, p) < left)
                    stack[depth], stack[depth + 1] = near ^ 1, near
                    depth += 2
                    continue
                for j in range(span[node, 0], span[node, 1]):
                    if part[j] == own:
                        continue
                    distance = norm(x, i, x, j, p)
                    if distance < shortest[own]:
                        shortest[own], ends[own, 0], ends[own, 1] = distance, i, j
            at_least[i] = max(at_least[i], shortest[own])
        for i in range(n):
            a, b = root(parent, i), root(parent, ends[i, 1])
            if part[i] == i and a != b:
                parent[a], edges[count, 0], edges[count, 1] = b, ends[i, 0], ends[i, 1]
                count += 1
        for i in range(n):
            part[i] = root(parent, i)


def close_pairs(coordinates: Floats, p: int, cutoff: float, most: int) -> Ints | None:
    """The pairs at most `cutoff` apart, or None if there are more than `most`."""
    tree, n = build(coordinates), len(coordinates)
    found = np.empty((min(most, n * n), 2), np.int32)  # untouched pages cost no memory
    arrays = (tree.points, tree.span, tree.low, tree.high)
    count = clock.run(_close_pairs, *arrays, p, cutoff, found, work=n * n)
    return tree.rows[found[:count]] if count >= 0 else None


@kernel
def _close_pairs(
    x: Floats, span: Ints, low: Floats, high: Floats, p: int, cutoff: float, out: Ints, stop: Ints
) -> int:
    count, stack = 0, np.zeros(128, np.int64)
    for i in range(len(x)):
        depth, stack[0] = 1, 1
        while depth and not stopped(stop):
            depth -= 1
            node = stack[depth]
            if span[node, 1] <= i + 1 or _to_box(x, i, low, high, node, p) > cutoff:
                continue
            if 2 * node < len(span):
                stack[depth], stack[depth + 1] = 2 * node, 2 * node + 1
                depth += 2
                continue
            for j in range(max(span[node, 0], i + 1), span[node, 1]):
                if norm(x, i, x, j, p) <= cutoff:
                    if count == len(out):
                        return -1
                    out[count, 0], out[count, 1] = i, j
                    count += 1
    return count
