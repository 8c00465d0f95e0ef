"""A file's cells as text, with the row numbers and column names that messages cite."""

import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from statistics import median_high
from typing import Any, TypedDict, Unpack
from unicodedata import normalize

import numpy as np

from satclust.errors import InputError
from satclust.files.cells import TEXT, stored_value, survives_as_number
from satclust.files.rows import Row, Source, Typed, is_parquet, read_rows

StrPath = str | os.PathLike[str]
LONG_FILE = 1_000_000  # bytes, from which Arrow is quicker, though it has to be imported
CHUNK_ROWS = 256
SAMPLE_LINES = 30  # in which titles are looked for
NUMERAL = re.compile(r"[-+\u2212]?[.,]?\d[\d.,'\u2019 \xa0\u202f]*([eE][-+]?\d+)?")
# A spreadsheet's error values: #DIV/0!, #NAME? and their translations, #N/A, and LibreOffice's.
ERROR_VALUE = re.compile(r"#[^\sa-z]+[!?]|#(N/[ABD]|NV|\u041d/\u0414|GETTING_DATA)|Err:\d{3}")


class Format(TypedDict, total=False):
    """How a file was saved. What is absent or None is worked out from the file."""

    delimiter: str | None
    encoding: str | None
    sheet: str | None


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of a file, without titles, empty rows, empty columns and padding.

    Attributes
    ----------
    path
        The file.
    cells
        The user's text, of shape (n_rows, n_columns): an array, or `ArrowCells`.
    lines
        Each row's number in the file, counted from 1.
    positions
        Each column's number in the file, counted from 1.
    header
        Each column's heading, which is empty if it has none.
    delimiter
        What separates cells: a space for runs of spaces, None for a workbook or Parquet.
    titles
        The first cell of each row skipped above the table, by the row's number.
    notes
        Sentences to show the user, about choices made in reading.
    numbers
        The values of the columns that have been read as numbers.
    code_page
        The encoding of text that was not Unicode.
    typed
        The cells of a workbook whose type their text does not show, such as dates.
    shapes, layer
        For a map, a GeoDataFrame of its geometry, and the `Layer` as it was stored.
    """

    path: Path
    cells: Any
    lines: np.ndarray
    positions: tuple[int, ...]
    header: tuple[str, ...]
    delimiter: str | None
    titles: Mapping[int, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    numbers: dict[int, np.ndarray] = field(default_factory=dict)
    code_page: str | None = None
    typed: Typed = field(default_factory=dict)
    shapes: Any = None
    layer: Any = None

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def names(self) -> list[str]:
        """Each column's heading, or else its number."""
        return [name or str(n) for name, n in zip(self.header, self.positions, strict=True)]

    def column(self, name: str, flag: str) -> int:
        """Find the column that `flag` names: by heading, by heading in any case, or by number."""
        name = name.strip()
        for candidates, wanted in (
            (self.header, name),
            (list(map(caseless, self.header)), caseless(name)),
            ([str(position) for position in self.positions], name),
        ):
            found = [column for column, candidate in enumerate(candidates) if candidate == wanted]
            if len(found) == 1:
                return found[0]
            if found:
                numbers = " or ".join(str(self.positions[column]) for column in found)
                raise InputError(
                    f"{self.path} has several columns named {name!r}. "
                    f"Give {flag} the column's number: {numbers}."
                )
        near = nearest(name, self.names)
        hint = f" Did you mean {near[0]!r}?" if near else ""
        if near and "," in near[0]:
            hint += " Put a name that has a comma in `backticks`."
        raise InputError(
            f"{self.path} has no column {name!r}.{hint} Give {flag} one of: {listing(self.names)}."
        )

    def error(self, row: int, column: int, message: str) -> InputError:
        """Make an error that points at a cell."""
        name = repr(self.header[column]) if self.header[column] else self.positions[column]
        return InputError(f"{self.path}, row {self.lines[row]}, column {name}: {message}")

    @property
    def in_arrow(self) -> bool:
        return not isinstance(self.cells, np.ndarray)

    def strings(self, column: int) -> list[str]:
        """A column's cells."""
        return self.cells.strings(column) if self.in_arrow else self.cells[:, column].tolist()

    def texts(self, column: int) -> list[str]:
        """Read a column of names, among which a spreadsheet's error value must not count as one."""
        cells = self.strings(column)
        if "#" in (joined := "".join(cells)) or "Err:" in joined:
            for cell in filter(ERROR_VALUE.fullmatch, dict.fromkeys(cells)):
                raise self._error_value(cells.index(cell), column)
        return cells

    def in_place_of(self, column: int, cells: Sequence[str]) -> "Table":
        """A table of just some other cells for a column, whose errors name that column."""
        own, stacked = slice(column, column + 1), np.array(cells, TEXT).reshape(-1, 1)
        return replace(self, cells=stacked, header=self.header[own], positions=self.positions[own])

    def containing(self, column: int, character: str) -> np.ndarray:
        """Marks the cells of a column that have some character."""
        if self.in_arrow:
            return self.cells.containing(column, character)
        return np.strings.find(self.cells[:, column], character) >= 0

    def is_distinct(self, column: int) -> bool:
        """Whether the cells of a column all differ, and none is empty."""
        if self.in_arrow:
            return self.cells.is_distinct(column)
        return len(set(self.strings(column)) - {""}) == len(self)

    def values(self, column: int) -> list[Any]:
        """A column's cells with the types that they had, or else that their text shows."""
        if self.in_arrow and self.delimiter is None:
            return self.cells.stored(column) or self.strings(column)
        cells, position = self.strings(column), self.positions[column]
        numbers = self.numbers[column].tolist() if column in self.numbers else [np.nan] * len(self)

        def value(cell: str, number: float) -> Any:
            if form := self.typed.get((position, cell)):
                return stored_value(cell, *form)
            if number == number:
                return number
            return float(cell) if survives_as_number(cell) else cell or None

        return list(map(value, cells, numbers))

    def _error_value(self, row: int, column: int) -> InputError:
        return self.error(row, column, f"{self.cells[row, column]} is an error value. Correct it.")

    def rows(self, rows: slice | np.ndarray) -> "Table":
        """Keep some of the rows."""
        numbers = {column: values[rows] for column, values in self.numbers.items()}
        return replace(self, cells=self.cells[rows], lines=self.lines[rows], numbers=numbers)

    def with_header(self) -> "Table":
        """Take the first row as the header, unless the format has given one."""
        if any(self.header):
            return self
        header = tuple(self.cells[0].tolist())
        for cell in filter(ERROR_VALUE.fullmatch, header):
            raise self._error_value(0, header.index(cell))
        return replace(self.rows(slice(1, None)), header=header)

    def with_note(self, note: str) -> "Table":
        """Record a choice that the user should hear of."""
        return replace(self, notes=(*self.notes, f"{self.path}: {note}"))


