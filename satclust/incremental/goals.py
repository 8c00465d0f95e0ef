"""Objectives for feedback that no solver can search directly: purity, and a user's function."""

import itertools
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from satclust import clock
from satclust.constraints.rules import Rules
from satclust.data.inputs import plain
from satclust.data.points import Data
from satclust.engine.best import Best
from satclust.engine.check import is_valid
from satclust.engine.penalty import penalty
from satclust.engine.search import Search
from satclust.errors import InputError
from satclust.native import Ints, ints
from satclust.objectives.base import Objective

_ENUMERATED = 5_000  # labellings up to which all are tried


class _BlackBox(Objective):
    """Searched by trying every labelling if there are few, and else by moving single groups."""

    def relevant(self, data: Data) -> Ints:
        """The rows whose labels can affect the value."""
        return ints(np.arange(data.n))

    def optimise(self, search: Search, best: Best, base: Rules, epsilon: float) -> None:
        assert best.labels is not None
        data, k = search.data, min(search.most, int(best.labels.max()) + 2)
        groups, budget = search.problem(base, k).groups, penalty(search, best.labels) * (1 + 1e-9)

        def attempt(labels: Ints) -> bool:
            clock.check()
            value = self.sign * self.evaluate(data, labels)
            better = value < best.value and is_valid(search, labels, budget)
            if better:
                best.offer(labels, value)
            return better

        if groups.n < 20 and search.most**groups.n <= _ENUMERATED:
            for colours in itertools.product(range(search.most), repeat=groups.n):
                attempt(ints(colours)[groups.of])
            return best.prove(best.value)
        moves = list(itertools.product(np.unique(groups.of[self.relevant(data)]), range(k)))
        while sum(attempt(ints(np.where(groups.of == g, c, best.labels))) for g, c in moves):
            pass

    def holding(self, data: Data, labels: Ints, value: float) -> None:
        return None


@dataclass(frozen=True, init=False, repr=False)
class MaximizePurity(_BlackBox):
    """The share of labelled points that are in a cluster where their class is the most common.

    `classes` has one entry per row, with -1 or None where the class is unknown. Rows that are
    added later count as unknown.
    """

    classes: tuple[Hashable, ...]

    quantity, sign = "purity", -1

    def __init__(self, classes: Iterable[Hashable]) -> None:
        known = (None if each == -1 or each != each else each for each in map(plain, classes))
        object.__setattr__(self, "classes", tuple(known))

    def __repr__(self) -> str:
        return f"MaximizePurity(<{len(self._known[0]):,} known classes>)"

    @cached_property
    def _known(self) -> tuple[Ints, Ints]:
        rows = [row for row, name in enumerate(self.classes) if name is not None]
        codes: dict[Hashable, int] = {}
        return ints(rows), ints([codes.setdefault(self.classes[row], len(codes)) for row in rows])

    def check(self, data: Data, least: int, most: int) -> None:
        if not data.fitted <= len(self.classes) <= data.n:
            raise InputError(f"there are {len(self.classes)} classes for {data.n} points")
        if not len(self._known[0]):
            raise InputError("purity needs at least one known class")

    def relevant(self, data: Data) -> Ints:
        return self._known[0]

    def evaluate(self, data: Data, labels: Ints) -> float:
        rows, codes = self._known
        counts = np.zeros((labels[rows].max() + 1, codes.max() + 1))
        np.add.at(counts, (labels[rows], codes), 1)
        return float(counts.max(axis=1).sum() / len(rows))


@dataclass(frozen=True)
class MinimizeFunction(_BlackBox):
    """A user's function of the labels, for which less is better."""

    function: Callable[[Ints], float]

    quantity, symmetric = "objective", False

    def evaluate(self, data: Data, labels: Ints) -> float:
        value = float(self.function(labels.copy()))
        if np.isnan(value):
            raise InputError(f"the objective {self.function!r} returned NaN")
        return value
