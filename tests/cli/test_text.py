"""Rules and objectives as text."""

import itertools
from pathlib import Path

import numpy as np
import pytest

import satclust as sc
from satclust.cli.job import Job
from satclust.cli.options import Options
from satclust.cli.text.reader import read_condition, read_value
from satclust.cli.text.syntax import MAX_DEPTH, MAX_LENGTH, Syntax

PUPILS = """name,sex,class,Test score,hours,needs,speaks,born,friend,first,x,y,2nd
Ann,F,a,50,3,yes,fr,2015-01-10,Bo,Oak,0,0,1
Bo,M,b,,1,,de,2015-06-01,"Ann, Cy",Elm,1,0,2
Cy,m,a,80,2,no,fr,2016-02-01,Di,Oak,5,1,3
Di,F,b,70,4,Yes,de,2015-12-31,,Elm,6,3,4
Éa,F,a,60,2,no,de,2016-03-01,ann,Elm,2,2,5
"""
ROOMS = "room,places,ramp,teaches\nOak,3,yes,fr\nElm,2,no,de\n"
GIRL, NEEDS = np.array([1, 0, 0, 1, 1], bool), np.array([1, 0, 0, 1, 0], bool)
HOURS, SCORE = np.array([3, 1, 2, 4, 2]), np.array([50, np.nan, 80, 70, 60])
FRIENDS, FIRST = {0: [1], 1: [0, 2], 2: [3], 4: [0]}, np.array([0, 1, 0, 1, 1])
LABELLINGS = [np.array(x) for x in itertools.product([0, 1], repeat=5) if len(set(x)) == 2]


def each(test):
    return lambda labels: all(test(labels == c, c) for c in (0, 1))


def mates(labels):
    return {a: sum(labels[b] == labels[a] for b in own) for a, own in FRIENDS.items()}


def loads(labels):
    return [HOURS[labels == c].sum() for c in (0, 1)]


