"""Read ids, and find the points that cells name."""

from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from satclust.files.table import Table


def read_ids(table: Table, column: int) -> list[str]:
    """Read a column in which every row has a name of its own."""
    ids = table.texts(column)
    if "".join(ids).isascii() and table.is_distinct(column):
        return ids
    rows: dict[str, int] = {}
    for row, name in enumerate(ids):
        if not name:
            raise table.error(row, column, "the id is empty. Give every row an id.")
        if (first := rows.setdefault(normalize("NFC", name), row)) != row:
            raise table.error(
                row,
                column,
                f"the id {name!r} is also in row {table.lines[first]}. "
                "Give every row an id of its own.",
            )
    return ids


def locate(names: Sequence[str], ids: Sequence[str]) -> np.ndarray:
    """Return the position of each name among the ids, or -1. Accents match however encoded."""
    positions = {normalize("NFC", name): position for position, name in enumerate(ids)}
    found = (positions.get(normalize("NFC", name), -1) for name in names)
    return np.fromiter(found, np.int64, len(names))


def signature(name: str) -> str:
    """What is left of an id whatever a spreadsheet has done to its case and its leading zeros."""
    return name.casefold().lstrip("0")


def unknown_id(name: str, ids: Sequence[str]) -> str:
    """Say that no point has this id, and suggest one that a spreadsheet may have turned into it."""
    if not name:
        return "the cell is empty. Name a point."
    for similar in (other for other in ids if signature(other) == signature(name)):
        return f"no point has the id {name!r}. Did you mean {similar!r}?"
    return f"no point has the id {name!r}. Use ids from the data, such as {ids[0]!r}."
