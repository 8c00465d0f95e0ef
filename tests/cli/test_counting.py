"""Quotas, distinct values, outliers, starting labels and proofs, without Python."""

from pathlib import Path

import pytest

from tests.cli.conftest import partition, read_csv

ROSTER = "name,role,club\nAna,Leader,x\nBo,leader,y\nCy,,x\nDi,,y\nEd,,z\nFay,,z\n"
SPEC = """outliers = 1
[[constraint]]
type = "Quota"
where = "role=leader"
at_least = 1
[[constraint]]
type = "Not"
constraint = { type = "Quota", points = ["Ed"], at_least = 1, cluster = 0 }
[[constraint]]
type = "OnePer"
values = "club"
[[constraint]]
type = "ClusterSize"
at_most = 3
"""


@pytest.fixture
def teams(cli):
    Path("roster.csv").write_text(ROSTER)
    return lambda command: cli(command.replace("ROSTER", "roster.csv --id name -k 2"))


def test_flags_and_spec_say_the_same(teams):
    flags = teams("solve ROSTER --quota role=leader 1+ --distinct club 3 --json").json["labels"]
    Path("rules.toml").write_text(SPEC)
    for labels in flags, teams("solve ROSTER --spec rules.toml --json").json["labels"]:
        assert labels[0] == labels[3] != labels[1] == labels[2]
        assert labels[4] != labels[5]


def test_a_shortage_in_words(teams):
    run = teams("solve ROSTER --quota role=leader 2-3")
    assert run.status == 3
    assert "There are 2 marked 'role=leader', but 2 clusters must hold at least 4." in run.out
    labels = teams("solve ROSTER --quota role=leader 0,2+ --json").json["labels"]
    assert labels[0] == labels[1]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--quota role=chair 1", "no row has 'chair' in 'role'"),
        ("--quota role 1", "takes COLUMN=VALUE"),
        ("--quota role=leader 3-1", "is not a count"),
        ("--distinct team 2", "'team'"),
    ],
)
def test_bad_flags(teams, flags, words):
    run = teams(f"solve ROSTER {flags}")
    assert (run.status, words in run.err) == (2, True)


def test_new_points_meet_the_rules_on_columns(teams):
    teams("feedback start ROSTER state --quota role=leader 0-2 --one-per club --distinct club 1+")
    Path("more.csv").write_text("name,role,club\nGus,leader,w\nHal,leader,w\n")
    labels = teams("feedback add-points state more.csv --json").json["labels"]
    assert labels[6] != labels[7]


def test_outliers_are_written_checked_and_drawn(cli):
    Path("far.csv").write_text("x\n0\n1\n10\n12\n99\n")
    run = cli("solve far.csv -k 2 --outliers 1 -o out.csv --report out.html")
    assert "1 outlier" in run.out
    assert [row[-1] for row in read_csv("out.csv")[1:]] == ["0", "0", "1", "1", "-1"]
    assert cli("check out.csv -k 2 --outliers 1").status == 0
    assert cli("check out.csv -k 2").status == 2


def test_a_starting_file_keeps_its_cluster_numbers(cli):
    Path("old.csv").write_text("cluster\n1\n0\n0\n0\n")
    labels = cli("solve line.csv -k 2 --start old.csv --json").json["labels"]
    assert (partition(labels), labels[0]) == ("01|23", 1)


def test_prove(cli):
    (proof,) = cli("prove line.csv -k 2 --minimize diameter -o proof --json").json["proofs"]
    assert Path(proof["proof"]).read_text().endswith("0\n")
    assert cli("prove line.csv -k 2 --max-diameter 1 -o proof").status == 0
    assert "nothing to prove" in cli("prove line.csv -k 2 -o proof").err
