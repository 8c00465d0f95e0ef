import math
import subprocess
import sys
from pathlib import Path

import pytest

import satclust as sc
from tests.cli.conftest import partition, read_csv


@pytest.mark.parametrize(
    ("flags", "objective", "value"),
    [
        ("-k 2 --minimize diameter", "diameter", 2),
        ("-k 2 --minimize inertia", "inertia", 2.5),
        ("-k 2 --minimize ratio", "ratio", 2 / 9),
        ("-k 2 --minimize diameter-sum", "sum of diameters", 3),
        ("-k 2 --minimize diameter-difference", "difference of diameters", 1),
        ("-k 2-4 --maximize separation", "separation", 9),
        ("--max-diameter 1 --minimize clusters", "clusters", 3),
        ("-k 2", "inertia", 2.5),
        ("-k 2 --metric cityblock", "diameter", 2),
        ("-k 1-4 --max-diameter 2", "clusters", 2),
        ("-k 2 --minimize diameter --standardize", "diameter", 2 / math.sqrt(28.1875)),
    ],
)
def test_objectives_named_and_natural(cli, flags, objective, value):
    run = cli(f"solve line.csv {flags} --json")
    assert (run.status, run.err) == (0, "")
    assert (run.json["objective"], run.json["value"]) == (objective, pytest.approx(value))


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--must-link 1 2", "012|3"),
        ("--must-link 2 3 --index-base 1", "012|3"),
        ("--cannot-link 0 1", "0|123"),
        ("--in-cluster 2 0 --not-in-cluster 3 0", "012|3"),
        ("--two-diameter 0 10", "012|3"),
        ("--cannot-link 2 3 --min-size 2", "02|13"),
        ("--cannot-link 2 3 --max-size 2", "02|13"),
        ("--cannot-link 2 3 --min-separation 2", "012|3"),
    ],
)
def test_constraint_flags(cli, flags, expected):
    facts = cli(f"solve line.csv -k 2 --minimize diameter {flags} --json").json
    assert partition(facts["labels"]) == expected


def test_columns_that_constrain_are_not_coordinates_and_empty_cells_are_free(cli):
    flags = "--together owner --size-column staff --max-size 6"
    facts = cli(f"solve shops.csv --id shop {flags} --json").json
    labels = facts["labels"]
    assert (facts["columns"], facts["value"]) == (["x", "y"], 3)
    assert partition(labels) == "015|23|4"


def test_soft_links_are_given_up_by_weight(cli):
    Path("links.csv").write_text("a;b;type;weight\n0;1;CL;\n0;2;ML;0,5\n1;2;ML;2\n")
    facts = cli("solve line.csv -k 2 --constraints links.csv --json").json
    assert (facts["penalty"], facts["broken"]) == (0.5, ["Soft(MustLink(0, 2), weight=0.5)"])


def test_a_file_with_no_links_is_no_constraint(cli):
    Path("links.csv").write_text("a,b,type\n")
    assert cli("solve line.csv -k 2 --constraints links.csv --json").json["value"] == 2.5


def test_the_output_keeps_the_cells_and_notes_reach_stderr(cli):
    Path("p.csv").write_text("Survey\n\nname;x;y;class\n007;0,5;0;1\nNA;1,0;0;1\n=A1;9,0;0;2\n")
    run = cli("solve p.csv --id name -k 2 -o out.csv")
    _, *rows = read_csv("out.csv", ";")
    assert [row[:2] for row in rows] == [["007", "0,5"], ["NA", "1,0"], ["'=A1", "9,0"]]
    assert partition(row[-1] for row in rows) == "01|2"
    assert "as a title" in run.err and "clustered on 'class'" in run.err
    assert "3 columns: x, y, class." in run.out


def test_a_matrix_of_distances_and_infinity_in_json(cli):
    Path("d.csv").write_text(",a,b,c\na,0,1,inf\nb,1,0,5\nc,inf,5,0\n")
    facts = cli("solve d.csv --distances -k 2 --cannot-link a b --json").json
    assert (facts["value"], partition(facts["labels"])) == (5, "0|12")
    facts = cli("solve d.csv --distances -k 1 --json").json
    assert (facts["status"], facts["value"]) == ("optimal", None)


def test_distances_are_not_taken_for_points(cli):
    Path("d.csv").write_text("a,b,c\n0,1,4\n1,0,5\n4,5,0\n")
    assert "Pass --distances" in cli("solve d.csv -k 2").err
    assert cli("solve d.csv -k 2 --no-distances --json").json["columns"] == ["a", "b", "c"]


