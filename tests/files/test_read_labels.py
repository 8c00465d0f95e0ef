import pytest

from satclust.errors import InputError
from tests.files.conftest import read_labels

IDS = ["007", "NA", "c"]


@pytest.mark.parametrize(
    ("text", "ids", "labels"),
    [
        ("x,Cluster\n1.5,2\n2.5,0\n3.5,2\n", None, [2, 0, 2]),
        ("2\n0\n2.0\n", IDS, [2, 0, 2]),
        ("cluster\nred\nblue\nred\n", None, [0, 1, 0]),
        ("x;cluster;name\n1;5;c\n2;3;007\n3;4;NA\n", IDS, [3, 4, 5]),
    ],
)
def test_labels_come_in_the_order_of_the_points(save, text, ids, labels):
    assert read_labels(save(text), 3, ids).tolist() == labels


@pytest.mark.parametrize(
    ("text", "ids", "message"),
    [
        ("x,class\n1,0\n", None, "no column 'cluster'.*--label-column"),
        ("cluster\n0\n1\n", None, "2 labels, but there are 3 points"),
        ("x,cluster\n1,0\n2,\n3,1\n", None, "row 3, column 'cluster': the cell is empty"),
        ("cluster\n0\n-1\n1\n", None, "row 3.*negative"),
        ("id,cluster\n007,0\nNA,1\n", IDS, "no row for c"),
        ("id,cluster\n7,0\nNA,1\nc,1\n", IDS, "row 2, column 'id'.*Did you mean '007'"),
        ("id,cluster\n007,0\nNA,1\nNA,1\n", IDS, "also in row 3"),
    ],
)
def test_bad_labels(save, text, ids, message):
    with pytest.raises(InputError, match=message):
        read_labels(save(text), 3, ids)
