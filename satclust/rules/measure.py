"""A family of rules, one for each limit on a quantity. Exact objectives search along one."""

from abc import ABC, abstractmethod

import numpy as np

from satclust.native import Floats, Ints
from satclust.rules.base import Refuted, Rules


class Measure(ABC):
    """A quantity to minimise, for which "at most this much" can be put as rules."""

    #: The one cluster that it measures, if any.
    cluster: int | None = None
    #: The limit that a constraint on it would need in order to allow anything.
    loosest = np.inf

    @abstractmethod
    def value(self, labels: Ints) -> float:
        """The quantity for some labels."""

    @abstractmethod
    def at_most(self, limit: float) -> Rules:
        """Rules that hold when the quantity is at most `limit`."""

    @abstractmethod
    def below(self, value: float) -> Rules | None:
        """Rules that hold when the quantity is less than `value`; None if it cannot be."""

    @abstractmethod
    def floor(self, least: int, most: int, spare: int) -> tuple[float, Ints | None]:
        """A quick bound for that many clusters and outliers, and any rows that force it alone."""

    @abstractmethod
    def next_above(self, limit: float, refuted: Refuted) -> float:
        """The least that the quantity can be, given a refutation of `limit`."""

    @abstractmethod
    def between(self, low: float, high: float) -> float:
        """A limit about halfway, from `low` up to but not including `high`."""

    def within_reach(self, low: float, high: float) -> float:
        """A limit for a heuristic to try, when it has met `high` and cannot meet `low`."""
        return self.between(low, high)

    def given(self, out: Ints) -> "Measure | None":
        """The measure once these rows are the outliers, if it is quick to minimise then."""
        return None

    def steps(self, rows: Ints) -> Floats | None:
        """The limits at which the rules on `rows` alone change, if such rules are a relaxation."""
        return None
