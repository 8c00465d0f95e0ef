"""The report of one change."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from satclust.data.inputs import listing
from satclust.errors import counted
from satclust.modelling.constraint import Constraint
from satclust.result import Conflict

_SHOWN = 20


@dataclass(frozen=True)
class Update:
    """What one change did. It prints as a sentence.

    Attributes
    ----------
    accepted
        False if the change was refused, in which case nothing has changed.
    moved
        The points that were in another cluster before.
    before, after
        The objective's value, or None if there is no objective.
    method
        How the labels were found, or why the change was refused.
    proved
        Whether the moves are proved fewest; for "optimal" and `remove`, the value proved best.
    conflict
        Why a change is impossible.
    dropped, changed
        After `remove_points`, the constraints that went, and each that changed with its new form.
    """

    accepted: bool
    moved: list[Hashable] = field(default_factory=list)
    before: float | None = None
    after: float | None = None
    method: str = ""
    proved: bool = False
    conflict: Conflict | None = None
    dropped: list[Constraint] = field(default_factory=list)
    changed: list[tuple[Constraint, Constraint]] = field(default_factory=list)

    def __str__(self) -> str:
        if not self.accepted:
            return f"Refused. {self.conflict}" if self.conflict else f"Refused: {self.method}."
        count = len(self.moved)
        moved = f"moved {counted(count, 'point')} ({listing(self.moved)})"
        text = f"Accepted: {moved if count else 'nothing moved'}"
        text += f"; method: {self.method}{'' if self.proved else ', not proved best'}."
        if self.before is not None and self.after is not None:
            text += f" Objective {self.before:.7g} to {self.after:.7g}."
        lines = [f"Dropped {each!r}." for each in self.dropped]
        lines += [f"Changed {old!r} to {new!r}." for old, new in self.changed]
        if len(lines) > _SHOWN:
            lines[_SHOWN:] = [f"{len(lines) - _SHOWN:,} more constraints were dropped or changed."]
        return "\n".join([text, *lines])
