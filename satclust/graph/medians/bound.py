"""A lower bound by Lagrangian relaxation, with branching on which points are centres.

The constraints that each point is assigned once are relaxed, with a multiplier for each. A centre
then takes the points of negative reduced cost, up to its capacity: a continuous knapsack. The k
centres that gain most give the bound, which subgradient steps on the multipliers raise.
"""

import heapq
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from satclust import clock
from satclust.native import Floats, Ints, inner, kernel, stopped, summing
from satclust.tolerance import ROUNDING, nearly

_CLOSED, _FREE, _OPEN = -1, 0, 1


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
        Sets of centres that the relaxation has opened since it was last emptied.
    """

    def __init__(self, problem: Medians, multipliers: Floats, value: float) -> None:
        self.problem, self.value, self.bound = problem, value, 0.0
        self.suggestions: list[Ints] = []
        numbers = problem.weights, *problem.distances
        self._whole = all((each == np.round(each)).all() for each in numbers)
        self._work, self._steps = 0.0, self._search(multipliers)

    def advance(self, work: float, value: float) -> None:
        """Go on for about so many nanoseconds, knowing of a solution with this cost."""
        self.value, until = min(self.value, value), self._work + work
        while self._work < until and next(self._steps, False):
            pass

    def _rounded(self, bound: Floats) -> Floats:
        return np.ceil(nearly(bound)) if self._whole else bound

    def _prunable(self, bound: Floats) -> Floats:
        return self._rounded(bound) >= nearly(self.value)

    def _search(self, multipliers: Floats) -> Iterator[bool]:
        problem, turn, n = self.problem, count(), len(multipliers)
        queue, unsettled = [(0.0, next(turn), np.zeros(n, np.int8), multipliers)], np.inf
        while queue and not self._prunable(np.array(queue[0][0])):
            bound, age, state, multipliers = heapq.heappop(queue)
            multipliers, gains, chosen = multipliers.copy(), np.zeros(n), np.zeros(n)
            for rate in (2.0, 0.5, 0.12, 0.03, 0.008, 0.002) if not age else (0.5, 0.05):
                rounds, work = 60 if not age else 25, 1.0 * n * np.count_nonzero(state != _CLOSED)
                arrays = problem, state, multipliers, gains, chosen
                raised = clock.run(_ascend, *arrays, self.value, rate, rounds, work=rounds * work)
                raised -= ROUNDING * (multipliers.sum() + np.sort(gains)[-problem.k :].sum())
                self._work += rounds * (work * (3 if problem.capacity < np.inf else 0.5) + 100 * n)
                bound, picked = max(bound, raised), self._fix(state, gains, raised)
                least = min(
                    [bound, unsettled, nearly(self.value), *(each[0] for each in queue[:1])]
                )
                self.bound = float(self._rounded(np.array(least)))
                self.suggestions.append(picked)
                if not age:
                    yield True
                if self._prunable(np.array(bound)):
                    break
            else:
                free = picked[state[picked] == _FREE]
                unsettled = (
                    unsettled if len(free) else min(unsettled, max(bound, self._leaf(picked)))
                )
                for side in (_CLOSED, _OPEN) if len(free) else ():
                    child = state.copy()
                    child[free[np.abs(chosen[free] - 0.5).argmin()]] = side
                    heapq.heappush(queue, (bound, next(turn), child, multipliers))
            yield True
        self.bound = float(self._rounded(np.array(min(nearly(self.value), unsettled))))

    def _leaf(self, centres: Ints) -> float:
        """The cost of serving each point from the nearest of some centres."""
        paid = self.problem.weights * self.problem.distances[centres].min(axis=0, initial=np.inf)
        return float(np.sort(np.nan_to_num(paid))[: max(len(paid) - self.problem.spare, 0)].sum())

    def _fix(self, state: Ints, gains: Floats, bound: float) -> Ints:
        """Reduced-cost fixing of centres as open or closed. Returns the relaxation's centres."""
        free = np.flatnonzero(state == _FREE)
        room = self.problem.k - np.count_nonzero(state == _OPEN)
        free = free[np.argsort(-gains[free], kind="stable")]
        taken, left = free[:room], free[room:]
        picked = np.append(np.flatnonzero(state == _OPEN), taken)
        last, following = gains[taken].min(initial=np.inf), gains[left].max(initial=0)
        state[left[self._prunable(bound + last - gains[left])]] = _CLOSED
        state[taken[self._prunable(bound + gains[taken] - following)]] = _OPEN
        return picked


@summing
def _uncapacitated_gain(distances: Floats, weights: Floats, multipliers: Floats) -> float:
    total = 0.0
    for i in range(len(multipliers)):
        total += max(multipliers[i] - weights[i] * distances[i], 0.0)
    return total


@inner
def _knapsack(
    problem: Medians, j: int, multipliers: Floats, served: Floats, profitable: Ints
) -> float:
    """Solve centre j's continuous knapsack. Returns its gain, and adds its shares to `served`."""
    row, weights, demands = problem.distances[j], problem.weights, problem.demands
    size, load, gain, room = 0, 0.0, 0.0, problem.capacity
    for i in range(len(row)):
        if multipliers[i] > weights[i] * row[i]:
            profitable[size], size, load = i, size + 1, load + demands[i]
    items = profitable[:size]
    if load > room:
        items = items[
            np.argsort(demands[items] / (multipliers[items] - weights[items] * row[items]))
        ]
    for i in items:
        share = 1.0 if demands[i] <= room else room / demands[i]
        room = max(room - demands[i], 0.0)
        gain = gain + share * (multipliers[i] - weights[i] * row[i])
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
    """Subgradient ascent from the multipliers `best`. Returns the highest bound.

    `chosen` is a moving average of how often each centre was open.
    """
    n, multipliers, highest = len(best), best.copy(), -np.inf
    gains, served, direction = np.zeros(n), np.zeros(n), np.zeros(n)
    profitable, ranks, misses = np.empty(n, np.int64), np.empty(n), 0
    for _ in range(rounds):
        for j in range(n):
            if state[j] != _CLOSED and problem.capacity < np.inf:
                gains[j] = _knapsack(problem, j, multipliers, served, profitable)
            elif state[j] != _CLOSED:
                gains[j] = _uncapacitated_gain(problem.distances[j], problem.weights, multipliers)
            ranks[j] = -gains[j] if state[j] == _FREE else -np.inf * state[j]
        served[:], bound = 0.0, multipliers.sum()
        chosen *= 0.9
        for j in np.argsort(ranks)[: problem.k]:
            if state[j] != _CLOSED:
                bound -= _knapsack(problem, j, multipliers, served, profitable)
                chosen[j] += 0.1
        for i in np.argsort(-multipliers)[: problem.spare if problem.spare else 0]:
            bound, served[i] = bound - multipliers[i], served[i] + 1
        if bound > highest:
            highest, best[:], best_gains[:], misses = bound, multipliers, gains, 0
        else:
            misses += 1
            rate *= 1.0 if misses % 8 else 0.7
        direction[:] = 0.7 * direction + 0.3 * (1 - served)
        length = (direction * direction).sum()
        if highest >= target or length < 1e-12 or stopped(stop):
            break
        multipliers[:] = np.maximum(
            multipliers + 0.5 * rate * (target - bound) / length * direction, 0.0
        )
    return highest
