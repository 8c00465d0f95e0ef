"""Good centres, with no regard for any constraint. The engine starts from them.

Greedy k-means++ is followed by Hartigan's method, with Elkan's bounds to skip most distances.
Restarts stall above the best values, so the search then moves one centre at a time: it merges two
clusters that are cheap to merge, splits one that gains by it, and keeps it if the inertia falls.
"""

from typing import NamedTuple

import numpy as np

from satclust import clock
from satclust.data import centres as vectors
from satclust.data.centres import WIDE
from satclust.data.kdtree import squared_distance as _square
from satclust.native import Floats, Ints, draw, frozen, ints, kernel, leaf, stopped

_SAMPLE = 4_000  # points, at least, on which centres are seeded
_MAX_TABLE = 30_000_000  # points times centres in a search
_FLAT = 8  # up to this many columns, recursive bisection seeds as well as k-means++
_FEW = 128
_PROMISING = 4.0  # a merge is tried if it costs at most this many times what a split gains


def seed_centres(
    x: Floats, weights: Floats, k: int, pins: Ints, rng: np.random.Generator, starts: float
) -> Floats:
    """Centres from a sample, for the work of some `starts`. Pinned rows guide the centres."""
    sample, shares = _summarise(x, weights, max(_SAMPLE, 20 * k), rng)
    if k > _FEW and (x.shape[1] <= _FLAT or len(sample) * k > 4 * _MAX_TABLE):
        colours = vectors.halve(
            sample, shares * rng.uniform(0.5, 1.5, len(sample)), min(k, len(sample))
        )
        return vectors.fit_centres(sample, shares, colours, k)[0]
    known = {c: x[pins[pins[:, 1] == c, 0]].mean(axis=0) for c in np.unique(pins[:, 1]) if c < k}
    centres = _plus_plus(sample, shares, k, known, rng)
    return search_centres(sample, shares, centres, rng, 0 if known else starts)


