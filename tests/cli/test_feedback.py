import datetime
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from python_calamine import CalamineWorkbook
from xlsxwriter import Workbook

import satclust as sc
from satclust.cli.session import Session
from tests.cli.conftest import partition, read_csv

OLD_STATE = Path(__file__).with_name("version_0_1.state")


def together(*commands):
    """Start the commands at once, and return their exit statuses."""
    runs = [subprocess.Popen([sys.executable, "-m", "satclust", *c.split()]) for c in commands]
    return sorted(run.wait() for run in runs)


def test_two_commands_at_once_lose_nothing_and_leave_nothing(cli):
    assert together(*["feedback start line.csv s -k 2"] * 2) == [0, 2]
    assert together("feedback add s --must-link 0 1", "feedback add s --must-link 2 3") == [0, 0]
    kept = sc.IncrementalClustering.load("s").model.constraints
    assert set(kept) == {sc.MustLink(0, 1), sc.MustLink(2, 3)}
    assert sorted(path.name for path in Path().iterdir()) == ["line.csv", "s", "shops.csv"]


def test_last_years_labels(cli):
    Path("old.csv").write_text("shop,cluster\nOak,2\nFir,1\nDale,1\nCedar,\nAsh,2\nBirch,2\n")
    run = cli("feedback start SHOPS s --labels old.csv --json")
    assert (run.json["labels"], run.json["moved"]) == ([1, 1, 1, 0, 0, 0], [])
    assert "no longer among the points: Oak." in run.err and "no label: Cedar, Elm." in run.err
    assert cli("check SHOPS --labels old.csv").status == 2


@pytest.mark.parametrize("rows", ["Oak,0\nYew,1", "0Ash,0\nFir,1"])
def test_labels_for_other_or_respelled_ids_are_refused(cli, rows):
    Path("old.csv").write_text(f"shop,cluster\n{rows}\n")
    assert "no point has the id" in cli("feedback start SHOPS s --labels old.csv").err


def test_new_points_are_scaled_as_the_old_and_undone(cli):
    Path("p.csv").write_text("n,x,y\na,0,0\nb,0,0\nc,2,2000\nd,2,2000\n")
    Path("new.csv").write_text("Y;extra;x;n\n1200;-;0,0;e\n")
    cli("feedback start p.csv s --id n --standardize -k 2")
    facts = cli("feedback add-points s new.csv -o out.csv --json").json
    assert (partition(facts["labels"]), facts["moved"]) == ("014|23", [])
    assert sc.IncrementalClustering.load("s").model.data.coordinates[4] == pytest.approx([-1, 0.2])
    assert read_csv("out.csv")[5][:3] == ["e", "0,0", "1200"]
    assert "'e' is in the state already" in cli("feedback add-points s new.csv").err
    assert "needs one column 'n'" in cli("feedback add-points s line.csv").err
    assert "would replace the input" in cli("feedback show s -o new.csv").err
    cli("feedback undo s -o out.csv")
    assert [row[:-1] for row in read_csv("out.csv")] == read_csv("p.csv")


@pytest.mark.parametrize(
    ("flags", "row", "expected"),
    [
        ("", "0,b,1,1", "014|23"),
        ("--together g", "0,b,1,1", "01|234"),
        ("--apart g", "0,a,1,1", "01|234"),
        ("--size-column w --max-size 4", "0,,2,1", "01|234"),
        ("--size-column w --max-size 9 --spec v.toml", "0,,1,2", "01|234"),
    ],
)
def test_new_points_obey_the_columns_and_old_ones_stay(cli, flags, row, expected):
    Path("p.csv").write_text("x,g,w,v\n0,a,2,2\n1,,2,3\n10,b,1,1\n12,,1,1\n")
    Path("v.toml").write_text("[[constraint]]\ntype='ClusterSize'\nat_most=5\nweights='v'")
    Path("new.csv").write_text(f"x,g,w,v\n{row}\n")
    cli(f"feedback start p.csv s -k 2 --columns x {flags}")
    facts = cli("feedback add-points s new.csv --json").json
    assert (partition(facts["labels"]), facts["moved"]) == (expected, [])
    assert len(cli("feedback undo s --json").json["labels"]) == 4


def test_a_rule_binds_new_points_for_as_long_as_it_is_in_force(cli):
    Path("p.csv").write_text("x,g\n0,a\n1,\n10,a\n20,\n")
    Path("new.csv").write_text("x,g\n0,a\n")
    cli("feedback start p.csv s -k 3 --columns x")
    cli("feedback add s --apart g")
    assert cli("feedback add-points s new.csv").status == 0
    saved = Path("s").read_bytes()
    assert cli("feedback add-points s new.csv --plot p.svg").status == 3
    assert Path("s").read_bytes() == saved
    cli("feedback remove s --apart g")
    assert "There are no constraints" in cli("feedback show s").out
    assert cli("feedback add-points s new.csv").status == 0
    cli("feedback undo s")
    cli("feedback undo s")
    assert cli("feedback add-points s new.csv").status == 3


@pytest.mark.parametrize("old", ["a,b,d\nA,B,1\nB,C,8\nC,D,1\n", "A\nB 1\nC 8 8\nD 9 9 1\n"])
def test_new_points_among_distances(cli, old):
    Path("d.csv").write_text(old)
    Path("new.csv").write_text("a,b,d\nE,D,2\nC,E,0\n")
    cli("feedback start d.csv s --distances -k 2")
    facts = cli("feedback add-points s new.csv -o out.csv --json").json
    assert (partition(facts["labels"]), facts["value"]) == ("01|234", 2)
    assert [row[0] for row in read_csv("out.csv")] == ["id", *"ABCDE"]


def test_dates_stay_dates_through_a_state(cli):
    days = [datetime.date(2021, 3, 14), datetime.date(1999, 12, 31)]
    for name, day in zip(("p.xlsx", "new.xlsx"), days, strict=True):
        with Workbook(name, {"default_date_format": "d.m.yy"}) as book:
            sheet = book.add_worksheet()
            sheet.write_column(0, 0, ["x", 1])
            sheet.write_column(0, 1, ["day", day])
    cli("feedback start p.xlsx s -k 1 --columns x --index-base 1")
    cli("feedback add-points s new.xlsx")
    cli("feedback show s -o out.xlsx")
    rows = CalamineWorkbook.from_path("out.xlsx").get_sheet_by_index(0).to_python()
    assert [row[1] for row in rows[1:]] == days


def test_a_state_from_version_0_1_opens_whole(cli):
    shutil.copy(OLD_STATE, "s")
    assert cli("feedback show s -o out.csv --json").json["labels"] == [0, 1, 0, 1, 1, 1]
    assert read_csv("out.csv", ";")[1] == ["Ash", "0,5", "0", "Kim", "2", "0"]
    assert "feedback start --labels" in cli("feedback add-points s shops.csv").err
    assert cli("feedback undo s --json").json["labels"] == [0, 0, 0, 1, 1, 1]
    assert cli("feedback add s --must-link Ash Fir").status == 3


def test_a_flipped_bit_is_harmless_or_gets_the_plain_error(tmp_path):
    saved, path = OLD_STATE.read_bytes(), tmp_path / "s"
    cells = Session.load(OLD_STATE).table.cells.tolist()
    for at in range(saved.index(b"table.json") - 30, len(saved)):
        path.write_bytes(saved[:at] + bytes([saved[at] ^ 1 << at % 8]) + saved[at + 1 :])
        try:
            assert Session.load(path).table.cells.tolist() == cells
        except sc.InputError as error:
            assert "damaged" in str(error)
