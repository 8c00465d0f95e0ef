"""The files of neighbouring tools."""

import datetime
import json
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

from tests.cli.conftest import partition, read_book, read_csv

# The path 1-2-3-4-5-6, whose lightest edge is 2-3.
WEIGHTS = [5, 1, 5, 4, 5]
GAL = "0 6 layer code\n1 1\n2\n2 2\n1 3\n3 2\n2 4\n4 2\n3 5\n5 2\n4 6\n6 1\n5\n"
GWT = "0 6 layer code\n" + "".join(
    f"{a} {a + 1} {w}\n{a + 1} {a} {w}\n" for a, w in enumerate(WEIGHTS, start=1)
)
METIS = "% a path\n6 5 011\n3 2 5\n3 1 5 3 1\n1 2 1 4 5\n1 3 5 5 4\n1 4 4 6 5\n3 5 5\n"


def path_graph():
    graph = nx.Graph()
    graph.add_nodes_from(
        (n, {"code": f"0{n}", "pop": [3, 3, 1, 1, 1, 3][n - 1]}) for n in range(1, 7)
    )
    graph.add_edges_from(
        (a, a + 1, {"weight": w, "border": 9 - w}) for a, w in enumerate(WEIGHTS, 1)
    )
    return graph


GRAPHS = {
    "g.gwt": GWT,
    "g.graph": METIS,
    "g.json": json.dumps(nx.adjacency_data(path_graph())),
    "links.json": json.dumps(nx.node_link_data(path_graph(), edges="links")),
    "g.csv": "who,1,2,3,4,5,6\n1,-,5,,,,\n2,5,-,2,,,\n"
    "3,,0,-,5,,\n4,,,5,-,4,\n5,,,,4,-,5\n6,,,,,5,-\n",
}


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("windows", [False, True])
def test_edges_have_weights_and_are_matched_by_id(cli, name, windows):
    text = GRAPHS[name].replace("\n", " \r\n") + "\r\n" if windows else GRAPHS[name]
    Path(name).write_bytes(text.encode("utf-8-sig" if windows else "utf-8"))
    Path("areas.csv").write_text("area,kind\n4,a\n1,a\n6,a\n2,a\n3,a\n5,a\n")
    run = cli(f"solve areas.csv --id area -k 2 --edges {name} --minimize cut --json")
    assert (run.json["value"], partition(run.json["labels"])) == (1, "0245|13")


def test_a_gal_file_goes_by_the_column_that_it_names(cli):
    Path("g.gal").write_text(GAL)
    Path("areas.csv").write_text("name,code\nd,4\na,1\nf,6\nb,2\nc,3\ne,5\n")
    run = cli("solve areas.csv --ignore code -k 2 --edges g.gal --connected --max-size 3 --json")
    assert partition(run.json["labels"]) == "025|134"
    run = cli("solve g.gal --table areas.csv -k 2 --rule \"count(name == 'c') + count() <= 3\"")
    assert run.status == 3


@pytest.mark.parametrize(("name", "column"), [("g.graph", "weight"), ("g.json", "pop")])
def test_a_graph_is_points_with_its_attributes_as_columns(cli, name, column):
    Path(name).write_text(GRAPHS[name])
    assert partition(cli(f"solve {name} -k 2 --json").json["labels"]) == "012|345"
    cli(f"solve {name} -k 2 --connected --rule 'total({column}) == 6' -o out.csv")
    assert partition(row[-1] for row in read_csv("out.csv")[1:]) == "01|2345"
    assert cli(f"solve {name} -k 2 --minimize diameter --json").json["value"] == 9


def test_a_graphs_ids_and_weights_can_be_other_attributes(cli):
    Path("g.json").write_text(GRAPHS["g.json"])
    run = cli(
        "solve g.json --id code --edge-weight border -k 2 --minimize cut --cannot-link 02 03 --json"
    )
    assert run.json["value"] == 8


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.gal", GAL[:-8], "cut off"),
        ("g.gal", GAL.replace("0 6", "0 5"), "more than the 5"),
        ("g.gal", GAL.replace("2 2\n1 3", "2 2\n1"), "2 has not the 2 neighbours"),
        ("g.gal", GAL.replace("4 6\n", "4 7\n"), "7"),
        ("g.gwt", GWT + "1 2\n", "GeoDa"),
        ("g.graph", METIS.replace("6 5 011", "6 4 011"), "states 4 edges, but lists 5"),
        ("g.graph", "3 2\n1\n0 2\n1\n", "line 3 does not list neighbours from 1 to 3"),
        ("g.graph", "9 1\n2\n1\n", "states 9 nodes"),
        ("g.json", '{"type": "FeatureCollection"}', ".geojson"),
        ("g.json", '{"nodes": [{"id": 1}], "links": [{"source": 1, "target": 2}]}', "omits"),
        ("g.json", "{", "not valid JSON"),
        ("g.parquet", "name,x\n", "not a readable Parquet"),
    ],
)
def test_a_damaged_file_names_its_fault(cli, name, text, message):
    Path(name).write_text(text)
    run = cli(f"solve {name} -k 2")
    assert run.status == 2 and message in run.err