def search_centres(
    x: Floats, weights: Floats, centres: Floats, rng: np.random.Generator, starts: float
) -> Floats:
    """Better centres, for about the work of that many `starts` of Lloyd's algorithm."""
    k, width = centres.shape
    if not width or k < 2:
        return centres
    x, weights = _summarise(x, weights, max(min(_MAX_TABLE // k, max(300 * k, 12_000)), 5 * k), rng)
    n, weights, best = len(x), weights.astype(float), centres.copy()
    if n * k > 4 * _MAX_TABLE:
        return centres
    lower, ones = np.empty((n, k), np.float32), np.ones(n, np.int32)
    unit = float(np.ptp(centres, axis=0).max()) or 1.0  # single precision must hold any scale
    for rows in np.array_split(np.arange(n), 1 + n * k // 2_000_000):
        lower[rows] = np.sqrt(vectors.cost_table(x, ones, rows, centres)) / unit
    colours = ints(lower.argmin(axis=1))
    means = vectors.centroids(x, weights, colours, centres)[0]
    drift = np.sqrt(vectors.squared_lengths(means - centres)) / unit
    state = _State(
        colours, means, np.bincount(colours, weights, k), np.zeros(n), lower, drift, unit
    )
    # Steps are about nanoseconds, here and in the kernel.
    steps = starts * (1e6 + 5e4 * k + 25 * n * (k * (1.5 + 0.04 * width) + width))
    patience, seed = int(starts * (6 + 3 * k)), int(rng.integers(1, 2**31))
    with clock.share(0.7):  # `best` is kept up to date
        clock.run(
            _search, x, weights, state, best, steps, patience, seed, work=steps + n * best.size
        )
    return best.copy()


def _summarise(
    x: Floats, weights: Floats, size: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """A coreset of about `size` weighted rows. It favours far rows, which may need a centre."""
    if len(x) <= size:
        return x, weights
    odds = vectors.remoteness(x, x[:: len(x) // size].mean(axis=0, keepdims=True, dtype=float))
    odds += odds.mean() or 1
    odds *= weights
    odds *= size / odds.sum()
    rows = np.flatnonzero(rng.random(len(x), np.float32) < odds)
    return frozen(x[rows]), weights[rows] / np.minimum(odds[rows], 1)


def _plus_plus(
    x: Floats, weights: Floats, k: int, known: dict[int, Floats], rng: np.random.Generator
) -> Floats:
    """Greedy k-means++. Importing scikit-learn's would take longer than most solves do."""
    centres, costs = np.empty((k, x.shape[1])), np.full(len(x), np.inf)
    to_rows = vectors.table_maker(x, weights)
    for colour in sorted(range(k), key=lambda colour: colour not in known):
        clock.check()
        if colour in known:
            candidates = known[colour][None]
        else:
            odds = (costs if 0 < costs.sum() < np.inf else weights).cumsum()
            draws = rng.random(1 if np.isinf(costs[0]) else 2 + int(np.log(k))) * odds[-1]
            candidates = x[np.minimum(np.searchsorted(odds, draws), len(x) - 1)]
        options = np.minimum(costs, to_rows(candidates.astype(float)))
        best = options.sum(axis=1).argmin()
        centres[colour], costs = candidates[best], options[best]
    return centres


class _State(NamedTuple):
    colours: Ints
    means: Floats
    totals: Floats  # of the weights in each cluster
    own: Floats  # each point's squared distance to its mean
    lower: Floats  # less `drift`, a lower bound on each distance, in `unit`s
    drift: Floats  # how far each mean has travelled in all
    unit: float


@leaf
def _move(x: Floats, weights: Floats, state: _State, i: int, b: int) -> float:
    """Move a point, update both means (Welford), and return the rise in inertia."""
    rise, means, totals = 0.0, state.means, state.totals
    for sign in (-1, 1):
        colour, weight = b if sign > 0 else int(state.colours[i]), sign * weights[i]
        before, after = totals[colour], totals[colour] + weight
        totals[colour] = after if after > 1e-9 * before else 0.0
        if totals[colour] > 0:
            rise += weight * before / after * _square(x, i, means, colour)
            for d in range(x.shape[1]):
                means[colour, d] += weight / after * (x[i, d] - means[colour, d])
    state.colours[i] = b
    return rise


@leaf
def _note_drift(state: _State, seen: Floats, changed: Ints, active: Ints) -> int:
    """Add to `drift` what the means have moved since `seen`, and list those that have."""
    count = 0
    for c in range(len(seen)):
        shift = np.sqrt(_square(state.means, c, seen, c))
        changed[c] = shift > 0
        if shift > 0:
            state.drift[c] += shift / state.unit
            active[count], count = c, count + 1
            for d in range(seen.shape[1]):
                seen[c, d] = state.means[c, d]
    return count


@leaf
def _sweep(
    x: Floats, weights: Floats, state: _State, changed: Ints, active: Ints, count: int, stop: Ints
) -> tuple[float, float]:
    """Move each point that gains by it. Returns the rise in inertia, and the steps taken."""
    colours, means, totals, own, lower, drift, unit = state
    rise, steps, measuring = 0.0, 0.0, 5 + 0.25 * x.shape[1]
    for i in range(len(x)):
        a, weight = colours[i], weights[i]
        if changed[a]:
            own[i] = _square(x, i, means, a)
        if totals[a] <= weight * (1 + 1e-9) or weight <= 0 or stopped(stop):
            continue
        # Between two means that have both stayed put, nothing has changed.
        options = len(totals) if changed[a] else count
        steps += 3 + 1.5 * options + measuring * changed[a]
        best, least = a, own[i] * totals[a] / (totals[a] - weight) * (1 - 1e-9)
        for at in range(options):
            b = at if changed[a] else active[at]
            bound = max(lower[i, b] - drift[b], 0.0) * unit
            if b != a and bound * bound * totals[b] < least * (totals[b] + weight):
                square = _square(x, i, means, b)
                lower[i, b], steps = np.sqrt(square) / unit + drift[b], steps + measuring
                if square * totals[b] < least * (totals[b] + weight):
                    best, least = b, square * totals[b] / (totals[b] + weight)
        if best != a:
            exact = _square(x, i, means, a)  # the mean may have moved during this sweep
            if least < exact * totals[a] / (totals[a] - weight) * (1 - 1e-9):
                rise += _move(x, weights, state, i, best)
            steps += 4 * measuring
    return rise, steps


@leaf
def _cheap_merge(state: _State, tries: int, random: Ints) -> tuple[int, int, float]:
    """Of a few clusters, the one that is cheapest to merge into another (Ward), and the cost."""
    k, totals, found = len(state.totals), state.totals, (0, 0, np.inf)
    for _ in range(tries):
        a = int(draw(random) * k)
        for b in range(k):
            cost = _square(state.means, a, state.means, b) * totals[a] * totals[b]
            cost = cost / (totals[a] + totals[b]) if cost > 0 else 0.0
            if b != a and cost < found[2]:
                found = (a, b, cost)
    return found


@leaf
def _split(
    x: Floats, weights: Floats, state: _State, spared: int, part: Ints, pair: Floats, random: Ints
) -> tuple[int, float]:
    """Cut a costly cluster in two by 2-means. Lists one side in `part`; gives its size and gain."""
    colours, own, total, seed = state.colours, state.own, 0.0, -1
    for i in range(len(x)):
        total += weights[i] * own[i] * (colours[i] != spared)
    total *= draw(random)
    for i in range(len(x)):
        if colours[i] != spared and total > 0:
            total, seed = total - weights[i] * own[i], i
    if seed < 0:
        return 0, 0.0
    c, count, gain = colours[seed], 0, 0.0
    # In many dimensions no point is near any other, so the cut starts close to the mean.
    reach = 1.0 if draw(random) < 0.5 and x.shape[1] < WIDE else 0.01
    for d in range(x.shape[1]):
        pair[0, d] = state.means[c, d]
        pair[1, d] = pair[0, d] + reach * (x[seed, d] - pair[0, d])
    for _ in range(3):
        count, taken = 0, 0.0
        for i in range(len(x)):
            if colours[i] == c and _square(x, i, pair, 1) < _square(x, i, pair, 0):
                part[count], count, taken = i, count + 1, taken + weights[i]
        left = state.totals[c] - taken
        if taken <= 0 or left <= 1e-9 * taken:
            return 0, 0.0
        for d in range(x.shape[1]):
            pair[1, d] = 0.0
        for i in part[:count]:
            for d in range(x.shape[1]):
                pair[1, d] += (x[i, d] - state.means[c, d]) * weights[i] / taken
        for d in range(x.shape[1]):
            pair[0, d] = state.means[c, d] - pair[1, d] * taken / left
            pair[1, d] += state.means[c, d]
        gain = _square(pair, 0, pair, 1) * taken * left / (taken + left)
    return count, gain


@leaf
def _copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def _search(
    x: Floats,
    weights: Floats,
    state: _State,
    best: Floats,
    steps: float,
    patience: int,
    seed: int,
    stop: Ints,
) -> None:
    (k, width), random = best.shape, np.full(1, seed)
    seen, changed, active = state.means.copy(), np.ones(k, np.int32), np.empty(k, np.int32)
    colours, totals, own = state.colours.copy(), state.totals.copy(), state.own.copy()
    part, pair = np.empty(len(x), np.int32), np.empty((2, width))
    inertia, count, rise, failures = 0.0, 0, -np.inf, 0
    for i in range(len(x)):
        inertia += weights[i] * _square(x, i, state.means, colours[i])
    while not stopped(stop):
        for turn in range(200):
            gained, spent = _sweep(x, weights, state, changed, active, count, stop)
            rise = rise + gained
            steps = steps - spent
            count = _note_drift(state, seen, changed, active)
            if gained > -(1e-6 if patience else 1e-4) * inertia or (
                turn and rise + 12 * gained > 0
            ):
                break
        if rise < -1e-9 * inertia:
            failures = 0 if rise < -1e-5 * inertia else failures
            _copy(state.means.reshape(-1), best.reshape(-1))
            _copy(state.totals, totals)
            for i in range(len(x)):
                colours[i] = state.colours[i]
                own[i] = _square(x, i, best, colours[i]) if changed[colours[i]] else state.own[i]
        _copy(best.reshape(-1), state.means.reshape(-1))
        _copy(totals, state.totals)
        _copy(own, state.own)
        _copy(colours, state.colours)
        size, gain, a, b, cost = 0, 0.0, 0, 0, np.inf
        while not (size and cost < _PROMISING * gain):
            if steps <= 0 or failures >= patience or stopped(stop):
                return
            tries = 1 + int(draw(random) * min(k / 3, 16))
            a, b, cost = _cheap_merge(state, tries, random)
            size, gain = _split(x, weights, state, a, part, pair, random)
            failures += 1
            steps -= 6 * len(x) + (tries * k + 9 * len(x) / k) * (5 + 0.25 * width)
        rise = 0.0
        for i in range(len(x)):
            if colours[i] == a:
                rise += _move(x, weights, state, i, b)
        for i in part[:size]:
            rise += _move(x, weights, state, i, a)
        count = _note_drift(state, seen, changed, active)
