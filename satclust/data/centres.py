"""Distances from points to centres, and the means of clusters.

The points are an array in single or double precision, or a sparse matrix. With few columns,
compiled loops are quickest. With many, matrix products are, a block of rows at a time.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from satclust import clock
from satclust.data.kdtree import squared_distance
from satclust.native import Floats, Ints, inlined, ints, kernel, scan, stopped

WIDE = 24  # columns from which matrix products are used
_SMALL = 2_000  # up to this many distances, a loop is quicker than a matrix product
_BLOCK = 2_000_000  # numbers in a block of rows, or of their distances
_CANCELLED = 1e-4  # a difference below this share of its terms has suffered cancellation


def is_sparse(x: Any) -> bool:
    return hasattr(x, "tocsr")


def dense_rows(x: Any, rows: Ints) -> Floats:
    """Some rows, in double precision."""
    return np.asarray(x[rows].toarray() if is_sparse(x) else x[rows], float)


def squared_lengths(x: Any) -> Floats:
    return x.multiply(x).sum(axis=1) if is_sparse(x) else np.einsum("ij,ij->i", x, x)


def _by_products(x: Any) -> bool:
    return is_sparse(x) or x.shape[1] >= WIDE


def _blocks(x: Any, rows: Ints | None, centres: Floats) -> Iterator[tuple[slice, Any, Floats]]:
    """Blocks of rows, each with its squared distances to the centres less those to their middle."""
    middle = np.zeros(x.shape[1]) if is_sparse(x) else centres.mean(axis=0).astype(x.dtype)
    shifted = centres - middle  # centring avoids cancellation in the products
    columns, lengths = (-2 * shifted.T).astype(x.dtype, order="C"), squared_lengths(shifted)
    step = max(_BLOCK // max(len(centres), 1 if is_sparse(x) else x.shape[1]), 1)
    for first in range(0, x.shape[0] if rows is None else len(rows), step):
        clock.check()
        part = slice(first, first + step)
        block = x[part] if rows is None else x[rows[part]]
        block = block if is_sparse(x) else block - middle
        products = block @ columns
        products += lengths.astype(x.dtype)
        yield part, block, products


def nearest(x: Any, centres: Floats) -> Ints:
    """Each row's nearest centre."""
    colours = np.empty(x.shape[0], np.int32)
    if not _by_products(x):
        return _assign(x, centres, colours, np.empty(0))[0]
    for part, _, products in _blocks(x, None, centres):
        colours[part] = products.argmin(axis=1)
    return colours


def remoteness(x: Any, centres: Floats) -> Floats:
    """Each row's squared distance to the nearest centre."""
    squares = np.empty(x.shape[0])
    if not _by_products(x):
        return _assign(x, centres, ints([]), squares)[1]
    for part, block, products in _blocks(x, None, centres):
        squares[part] = np.maximum(products.min(axis=1) + squared_lengths(block), 0)
    return squares


def _assign(x: Floats, centres: Floats, colours: Ints, squares: Floats) -> tuple[Ints, Floats]:
    clock.spread(_nearest, x, centres.T.copy(), colours, squares, work=len(x) * (centres.size + 9))
    return colours, squares


def cost_table(x: Any, weights: Floats, rows: Ints, centres: Floats) -> Floats:
    """The squared distance from each of `rows` to each centre, times the row's weight."""
    cost = np.empty((len(rows), len(centres)))
    if not _by_products(x) or (cost.size < _SMALL and not is_sparse(x)):
        arrays = (x, weights, ints(rows), centres.T.copy(), cost)
        clock.spread(_costs, *arrays, work=len(rows) * centres.size)
        return cost
    for part, block, products in _blocks(x, rows, centres):
        products += squared_lengths(block)[:, None]
        np.multiply(
            np.maximum(products, 0, out=products), weights[rows[part], None], out=cost[part]
        )
    return cost


def table_maker(x: Floats, weights: Floats) -> Callable[[Floats], Floats]:
    """`cost_table` on all rows, transposed, for asking about a few centres at a time."""
    if not _by_products(x):
        return lambda centres: cost_table(x, weights, np.arange(len(x)), centres).T
    middle = x.mean(axis=0)
    lengths = squared_lengths(shifted := x - middle)

    def table(centres: Floats) -> Floats:
        near = (centres - middle).astype(x.dtype)
        squares = (-2 * near) @ shifted.T + lengths + squared_lengths(near)[:, None]
        return np.maximum(squares, 0) * weights

    return table


