"""Turn a text file or a workbook into rows of text."""

import csv
import gzip
import io
import itertools
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from satclust.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # In order of preference.
DELIMITERS = ["\t", ";", ",", "|", " "]
DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
SAMPLE_LINES = 30
SAMPLE_LINE_LENGTH = 1000

Row = tuple[int, list[str]]
"""The number of a row in its file, counted from 1, and its cells."""


@dataclass(frozen=True)
class Source:
    """The rows of a file. A workbook has no `delimiter`."""

    rows: Iterable[Row]
    delimiter: str | None
    notes: tuple[str, ...] = ()


def read_rows(path: Path, delimiter: str | None, encoding: str | None, sheet: str | None) -> Source:
    """Open a workbook or delimited text, as the extension says."""
    if path.suffix.lower() in WORKBOOKS:
        return _read_workbook(path, sheet)
    if ".arff" in (suffix.lower() for suffix in path.suffixes):
        raise InputError(
            f"{path} is in Weka's ARFF format, which satclust does not read. "
            "Save it as CSV, or keep only the rows below @data."
        )
    text = open_text(path, encoding)
    start = list(itertools.islice(text, SAMPLE_LINES))
    if "\0" in "".join(start):
        raise _not_text(path)
    if start and start[0].lower().startswith("sep="):  # Excel's way to declare a delimiter.
        delimiter, start[0] = delimiter or start[0][4:5], ""
    delimiter = DELIMITER_NAMES.get(delimiter, delimiter) if delimiter else _delimiter(start)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise InputError(f"--delimiter takes one character, tab or space, not {delimiter!r}.")
    return Source(_split(path, itertools.chain(start, text), delimiter), delimiter)


def open_text(path: Path, encoding: str | None) -> io.TextIOWrapper:
    """Open a text file, which may be gzipped, without its byte-order mark."""
    from charset_normalizer import from_bytes

    data = _read_bytes(path)
    if encoding is None:
        # No threshold: a short file's accents are not to be mistaken for noise.
        matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=float("inf"))
        encoding = min((match.encoding for match in matches), key=ENCODINGS.index, default="utf_8")
    try:
        data = data.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise InputError(f"--encoding {encoding} is unknown. Try utf-8 or cp1252.") from None
    except UnicodeError:
        raise _not_text(path) from None
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _read_bytes(path: Path) -> bytes:
    try:
        data = path.read_bytes()
        return gzip.decompress(data) if path.suffix.lower() == ".gz" else data
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}.") from None


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{path} cannot be read as text. Name its encoding with --encoding, "
        "or save it as UTF-8 CSV or as .xlsx."
    )


def _delimiter(lines: list[str]) -> str:
    # Padding, comments and the far end of a wide matrix only mislead or slow the detector.
    rows = (line[:SAMPLE_LINE_LENGTH] for line in lines if not line.startswith("#"))
    sample = "\n".join(" ".join(filter(None, row.strip("\r\n").split(" "))) for row in rows)
    for mark in DELIMITERS[:-1]:
        sample = sample.replace(f" {mark}", mark).replace(f"{mark} ", mark)
    # A space in a heading does not make two columns of one.
    spaced = [" " in row for row in sample.split("\n") if row]
    marks = DELIMITERS if 2 * sum(spaced) > len(spaced) else DELIMITERS[:-1]
    # The detector is slow to import, and has nothing to weigh if headings show the only mark.
    present, first = [mark for mark in marks if mark in sample], sample.strip().partition("\n")[0]
    if len(present) == 1 and re.search(rf"[^\W\d][{present[0]}][^\W\d]", first):
        return present[0]
    from clevercsv import Detector

    dialect = Detector().detect(sample.strip("\n"), delimiters=marks, method="consistency")
    return (dialect and dialect.delimiter) or ","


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
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(_read_bytes(path)))
        names = book.sheet_names
        if sheet is not None and sheet not in names:
            raise InputError(f"{path} has no sheet {sheet!r}. Give --sheet one of {names}.")
        name = sheet or names[0]
        values = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook ({error}). Save it again.") from None
    note = f"{path}: read the sheet {name!r} of {names}. Choose another with --sheet."
    rows = enumerate(([_text(value) for value in row] for row in values), start=1)
    return Source(rows, None, (note,) if sheet is None and len(names) > 1 else ())


def _text(value: object) -> str:
    """Spell a workbook's value as a spreadsheet does: 7, not 7.0."""
    if isinstance(value, bool):
        return str(value).upper()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
