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

from satclust.constraints.distances import MaxDiameter, MinSeparation, TwoDiameter
from satclust.constraints.links import CannotLink, Links, MustLink
from satclust.constraints.membership import InCluster, NotInCluster
from satclust.constraints.sizes import ClusterSize
from satclust.constraints.soft import Soft
from satclust.data.inputs import plain
from satclust.data.points import Data
from satclust.errors import InputError
from satclust.files.atomic import replacing
from satclust.incremental.goals import MaximizePurity
from satclust.model import Model
from satclust.native import Ints, ints
from satclust.objectives.base import Objective
from satclust.objectives.diameter import MinimizeDiameter
from satclust.objectives.difference import MinimizeDiameterDifference
from satclust.objectives.fewest import AnyClustering, MinimizeClusters
from satclust.objectives.inertia import MinimizeInertia
from satclust.objectives.separation import MaximizeSeparation
from satclust.objectives.tradeoff import MinimizeDiameterSum, MinimizeRatio

FORMAT, VERSION = "satclust-incremental", 2
_CONSTRAINTS = (MustLink, CannotLink, Links, InCluster, NotInCluster, ClusterSize, Soft)
_LIMITS = (MaxDiameter, MinSeparation, TwoDiameter)
_OBJECTIVES = (MinimizeDiameter, MaximizeSeparation, MinimizeRatio, MinimizeDiameterSum)
_OTHERS = (
    MinimizeDiameterDifference,
    MinimizeClusters,
    MinimizeInertia,
    MaximizePurity,
    AnyClustering,
)
_TYPES: dict[str, Any] = {
    kind.__name__: kind for kind in _CONSTRAINTS + _LIMITS + _OBJECTIVES + _OTHERS
}


class Step(NamedTuple):
    """How to undo one change: the model before it, and the old labels of the rows that moved."""

    model: Model
    rows: Ints
    labels: Ints


class Saved(NamedTuple):
    model: Model
    labels: Ints
    objective: Objective
    history: tuple[Step, ...]
    settings: dict[str, Any]


def save(path: str | PathLike[str], saved: Saved) -> None:
    """Write the file, or raise `InputError` before anything is written."""
    data, arrays = saved.model.data, dict[str, Any](labels=saved.labels)
    models = [*(step.model for step in saved.history), saved.model]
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
        "objective": saved.objective,
        "constraints": tuple(pool.values()),
        "states": tuple(
            (m.data.n, len(m.constraints), n) for m, n in zip(models, moved, strict=True)
        ),
        **saved.settings,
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
        return {"pairs": np.column_stack([source.row, source.col]), "distances": source.data}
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
    if _TYPES.get(type(value).__name__) is not type(value):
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
    return _TYPES[value["type"]](*fields.pop("points", ()), **fields)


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
        manifest = manifest | {"origin": [], "precision": 0.0}
    return manifest


def _rebuild(manifest: dict[str, Any], arrays: Any) -> Saved:
    n = manifest["states"][-1][0]
    source = arrays.get("data", n)
    if "pairs" in arrays:
        from scipy.sparse import coo_array

        source = coo_array((arrays["distances"], tuple(arrays["pairs"].T)), shape=(n, n))
    described = ("metric", "ids", "columns", "fitted", "origin", "precision")
    data = Data(source, **{key: manifest[key] for key in described})
    sizes, counts, moved = np.array(manifest["states"]).T
    heads = {size: data.head(size) for size in set(sizes.tolist())}
    bare = {size: Model(head, manifest["n_clusters"]) for size, head in heads.items()}
    models = [
        bare[size].with_checked(tuple(manifest["constraints"][at] for at in own.tolist()))
        for size, own in zip(
            sizes, np.split(arrays["constraints"], counts.cumsum()[:-1]), strict=True
        )
    ]
    changes = (np.split(arrays[key], moved.cumsum()[:-1]) for key in ("moved_rows", "moved_labels"))
    history = tuple(map(Step, models[:-1], *changes))
    settings = {key: manifest[key] for key in ("time_limit", "random_state")}
    model = Model(data, manifest["n_clusters"], models[-1].constraints)
    return Saved(model, data.labelling(arrays["labels"]), manifest["objective"], history, settings)
