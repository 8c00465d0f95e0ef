"""Values that do not depend on the labels: columns of the two tables, and arithmetic on them."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from satclust.cli.text.syntax import quoted
from satclust.errors import InputError, first_true
from satclust.files import columns
from satclust.files.cells import spell
from satclust.files.table import Table, caseless, hint_for, listing

ORDERS: dict[str, Callable[[Any, Any], Any]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
    "==": operator.eq,
    "!=": operator.ne,
}


@dataclass(frozen=True, eq=False)
class Known:
    """Numbers or truth values, with a row for each point or a column for each cluster, or both.

    Attributes
    ----------
    text
        What stands for it.
    blank
        The error about the first blank cell behind it, for uses that allow none.
    """

    array: np.ndarray
    by_point: bool
    by_cluster: bool
    text: str
    blank: InputError | None = None

    @classmethod
    def of(cls, function: Callable[..., Any], operands: list[Known], text: str) -> Known:
        """A function of others, entry by entry."""
        with np.errstate(all="ignore"):
            array = np.asarray(function(*(each.array for each in operands)))
        blank = next((each.blank for each in operands if each.blank), None)
        axes = any(x.by_point for x in operands), any(x.by_cluster for x in operands)
        return cls(array, *axes, text, None if array.dtype == np.bool_ else blank)

    @classmethod
    def single(cls, value: float | bool, text: str) -> Known:
        return cls(np.full((1, 1), value), False, False, text)

    @property
    def is_single(self) -> bool:
        return not (self.by_point or self.by_cluster)

    @property
    def is_truth(self) -> bool:
        return self.array.dtype == np.bool_

    def complete(self) -> np.ndarray:
        """The numbers, if none is missing."""
        if np.isnan(self.array).any():
            raise self.blank or InputError(f"{self.text} is not a number everywhere.")
        return self.array.astype(float)

    def number(self) -> float:
        number = float(self.complete()[0, 0])
        return int(number) if abs(number) < 2**53 and number.is_integer() else number


@dataclass(frozen=True, eq=False)
class Cells:
    """A column, before its use shows whether it holds numbers, yes and no, or text."""

    table: Table
    column: int
    by_cluster: bool
    decimal: str | None

    @property
    def heading(self) -> str:
        return self.table.names[self.column]

    @property
    def holds_amounts(self) -> bool:
        return columns.holds_amounts(self.table, self.column)

    def _known(self, values: Any, blank: InputError | None = None) -> Known:
        array = np.reshape(values, (1, -1) if self.by_cluster else (-1, 1))
        return Known(array, not self.by_cluster, self.by_cluster, quoted(self.heading), blank)

    def amounts(self) -> Known:
        """Numbers; dates in days; or 1 and 0 for yes and no."""
        if not self.holds_amounts and any(self.table.strings(self.column)) and self._says_yes_or_no:
            return self._known(1.0 * columns.read_truths(self.table, self.column))
        values, blank = columns.read_amounts(self.table, self.column, self.decimal), None
        if (row := first_true(np.isnan(values))) is not None:
            remedy = (
                "Enter a number, or inf for no limit." if self.by_cluster else "Enter a number."
            )
            blank = self.table.error(row, self.column, f"the cell is blank. {remedy}")
        return self._known(values, blank)

    @property
    def _says_yes_or_no(self) -> bool:
        return columns.holds_truths(self.table, self.column)

    def truths(self) -> Known:
        return self._known(columns.read_truths(self.table, self.column))

    def categories(self) -> list[Any]:
        return columns.read_categories(self.table, self.column)

    def words(self) -> Known:
        """The text, whatever its case and spacing."""
        cells = self.table.texts(self.column)
        forms = {cell: caseless(cell) for cell in set(cells)}
        return self._known(np.array([forms[cell] for cell in cells], object))

    def equal_to(self, wanted: str, checked: bool) -> Known:
        """Marks the cells with some text. If it is `checked`, it must not look mistyped."""
        if not wanted.strip() and self.holds_amounts:
            return self._known(np.isnan(self.amounts().array))
        words = self.words()
        found = words.array == caseless(wanted)
        if found.any() or not wanted.strip():
            return self._known(found)
        if self._says_yes_or_no and (columns.YES.fullmatch(wanted) or columns.NO.fullmatch(wanted)):
            says_yes = self.truths().array
            found = says_yes if columns.YES.fullmatch(wanted) else ~says_yes & (words.array != "")
        elif checked and (held := list(filter(None, dict.fromkeys(self.categories())))):
            hint = hint_for(wanted, held[:10_000], f"It holds {listing(held)}.")
            raise InputError(f"No cell of {self.heading!r} is {wanted!r}. {hint}")
        return self._known(found)


Operand = Known | Cells | str


def as_amounts(operand: Operand) -> Known:
    """Numbers, where text must be a date."""
    if isinstance(operand, Cells):
        return operand.amounts()
    if isinstance(operand, Known):
        return operand
    try:
        return Known.single(columns.in_days(operand), repr(operand))
    except ValueError:
        raise InputError(
            f"{operand!r} is text, where a number or a date such as '2015-09-30' is needed."
        ) from None


def compared(symbol: str, left: Operand, right: Operand, text: str, checked: bool) -> Known:
    """A blank cell is neither less nor more than anything, and equal only to ''."""
    if symbol in ("==", "!=") and (same := _same_text(left, right, checked)) is not None:
        return Known.of(np.asarray if symbol == "==" else np.logical_not, [same], text)
    return Known.of(ORDERS[symbol], [as_amounts(left), as_amounts(right)], text)


def _same_text(left: Operand, right: Operand, checked: bool) -> Known | None:
    """Where two operands are equal, unless they are to be compared as numbers."""
    cells, other = (left, right) if isinstance(left, Cells) else (right, left)
    if not isinstance(cells, Cells):
        return None
    if isinstance(other, str):
        return cells.equal_to(other, checked)
    if isinstance(other, Cells):
        if cells.holds_amounts and other.holds_amounts:
            return None
        return Known.of(lambda a, b: (a == b) & (a != ""), [cells.words(), other.words()], "")
    if other.is_truth:
        return Known.of(operator.eq, [cells.truths(), other], "")
    if other.is_single and not cells.holds_amounts:
        return cells.equal_to(spell(other.number()), checked)
    return None
