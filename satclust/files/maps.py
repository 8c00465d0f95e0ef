"""Read and write GeoJSON, GeoPackage and shapefiles, through GeoPandas."""

import tempfile
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from satclust.errors import InputError
from satclust.files.atomic import PREFIX, replacing
from satclust.files.table import TEXT, Table

SUFFIXES = ".geojson", ".gpkg", ".shp"


def is_map(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def read_map(path: Path, layer: str | None, encoding: str | None) -> Table:
    """A row for each feature, with its fields as cells. `shapes` has the frame itself."""
    if not (find_spec("geopandas") and find_spec("libpysal")):
        raise InputError("Maps need GeoPandas and libpysal: pip install 'satclust[geo]'")
    import geopandas

    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        layers = geopandas.list_layers(path.resolve()).dropna().name.tolist()
        if layer not in layers and (layer or len(layers) != 1):
            raise InputError(f"Give --layer one of the layers of {path}: {', '.join(layers)}.")
        frame = geopandas.read_file(path.resolve(), layer=layer or layers[0], encoding=encoding)
    except (RuntimeError, UnicodeError, LookupError) as error:  # GDAL's are the first kind
        raise InputError(f"Cannot read {path} as a map: {error}") from None
    if not len(frame):
        raise InputError(f"{path} has no features.")
    for row in np.flatnonzero(frame.geometry.isna() | frame.geometry.is_empty)[:1]:
        raise InputError(f"{path}, feature {row + 1}: it has no geometry. Delete it, or draw it.")
    frame.attrs["layer"] = layer or layers[0]
    fields = frame.drop(columns=frame.geometry.name).convert_dtypes()
    cells = np.array(fields.astype("string").fillna("").to_numpy().tolist(), dtype=TEXT)
    positions, header = tuple(range(1, fields.shape[1] + 1)), tuple(map(str, fields.columns))
    return Table(path, cells, np.arange(len(frame)) + 1, positions, header, ",", shapes=frame)


def write_map(frame: Any, path: Path) -> None:
    """Write the file and, for a shapefile, those that go with it, once all are complete."""
    with tempfile.TemporaryDirectory(prefix=PREFIX) as folder:
        with warnings.catch_warnings(action="ignore"):  # of names cut to a shapefile's ten letters
            layer = frame.attrs.get("layer") if path.suffix.lower() != ".shp" else None
            frame.to_file(Path(folder, f"map{path.suffix.lower()}"), layer=layer, index=False)
        for made in Path(folder).iterdir():
            own = made.suffix == path.suffix.lower()
            with replacing(path if own else path.with_suffix(made.suffix)) as temporary:
                temporary.write_bytes(made.read_bytes())