def test_a_column_of_names_is_not_left_aside(cli):
    """Labels and links that carry those names would otherwise be matched by position."""
    Path("p.csv").write_text("town,x,remark\nA,0,new\nB,1,old\nC,9,\n")
    Path("l.csv").write_text("town,cluster\nC,1\nA,0\nB,0\n")
    assert cli("check p.csv --labels l.csv --max-diameter 1 --json").json["status"] == "valid"


@pytest.mark.parametrize("first", [0, 1])
def test_a_matrix_of_links_that_is_labelled_by_row_numbers(cli, first):
    Path("p.csv").write_text("x\n0\n1\n9\n")
    c, a, b = first + 2, first, first + 1
    Path("m.csv").write_text(f",{c},{a},{b}\n{c},0,1,0\n{a},1,0,0\n{b},0,0,0\n")
    assert partition(cli("solve p.csv -k 2 --constraints m.csv --json").json["labels"]) == "02|1"


def test_standardizing_takes_huge_and_constant_columns(cli):
    Path("p.csv").write_text("x,y\n1e200,0.1\n-1e200,0.1\n")
    assert cli("solve p.csv -k 1 --standardize --minimize diameter --json").json["value"] == 2


def test_a_conflict_comes_with_repairs_in_the_users_own_numbers(cli):
    links = "--cannot-link 1 2 --cannot-link 2 3 --cannot-link 1 3 --must-link 3 4"
    run = cli(f"solve line.csv -k 2 {links} --index-base 1 -o out.csv --report out.html --json")
    assert (run.status, run.json["status"], run.json["labels"]) == (3, "infeasible", None)
    assert sorted(run.json["conflict"]["constraints"]) == [
        f"CannotLink({pair})" for pair in ("1, 2", "1, 3", "2, 3")
    ]
    assert {"kind": "n_clusters", "description": "Make 3 clusters [-k 3]."} in run.json["repairs"]
    assert "Make 3 clusters [-k 3]." in Path("out.html").read_text("utf-8")
    assert not Path("out.csv").exists()


def test_no_time_is_unknown(cli):
    run = cli("solve line.csv -k 2 --time-limit 0 --json")
    assert (run.status, run.json["status"]) == (4, "unknown")


@pytest.fixture
def interrupt(monkeypatch):
    """Press Ctrl-C as soon as a search has labels."""
    solve = sc.Model.solve

    def interrupted(self, objective, *, progress, **settings):
        def report(state):
            progress(state)
            if state.value is not None:
                raise KeyboardInterrupt

        return solve(self, objective, progress=report, **settings)

    monkeypatch.setattr(sc.Model, "solve", interrupted)


def test_ctrl_c_writes_the_best_labels_so_far(cli, interrupt):
    run = cli("solve line.csv -k 2 --cannot-link 0 1 --minimize diameter -o out.csv --json")
    labels = [int(row[-1]) for row in read_csv("out.csv")[1:]]
    assert (run.status, run.json["status"], run.json["interrupted"]) == (130, "feasible", True)
    assert labels == run.json["labels"] and labels[0] != labels[1]


def test_a_terminal_sees_progress(cli, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert "Best so far: diameter 2" in cli("solve line.csv -k 2 --minimize diameter").err


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "satclust", "solve", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Examples:" in run.stdout and "numpy" not in run.stderr


def test_a_plain_solve_loads_no_slow_library_and_survives_an_ascii_console(cli, monkeypatch):
    Path("p.csv").write_text("name,x\n東京,0\nBodø,1\n", "utf-8")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    solve = "-X importtime -m satclust solve p.csv --id name -k 1 --minimize diameter"
    run = subprocess.run([sys.executable, *solve.split()], capture_output=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.decode().splitlines()}
    assert not imported & {"pandas", "sklearn", "matplotlib", "networkx", "rich"}
    assert "??, Bodø" in run.stdout.decode("cp1252")


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("4\nA\nB .1\nC .8 .7\nD .9 .8 .2", "--distances --max-diameter 0.3", "01|23"),
        ("a,b,distance\nA,B,.1\nB,C,.7\nC,D,.2", "--distances --max-diameter 0.3", "01|23"),
        ("0,4,9\n6,0,9\n9,9,0", "--distances --max-diameter 5 --symmetrize larger", "0|1|2"),
        (
            "0 3.000000119209289551e-01\n3.000000119209289551e-01 0",
            "--distances --max-diameter .3",
            "01",
        ),
        (
            "t\n1700000000000000000\n1700000000000000050\n1700000000000000055",
            "--max-diameter 10",
            "0|12",
        ),
        ("t\n1700000000000000000\n1700000000000000050", "--standardize --max-diameter 1", "0|1"),
        (
            "x,w\n0,1000000000000\n1,1000000001000\n10,999999999000\n11,1000000000000",
            "-k 2 --size-column w --max-size 2000000000000",
            "03|12",
        ),
    ],
)
def test_distances_and_exact_numbers(cli, text, flags, expected):
    Path("p.csv").write_text(text)
    assert partition(cli(f"solve p.csv {flags} --json").json["labels"]) == expected


