"""Wishes, choices and balance from a table, and what is handed out."""

import datetime
import itertools
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from satclust.files.names import Directory
from tests.cli.conftest import read_book, read_csv, save_book

NAMES = ["Zoë Smith", "José García", "Søren O'Brien", "Anna Lee", "Anna Lee-Park", "Kim, Bo"]
CLASS = [
    ["name", "sex", "score", "friends", "foe", "age"],
    ["Zoë Smith", "F", 50, "jose garcia", "", 11],
    ["José García", "M", 60, " ZOE  SMITH ; Kim, Bo", "", ""],
    ["Søren O'Brien", "m", 90, "soren obrien, Anna Lee and anna lee park", "Zoë Smith", 11],
    ["Anna Lee", "F", 70, "none", "", 12],
    ["Anna Lee-Park", "F", 80, "Anna Lee", "", 11],
    ["Kim, Bo", "M", "", "Zoe\u0308 Smith", "", 11],
]
SOLVE = "class.xlsx -k 2 --wishes friends --avoid foe"


@pytest.fixture
def school(cli):
    save_book("class.xlsx", pupils=CLASS)
    return cli


def goals(run):
    return [(each["goal"], each["value"]) for each in run.json["goals"]]


@pytest.mark.parametrize(
    ("cell", "entries"),
    [
        ("zoe smith", [0]),
        ("JoseGarcia / SØREN O\u2019BRIEN\nanna lee & Anna Lee Park", [1, 2, 3, 4]),
        ("Kim, Bo, Zoë Smith,", [5, 0]),
        ("n/a", []),
        ("12 3", [2, 1]),
        ("1.0; 123", [0, 3]),
    ],
)
def test_names_as_people_type_them(cell, entries):
    known = Directory(NAMES, ["1", "3", "12", "123", "5", "6"])
    assert [each.entries for each in known.mentions(cell)] == [[entry] for entry in entries]


def test_an_exact_name_wins_and_a_folded_one_may_be_ambiguous():
    known = Directory(["René", "Rene", "RÉNÉ", "1.5", "15"])
    found = [known.find(each) for each in ("Rene", "rené", "Rène", "15", "1,5")]
    assert found == [[1], [0], [0, 1, 2], [4], []]


def test_every_bad_name_is_listed_with_its_likely_meaning(cli):
    rows = [list(row) for row in CLASS]
    rows[1][3], rows[2][3], rows[4][4], rows[5][3] = "Jose Garzia", "Anna; Smith Z.", "Søren", "Qx"
    save_book("class.xlsx", pupils=rows)
    run = cli(f"solve {SOLVE}")
    assert run.status == 2
    assert run.err.splitlines()[-6:] == [
        "Error: class.xlsx has 5 names to correct:",
        "  row 2, column 'friends': 'Jose Garzia' is unknown. Did you mean 'José García'?",
        "  row 3, column 'friends': 'Anna' is unknown. Did you mean 'Anna Lee' or 'Anna Lee-Park'?",
        "  row 3, column 'friends': 'Smith Z.' is unknown. Did you mean 'Zoë Smith'?",
        "  row 6, column 'friends': 'Qx' is unknown.",
        "  row 5, column 'foe': 'Søren' is unknown. Did you mean \"Søren O'Brien\"?",
    ]


def test_two_of_one_name_are_told_apart_by_id(cli):
    text = "id,first name,last name,friend\n7,Ann,Lee,{}\n8,Bo,Ng,7\n9,Bo,Ng,\n5,Cy,Ng,9\n"
    Path("twins.csv").write_text(text.format("bo ng"))
    assert (
        "'bo ng' may be '8' (Bo Ng) or '9' (Bo Ng)"
        in cli("solve twins.csv -k 2 --id id --wishes friend").err
    )
    Path("twins.csv").write_text(text.format("8"))
    cli("solve twins.csv -k 2 --id id --wishes friend -o out.xlsx")
    assert read_book("out.xlsx")["lists"][1:] == [
        ["Ann Lee (7)", "Bo Ng (9)"],
        ["Bo Ng (8)", "Cy Ng (5)"],
    ]


