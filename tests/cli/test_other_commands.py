from pathlib import Path

from pysat.formula import CNF, WCNF
from pysat.solvers import Solver

import satclust as sc
from tests.cli.conftest import partition, read_csv


def test_check_matches_rows_by_id_and_fails_only_for_hard_constraints(cli):
    Path("labels.csv").write_text("shop,cluster\nFir,b\nElm,b\nDale,b\nCedar,a\nBirch,a\nAsh,a\n")
    Path("links.csv").write_text("a,b,type,weight\nAsh,Fir,ML,4\n")
    check = "check SHOPS --labels labels.csv --constraints links.csv --json"
    run = cli(check)
    assert (run.status, run.json["status"], run.json["penalty"]) == (0, "valid", 4)
    run = cli(f"{check} --max-diameter 2.5")
    assert run.status == 1
    assert [each["points"] for each in run.json["violations"] if each["hard"]] == [["Dale", "Fir"]]


def test_check_takes_clusters_counted_from_1(cli):
    Path("labels.csv").write_text("1\n1\n2\n2\n")
    run = cli("check line.csv --labels labels.csv -k 2")
    assert run.status == 0 and "renumbered" in run.err


def test_pareto_writes_the_pick(cli):
    Path("p.csv").write_text("x\n0\n3\n5\n7\n8\n")
    facts = cli("pareto p.csv -k 2 --pick 2 -o out.csv --plot front.svg --json").json
    assert [(each["diameter"], each["separation"]) for each in facts["front"]] == [(3, 2), (5, 3)]
    assert partition(row[-1] for row in read_csv("out.csv")[1:]) == "0|1234"
    assert cli("pareto p.csv -k 2 --max-diameter 1").status == 3


def test_cross_check_runs_the_named_solvers(cli):
    solvers = "--backend 2sat --backend glucose4"
    facts = cli(f"cross-check line.csv -k 2 --minimize diameter {solvers} --json").json
    assert facts["agree"]
    assert [(run["backend"], run["value"]) for run in facts["runs"][:2]] == [
        ("2sat", 2),
        ("glucose4", 2),
    ]


def test_an_exported_formula_decodes_through_its_map(cli):
    formula = cli("export line.csv -k 3 --max-diameter 1 --map map.csv").out
    with Solver(bootstrap_with=CNF(from_string=formula)) as solver:
        assert solver.solve()
        true = set(solver.get_model())
    labels = [cluster for _, cluster, literal in read_csv("map.csv")[1:] if int(literal) in true]
    assert partition(labels) == "01|2|3"


def test_both_weighted_formats_hold_the_same_formula(cli):
    Path("links.csv").write_text("ML 0 2 3\nCL 0 2 5\n")
    export = "export line.csv -k 2 --constraints links.csv"
    old, new = cli(export).out, cli(f"{export} --format wcnf").out
    assert "\np wcnf " in old and "\nh " in new and "p wcnf" not in new
    assert WCNF(from_string=old).hard == WCNF(from_string=new).hard
    assert sorted(WCNF(from_string=new).wght) == [3, 5]


def test_feedback_adds_refuses_and_undoes(cli):
    start = cli("feedback start SHOPS s -k 2 --json").json
    Path("shops.csv").rename("moved.csv")
    added = cli("feedback add s --must-link Cedar Dale -o out.csv --plot moved.svg --json").json
    assert (added["moved"], partition(added["labels"])) == (["Dale"], "0123|45")
    assert [row[:-1] for row in read_csv("out.csv")] == read_csv("moved.csv")

    saved = Path("s").read_bytes()
    refused = cli("feedback add s --apart owner --json")
    assert (refused.status, refused.json["accepted"], Path("s").read_bytes()) == (3, False, saved)

    assert cli("feedback undo s --json").json["labels"] == start["labels"]
    assert "nothing to undo" in cli("feedback undo s").err


def test_feedback_removes_some_links_of_a_file(cli):
    Path("both.csv").write_text("ML 1 2\nCL 0 3\n")
    Path("one.csv").write_text("ML 1 2\n")
    cli("feedback start line.csv s -k 2 --constraints both.csv")
    assert cli("feedback remove s --constraints one.csv --json").json["value"] == 2.5
    assert sc.IncrementalClustering.load("s").model.constraints == (sc.Links(cannot=[(0, 3)]),)
    assert "would replace the input" in cli("feedback show s -o both.csv").err


def test_feedback_mends_the_users_labels_or_says_why_not(cli):
    Path("p.csv").write_text("x,team\n0,a\n1,a\n10,b\n12,b\n")
    start = "feedback start p.csv --label-column team --cannot-link 0 1 --json"
    assert cli(f"{start} s").json["moved"] == [1]
    assert cli(f"{start} t --must-link 0 1").status == 3
    assert not Path("t").exists()


def test_feedback_reads_a_state_that_python_saved(cli):
    sc.IncrementalClustering(sc.Model([0, 1, 9], 2, ids=[7, 8, 9]), [0, 0, 1]).save("s")
    assert cli("feedback add s --cannot-link 7 8 -o out.csv").status == 0
    assert read_csv("out.csv") == [["id", "cluster"], ["7", "0"], ["8", "1"], ["9", "1"]]


def test_demo_solves_and_explains(cli):
    run = cli("demo -o iris.csv")
    assert run.status == 0 and len(read_csv("iris.csv")) == 151
    assert "Optimal: diameter" in run.out and "These 3 rules cannot all hold" in run.out
