import gzip
import os
import zipfile

import numpy as np
import pytest
from python_calamine import CalamineWorkbook

from satclust.errors import InputError
from satclust.files.output import write_table
from satclust.files.points import read_points
from tests.files.conftest import read_labels

RISKY = "id,x,=note\n007,-1.50,=1+1\n@bob,2,-3\n1.10,3,-2+3\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n;x\n007;1,50\nNA;-2\n", "n;x;cluster\n007;1,50;1\nNA;-2;0\n"),
        ('n,x\n"a, b",1\nc,2\n', 'n,x,cluster\n"a, b",1,1\nc,2,0\n'),
        ("a  1.5\nb  2\n", "column_1,column_2,cluster\na,1.5,1\nb,2,0\n"),
        ("n,x\né,1\nb,2\n", "\ufeffn,x,cluster\né,1,1\nb,2,0\n"),
        (
            "Cluster,x,cluster_previous\n5,1,7\n6,2,8\n",
            "cluster_previous_2,x,cluster_previous,cluster\n5,1,7,1\n6,2,8,0\n",
        ),
    ],
)
def test_cells_are_kept(save, tmp_path, text, expected):
    write_table(read_points(save(text), columns=["2"]).table, [1, 0], tmp_path / "out.csv", [])
    assert (tmp_path / "out.csv").read_text(encoding="utf-8") == expected


def test_text_is_not_a_formula_in_csv(save, tmp_path):
    table = read_points(save(RISKY), columns=["x"]).table
    write_table(table, [0, 1, 2], tmp_path / "out.csv.gz", [])
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode().splitlines() == [
        "id,x,'=note,cluster",
        "007,-1.50,'=1+1,0",
        "'@bob,2,-3,1",
        "1.10,3,'-2+3,2",
    ]


def test_the_names_of_clusters_stay_text(save, tmp_path):
    table, names = read_points(save(RISKY), columns=["x"]).table, np.array(["=A1", "É", None])
    write_table(table, names, tmp_path / "out.csv", [])
    lines = (tmp_path / "out.csv").read_text("utf-8").splitlines()
    assert [line.split(",")[-1] for line in lines] == ["cluster", "'=A1", "É", ""]
    write_table(table, names, tmp_path / "out.xlsx", [])
    rows = CalamineWorkbook.from_path(tmp_path / "out.xlsx").get_sheet_by_index(0).to_python()
    assert [row[-1] for row in rows] == ["cluster", "=A1", "É", ""]


def test_text_is_text_and_numbers_are_numbers_in_a_workbook(save, tmp_path):
    path = tmp_path / "out.xlsx"
    write_table(read_points(save(RISKY), columns=["x"]).table, [0, 1, 2], path, [])
    assert CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python() == [
        ["id", "x", "=note", "cluster"],
        ["007", -1.5, "=1+1", 0],
        ["@bob", 2, -3, 1],
        ["1.10", 3, "-2+3", 2],
    ]
    with zipfile.ZipFile(path) as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.xlsx"])
def test_labels_are_read_back_by_id(save, tmp_path, name):
    points = read_points(save(RISKY), id="id", columns=["x"])
    write_table(points.table, [0, 1, 2], tmp_path / name, [])
    assert read_labels(tmp_path / name, 3, points.ids[::-1]).tolist() == [2, 1, 0]


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_no_input_is_replaced(save, tmp_path, link):
    data, links = save("x\n1\n"), save("ML 0 0\n", "links.txt")
    link(links, tmp_path / "alias.csv")
    for path in (data, links, tmp_path / "alias.csv"):
        with pytest.raises(InputError, match="would replace the input"):
            write_table(read_points(data).table, [0], path, [links])
    assert (data.read_text(), links.read_text()) == ("x\n1\n", "ML 0 0\n")


@pytest.mark.parametrize(
    ("name", "message"), [("absent/out.csv", "no folder"), (".", "a folder"), ("out.xls", "xlsx")]
)
def test_outputs_that_cannot_be_written(save, tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_table(read_points(save("x\n1\n")).table, [0], tmp_path / name, [])
