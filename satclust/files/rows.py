"""Turn delimited text, a workbook, Parquet or an ARFF file into rows of text."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from satclust.errors import InputError
from satclust.files.cells import spell, stored_form
from satclust.files.text import read_text

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
DETECTED_LENGTH = 5_000  # characters that CleverCSV is shown
# Spaces separate columns only beside numbers, so that a column of full names is one column.
SPACED_NUMBER = re.compile(r"(?m)(^| )[-+.]*\d[\d.,eE+-]*( +\S)|\S +[-+.]*\d[\d.,eE+-]*\r?$")
ARFF_TYPE = re.compile(r"""^(\s*@attribute\s+('.*?'|".*?"|\S+)\s+)(?!relational)\w.*""", re.I)

Row = tuple[int, list[str]]
"""The number of a row in its file, counted from 1, and its cells."""
Typed = Mapping[tuple[int, str], tuple[float, str]]
"""For a column's number and a cell's text, the value and the format that it had in a workbook."""


@dataclass(frozen=True)
class Source:
    """The rows of a file and, if it is delimited, its `data` as UTF-8. See `Table` for the rest."""

    rows: Iterable[Row]
    delimiter: str | None
    notes: tuple[str, ...] = ()
    code_page: str | None = None
    typed: Typed = field(default_factory=dict)
    data: bytes = b""


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOKS


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def read_rows(
    path: Path,
    spaced_words: bool,
    delimiter: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Source:
    """Open a file as its extension says. See `read_table` for the parameters."""
    if is_workbook(path):
        return _read_workbook(path, sheet)
    if is_parquet(path):
        from satclust.files.arrow import read_parquet

        headings, cells = read_parquet(path)
        return Source(enumerate([headings, *cells.tolist()]), None)
    text, code_page = read_text(path, encoding)
    note = f"{path}: read the text as {code_page}. If letters look wrong, pass --encoding."
    notes = (note,) if code_page and not encoding else ()
    # As UTF-8, since a StringIO takes four bytes for each character.
    data = text.encode()
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    if ".arff" in (suffix.lower() for suffix in path.suffixes):
        return Source(_read_arff(path, list(lines)), ",", notes, code_page)
    start = [lines.readline()]
    if start[0].lower().startswith("sep="):  # Excel's way to declare a delimiter.
        delimiter, start[0] = delimiter or start[0][4:5], ""
    delimiter = delimiter or _delimiter(path, text[:DETECTED_LENGTH], spaced_words)
    delimiter = DELIMITER_NAMES.get(delimiter, delimiter)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise InputError(f"--delimiter takes one character, tab or space, not {delimiter!r}.")
    rows = _split(path, itertools.chain(start, lines), delimiter)
    return Source(rows, delimiter, notes, code_page, data=data)


def _delimiter(path: Path, text: str, spaced_words: bool) -> str:
    from clevercsv import Detector

    marks = "\t;,| " if spaced_words or SPACED_NUMBER.search(text) else "\t;,|"
    dialect = Detector().detect(text, delimiters=marks, method="consistency")
    if dialect is None:
        raise InputError(f"{path} can be split into columns in several ways. Pass --delimiter.")
    return dialect.delimiter or ","  # It is empty for a single column.


def _split(path: Path, lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    # The extra line comes out as an empty row, unless an open quotation has swallowed it.
    reader = csv.reader(itertools.chain(lines, ["\n"]), delimiter=delimiter, skipinitialspace=True)
    number, next_number, cells = 1, 1, []
    try:
        for cells in reader:
            number, next_number = next_number, reader.line_num + 1
            yield number, cells
    except csv.Error:  # The cell has outgrown the reader's limit.
        raise _unclosed(path, next_number) from None
    if cells:
        raise _unclosed(path, number)


def _unclosed(path: Path, number: int) -> InputError:
    return InputError(f'{path}, row {number}: a quotation mark (") is not closed. Close it.')


def _read_workbook(path: Path, sheet: str | None) -> Source:
    from satclust.files.workbook import read_sheet

    values, notes = read_sheet(path, sheet)
    typed = {
        (position, spell(value).strip()): form
        for row in values
        for position, value in enumerate(row, start=1)
        if (form := stored_form(value))
    }
    rows = enumerate(([spell(value) for value in row] for row in values), start=1)
    return Source(rows, None, notes, typed=typed)


def _read_arff(path: Path, lines: list[str]) -> Iterator[Row]:
    """Give the names of the attributes as a header, and a missing value as an empty cell."""
    import arff

    # Declared as strings, cells stay as written. The library refuses dates and cuts an integer
    # attribute's decimals, both of which Weka reads.
    try:
        content = arff.load(ARFF_TYPE.sub(r"\1string", line.strip()) for line in lines)
    except (arff.ArffException, ValueError) as error:
        raise InputError(f"{path} is not valid ARFF. {error}") from None
    numbers = [n for n, line in enumerate(lines, start=1) if line.strip()[:1] not in ("", "%")]
    rows = [[name for name, _ in content["attributes"]], *content["data"]]
    for number, row in zip(numbers[-len(rows) :], rows, strict=True):
        yield number, [cell or "" for cell in row]
