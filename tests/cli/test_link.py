"""From scored pairs to merged records."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.cli.conftest import partition, read_book, read_csv

RECORDS = """id,name,city,born,spent
a,Jon Smith,,1980-02-01,10
b,John Smith,leeds,1980-01-02,
c,John  smith,Leeds,,2.5
d,J. Smith Jr,York,1981-01-01,1
e,Ann,,,
"""
SCORES = "left,right,score\na,b,5\na,c,5\na,d,5\nb,e,-1\n"


@pytest.fixture
def records(cli):
    Path("records.csv").write_text(RECORDS)
    Path("scores.csv").write_text(SCORES)
    return cli


@pytest.mark.parametrize(
    ("keep", "expected"),
    [
        ("", ["a", "John Smith", "leeds", "1980-02-01", "10"]),
        (
            "name=best city=last born=min spent=sum",
            ["a", "Jon Smith", "York", "1980-01-02", "13.5"],
        ),
        (
            "name=longest city=all spent=mean",
            ["a", "John  smith", "leeds; Leeds; York", "1980-02-01", "4.5"],
        ),
        ("city=first born=max spent=min", ["a", "John Smith", "leeds", "1981-01-01", "1"]),
    ],
)
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_each_column_is_merged_by_its_rule(records, keep, expected, kind):
    pd.read_csv("records.csv").to_parquet("records.parquet")
    rules = "".join(f" --keep {each}" for each in keep.split())
    run = records(f"link scores.csv --records records.{kind} --merged m.csv -o out.xlsx{rules}")
    header, smith, ann = read_csv("m.csv")
    assert header[5:] == ["cluster_ids", "cluster_size", "cluster"]
    assert smith == [*expected, "a; b; c; d", "4", "0"]
    assert ann == ["e", "Ann", "", "", "", "e", "1", "1"]
    assert read_book("out.xlsx")["merged"][1][:3] == expected[:3]
    assert "in id" in run.out


def test_a_bad_rule_for_merging_is_refused(records):
    command = "link scores.csv --records records.csv --merged m.csv --keep"
    assert "Did you mean longest?" in records(f"{command} name=longst").err
    assert "row 2, column 'name'" in records(f"{command} name=sum").err
    assert (
        "would replace the input"
        in records("link scores.csv --records records.csv --merged records.csv").err
    )


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("ids", [[1, 2, 3], ["1", "2", "3"]])
def test_splinks_predictions_join_back_to_their_sources(cli, kind, ids):
    scores = pd.DataFrame({"match_weight": [6.6, 5.6, -3], "match_probability": [0.99, 0.98, 0.1]})
    scores = scores.assign(source_dataset_l="crm", source_dataset_r="shop", unique_id_l=ids)
    scores = scores.assign(unique_id_r=ids[1:] + ids[:1], name_l="x", name_r="y", match_key="0")
    getattr(scores, f"to_{kind}")(f"p.{kind}", index=False)
    sources = pd.DataFrame({"source_dataset": ["crm"] * 3 + ["shop"] * 3, "unique_id": ids * 2})
    cli(f"link p.{kind} -o out.{kind}")
    found = getattr(pd, f"read_{kind}")(f"out.{kind}")
    found = found if kind == "parquet" else found.astype({"unique_id": type(ids[0])})
    assert partition(sources.merge(found).cluster) == "04|15|2|3"
    for name, own in sources.groupby("source_dataset"):
        own[["unique_id"]].assign(note=name).to_csv(f"{name}.csv", index=False)
    run = cli(f"link p.{kind} --records crm.csv --records shop.csv --json")
    assert partition(run.json["labels"]) == "04|15|2|3"


def test_a_saved_linkage_asks_and_learns(records):
    assert records("link scores.csv --state s").status == 0
    assert "exists" in records("link scores.csv --state s").err
    assert len(records("feedback suggest s -n 2 --json").json["pairs"]) == 2
    run = records("feedback add s --must-link e b --strategy learn --json")
    assert partition(run.json["labels"]) == "01234"


@pytest.mark.parametrize(("threshold", "weight"), [(0.8, 0.01), (0.2, 1)])
def test_negative_scores_count_less_where_the_threshold_proves_high(cli, threshold, weight):
    rng, n = np.random.default_rng(0), 900
    true = [(a, b) for a in range(n) for b in range(a + 1, a // 3 * 3 + 3)]
    false = [(a, b) for a, b in rng.integers(n, size=(600, 2)) if a // 3 != b // 3]
    scores = np.append(rng.uniform(0.6, 1, len(true)), rng.uniform(0, 0.3, len(false)))
    pd.DataFrame(true + false, columns=["left", "right"]).assign(score=scores).to_csv(
        "s.csv", index=False
    )
    pd.DataFrame({"id": range(n), "from": np.arange(n) % 3}).to_csv("r.csv", index=False)
    command = f"link s.csv --records r.csv --threshold {threshold} --json"
    assert cli(f"{command} --one-per from").json["against"] == pytest.approx(weight, abs=0.1)
    assert cli(f"{command} --one-per from --against 1").json["against"] == 1
    assert cli(command).json["against"] == 1


def test_sources_that_splink_has_numbered_are_the_files_in_order(cli):
    Path("p.csv").write_text(
        "match_weight,source_dataset_l,source_dataset_r,unique_id_l,unique_id_r\n"
        "5,__splink__input_table_0,__splink__input_table_1,1,2\n"
    )
    for name in "crm", "shop":
        Path(f"{name}.csv").write_text(f"unique_id;spent\n1;0,5\n2;{len(name)},25\n")
    cli("link p.csv --records crm.csv --records shop.csv --merged m.csv --keep spent=sum")
    assert read_csv("m.csv", ";")[1][2:4] == ["4,75", "crm:1; shop:2"]
