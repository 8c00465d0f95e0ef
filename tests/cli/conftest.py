import csv
import json
import shlex
from pathlib import Path
from typing import NamedTuple

import pytest

from satclust.cli import main

SHOPS = """shop,x,y,owner,staff
Ash,0,0,Kim,2
Birch,1,0,,3
Cedar,0,2,Lee,4
Dale,6,0,Lee,2
Elm,7,1,,5
Fir,9,0,Kim,1
"""


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run a command in a folder with shops.csv, and line.csv: the points 0, 1, 10 and 12."""
    monkeypatch.chdir(tmp_path)
    Path("shops.csv").write_text(SHOPS)
    Path("line.csv").write_text("x\n0\n1\n10\n12\n")

    def run(command):
        command = command.replace("SHOPS", "shops.csv --id shop --columns x,y")
        return Run(main(shlex.split(command)), *capsys.readouterr())

    return run


def read_csv(path, delimiter=","):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


def partition(labels):
    """The clusters as text, such as "01|23", whatever their numbers."""
    rows = {}
    for row, label in enumerate(labels):
        rows[label] = rows.get(label, "") + str(row)
    return "|".join(rows.values())


def save_book(path, **sheets):
    from xlsxwriter import Workbook

    settings = {"strings_to_formulas": False, "default_date_format": "dd/mm/yyyy"}
    with Workbook(path, settings) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)


def read_book(path):
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_path(path)
    return {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}