def test_a_square_table_gives_scores_by_direction(cli):
    Path("likes.csv").write_text(",ann,BO,Cy,Di\nAnn,,3,-1,\nBo,1,,,-2\nDi,,,x,\nCy,-2,,,2\n")
    assert partition(cli("link likes.csv --json").json["labels"]) == "01|23"
    Path("kids.csv").write_text("name\nAnn\nBo\nCy\nDi\n")
    run = cli("solve kids.csv -k 2 --edges likes.csv --maximize 'min(mates(edges))' --json")
    assert (run.json["value"], partition(run.json["labels"])) == (1, "01|23")
    Path("likes.csv").write_text(",Ann,Bo,Cyy\nAnn,,3,-1\nBo,1,,\nCy,-2,,\n")
    assert "'Cyy' is unknown. Did you mean 'Cy'?" in cli("link likes.csv").err


def test_a_table_gives_columns_to_a_matrix(cli):
    Path("minutes.csv").write_text(",A,B,C\nA,0,1,9\nB,1,0,5\nC,9,5,0\n")
    Path("towns.csv").write_text("people,town\n2,C\n5,a\n7,D\n4,B\n")
    command = "solve minutes.csv --distances --table towns.csv -k 2 --rule 'total(people) <= 6'"
    assert cli(f"{command} -o out.csv --json").json["value"] == 5
    assert [row[:2] for row in read_csv("out.csv")] == [
        ["people", "town"],
        ["5", "a"],
        ["4", "B"],
        ["2", "C"],
    ]
    Path("towns.csv").write_text("people,town\n2,C\n5,A\n")
    assert "lacks 1 of the points" in cli(command).err


def test_parquet_keeps_its_types_in_and_out(cli):
    frame = pd.DataFrame(
        {
            "x": pd.Series([0, 0.1, 10, 12], dtype="float32"),
            "code": ["007", "12", "=1", None],
            "big": pd.array([2**60 + 1, None, 3, 4], "Int64"),
            "day": [datetime.date(2020, 1, 2)] * 4,
            "ok": [True, False, True, False],
            "tags": [["a"], [], ["b", "c"], None],
        }
    ).set_axis(pd.Index(list("abcd"), name="name"))
    frame.to_parquet("in.parquet")
    for out in "parquet", "xlsx", "csv":
        run = cli(f"solve in.parquet -k 2 --ignore big,code --rule 'count(ok) == 1' -o out.{out}")
        assert run.status == 0, run.err
    back = pd.read_parquet("out.parquet", dtype_backend="pyarrow").set_index("name")
    assert back.pop("cluster").tolist() == [0, 0, 1, 1]
    assert back.equals(pd.read_parquet("in.parquet", dtype_backend="pyarrow"))
    assert read_book("out.xlsx")["table"][1] == [
        "a",
        0,
        "007",
        str(2**60 + 1),
        datetime.date(2020, 1, 2),
        True,
        '["a"]',
        0,
    ]
    assert read_book("out.xlsx")["table"][2][:3] == ["b", 0.1, "12"]
    assert read_csv("out.csv")[2] == ["b", "0.1", "12", "", "2020-01-02", "FALSE", "[]", "0"]
    assert cli("check in.parquet --ignore big,code --labels out.parquet --max-size 2").status == 0


def test_text_becomes_typed_parquet_and_any_table_can_be_parquet(cli):
    Path("in.csv").write_text("name;x;zip;n\na;0,5;01234;1\nb;1;12345;\nc;9;54321;3\n")
    pd.DataFrame({"a": ["a"], "b": ["b"], "type": ["cannot"]}).to_parquet("links.parquet")
    cli("solve in.csv -k 2 --columns x --id name --constraints links.parquet -o out.parquet")
    back = pd.read_parquet("out.parquet", dtype_backend="pyarrow")
    assert back.x.tolist() == [0.5, 1, 9] and back.zip[0] == "01234"
    assert str(back.n.dtype) == "int64[pyarrow]" and back.cluster[0] != back.cluster[1]


def test_parquet_loses_no_id_and_no_digit(cli):
    Path("in.csv").write_text(
        "ver,x,long,price\n1.10,0,12345678901234567891,1.50\n1.1,1,1.0,2.25\n"
    )
    cli("solve in.csv --id ver --columns x -k 2 -o out.parquet")
    first = pd.read_parquet("out.parquet").iloc[0].tolist()
    assert first == ["1.10", 0, "12345678901234567891", 1.5, 0]
    for index in pd.Index([101, 205]), pd.RangeIndex(101, 309, 104, name="id"):
        pd.DataFrame({"x": [0, 1]}, index).to_parquet("in.parquet")
        cli("solve in.parquet -k 2 -o out.csv")
        assert [row[0] for row in read_csv("out.csv")[1:]] == ["101", "205"]


def test_a_state_keeps_the_types_of_parquet(cli):
    when = pd.date_range("2020-01-01", periods=3, tz="UTC")
    frame = pd.DataFrame({"x": [0.0, 1.0, 9.0], "ok": [True, False, True], "when": when})
    frame.to_parquet("in.parquet")
    cli("feedback start in.parquet s -k 2 --rule \"count(when < '2020-01-03') <= 1\"")
    cli("feedback show s -o out.parquet")
    back = pd.read_parquet("out.parquet")
    assert back[list(frame)].equals(frame) and back.cluster[0] != back.cluster[1]
    frame[2:].reset_index(drop=True).to_parquet("more.parquet")
    cli("feedback add-points s more.parquet -o out.parquet")
    assert pd.read_parquet("out.parquet").ok.tolist() == [True, False, True, True]


def test_totals_beside_a_square_table_are_skipped(cli):
    Path("likes.csv").write_text(",A,B,C,Total\nA,,3,-1,2\nB,1,,-1,0\nC,-2,,,-2\nTotal,-1,3,-2,0\n")
    assert partition(cli("link likes.csv --json").json["labels"]) == "01|2"
