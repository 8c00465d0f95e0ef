"""Parquet files and long delimited files, read by Apache Arrow and kept in its columns.

Turning a million numbers into text takes far longer than reading them, so a cell becomes text only
when it is asked for.
"""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from satclust.errors import InputError
from satclust.files.cells import TEXT, spell

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


class ArrowCells:
    """Columns of any types, which are indexed like a two-dimensional array of their text."""

    def __init__(self, columns: Sequence[Any], n_rows: int) -> None:
        self.columns, self.shape = list(columns), (n_rows, len(columns))
        self._texts, self._distinct = dict[int, Any](), dict[int, bool]()

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        """Some rows stay in Arrow. Any other selection is text."""
        if isinstance(key, tuple):
            rows, columns = key
            if isinstance(columns, int | np.integer):
                own = ArrowCells([self.columns[columns]], len(self))
                return np.asarray(own[rows])[..., 0][()]
            return np.asarray(self[rows])[..., columns]
        if isinstance(key, int | np.integer):
            return np.asarray(self[np.array([range(len(self))[key]])])[0]
        if isinstance(key, slice):
            return ArrowCells([each[key] for each in self.columns], len(range(len(self))[key]))
        return ArrowCells([each.take(key) for each in self.columns], len(key))

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        columns = [self.strings(at) for at in range(self.shape[1])]
        return np.array(columns, TEXT).reshape(self.shape[::-1]).T

    def tolist(self) -> list[list[str]]:
        return np.asarray(self).tolist()

    def text(self, column: int) -> Any:
        """A column as Arrow strings, with an empty one for a null."""
        if column not in self._texts:
            self._texts[column] = self._as_text(column)
        return self._texts[column]

    def _as_text(self, column: int) -> Any:
        values = self.columns[column]
        if _is_text(values):
            return pc.utf8_trim_whitespace(values).fill_null("")
        if pa.types.is_floating(values.type):
            values = pc.if_else(pc.is_nan(values), None, values)
        if _is_number(values) or pa.types.is_date(values.type):
            return values.cast(pa.string()).fill_null("")
        return pa.array(map(spell, values.to_pylist()), pa.string())

    def strings(self, column: int) -> list[str]:
        return self.text(column).to_pylist()

    def containing(self, column: int, character: str) -> np.ndarray:
        if _is_number(self.columns[column]):  # its decimal mark says nothing about the text cells
            return np.zeros(len(self), np.bool_)
        return np.asarray(pc.match_substring(self.text(column), character))

    def is_distinct(self, column: int) -> bool:
        """Whether the cells all differ, and none is empty."""
        if column not in self._distinct:
            text = self.text(column)
            full = not pc.any(pc.equal(text, "")).as_py()
            self._distinct[column] = full and len(pc.unique(text)) == len(text)
        return self._distinct[column]

    def floats(self, column: int, mark: str) -> np.ndarray | None:
        """The numbers, with NaN for an empty cell; or None unless all are spelled plainly."""
        values = self.columns[column]
        if _is_number(values) and values.type != pa.float32():
            return np.asarray(values.cast(pa.float64(), safe=False))
        text = self.text(column)
        if mark == "," and not _is_number(values):
            if self.containing(column, ".").any():
                return None
            text = pc.replace_substring(text, ",", ".")
        numbers = _cast(text, pa.float64())
        return (
            None if numbers is None or pc.any(pc.is_nan(numbers)).as_py() else np.asarray(numbers)
        )

    def to_bytes(self) -> bytes:
        from pyarrow import parquet

        file = io.BytesIO()
        parquet.write_table(pa.table(self.columns, list(map(str, range(self.shape[1])))), file)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "ArrowCells":
        from pyarrow import parquet

        table = parquet.ParquetFile(io.BytesIO(data)).read()
        return cls(table.columns, len(table))

    def end_to_end(self, pairs: Sequence[tuple[int, int]]) -> "ArrowCells":
        """A column for each of some pairs of columns, with the second below the first."""
        columns = []
        for a, b in pairs:
            alike = self.columns[a].type == self.columns[b].type
            sides = [
                self.columns[at] if alike else self.text(at).cast(pa.string()) for at in (a, b)
            ]
            columns.append(pa.concat_tables([pa.table([x], ["key"]) for x in sides])["key"])
        return ArrowCells(columns, 2 * len(self))

    def stored(self, column: int) -> list[Any] | None:
        """A column's values, unless it is of text."""
        values = self.columns[column]
        if values.type == pa.float32():  # with its short decimals
            values = values.cast(pa.string()).cast(pa.float64())
        return None if _is_text(values) else values.to_pylist()


