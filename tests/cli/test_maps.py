from pathlib import Path

import geopandas
import numpy as np
import pytest
from shapely import box

from tests.cli.conftest import partition


@pytest.fixture
def squares():
    """Two rows of four squares of 1 km, with most people at the left."""
    shapes = [box(x, y, x + 1, y + 1) for y in (0, 1) for x in range(4)]
    fields = {"code": [f"0{n}" for n in range(8)], "people": [3, 1, 1, 1] * 2, "cluster": "Zoë"}
    scaled = geopandas.GeoSeries(shapes).affine_transform([1e3, 0, 0, 1e3, 5e5, 55e5])
    return geopandas.GeoDataFrame(fields, geometry=scaled, crs=32632)


@pytest.mark.parametrize(("suffix", "crs"), [("gpkg", 32632), ("shp", 32632), ("geojson", 4326)])
def test_a_map_comes_back_with_its_clusters(cli, squares, suffix, crs):
    squares.to_crs(crs).to_file(f"in.{suffix}")
    flags = f"--id code -k 2 --connected --size people 1% --minimize cut -o out.{suffix}"
    found = cli(f"solve in.{suffix} {flags} --plot map.png --report map.html --json").json
    written = geopandas.read_file(f"out.{suffix}")
    assert (found["value"], partition(written.cluster)) == (2, "04|123567")
    assert found["clusters"][0]["totals"] == {"people (5.94 to 6.06)": 6}
    assert found["clusters"][0]["diameter"] == pytest.approx(1 if crs == 4326 else 1e3, rel=0.01)
    assert (written.crs, written.code[0], written.iloc[0, 2]) == (crs, "00", "Zoë")
    assert (
        written.geometry.normalize().geom_equals_exact(squares.to_crs(crs).normalize(), 1e-6).all()
    )
    assert "people (5.94 to 6.06)" in Path("map.html").read_text("utf-8")
    assert cli(f"check out.{suffix} --connected --size people 6").status == 0


def test_a_corner_is_not_a_side(cli, squares):
    squares.iloc[[0, 5]].to_file("in.gpkg")
    assert "Cut off from the largest: '05'" in cli("solve in.gpkg --id code -k 1 --connected").out


def test_bad_maps_are_named(cli, squares):
    for layer in "roads", "areas":
        squares.to_file("two.gpkg", layer=layer)
    assert "roads, areas" in cli("solve two.gpkg -k 2").err
    assert cli("solve two.gpkg -k 2 --layer areas").status == 0
    Path("cut.geojson").write_text('{"type": "FeatureCollection", "features": [')
    assert "Cannot read cut.geojson" in cli("solve cut.geojson -k 2").err
    squares.set_geometry(squares.geometry.where(np.arange(8) != 2)).to_file("hole.gpkg")
    assert "feature 3: it has no geometry" in cli("solve hole.gpkg -k 2").err
    assert "Only a map" in cli("solve line.csv -k 2 -o out.shp").err


@pytest.mark.parametrize("edges", ["a,b\n0,2\n2,3\n3,1\n", "0 2\n2 0\n2 3\n3 1\n"])
def test_a_file_of_edges(cli, edges):
    Path("edges.txt").write_text(edges)
    found = cli(
        "solve line.csv -k 2 --max-size 2 --connected --edges edges.txt --plot a.svg --json"
    ).json
    assert partition(found["labels"]) == "02|13"
    Path("spec.toml").write_text('[[constraint]]\ntype = "Connected"\ngraph = "edges.txt"')
    cli("feedback start line.csv s.state -k 2 --spec spec.toml --max-size 3")
    Path("new.csv").write_text("x\n11\n")
    Path("more.csv").write_text("4,0\n")
    assert "add --edges" in cli("feedback add-points s.state new.csv").err
    labels = cli("feedback add-points s.state new.csv --edges more.csv --json").json["labels"]
    assert labels[4] == labels[0]
