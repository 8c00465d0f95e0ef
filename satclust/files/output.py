"""Write the user's table with a ``cluster`` column."""

import gzip
import itertools
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from satclust.errors import InputError
from satclust.files.atomic import replacing
from satclust.files.cells import spell
from satclust.files.formulas import defuse
from satclust.files.map_output import check_map, write_map
from satclust.files.maps import is_map, parts
from satclust.files.rows import WORKBOOKS, is_parquet, is_workbook
from satclust.files.sheets import CELL_LENGTH, SHEET_COLUMNS, SHEET_ROWS, Sheet, write_workbook
from satclust.files.table import StrPath, Table

FIRST_SHEET = "table"
_CHUNK_ROWS = 50_000
Added = Mapping[str, np.ndarray]
"""More columns, by heading: numbers, or else text with None for an empty cell."""


def check_output(path: StrPath, inputs: Iterable[StrPath]) -> None:
    """Refuse an output that is one of the inputs, under any name, or that cannot be created.

    Call this before long work, so that its result is not lost.
    """
    path = Path(path)
    for written, source in itertools.product(
        parts(path), [part for each in inputs for part in parts(Path(each))]
    ):
        if os.path.exists(written) and os.path.exists(source) and written.samefile(source):
            raise InputError(f"Writing {path} would replace the input {source}. Use another name.")
    if os.path.isdir(path):
        raise InputError(f"{path} is a folder. Name a file to write.")
    if not os.path.isdir(path.parent):
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Create it.")
    if path.suffix.lower() in set(WORKBOOKS) - {".xlsx"}:
        raise InputError(f"Cannot write {path.suffix} files. End the name in .xlsx or .csv.")


def write_table(
    table: Table,
    labels: np.ndarray,
    path: StrPath,
    inputs: Iterable[StrPath],
    centres: np.ndarray | None = None,
    sheets: Mapping[str, Sheet] | None = None,
) -> None:
    """Write the table's rows, in order, with `labels` as a last column named ``cluster``.

    They are numbers, or an array of names with None for an outlier, whose cell is then empty.
    A column already named ``cluster`` is kept as ``cluster_previous``.

    Parameters
    ----------
    inputs
        Files that must not be replaced. The table's own file never is.
    centres
        Rows to mark with a 1, in a column ``cluster_centre`` before the last.
    sheets
        More sheets, if it is a workbook.
    """
    check_output(path, [table.path, *inputs])
    if len(labels) != len(table):
        raise InputError(f"There are {len(labels)} labels for the {len(table)} rows of a table.")
    added = {"cluster": np.asarray(labels)}
    if centres is not None:
        added = {"cluster_centre": np.bincount(centres, minlength=len(table))} | added
    write_beside(table, added, Path(path), sheets)


def write_beside(
    table: Table, added: Added, path: Path, sheets: Mapping[str, Sheet] | None = None
) -> None:
    """Write a table and more columns, in the format that `path` names, completely or not at all."""
    if is_map(path) and table.shapes is None:
        raise InputError(
            f"Cannot write {path}: there are no shapes. End the name in .csv or .xlsx."
        )
    try:
        if is_map(path):
            return write_map(table.layer, _field_names(table, added), added, path)
        with replacing(path) as temporary:
            if is_workbook(path):
                check_fits_sheet(table)
                write_workbook(temporary, {FIRST_SHEET: as_sheet(table, added), **(sheets or {})})
            elif is_parquet(path):
                _write_parquet(table, added, temporary)
            else:
                _write_text(table, added, temporary)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def check_fits_sheet(table: Table) -> None:
    """Refuse a table that is too long or too wide for a workbook, or has too long a cell."""
    if len(table) < SHEET_ROWS and len(table.header) + 2 <= SHEET_COLUMNS:
        columns = map(table.strings, range(len(table.header)))
        if all(max(map(len, cells), default=0) <= CELL_LENGTH for cells in columns):
            return
    raise InputError(f"{table.path} does not fit in a worksheet. Write a .csv file.")


def check_map_output(table: Table, path: Path) -> list[str]:
    """Refuse a format that cannot hold a map's fields. Returns notes on what it would alter."""
    return check_map(table.layer, _field_names(table, ["cluster", "cluster_centre"]), path)


