"""A bound by Lagrangian relaxation, with branching on which points are centres.

Each point offers a price to be served, and a centre takes every offer that pays, as far as its
capacity goes. The best centres then give a bound, which subgradient steps on the prices raise.
"""

import heapq
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from satclust import clock
from satclust.native import Floats, Ints, inner, kernel, stopped, summing
from satclust.tolerance import ROUNDING, nearly

_SHUT, _FREE, _OPEN = -1, 0, 1


class Medians(NamedTuple):
    """At most `k` centres serve all but `spare` points, each up to a `capacity` of `demands`."""

    distances: Floats
    weights: Floats
    k: int
    spare: int
    demands: Floats
    capacity: float


class MedianBound:
    """The search for a cost below `value`.

    Attributes
    ----------
    bound
        No choice of centres costs less.
    suggestions
        Sets of centres that the prices have picked since it was last emptied.
    """

    def __init__(self, problem: Medians, prices: Floats, value: float) -> None:
        self.problem, self.value, self.bound = problem, value, 0.0
        self.suggestions: list[Ints] = []
        numbers = problem.weights, *problem.distances
        self._whole = all((each == np.round(each)).all() for each in numbers)
        self._work, self._steps = 0.0, self._search(prices)

    def advance(self, work: float, value: float) -> None:
        """Go on for about so many nanoseconds, knowing of a solution with this cost."""
        self.value, until = min(self.value, value), self._work + work
        while self._work < until and next(self._steps, False):
            pass

    def _rounded(self, bound: Floats) -> Floats:
        return np.ceil(nearly(bound)) if self._whole else bound

    def _beaten(self, bound: Floats) -> Floats:
        return self._rounded(bound) >= nearly(self.value)

    def _search(self, prices: Floats) -> Iterator[bool]:
        problem, turn, n = self.problem, count(), len(prices)
        queue, unsettled = [(0.0, next(turn), np.zeros(n, np.int8), prices)], np.inf
        while queue and not self._beaten(np.array(queue[0][0])):
            bound, age, state, prices = heapq.heappop(queue)
            prices, gains, chosen = prices.copy(), np.zeros(n), np.zeros(n)
            for rate in (2.0, 0.5, 0.12, 0.03, 0.008, 0.002) if not age else (0.5, 0.05):
                rounds, work = 60 if not age else 25, 1.0 * n * np.count_nonzero(state != _SHUT)
                arrays = problem, state, prices, gains, chosen
                raised = clock.run(_ascend, *arrays, self.value, rate, rounds, work=rounds * work)
                raised -= ROUNDING * (prices.sum() + np.sort(gains)[-problem.k :].sum())
                self._work += rounds * (work * (3 if problem.capacity < np.inf else 0.5) + 100 * n)
                bound, picked = max(bound, raised), self._fix(state, gains, raised)
                least = min(
                    [bound, unsettled, nearly(self.value), *(each[0] for each in queue[:1])]
                )
                self.bound = float(self._rounded(np.array(least)))
                self.suggestions.append(picked)
                if not age:
                    yield True
                if self._beaten(np.array(bound)):
                    break
            else:
                free = picked[state[picked] == _FREE]
                unsettled = (
                    unsettled if len(free) else min(unsettled, max(bound, self._leaf(picked)))
                )
                for side in (_SHUT, _OPEN) if len(free) else ():
                    child = state.copy()
                    child[free[np.abs(chosen[free] - 0.5).argmin()]] = side
                    heapq.heappush(queue, (bound, next(turn), child, prices))
            yield True
        self.bound = float(self._rounded(np.array(min(nearly(self.value), unsettled))))

    def _leaf(self, centres: Ints) -> float:
        """The cost of serving each point from the nearest of some centres."""
        paid = self.problem.weights * self.problem.distances[centres].min(axis=0, initial=np.inf)
        return float(np.sort(np.nan_to_num(paid))[: max(len(paid) - self.problem.spare, 0)].sum())

    def _fix(self, state: Ints, gains: Floats, bound: float) -> Ints:
        """Settle each centre whose other state would cost too much. Returns those picked."""
        free, room = (
            np.flatnonzero(state == _FREE),
            self.problem.k - np.count_nonzero(state == _OPEN),
        )
        free = free[np.argsort(-gains[free], kind="stable")]
        taken, left = free[:room], free[room:]
        picked = np.append(np.flatnonzero(state == _OPEN), taken)
        last, following = gains[taken].min(initial=np.inf), gains[left].max(initial=0)
        state[left[self._beaten(bound + last - gains[left])]] = _SHUT
        state[taken[self._beaten(bound + gains[taken] - following)]] = _OPEN
        return picked


@summing
def _offers(distances: Floats, weights: Floats, prices: Floats) -> float:
    total = 0.0
    for i in range(len(prices)):
        total += max(prices[i] - weights[i] * distances[i], 0.0)
    return total


@inner
def _take(problem: Medians, j: int, prices: Floats, served: Floats, paying: Ints) -> float:
    """What centre j gains, with the best offers per unit of demand first. Adds them to `served`."""
    row, weights, demands = problem.distances[j], problem.weights, problem.demands
    size, load, gain, room = 0, 0.0, 0.0, problem.capacity
    for i in range(len(row)):
        if prices[i] > weights[i] * row[i]:
            paying[size], size, load = i, size + 1, load + demands[i]
    takers = paying[:size]
    if load > room:
        takers = takers[
            np.argsort(demands[takers] / (prices[takers] - weights[takers] * row[takers]))
        ]
    for i in takers:
        share = 1.0 if demands[i] <= room else room / demands[i]
        room, gain = max(room - demands[i], 0.0), gain + share * (prices[i] - weights[i] * row[i])
        served[i] += share
    return gain


@kernel
def _ascend(
    problem: Medians,
    state: Ints,
    best: Floats,
    best_gains: Floats,
    chosen: Floats,
    target: float,
    rate: float,
    rounds: int,
    stop: Ints,
) -> float:
    """Raise the bound from the prices `best`. `chosen` is how often each centre was lately."""
    n, prices, highest = len(best), best.copy(), -np.inf
    gains, served, direction = np.zeros(n), np.zeros(n), np.zeros(n)
    paying, ranks, misses = np.empty(n, np.int64), np.empty(n), 0
    for _ in range(rounds):
        for j in range(n):
            if state[j] != _SHUT and problem.capacity < np.inf:
                gains[j] = _take(problem, j, prices, served, paying)
            elif state[j] != _SHUT:
                gains[j] = _offers(problem.distances[j], problem.weights, prices)
            ranks[j] = -gains[j] if state[j] == _FREE else -np.inf * state[j]
        served[:], bound = 0.0, prices.sum()
        chosen *= 0.9
        for j in np.argsort(ranks)[: problem.k]:
            if state[j] != _SHUT:
                bound -= _take(problem, j, prices, served, paying)
                chosen[j] += 0.1
        for i in np.argsort(-prices)[: problem.spare if problem.spare else 0]:
            bound, served[i] = bound - prices[i], served[i] + 1
        if bound > highest:
            highest, best[:], best_gains[:], misses = bound, prices, gains, 0
        else:
            misses += 1
            rate *= 1.0 if misses % 8 else 0.7
        direction[:] = 0.7 * direction + 0.3 * (1 - served)
        length = (direction * direction).sum()
        if highest >= target or length < 1e-12 or stopped(stop):
            break
        prices[:] = np.maximum(prices + 0.5 * rate * (target - bound) / length * direction, 0.0)
    return highest