def ranked(labels, people, order):
    """The goals of these labels, from their definitions."""
    wishes, foes, choices, girl, score = people
    met = [sum(labels[b] == labels[a] for b in own) for a, own in enumerate(wishes) if own]
    ranks = [
        [*own, label].index(label) + 1 if label in own else 3
        for own, label in zip(choices, labels, strict=True)
    ]
    excess = 0
    for members in (labels == cluster for cluster in set(labels)):
        excess += max(abs(girl[members].sum() - girl.mean() * members.sum()) - 1, 0)
        beyond = abs(score[members].mean() - score.mean()) / score.std() - 0.1
        excess += max(beyond, 0) * members.sum()
    values = {
        "avoids": sum(labels[a] == labels[b] for a, b in foes),
        "no wish met": met.count(0),
        "worst rank": max(ranks),
        "enough balance": round(excess, 6),
        "ranks": sum(ranks),
        "wishes": -sum(met),
    }
    return [values[key] for key in order]


@settings(max_examples=4)
@given(st.integers(0, 1_000), st.booleans())
def test_goals_come_in_their_order(tmp_path_factory, seed, reordered):
    from satclust.cli.job import Job
    from satclust.cli.options import Options

    rng, n, folder = np.random.default_rng(seed), 7, tmp_path_factory.mktemp("goals")
    wishes = [sorted({*rng.integers(n, size=2).tolist()} - {a}) for a in range(n)]
    choices, score = [rng.permutation(3)[:2].tolist() for _ in range(n)], rng.permutation(n) ** 2
    people = wishes, [(0, 1), (2, 3)], choices, np.arange(n) < 4, score
    lines = ["name,friends,foe,first,second,sex,score"]
    for a in range(n):
        cells = [";".join(f"p{b}" for b in wishes[a]), f"p{a + 1}" if a in (0, 2) else ""]
        lines.append(
            ",".join(
                [f"p{a}", *cells, *("ABC"[c] for c in choices[a]), "FM"[a >= 4], str(score[a])]
            )
        )
    (folder / "in.csv").write_text("\n".join(lines))
    order = ["avoids", "no wish met", "worst rank", "enough balance", "ranks", "wishes"]
    order = order[::-1] if reordered else order
    (folder / "spec.toml").write_text(f"order = {order if reordered else []}")
    columns = {"wishes": ("friends",), "avoid": ("foe",), "choices": ("first", "second")}
    columns |= {
        "balance": ("sex", "score"),
        "cluster_names": tuple("ABC"),
        "rule": ("count() <= 3",),
    }
    job = Job.read(Options(folder / "in.csv", spec=(folder / "spec.toml",), **columns))
    assert [goal.key for goal in job.goals] == [*order, "balance"]
    every = (np.array(x) for x in itertools.product(range(3), repeat=n))
    best = min(ranked(x, people, order) for x in every if np.bincount(x).max() <= 3)
    assert ranked(job.model.solve(job.objective).labels, people, order) == best


def test_wishes_get_even_sizes_unless_a_rule_is_on_sizes(school):
    assert goals(school(f"solve {SOLVE} --json")) == [
        ("sizes", 0),
        ("avoids", 0),
        ("no wish met", 0),
        ("wishes", 7),
    ]
    assert goals(school(f"solve {SOLVE} --rule 'count() <= 5' --json"))[0] == ("avoids", 0)
    assert "-k 3" in school("solve class.xlsx --wishes friends").err


def test_the_workbook_keeps_types_and_lists_what_is_not_met(cli):
    day = datetime.date(2015, 3, 1)
    more = [
        ["born", "code", "ok"],
        *([day, code, True] for code in ("007", "12", "=1+1", 1e20, 1.5, "@x")),
    ]
    rows = [[*a, *b] for a, b in zip(CLASS, more, strict=True)]
    save_book("class.xlsx", pupils=rows)
    rules = "--rule \"count(sex == 'F') <= 2\" --rule \"together('Anna Lee', 'kim bo')\""
    rules += " --rule \"Soft(apart('Anna Lee', 'Kim, Bo'), 3)\" --in-cluster 'Anna Lee' elm"
    run = cli(f"solve {SOLVE} --cluster-names '=Oak,Elm' {rules} -o out.xlsx --report out.html")
    book = read_book("out.xlsx")
    assert list(book) == ["table", "lists", "totals", "not met", "summary"]
    clusters = [row.pop() for row in book["table"]]
    assert [row[:3] + row[4:] for row in book["table"]] == [row[:3] + row[4:] for row in rows]
    assert [type(row[-2]) for row in book["table"][1:]] == [str, str, str, float, float, str]
    members = {
        name: [x for x, own in zip(NAMES, clusters[1:], strict=True) if own == name]
        for name in ("=Oak", "Elm")
    }
    assert {column[0]: list(column[1:]) for column in zip(*book["lists"], strict=True)} == members
    assert book["totals"][0][:4] == ["cluster", "size", "sex == 'F'", "sex == 'F' at most"]
    assert [row[3] for row in book["totals"][1:]] == [2, 2]
    assert book["not met"][1][2] == "soft rule, of weight 3"
    assert ["Kim, Bo", "Elm", "wishes", "0 of 1 met; not with Zoë Smith (=Oak)"] in book["not met"]
    assert "3. people with no wish met: 2" in run.out
    with zipfile.ZipFile("out.xlsx") as parts:
        assert not any(b"<f>" in parts.read(name) for name in parts.namelist())
    page = Path("out.html").read_text("utf-8")
    places = [
        page.index(x)
        for x in ("<li>Zoë Smith", "in figures", "0 of 1 met", "<img", "The constraints")
    ]
    assert places == sorted(places)


