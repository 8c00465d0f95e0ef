"""Lists of pairs: a heading, a score or a remark is never a record, and two keys are never one."""

import pytest

from satclust.errors import InputError
from satclust.files.scores import read_listed

PEOPLE = [("Anna", "Bert"), ("Bert", "Carl")]
NUMBERED = [("1", "2"), ("2", "3")]


def named(listed):
    return [(listed.ids[a], listed.ids[b]) for a, b in listed.pairs]


@pytest.mark.parametrize(
    ("text", "pairs", "numbers"),
    [
        ("left,right/Anna,Bert/Bert,Carl", PEOPLE, [1, 1]),
        ("Name 1;Name 2/Anna;Bert/Bert;Carl", PEOPLE, [1, 1]),
        ("a,b/Anna,Bert/Bert,Carl", PEOPLE, [1, 1]),
        ("0,1,2/Anna,Bert,5/Bert,Carl,6", PEOPLE, [5, 6]),
        ("Anna,Bert/Bert,Carl", PEOPLE, [1, 1]),
        ("Anna,Bert,same person/Bert,Carl,a typo", PEOPLE, [1, 1]),
        ("5,Anna,Bert/6,Bert,Carl", PEOPLE, [5, 6]),
        ("Anna,5,Bert/Bert,6,Carl", PEOPLE, [5, 6]),
        ("note,one,other,value/seen,Anna,Bert,5/new,Bert,Carl,6", PEOPLE, [5, 6]),
        ("a,b,score,remark/Anna,Bert,5,/Bert,Carl,6,call on 3 May", PEOPLE, [5, 6]),
        ("confidence,left,right/0.9,1,2/0.8,2,3", NUMBERED, [0.9, 0.8]),
        ("votes,idA,idB/7,1,2/9,2,3", NUMBERED, [7, 9]),
        ("0.9,1,2/0.8,2,3", NUMBERED, [0.9, 0.8]),
        ("-4,1,2/7,2,3", NUMBERED, [-4, 7]),
        ("1,2,bridge/2,3,ferry", NUMBERED, [1, 1]),
        (",x,y,sim/0,1,2,0.9/1,2,3,0.8", NUMBERED, [0.9, 0.8]),
        ("sim,p,q/90,1,2/80,2,3", NUMBERED, [90, 80]),
        ("1.0,1,2/0.0,2,3", NUMBERED, [1, 0]),
        ("left,right,2024/Anna,Bert,5/Bert,Carl,6", PEOPLE, [5, 6]),
        ("p,left,right/0.9,1.1,1.2/0.8,1.10,1.3", [("1.1", "1.2"), ("1.10", "1.3")], [0.9, 0.8]),
        ("record_id,match_id,score/1,2,5/2,3,6", NUMBERED, [5, 6]),
        (
            "source,id,match_source,match_id,score/crm,1,shop,2,5/crm,2,shop,1,6",
            [("crm:1", "shop:2"), ("crm:2", "shop:1")],
            [5, 6],
        ),
        ("A,1/1,2", [("A", "1"), ("1", "2")], [1, 1]),
        ("r1,r2/r3,r4", [("r1", "r2"), ("r3", "r4")], [1, 1]),
        ("1.1,1.2,0.9/1.10,2.1,0.8", [("1.1", "1.2"), ("1.10", "2.1")], [0.9, 0.8]),
        ("9007199254740993.0,9007199254740992.0", [("9007199254740993", "9007199254740992")], [1]),
    ],
)
def test_what_is_a_record(save, text, pairs, numbers):
    listed = read_listed(save(text.replace("/", "\n")))
    assert (named(listed), listed.numbers.tolist()) == (pairs, numbers)
    assert len(listed.ids) == len({name for pair in pairs for name in pair})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("winner,loser/Anna,Bert/Bert,Carl", "row 1 may be a header or a pair"),
        ("votes,one,other/7,1,2/9,2,3", "name those three with --columns"),
        ("left,right/Anna,Bert/left,right/Bert,Carl", "row 3, column 'left': this row repeats"),
        ("6.177E+17,1,0.5/6.177E+17,2,0.5", "lost its last digits"),
        ("crm_id,shop_id,score/1,2,.9/2,3,.9/3,1,.9", "may be records of two tables"),
        ("crm,1,shop,2,.9/crm,2,shop,3,.9/crm,3,shop,1,.9", "two tables|with --columns"),
        ("pair,record,candidate,score/1,101,102,0.9/2,103,104,0.8", "those three with --columns"),
        ("0,1,2/11,12,.9/12,13,.9", "row 1 may be a header or a pair"),
        ("ACME,ACME Ltd/3M,3M Co/7up,7-Up", "row 1 may be a header or a pair"),
        ("A1,A2,n.a./A2,A3,0.9/A3,A4,0.8", "'n.a.' is not a number"),
        ("0.9,1/0.8,2", "two columns that name points"),
        ("a,b,9007199254740993", "would lose digits"),
    ],
)
def test_doubts_are_named(save, text, message):
    with pytest.raises(InputError, match=message):
        read_listed(save(text.replace("/", "\n")))


def test_a_misspelt_name_in_the_first_row_is_no_header(save):
    with pytest.raises(InputError, match=r"row 1, .*'Bret'"):
        read_listed(save("Anna,Bret\nBert,Carl\n"), ["Anna", "Bert", "Carl"])


@pytest.mark.parametrize("columns", [(), ("id_l", "id_r", "score")])
def test_keys_that_would_join_to_the_same_text(save, columns):
    text = "table_l,id_l,table_r,id_r,score\na:b,c,a,b:c,1\na,c,a:b,c,1\n"
    listed = read_listed(save(text), columns=columns)
    assert sorted(listed.ids) == ["a:b:c", "a:c", "a\\:b:c"]
    assert len(set(listed.ids)) == 3
