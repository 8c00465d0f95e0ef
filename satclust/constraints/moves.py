"""A limit on how far labels stray from given ones."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from satclust.constraints.encoder import Encoder
from satclust.constraints.sizes import PerRow
from satclust.data.cluster_names import with_labels_numbered
from satclust.data.inputs import as_home, plain
from satclust.data.labelled import note_names
from satclust.data.points import Data
from satclust.errors import counted
from satclust.measures.indicators import memberships
from satclust.modelling.constraint import Constraint, Violation, as_written, require_amount
from satclust.native import Ints, ints
from satclust.rules.clauses import at_least


@dataclass(frozen=True, repr=False)
class MaxMoves(PerRow):
    """At most `limit` points have a label other than the given one. -1 there is free."""

    labels: Iterable[int]
    limit: int

    per_row = "labels"

    def __post_init__(self) -> None:
        require_amount("the limit of MaxMoves", self.limit)
        note_names(self, "labels")
        object.__setattr__(self, "labels", as_home(self.labels, "MaxMoves"))
        object.__setattr__(self, "limit", plain(self.limit))

    def __repr__(self) -> str:
        return as_written(self, positional=2)

    def matched(self, data: Data) -> Constraint:
        return with_labels_numbered(super().matched(data), data.cluster_names)

    @cached_property
    def home(self) -> Ints:  # type: ignore[override]
        return ints(self.entries or ())

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        moved = np.flatnonzero((labels != self.home) & (self.home >= 0)).tolist()
        if len(moved) > self.limit:
            yield Violation(self, tuple(moved), f"{len(moved):,} have moved")

    def encode(self, enc: Encoder) -> None:
        rows = np.flatnonzero(self.home >= 0)
        atoms, staying = memberships(rows, self.home[rows]), max(len(rows) - self.limit, 0)
        enc.add_rule(at_least(staying, atoms, np.ones(len(rows), np.bool_)))

    def extended(self, data: Data, weights: Any) -> Constraint:
        return self.with_entries([*self.labels, *[-1] * (data.n - len(self.home))])

    def _removed_with_label(self, kept: Ints) -> int:
        """How many of the rows outside `kept` were given a label."""
        return int(np.count_nonzero(np.delete(self.home, kept) >= 0))

    def names_any_but(self, data: Data, kept: Ints) -> bool:
        return self._removed_with_label(kept) > 0

    def simplified(self, data: Data, kept: Ints) -> Constraint | bool:
        limit = self.limit - self._removed_with_label(kept)
        return MaxMoves(self.home[kept], limit) if limit >= 0 else False

    def looser(self, data: Data) -> Iterator[tuple[range, Callable[[int], Constraint]]]:
        yield range(int(min(self.limit, data.n)) + 1, data.n), lambda to: replace(self, limit=to)

    def describe(self, data: Data) -> str:
        return f"at most {counted(self.limit, 'point')} may change cluster"
