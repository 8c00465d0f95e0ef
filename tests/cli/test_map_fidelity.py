"""Maps go out as they came in, and are measured on the ground."""

import datetime
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import geopandas
import numpy as np
import pyogrio
import pytest
import shapely
from shapely import MultiPolygon, Point, Polygon, box

from satclust.data.shapes import places, touching

FIELDS = [
    {
        "big": 617700169958293504 + n,
        "flag": n == 1,
        "tags": ["x", "y"][:n],
        "day": f"2024-01-0{n + 1}",
    }
    for n in range(3)
] + [{"big": None, "flag": None, "tags": None, "day": None}]
IDS = [30, 10, 20, 70]


def frame(shapes, crs, **fields):
    return geopandas.GeoDataFrame(fields, geometry=shapes, crs=crs)


def towns(crs=4326, **fields):
    return frame([Point(9 + n, 50) for n in range(4)], 4326, **fields).to_crs(crs)


def save_geojson(fields, ids):
    features = [
        {"type": "Feature", "id": name, "properties": own, "geometry": point.__geo_interface__}
        for name, own, point in zip(ids, fields, towns().geometry, strict=True)
    ]
    Path("in.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return json.loads(Path("in.geojson").read_text())["features"]


def features(path):
    return json.loads(Path(path).read_text("utf-8"))["features"]


def query(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


@pytest.mark.parametrize("ids", [IDS, ["a", "b", 7, 7]])
def test_geojson_is_unchanged_but_for_the_cluster(cli, ids):
    odd = [1, "a", 2.0, {"deep": [1, None]}]
    given = save_geojson(
        [own | {"mixed": each} for own, each in zip(FIELDS, odd, strict=True)], ids
    )
    assert cli("solve in.geojson -k 2 -o out.geojson").status == 0
    written = features("out.geojson")
    assert [each["properties"].pop("cluster") for each in written] == [0, 0, 1, 1]
    assert json.dumps(written) == json.dumps(given)


def test_fields_and_ids_survive_other_formats(cli):
    save_geojson(FIELDS, IDS)
    for source, target in ("in.geojson", "a.gpkg"), ("a.gpkg", "b.gpkg"), ("b.gpkg", "c.geojson"):
        assert cli(f"solve {source} -k 2 -o {target}").status == 0
    assert query("b.gpkg", 'SELECT fid, big, flag, json(tags), day FROM "in"') == [
        (10, 617700169958293505, 1, '["x"]', "2024-01-02"),
        (20, 617700169958293506, 0, '["x","y"]', "2024-01-03"),
        (30, 617700169958293504, 0, "[]", "2024-01-01"),
        (70, None, None, None, None),
    ]
    first = features("c.geojson")[0]
    assert (first["id"], first["properties"]["flag"] is True) == (10, True)
    assert "rounds" not in cli("solve in.geojson -k 2 -o d.shp").err
    table = pyogrio.read_arrow("d.shp")[1].to_pylist()
    assert [row["big"] for row in table] == [own["big"] for own in FIELDS]
    assert (table[0]["day"], table[0]["feature_id"]) == (datetime.date(2024, 1, 1), "30")
    cli("solve in.geojson -k 2 -o e.csv")
    assert Path("e.csv").read_text().splitlines()[2].startswith("617700169958293505,True,")


def test_other_layers_survive(cli):
    towns(name=list("abcd")).to_file("towns.gpkg")
    for layer in "roads", "rivers", "towns":
        towns(length=[1, 2, 3, 4]).to_file("project.gpkg", layer=layer)
    for k in 3, 2:
        assert "'towns_clusters' is written" in cli(f"solve towns.gpkg -k {k} -o project.gpkg").err
    layers = geopandas.list_layers("project.gpkg").name
    assert sorted(layers) == ["rivers", "roads", "towns", "towns_clusters"]
    assert query("project.gpkg", "SELECT sum(length) FROM towns") == [(10,)]
    assert query("project.gpkg", "SELECT max(cluster) FROM towns_clusters") == [(1,)]
    Path("notes.gpkg").write_text("not a map")
    assert cli("solve towns.gpkg -k 2 -o notes.gpkg").status == 2
    assert Path("notes.gpkg").read_text() == "not a map"


def test_geojson_is_in_degrees(cli):
    towns(32632).to_file("in.gpkg")
    towns(32632).to_file("in.geojson")
    for source in "in.gpkg", "in.geojson":
        cli(f"solve {source} -k 2 -o out.geojson")
        assert "crs" not in Path("out.geojson").read_text()
        assert features("out.geojson")[0]["geometry"]["coordinates"] == pytest.approx([9, 50])


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
def test_shapefiles(cli):
    towns(story=["x" * 300, "", "", ""]).to_file("long.gpkg")
    assert "field 'story'" in cli("solve long.gpkg -k 2 -o out.shp").err
    frame([Point(0, 0), box(0, 0, 1, 1)], 4326).to_file("mixed.gpkg")
    assert "Cannot write out.shp" in cli("solve mixed.gpkg -k 2 -o out.shp").err
    assert not list(Path().glob("out.*"))
    towns(inhabitants_2020=[1, 2, 3, 4]).to_file("names.gpkg")
    assert "'inhabitants_2020' as 'inhabitant'" in cli("solve names.gpkg -k 2 -o out.shp").err
    frame([Point(1e5, n) for n in range(4)], None, FID=[1, 1, 2, 2]).to_file("local.shp")
    assert cli("solve local.shp -k 2 -o out.shp").status == 0
    assert geopandas.read_file("out.shp").crs is None
    assert "no coordinate system" in cli("solve local.shp -k 2 -o out.geojson").err
    assert "would replace the input" in cli("solve local.shp -k 2 -o local.dbf").err
    assert cli("solve local.shp -k 2 -o out.gpkg").status == 0
    assert query("out.gpkg", "SELECT FID FROM local") == [(1,), (1,), (2,), (2,)]
    assert cli("solve out.gpkg -k 2 --encoding cp1250").status == 0


@pytest.mark.parametrize(
    ("names", "encoding", "flags"),
    [
        (["Łódź", "Kraków", "Gdańsk", "Wrocław"], "cp1250", ""),
        (["Ærø", "Bodø", "a", "b"], "cp1252", "--encoding cp1252"),
        (["Łódź", "Ærø", "a", "b"], "utf-8", ""),
    ],
)
def test_a_shapefile_that_does_not_state_its_encoding(cli, names, encoding, flags):
    towns(name=names).to_file("in.shp", encoding=encoding)
    Path("in.cpg").unlink()
    assert cli(f"solve in.shp -k 2 -o out.shp {flags}").status == 0
    assert geopandas.read_file("out.shp").name.tolist() == names


@pytest.mark.parametrize(
    ("crs", "metres"),
    [(3857, 1), (32632, 1), (4326, 1000), (4807, 1000), (2263, 0.3048), (3035, 1)],
)
def test_distances_are_on_the_ground(cli, crs, metres):
    frame([Point(10, 60), Point(10.028275, 60)], 4326).to_crs(crs).to_file("in.gpkg")
    found = cli("solve in.gpkg -k 1 --minimize diameter --json").json
    assert found["value"] * metres == pytest.approx(1572, rel=0.01)


FIJI = MultiPolygon([box(179, -18, 180, -17), box(-180, -18, -179, -17)])
BESIDE = [box(178, -18, 179, -17), box(-179, -18, -178, -17)]


@pytest.mark.parametrize("crs", [4326, 3857])
def test_the_date_line(cli, crs):
    frame([FIJI, *BESIDE], 4326).to_crs(crs).to_file("in.gpkg")
    found = cli("solve in.gpkg -k 1 --connected --minimize diameter --metric haversine --json").json
    assert found["value"] == pytest.approx(3 * 111.2 * np.cos(np.radians(17.5)), rel=0.01)
    halves = frame(list(FIJI.geoms), 4326).to_crs(crs)
    assert touching(halves).nnz == 1


def test_an_outline_that_jumps_at_the_date_line():
    across = Polygon([(179, -18), (-179, -18), (-179, -17), (179, -17)])
    shapes = frame([across, *BESIDE], 4326)
    assert np.abs(places(shapes).coordinates[0]) == pytest.approx([17.5, 180])
    assert touching(shapes).nnz == 2


@pytest.mark.parametrize("crs", [None, 4326])
def test_a_bow_tie_has_its_middle_inside(crs):
    tie = Polygon([(0, 0), (1, 1), (1, 0), (0, 1.001)])
    assert places(frame([tie], crs)).coordinates[0] == pytest.approx([0.5, 0.5], abs=0.01)


@pytest.mark.parametrize("side", [30, 1_000, 100_000])
@pytest.mark.parametrize("decimals", [6, 15])
def test_a_t_junction_touches_and_a_gap_does_not(side, decimals):
    boxes = [box(0, 0, 2, 1), box(0, 1, 0.7, 2), box(0.7, 1, 2, 2)]
    boxes += [box(2, 2, 3, 3), box(0.5, -1, 1.5, -0.04)]  # at a corner, and over a narrow street
    drawn = geopandas.GeoSeries(boxes, crs=32632).affine_transform([side, 0, 0, side, 4e5, 55e5])
    saved = shapely.transform(drawn.to_crs(4326).to_numpy(), lambda xy: xy.round(decimals))
    found = touching(frame(saved, 4326))
    assert np.transpose(found.nonzero()).tolist() == [[0, 1], [0, 2], [1, 2]]


@pytest.mark.parametrize(("long", "short"), [(50_000, 1_000), (10_000, 100)])
def test_a_small_area_touches_a_long_side(long, short):
    west, north = 600_000, 5_510_000
    middle = west + long / 2
    boxes = [
        box(west, 5_500_000, west + long, north),
        box(middle, north, middle + short, north + short),
    ]
    assert touching(frame(boxes, 32632).to_crs(4326)).nnz == 1


def test_large_areas_with_a_narrow_gap_do_not_touch():
    boxes = [box(400_000, 5.5e6, 500_000, 5.6e6), box(500_400, 5.5e6, 600_000, 5.6e6)]
    assert touching(frame(boxes, 32632)).nnz == 0


def test_the_date_line_in_web_mercator():
    jumping = Polygon([(178, -18), (-179, -18), (-179, -16), (178, -16)])
    shapes = frame([jumping, box(176, -18, 178, -16), box(0, -18, 2, -16)], 4326).to_crs(3857)
    assert places(shapes).coordinates[0] == pytest.approx([-17, 179.5])
    assert np.transpose(touching(shapes).nonzero()).tolist() == [[0, 1]]


def test_text_that_looks_like_a_time_is_kept(cli):
    save_geojson([{"at": "12:30"}] * 4, IDS)
    cli("solve in.geojson -k 2 -o out.csv")
    assert Path("out.csv").read_text().splitlines()[1].startswith("12:30,")


def test_a_given_encoding_outranks_the_stated_one(cli):
    frame([Point(0, 0), Point(1, 1)], 4326, name=["Łódź", "Poznań"]).to_file(
        "a.shp", encoding="cp1250"
    )
    Path("a.cpg").write_text("1252")
    cli("solve a.shp -k 2 --encoding cp1250 -o out.csv")
    assert "Łódź" in Path("out.csv").read_text(encoding="utf-8-sig")