def read_table(
    path: StrPath,
    *,
    ragged: bool = False,
    spaced_words: bool = False,
    arrow: bool = False,
    **format: Unpack[Format],
) -> Table:
    """Read a file's cells. A header, if there is one, is left as the first row.

    Parameters
    ----------
    ragged
        Whether a row may be longer than the header, as in a triangle of distances.
    spaced_words
        Whether spaces may separate columns even if the file has no numbers.
    arrow
        Whether Parquet and long files may stay in `ArrowCells`. Parquet then has its header.

    Raises
    ------
    InputError
        If the file is missing, empty or unreadable, or a row is longer than the header.
    """
    path = Path(path)
    if arrow and is_parquet(path):
        from satclust.files.arrow import read_parquet

        return new_table(path, *read_parquet(path), delimiter=None)
    source = read_rows(path, spaced_words, **format)
    rows = (row for row in source.rows if "".join(row[1]).strip())
    start = list(itertools.islice(rows, SAMPLE_LINES))
    if not start:
        raise InputError(f"{path} is empty.")
    titles = _titles(start)
    start = _align_header(start[len(titles) :])
    found = _by_arrow(source, start[0]) if arrow and len(source.data) > LONG_FILE else None
    if found is not None:
        cells, lines, filled = found
    else:
        cells, lines = _stack(itertools.chain(start, rows))
        filled = (cells != "").any(axis=0)
        cells = cells if filled.all() else cells[:, filled]
    positions = tuple((np.flatnonzero(filled) + 1).tolist())
    header = ("",) * len(positions)
    table = Table(path, cells, lines, positions, header, source.delimiter, titles, source.notes)
    table = replace(table, code_page=source.code_page, typed=source.typed)
    if not ragged:
        _refuse_overflow(table, start[0][1])
    if titles:
        return table.with_note(f"skipped the rows above row {lines[0]} as a title.")
    return table


def _by_arrow(source: Source, first: Row) -> tuple[Any, np.ndarray, np.ndarray] | None:
    """The cells, their rows' numbers and which columns are filled, if the file is regular."""
    from satclust.files.arrow import filled_columns, read_delimited

    if source.delimiter is None or source.delimiter == " " or not source.delimiter.isascii():
        return None
    if (found := read_delimited(source.data, source.delimiter, first[0], len(first[1]))) is None:
        return None
    cells, filled = filled_columns(found[0])
    return cells, found[1], filled


