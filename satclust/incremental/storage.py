"""The saved form of an incremental clustering: a zip of NumPy arrays and JSON, with no pickle.

docs/feedback.md describes the format. Any change to it needs a new version and a migration.
"""

import dataclasses
import json
from datetime import date, datetime
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from satclust import catalog
from satclust.constraints.locks import Locked, SwitchedOff
from satclust.data.edges import Edges
from satclust.data.extent import count_clusters
from satclust.data.inputs import plain
from satclust.data.points import Data
from satclust.errors import InputError
from satclust.files.atomic import replacing
from satclust.measures.diameter import Distances
from satclust.model import Model
from satclust.modelling.arguments import Column, Numbers, Pairs, Points
from satclust.modelling.constraint import Constraint
from satclust.modelling.expression import Measure
from satclust.native import Ints, ints
from satclust.objectives.balance import EvenSizes, ExcessImbalance, ImbalanceAtAnySize
from satclust.objectives.base import Objective
from satclust.objectives.combined import Guided

FORMAT, VERSION = "satclust-incremental", 4
_DESCRIBED = (
    "metric",
    "ids",
    "columns",
    "fitted",
    "origin",
    "precision",
    "outliers",
    "cluster_names",
)
_ROWS = {"moved_rows": "rows", "moved_labels": "labels", "removed_rows": "removed"}
_ARGUMENTS = Edges, Measure, Column, Points, Pairs, Numbers, Distances
_GOALS = Guided, EvenSizes, ExcessImbalance, ImbalanceAtAnySize
#: The types that a file may hold beside the exported ones.
_PARTS = {kind.__name__: kind for kind in (*_ARGUMENTS, *_GOALS, Locked, SwitchedOff)}
_COMPRESSED = 1_000_000  # bytes
_SETTINGS = ("time_limit", "random_state", "kept_count")


class Step(NamedTuple):
    """How to undo one change: what there was before, and the old labels of some `rows`.

    Those are the rows that it moved, and those that it `removed`.
    """

    data: Data
    constraints: tuple[Constraint, ...]
    objective: Objective | None
    rows: Ints
    labels: Ints
    removed: Ints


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
    last = Step(data, saved.model.constraints, saved.objective, *[ints([])] * 3)
    steps = [*saved.history, last]
    constraints, arrays["constraints"] = _pooled([c for step in steps for c in step.constraints])
    objectives, arrays["objectives"] = _pooled([step.objective for step in steps])
    for key, field in _ROWS.items():
        arrays[key] = np.concatenate([getattr(step, field) for step in steps])
    earlier = [step.data for step in steps if len(step.removed)]
    for at, each in enumerate(earlier):
        arrays |= {f"{key}_{at}": value for key, value in _geometry(each).items()}
    content = {
        "n_clusters": saved.model.n_clusters,
        **{key: getattr(data, key) for key in _DESCRIBED},
        "earlier": tuple((each.ids, each.fitted) for each in earlier),
        "objectives": tuple(each if each and each.quantity else None for each in objectives),
        "constraints": constraints,
        "states": tuple((s.data.n, len(s.constraints), len(s.rows), len(s.removed)) for s in steps),
        **{key: getattr(saved, key) for key in _SETTINGS},
    }
    manifest = {"format": FORMAT, "version": VERSION}
    manifest |= {key: _encode(value, arrays) for key, value in content.items()}
    arrays |= _geometry(data) | {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8)}
    if not Path(path).absolute().parent.is_dir():
        raise FileNotFoundError(f"cannot save to {path}: its folder does not exist")
    with replacing(Path(path)) as temporary, temporary.open("wb") as file:
        # Each answer rewrites the file, and compressing a large one would take seconds.
        large = sum(each.nbytes for each in arrays.values()) > _COMPRESSED
        (np.savez if large else np.savez_compressed)(file, **arrays)


def _pooled(items: list[Any]) -> tuple[tuple[Any, ...], Ints]:
    """Each object once, and the position of each item among those."""
    pool = {id(each): each for each in items}
    number = {key: at for at, key in enumerate(pool)}
    return tuple(pool.values()), ints([number[id(each)] for each in items])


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
        kinds = set(map(type, value))
        if kinds == {tuple}:  # such as many pairs
            kinds = set(map(type, chain.from_iterable(value)))
        if kinds <= {int, float, str, bool}:
            return value
        return [_encode(item, arrays) for item in value]
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return _encode(value.tolist(), arrays)
        arrays[name := f"array_{len(arrays)}"] = value
        return {"array": name}
    if _kind(type(value).__name__) is not type(value):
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
    return catalog.build(_kind(value["type"]), fields)


