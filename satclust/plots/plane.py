"""Where each point goes in a flat picture."""

from typing import Any, NamedTuple

import numpy as np

from satclust.data.centres import dense_rows
from satclust.data.metrics import GLOBE_UNITS
from satclust.data.points import Data, Dims
from satclust.errors import InputError
from satclust.plots.canvas import evenly, literal

_FITTED = 20_000  # points that fix the principal axes


class Plane(NamedTuple):
    """Two coordinates for each point, and whether both are on one scale."""

    xy: np.ndarray
    x_label: str = ""
    y_label: str = ""
    to_scale: bool = True


def flatten(data: Data, dims: Dims = None) -> Plane:
    """One or two columns as they are; more of them, or distances, by principal components."""
    if not data.has_distances:
        angles = 2 * np.pi * np.arange(data.n) / data.n
        return Plane(np.column_stack([np.cos(angles), np.sin(angles)]))
    if data.coordinates is None:
        if dims is not None:
            raise InputError("dims needs coordinates, but distances are precomputed")
        return Plane(_principal(data.embedding)[0], "approximate position, from the distances")
    columns = range(data.coordinates.shape[1]) if dims is None else data.positions(dims)
    if dims is None and data.metric in GLOBE_UNITS:
        columns = data.globe_columns()[::-1]  # north is up
    if len(columns) > 2:
        xy, shares = _principal(data.embedding if dims is None else _dense(data, columns))
        first, second = (f"principal component {i + 1} ({shares[i]:.0%})" for i in (0, 1))
        return Plane(xy, first, second)
    names = [literal(data.columns[at]) if data.columns else f"column {at}" for at in columns]
    xy = _dense(data, columns)
    on_the_globe = dims is None and data.metric in GLOBE_UNITS
    if on_the_globe and np.ptp(xy[:, 0] % 360) < np.ptp(xy[:, 0]) / 2:  # across the date line
        xy = np.column_stack([xy[:, 0] % 360, xy[:, 1]])
    if len(columns) == 1:
        return Plane(np.column_stack([xy, np.arange(data.n)]), names[0], "row", False)
    narrow, wide = np.sort(np.ptp(xy, axis=0))
    return Plane(xy, names[0], names[1], to_scale=wide <= 5 * narrow)


def _dense(data: Data, columns: Any) -> np.ndarray:
    assert data.coordinates is not None
    return dense_rows(data.coordinates[:, list(columns)], np.arange(data.n))


def _principal(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first two principal components, and the share of the variance in each."""
    sample = x[evenly(len(x), _FITTED)]
    centre = sample.mean(axis=0)
    _, spreads, directions = np.linalg.svd(sample - centre, full_matrices=False)
    xy, shares = np.zeros((len(x), 2)), np.zeros(2)
    found = min(2, len(spreads))
    xy[:, :found] = (x - centre) @ directions[:2].T
    shares[:found] = spreads[:2] ** 2 / ((spreads**2).sum() or 1)
    return xy, shares