def _field_names(table: Table, added: Collection[str]) -> list[str]:
    return _headings(table, added)[: len(table.header)]


def _headings(table: Table, added: Collection[str]) -> list[str]:
    headings = list(table.header) if any(table.header) else [f"column_{n}" for n in table.positions]
    taken = {heading.casefold() for heading in headings}
    for at, name in enumerate(map(str.casefold, headings)):
        if name in added:
            suffixes = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
            headings[at] = next(
                new for end in suffixes if (new := f"{name}_previous{end}") not in taken
            )
            taken.add(headings[at])
    return [*headings, *added]


def _chunks(table: Table, added: Added) -> Iterator[tuple[Table, list[np.ndarray]]]:
    """Some rows at a time, since Python's strings take several times the memory."""
    for start in range(0, len(table), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        yield table.rows(rows), [each[rows] for each in added.values()]


def as_sheet(table: Table, added: Added) -> Iterator[Sequence[Any]]:
    """The headings, and each row's values."""
    yield _headings(table, added)
    for part, more in _chunks(table, added):
        own = map(part.values, range(len(table.header)))
        yield from zip(*own, *(each.tolist() for each in more), strict=True)


def _write_text(table: Table, added: Added, path: Path) -> None:
    delimiter = table.delimiter if table.delimiter and table.delimiter != " " else ","
    if path.suffix.lower() == ".tsv":
        delimiter = "\t"
    pieces = [_lines([[each] for each in defuse(_headings(table, added))], delimiter)]
    for part, more in _chunks(table, added):
        columns = [
            part.strings(at) if at in table.numbers else defuse(part.strings(at))
            for at in range(len(table.header))
        ]
        for each in more:
            cells = each.tolist()
            columns.append(
                defuse(list(map(spell, cells))) if each.dtype == object else list(map(str, cells))
            )
        pieces.append(_lines(columns, delimiter))
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "wb") as file:
        # Excel needs a byte-order mark to show accents, but many programs trip over one.
        if not all(piece.isascii() for piece in pieces):
            file.write("\ufeff".encode())
        file.writelines(pieces)


def _lines(columns: list[list[str]], delimiter: str) -> bytes:
    """Rows as RFC 4180 has them. The csv module takes four times as long, cell by cell."""
    specials = delimiter, '"', "\n", "\r"

    def quoted(cell: str) -> str:
        plain = not (delimiter in cell or '"' in cell or "\n" in cell or "\r" in cell)
        return cell if plain else '"' + cell.replace('"', '""') + '"'

    for at, cells in enumerate(columns):
        joined = "".join(cells)
        if any(each in joined for each in specials):
            columns[at] = list(map(quoted, cells))
    return ("\r\n".join(map(delimiter.join, zip(*columns, strict=True))) + "\r\n").encode()


def _write_parquet(table: Table, added: Added, path: Path) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    columns = [_arrow_column(table, at) for at in range(len(table.header))]
    columns += [pa.array(each) for each in added.values()]
    headings = [each or f"column_{n}" for n, each in enumerate(_headings(table, added), 1)]
    if len(set(headings)) < len(headings):
        repeated = next(each for each in headings if headings.count(each) > 1)
        raise InputError(f"Parquet cannot hold two columns named {repeated!r}. Rename one.")
    parquet.write_table(pa.table(columns, headings), path)


def _arrow_column(table: Table, column: int) -> Any:
    """A column with the type that it had, or else with one that suits all its cells."""
    import pyarrow as pa

    from satclust.files.arrow import inferred

    if table.in_arrow and table.delimiter is None:
        return table.cells.columns[column]
    text = table.cells.text(column) if table.in_arrow else pa.array(table.strings(column))
    if any(position == table.positions[column] for position, _ in table.typed):
        values = table.values(column)
        return pa.array(values) if len(set(map(type, values)) - {type(None)}) == 1 else text
    found = inferred(text)
    if column in table.numbers and pa.types.is_string(found.type):
        numbers = pa.array(table.numbers[column], from_pandas=True)
        return numbers if numbers.null_count == found.null_count else found
    return found
