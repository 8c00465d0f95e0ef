import pytest

from satclust.errors import InputError
from satclust.files.distances import read_distances

MATRIX = [[0, 1.5, 2], [1.5, 0, 3], [2, 3, 0]]
ABC = ["a", "b", "c"]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("0,1.5,2\n1.5,0,3\n2,3,0\n", None),
        ("0\n1.5,0\n2,3,0\n", None),
        (",1.5,2\n1.5,,3\n2,3,\n", None),
        (",a ,b ,c\na ,0,1.5,2\nb ,1.5,0,3\nc ,2,3,0\n", ABC),
        ("Road distances\nkm;a;b;c\na;0;1,5;2\nb;;0;3\nc;;;0\n", ABC),
        (",c,a,b\na,2,0,1.5\nb,3,1.5,0\nc,0,2,3\n", ABC),
        ("a,b,c\n0,1.5,2\n1.5,0,3\n2,3,0\n", ABC),
        ("a b c\na 0 1.5 2\nb 1.5 0 3\nc 2 3 0\n", ABC),
        ("a,0\nb,1.5,0\nc,2,3,0\n", ABC),
        ("  3\na  0 1.5 2\nb  1.5 0 3\nc  2 3 0\n", ABC),
        (",0,1,2\n0,0,1.5,2\n1,1.5,0,3\n2,2,3,0\n", ["0", "1", "2"]),
        (",007,NA,9\n007,0,1.5,2\nNA,1.5,0,3\n9,2,3,0\n", ["007", "NA", "9"]),
    ],
)
def test_every_form_gives_the_same_matrix(save, text, ids):
    distances = read_distances(save(text))
    assert (distances.matrix.tolist(), distances.ids) == (MATRIX, ids)
    assert distances.table.cells[:, 0].tolist() == (ids or ["0", "1", "2"])


def test_infinite_distances(save):
    assert read_distances(save("0,inf\nInf,0\n")).matrix[0, 1] == float("inf")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b\na,0,1\nb,2,0\n", "row 2, column 'b'.*1.0 here but 2.0 in row 3"),
        (",a,b\na,0,-1\nb,-1,0\n", "row 2, column 'b'.*negative"),
        (",a,b\na,1,0.5\nb,0.5,1\n", "row 2, column 'a'.*similarities"),
        (",a,b\na,0,\nb,,0\n", "row 2, column 'b'.*empty"),
        (",a,b\na,0,1\nc,1,0\n", "row 3.*no column is headed 'c'"),
        ("a,a\n0,1\n1,0\n", "several columns headed 'a'"),
        ("0,?,2\n1,0,3\n2,3,0\n", "row 1, column 2: '.' is not a number"),
        ("0,1.5\n1.5,0\n2,3\n", "3 by 2 entries"),
        (",a,b\na,0,1\nb,1,0\nTotal,1,1\n", "3 by 2 entries"),
        (",a,b,Remarks\na,0,1,ok\nb,1,0,ok\n", "2 by 3 entries"),
    ],
)
def test_bad_matrices(save, text, message):
    with pytest.raises(InputError, match=message):
        read_distances(save(text))