def _kind(name: str) -> Any:
    return _PARTS.get(name) or catalog.find(name, (Constraint, Objective))


def load(path: str | PathLike[str]) -> Saved:
    """Read a file. One that is cut off, damaged, foreign or newer raises `InputError`."""
    with Path(path).open("rb") as file:
        try:
            arrays: Any = np.lib.npyio.NpzFile(file, allow_pickle=False)
            if damaged := arrays.zip.testzip():  # a member under a garbled name would be missed
                raise ValueError(f"{damaged} fails its checksum")
            manifest = json.loads(arrays["manifest"].tobytes())
            if manifest["format"] == FORMAT and 1 <= manifest["version"] <= VERSION:
                manifest, arrays = _migrated(manifest, dict(arrays))
                return _rebuild({key: _decode(v, arrays) for key, v in manifest.items()}, arrays)
        except Exception as error:  # zipfile, zlib and NumPy each have several for a flipped bit
            raise InputError(
                f"{path} is cut off, damaged, or not a saved satclust clustering ({error})"
            ) from None
    raise InputError(
        f"{path} has format {manifest['format']!r}, version {manifest['version']}, but this "
        f"satclust reads {FORMAT!r} up to version {VERSION}; a newer file needs a newer satclust"
    )


def _migrated(manifest: dict[str, Any], arrays: Any) -> tuple[dict[str, Any], Any]:
    """The manifest and the arrays of any version as those of the present version."""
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
    if manifest["version"] < 3:
        states = [[*each, 0] for each in manifest["states"]]
        objectives = [manifest.pop("objective")]
        manifest |= {"outliers": 0, "earlier": [], "states": states, "objectives": objectives}
        arrays |= {"objectives": ints([0] * len(states)), "removed_rows": ints([])}
    if manifest["version"] < 4:
        constraints = _with_long_edges(manifest["constraints"])
        manifest |= {"constraints": constraints, "cluster_names": None}
    return manifest, arrays


def _with_long_edges(saved: Any) -> Any:
    """Up to version 3, a `Connected` with no graph had all of Delaunay's edges."""
    if isinstance(saved, list):
        return [_with_long_edges(each) for each in saved]
    if not isinstance(saved, dict):
        return saved
    if saved.get("type") == "Connected":
        return saved | {"long_edges": saved["graph"] is None}
    return {key: _with_long_edges(value) for key, value in saved.items()}


def _first_count(manifest: dict[str, Any], arrays: Any) -> int:
    """The number of clusters in the oldest state. A row's first move says where it began."""
    labels = arrays["labels"].copy()
    (rows, first) = np.unique(arrays["moved_rows"], return_index=True)
    labels[rows] = arrays["moved_labels"][first]
    return count_clusters(labels[: manifest["states"][0][0]])


def _points(described: dict[str, Any], arrays: Any, n: int, suffix: str = "") -> Data:
    source = arrays.get(f"data{suffix}", n)
    if f"pairs{suffix}" in arrays:
        from scipy.sparse import coo_array

        entries = arrays[f"distances{suffix}"], tuple(arrays[f"pairs{suffix}"].T)
        source = coo_array(entries, shape=tuple(arrays.get(f"shape{suffix}", (n, n))))
    return Data(source, **{key: described[key] for key in _DESCRIBED})


def _rebuild(manifest: dict[str, Any], arrays: Any) -> Saved:
    sizes, counts, moved, removed = np.array(manifest["states"]).T
    points, earlier = [_points(manifest, arrays, int(sizes[-1]))], list(manifest["earlier"])
    for size, gone in zip(sizes[-2::-1].tolist(), removed[-2::-1], strict=True):
        if gone:
            own = manifest | dict(zip(("ids", "fitted"), earlier.pop(), strict=True))
            points.append(_points(own, arrays, size, f"_{len(earlier)}"))
        else:
            points.append(points[-1].head(size))
    numbers = np.split(arrays["constraints"], counts.cumsum()[:-1])
    constraints = [tuple(manifest["constraints"][at] for at in own.tolist()) for own in numbers]
    objectives = [manifest["objectives"][at] for at in arrays["objectives"].tolist()]
    lengths = zip(_ROWS, (moved, moved, removed), strict=True)
    changes = (np.split(arrays[key], own.cumsum()[:-1]) for key, own in lengths)
    *history, now = map(Step, points[::-1], constraints, objectives, *changes)
    model = Model(now.data, manifest["n_clusters"], now.constraints)
    settings = (manifest[key] for key in _SETTINGS)
    return Saved(
        model, now.data.labelling(arrays["labels"]), now.objective, tuple(history), *settings
    )
