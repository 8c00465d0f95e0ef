"""The weights and values that come with new or changed points, and the parts that take them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from satclust.constraints.sizes import PerRow
from satclust.data.inputs import as_list
from satclust.data.labelled import Names, in_order_of
from satclust.errors import InputError
from satclust.modelling.arguments import Column
from satclust.modelling.constraint import Part, within
from satclust.native import Ints

Listed = tuple[Any, ...]  # an entry for each row, which several constraints may share
PerRowPart = PerRow | Column


@dataclass(frozen=True)
class Entries:
    """For each measure in a model, the entries of some points, or None if none were given."""

    per_row_parts: list[PerRowPart]
    found: dict[int, Any]  # by the identity of the part, since two columns may be equal so far
    #: The one list of weights, if that is all that was given.
    only: Any

    @classmethod
    def of(cls, parts: Sequence[Part], weights: Any, values: Any, names: Names) -> "Entries":
        """`names` are the ids of the points that the entries are for, if the model has ids."""
        weights, values = _in_order(weights, names), _in_order(values, names)
        per_row_parts = [each for part in parts for each in _per_row_parts(part)]
        sizes = [each for each in per_row_parts if each.per_row == "weights"]
        others = [each for each in per_row_parts if each.per_row in ("values", "points")]
        found = _by_measure(sizes, weights, "weights") | _by_measure(others, values, "values")
        return cls(sizes + others, found, weights if np.ndim(weights) == 1 else None)

    def for_extending(self) -> Any:
        """What `Constraint.extended` takes."""
        if all(each.per_row == "weights" for each in self.per_row_parts) and (
            self.only is not None or not self.per_row_parts
        ):
            return self.only
        return {id(each): self.found.get(id(each)) for each in self.per_row_parts} | {
            each: self.found.get(id(each)) for each in self.per_row_parts
        }

    def of_weights(self, old: Listed) -> Any:
        """New weights for an objective: those of a measure equal to `old`, or the only ones."""
        sizes = [each for each in self.per_row_parts if each.per_row == "weights"]
        equal = (self.found.get(id(each)) for each in sizes if each.entries == old)
        return next(equal, None) if sizes else self.only

    def changing(self, rows: Ints) -> Callable[[Any], Any]:
        """A function that overwrites the entries of some rows in a constraint."""

        def change(constraint: Any) -> Any:
            if isinstance(constraint, PerRowPart) and constraint.entries is not None:
                new = self.found.get(id(constraint))
                return constraint.with_entries(overwritten(constraint.entries, rows, new))
            return constraint.mapped(change)

        return change


def _per_row_parts(part: Part) -> list[PerRowPart]:
    return [
        each for each in within(part) if isinstance(each, PerRowPart) and each.entries is not None
    ]


def _in_order(given: Any, names: Names) -> Any:
    """Each Series among what was given, matched to the names."""
    if isinstance(given, Mapping):
        return {key: in_order_of(names, each) for key, each in given.items()}
    if isinstance(given, list | tuple):
        return [in_order_of(names, each) for each in given]
    return in_order_of(names, given)


def overwritten(old: Listed, rows: Ints, new: Any) -> Listed:
    """A measure with `new` entries, unless that is None, in some rows."""
    if new is None:
        return old
    if len(new) != len(rows):
        raise InputError(f"there are {len(new)} weights or values for {len(rows)} points")
    changes = dict(zip(rows.tolist(), as_list(np.asarray(new, object)), strict=True))
    return tuple(changes.get(row, entry) for row, entry in enumerate(old))


def _by_measure(per_row_parts: list[PerRowPart], given: Any, what: str) -> dict[int, Any]:
    """Parts share a measure if they have the same entries and, for columns, the same name."""

    def measure(part: PerRowPart) -> Any:
        return part.entries, part.name if isinstance(part, Column) else None

    if isinstance(given, Mapping):
        found, shared = dict[int, Any](), dict[Any, Any]()
        for key, value in given.items():
            if isinstance(key, str):
                owners = [each for each in per_row_parts if getattr(each, "name", None) == key]
            else:
                named = _per_row_parts(key)
                shared |= dict.fromkeys(map(measure, named), value)
                owners = [
                    x
                    for x in per_row_parts
                    if any(x == y and measure(x) == measure(y) for y in named)
                ]
            found |= dict.fromkeys(map(id, owners), value)
        return {id(each): shared.get(measure(each)) for each in per_row_parts} | found
    measures = list(dict.fromkeys(map(measure, per_row_parts)))
    tables = any(getattr(x.values, "ndim", 1) == 2 for x in per_row_parts if isinstance(x, Column))
    if given is None or (len(measures) < 2 and np.ndim(np.array(given, object)) == 1 + tables):
        return dict.fromkeys(map(id, per_row_parts), given)
    if np.ndim(np.array(given, object)) == 2 and len(given) == len(measures) and not tables:
        return {id(each): list(given)[measures.index(measure(each))] for each in per_row_parts}
    raise InputError(
        f"the constraints have {what} in {len(measures)} measures, so give a list of {what} "
        "for each, or a mapping from each constraint, measure or name to its own"
    )