def _is_text(values: Any) -> bool:
    return pa.types.is_string(values.type) or pa.types.is_large_string(values.type)


def _is_number(values: Any) -> bool:
    return pa.types.is_integer(values.type) or pa.types.is_floating(values.type)


def _cast(text: Any, kind: Any) -> Any:
    """Text as numbers, with a null for an empty cell; or None if some cell is no such number."""
    try:
        return pc.if_else(pc.equal(text, ""), None, text).cast(kind)
    except pa.ArrowInvalid:
        return None


def inferred(text: Any) -> Any:
    """A column of text as numbers if they lose nothing, as 007, 1.10 and long ids would."""
    filled = pc.if_else(pc.equal(text, ""), None, text)

    def some(pattern: str) -> bool:
        return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())

    if some(r"^(\+|-?0\d|[^-\d])") or filled.null_count == len(filled):
        return filled
    if not some(r"[^-\d]"):
        numbers = _cast(text, pa.int64())
    else:
        decimals = pc.binary_length(pc.replace_substring_regex(filled, r"^[^.]*", ""))
        padded = some(r"\.\d+0$") and pc.count_distinct(decimals).as_py() > 1  # unlike prices
        lossy = padded or some(r"^-?\d{16}") or not some(r"\.")
        numbers = None if lossy else _cast(text, pa.float64())
    return filled if numbers is None else numbers


def read_parquet(path: Path) -> tuple[list[str], ArrowCells]:
    """The headings and the cells. The index of a data frame comes first, but for row numbers."""
    from pyarrow import parquet

    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        table = parquet.ParquetFile(path).read()
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path} is not a readable Parquet file ({error}).") from None
    named = list(zip(table.column_names, table.columns, strict=True))
    named.sort(key=lambda each: each[0] not in index)
    for span in (each for each in index if isinstance(each, dict)):  # pandas stores no range
        values = pa.array(np.arange(span["start"], span["stop"], span["step"]))
        if len(values) == len(table):
            named.insert(0, (str(span["name"] or "__index_level_0__"), values))
    headings, columns = [], []
    for name, values in named:
        unnamed = _UNNAMED_INDEX.fullmatch(name)
        if not (unnamed and _is_number(values) and np.array_equal(values, np.arange(len(table)))):
            headings.append("index" if unnamed else name.strip())
            columns.append(values)
    if not (columns and len(table)):
        raise InputError(f"{path} is empty.")
    return headings, ArrowCells(columns, len(table))


def read_delimited(
    data: bytes, delimiter: str, first_line: int, width: int
) -> tuple[ArrowCells, np.ndarray] | None:
    """The rows that are not empty from a line on, and their line numbers.

    It is None unless every row has `width` cells and all quotation marks are in order, so that the
    ordinary reader can name the fault.
    """
    from pyarrow import csv

    if b'"' in data and (f'{delimiter} "'.encode() in data or b'\n "' in data):
        return None
    names = list(map(str, range(width)))
    try:
        table = csv.read_csv(
            io.BytesIO(data),
            csv.ReadOptions(skip_rows=first_line - 1, column_names=names),
            csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    n_lines = data.count(b"\n") + (not data.endswith(b"\n")) - (first_line - 1)
    spans = np.ones(len(table), np.int64)
    if n_lines != len(table):
        spans += sum(np.asarray(pc.count_substring(each, "\n")) for each in table.columns)
    if spans.sum() != n_lines or data.count(b'"') % 2:
        return None
    cells = ArrowCells(list(map(pc.utf8_trim_whitespace, table.columns)), len(table))
    filled = np.logical_or.reduce([np.asarray(pc.binary_length(x)) > 0 for x in cells.columns])
    lines = first_line + np.cumsum(spans) - spans
    return (cells, lines) if filled.all() else (cells[np.flatnonzero(filled)], lines[filled])


def filled_columns(cells: ArrowCells) -> tuple[ArrowCells, np.ndarray]:
    """Columns of text without those that are empty, and which are kept."""
    filled = np.array([bool(pc.max(pc.binary_length(x)).as_py()) for x in cells.columns])
    return ArrowCells([cells.columns[at] for at in np.flatnonzero(filled)], len(cells)), filled
