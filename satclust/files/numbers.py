"""Read cells as numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import islice

import numpy as np

from satclust.errors import InputError, first_true
from satclust.files.table import ERROR_VALUE, Table

OTHER_MARK = {".": ",", ",": "."}
EXACT_FLOATS = 2**53  # Past this, a float cannot hold every whole number.
SPACERS = "'\u2019 \xa0\u202f"
SPELLINGS = {
    mark: re.compile(
        rf"[-+\u2212]?([1-9]\d{{0,2}}([{other}{SPACERS}]\d{{3}})+|\d+|(?=[{mark}]\d))"
        rf"([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, other in OTHER_MARK.items()
}
TO_PYTHON = {
    mark: str.maketrans(f"{mark}\u2212", ".-", other + SPACERS)
    for mark, other in OTHER_MARK.items()
}


SAMPLE_CELLS = 1_000
BLANK = re.compile(r"|[-?.]|n/?a|nan|null|none|missing", re.IGNORECASE)
# Phone numbers and postcodes, which only look like numbers.
CODE = re.compile(r"\+\d[\d ]{8,}|0\d[\d ]{3,}")
# An amount with a currency, a percent sign or a unit. 7B and 5th are none.
AMOUNT = re.compile(
    r"[-+]?[$\xa3\xa5\u20ac] ?\d[\d.,' ]*|[-+]?\d(?:[\d.,' ]*\d)?"
    r"(?P<unit> ?[%$\xa3\u20ac\xb0]\w?| [a-z]\S*|(?!st|nd|rd|th|[ap]m)[a-z]{2,})"
)


def is_number(cell: str) -> bool:
    """Whether a cell spells a number, with either decimal mark."""
    return any(spelling.fullmatch(cell) for spelling in SPELLINGS.values())


def holds_numbers(table: Table, column: int) -> bool:
    """Whether a column is meant as numbers, so that a cell in it that is none is a mistake."""
    starts = range(0, len(table), SAMPLE_CELLS)
    chunks = (table.cells[start : start + SAMPLE_CELLS, column].tolist() for start in starts)
    filled = (cell for chunk in chunks for cell in chunk if not BLANK.fullmatch(cell))
    cells = list(islice(filled, SAMPLE_CELLS))
    plain = [cell for cell in cells if is_number(cell) and not CODE.fullmatch(cell)]
    amounts = [amount for cell in cells if (amount := AMOUNT.fullmatch(cell))]
    errors = sum(1 for cell in cells if ERROR_VALUE.fullmatch(cell))
    if plain or errors:
        return 2 * (len(plain) + len(amounts) + errors) >= len(cells)
    units = {(amount["unit"] or "").strip() for amount in amounts}
    return len(units) == 1 and len(amounts) == len(cells) >= len(table) / 2


def read_numbers(
    table: Table, columns: Sequence[int], decimal: str | None, remedy: str
) -> np.ndarray:
    """Read columns as floats, of shape (n_rows, len(columns)). Empty cells are NaN.

    Parameters
    ----------
    decimal
        The decimal mark, or None if the cells are to show it.
    remedy
        What to tell the user about a cell that is not a number.
    """
    if decimal not in (None, *OTHER_MARK):
        raise InputError(f"--decimal takes '.' or ',', not {decimal!r}.")
    mark = decimal or decimal_mark(table, columns)
    values = np.empty((len(table), len(columns)))
    for index, column in enumerate(columns):
        if table.in_arrow and (plain := table.cells.floats(column, mark)) is not None:
            values[:, index] = plain
            continue
        cells = table.cells[:, column]
        # A workbook's own numbers have points, whichever mark its text cells have.
        own = table.delimiter is None and (
            table.containing(column, ".") & ~table.containing(column, ",")
        )
        values[:, index] = _parse(cells, mark)
        if np.any(own):
            values[own, index] = _parse(cells[own], ".")
        if (row := first_true(np.isnan(values[:, index]) & (cells != ""))) is not None:
            if SPELLINGS[OTHER_MARK[mark]].fullmatch(cells[row]):
                remedy = f"The decimal mark here is {mark!r}. Keep to one; name it with --decimal."
            raise table.error(row, column, f"{cells[row]!r} is not a number. {remedy}")
    return values


def read_floats(table: Table, columns: Sequence[int], decimal: str | None) -> np.ndarray:
    """Read columns as `read_numbers` does, but refuse a whole number that a float would round."""
    values = read_numbers(table, columns, decimal, "Correct it.")
    for (row, index), number in _rounded(table, columns, values).items():
        raise table.error(row, columns[index], f"{number} would lose digits. Use a larger unit.")
    return values


def exactly(table: Table, columns: Sequence[int], values: np.ndarray) -> np.ndarray:
    """Return the finite values that `read_numbers` read, as int64 if floats have rounded any."""
    if not (rounded := _rounded(table, columns, values)):
        return values
    if (values % 1).any() or np.abs(values).max() >= 2**63:
        row, index = next(iter(rounded))
        raise table.error(
            row,
            columns[index],
            f"{rounded[row, index]} would lose digits, as the numbers are not all whole and below "
            "2**63. Subtract a starting value from the column, or use a larger unit.",
        )
    whole = values.astype(np.int64)
    whole[tuple(zip(*rounded, strict=True))] = list(rounded.values())
    return whole


def _rounded(
    table: Table, columns: Sequence[int], values: np.ndarray
) -> dict[tuple[int, int], int]:
    """Find the cells that spell out a whole number which their float is not."""
    rounded = {}
    for row, index in np.argwhere((np.abs(values) >= EXACT_FLOATS) & np.isfinite(values)).tolist():
        cell, value = table.cells[row, columns[index]], float(values[row, index])
        for mark, spelling in SPELLINGS.items():
            if spelling.fullmatch(cell) and "e" not in cell.lower():
                number = int(Decimal(cell.translate(TO_PYTHON[mark])))
                if number != value:
                    rounded[row, index] = number
    return rounded


def decimal_mark(table: Table, columns: Sequence[int]) -> str:
    """Take the mark from the first number that can be read in one way only."""
    # Semicolons are how spreadsheets save where 1.234 is a thousand and more.
    suspects = ",." if table.delimiter == ";" else ","
    witnesses = "," if table.delimiter is None else ",."  # A workbook's points prove nothing.
    doubt = None
    for character in witnesses:
        for column in columns:
            for row in map(int, np.flatnonzero(table.containing(column, character))):
                cell = table.cells[row, column]
                marks = [mark for mark, form in SPELLINGS.items() if form.fullmatch(cell)]
                if len(marks) == 1:
                    return marks[0]
                if marks and character in suspects:
                    doubt = doubt or (row, column, character)
                elif doubt is None:
                    return "."
    if doubt is None:
        return "."
    row, column, mark = doubt
    cell = table.cells[row, column]
    raise table.error(
        row,
        column,
        f"{cell!r} can be read in two ways. Pass --decimal '{mark}' if it has decimals, "
        f"or --decimal '{OTHER_MARK[mark]}' if it is {cell.replace(mark, '')}.",
    )


def _parse(cells: np.ndarray, mark: str) -> np.ndarray:
    """Convert cells, giving NaN for those that are not numbers."""
    texts = cells.tolist()
    # float() is the quick way to read plain numbers, but would take 1_000 for one.
    joined = "".join(texts)
    if OTHER_MARK[mark] not in joined and "_" not in joined:
        plain = texts if mark == "." else (text.replace(",", ".") for text in texts)
        with suppress(ValueError):
            return np.fromiter(map(float, plain), float, len(texts))
    return np.array([_parse_cell(text, mark) for text in texts])


def _parse_cell(cell: str, mark: str) -> float:
    if SPELLINGS[mark].fullmatch(cell) or cell.lower() in ("inf", "infinity"):
        return float(cell.translate(TO_PYTHON[mark]))
    return np.nan