def new_table(path: Path, header: Sequence[str], cells: Any, delimiter: str | None = ",") -> Table:
    """A table of cells that were not read from lines of text."""
    lines, positions = np.arange(1, len(cells) + 1), tuple(range(1, len(header) + 1))
    return Table(path, cells, lines, positions, tuple(header), delimiter)


def id_table(path: Path, heading: str, names: Sequence[str]) -> Table:
    """A table of one column, for points that came with no rows of their own."""
    return new_table(path, [heading], np.array(names, dtype=TEXT).reshape(-1, 1))


def caseless(text: str) -> str:
    """What is left of some text, whatever its case and however many spaces part its words."""
    return " ".join(normalize("NFC", text).casefold().split())


def nearest(word: str, known: Iterable[str], count: int = 1) -> list[str]:
    """Those that a mistyped word is most likely meant for, if any is near."""
    by_fold = {caseless(each): each for each in known}
    return [by_fold[each] for each in get_close_matches(caseless(word), by_fold, count)]


def hint_for(word: str, known: Iterable[str], otherwise: str = "", show: Any = repr) -> str:
    """A sentence that suggests what a mistyped word is meant for, or else the other one."""
    near = nearest(word, known)
    return f"Did you mean {show(near[0])}?" if near else otherwise


def listing(names: Sequence[str], limit: int = 12) -> str:
    """Join names for a message, leaving out the end of a long list."""
    return ", ".join([*names[:limit], "..."] if len(names) > limit else names)


def _titles(start: list[Row]) -> dict[int, str]:
    """Find the rows above the table: comments, and text that leaves most columns empty."""
    filled = [[i for i, cell in enumerate(cells) if cell.strip()] for _, cells in start]
    last = median_high(columns[-1] for columns in filled[len(filled) // 2 :])
    width = median_high(len(columns) for columns in filled[len(filled) // 2 :])
    titles = {}
    for (number, cells), columns in zip(start[:-1], filled, strict=False):
        first = cells[columns[0]].strip()
        sparse = columns[-1] < last and 2 * len(columns) <= width
        comment = re.match(r"#(?!\d)", first) and len(columns) != width
        if ERROR_VALUE.fullmatch(first) or not (comment or (sparse and _is_text(cells))):
            break
        titles[number] = first
    return titles


def _align_header(start: list[Row]) -> list[Row]:
    """Give an empty heading to the row names that R writes with no heading at all."""
    (number, first), *rest = start
    one_longer = all(len(cells) == len(first) + 1 and cells[-1].strip() for _, cells in rest)
    if rest and one_longer and _is_text(first) and _are_row_names(rest):
        return [(number, ["", *first]), *rest]
    return start


def _are_row_names(rows: list[Row]) -> bool:
    names = [cells[0] for _, cells in rows]
    return _is_text(names) or names == [str(n + 1) for n in range(len(rows))]


def _is_text(cells: list[str]) -> bool:
    return not any(NUMERAL.fullmatch(cell.strip()) for cell in cells)


def _stack(rows: Iterable[Row]) -> tuple[np.ndarray, np.ndarray]:
    """Pack rows into arrays a chunk at a time: Python strings take four times the memory."""
    blocks, lines = [], []
    rows = iter(rows)
    while chunk := list(itertools.islice(rows, CHUNK_ROWS)):
        width = max(len(cells) for _, cells in chunk)
        block = np.array([cells + [""] * (width - len(cells)) for _, cells in chunk], dtype=TEXT)
        blocks.append(np.strings.strip(block))
        lines.append(np.array([number for number, _ in chunk]))
    numbers = np.concatenate(lines)
    table = np.zeros((len(numbers), max(block.shape[1] for block in blocks)), dtype=TEXT)
    for start, block in zip(range(0, len(table), CHUNK_ROWS), blocks, strict=True):
        table[start : start + CHUNK_ROWS, : block.shape[1]] = block
    return table, numbers


def _refuse_overflow(table: Table, first: list[str]) -> None:
    """Refuse cells past the end of a header, since those before them have probably shifted."""
    beyond = [column for column, n in enumerate(table.positions) if n > len(first)]
    if beyond and _is_text(first) and not ERROR_VALUE.fullmatch(first[0].strip()):
        row = int(np.argmax(table.cells[:, beyond[0]] != ""))
        raise table.error(
            row,
            beyond[0],
            f"this row has more cells than row {table.lines[0]}. Put quotation marks around "
            "text that contains the delimiter, or name the delimiter with --delimiter.",
        )
