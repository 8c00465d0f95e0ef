import datetime
import zipfile
from pathlib import Path

import pytest
from python_calamine import CalamineWorkbook
from xlsxwriter import Workbook

from satclust.errors import InputError
from satclust.files.distances import read_distances
from satclust.files.links import read_links
from satclust.files.output import write_table
from satclust.files.points import read_points
from tests.files.conftest import read_labels

ERRORS = ["#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"]
READERS = {
    "weight": (lambda path: read_links(path, 2), "a,b,type,weight\n0,1,ML,E", "row 2, column 'w"),
    "whole row": (read_points, "x,y\n1,2\nE,E\n3,4", "row 3, column 'x'"),
    "first row": (read_points, "E,E\n1,2\n3,4", "row 1, column 1"),
    "first cell": (lambda path: read_links(path, 2), "E\n0,1,ML\n0,1,CL", "row 1, column"),
    "only column": (read_points, "x\nE\nE", "row 2, column 'x'"),
    "id": (lambda path: read_points(path, id="n"), "n,x\na,1\nE,2", "row 3, column 'n'"),
    "label": (lambda path: read_labels(path, 2), "cluster\n0\nE", "row 3, column 'cluster'"),
    "distance": (read_distances, ",a,b\na,0,E\nb,1,0", "row 2, column 'b'"),
    "pair": (read_distances, "a,b,d\nA,B,1\nE,B,2", "row 3, column 'a'"),
}


def save_errors(path, text, error):
    with Workbook(path) as book:
        sheet = book.add_worksheet()
        for row, line in enumerate(text.splitlines()):
            for column, cell in enumerate(line.split(",")):
                if cell == "E":
                    sheet.write_formula(row, column, "=A9", None, error)
                else:
                    sheet.write(row, column, cell)
    return path


@pytest.mark.parametrize("place", READERS)
def test_an_error_value_is_named_wherever_it_stands(save, tmp_path, place):
    read, text, where = READERS[place]
    for error in ERRORS:
        workbook = save_errors(tmp_path / "data.xlsx", text, error)
        for path in (workbook, save(text.replace("E", error))):
            with pytest.raises(InputError, match=where):
                read(path)


def test_an_error_value_in_an_unused_column_is_kept(tmp_path):
    path = save_errors(tmp_path / "data.xlsx", "x,n\n1,E\n2,b", "#N/A")
    assert read_points(path, ignore=["n"]).table.cells[:, 1].tolist() == ["#N/A", "b"]


def test_a_formula_that_was_never_calculated_is_no_empty_cell(tmp_path):
    path = save_errors(tmp_path / "data.xlsx", READERS["weight"][1], "")
    with pytest.raises(InputError, match=r"row 2, column 'weight'.*UNCALCULATED"):
        read_links(path, 2)


def test_a_hidden_sheet_and_an_error_value_in_the_old_excel_format():
    with pytest.raises(InputError, match="row 2, column 'weight': '#N/A'"):
        read_links(Path(__file__).with_name("hidden_sheet_and_error.xls"), 2)


@pytest.mark.parametrize("stored", ['"string" office:string-value=""', '"float" office:value="0"'])
def test_an_error_value_from_libreoffice(tmp_path, stored):
    def row(*cells):
        texts = (f"<table:table-cell {a}><text:p>{b}</text:p></table:table-cell>" for a, b in cells)
        return f"<table:table-row>{''.join(texts)}</table:table-row>"

    text, error = (
        'office:value-type="string"',
        f'office:value-type={stored} calcext:value-type="error"',
    )
    rows = row((text, "x"), (text, "y")) + row((text, "1"), (error, "#DIV/0!"))
    sheet = f'<table:table table:name="S">{rows}</table:table>'
    with zipfile.ZipFile(tmp_path / "data.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f"<office:spreadsheet>{sheet}</office:spreadsheet>")
    with pytest.raises(InputError, match="row 2, column 'y': '#DIV/0!'"):
        read_points(tmp_path / "data.ods")


@pytest.mark.parametrize("first", ["hide", "very_hidden", "chart"])
def test_the_first_visible_sheet_of_cells_is_read(tmp_path, first):
    with Workbook(tmp_path / "data.xlsx") as book:
        front = book.add_chartsheet() if first == "chart" else book.add_worksheet()
        sheet = book.add_worksheet("Sites")
        sheet.write_column(0, 0, ["x", 1, 2])
        sheet.activate()
        if first == "chart":
            chart = book.add_chart({"type": "line"})
            chart.add_series({"values": "=Sites!$A$2:$A$3"})
            front.set_chart(chart)
        else:
            front.write_column(0, 0, ["x", 7, 8])
            getattr(front, first)()
    assert read_points(tmp_path / "data.xlsx").values.tolist() == [[1], [2]]


def test_values_keep_their_type_from_workbook_to_workbook(tmp_path):
    row = [1, datetime.date(2021, 3, 14), datetime.datetime(2021, 3, 14, 9, 30)]
    row += [datetime.time(9, 30), datetime.timedelta(hours=30), True, "2021-03-14", 1 / 3, 1e-5]
    formats = ["General", "d.m.yy", "d.m.yy h:mm", "h:mm", "[h]:mm"]
    with Workbook(tmp_path / "data.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 1, list("xabcdefgh"))
        sheet.write_row(1, 1, row)
        for column, code in enumerate(formats):
            sheet.write(1, column + 1, row[column], book.add_format({"num_format": code}))
    table = read_points(tmp_path / "data.xlsx", columns=["x"]).table
    write_table(table, [0], tmp_path / "out.xlsx", [])
    written = CalamineWorkbook.from_path(tmp_path / "out.xlsx").get_sheet_by_index(0).to_python()
    assert written[1] == [*row, 0] and written[1][5] is True
