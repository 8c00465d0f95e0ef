"""How hard to try. Effort is counted in steps, not seconds, so that results are repeatable."""

from collections.abc import Iterator
from dataclasses import dataclass


class GaveUp(Exception):
    """A search spent the effort that it was allowed. This proves nothing."""


@dataclass(frozen=True)
class Effort:
    """Budgets for one question, all in proportion to `level`; level 1 is some milliseconds.

    Attributes
    ----------
    proofs
        False to look for labels only, with no clique search and no SAT on plain colouring.
    """

    level: float = 1
    proofs: bool = True

    @property
    def steps(self) -> int:
        """For a local search or a clique search."""
        return int(5e6 * self.level)

    @property
    def conflicts(self) -> int:
        """For a call of the SAT solver."""
        return int(2_000 * self.level)

    def afford(self, clauses: float) -> None:
        """Give up on a formula that would take longer to load than this effort is worth."""
        if clauses > 200_000 * self.level:
            raise GaveUp


def rising_levels(first: float = 1) -> Iterator[float]:
    """Levels without end, each three times the last up to one that lasts for hours."""
    while True:
        yield first
        first = min(3 * first, 1e6)
