"""Other people's files, against the counts that come with them."""

import csv

import pytest

from satclust.files.distances import read_distances
from satclust.files.links import read_links
from satclust.files.points import read_points


def test_constraint_instances(published):
    folder = published / "constraints"
    class_column = {"mipkmeans": lambda _: 1, "bh-kmeans": lambda d: d + 1, "pccc": lambda d: d + 1}
    for row in csv.DictReader((folder / "instances.csv").read_text().splitlines()):
        n, d, family = int(row["n"]), int(row["features"]), row["family"]
        ignore = [str(class_column[family](d))] if family in class_column else []
        assert read_points(folder / row["data"], ignore=ignore).values.shape == (n, d), row
        links = read_links(folder / row["constraints"], n)
        must = links.must[~(links.weights > 0)]
        assert (must.sum(), (~must).sum()) == (int(row["ml"]), int(row["cl"])), row


@pytest.mark.parametrize(
    ("name", "size", "first", "distance"),
    [
        ("laurasiatherian.distances.ml.csv", 47, "Platypus", 0.202845210923869),
        ("saitou_and_nei_1987_table1.csv", 8, "a", 7),
        ("phylip_distance.data", 7, "Bovine", 1.2385),
    ],
)
def test_distance_matrices(published, name, size, first, distance):
    found = read_distances(published / "wild" / name)
    assert (len(found.matrix), found.ids[0], found.matrix[0, 1]) == (size, first, distance)


def test_wekas_files(published):
    iris = read_points(published / "wild" / "iris.arff", ignore=["class"]).values
    assert (iris.shape, iris[0].tolist()) == ((150, 4), [5.1, 3.5, 1.4, 0.2])
    table = read_points(published / "wild" / "hepatitis.arff", columns=["age"]).table
    assert (table.cells.shape, table.cells[0, :2].tolist()) == ((155, 20), ["30", "male"])