def centroids(x: Any, weights: Floats, colours: Ints, old: Floats) -> tuple[Floats, float]:
    """The mean of each colour, and the weighted sum of squares around those means.

    Sums are taken from the `old` centres, which keeps them accurate. An empty colour stays put.
    """
    if colours.min(initial=0) < 0:  # a row that is left out weighs nothing
        weights, colours = weights * (colours >= 0), np.maximum(colours, 0)
    if is_sparse(x):
        totals: Floats = np.bincount(colours, weights, len(old))
        means = np.where(
            totals[:, None] > 0, sparse_means(x, weights, colours, len(old)).toarray(), old
        )
        squares = float(weights @ squared_lengths(x))
        left = squares - float(totals @ squared_lengths(means))
    else:
        shifts, totals = np.zeros_like(old), np.zeros(len(old))
        squares = clock.run(_moments, x, weights, colours, old, shifts, totals, work=x.size)
        shifts /= np.where(totals > 0, totals, 1)[:, None]
        means, left = old + shifts, squares - float(totals @ squared_lengths(shifts))
    if left < _CANCELLED * squares:
        left = _squares_around(x, weights, colours, means)
    return means, left


def _squares_around(x: Any, weights: Floats, colours: Ints, means: Floats) -> float:
    """The weighted sum of squares term by term, which is slower and subtracts no two sums."""
    total, step = 0.0, max(_BLOCK // max(x.shape[1], 1), 1)
    for first in range(0, x.shape[0], step):
        clock.check()
        rows = np.arange(first, min(first + step, x.shape[0]))
        total += weights[rows] @ squared_lengths(dense_rows(x, rows) - means[colours[rows]])
    return float(total)


def sparse_means(x: Any, weights: Floats, colours: Ints, k: int) -> Any:
    """The mean of each colour's rows of a sparse matrix, as another."""
    totals = np.bincount(colours, weights, k)
    shares = weights / np.where(totals > 0, totals, 1)[colours]
    return type(x)((shares, (colours, np.arange(len(colours)))), shape=(k, len(colours))) @ x


def fit_centres(x: Any, weights: Floats, colours: Ints, k: int) -> tuple[Floats, float]:
    """`centroids` with no centres to start from: sums are taken from a member of each colour."""
    member = ints(np.zeros(k + 1))
    member[colours] = np.arange(len(colours), dtype=np.int32)
    return centroids(x, weights, colours, dense_rows(x, member[:k]))


def halve(x: Floats, weights: Floats, count: int) -> Ints:
    """Compact colours of nearly equal weight, by recursive bisection of the widest column."""
    colours = np.zeros(len(x), np.int32)
    pending = [(np.arange(len(x)), 0, count)]
    while pending:
        clock.check()
        rows, first, count = pending.pop()
        if count in (1, len(rows)):
            colours[rows] = first + np.arange(len(rows)) * (count > 1)
            continue
        if x.shape[1]:
            rows = rows[np.argsort(x[rows, x[rows].var(axis=0).argmax()], kind="stable")]
        half, reached = count // 2, np.cumsum(weights[rows])
        cut = int(np.abs(reached - reached[-1] * half / count).argmin()) + 1
        cut = min(max(cut, half), len(rows) - (count - half))
        pending += [(rows[:cut], first, half), (rows[cut:], first + half, count - half)]
    return colours


@inlined
def _squares(x: Floats, row: int, columns: Floats, out: Floats) -> None:
    for c in range(len(out)):
        out[c] = 0.0
    for d in range(x.shape[1]):
        value = x[row, d]
        for c in range(len(out)):
            gap = value - columns[d, c]
            out[c] += gap * gap


@kernel
def _costs(
    x: Floats,
    sizes: Floats,
    rows: Ints,
    columns: Floats,
    out: Floats,
    part: int,
    parts: int,
    stop: Ints,
) -> None:
    squares = np.empty(columns.shape[1])
    for i in range(len(rows) * part // parts, len(rows) * (part + 1) // parts):
        _squares(x, rows[i], columns, squares)
        for c in range(len(squares)):
            out[i, c] = squares[c] * sizes[rows[i]]
        if stopped(stop):
            return


@kernel
def _nearest(
    x: Floats, columns: Floats, colours: Ints, least: Floats, part: int, parts: int, stop: Ints
) -> None:
    squares = np.empty(columns.shape[1])
    for i in range(len(x) * part // parts, len(x) * (part + 1) // parts):
        _squares(x, i, columns, squares)
        best, value = 0, squares[0]
        for c in range(1, len(squares)):
            best, value = (c, squares[c]) if squares[c] < value else (best, value)
        if len(colours):
            colours[i] = best
        else:
            least[i] = value
        if stopped(stop):
            return


@scan
def _moments(
    x: Floats, sizes: Floats, colours: Ints, old: Floats, sums: Floats, counts: Floats, stop: Ints
) -> float:
    squares = 0.0
    for i in range(len(x)):
        if stopped(stop):
            break
        c, size = colours[i], sizes[i]
        counts[c] += size
        for d in range(x.shape[1]):
            sums[c, d] += size * (x[i, d] - old[c, d])
        squares += size * squared_distance(x, i, old, c)
    return squares
