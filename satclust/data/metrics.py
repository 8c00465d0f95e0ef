"""From a metric's name, or a callable, to the `Space` that measures with it."""

import re
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from satclust import clock
from satclust.data.centres import is_sparse, squared_lengths
from satclust.data.inputs import plain
from satclust.data.kdtree import CHEBYSHEV, CITYBLOCK, EUCLIDEAN
from satclust.data.norms import NormSpace, Scale
from satclust.data.space import Space
from satclust.data.sparse_vectors import SparseVectorSpace
from satclust.errors import InputError, first_cell
from satclust.native import Floats, Ints, frozen, ints

Metric = str | Callable[[Floats, Floats], float]

EARTH_RADIUS_KM = 6371.0088  # the mean radius
#: The metrics of latitudes and longitudes, each with its unit and how many of those make a km.
GLOBE_UNITS: dict[Any, tuple[str, float]] = {
    "haversine": ("km", 1.0),
    "haversine_m": ("metres", 1_000.0),
    "haversine_ft": ("feet", 1_000 / 0.3048),
}
_PARALLEL = 1e-13  # a chord this short between two directions is rounding
_SAME_PLACE = 1e-10  # and so is one of this many kilometres, as between longitudes 180 and -180
LATITUDE, LONGITUDE = {"lat", "latitude"}, {"lon", "lng", "long", "longitude"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")  # as in pickup_lat, startLng or INTPT LON
_PROBED = 8  # rows on which a metric is tried before it is needed
_REMEMBERED = 2_000  # points up to which a callable's answers are kept
_ALIASES = {
    alias: name
    for name, aliases in {
        "euclidean": ("e", "eu", "euclid", "l2", "minkowski", "m", "mi", "pnorm"),
        "cityblock": ("c", "cb", "cblock", "l1", "manhattan"),
        "chebyshev": ("ch", "cheb", "cheby", "chebychev"),
        "seuclidean": ("s", "se"),
        "mahalanobis": ("mah", "mahal"),
        "sqeuclidean": ("sqe", "sqeuclid"),
        "cosine": ("cos",),
        "correlation": ("co",),
        "hamming": ("h", "ha", "hamm", "matching"),
        "jaccard": ("j", "ja", "jacc"),
        "jensenshannon": ("js",),
    }.items()
    for alias in aliases
}


def canonical(metric: Metric) -> Metric:
    """The usual name of a metric that has several, or that is one of SciPy's functions."""
    if getattr(metric, "__module__", "") == "scipy.spatial.distance":
        metric = getattr(metric, "__name__", metric)
    if isinstance(metric, str):
        return _ALIASES.get(metric.lower(), metric.lower())
    if not callable(metric) or not isinstance(metric, Hashable):
        raise InputError(f"metric must be a name or a hashable callable, not {metric!r}")
    return metric


def make_space(x: Floats, metric: Metric, fitted: int) -> Space:
    """Measure the rows of `x`. A metric that is fitted to data sees the first `fitted` rows."""
    if is_sparse(x):
        if metric not in ("euclidean", "sqeuclidean", "cosine"):
            raise InputError(
                f"sparse coordinates take metric 'euclidean', 'sqeuclidean' or 'cosine', "
                f"not {metric!r}; sparse distances take 'precomputed'"
            )
        return SparseVectorSpace(_directions(x) if metric == "cosine" else x, _NORMS[metric][2])
    if metric not in ("euclidean", "sqeuclidean", "cosine", "cityblock", "chebyshev"):
        x = frozen(x.astype(float, copy=False))
    if metric in _FITTED:
        return NormSpace(_FITTED[metric](x, fitted), EUCLIDEAN, Scale())
    if metric in _NORMS:
        embed, p, scale = _NORMS[metric]
        return NormSpace(embed(x), p, scale)
    space = _CallableSpace(x, metric) if callable(metric) else _SciPySpace(x, metric)
    first = ints(np.arange(min(len(x), _PROBED)))
    space.between(first[1:], first[:-1])
    return space


def ignores_origin(metric: Metric) -> bool:
    """Whether adding a constant to a column is known to leave every distance as it is."""
    return metric in _FITTED or (metric in _NORMS and _NORMS[metric][0] is np.asarray)


def latitude_first(names: Sequence[Hashable]) -> bool:
    """False if the names of two columns show that the longitude comes first."""
    first, second = (set(map(str.lower, _WORD.findall(str(name)))) for name in names)
    straight = bool(first & LATITUDE) + bool(second & LONGITUDE)
    return straight >= bool(first & LONGITUDE) + bool(second & LATITUDE)


def _standardise(x: Floats, fitted: int) -> Floats:
    ranges = np.ptp(x[:fitted], axis=0)
    centred = (x - x[:fitted].mean(axis=0)) / np.where(ranges > 0, ranges, np.inf)  # safe to square
    spread = np.sqrt((centred[:fitted] ** 2).sum(axis=0) / max(fitted - 1, 1))
    return centred / np.where(ranges > 0, spread, 1)


def _whiten(x: Floats, fitted: int) -> Floats:
    z = _standardise(x, fitted)
    values, vectors = np.linalg.eigh(z[:fitted].T @ z[:fitted] / max(fitted - 1, 1))
    return z @ (vectors / np.sqrt(np.where(values > 1e-12, values, np.inf)))


def _directions(x: Any) -> Any:
    if x.dtype == np.float32 and np.allclose(squared_lengths(x), 1, rtol=0, atol=1e-6):
        return x  # embeddings often come as unit vectors, and may be too large to copy
    largest = (
        abs(x).max(axis=1).toarray().ravel()
        if is_sparse(x)
        else np.maximum(x.max(axis=1), -x.min(axis=1))
    )
    if not largest.all():
        raise InputError(f"row {largest.argmin()} is all zeros, so it has no cosine distance")
    x = x / largest[:, None]  # safe to square
    lengths = np.sqrt(squared_lengths(x))[:, None]
    return (x / lengths).tocsr() if is_sparse(x) else np.divide(x, lengths, out=x)


def _centred_directions(x: Floats) -> Floats:
    spread = np.ptp(x, axis=1)
    if not spread.all():
        raise InputError(f"row {spread.argmin()} is constant, so it has no correlation distance")
    return _directions(x - x.mean(axis=1, keepdims=True))


def _on_globe(per_km: float, x: Floats) -> Floats:
    if x.shape[1] != 2:
        raise InputError(f"haversine needs 2 columns, latitude then longitude, not {x.shape[1]}")
    for column, (name, most) in enumerate([("latitude", 90), ("longitude", 360)]):
        row = np.abs(x[:, column]).argmax()
        if abs(x[row, column]) > most:
            raise InputError(
                f"row {row} has {name} {x[row, column]}, outside -{most} to {most}; "
                "haversine takes latitude, then longitude, in degrees"
            )
    latitude, longitude = np.radians(x.T)
    ring = np.cos(latitude)
    unit = np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
    return per_km * EARTH_RADIUS_KM * unit


def _arc(per_km: float, chord: Any) -> Any:
    diameter = 2 * per_km * EARTH_RADIUS_KM
    arc = diameter * np.arcsin(np.minimum(chord / diameter, 1))
    return np.where(chord > per_km * _SAME_PLACE, arc, 0.0)


def _chord(per_km: float, arc: float) -> float:
    diameter = 2 * per_km * EARTH_RADIUS_KM
    chord = diameter * np.sin(arc / diameter) if arc / diameter < np.pi / 2 else np.inf
    return max(chord, per_km * _SAME_PLACE) if arc >= 0 else -1.0


def _half_square(chord: Any) -> Any:
    return np.where(chord > _PARALLEL, chord * chord / 2, 0.0)


def _root_of_double(distance: float) -> float:
    return np.maximum(np.sqrt(2 * distance), _PARALLEL) if distance >= 0 else -1.0


_FITTED: dict[Metric, Callable[[Floats, int], Floats]] = {
    "seuclidean": _standardise,
    "mahalanobis": _whiten,
}

# Cosine and correlation break the triangle inequality, but they rise with the chord between unit
# vectors, which obeys it. So they can be pruned on that chord.
_NORMS: dict[Metric, tuple[Callable[[Floats], Floats], int, Scale]] = {
    "euclidean": (np.asarray, EUCLIDEAN, Scale()),
    "cityblock": (np.asarray, CITYBLOCK, Scale()),
    "chebyshev": (np.asarray, CHEBYSHEV, Scale()),
    "sqeuclidean": (np.asarray, EUCLIDEAN, Scale(np.square, np.sqrt, False)),
    "cosine": (_directions, EUCLIDEAN, Scale(_half_square, _root_of_double, False)),
    "correlation": (_centred_directions, EUCLIDEAN, Scale(_half_square, _root_of_double, False)),
    **{
        name: (
            partial(_on_globe, per_km),
            EUCLIDEAN,
            Scale(partial(_arc, per_km), partial(_chord, per_km)),
        )
        for name, (_, per_km) in GLOBE_UNITS.items()
    },
}


def _undefined(metric: object, a: int, b: int, value: Any) -> InputError:
    shown = "NaN" if value != value else repr(plain(value))
    return InputError(
        f"metric {metric!r} gives {shown} between rows {a} and {b}; a distance must be 0 or more"
    )


class _CoordinateSpace(Space):
    def __init__(self, x: Floats) -> None:
        self.n, self.x = len(x), x

    @cached_property
    def embedding(self) -> Floats:
        return self.x


class _SciPySpace(_CoordinateSpace):
    """Any other metric of `scipy.spatial.distance`."""

    def __init__(self, x: Floats, name: str) -> None:
        from scipy.spatial.distance import cdist

        super().__init__(x)
        self.name = name
        if name == "jensenshannon" and (wrong := (x.min(axis=1) < 0) | ~x.any(axis=1)).any():
            raise InputError(f"metric {name!r} gives NaN for row {wrong.argmax()}: no distribution")
        try:
            cdist(x[:1], x[:1], name)
        except ValueError:
            raise InputError(
                f"unknown metric {name!r}; use a SciPy metric, 'haversine' or a callable"
            ) from None

    def block(self, rows: Ints, others: Ints) -> Floats:
        from scipy.spatial.distance import cdist

        block = cdist(self.x[rows], self.x[others], self.name)
        block[rows[:, None] == others] = 0
        if (cell := first_cell(~(block > -1e-12))) is not None:
            i, j = cell
            raise _undefined(self.name, rows[i], others[j], block[i, j])
        return np.maximum(block, 0)

    def between(self, a: Ints, b: Ints) -> Floats:
        out, order = np.empty(len(a)), np.argsort(a)
        for at in np.split(order, np.flatnonzero(np.diff(a[order])) + 1) if len(a) else ():
            clock.check()
            out[at] = self.block(a[at[:1]], b[at])[0]
        return out


class _CallableSpace(_CoordinateSpace):
    """The user's function of two rows. It is asked about each pair in row order only."""

    def __init__(self, x: Floats, function: Callable[[Floats, Floats], float]) -> None:
        super().__init__(x)
        self.function = function
        self.known = np.full((self.n, self.n), np.nan) if self.n <= _REMEMBERED else None

    def between(self, a: Ints, b: Ints) -> Floats:
        a, b = np.minimum(a, b), np.maximum(a, b)
        out = np.where(a == b, 0.0, np.nan if self.known is None else self.known[a, b])
        for at in np.flatnonzero(np.isnan(out)):
            clock.check()
            value = self.function(self.x[a[at]], self.x[b[at]])
            if value is None or not float(value) > -1e-12:
                raise _undefined(self.function, a[at], b[at], value)
            out[at] = max(float(value), 0.0)
            if self.known is not None:
                self.known[a[at], b[at]] = out[at]
        return out
