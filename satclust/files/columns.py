"""One column of a table as numbers, as yes and no, or as categories. Blank cells are allowed."""

import re
from datetime import UTC, datetime

import numpy as np

from satclust.files.numbers import BLANK, SAMPLE_CELLS, holds_numbers, read_floats
from satclust.files.table import Table, caseless

YES = re.compile(r"y(es)?|x|t(rue)?|1(\.0)?|ja|oui|s[i\xed]|wahr|vrai|locked|[\u2713\u2714]", re.I)
NO = re.compile(r"|no?|f(alse)?|0(\.0)?|nein|nee|non|falsch|faux|unlocked|-", re.I)
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:?\d\d)?)?")


def holds_dates(table: Table, column: int) -> bool:
    """Whether it has dates, as a workbook or ISO 8601 gives them."""
    filled = [x for x in table.cells[:SAMPLE_CELLS, column].tolist() if not BLANK.fullmatch(x)]
    return bool(filled) and 2 * sum(bool(ISO_DATE.fullmatch(x)) for x in filled) > len(filled)


def holds_amounts(table: Table, column: int) -> bool:
    return holds_numbers(table, column) or holds_dates(table, column)


def in_days(cell: str) -> float:
    """A date as the days since 1970. Raises `ValueError` if it is none."""
    if not ISO_DATE.fullmatch(cell):
        raise ValueError(cell)
    moment = datetime.fromisoformat(cell)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() / 86_400


def read_amounts(table: Table, column: int, decimal: str | None) -> np.ndarray:
    """Numbers, or dates in days, with NaN for a cell that is empty or says "n/a" or the like."""
    if column in table.numbers:
        return table.numbers[column].astype(float)
    cells = table.texts(column)
    blanks = {cell for cell in set(cells) if len(cell) < 8 and BLANK.fullmatch(cell)}
    if holds_dates(table, column):
        days = dict.fromkeys(blanks, np.nan)
        for cell in (each for each in dict.fromkeys(cells) if each not in blanks):
            try:
                days[cell] = in_days(cell)
            except ValueError:
                message = f"{cell!r} is not a date such as 2015-09-30."
                raise table.error(cells.index(cell), column, message) from None
        return np.array([days[cell] for cell in cells])
    if blanks - {""}:
        alone = table.in_place_of(column, ["" if cell in blanks else cell for cell in cells])
        values = read_floats(alone, [0], decimal)[:, 0]
    else:
        values = read_floats(table, [column], decimal)[:, 0]
    table.numbers[column] = values
    return values


def holds_truths(table: Table, column: int) -> bool:
    """Whether every cell says yes or no, or is empty."""
    return all(YES.fullmatch(cell) or NO.fullmatch(cell) for cell in set(table.strings(column)))


def read_truths(table: Table, column: int) -> np.ndarray:
    """Marks the cells that say yes. An empty one says no."""
    cells = table.texts(column)
    truths = {cell: bool(YES.fullmatch(cell)) for cell in dict.fromkeys(cells)}
    for cell, truth in truths.items():
        if not truth and not NO.fullmatch(cell):
            raise table.error(cells.index(cell), column, f"{cell!r} is neither yes nor no.")
    return np.array([truths[cell] for cell in cells])


def read_categories(table: Table, column: int) -> list[str | None]:
    """Each cell as it is first spelled, whatever its case and spacing; None if it is empty."""
    cells, spellings = table.texts(column), dict[str, str]()
    first = {x: spellings.setdefault(caseless(x), x) or None for x in dict.fromkeys(cells)}
    return [first[cell] for cell in cells]