def test_longitude_may_come_first(cli):
    Path("p.csv").write_text("longitude,latitude\n10,60\n10.1,60\n")
    out = cli("solve p.csv --metric Haversine --max-diameter 8").out
    assert "latitude 'latitude' and longitude 'longitude'" in out and "1 cluster of size 2" in out


@pytest.mark.parametrize(("alias", "name"), [("cos", "cosine"), ("l2", "euclidean")])
def test_a_metrics_other_name_changes_nothing(cli, alias, name):
    Path("p.csv").write_text("x,y\n1,0\n5,1\n0,2\n1,9\n")
    assert cli(f"solve p.csv -k 2 --metric {alias}") == cli(f"solve p.csv -k 2 --metric {name}")


def test_a_roster_works_in_every_command(cli):
    Path("r.csv").write_text("name,club\nAna,x\nBo,x\nCy,y\nDi,y\n")
    Path("new.csv").write_text("name,club\nEd,z\n")
    roster = "r.csv -k 2 --apart club"
    facts = cli(f"solve {roster} -o out.csv --plot p.svg --report r.html --json").json
    assert partition(facts["labels"]) in ("02|13", "03|12")
    assert cli("check out.csv --apart club").status == 0
    assert cli(f"check {roster} --labels out.csv").status == 0
    assert cli(f"cross-check {roster}").status == 0
    assert "no distances" in cli(f"pareto {roster}").err
    cli(f"feedback start {roster} s")
    assert cli("feedback add-points s new.csv --plot p.svg").status == 0
    assert cli("feedback add s --must-link Ed Ana --must-link Ed Bo --plot p.svg").status == 3


@pytest.mark.parametrize(
    ("flags", "sizes"),
    [("-k 3", [4, 4, 4]), ("--max-size 5", [4, 4, 4]), ("-k 3 --together club", [3, 3, 6])],
)
def test_a_roster_gets_even_groups(cli, flags, sizes):
    rows = (f"{name},{'x' * (name < 'G')}\n" for name in "ABCDEFGHIJKL")
    Path("r.csv").write_text("name,club\n" + "".join(rows))
    clusters = cli(f"solve r.csv {flags} --json").json["clusters"]
    assert sorted(each["size"] for each in clusters) == sizes


def test_links_are_read_in_the_code_page_of_the_points(cli):
    Path("p.csv").write_text("n,x\nÆrø,0\nSão,1\nMüller,5\nBodø,6\nOslo,7\n", "cp1252")
    Path("links.csv").write_text("a,b,type\nBodø,Oslo,CL\n", "cp1252")
    labels = cli("solve p.csv --id n -k 2 --constraints links.csv --json").json["labels"]
    assert labels[3] != labels[4]


def test_two_specs_are_both_kept(cli):
    for name, points in (("a", [0, 2]), ("b", [1, 3])):
        Path(name).write_text(f"[[constraint]]\ntype = 'MustLink'\npoints = {points}")
    assert partition(cli("solve line.csv -k 2 --spec a --spec b --json").json["labels"]) == "02|13"


def test_a_spec_nests_constraints(cli):
    Path("either.toml").write_text(
        '[[constraint]]\ntype = "AnyOf"\nconstraints = [\n'
        '  { type = "MustLink", points = [0, 2] },\n'
        '  { type = "Not", constraint = { type = "CannotLink", points = [0, 3] } },\n]\n'
    )
    run = cli("solve line.csv -k 2 --spec either.toml --minimize diameter --json")
    assert run.json["value"] == 10
