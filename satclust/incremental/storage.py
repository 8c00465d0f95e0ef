"""The saved form of an incremental clustering: a zip of NumPy arrays and JSON, with no pickle.

docs/feedback.md describes the format. Any change to it needs a new version and a migration.
"""

import dataclasses
import json
from datetime import date, datetime
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from satclust import catalog
from satclust.constraints.base import Constraint
from satclust.data.extent import count_clusters
from satclust.data.inputs import plain
from satclust.data.points import Data
from satclust.errors import InputError
from satclust.files.atomic import replacing
from satclust.model import Model
from satclust.native import Ints, ints
from satclust.objectives.base import Objective

FORMAT, VERSION = "satclust-incremental", 3
_SETTINGS = ("time_limit", "random_state", "kept_count")


class Step(NamedTuple):
    """How to undo one change: what the model had before, and the moved rows' old labels."""

    data: Data
    constraints: tuple[Constraint, ...]
    rows: Ints
    labels: Ints


class Saved(NamedTuple):
    model: Model
    labels: Ints
    objective: Objective | None
    history: tuple[Step, ...]
    time_limit: float | None
    random_state: int
    kept_count: int | None


def save(path: str | PathLike[str], saved: Saved) -> None:
    """Write the file, or raise `InputError` before anything is written."""
    data, arrays = saved.model.data, dict[str, Any](labels=saved.labels)
    models: list[Step | Model] = [*saved.history, saved.model]
    pool = {id(each): each for model in models for each in model.constraints}
    number = {key: at for at, key in enumerate(pool)}
    arrays |= {
        "constraints": ints([number[id(each)] for model in models for each in model.constraints]),
        "moved_rows": np.concatenate([ints([]), *(step.rows for step in saved.history)]),
        "moved_labels": np.concatenate([ints([]), *(step.labels for step in saved.history)]),
    }
    moved = [*(len(step.rows) for step in saved.history), 0]
    content = {
        "n_clusters": saved.model.n_clusters,
        "metric": data.metric,
        "columns": data.columns,
        "ids": data.ids,
        "fitted": data.fitted,
        "origin": data.origin,
        "precision": data.precision,
        "outliers": data.outliers,
        "objective": saved.objective if saved.objective and saved.objective.quantity else None,
        "constraints": tuple(pool.values()),
        "states": tuple(
            (m.data.n, len(m.constraints), n) for m, n in zip(models, moved, strict=True)
        ),
        **{key: getattr(saved, key) for key in _SETTINGS},
    }
    manifest = {"format": FORMAT, "version": VERSION}
    manifest |= {key: _encode(value, arrays) for key, value in content.items()}
    arrays |= _geometry(data) | {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8)}
    if not Path(path).absolute().parent.is_dir():
        raise FileNotFoundError(f"cannot save to {path}: its folder does not exist")
    with replacing(Path(path)) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, **arrays)


