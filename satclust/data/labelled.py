"""Values that carry the names of their points, such as a pandas Series, are matched by those."""

import dataclasses
from collections.abc import Hashable, Sequence
from typing import Any, TypeVar

import numpy as np

from satclust.data.inputs import as_list, is_result, listing
from satclust.errors import InputError
from satclust.native import Ints, ints

T = TypeVar("T")
Names = tuple[Hashable, ...] | None


def names_of(given: Any) -> Names:
    """The index of a Series or a data frame, unless it is the default one; or a result's ids."""
    if is_result(given):
        return given.ids
    index: Any = getattr(given, "index", None)
    if not hasattr(index, "to_numpy"):
        return None
    if type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1):
        return None
    return tuple(as_list(index.to_numpy()))


def positions(names: Names, ids: Sequence[Hashable] | None) -> Ints | None:
    """Where each id stands among `names`, if those are the ids in another order.

    Text that is mostly the ids, in another order, is refused: by position it would be mixed up.
    """
    if names is None or ids is None or len(names) != len(ids) or names == tuple(ids):
        return None
    place = {name: at for at, name in enumerate(names)}
    if len(place) == len(names) and all(each in place for each in ids):
        return ints([place[each] for each in ids])
    known = [(at, each) for at, each in enumerate(ids) if isinstance(each, str) and each in place]
    if 2 * len(known) > len(ids) and any(names[at] != each for at, each in known):
        raise mismatch("a table or a Series", names, ids)
    return None


def mismatch(what: str, names: Sequence[Hashable], ids: Sequence[Hashable]) -> InputError:
    """The error for something whose names should be the model's ids, and are not."""
    own, wanted = set(names), set(ids)
    faults = {
        "has points that the model lacks": [each for each in names if each not in wanted],
        "lacks some of the model's points": [each for each in ids if each not in own],
    }
    listed = [f"{fault} ({listing(found)})" for fault, found in faults.items() if found]
    return InputError(f"{what} {', and '.join(listed) or 'and the model differ in length'}")


def in_order_of(ids: Sequence[Hashable] | None, given: Any) -> Any:
    """A Series or a data frame with its rows in the order of `ids`, if they name its rows."""
    order = positions(names_of(given), ids)
    return given if order is None else given.iloc[order]


def note_names(owner: Any, *fields: str) -> None:
    """Remember the names on some fields of a frozen dataclass, before those become plain values."""
    found = {field: names_of(getattr(owner, field)) for field in fields}
    vars(owner)["_names"] = {field: names for field, names in found.items() if names is not None}


def with_rows_matched(owner: T, data: Any) -> T:
    """The dataclass with the fields that `note_names` saw in the order of the points in `data`."""
    noted, changes = getattr(owner, "_names", {}), dict[str, Any]()
    for field, names in noted.items():
        if (order := data.positions_of(names)) is not None:
            values = getattr(owner, field)
            in_rows = isinstance(values, np.ndarray)
            changes[field] = values[order] if in_rows else [values[at] for at in order.tolist()]
    if not changes:
        return owner
    matched = dataclasses.replace(owner, **changes)  # type: ignore[type-var]
    vars(matched).update({key: value for key, value in vars(owner).items() if key == "_clusters"})
    vars(matched)["_names"] = noted | dict.fromkeys(changes, data.ids)
    return matched
