"""Read GeoJSON, GeoPackage and shapefiles, through GDAL. Fields keep their types, in Arrow."""

import datetime
import json
import math
import warnings
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from satclust.errors import InputError, first_true
from satclust.files.table import TEXT, Table, new_table
from satclust.files.text import find_encoding

SUFFIXES = ".geojson", ".gpkg", ".shp"
SHAPEFILE_PARTS = ".shx", ".dbf", ".prj", ".cpg", ".qpj", ".qix", ".sbn", ".sbx"
_BYTES = "ISO-8859-1"  # It decodes any bytes, and GDAL assumes it where a shapefile names none.


@dataclass(frozen=True, eq=False)
class Layer:
    """A map as it was stored, for writing it back.

    Attributes
    ----------
    features
        An Arrow table of the feature ids, then the fields, and last the geometry.
    about
        What pyogrio tells of it: the coordinate system, the type of geometry and column names.
    """

    path: Path
    name: str
    features: Any
    about: dict[str, Any]

    @classmethod
    def read(cls, path: Path, name: str, encoding: str | None = None) -> "Layer":
        from pyogrio import read_arrow, read_info

        # GeoJSON has no type for times, and GDAL would rewrite text that looks like one.
        options = {}
        with warnings.catch_warnings(action="ignore"):  # of repeated feature ids
            if path.suffix.lower() == ".geojson":
                types = read_info(path.resolve())["ogr_types"]
                options["DATE_AS_STRING"] = "OFTTime" in types or "OFTDateTime" in types
            about, features = read_arrow(
                path.resolve(), name, encoding, return_fids=True, datetime_as_string=True, **options
            )
        return cls(path, name, features, about)

    @property
    def fields(self) -> Any:
        return self.features.select(range(1, self.features.num_columns - 1))

    def cells(self) -> np.ndarray:
        """The fields as text, with a row for each feature."""
        columns = [list(map(spell, values(column))) for column in self.fields.columns]
        return np.array(columns, dtype=TEXT).reshape(-1, len(self.features)).T


def is_map(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def parts(path: Path) -> list[Path]:
    """A file and, if it is a shapefile, those beside it that belong to it."""
    if path.suffix.lower() != ".shp":
        return [path]
    suffixes = (*SHAPEFILE_PARTS, *map(str.upper, SHAPEFILE_PARTS))
    return [path, *filter(Path.exists, map(path.with_suffix, suffixes))]


def values(column: Any) -> list[Any]:
    """An Arrow column as Python values. Those in single precision keep their short decimals."""
    found = column.to_pylist()
    if column.type == "float":
        return [None if each is None else float(str(np.float32(each))) for each in found]
    return found


def spell(value: Any) -> str:
    """A field's value as a cell of a table."""
    match value:
        case None:
            return ""
        case float():
            return "" if math.isnan(value) else repr(value).removesuffix(".0")
        case list():
            return json.dumps(value, ensure_ascii=False)
        case bytes():
            return value.hex()
        case datetime.date() | datetime.time():
            return value.isoformat()
    return str(value)


def read_map(path: Path, layer: str | None, encoding: str | None) -> Table:
    """A row for each feature, with its fields as cells. `encoding` is for a shapefile."""
    if not find_spec("geopandas"):
        raise InputError("Maps need GeoPandas: pip install 'satclust[geo]'")
    import geopandas

    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        layers = geopandas.list_layers(path.resolve()).dropna().name.tolist()
        if layer not in layers and (layer or len(layers) != 1):
            raise InputError(f"Give --layer one of the layers of {path}: {', '.join(layers)}.")
        name = layer or layers[0]
        code_page = _code_page(path, name, encoding)
        stored = Layer.read(path, name, code_page)
        with warnings.catch_warnings(action="ignore"):  # of what only the shapes' middles ignore
            shapes = geopandas.read_file(path.resolve(), layer=name, columns=[], encoding=code_page)
        cells = stored.cells() if len(shapes) else None
    except (RuntimeError, UnicodeError, LookupError) as error:  # GDAL's are the first kind
        raise InputError(f"Cannot read {path} as a map: {error}") from None
    if cells is None:
        raise InputError(f"{path} has no features.")
    if (row := first_true(shapes.geometry.isna() | shapes.geometry.is_empty)) is not None:
        raise InputError(f"{path}, feature {row + 1}: it has no geometry. Delete it, or draw it.")
    table = replace(new_table(path, stored.fields.column_names, cells), shapes=shapes, layer=stored)
    if code_page and not encoding and not code_page.lower().startswith(("utf", "ascii")):
        return table.with_note(f"read the text as {code_page}. If it looks wrong, pass --encoding.")
    return table


def _code_page(path: Path, layer: str, encoding: str | None) -> str | None:
    """A shapefile's encoding, if it is given or the file states none. Other formats are UTF-8."""
    from pyogrio import read_info

    if path.suffix.lower() != ".shp":
        return None
    statements = [
        each.read_bytes().strip() for each in parts(path) if each.suffix.lower() == ".cpg"
    ]
    if not encoding and statements and all(statements):
        return None
    if not (encoding or statements) and read_info(path.resolve())["encoding"] != _BYTES:
        return None
    raw = Layer.read(path, layer, _BYTES)
    texts = (column.drop_null().to_pylist() for column in raw.fields if column.type == "string")
    text = "\n".join([*raw.fields.column_names, *(each for column in texts for each in column)])
    return find_encoding(path, text.encode(_BYTES), encoding)