def test_a_workbook_holds_the_clusters_and_the_rules_and_passes_them_on(cli):
    people = [
        ["name", "first", "second"],
        *([x, "art and design", "Bio"] for x in "PQR"),
        ["S", "", ""],
    ]
    projects = [["project", "places"], ["Art and Design", 1], ["Bio", 1], ["Code", 2], ["Total", 4]]
    save_book(
        "all.xlsx",
        Rules=[["Our rules"], ["Rule"], ["count() <= places"]],
        Clusters=projects,
        People=people,
    )
    run = cli("solve all.xlsx --choices first,second -o out.xlsx --json")
    assert goals(run) == [("worst rank", 3), ("ranks", 7)]
    assert read_book("out.xlsx")["not met"][1][1:] == [
        "Code",
        "rank",
        "has 3, and would have 1 in Art and Design",
    ]
    again = cli("solve out.xlsx --choices first,second --start out.xlsx --json")
    assert again.json["labels"] == run.json["labels"]
    assert cli("check out.xlsx").status == 0
    assert cli("check out.xlsx --rule 'count() < places'").status == 1


def test_numbers_that_name_clusters_are_names(cli):
    Path("rooms.csv").write_text("room,beds\n2,1\n1,2\n0,3\n")
    run = cli(
        "solve SHOPS --cluster-table rooms.csv --rule 'count() <= beds' --in-cluster Ash 2"
        " -o out.csv"
    )
    assert run.status == 0 and sorted(row[-1] for row in read_csv("out.csv")[1:]) == list("000112")
    assert read_csv("out.csv")[1][-1] == "2"
    assert cli("check out.csv --cluster-table rooms.csv --rule 'count() == beds'").status == 0


def test_why_not_answers_from_the_saved_result(school):
    school(f"solve {SOLVE} --cluster-names Oak,Elm -o out.xlsx")
    asking = f"why-not {SOLVE} --result out.xlsx"
    run = school(f"{asking} --with 'kim bo' 'anna lee' -o other.csv --json")
    assert (run.status, len(run.json["moved"]), run.json["minimal"]) == (0, 2, True)
    assert any("falls from" in each for each in run.json["worse"])
    clusters = [row[-1] for row in read_csv("other.csv")[1:]]
    assert clusters[3] == clusters[5] and sorted(clusters) == ["Elm"] * 3 + ["Oak"] * 3
    run = school(f"{asking} --rule 'mates() >= 1' --without 'Anna Lee' 'Anna Lee-Park'")
    assert run.status == 3 and "cannot be granted" in run.out
    assert "break a rule" in school(f"{asking} --max-size 2 --in 'Anna Lee' oak").err
    assert "Did you mean 'Anna Lee'" in school(f"{asking} --in 'Ana Lee' oak").err


@pytest.mark.parametrize("edited", [False, True])
def test_next_term_starts_from_this_terms_workbook(school, edited):
    school(f"solve {SOLVE} --cluster-names Oak,Elm -o term1.xlsx")
    book = read_book("term1.xlsx")
    header, *rows = book["table"]
    before = {row[0]: row[-1] for row in rows}
    rows = [
        [*row, "yes" if row[0] == "Anna Lee-Park" else ""] for row in rows if row[0] != "Kim, Bo"
    ]
    rows[2][3] = "zoe smith"
    rows.append(["New Kid", "M", 55, "anna lee park", "", 11, "", ""])
    table = [[*header, "locked"], *rows]
    if edited:
        save_book("term2.xlsx", **book | {"table": table})
    else:
        save_book("term2.xlsx", roster=[row[:-2] + row[-1:] for row in table])
    start = "term2.xlsx" if edited else "term1.xlsx"
    run = school(
        f"solve term2.xlsx --wishes friends --start {start} --lock locked -o out.csv --json"
    )
    assert run.status == 0, run.err
    after = {row[0]: row[-1] for row in read_csv("out.csv")[1:]}
    assert "those gone: Kim, Bo" in run.err
    assert (
        after["New Kid"] == after["Anna Lee-Park"] == after["Anna Lee"] == before["Anna Lee-Park"]
    )
    assert run.json["moved"] == ["Søren O'Brien"]


