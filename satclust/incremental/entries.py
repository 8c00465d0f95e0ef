"""The weights and values that come with new or changed points, and whose they are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from satclust.constraints.base import Constraint, within
from satclust.constraints.sizes import PerRow
from satclust.constraints.soft import Soft
from satclust.data.inputs import as_list
from satclust.data.labelled import Names, in_order_of
from satclust.errors import InputError
from satclust.native import Ints

Measure = tuple[Any, ...]  # an entry for each row, which several constraints may share


@dataclass(frozen=True)
class Entries:
    """For each measure in a model, the entries of some points, or None if none were given."""

    needy: list[PerRow]
    found: dict[Measure | None, Any]
    #: The one list of weights, if that is all that was given.
    only: Any

    @classmethod
    def of(
        cls, constraints: Sequence[Constraint], weights: Any, values: Any, names: Names
    ) -> "Entries":
        """`names` are the ids of the points that the entries are for, if the model has ids."""
        weights, values = _in_order(weights, names), _in_order(values, names)
        inner = (each for constraint in constraints for each in within(constraint))
        needy = [each for each in inner if isinstance(each, PerRow) and each.entries is not None]
        sizes = [each for each in needy if each.per_row == "weights"]
        others = [each for each in needy if each.per_row in ("values", "points")]
        found = _by_measure(sizes, weights, "weights") | _by_measure(others, values, "values")
        return cls(sizes + others, found, weights if np.ndim(weights) == 1 else None)

    def for_extending(self) -> Any:
        """What `Constraint.extended` takes."""
        if all(each.per_row == "weights" for each in self.needy) and (
            self.only is not None or not self.needy
        ):
            return self.only
        return {each: self.found.get(each.entries) for each in self.needy}

    def of_weights(self, old: Measure) -> Any:
        """Those of an objective's weights: of the equal measure, or else the only ones given."""
        return self.found.get(
            old, None if any(e.per_row == "weights" for e in self.needy) else self.only
        )

    def changing(self, rows: Ints) -> Callable[[Constraint], Constraint]:
        """What writes the entries over those of some rows."""

        def change(constraint: Constraint) -> Constraint:
            if isinstance(constraint, PerRow) and constraint.entries is not None:
                new = self.found.get(constraint.entries)
                return constraint.with_entries(overwritten(constraint.entries, rows, new))
            return constraint.mapped(change)

        return change


def _in_order(given: Any, names: Names) -> Any:
    """Each Series among what was given, matched to the names."""
    if isinstance(given, Mapping):
        return {key: in_order_of(names, each) for key, each in given.items()}
    if isinstance(given, list | tuple):
        return [in_order_of(names, each) for each in given]
    return in_order_of(names, given)


def overwritten(old: Measure, rows: Ints, new: Any) -> Measure:
    """A measure with `new` entries, unless that is None, in some rows."""
    if new is None:
        return old
    if len(new) != len(rows):
        raise InputError(f"there are {len(new)} weights or values for {len(rows)} points")
    changes = dict(zip(rows.tolist(), as_list(np.asarray(new, object)), strict=True))
    return tuple(changes.get(row, entry) for row, entry in enumerate(old))


def _by_measure(needy: list[PerRow], given: Any, what: str) -> dict[Measure | None, Any]:
    measures = list(dict.fromkeys(each.entries for each in needy))
    if isinstance(given, Mapping):
        keys: Any = (key.constraint if isinstance(key, Soft) else key for key in given)
        return {key.entries: value for key, value in zip(keys, given.values(), strict=True)}
    if given is None or (np.ndim(given) == 1 and len(measures) < 2):
        return dict.fromkeys(measures, given)
    if np.ndim(np.array(given, object)) == 2 and len(given) == len(measures):
        return dict(zip(measures, given, strict=True))
    raise InputError(
        f"the constraints have {what} in {len(measures)} measures, so give a list of {what} "
        "for each, or a mapping from each constraint to its own"
    )
