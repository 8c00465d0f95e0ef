"""Write the user's table with a ``cluster`` column."""

import csv
import gzip
import itertools
import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import numpy as np

from satclust.errors import InputError
from satclust.files.atomic import replacing
from satclust.files.formulas import defuse
from satclust.files.map_output import check_map, write_map
from satclust.files.maps import is_map, parts
from satclust.files.numbers import EXACT_FLOATS
from satclust.files.rows import WORKBOOKS
from satclust.files.table import CHUNK_ROWS, TEXT, StrPath, Table

SHEET_ROWS, SHEET_COLUMNS, CELL_LENGTH, SHEET_DIGITS = 1_048_576, 16_384, 32_767, 15
DATE_WIDTH = 19  # In a narrower column, a date and time shows as ####.
WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d*")
FRACTION = re.compile(r"-?\d+(\.\d*[1-9]|(\.\d+)?e-\d\d)")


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
) -> None:
    """Write the table's rows, in order, with `labels` as a last column named ``cluster``.

    They are numbers, or an array of names with None for an outlier, whose cell is then empty.
    The file is a workbook if `path` ends in ``.xlsx``, a map if it is named as one, and otherwise
    UTF-8 text. It appears complete or not at all. A column already
    named ``cluster`` is kept as ``cluster_previous``.

    Parameters
    ----------
    inputs
        Files that must not be replaced. The table's own file never is.
    centres
        Rows to mark with a 1, in a column ``cluster_centre`` before the last.
    """
    path = Path(path)
    check_output(path, [table.path, *inputs])
    if len(labels) != len(table):
        raise InputError(f"There are {len(labels)} labels for the {len(table)} rows of a table.")
    if is_map(path) and table.shapes is None:
        raise InputError(
            f"Cannot write {path}: there are no shapes. End the name in .csv or .xlsx."
        )
    write = _write_workbook if path.suffix.lower() == ".xlsx" else _write_text
    added = (
        {} if centres is None else {"cluster_centre": np.bincount(centres, minlength=len(table))}
    )
    added["cluster"] = np.asarray(labels)
    try:
        if is_map(path):
            return write_map(table.layer, _field_names(table, added), added, path)
        with replacing(path) as temporary:
            write(table, added, temporary)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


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


def _write_text(table: Table, added: Mapping[str, np.ndarray], path: Path) -> None:
    delimiter = table.delimiter if table.delimiter not in (None, " ") else ","
    if path.suffix.lower() == ".tsv":
        delimiter = "\t"
    headings = defuse(np.array(_headings(table, added), dtype=TEXT))
    # Excel needs a byte-order mark to show accents, but many programs trip over one.
    names = [_as_cells(each) for each in added.values() if each.dtype == object]
    columns = itertools.chain([headings], names, (column.tolist() for column in table.cells.T))
    encoding = "utf-8" if all("".join(column).isascii() for column in columns) else "utf-8-sig"
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "wt", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=delimiter or ",")
        writer.writerow(headings)
        for start in range(0, len(table), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            cells = [
                column.tolist() if index in table.numbers else defuse(column)
                for index, column in enumerate(table.cells[rows].T)
            ]
            cells += [_as_cells(each[rows]) for each in added.values()]
            writer.writerows(zip(*cells, strict=True))


def _as_cells(added: np.ndarray) -> list[str]:
    if added.dtype != object:
        return added.tolist()
    return defuse(np.array([name or "" for name in added], dtype=TEXT))


def _write_workbook(table: Table, added: Mapping[str, np.ndarray], path: Path) -> None:
    from xlsxwriter import Workbook

    longest = np.strings.str_len(table.cells).max(initial=0)
    if (
        len(table) >= SHEET_ROWS
        or len(table.header) + len(added) > SHEET_COLUMNS
        or longest > CELL_LENGTH
    ):
        raise InputError(f"{table.path} does not fit in a worksheet. Write a .csv file.")
    with path.open("wb") as file, Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet("clusters")
        styles = {code for _, code in table.typed.values()}
        formats = {code: book.add_format({"num_format": code}) for code in styles}
        for position in {position for position, _ in table.typed} & set(table.positions):
            column = table.positions.index(position)
            sheet.set_column(column, column, DATE_WIDTH)
        for column, heading in enumerate(_headings(table, added)):
            sheet.write_string(0, column, heading)
        for row, results in enumerate(np.column_stack(list(added.values())).tolist()):
            for column, cell in enumerate(table.cells[row].tolist()):
                if column in table.numbers and _fits(number := table.numbers[column][row]):
                    sheet.write_number(row + 1, column, number)
                elif typed := table.typed.get((table.positions[column], cell)):
                    sheet.write(row + 1, column, typed[0], formats[typed[1]])
                elif _survives_as_number(cell):
                    sheet.write_number(row + 1, column, float(cell))
                elif cell:
                    sheet.write_string(row + 1, column, cell)
            for column, result in enumerate(results, len(table.header)):
                write = sheet.write_string if isinstance(result, str) else sheet.write
                write(row + 1, column, result)


def _fits(number: np.number) -> bool:
    return isinstance(number, float) or abs(int(number)) <= EXACT_FLOATS


def _survives_as_number(cell: str) -> bool:
    """Whether a spreadsheet would show the same text: not so for 007, 1.10 or a long id."""
    if WHOLE_NUMBER.fullmatch(cell):
        return len(cell.lstrip("-")) <= SHEET_DIGITS
    if not FRACTION.fullmatch(cell):
        return False
    return cell in (repr(float(cell)), np.format_float_positional(float(cell)))
