"""Read a file that lists pairs of points, with a number for each: scores, or a graph's edges."""

from collections.abc import Sequence
from typing import NamedTuple, Unpack

import numpy as np

from satclust.errors import InputError, first_cell, first_true
from satclust.files.ids import locate, unknown_id
from satclust.files.key_columns import find_columns, has_header, require_whole_keys, source_columns
from satclust.files.likes import is_square, read_square_scores
from satclust.files.numbers import read_floats
from satclust.files.pair_list import read_ends
from satclust.files.table import Format, StrPath, Table, listing, read_table


class Listed(NamedTuple):
    """Pairs from a file.

    Attributes
    ----------
    pairs, numbers
        The two positions in `ids` of each pair, and its number, which is 1 if the file has none.
    heading
        That of the numbers.
    keys
        The two columns of ids, and before those any two of sources. A square table has none.
    """

    table: Table
    ids: list[str]
    pairs: np.ndarray
    numbers: np.ndarray
    heading: str
    keys: list[tuple[int, int]]


def read_listed(
    path: StrPath,
    ids: Sequence[str] | None = None,
    *,
    columns: Sequence[str] = (),
    header: bool | None = None,
    decimal: str | None = None,
    **format: Unpack[Format],
) -> Listed:
    """Read two columns of names, and perhaps one of numbers; or a square table of numbers.

    Parameters
    ----------
    ids
        The points that the names must be among. By default, those that the file names.
    columns
        Those two or three columns, if the file has others.
    header
        Whether the first row holds headings. By default, the cells must show it.
    """
    table = read_table(path, spaced_words=True, arrow=True, **format)
    if not columns and header is not False and is_square(table):
        return Listed(table, *read_square_scores(table, ids, decimal), "", [])
    headed = any(table.header) or any(
        name.casefold() in map(str.casefold, table.cells[0].tolist())
        for name in columns
        if not name.isdecimal()
    )
    if header or (header is None and (headed or has_header(table, ids))):
        table = table.with_header()
    if not len(table):
        raise InputError(f"{path} has a header but no pairs.")
    used = [table.column(name, "--columns") for name in columns] or find_columns(table, ids)
    if len(used) not in (2, 3):
        raise InputError("--columns takes three: two that name points, and then their number.")
    if any(table.header):
        _refuse_second_header(table, used)
    sourced = source_columns(table, used[:2])
    if not (sourced or columns) and ids is None:
        require_whole_keys(table, used[:2])
    aside = [name for at, name in enumerate(table.names) if at not in (*used, *sourced)]
    if aside and not columns:
        table = table.with_note(f"left aside the columns {listing(list(map(repr, aside)))}.")
    names, pairs = read_ends(table, used)
    if sourced:
        keys, keyed = _with_sources(table, sourced, names, pairs)
        renamed = _splinks_numbers(ids)
        joined = [joined_key(renamed.get(source, source), name) for source, name in keys]
        if meant := [
            f"{x} for {renamed[x]!r}" for x in sorted({x for x, _ in keys} & renamed.keys())
        ]:
            table = table.with_note(f"took {listing(meant)}, by the order of the records.")
        if len(keys) > len(names) or (ids is not None and locate(joined[:1], ids)[0] >= 0):
            names, pairs = joined, keyed
    if ids is not None:
        found = locate(names, ids)[pairs]
        if (cell := first_cell(found < 0)) is not None:
            row, end = cell
            raise table.error(row, used[end], unknown_id(names[pairs[row, end]], ids))
        names, pairs = list(ids), found
    numbers = read_floats(table, used[2:], decimal)[:, 0] if used[2:] else np.ones(len(table))
    if (at := first_true(~np.isfinite(numbers))) is not None:
        raise table.error(at, used[2], f"the cell is {table.cells[at, used[2]]!r}. Enter a number.")
    heading = table.header[used[2]] if used[2:] else ""
    sides = [(each[0], each[1]) for each in (sourced, used) if each]
    return Listed(table, names, pairs, numbers, heading, sides)


def _refuse_second_header(table: Table, used: list[int]) -> None:
    if table.header[used[0]] in table.strings(used[0]):
        repeats = [table.cells[:, at] == table.header[at] for at in used]
        if (row := first_true(np.logical_and.reduce(repeats))) is not None:
            raise table.error(row, used[0], "this row repeats the header. Delete it.")


def _splinks_numbers(ids: Sequence[str] | None) -> dict[str, str]:
    """splink numbers the tables that it is given no names for. They are the sources, in order."""
    sources = dict.fromkeys(name.partition(":")[0] for name in ids or () if ":" in name)
    numbered = {f"__splink__input_table_{at}": each for at, each in enumerate(sources)}
    return {} if numbered.keys() & sources else numbered


def joined_key(source: str, name: str) -> str:
    """One name for a record, such as crm:17. Different keys never get the same."""
    return source.replace("\\", "\\\\").replace(":", "\\:") + f":{name}"


def _with_sources(
    table: Table, columns: list[int], names: list[str], pairs: np.ndarray
) -> tuple[list[tuple[str, str]], np.ndarray]:
    """The different pairs of a source and an id, and each row's two positions among those."""
    sources, of_ends = read_ends(table, columns)
    keys, positions = np.unique(of_ends * len(names) + pairs, return_inverse=True)
    found = zip(*(each.tolist() for each in np.divmod(keys, len(names))), strict=True)
    return [(sources[a], names[b]) for a, b in found], positions.reshape(-1, 2)
