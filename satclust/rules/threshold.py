"""Values for which each limit is a rule of its own kind. Exact objectives bisect on the limit."""

import numpy as np

from satclust.expressions.affine import Affine
from satclust.expressions.node import Algebra, Evaluated, Node
from satclust.native import Floats, Ints
from satclust.rules.base import Refuted, Rules


class Threshold(Evaluated):
    """A single value to minimise, for which "at most this much" can be put as rules."""

    anonymous = True
    #: The same value in terms of measures, if they can say it.
    expression: Node | None = None
    #: Whether it has what bisection needs: `floor`, `next_above` and `between`.
    bisected = True
    #: The one cluster that it measures, if any.
    cluster: int | None = None
    #: The limit that a constraint on it would need in order to allow anything.
    loosest = np.inf

    def build(self, algebra: Algebra) -> Affine:
        assert self.expression is not None
        return algebra.term(self.expression)

    def at_most(self, limit: float) -> Rules:
        """Rules that hold when the quantity is at most `limit`."""
        raise NotImplementedError

    def below(self, value: float) -> Rules | None:
        """Rules that hold when the quantity is less than `value`; None if it cannot be."""
        raise NotImplementedError

    def floor(self, least: int, most: int, spare: int) -> tuple[float, Ints | None]:
        """A quick bound for that many clusters and outliers, and any rows that force it alone."""
        raise NotImplementedError

    def next_above(self, limit: float, refuted: Refuted) -> float:
        """The least that the quantity can be, given a refutation of `limit`."""
        raise NotImplementedError

    def between(self, low: float, high: float) -> float:
        """A limit about halfway, from `low` up to but not including `high`."""
        raise NotImplementedError

    def within_reach(self, low: float, high: float) -> float:
        """A limit for a heuristic to try, when it has met `high` and cannot meet `low`."""
        return self.between(low, high)

    def given(self, out: Ints) -> "Threshold | None":
        """The measure once these rows are the outliers, if it is quick to minimise then."""
        return None

    def steps(self, rows: Ints) -> Floats | None:
        """The limits at which the rules on `rows` alone change, if such rules are a relaxation."""
        return None
