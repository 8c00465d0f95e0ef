"""Write a map back with more fields. Nothing else in it, or in the file that it joins, changes."""

import json
import math
import shutil
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from satclust.errors import InputError
from satclust.files.atomic import PREFIX, locked, replacing
from satclust.files.maps import Layer, parts, spell, values
from satclust.files.table import listing
from satclust.files.text import read_bytes

Columns = Mapping[str, np.ndarray]
_MADE_BY = {"MADE_BY": "satclust"}  # marks the layers of a GeoPackage that may be replaced


def write_map(layer: Layer, headings: Sequence[str], added: Columns, path: Path) -> None:
    """Write the features, with these `headings` for their fields, and then the `added` fields."""
    with _gdal_errors(path), TemporaryDirectory(prefix=PREFIX) as folder:
        if path.suffix.lower() == ".gpkg":
            with locked(path), replacing(path) as temporary:
                copy, name = Path(folder, "map.gpkg"), layer_name(layer, path)
                if _has_content(path):
                    shutil.copyfile(path, copy)
                _write(layer, headings, added, copy, name)
                shutil.copyfile(copy, temporary)
            return
        draft = Path(folder, f"map{path.suffix.lower()}")
        _write(layer, headings, added, draft, layer.name)
        made = {path.with_suffix(each.suffix): each for each in parts(draft)[1:]} | {path: draft}
        for stale in set(parts(path)) - set(made):
            stale.unlink(missing_ok=True)
        for target, source in made.items():
            with replacing(target) as temporary:
                shutil.copyfile(source, temporary)


def check_map(layer: Layer, headings: Sequence[str], path: Path) -> list[str]:
    """Write a trial copy, and refuse a format that loses anything. Returns notes on the rest."""
    suffix, notes = path.suffix.lower(), []
    with _gdal_errors(path), TemporaryDirectory(prefix=PREFIX) as folder:
        name = layer_name(layer, path) if suffix == ".gpkg" else "map"
        if suffix == ".gpkg" and name != layer.name:
            notes.append(f"{path} has a layer {layer.name!r} of its own, so {name!r} is written.")
        trial = Path(folder, f"map{suffix}")
        _write(layer, headings, {"cluster": np.zeros(len(layer.features), int)}, trial, name)
        if suffix != ".geojson":
            notes += _compare(layer, headings, Layer.read(trial, name), path)
    return notes


def layer_name(layer: Layer, path: Path) -> str:
    """The name of the layer in a GeoPackage: its own, unless another program's layer has that."""
    from pyogrio import list_layers, read_info

    if not _has_content(path):
        return layer.name
    if path.resolve().with_name(f"{path.resolve().name}-wal").exists():
        raise InputError(f"{path} is open in another program. Close it there, or use another name.")
    others = {
        name.casefold()
        for name, _ in list_layers(path.resolve())
        if not _MADE_BY.items() <= (read_info(path.resolve(), name)["layer_metadata"] or {}).items()
    }
    if layer.name.casefold() not in others:
        return layer.name
    return _unused(f"{layer.name}_clusters", others)


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _unused(name: str, taken: Any) -> str:
    """The name, with a number after it if it is taken in any case."""
    folded = {each.casefold() for each in taken}
    candidates = (name if number == 1 else f"{name}_{number}" for number in count(1))
    return next(each for each in candidates if each.casefold() not in folded)