def test_a_state_keeps_the_goals_and_the_cluster_table(school):
    Path("rooms.csv").write_text("room,places\nOak,4\nElm,3\n")
    assert (
        school(f"feedback start {SOLVE} s --balance sex,score --cluster-table rooms.csv").status
        == 0
    )
    assert school("feedback add s --rule 'count() <= places' --rule 'mates() >= 1'").status == 0
    school("feedback show s -o out.xlsx")
    assert read_book("out.xlsx")["lists"][0] == ["Oak", "Elm"]


@pytest.mark.parametrize("header", ["id,name,friend", "Nr,name,friend", "student,remark,friend"])
def test_rows_with_numbers_for_ids_are_not_matched_by_position(cli, header):
    rows = ["1,Sam Lee,3", "2,Sam Lee,4", "3,Bo,1", "4,Di,2"]
    Path("a.csv").write_text("\n".join([header, *rows]))
    Path("b.csv").write_text("\n".join([f"{header},lock", *(f"{x},yes" for x in rows[::-1])]))
    cli("solve a.csv -k 2 --wishes friend -o a_out.csv")
    cli("solve b.csv --wishes friend --start a_out.csv --lock lock -o b_out.csv")
    first, second = ({row[0]: row[-1] for row in read_csv(x)} for x in ("a_out.csv", "b_out.csv"))
    assert first == second and first["1"] == first["3"]
    assert "granted already" in cli("why-not a_out.csv --wishes friend --with 1 3").out


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("name,f\nAda,Bo\nBo,\nAda,Bo", "--wishes f", "row 4: 'Ada' is also in row 2"),
        ("name,f\n,-\nAda,Bo\nBo,", "--wishes f", "row 2: the name is empty"),
        ("id,x\n3,0\n1,1\n2,5", "--rule 'apart(1, 2)'", "--id id"),
        ("name,f\na,Robots\nb,Robots\nc,robots\nd,Robot", "--choices f", "mean 'Robots'?"),
    ],
)
def test_what_could_be_misread_is_refused(cli, text, options, message):
    Path("in.csv").write_text(text)
    run = cli(f"solve in.csv -k 2 {options}")
    assert run.status == 2 and message in run.err


def test_a_form_with_a_grid_of_ranks_a_comma_in_a_heading_and_a_total(cli):
    Path("in.csv").write_text(
        'Email,Your name,Rank [Art],Rank [Bio],"With (one, or two)",fee\n'
        'a@x,"Rao, Dev",1,2,"King, Ada",1\nb@x,Ada King,1,,Dev Rao,2\n'
        "c@x,Cy,2,1,anyone,\n,Total,,,,3"
    )
    columns = "--choices 'Rank [Art],Rank [Bio]' --wishes 'With (one, or two)'"
    assert cli(f"solve in.csv {columns} -o out.xlsx").status == 0
    assert read_book("out.xlsx")["lists"] == [["Art", "Bio"], ["Rao, Dev", "Cy"], ["Ada King", ""]]


def test_nobody_is_left_out_for_the_sake_of_the_ranks(cli):
    Path("in.csv").write_text("name,first\nAda,A\nBen,A\nCy,B\nDi,B\nEv,B\n")
    run = cli("solve in.csv --choices first --max-size 2 --outliers 3 -o out.xlsx --json")
    assert goals(run) == [("left out", 1), ("worst rank", 1), ("ranks", 4)]
    assert read_book("out.xlsx")["not met"][1][2:] == ["a place", "is left out"]


def test_classes_keep_their_numbers_and_other_commands_know_the_goals(cli):
    Path("in.csv").write_text("name,friend,x,cluster\nA,B,1,1\nB,A,2,2\nC,D,8,1\nD,C,9,2\n")
    assert "wishes met: 0 of 4" in cli("check in.csv --wishes friend").out
    cli("solve in.csv --wishes friend --start in.csv --in-cluster a 1 -o out.csv")
    assert [row[-1] for row in read_csv("out.csv")[1:]] == list("1122")
    front = cli("pareto in.csv -k 2 --wishes friend --balance x --between wishes balance --json")
    assert [each["wishes"] for each in front.json["front"]] == [4, 0]