RULES = {
    "count() <= places": each(lambda m, c: m.sum() <= [3, 2][c]),
    "places - 1 <= count() <= 2 * (places - 1)": each(
        lambda m, c: [2, 1][c] <= m.sum() <= [4, 2][c]
    ),
    "count() == [2, 3]": each(lambda m, c: m.sum() == [2, 3][c]),
    "count(sex = \u2018f\u2019) = 0 OR count(SEX == 'F') \u2265 2": each(
        lambda m, c: GIRL[m].sum() != 1
    ),
    "count(sex == 'F') == 0 | count(sex == 'F') >= 2": each(lambda m, c: GIRL[m].sum() != 1),
    "count(class == 'a' and not needs) <= 1": each(lambda m, c: m[[2, 4]].sum() <= 1),
    "count(class in ['b'] or hours > 2.5) <> 2": each(lambda m, c: m[[0, 1, 3]].sum() != 2),
    "count(`Test score` == '') + count(2nd >= 5) < 2": each(lambda m, c: m[[1, 4]].sum() < 2),
    "count(born < '2015-09-01') == 1": each(lambda m, c: m[:2].sum() == 1),
    "count('ann', 'Ea') <= 1": each(lambda m, c: m[[0, 4]].sum() <= 1),
    "60 < mean(`test score`)": each(
        lambda m, c: m[[0, 2, 3, 4]].sum() == 0 or np.nanmean(SCORE[m]) > 60
    ),
    "largest(hours) - smallest(hours) <= 1": each(lambda m, c: np.ptp(HOURS[m]) <= 1),
    "total(hours * 2 + 1).between(13, 16)": each(lambda m, c: 13 <= (2 * HOURS[m] + 1).sum() <= 16),
    "abs(total(hours) - sum(hours) / 2) ** 2 <= 1": each(lambda m, c: abs(HOURS[m].sum() - 6) <= 1),
    "distinct(sex) == 1": each(lambda m, c: len(set(GIRL[m])) == 1),
    "count(needs) == 0 or ramp == 'yes'": each(lambda m, c: c == 0 or not NEEDS[m].any()),
    "implies(count(needs) >= 1, places >= 3)": each(lambda m, c: c == 0 or not NEEDS[m].any()),
    "speaks == teaches": lambda x: x.tolist() == [0, 1, 0, 1, 1],
    "sum(speaks != teaches) <= 1": lambda x: (x != [0, 1, 0, 1, 1]).sum() <= 1,
    "chosen(x, y) <= 3": lambda x: x[2] == x[3] == 1,
    "map(count(), [0, 1, 0, 0, 1, 0]) == 1": each(lambda m, c: m.sum() in (1, 4)),
    "any(not count() < 4)": lambda x: x.sum() in (1, 4),
    "(not together('Ann', 'Bo')) + count()['Oak'] >= 4": lambda x: (x[0] != x[1]) - x.sum() >= -1,
    "implies(true, count() <= 3)": lambda x: x.sum() in (2, 3),
    "mates() >= 1": lambda x: min(mates(x).values()) >= 1,
    "mates(friend) >= 1 or not needs": lambda x: mates(x)[0] >= 1,
    "mates(friend, scores=hours)['Ann'] >= 3": lambda x: x[0] == x[1],
    "max(within()) <= 1": each(
        lambda m, c: sum(m[a] & m[b] for a in FRIENDS for b in FRIENDS[a]) <= 1
    ),
    "sum(rank() >= 2) <= 1": lambda x: (x != FIRST).sum() <= 1,
    "count()['oak'] - count()[1] == 1": lambda x: x.sum() == 2,
    "diameter(x) <= 2": lambda x: x[0] == x[1] == x[4] != x[2] == x[3],
    "any(count() == 1) and not together('Ann', 'Bo')": lambda x: x.sum() in (1, 4) and x[0] != x[1],
    "AtLeast(2, apart('Ann', 'Bo'), InCluster('Cy', 'Elm'), all(count() >= 2))": lambda x: (
        int(x[0] != x[1]) + (x[2] == 1) + (x.sum() in (2, 3)) >= 2
    ),
    " or ".join(f"total(hours) == {n}" for n in range(2, 11)): each(
        lambda m, c: 2 <= HOURS[m].sum() <= 10
    ),
}
VALUES = {
    "max(total(hours)) - min(total(hours))": lambda x: np.ptp(loads(x)),
    "total(hours).max() * -0.5": lambda x: -max(loads(x)) / 2,
    "sum(max(0, total(hours) - 2 * places))": lambda x: sum(
        np.maximum(np.subtract(loads(x), [6, 4]), 0)
    ),
    "sum(mates() * hours) - sum(rank())": lambda x: (
        sum(HOURS[a] * met for a, met in mates(x).items()) - 5 - (x != FIRST).sum()
    ),
    "sum(chosen(abs(hours - places)))": lambda x: np.abs(HOURS - np.array([3, 2])[x]).sum(),
    " + ".join(["max(count())"] * 100): lambda x: 100 * max(x.sum(), 5 - x.sum()),
}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")
    (folder / "pupils.csv").write_text(PUPILS, encoding="utf-8")
    (folder / "rooms.csv").write_text(ROOMS)
    given = {"columns": ("x", "y"), "wishes": ("friend",), "choices": ("first",), "clusters": 2}
    return Job.read(Options(folder / "pupils.csv", cluster_table=folder / "rooms.csv", **given))


@pytest.mark.parametrize("text", RULES, ids=lambda text: text[:40])
def test_a_rule_means_what_it_says_and_reads_back(job, text):
    rule = read_condition(Syntax(text, "here"), job.dataset)
    model = job.model.with_constraints(rule)
    expected = [bool(RULES[text](labels)) for labels in LABELLINGS]
    assert len(set(expected)) == 2
    assert [not model.violations(labels) for labels in LABELLINGS] == expected
    assert sorted(
        map(tuple, model.replace(constraints=[rule, sc.count()[0] >= 1]).solutions())
    ) == [tuple(labels) for labels, holds in zip(LABELLINGS, expected, strict=True) if holds]
    again = read_condition(Syntax(repr(rule), "printed"), job.dataset)
    assert again == rule and repr(again) == repr(rule)