@contextmanager
def _gdal_errors(path: Path) -> Iterator[None]:
    """GDAL warns of what it alters, which `check_map` finds by comparing, and raises the rest."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except RuntimeError as error:
        advice = " Write a .gpkg file." if path.suffix.lower() == ".shp" else ""
        raise InputError(f"Cannot write {path}: {str(error).rstrip('.')}.{advice}") from None


def _write(layer: Layer, headings: Sequence[str], added: Columns, path: Path, name: str) -> None:
    import pyarrow as pa

    if path.suffix == ".geojson":
        return _write_geojson(layer, headings, added, path)
    table, options = layer.fields.rename_columns(headings), dict[str, str]()
    for at, column in enumerate(table.columns):
        if pa.types.is_list(column.type):  # only GeoJSON has lists, so they become JSON text
            texts = [None if each is None else spell(each) for each in column.to_pylist()]
            table = table.set_column(at, headings[at], pa.array(texts, pa.string()))
    ids = _feature_ids(layer)
    as_key = path.suffix == ".gpkg" and ids == layer.features[0].to_pylist()
    if ids is not None and not as_key and not _is_plain_numbering(layer, ids):
        table = table.append_column(_unused("feature_id", headings), pa.array(map(spell, ids)))
    for heading, column in added.items():
        table = table.append_column(heading, pa.array(column))
    if path.suffix == ".gpkg":
        own = layer.path.suffix.lower() == ".gpkg"
        key, shape = (
            (layer.about["fid_column"], layer.about["geometry_name"]) if own else ("fid", "geom")
        )
        options["FID"] = _unused(key, table.column_names)
        options["GEOMETRY_NAME"] = _unused(shape, table.column_names)
        if as_key:
            table = table.add_column(0, options["FID"], layer.features[0])
    metadata = _MADE_BY if path.suffix == ".gpkg" else None
    _write_through_gdal(
        layer, table, path, layer=name, layer_options=options, layer_metadata=metadata
    )


def _write_through_gdal(source: Layer, fields: Any, path: Path, **options: Any) -> None:
    from pyogrio import write_arrow

    name = _unused("wkb_geometry", fields.column_names)
    kind, crs = source.about["geometry_type"], source.about["crs"]
    if source.path.suffix.lower() == ".shp" and path.suffix == ".gpkg":
        kind = "Unknown"  # a shapefile mixes single shapes with those of several parts
    table = fields.append_column(source.features.field(-1).with_name(name), source.features[-1])
    write_arrow(table, path, geometry_name=name, geometry_type=kind, crs=crs, **options)


def _feature_ids(layer: Layer) -> list[Any] | None:
    """The ids that the features have beside their fields, if any."""
    match layer.path.suffix.lower():
        case ".gpkg":
            return layer.features[0].to_pylist()
        case ".geojson":
            ids = [feature.get("id") for feature in _collection(layer.path)["features"]]
            return ids if any(each is not None for each in ids) else None
    return None


def _is_plain_numbering(layer: Layer, ids: list[Any]) -> bool:
    """Whether the ids only count the rows from 1, or are among the fields already."""
    in_a_field = "id" in layer.fields.column_names and layer.fields["id"].to_pylist() == ids
    return in_a_field or ids == list(range(1, len(ids) + 1))


def _compare(layer: Layer, headings: Sequence[str], written: Layer, path: Path) -> list[str]:
    """Refuse a copy whose values differ. Returns notes on names that are cut, and on rounding."""
    old, new = layer.cells(), written.cells()
    if len(new) != len(old):
        raise InputError(f"Cannot write {path}: it would lose some features. Write a .gpkg file.")
    if path.suffix.lower() == ".gpkg" and _feature_ids(layer) == layer.features[0].to_pylist():
        old = old[np.argsort(layer.features[0].to_numpy())]  # it keeps them in order of their ids
    renamed, rounded = [], []
    for at, (heading, now) in enumerate(zip(headings, written.fields.column_names, strict=False)):
        if now != heading:
            renamed.append(f"{heading!r} as {now!r}")
        for before, after in zip(old[:, at].tolist(), new[:, at].tolist(), strict=True):
            if before.strip() == after.strip():
                continue
            real = layer.fields.field(at).type in ("double", "float")
            if not (real and after and math.isclose(float(before), float(after), rel_tol=1e-6)):
                raise InputError(
                    f"Cannot write {path}: the field {heading!r} has {before[:60]!r}"
                    f"{'...' if before[60:] else ''}, which that format cannot hold. "
                    "Write another, such as .gpkg or .geojson."
                )
            rounded.append(repr(heading))
    found = {"names the fields": renamed, "rounds the last digits in": list(dict.fromkeys(rounded))}
    return [
        f"{path} {what} {listing(names)}. A .gpkg file would not."
        for what, names in found.items()
        if names
    ]


def _collection(path: Path) -> dict[str, Any]:
    """A GeoJSON file as a collection of features."""
    try:
        content = json.loads(read_bytes(path))
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON in UTF-8: {error}") from None
    if content.get("type") == "FeatureCollection":
        return content
    feature = (
        content if content.get("type") == "Feature" else {"type": "Feature", "geometry": content}
    )
    return {"type": "FeatureCollection", "features": [feature]}


def _write_geojson(layer: Layer, headings: Sequence[str], added: Columns, path: Path) -> None:
    """GeoJSON that came in is edited as JSON, since GDAL would retype its values and its ids."""
    from pyproj import CRS

    same_format = layer.path.suffix.lower() == ".geojson"
    content = _collection(layer.path) if same_format else _as_collection(layer)
    features = content["features"]
    if len(features) != len(layer.features):
        raise InputError(f"{layer.path} has entries that are no features. Remove them.")
    crs = layer.about["crs"]
    if not (same_format and CRS(crs).to_2d().equals(4326, ignore_axis_order=True)):
        for feature, geometry in zip(features, _in_degrees(layer, path), strict=True):
            feature["geometry"] = geometry
            feature.pop("bbox", None)
        for key in "crs", "bbox":
            content.pop(key, None)
    names = dict(zip(layer.fields.column_names, headings, strict=True))
    for row, feature in enumerate(features):
        own = {
            names.get(key, key): value for key, value in (feature.get("properties") or {}).items()
        }
        feature["properties"] = own | {key: column.item(row) for key, column in added.items()}
    path.write_text(json.dumps(content, ensure_ascii=False, default=spell), encoding="utf-8")


def _as_collection(layer: Layer) -> dict[str, Any]:
    """The features of another format, as yet without their geometry."""
    ids, features = _feature_ids(layer), []
    columns = {name: values(layer.fields[at]) for at, name in enumerate(layer.fields.column_names)}
    for row in range(len(layer.features)):
        fields = {name: column[row] for name, column in columns.items()}
        for name, value in fields.items():
            if isinstance(value, float) and not math.isfinite(value):  # JSON has no such numbers
                fields[name] = spell(value) or None
        named = {} if ids is None else {"id": ids[row]}
        features.append({"type": "Feature", **named, "properties": fields})
    return {"type": "FeatureCollection", "name": layer.name, "features": features}


def _in_degrees(layer: Layer, path: Path) -> list[Any]:
    """The geometries as RFC 7946 asks: on WGS 84, wound one way, and cut at the date line."""
    import shapely

    if layer.about["crs"] is None:
        corners = shapely.total_bounds(shapely.from_wkb(layer.features[-1], on_invalid="ignore"))
        if (np.abs(corners) > [180, 90, 180, 90]).any():
            raise InputError(
                f"GeoJSON is in degrees, but {layer.path} has no coordinate system to convert "
                "from. Give it one, or write a .gpkg file."
            )
    options = {"RFC7946": "YES", "COORDINATE_PRECISION": "13"}
    _write_through_gdal(layer, layer.fields.select([]), path, layer_options=options)
    return [feature["geometry"] for feature in _collection(path)["features"]]
