"""Convex parts that are balanced in several kinds of weight, by recursive straight cuts.

One line can halve any two measures in the plane: the ham sandwich theorem. Most other shares have
a line too, so each cut is the most compact among those that come near enough.
"""

import numpy as np

from satclust import clock
from satclust.native import Floats, Ints, ints

_ANGLES, _BINS, _SAMPLE = 180, 1_024, 4_000


def even_parts(x: Floats, weights: Floats, k: int, slack: float) -> Ints:
    """A label for each row of `x`. A part may be off the mean by about `slack` of it."""
    x = x - x.mean(axis=0)
    x = x @ np.linalg.svd(x[:: 1 + len(x) // _SAMPLE], full_matrices=False)[2][:2].T
    weights = weights * k / weights.sum(axis=0)
    labels, waiting = np.zeros(len(x), np.int32), [(np.arange(len(x)), 0, k)]
    while waiting:
        rows, first, count = waiting.pop()
        labels[rows] = first
        if min(count, len(rows)) > 1:
            left, share = _cut(x[rows], weights[rows], count, slack)
            waiting += [(rows[left], first, share), (rows[~left], first + share, count - share)]
    return ints(labels)


def _cut(x: Floats, weights: Floats, count: int, slack: float) -> tuple[Ints, int]:
    """The rows on one side of the best line, and the parts that they are to make."""
    shares, x, best = np.arange(1, count), x - x.mean(axis=0), (np.inf, 0.0, 0.0, 0)
    for angle in np.linspace(0, np.pi, _ANGLES, endpoint=False):
        clock.check()
        along, across = (x @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]).T
        step = (np.ptp(along) or 1) / _BINS
        bins = ((along - along.min()) / step).astype(int)
        below = np.array([np.bincount(bins, each).cumsum() for each in weights.T])
        place = np.interp(
            shares / count, (below / below[:, -1:]).mean(axis=0), np.arange(below.shape[1])
        )
        held = np.array([np.interp(place, np.arange(len(each)), each) for each in below])
        off = np.maximum(
            np.abs(held / shares - 1), np.abs((below[:, -1:] - held) / (count - shares) - 1)
        )
        # Shorter cuts and more even shares leave rounder parts.
        length = (
            across.std() / (x.std() or 1) / (shares * (count - shares)) ** 0.75 * (count / 2) ** 1.5
        )
        faults = length + 1.5 * np.maximum(off.max(axis=0) / slack - 1 / count**0.5, 0)
        at = int(faults.argmin())
        best = min(best, (faults[at], angle, along.min() + (place[at] + 1) * step, at + 1))
    _, angle, edge, share = best
    return x @ [np.cos(angle), np.sin(angle)] < edge, share
