import numpy as np
import pytest

from satclust.errors import InputError
from satclust.files.links import read_links

IDS = ["007", "NA", "Zoë"]


def listed(links):
    return [(*pair, must) for pair, must in zip(links.pairs.tolist(), links.must, strict=True)]


@pytest.mark.parametrize(
    "text",
    [
        "a,b,type\n0,1,must-link\n1,2,cannot-link\n",
        "Type;B;A\nMust Link;1;0\nCANNOT_LINK;2;1\n",
        "from,to,relation\n0,1,ml\n1,2,cl\n",
        "a,b,type\n0.0,1.0,1.0\n1.0,2.0,-1.0\n",
        "0,1,must link\n1,2,cannot link\n",
        "ML 0 1\nCL 1 2\n",
        "0\t1\t1\n1\t2\t-1\n",
        "1,1,0\n1,1,-1\n0,-1,1\n",
        ",x,y,z\nx,,1,\ny,,,-1\nz,,,\n",
    ],
)
def test_every_form_gives_the_same_links(save, text):
    links = read_links(save(text), 3)
    assert listed(links) == [(0, 1, True), (1, 2, False)]
    assert np.isnan(links.weights).all()


def test_ids_weights_and_lines(save):
    text = "a;b;type;weight;why\nNA;007;ML;;twins\n\nZoe\u0308;NA;CL;2,5;\n"
    links = read_links(save(text), 3, IDS)
    assert listed(links) == [(1, 0, True), (2, 1, False)]
    np.testing.assert_equal(links.weights, [np.nan, 2.5])
    assert links.lines.tolist() == [2, 4]
    assert "did not use the columns why" in links.notes[0]


def test_a_matrix_with_cannot_links_in_one_triangle_only(save):
    links = read_links(save("1 1 0\n1 1 0\n-1 0 1\n"), 3)
    assert listed(links) == [(0, 1, True), (2, 0, False)]


def test_triangles_that_disagree_give_both_links(save):
    assert listed(read_links(save("1 1\n-1 1\n"), 2)) == [(0, 1, True), (1, 0, False)]


def test_a_labelled_matrix_is_matched_by_id(save):
    path = save(",Zoë,NA,007\nZoë,0,-1,0\nNA,-1,0,0\n007,0,0,0\n")
    assert listed(read_links(path, 3, IDS)) == [(2, 1, False)]


def test_three_links_on_three_points_are_not_a_matrix(save):
    assert len(read_links(save("0 1 1\n1 2 1\n0 2 -1\n"), 3).pairs) == 3


def test_pccc(save):
    text = '{"ml": [[0, 1]], "scl": [[1, 2]], "sml": [[0, 2]], "scl_proba": [0.7]}'
    links = read_links(save(text, "links.json"), 3)
    assert listed(links) == [(0, 1, True), (0, 2, True), (1, 2, False)]
    np.testing.assert_equal(links.weights, [np.nan, 1, 0.7])


@pytest.mark.parametrize(("text", "name"), [("a,b,type\n", "links.csv"), ("{}", "links.json")])
@pytest.mark.parametrize("ids", [None, IDS])
def test_no_links(save, text, name, ids):
    assert read_links(save(text, name), 3, ids).pairs.shape == (0, 2)


@pytest.mark.parametrize("ids", [None, IDS])
def test_counting_from_one(save, ids):
    assert listed(read_links(save("ML 1 3\n"), 3, ids, index_base=1)) == [(0, 2, True)]


def test_counting_from_zero_is_stated_unless_the_file_shows_it(save):
    assert "--index-base 1" in read_links(save("ML 1 2\n"), 3).notes[0]
    assert read_links(save("ML 0 2\n"), 3).notes == ()


@pytest.mark.parametrize(
    ("rows", "ids", "message"),
    [
        ("1,2,ML\n2,3,CL", None, "row 3, column 'b'.*count from 1.*--index-base 1"),
        ("0,9,ML", None, "no point 9: the points are numbered 0 to 2"),
        ("0,-1,ML", None, "no point -1"),
        ("0,1.5,ML", None, "'1.5' is not a row number"),
        ("0,NA,ML", None, "row 2, column 'b'.*--id"),
        ("NA,7,ML", IDS, "row 2, column 'b'.*Did you mean '007'"),
        ("NA,,ML", IDS, "empty"),
        ("0,1,maybe", None, "row 2, column 'type'.*must-link or cannot-link"),
        ("0,1,0", None, "'0' is not a type"),
        ("0,1,ML,0", None, "row 2, column 'weight'.*positive"),
        ("0,1,ML,high", None, "'high' is not a number"),
    ],
)
def test_bad_rows(save, rows, ids, message):
    with pytest.raises(InputError, match=message):
        read_links(save(f"a,b,type,weight\n{rows}\n"), 3, ids)


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("0,1\n1,2\n", "links.csv", "two points and a type"),
        ("1,0,0,0,0\n" * 5, "links.csv", "matrix for 5 points, but there are 3"),
        ('{"ml": [[0, 1], [0, 5]]}', "links.json", '"ml", pair 2: there is no point 5'),
        ('{"ml": [0, 1]}', "links.json", "not a pair"),
        ('{"must": []}', "links.json", '"must" is not'),
        ('{"sml": [[0, 1]], "sml_proba": [1, 1]}', "links.json", "1 pairs but"),
        ('{"ml": [[0, 1]], "ml": []}', "links.json", "same key twice"),
        ('{"ml": ', "links.json", "line 1, column 8"),
    ],
)
def test_bad_files(save, text, name, message):
    with pytest.raises(InputError, match=message):
        read_links(save(text, name), 3)
