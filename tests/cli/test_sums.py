from pathlib import Path

import pytest

from tests.cli.conftest import partition, read_csv

SCORES = "left,right,score\na,b,0.9\nb,c,0.8\na,c,0.1\nd,e,0.7\n"
RECORDS = "id,source,name\na,x,=Ann\nb,y,Anne\nc,z,Anna\nd,x,Bo\ne,x,Bob\nf,y,Cy\n"


@pytest.mark.parametrize(
    "scores",
    [
        SCORES,
        SCORES.partition("\n")[2],
        SCORES.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        SCORES + "b,a,0.9\na,a,1\n",
        ",score,left,right\n0,0.9,a,b\n1,0.8,b,c\n2,0.1,a,c\n3,0.7,d,e\n",
    ],
)
def test_scored_pairs_become_entities(cli, scores):
    Path("scores.csv").write_text(scores, newline="")
    Path("records.csv").write_text(RECORDS)
    alone = cli("link scores.csv --threshold 0.5 --json").json
    assert (partition(alone["labels"]), alone["value"]) == ("01|2|34", pytest.approx(0.3))
    cli("link scores.csv --threshold 0.5 --records records.csv --one-per source -o out.csv")
    header, *rows = read_csv("out.csv")
    assert header == ["id", "source", "name", "cluster_centre", "cluster"]
    assert partition(row[-1] for row in rows) == "01|2|3|4|5"
    assert sorted(row[-1] for row in rows if row[-2] == "1") == list("01234")
    assert rows[0][2] == "'=Ann"


@pytest.mark.parametrize(
    ("extra", "flags", "message"),
    [
        ("", "", "Give --threshold"),
        ("a,q,1\n", "--threshold 0.5 --records records.csv", "row 6, column 'right': no point has"),
        ("a,d,\n", "--threshold 0.5", "row 6, column 'score'"),
        ("", "--threshold 0.5 -o scores.csv", "would replace the input"),
    ],
)
def test_bad_scores_are_named(cli, extra, flags, message):
    Path("scores.csv").write_text(SCORES + extra)
    Path("records.csv").write_text(RECORDS)
    run = cli(f"link scores.csv {flags}")
    assert run.status == 2
    assert message in run.err


def test_a_score_is_never_taken_for_an_id(cli):
    Path("scores.csv").write_text("left,score\na,0.9\nb,0.8\n")
    assert "two columns that name points" in cli("link scores.csv --threshold 0.5").err


def test_medoids_are_marked_and_the_output_reads_back(cli):
    cli("solve SHOPS -k 2 --minimize medoid-distance -o out.csv")
    assert [row[0] for row in read_csv("out.csv") if row[-2] == "1"] == ["Ash", "Elm"]
    run = cli(
        "solve out.csv --id shop --ignore owner,staff -k 2 --minimize radius -o again.xlsx --json"
    )
    assert run.json["columns"] == ["x", "y"]


@pytest.mark.parametrize(
    ("flags", "moved"),
    [
        ("--max-moves 0", []),
        ("--max-moves 1", [2]),
        ("--move-cost 1", [2]),
        ("--move-cost 99", []),
        ("--minimize moves --then inertia --max-size 2", [2]),
    ],
)
def test_a_plan_changes_a_little(cli, flags, moved):
    Path("old.csv").write_text("cluster\n1\n1\n1\n0\n")
    assert cli(f"solve line.csv --start old.csv {flags} --json").json["moved"] == moved


def test_the_front_of_moves_and_inertia(cli):
    Path("old.csv").write_text("cluster\n1\n1\n1\n0\n")
    front = cli("pareto line.csv -k 2 --start old.csv --between moves inertia --json").json["front"]
    assert [(each["moves"], round(each["inertia"], 1)) for each in front] == [(0, 60.7), (1, 2.5)]


def test_a_spec_adds_up_objectives_on_columns(cli):
    Path("sites.csv").write_text("old,north,south\n0,5,1\n0,2,1\n,1,3\n")
    Path("spec.toml").write_text(
        """[objective]
        type = "WeightedSum"
        factors = [1, 2]
        objectives = [
            {type = "MinimizeCost", costs = ["north", "south"]},
            {type = "MinimizeMoves", labels = "old"},
        ]
        """
    )
    found = cli("solve sites.csv -k 2 --spec spec.toml --json").json
    assert (found["labels"], found["values"], found["status"]) == ([1, 0, 0], [4, 1], "optimal")


def test_points_are_updated_removed_and_restored(cli):
    cli("feedback start SHOPS s.state -k 2 --max-size 12 --size-column staff -o first.csv")
    Path("changed.csv").write_text("shop,x,y,owner,staff\nAsh,0,0,Kim,6\n")
    assert (
        len(cli("feedback update-points s.state changed.csv -o out.csv --json").json["moved"]) == 1
    )
    assert read_csv("out.csv")[1][:5] == ["Ash", "0", "0", "Kim", "6"]
    cli("feedback remove-points s.state Birch Fir --moves 2 -o out.csv")
    assert [row[0] for row in read_csv("out.csv")] == ["shop", "Ash", "Cedar", "Dale", "Elm"]
    Path("changed.csv").write_text("shop,x,y,owner,staff\nAsh,1,0,Kim,6\n")
    assert "column 'x': this cannot change" in cli("feedback update-points s.state changed.csv").err
    cli("feedback undo s.state")
    cli("feedback undo s.state -o out.csv")
    assert read_csv("out.csv") == read_csv("first.csv")


SPLINK = """source_dataset_l,unique_id_l,source_dataset_r,unique_id_r,match_weight
crm,1,shop,2,6.6
crm,2,shop,3,5.6
crm,3,shop,1,5
"""


@pytest.mark.parametrize(
    "flags", ["", "--columns unique_id_l,unique_id_r,match_weight", "--records records.csv"]
)
def test_a_key_in_two_columns(cli, flags):
    Path("scores.csv").write_text(SPLINK)
    keys = [[source, str(number)] for source in ("crm", "shop") for number in (1, 2, 3)]
    Path("records.csv").write_text(
        "\n".join(map(",".join, [["source_dataset", "unique_id"], *keys]))
    )
    assert cli(f"link scores.csv {flags} -o out.csv").status == 0
    rows = read_csv("out.csv")[1:]
    assert ([row[:2] for row in rows], partition(row[-1] for row in rows)) == (keys, "04|15|23")
