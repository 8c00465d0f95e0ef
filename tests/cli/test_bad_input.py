from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("solve missing.csv -k 2", "Cannot read missing.csv"),
        ("solve shops.csv -k 2 --columns shop,x", "row 2, column 'shop'"),
        ("solve line.csv --max-size 2 --max-size 9", "--max-size is given 2 times"),
        ("solve line.csv -k 2 --clusters=3", "-k/--clusters is given 2 times"),
        ("solve line.csv -k 2 --header --no-header", "given 2 times"),
        ("feedback show s -o a.csv -o b.csv", "given 2 times"),
        ("solve line.csv -k 2 --encoding nonesuch", "--encoding nonesuch is unknown"),
        ("solve line.csv -k 2 --symmetrize mean", "Add --distances"),
        ("solve line.csv", "how many clusters"),
        ("solve line.csv -k 3-2", "a range such as 2-5"),
        ("solve line.csv -k 9", "-k 9 asks for more clusters"),
        ("solve line.csv -k 2 --wrong", "No such option"),
        ("solve line.csv -k 2 --minimize ratio --maximize separation", "one objective"),
        ("solve line.csv -k 2 --max-diameter nan", "not nan"),
        ("solve line.csv -k 2 --must-link 0 4", "Rows run from 0 to 3"),
        ("solve line.csv -k 2 --index-base 2", "0 or 1"),
        ("solve line.csv -k 2 --distances --id x", "--id is for a table"),
        ("solve SHOPS -k 2 --must-link 0Ash Elm", "Did you mean 'Ash'?"),
        ("solve SHOPS -k 2 --apart boss", "Give --apart one of"),
        ("solve SHOPS -k 2 --size-column staff", "needs a limit"),
        ("solve SHOPS -k 2 --size-column owner --max-size 3", "row 2, column 'owner'"),
        ("solve SHOPS -k 2 --metric haversine --standardize", "needs degrees"),
        ("solve SHOPS -k 2 --constraints line.csv", "pass --constraints-delimiter"),
        ("solve line.csv -k 2 -o line.csv", "would replace the input"),
        ("solve line.csv -k 2 --report ./line.csv", "would replace the input"),
        ("solve SHOPS -k 2 --constraints line.csv -o line.csv", "would replace the input"),
        ("solve line.csv -k 2 -o out.csv --report out.csv", "Two outputs"),
        ("solve line.csv -k 2 -o nowhere/out.csv", "no folder"),
        ("solve line.csv -k 2 --plot out.txt", ".png"),
        ("check line.csv", "Give --label-column one of"),
        ("pareto line.csv -k 2 -o out.csv", "--pick and -o"),
        ("pareto line.csv -k 2 -o out.csv --pick 2", "from 1 to 1"),
        ("cross-check line.csv -k 2 --dimacs line.csv", "would replace the input"),
        ("feedback start line.csv line.csv -k 2", "would replace the input"),
        ("feedback start line.csv shops.csv -k 2", "shops.csv exists"),
        ("feedback undo line.csv", "not a saved"),
        ("feedback undo missing", "feedback start"),
    ],
)
def test_bad_input_gets_a_message_and_touches_no_file(cli, command, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    run = cli(f"{command} --json")
    assert (run.status, run.json["status"]) == (2, "error")
    assert message in run.err and message in run.json["error"]
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("limit = ", "spec.toml: Invalid value"),
        ("k = 3", "not 'k'"),
        ("[constraint]\ntype = 'MustLink'", "only [[constraint]] tables"),
        ("[objective]\ntype = 'MustLink'", "objective: type is 'MustLink'"),
        ("[[constraint]]\ntype = 'max-diameter'", "constraint 1: MaxDiameter needs 'limit'"),
        ("[[constraint]]\ntype = 'MaxDiameter'\nlimt = 1", "has no 'limt'"),
        ("[[constraint]]\ntype = 'MaxDiameter'\nlimit = '1'", "must be a number"),
        ("[[constraint]]\ntype = 'MaxDiameter'\nlimit = 1\ndims = 'z'", "no column 'z'"),
        ("[[constraint]]\ntype = 'MaxDiameter'\nlimit = 1\ndims = 'staff'", "unknown column"),
        ("[[constraint]]\ntype = 'MaxDiameter'\nlimit = 1\nmetric = [1]", "metric must be"),
        ("[[constraint]]\ntype = 'MaxDiameter'\nlimit = 1\nweight = 0", "constraint 1: the weight"),
        ("[[constraint]]\ntype = 'MustLink'\npoints = 'Ash'", "two points or more"),
        ("[[constraint]]\ntype = 'InCluster'\npoint = 'Oak'\ncluster = 0", "the id 'Oak'"),
    ],
)
def test_a_bad_spec_is_named_with_the_place(cli, spec, message):
    Path("spec.toml").write_text(spec)
    run = cli("solve SHOPS -k 2 --spec spec.toml")
    assert (run.status, run.out) == (2, "")
    assert message in run.err


def test_pictures_without_matplotlib_name_the_extra(cli, monkeypatch):
    monkeypatch.setattr("satclust.cli.outputs.find_spec", lambda name: None)
    run = cli("solve line.csv -k 2 --plot out.png")
    assert run.status == 2 and "satclust[plot]" in run.err