@pytest.mark.parametrize("text", VALUES, ids=lambda text: text[:40])
def test_a_value_means_what_it_says_and_reads_back(job, text):
    goal = sc.Minimize(read_value(Syntax(text, "here"), job.dataset))
    found = [goal.evaluate(job.model.data, labels.astype(np.int32)) for labels in LABELLINGS]
    assert found == pytest.approx([VALUES[text](labels) for labels in LABELLINGS])
    assert sc.Minimize(read_value(Syntax(repr(goal.value), "printed"), job.dataset)) == goal


def test_a_repaired_rule_reads_back(job):
    rule = read_condition(Syntax("count() <= places - 1", "here"), job.dataset)
    (loosened,) = (x for each in job.model.with_constraints(rule).repairs() for x in each.added)
    assert read_condition(Syntax(repr(loosened), "printed"), job.dataset) == loosened != rule


@pytest.mark.parametrize(
    ("text", "pointed", "said"),
    [
        ("total(huors) <= 4", "huors", "Did you mean hours?"),
        ("mean(score) <= 4", "score", "Did you mean `Test score`?"),
        ("mean(Test score) <= 4", "Test score", "`backticks`"),
        ("totl(hours) <= 4", "totl", "Did you mean total?"),
        ("count <= 4", "count", "write count()"),
        ("count(sex == F) <= 4", "F", "quotation marks"),
        ("count(speaks == 'frr') <= 4", "speaks == 'frr'", "Did you mean 'fr'?"),
        ("count(speaks) <= 4", "count(speaks)", "row 2, column 'speaks': 'fr' is neither"),
        ("total(`Test score`) <= 4", "total(`Test score`)", "row 3, column 'Test score'"),
        ("count((sex == 'F') <= 4", "(", "not closed"),
        ("count(sex == 'F) <= 4", "'", "not closed"),
        ("count() <=", "<=", "missing after"),
        ("count() <= * 4", "*", "cannot stand here"),
        ("count() <= 5%", "%", "0.05"),
        ("Soft(total(hours) <= 2,300)", "2,300", "no comma"),
        ("chosen([]) > 0", "chosen([])", "empty"),
        ("count()", "count()", "Compare it"),
        ("sum(hours) <= 40", "sum(hours) <= 40", "total(...)"),
        ("count() <= hours", "count() <= hours", "for each point"),
        ("count() * count() <= 4", "count() * count()", "product"),
        ("count() ** 3 <= 4", "count() ** 3", "only power"),
        ("count() <= 9 ** 9 ** 9 - 9 ** 9 ** 9", "count() <= 9", "not a number"),
        ("together('Ann', 'Bob')", "'Bob'", "Did you mean 'Bo'?"),
        ("count()['Ash'] >= 1", "'Ash'", "unknown"),
        ("total() >= 1", "total()", "total(column)"),
        ("__import__('os').system('touch owned')", "system", "no function"),
        ("hours.__class__", "__class__", "needs brackets"),
    ],
)
def test_a_mistake_is_pointed_at(job, text, pointed, said):
    with pytest.raises(sc.InputError) as error:
        read_condition(Syntax(text, "--rule"), job.dataset)
    message, line, pointer = str(error.value).splitlines()
    assert message.startswith("--rule: ") and said in message
    assert line[pointer.index("^") : len(pointer)].startswith(pointed)


@pytest.mark.parametrize(
    "text",
    [
        "1" * (MAX_LENGTH + 1),
        "(" * (MAX_DEPTH + 1) + "count() >= 1" + ")" * (MAX_DEPTH + 1),
        "not " * 2_000 + "count() >= 1",
        "-" * 9_000 + "count() >= 1",
        "1-" * 4_000 + "count() >= 1",
        "max(1, " * 30 + "count()" + ")" * 30 + " >= 1",
    ],
    ids=range(6),
)
def test_text_past_a_limit_is_refused_before_any_file_is_read(cli, text):
    run = cli(f"solve absent.csv -k 2 --rule='{text}'")
    assert run.status == 2 and "limit is" in run.err


