"""Centres of points: the nearest to each row, the means of clusters, and where to start."""

import numpy as np

from satclust import clock
from satclust.native import Floats, Ints, frozen, inlined, ints, kernel, stopped

_PLUS_PLUS = 128  # the most centres that k-means++ seeds; it costs their square
_SAMPLE = 4_000  # points, at least, on which centres are seeded


def nearest(x: Floats, centres: Floats) -> Ints:
    """Each row's nearest centre."""
    return _assign(x, centres, np.empty(len(x), np.int32), np.empty(0))[0]


def remoteness(x: Floats, centres: Floats) -> Floats:
    """Each row's squared distance to the nearest centre."""
    return _assign(x, centres, ints([]), np.empty(len(x)))[1]


def _assign(x: Floats, centres: Floats, colours: Ints, squares: Floats) -> tuple[Ints, Floats]:
    clock.spread(_nearest, x, centres.T.copy(), colours, squares, work=len(x) * (centres.size + 9))
    return colours, squares


def centroids(x: Floats, sizes: Ints, colours: Ints, old: Floats) -> tuple[Floats, float]:
    """The mean of each colour, and the weighted sum of squares around those means.

    Sums are taken from the `old` centres, which keeps them accurate. An empty colour stays put.
    """
    shifts, counts = np.zeros_like(old), np.zeros(len(old))
    squares = clock.run(_moments, x, sizes, colours, old, shifts, counts, work=x.size)
    shifts /= np.maximum(counts, 1)[:, None]
    return old + shifts, squares - float(counts @ (shifts**2).sum(axis=1))


def fit_centres(x: Floats, sizes: Ints, colours: Ints, k: int) -> tuple[Floats, float]:
    """`centroids` with no centres to start from. A first pass finds some to sum around."""
    rough = centroids(x, sizes, colours, x[np.zeros(k, int)])[0]
    return centroids(x, sizes, colours, rough)


def seed_centres(x: Floats, k: int, pins: Ints, rng: np.random.Generator, tries: int) -> Floats:
    """k-means on a sample, best of a few tries. A colour with pinned rows starts among them."""
    sample, weights = _summarise(x, max(_SAMPLE, 20 * k), rng)
    if k > _PLUS_PLUS:
        colours = halve(sample, weights * rng.uniform(0.5, 1.5, len(sample)), min(k, len(sample)))
        return centroids(sample, weights, colours, sample[np.zeros(k, int)])[0]
    known = {c: x[pins[pins[:, 1] == c, 0]].mean(axis=0) for c in np.unique(pins[:, 1]) if c < k}
    runs = [
        _lloyd(sample, weights, _plus_plus(sample, weights, k, known, rng))
        for _ in range(tries if k <= 32 else 1)
    ]
    return min(runs, key=lambda run: run[1])[0]


def halve(x: Floats, weights: Floats, count: int) -> Ints:
    """Compact colours of nearly equal weight, by cutting across the widest column repeatedly."""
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


def _summarise(x: Floats, size: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """About `size` weighted rows. Far ones are favoured, since a few outliers can need a centre."""
    if len(x) <= size:
        return x, np.ones(len(x), np.int32)
    odds = remoteness(x, x[:: len(x) // size].mean(axis=0, keepdims=True))
    odds *= size / 2 / (odds.sum() or 1)
    odds += size / 2 / len(x)
    rows = np.flatnonzero(rng.random(len(x), np.float32) < odds)
    return frozen(x[rows]), ints(np.maximum(np.round(1 / odds[rows]), 1))


def _plus_plus(
    x: Floats, weights: Ints, k: int, known: dict[int, Floats], rng: np.random.Generator
) -> Floats:
    """Greedy k-means++. Importing scikit-learn's would take longer than most solves do."""
    centres, costs = np.empty((k, x.shape[1])), np.full(len(x), np.inf)
    for colour in sorted(range(k), key=lambda colour: colour not in known):
        if colour in known:
            candidates = known[colour][None]
        else:
            odds = (costs if 0 < costs.sum() < np.inf else weights).cumsum()
            draws = rng.random(1 if np.isinf(costs[0]) else 2 + int(np.log(k))) * odds[-1]
            candidates = x[np.minimum(np.searchsorted(odds, draws), len(x) - 1)]
        options = np.minimum(costs[:, None], cost_table(x, weights, np.arange(len(x)), candidates))
        best = options.sum(axis=0).argmin()
        centres[colour], costs = candidates[best], options[:, best]
    return centres


def _lloyd(x: Floats, weights: Ints, centres: Floats) -> tuple[Floats, float]:
    inertia = np.inf
    for _ in range(30):
        before = inertia
        centres, inertia = centroids(x, weights, nearest(x, centres), centres)
        if inertia >= before * (1 - 1e-3):
            break
    return centres, inertia


def cost_table(x: Floats, weights: Ints, rows: Ints, centres: Floats) -> Floats:
    """The squared distance from each of `rows` to each centre, times the row's weight."""
    cost = np.empty((len(rows), len(centres)))
    arrays = (x, weights, ints(rows), centres.T.copy(), cost)
    clock.spread(_costs, *arrays, work=len(rows) * centres.size)
    return cost


@inlined
def _squares(x: Floats, row: int, columns: Floats, out: Floats) -> None:
    for c in range(len(out)):
        out[c] = 0.0
    for d in range(x.shape[1]):
        value = x[row, d]
        for c in range(len(out)):
            out[c] += (value - columns[d, c]) ** 2


@kernel
def _costs(
    x: Floats,
    sizes: Ints,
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


@kernel
def _moments(
    x: Floats, sizes: Ints, colours: Ints, old: Floats, sums: Floats, counts: Floats, stop: Ints
) -> float:
    squares = 0.0
    for i in range(len(x)):
        c, size = colours[i], sizes[i]
        counts[c] += size
        for d in range(x.shape[1]):
            offset = x[i, d] - old[c, d]
            sums[c, d] += size * offset
            squares += size * offset * offset
    return squares
