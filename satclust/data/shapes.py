"""Neighbours and places from the geometry of a GeoDataFrame. This needs ``satclust[geo]``."""

import warnings
from typing import Any

import numpy as np

from satclust.errors import InputError
from satclust.native import Floats


def are_areas(frame: Any) -> bool:
    return bool(frame.geom_type.isin(["Polygon", "MultiPolygon"]).all())


def touching(frame: Any) -> Any:
    """A sparse matrix of the polygons that share a side, or overlap. A corner is not enough."""
    from libpysal.graph import Graph
    from scipy.sparse import csr_array

    if not are_areas(frame):
        raise InputError("only polygons have neighbours of their own; for points give no graph")
    shapes = frame.geometry.make_valid().reset_index(drop=True)
    # Two sides may run together with no corner in common, so common corners are not enough.
    found = Graph.build_fuzzy_contiguity(shapes).sparse.tocoo()
    rows, columns = (
        each[(found.row < found.col) & (found.data != 0)] for each in (found.row, found.col)
    )
    common = (
        shapes.iloc[rows]
        .intersection(shapes.iloc[columns], align=False)
        .set_crs(None, allow_override=True)
    )
    sides = common.length.to_numpy() > 0
    return csr_array((np.ones(sides.sum()), (rows[sides], columns[sides])), shape=found.shape)


def places(frame: Any) -> tuple[Floats, bool]:
    """Each shape's middle, and whether that is a latitude and a longitude, or else an x and a y."""
    on_globe = frame.crs is not None and frame.crs.is_geographic
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of centroids in degrees
        middles = (frame.to_crs(4326) if on_globe else frame).geometry.centroid
    xy = np.column_stack([middles.x, middles.y])
    return (xy[:, ::-1] if on_globe else xy), on_globe