def test_a_column_in_an_expression_is_no_coordinate_unless_a_diameter_needs_it(cli):
    run = cli("solve shops.csv -k 2 --rule 'total(staff) <= 9' --rule 'diameter(x) <= 9' --json")
    assert run.json["columns"] == ["x", "y"]


def test_a_column_of_both_tables_is_an_error(cli):
    Path("rooms.csv").write_text("room,staff\nA,3\nB,3\n")
    run = cli("solve shops.csv --cluster-table rooms.csv --rule 'count() <= staff'")
    assert run.status == 2 and "both the points and the clusters" in run.err


def test_names_keep_their_meaning_and_texts_break_ties(cli):
    assert cli("solve line.csv -k 2 --minimize diameter --json").json["value"] == 2
    run = cli(
        "solve shops.csv -k 2 --minimize 'max(total(staff))' --then 'maximize min(count())' --json"
    )
    assert (run.json["status"], run.json["values"]) == ("optimal", [9, 3])
    assert "Did you mean diameter?" in cli("solve line.csv -k 2 --minimize diamter").err
    assert "only be maximized" in cli("solve line.csv -k 2 --minimize separation").err
    assert "single value" in cli("solve line.csv -k 2 --minimize 'count()'").err


def test_a_spec_and_a_file_of_rules_take_text(cli):
    Path("spec.toml").write_text(
        'rules = ["count() >= 2"]\n[objective]\nmaximize = "max(total(staff))"\n'
        "[[constraint]]\nrule = \"apart('Elm', 'Cedar')\"\nweight = 2\n"
    )
    Path("rules.txt").write_text(
        "# sizes\ncount() >= 2\n\nSoft(apart('Elm', 'Cedar'), 2)\nMaximize max(total(staff))\n"
    )
    Path("rules.csv").write_text(
        "why;rule;weight\nfair;count() >= 2;\n;apart('Elm', 'Cedar');2,5\n"
        ";maximize max(total(staff));\n"
    )
    for given in "--spec spec.toml", "--rules rules.txt", "--rules rules.csv":
        assert cli(f"solve shops.csv -k 2 {given} --json").json["value"] == 12
    Path("rules.txt").write_text("count() >= 2\n\ntotal(staf) >= 1\n")
    assert (
        "rules.txt, row 3: There is no column 'staf'"
        in cli("solve shops.csv --rules rules.txt").err
    )


def test_a_state_takes_rules_as_text_and_new_points_obey_them(cli):
    rules = "--rule 'total(staff) <= 10' --rule \"count(owner == 'kim') <= 1\""
    assert cli(f"feedback start SHOPS s -k 2 {rules}").status == 0
    assert cli("feedback add s --rule 'count() >= 2'").status == 0
    Path("new.csv").write_text("shop,x,y,owner,staff\nGum,8,1,Lee,3\n")
    labels = np.array(cli("feedback add-points s new.csv --json").json["labels"])
    assert np.bincount(labels, [2, 3, 4, 2, 5, 1, 3]).tolist() == [10, 10]
    Path("new.csv").write_text("shop,x,y,owner,staff\nHaw,8,1,KIM,0\n")
    assert cli("feedback add-points s new.csv").status == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('rule,weight\ncount() <= 2,"1,000"', "may be 1000 or 1"),
        ("count() <= 2\nrule\ncount() >= 1", "row 1 is above the header"),
        ("#,rule\n#1,count() <= oops", "row 2: There is no column 'oops'"),
        ("rule,weight", "found no rule"),
    ],
)
def test_no_rule_in_a_file_is_dropped_or_misread(cli, text, message):
    Path("rules.csv").write_text(text)
    assert message in cli("solve line.csv -k 2 --rules rules.csv").err
