"""Write a workbook. Values keep their types, and text is never a formula or a link."""

import datetime
import math
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any

from satclust.errors import InputError
from satclust.files.cells import EPOCH, SHEET_DIGITS, spell, stored_form

SHEET_ROWS, SHEET_COLUMNS, CELL_LENGTH = 1_048_576, 16_384, 32_767
_MEASURED_ROWS, _WIDTHS = 200, (8, 70)  # a date in too narrow a column would show as ####
Sheet = Iterable[Sequence[Any]]
"""Rows of values, of which the first holds the headings."""


def write_workbook(path: Path, sheets: Mapping[str, Sheet]) -> None:
    """Each sheet has its headings in view and on every printed page, and is one page wide."""
    from xlsxwriter import Workbook

    with path.open("wb") as file, Workbook(file, {"constant_memory": True}) as book:
        writer = _Writer(book)
        for name, rows in sheets.items():
            writer.add(name, rows)


class _Writer:
    def __init__(self, book: Any) -> None:
        self.book, self.formats = book, dict[str, Any]()
        self.heading = book.add_format({"bold": True, "bottom": 1})

    def add(self, name: str, rows: Sheet) -> None:
        sheet, rows = self.book.add_worksheet(name), iter(rows)
        start = list(islice(rows, _MEASURED_ROWS))
        widths = _widths(start)
        for column, width in enumerate(widths[:SHEET_COLUMNS]):
            sheet.set_column(column, column, width)
        sheet.freeze_panes(1, 0)
        sheet.repeat_rows(0)
        if sum(widths) > 90:
            sheet.set_landscape()
        if sum(widths) < 250:
            sheet.fit_to_pages(1, 0)
        for row, values in enumerate(chain(start, rows)):
            for column, value in enumerate(values):
                if value is not None and self._write(sheet, row, column, value):
                    raise InputError(
                        f"Row {row + 1:,} of the sheet {name!r} does not fit in a workbook. "
                        "Write a .csv or a .parquet file."
                    )

    def _write(self, sheet: Any, row: int, column: int, value: Any) -> int:
        """Write a cell, and return XlsxWriter's status, which is 0 if it fits."""
        if isinstance(value, bool):
            return sheet.write_boolean(row, column, value)
        if _is_plain_number(value):
            return sheet.write_number(row, column, float(value))
        if _is_plain_time(value) and (stored := stored_form(value)):
            number, form = stored
            if form not in self.formats:
                self.formats[form] = self.book.add_format({"num_format": form})
            return sheet.write_number(row, column, number, self.formats[form])
        text = spell(value)
        return sheet.write_string(row, column, text, None if row else self.heading) if text else 0


def _is_plain_number(value: Any) -> bool:
    """Whether a workbook can hold it as a number, with all its digits."""
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, Decimal):
        return len(value.normalize().as_tuple().digits) <= SHEET_DIGITS
    return isinstance(value, int) and abs(value) <= 2**53


def _is_plain_time(value: Any) -> bool:
    """Whether it is a time of a kind that a workbook has: with no zone, and from 1900 on."""
    timely = isinstance(value, datetime.date | datetime.time | datetime.timedelta)
    return (
        timely and not getattr(value, "tzinfo", None) and getattr(value, "year", 1900) > EPOCH.year
    )


def _widths(rows: list[Sequence[Any]]) -> list[int]:
    widths = [_WIDTHS[0]] * max(map(len, rows), default=0)
    for values in rows:
        for column, value in enumerate(values):
            length = min(len(spell(value)), 11) if isinstance(value, float) else len(spell(value))
            widths[column] = min(max(widths[column], length + 2), _WIDTHS[1])
    return widths
