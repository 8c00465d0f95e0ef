from itertools import product

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.spatial.distance import squareform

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
        (",a,b,Remarks\na,0,1,ok\nb,1,0,ok\n", "column 'Remarks'"),
        ("1\n0.5,1\n0.2,0.3,1\n", "similarities"),
        ("1\n2 0.5\n3 0.2 0.3\n", "labels or distances"),
        ("4\na 0\nb 1 0\nc 2 3 0\n", "count 4, but names 3"),
        ("a,b,1\nb,c,2\na,b,3\n", "row 3.*row 1 gives this pair another"),
        ("Roads\na,1,2\nb,3\n", "no square or triangle|from itself"),
        ("a,b,9007199254740993\n", "lose digits"),
    ],
)
def test_bad_matrices(save, text, message):
    with pytest.raises(InputError, match=message):
        read_distances(save(text))


def written(matrix, names, part, above, left, mark, packed):
    """The lines of one part of a matrix. Rows and columns with no entry keep their labels."""
    lines = [mark.join([""] * left + names)] * above
    for name, row, shown in zip(names, matrix, part, strict=True):
        cells = [f"{value:g}" if keep else "" for value, keep in zip(row, shown, strict=True)]
        lines.append(mark.join([name] * left + [cell for cell in cells if cell or not packed]))
    return lines


@pytest.mark.parametrize("n", [3, 4, 6])
@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("mark", [",", " ", "\t"])
def test_every_part_of_a_matrix_with_any_labels_and_count(save, n, whole, mark):
    matrix = squareform(np.arange(n * (n - 1) // 2) * (3 if whole else 1.25) + 11)
    lower = np.tri(n, dtype=bool)
    parts = [lower | lower.T, lower, lower.T, ~lower, ~lower.T]
    labels = [(False, False, "A"), (True, False, "A"), (False, True, "A"), (True, True, "A")]
    labels += [(True, True, "1"), (False, True, "1")]
    for part, (above, left, first), count, packed in product(
        parts, labels, [[], [f" {n}"], [f"{n}{mark}{n}"]], [False, True]
    ):
        if first == "1" and not above and not count:
            continue  # Nothing shows that the numbers are labels.
        names = [chr(ord(first) + row) for row in range(n)]
        text = "\n".join(count + written(matrix, names, part, above, left, mark, packed))
        found = read_distances(save(text), delimiter=mark)
        assert found.matrix.tolist() == matrix.tolist(), text
        assert found.ids == (names if above or left else None), text


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("    a   b\nb 1.5    \nc 2.0 3.0\n", ABC),
        ("    1   2\n2 1.5    \n3 2.0 3.0\n", ["1", "2", "3"]),
        (",b,c\na,1.5,2\nb,,3\n", ABC),
        ("Roads\na\nb 1.5\nc 2 3\n", ABC),
        ("3\na 0 1.5\n 2\nb 1.5 0\n 3\nc 2 3\n 0\n", ABC),
        ("3\nSquir Monk\nJpn Macaq 1.5\nc  2 3\n", ["Squir Monk", "Jpn Macaq", "c"]),
        ("1.5\n2\n3\n", None),
        (",A,B,C\na,0,1.5,2\nb,1.5,0,3\nc,2,3,0\n", ABC),
        ("0,0,0\n1.5,0,0\n2,3,0\n", None),
        (",a,b,c\na,-,NA,NA\nb,1.5,-,NA\nc,2,3,-\n", ABC),
        ("2e-16,1.5,2\n1.5,-1e-7,3\n2,3.0000002,1.2e-7\n", None),
    ],
)
def test_what_other_tools_write(save, text, ids):
    found = read_distances(save(text))
    assert (found.matrix.tolist(), found.ids) == (MATRIX, ids)


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("a,b,distance\na,b,1.5\nb,c,0\n", ABC),
        ("a b 1.5\nb a 1.5\nb c 0\nc c 0\na c inf\n", ABC),
        ("distance;from;to\n1,5;a;b\n0;c;b\n", ABC),
        (",Var1,Var2,value\n0,a,b,1.5\n1,b,c,0\n", ABC),
        (",,0\na,b,1.5\nb,c,0\n", ABC),
        ("3 2\n10 2 0\n1 2 1.5\n", ["1", "2", "10"]),
        ("i,j,d\n0,1,1.5\n1,2,0\n1,0,1.5\n", ["0", "1", "2"]),
        ("0.000e+00 1.000e+00 1.5\n1.000e+00 2.000e+00 0\n", ["0", "1", "2"]),
    ],
)
def test_a_list_of_pairs_stays_sparse(save, text, ids):
    found = read_distances(save(text))
    assert (dict(found.matrix.todok().items()), found.ids) == ({(0, 1): 1.5, (1, 2): 0}, ids)


def test_the_columns_of_a_longer_list_are_named(save):
    path = save("from,to,km,minutes\na,b,1,7\n")
    assert read_distances(path, columns=["from", "to", "minutes"]).matrix.data.tolist() == [7]


@pytest.mark.parametrize("text", ["0,4,9\n6,0,9\n9,9,0\n", "A,B,4\nB,A,6\nA,C,9\n"])
def test_directions_that_differ(save, text):
    with pytest.raises(InputError, match=r"4.0 here but 6.0 in row 2.*larger.*mean.*smaller"):
        read_distances(save(text))
    for how, distance in {"larger": 6, "mean": 5, "smaller": 4}.items():
        matrix = coo_array(read_distances(save(text), symmetrize=how).matrix).toarray()
        assert matrix[0].tolist() == [0, distance, 9]


@pytest.mark.parametrize(
    "pair", ["0.3333 0.3334", "0.33 0.3333", "0.3 0.30000004", "1234.56 1234.57"]
)
def test_directions_that_differ_only_as_printed(save, pair):
    there, back = pair.split()
    assert read_distances(save(f"0,{there}\n{back},0\n")).matrix[1, 0] == float(there)


@pytest.mark.parametrize("pair", ["4.1 4.2", "4 4.4", "0.001 0.002", "10000000 10000001", "1 inf"])
def test_small_differences_are_not_rounding(save, pair):
    with pytest.raises(InputError, match="--symmetrize"):
        read_distances(save("0,{}\n{},0\n".format(*pair.split())))
