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
    assert sorted(listed.sources) == [("a", "b:c"), ("a", "c"), ("a:b", "c")]
    assert len(set(listed.ids)) == 3
