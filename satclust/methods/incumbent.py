"""The best labels and the best bound so far, which is what a time limit leaves behind."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from satclust import clock
from satclust.expressions.node import Node
from satclust.native import Ints, ints
from satclust.rules.penalty import Penalty
from satclust.rules.threshold import Threshold
from satclust.tolerance import clearly_less, resolution, widened

#: Works out the rows that force a bound, if a certificate is wanted. None is the whole model.
Witness = Callable[[], Ints | None]


@dataclass
class Incumbent:
    """The state of a minimisation. A quantity to maximise is negated.

    Attributes
    ----------
    labels, value, bound
        The best valid labels, their value, and what no valid labels are below.
    latest
        The labels that were offered last, which may be better than the best in some parts.
    check, changed
        The first vets labels before they are kept, and the second hears of each improvement.
    """

    objective: Node
    labels: Any = None
    value: Any = math.inf
    bound: Any = -math.inf
    witness: Witness | None = None
    latest: Any = None
    check: Callable[[Ints], Ints] | None = None
    changed: Callable[[], object] | None = None

    @classmethod
    def at(cls, objective: Node, labels: Ints, **others: Any) -> "Incumbent":
        """One that starts from valid labels."""
        return cls(objective, labels, objective.value(labels), latest=labels, **others)

    def offer(self, labels: Ints, value: Any = None) -> None:
        """Keep valid labels if they are the first, or better than the best."""
        labels = ints(labels)
        value = self.objective.value(labels) if value is None else value
        self.latest = labels
        if self.labels is None or value < self.value:
            self.replace(labels, value)

    def replace(self, labels: Ints, value: Any = None) -> None:
        """Keep valid labels whatever their value."""
        value = self.objective.value(labels) if value is None else value
        self.labels, self.value = self.check(labels) if self.check else labels, value
        self.latest = self.labels
        if self.changed:
            self.changed()

    def prove(self, bound: Any, witness: Witness | None = None) -> None:
        """Record that no valid labels have a value below `bound`."""
        if isinstance(bound, float) and math.isfinite(bound):
            if isinstance(self.objective, Penalty):
                bound = self.objective.proved_by(bound, self.value)
            elif self.objective.whole:
                bound = float(math.ceil(bound - 1e-6))
        if bound > self.bound:
            self.bound, self.witness = bound, witness
            if self.changed:
                self.changed()

    def lengths(self, tries: int) -> Iterator[float]:
        """Doubling lengths for runs of a heuristic, until the gap is closed or they stop paying.

        That is when so many `tries` in a row have each lowered the value by less than 0.1%.
        """
        length, failures = 1.0, 0
        while failures < tries and not self.closed():
            clock.check()
            before = self.value
            yield length
            failures = 0 if before - self.value > 1e-3 * abs(self.value) else failures + 1
            length *= 2

    def contradicts_bound(self) -> bool:
        """Whether the labels beat what was proved, which only a faulty solver can bring about."""
        return clearly_less(self.value, self.bound)

    @cached_property
    def _finest(self) -> float:
        return self.objective.finest

    def closed(self, epsilon: float = 0) -> bool:
        """Whether the value is within a factor of `1 + epsilon` of the bound."""
        if self.labels is None:
            return False
        if self.value <= self.bound:
            return True
        if epsilon:
            factor = 1 + epsilon if self.bound > 0 else 1 / (1 + epsilon)
            return bool(self.value <= self.bound * factor)
        if self.objective.whole or isinstance(self.value, int | Fraction):
            return False
        if isinstance(self.objective, Threshold):
            return bool(self.value <= widened(widened(self.bound)))
        return bool(self.value - self.bound <= 2 * resolution(self.value, self._finest))
