"""The best labels and the best bound so far, which is what a time limit leaves behind."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from satclust import clock
from satclust.effort import rising_levels
from satclust.native import Ints
from satclust.tolerance import clearly_less, widened

_NEAR = 0.01  # a relative gap at which a proof is always worth waiting for

#: Works out the rows that force a bound, if a certificate is wanted. None is the whole model.
Witness = Callable[[], Ints | None]


@dataclass
class Best:
    """The state of a minimisation. A quantity to maximise is negated.

    `check` vets labels before they are kept, and `changed` hears of each improvement. `settled` is
    false if other figures count besides the value, and one is not proved best. If values
    are `whole` numbers, they are compared with no tolerance.
    """

    labels: Ints | None = None
    value: float = math.inf
    bound: float = -math.inf
    witness: Witness | None = None
    check: Callable[[Ints], Ints] | None = None
    changed: Callable[[], object] | None = None
    settled: bool = True
    whole: bool = False

    def offer(self, labels: Ints, value: float) -> None:
        """Keep the labels if they are the first, or better than the best."""
        if self.labels is None or value < self.value:
            self.replace(labels, value)

    def replace(self, labels: Ints, value: float) -> None:
        """Keep the labels whatever their value."""
        self.labels, self.value = self.check(labels) if self.check else labels, value
        if self.changed:
            self.changed()

    def prove(self, bound: float, witness: Witness | None = None) -> None:
        """Record that no labels have a value below `bound`."""
        if bound > self.bound:
            self.bound, self.witness = bound, witness
            if self.changed:
                self.changed()

    def levels(
        self,
        patience: float,
        first: float = 1,
        closing: float = 0.1,
        gain: float = 0,
        near: float = _NEAR,
        enough: float = 0,
    ) -> Iterator[float]:
        """Rising levels of effort, until the search is neither improving nor `near` a proof.

        That is when two levels in a row, from `patience` up, have not lowered the value by a part
        `gain` of itself, nor the gap by a part `closing`. A relative gap within `enough` is not
        worth closing.
        """
        history: list[tuple[float, float]] = []
        for level in rising_levels(first):
            clock.check()
            gap = self.value - self.bound
            if len(history) > 1 and level > 2 * patience and not gap <= near * abs(self.value):
                old_value, old_gap = history[-2]
                gained = old_value - self.value > gain * abs(self.value)
                if not gained and not enough * abs(self.value) < gap < (1 - closing) * old_gap:
                    return
            history.append((self.value, gap))
            yield level

    def lengths(self, tries: int, gain: float = 1e-3) -> Iterator[float]:
        """Doubling lengths for runs of a heuristic, until the gap is closed or they stop paying.

        That is when so many `tries` in a row have each lowered the value by less than that part.
        """
        length, failures = 1.0, 0
        while failures < tries and not self.closed():
            clock.check()
            before = self.value
            yield length
            failures = 0 if before - self.value > gain * abs(self.value) else failures + 1
            length *= 2

    @property
    def optimal(self) -> bool:
        """Whether the labels are proved best."""
        return self.settled and self.closed()

    def contradicts_bound(self) -> bool:
        """Whether the labels beat what was proved, which only a faulty solver can bring about."""
        return clearly_less(self.value, self.bound)

    def closed(self, epsilon: float = 0) -> bool:
        """Whether the value is within a factor of `1 + epsilon` of the bound."""
        if (self.whole or type(self.value) is int) and not epsilon:
            return self.value <= self.bound
        stretched = self.bound * (1 + epsilon) if self.bound > 0 else self.bound / (1 + epsilon)
        reach = stretched if epsilon else widened(widened(self.bound))
        return self.labels is not None and self.value <= reach
