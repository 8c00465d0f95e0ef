"""Values as the text of cells, and as a workbook stores them."""

import datetime
import json
import math
import re
from typing import Any

import numpy as np

TEXT = np.dtypes.StringDType()
EPOCH, DAY = datetime.datetime(1899, 12, 30), datetime.timedelta(days=1)
SHEET_DIGITS = 15
WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d*")
FRACTION = re.compile(r"-?\d+(\.\d*[1-9]|(\.\d+)?e-\d\d)")
AS_TEXT = "@"  # the format of a cell that holds text
_TIMES: dict[str, Any] = {
    "yyyy-mm-dd hh:mm:ss": datetime.datetime,
    "yyyy-mm-dd": datetime.date,
    "hh:mm:ss": datetime.time,
}


def spell(value: object) -> str:
    """Spell a value as a spreadsheet does: 7, not 7.0."""
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return str(value).upper()
        case float():
            return "" if math.isnan(value) else str(value).removesuffix(".0")
        case list() | dict():
            return json.dumps(value, ensure_ascii=False, default=str)
        case bytes():
            return value.hex()
    return str(value)


def survives_as_number(cell: str) -> bool:
    """Whether a spreadsheet would show the same text: not so for 007, 1.10 or a long id."""
    if WHOLE_NUMBER.fullmatch(cell):
        return len(cell.lstrip("-")) <= SHEET_DIGITS
    if not FRACTION.fullmatch(cell):
        return False
    return cell in (repr(float(cell)), np.format_float_positional(float(cell)))


def stored_form(value: object) -> tuple[float, str] | None:
    """How a workbook holds a value, as a number and its format, if its text does not show that."""
    match value:
        case str():
            return (0, AS_TEXT) if survives_as_number(value.strip()) else None
        case bool():
            return value, "General"
        case float():
            ordinary = not value or 1e-4 <= abs(value) < 10**SHEET_DIGITS
            return None if ordinary else (value, "General")
        case datetime.datetime():
            return (value - EPOCH) / DAY, "yyyy-mm-dd hh:mm:ss"
        case datetime.date():
            return (value - EPOCH.date()).days, "yyyy-mm-dd"
        case datetime.time():
            return (datetime.datetime.combine(EPOCH, value) - EPOCH) / DAY, "hh:mm:ss"
        case datetime.timedelta():
            return value / DAY, "[h]:mm:ss"
    return None


def stored_value(cell: str, number: float, form: str) -> Any:
    """The value whose text and `stored_form` these are."""
    if form in _TIMES:
        return _TIMES[form].fromisoformat(cell)
    if form == AS_TEXT:
        return cell
    return number if form == "General" else number * DAY
