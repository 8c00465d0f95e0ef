"""Read a sheet of a workbook as rows of text."""

import io
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import xlrd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from satclust.errors import InputError
from satclust.files.text import read_bytes

DAMAGE = (CalamineError, xlrd.XLRDError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
# Calamine gives an empty cell for an error, and for a formula that was never calculated.
# These edits of a sheet's XML make text of both: two for .xlsx, and one for .ods.
EDITS = (
    (rb' t="e"', rb' t="str"'),
    (
        rb'<c (r="\w+")(?: s="\d+")?><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>',
        rb'<c \1 t="str"><v>#UNCALCULATED!</v></c>',
    ),
    (
        rb'office:value-type="\w+" office:[\w-]+="0?" calcext:value-type="error"',
        rb'office:value-type="string"',
    ),
)


def visible_sheets(path: Path) -> list[str]:
    """The names of the sheets of cells that are not hidden."""
    try:
        return _names(CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path))))[1]
    except DAMAGE as error:
        raise _unreadable(path, error) from None


def _names(book: CalamineWorkbook) -> tuple[list[str], list[str]]:
    """Those of all the sheets of cells, and of the visible ones."""
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    return [each.name for each in sheets], visible


def _unreadable(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is not a readable workbook ({error}). Save it again.")


def read_sheet(path: Path, sheet: str | None) -> tuple[list[list[Any]], tuple[str, ...]]:
    """Return the values of the named sheet, or else of the first visible one, and any notes."""
    data = read_bytes(path)
    zipped = data.startswith(b"PK")
    try:
        book = CalamineWorkbook.from_filelike(_with_errors(data) if zipped else io.BytesIO(data))
        names, visible = _names(book)
        name = sheet or next(iter(visible), None)
        if name not in names:
            missing = f"sheet {sheet!r}" if sheet else "visible sheet of cells"
            raise InputError(f"{path} has no {missing}. Give --sheet one of {names}.")
        values = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        if not zipped:
            _restore_xls_errors(data, name, values)
    except DAMAGE as error:
        raise _unreadable(path, error) from None
    note = f"{path}: read the sheet {name!r} of {names}. Choose another with --sheet."
    return values, (note,) if sheet is None and len(names) > 1 else ()


def _with_errors(data: bytes) -> io.BytesIO:
    edited = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(edited, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if "worksheets/" in name or name == "content.xml":
                for pattern, replacement in EDITS:
                    content = re.sub(pattern, replacement, content)
            new.writestr(name, content)
    edited.seek(0)
    return edited


def _restore_xls_errors(data: bytes, name: str, values: list[list[Any]]) -> None:
    sheet = xlrd.open_workbook(file_contents=data, logfile=io.StringIO()).sheet_by_name(name)
    for row, cells in enumerate(sheet.get_rows()):
        for column, cell in enumerate(cells):
            if cell.ctype == xlrd.XL_CELL_ERROR:
                values[row][column] = xlrd.error_text_from_code.get(cell.value, "#ERROR!")
