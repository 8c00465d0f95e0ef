"""Read rules as text: a sheet or a table with one in each row, or a text file with one a line."""

import re
from pathlib import Path
from typing import NamedTuple

from satclust.errors import InputError
from satclust.files.numbers import SPELLINGS, TO_PYTHON
from satclust.files.rows import Row, is_workbook, read_rows
from satclust.files.text import read_text

_RULE, _WEIGHT = ("rule", "rules"), ("weight", "weights")
_TITLE_ROWS = 10


class Listed(NamedTuple):
    """A rule, where it stands, and the cost of breaking it if it is soft."""

    place: str
    text: str
    weight: float | None


def read_rules(path: Path, sheet: str | None, encoding: str | None) -> list[Listed]:
    """Rules that are empty or begin with # are skipped. Columns of remarks need a header."""
    if is_workbook(path) or path.suffix.lower() in (".csv", ".tsv"):
        rows = _table_rows(path, sheet, encoding)
    else:
        lines = read_text(path, encoding)[0].splitlines()
        rows = [(number, [line.strip()]) for number, line in enumerate(lines, start=1)]
    rows = [(number, cells) for number, cells in rows if any(cells)]
    headed = [at for at, (_, x) in enumerate(rows[:_TITLE_ROWS]) if _column(x, _RULE) is not None]
    where = f"{path}, sheet {sheet!r}" if sheet else str(path)
    rule, weight, found = None, None, []
    if headed:
        for number, cells in rows[: headed[0]]:
            if re.search(r"\w\(", text := "".join(cells)) and not text.startswith("#"):
                raise InputError(f"{where}, row {number} is above the header. Put it below.")
        header, rows = rows[headed[0]][1], rows[headed[0] + 1 :]
        rule, weight = _column(header, _RULE), _column(header, _WEIGHT)
    for number, cells in rows:
        place, by_column = f"{where}, row {number}", dict(enumerate(cells))
        text = "".join(cells) if rule is None else by_column.get(rule, "")
        if not text or text.startswith("#"):
            continue
        if rule is None and len(list(filter(None, cells))) > 1:
            raise InputError(f"{place} has several cells. Head the column of rules with 'rule'.")
        cost = "" if weight is None else by_column.get(weight, "")
        found.append(Listed(place, text, _weight(cost, place, is_workbook(path)) if cost else None))
    return found


def _weight(cell: str, place: str, in_workbook: bool) -> float:
    marks = [mark for mark, form in SPELLINGS.items() if form.fullmatch(cell)]
    if not marks:
        raise InputError(f"{place}: the weight is {cell!r}. Enter a number, or leave it empty.")
    readings = [float(cell.translate(TO_PYTHON[mark])) for mark in marks]
    if len(set(readings)) > 1 and ("," in cell or (cell.endswith("0") and not in_workbook)):
        raise InputError(
            f"{place}: the weight {cell!r} may be {readings[0]:g} or {readings[1]:g}. "
            "Write one of those."
        )
    return readings[0]


def _table_rows(path: Path, sheet: str | None, encoding: str | None) -> list[Row]:
    """Rules are full of commas and quotation marks, so the delimiter is the one in the header."""
    delimiter = None
    if not is_workbook(path):
        lines = read_text(path, encoding)[0].casefold().splitlines()[:_TITLE_ROWS]
        header = next((line for line in lines if "rule" in line and "(" not in line), "")
        delimiter = next((mark for mark in "\t;," if mark in header), "\t")
    rows = read_rows(path, False, delimiter, encoding, sheet).rows
    return [(number, [cell.strip() for cell in cells]) for number, cells in rows]


def _column(header: list[str], headings: tuple[str, ...]) -> int | None:
    return next((at for at, cell in enumerate(header) if cell.casefold() in headings), None)