def _geometry(data: Data) -> dict[str, Any]:
    source = data.source()
    if hasattr(source, "tocoo"):
        entries = source.tocoo()
        ends = np.column_stack([entries.row, entries.col])
        return {"pairs": ends, "distances": entries.data, "shape": np.array(entries.shape)}
    return {} if isinstance(source, int) else {"data": source}


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    value = plain(value)
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, date):
        return {"time" if isinstance(value, datetime) else "day": value.isoformat()}
    if type(value) in (tuple, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return _encode(value.tolist(), arrays)
        arrays[name := f"array_{len(arrays)}"] = value
        return {"array": name}
    if catalog.find(type(value).__name__, (Constraint, Objective)) is not type(value):
        raise InputError(
            f"cannot save {value!r}: the format holds only built-in constraints, objectives and "
            "metrics, and ids that are text, numbers, dates or tuples of those"
        )
    fields = {f.name: _encode(getattr(value, f.name), arrays) for f in dataclasses.fields(value)}
    return {"type": type(value).__name__, **fields}


def _decode(value: Any, arrays: Any) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "day" in value:
        return date.fromisoformat(value["day"])
    if "time" in value:
        from pandas import Timestamp

        return Timestamp(value["time"])
    fields = {key: _decode(item, arrays) for key, item in value.items() if key != "type"}
    return catalog.build(catalog.find(value["type"], (Constraint, Objective)), fields)


def load(path: str | PathLike[str]) -> Saved:
    """Read a file. One that is cut off, damaged, foreign or newer raises `InputError`."""
    with Path(path).open("rb") as file:
        try:
            arrays: Any = np.lib.npyio.NpzFile(file, allow_pickle=False)
            if damaged := arrays.zip.testzip():  # a member under a garbled name would be missed
                raise ValueError(f"{damaged} fails its checksum")
            manifest = json.loads(arrays["manifest"].tobytes())
            if manifest["format"] == FORMAT and 1 <= manifest["version"] <= VERSION:
                manifest = _migrated(manifest, arrays)
                return _rebuild({key: _decode(v, arrays) for key, v in manifest.items()}, arrays)
        except Exception as error:  # zipfile, zlib and NumPy each have several for a flipped bit
            raise InputError(
                f"{path} is cut off, damaged, or not a saved satclust clustering ({error})"
            ) from None
    raise InputError(
        f"{path} has format {manifest['format']!r}, version {manifest['version']}, but this "
        f"satclust reads {FORMAT!r} up to version {VERSION}; a newer file needs a newer satclust"
    )


def _migrated(manifest: dict[str, Any], arrays: Any) -> dict[str, Any]:
    """The manifest of any version as one of the present version."""
    if manifest["version"] == 1:
        # It did not record whether the objective was the default, so one that could be, is.
        kind = manifest["objective"]["type"]
        default = "MinimizeClusters" if manifest["n_clusters"] is None else "MinimizeInertia"
        by_distance = kind == "MinimizeDiameter" and manifest["metric"] == "precomputed"
        keeps = by_distance or kind in (default, "MinimizeInertia", "AnyClustering")
        manifest = manifest | {
            "origin": [],
            "precision": 0.0,
            "objective": None if kind == "AnyClustering" else manifest["objective"],
            "kept_count": _first_count(manifest, arrays) if keeps else None,
        }
    return manifest | {"outliers": 0} if manifest["version"] < 3 else manifest


def _first_count(manifest: dict[str, Any], arrays: Any) -> int:
    """The number of clusters in the oldest state. A row's first move says where it began."""
    labels, (rows, first) = arrays["labels"], np.unique(arrays["moved_rows"], return_index=True)
    labels[rows] = arrays["moved_labels"][first]
    return count_clusters(labels[: manifest["states"][0][0]])


def _rebuild(manifest: dict[str, Any], arrays: Any) -> Saved:
    n = manifest["states"][-1][0]
    source = arrays.get("data", n)
    if "pairs" in arrays:
        from scipy.sparse import coo_array

        source = coo_array(
            (arrays["distances"], tuple(arrays["pairs"].T)),
            shape=tuple(arrays.get("shape", (n, n))),
        )
    described = ("metric", "ids", "columns", "fitted", "origin", "precision", "outliers")
    data = Data(source, **{key: manifest[key] for key in described})
    sizes, counts, moved = np.array(manifest["states"]).T
    heads = {size: data.head(size) for size in set(sizes.tolist())}
    numbers = np.split(arrays["constraints"], counts.cumsum()[:-1])
    constraints = [tuple(manifest["constraints"][at] for at in own.tolist()) for own in numbers]
    changes = (np.split(arrays[key], moved.cumsum()[:-1]) for key in ("moved_rows", "moved_labels"))
    history = tuple(map(Step, (heads[size] for size in sizes[:-1]), constraints, *changes))
    model, labels = Model(data, manifest["n_clusters"], constraints[-1]), arrays["labels"]
    settings = (manifest[key] for key in _SETTINGS)
    return Saved(model, data.labelling(labels), manifest["objective"], history, *settings)
