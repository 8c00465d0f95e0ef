"""Neighbours and places from the geometry of a GeoDataFrame. This needs ``satclust[geo]``."""

from typing import Any, NamedTuple

import numpy as np

from satclust.data.metrics import EARTH_RADIUS_KM, GLOBE_UNITS
from satclust.errors import InputError
from satclust.native import Floats, Ints

_RADIUS = 1_000 * EARTH_RADIUS_KM
_DEGREE = np.radians(_RADIUS)  # in metres, along a meridian
_TURN = np.array([360, 0])
_MAX_DISTORTION = 0.005  # up to this relative error, a projection is measured as a plane
_ROUNDING_METRES = 0.15  # metres by which a corner moves when degrees are saved with six decimals


class Places(NamedTuple):
    """Each shape's centroid, and the metric and unit that give true distances between them."""

    coordinates: Floats
    columns: list[str]
    metric: str
    unit: str


def narrowing(latitude: float) -> float:
    """A degree of longitude as it is drawn, in degrees of latitude."""
    return max(float(np.cos(np.radians(latitude))), 0.2)


def are_areas(frame: Any) -> bool:
    return bool(frame.geom_type.isin(["Polygon", "MultiPolygon"]).all())


def places(frame: Any, in_km: bool = False) -> Places:
    """A projected map keeps its unit, unless distances are wanted `in_km`."""
    import shapely

    crs = frame.crs
    on_earth = crs is not None and crs.geodetic_crs is not None
    if not on_earth or not (in_km or crs.is_geographic):
        flat = shapely.get_coordinates(shapely.centroid(_valid(frame.geometry.to_numpy())))
        unit = "the file's unit" if crs is None else crs.axis_info[0].unit_name
        if not on_earth or _distortion(frame, flat) <= _MAX_DISTORTION:
            return Places(flat, ["x", "y"], "euclidean", unit)
        for metric, (name, per_km) in GLOBE_UNITS.items():
            if np.isclose(crs.axis_info[0].unit_conversion_factor * per_km, 1_000, rtol=1e-4):
                return Places(_centroids(frame), ["latitude", "longitude"], metric, name)
    return Places(_centroids(frame), ["latitude", "longitude"], "haversine", "km")


def _valid(shapes: np.ndarray) -> np.ndarray:
    import shapely

    return shapely.make_valid(shapely.force_2d(shapes))


def _degrees(crs: Any, xy: Floats) -> Floats:
    """Longitudes and latitudes on WGS 84."""
    from pyproj import Transformer

    found = np.column_stack(Transformer.from_crs(crs, 4326, always_xy=True).transform(*xy.T))
    if not np.isfinite(found).all():
        raise InputError(f"some shapes lie outside their coordinate system, {crs.name}")
    return found


def _distortion(frame: Any, xy: Floats) -> float:
    """The most by which flat distances between sampled centroids differ from true ones."""
    from pyproj import Geod

    extremes = np.append(xy.argmin(axis=0), xy.argmax(axis=0))
    sample = xy[np.union1d(extremes, np.linspace(0, len(xy) - 1, 50, dtype=int))]
    metres = frame.crs.axis_info[0].unit_conversion_factor
    a, b = (sample[each] for each in np.triu_indices(len(sample), 1))
    # Short steps from each point show the scale there.
    a = np.concatenate([a, sample, sample])
    b = np.concatenate([b, *(sample + step for step in 100 / metres * np.eye(2))])
    true = Geod(ellps="WGS84").inv(*_degrees(frame.crs, a).T, *_degrees(frame.crs, b).T)[2]
    flat = metres * np.linalg.norm(a - b, axis=1)
    return float((np.abs(flat - true) / np.maximum(true, 1)).max())


def in_degrees_if_global(frame: Any) -> Any:
    """A projected map that reaches half way round the world, as at the date line, in degrees."""
    crs = frame.crs
    if crs is None or crs.geodetic_crs is None or crs.is_geographic:
        return frame
    metres = np.ptp(frame.total_bounds[::2]) * crs.axis_info[0].unit_conversion_factor
    return frame.to_crs(4326) if metres > 180 * _DEGREE else frame


def _parts(frame: Any) -> tuple[np.ndarray, Ints]:
    """The valid parts of all the shapes, and the row of each. None jumps at the date line."""
    import shapely

    parts, owners = shapely.get_parts(
        shapely.force_2d(frame.geometry.to_numpy()), return_index=True
    )
    if frame.crs is not None and frame.crs.is_geographic:
        parts = shapely.transform(parts, lambda xy: _degrees(frame.crs, xy))
        parts = _unwrapped(parts)
    return _valid(parts), owners


def _unwrapped(parts: np.ndarray) -> np.ndarray:
    """A small part whose longitudes jump from 180 to -180 runs on past 180 instead."""
    import shapely

    west, _, east, _ = shapely.bounds(parts).T
    for at in np.flatnonzero(east - west > 180):
        shifted = shapely.transform(parts[at], lambda xy: xy + (xy[:, :1] < 0) * _TURN)
        if 0 < shifted.bounds[2] - shifted.bounds[0] < 90:
            parts[at] = shifted
    return parts


def across_the_date_line(frame: Any) -> Any:
    """For a picture, shapes in degrees with longitudes from 0 to 360, if that is more compact."""
    import shapely

    shapes = frame.geometry.to_numpy()
    shifted = shapely.transform(shapes, lambda xy: xy + (xy[:, :1] < 0) * _TURN)
    own, turned = (np.ptp(shapely.total_bounds(each)[::2]) for each in (shapes, shifted))
    return frame.set_geometry(shifted, crs=frame.crs) if turned < own / 2 else frame


def _centroids(frame: Any) -> Floats:
    """The latitude and longitude of each shape: the mean on the globe of its parts' centroids."""
    import shapely

    frame = in_degrees_if_global(frame)
    parts, owners = _parts(frame)
    parts, owners = parts[kept := ~shapely.is_empty(parts)], owners[kept]
    found = shapely.get_coordinates(shapely.centroid(parts))
    found = found if frame.crs.is_geographic else _degrees(frame.crs, found)
    longitude, latitude = np.radians(found.T)
    sizes = np.ones(len(parts))
    for measure in shapely.length(parts), shapely.area(parts):  # by area, or else by length
        sizes = np.where(np.bincount(owners, measure)[owners] > 0, measure, sizes)
    if frame.crs.is_geographic:
        sizes *= np.cos(latitude)
    ring = np.cos(latitude)
    directions = ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)
    x, y, z = (np.bincount(owners, sizes * each) for each in directions)
    middles = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]).T
    alone = np.bincount(owners)[owners] == 1
    middles[owners[alone]] = found[alone, ::-1]  # with no rounding
    return middles


def touching(frame: Any) -> Any:
    """A sparse matrix of the polygons that share a side, or overlap. A corner is not enough."""
    import shapely
    from scipy.sparse import csr_array

    if not are_areas(frame):
        raise InputError("only polygons have neighbours of their own; for points give no graph")
    frame = in_degrees_if_global(frame)
    (parts, owners), crs = _parts(frame), frame.crs
    longest = _longest_sides(parts)
    if crs is None or crs.geodetic_crs is None:
        found = [_sharing(parts, parts, _Slack(1e-6 * longest, np.zeros(len(parts))), longest)]
    else:
        in_degrees = parts
        if not crs.is_geographic:
            in_degrees = _unwrapped(shapely.transform(parts, lambda xy: _degrees(crs, xy)))
        unit = None if crs.is_geographic else crs.axis_info[0].unit_conversion_factor
        slack = _slack(in_degrees, unit)
        found = [_sharing(parts, parts, slack, longest)]
        west, _, east, _ = shapely.total_bounds(in_degrees)
        if east - west > 359.99:  # compare with a copy shifted by 360 degrees, for the date line
            valid = _valid(in_degrees)
            turned = shapely.transform(valid, lambda xy: xy + _TURN)
            if unit is not None:  # this comparison is in degrees, not in the map's unit
                slack = _slack(in_degrees, None)
            found.append(_sharing(valid, turned, slack, _longest_sides(valid)))
    ends = np.unique(np.sort(owners[np.concatenate(found)]), axis=0)
    ends = ends[ends[:, 0] < ends[:, 1]]
    return csr_array((np.ones(len(ends)), tuple(ends.T)), shape=(len(frame), len(frame)))


def _longest_sides(parts: np.ndarray) -> Floats:
    """For each part, about the length of its longest straight side."""
    import shapely

    corners, owners = shapely.get_coordinates(parts, return_index=True)
    steps = np.linalg.norm(np.diff(corners, axis=0), axis=1) * (np.diff(owners) == 0)
    longest = np.zeros(len(parts))
    np.maximum.at(longest, owners[1:], steps)
    return longest


class _Slack(NamedTuple):
    """For each part, how far a neighbour's corner that was drawn on its side may lie from it.

    That is `rounding`, and `bend` times the product of the distances to the ends of the side.
    """

    rounding: Floats
    bend: Floats


def _slack(in_degrees: np.ndarray, metres: float | None) -> _Slack:
    """In a unit of so many metres, or else in degrees.

    A side that is straight in one coordinate system bends in another, with a curvature of about
    the tangent of the latitude over the earth's radius.
    """
    import shapely

    latitude = np.radians(np.abs(shapely.bounds(in_degrees)[:, 1::2]).max(axis=1).clip(max=80))
    bend = 0.7 * (0.1 + np.tan(latitude)) / _RADIUS
    if metres is None:
        return _Slack(_ROUNDING_METRES / _DEGREE / np.cos(latitude), bend * _DEGREE)
    return _Slack(np.full(len(bend), _ROUNDING_METRES / metres), bend * metres)


def _offset(part: Any, other: Any, rounding: float, bend: float) -> float:
    """The farthest that a corner of `other` lies from a side of `part` and may yet be on it."""
    import shapely

    corners, outline = shapely.get_coordinates(other), shapely.get_coordinates(part)
    starts, sides = outline[:-1], np.diff(outline, axis=0)
    lengths, found = np.linalg.norm(sides, axis=1), 0.0
    for at in np.flatnonzero(bend * lengths**2 > rounding):
        x, y = sides[at] / lengths[at]
        along, across = np.array([[x, y], [-y, x]]) @ (corners - starts[at]).T
        on_it = np.abs(across) <= bend * along * (lengths[at] - along)
        found = max(found, np.abs(across[on_it]).max(initial=0))
    return found


def _sharing(parts: np.ndarray, others: np.ndarray, slack: _Slack, longest: Floats) -> Ints:
    """The pairs of a part and another that share a side, once gaps within the slack are closed.

    `longest` is the length of the longest side of each of the `parts`.
    """
    import shapely

    bulges = np.nan_to_num(slack.bend * longest**2 / 4)
    ends = shapely.STRtree(others).query(parts, "dwithin", np.nan_to_num(slack.rounding) + bulges).T
    if others is parts:
        ends = np.unique(np.sort(ends[ends[:, 0] != ends[:, 1]]), axis=0)
    exact = shapely.relate_pattern(parts[ends[:, 0]], others[ends[:, 1]], "F***1****")
    doubtful = ends[~exact]
    first, second = parts[doubtful[:, 0]], others[doubtful[:, 1]]
    gap = slack.rounding[doubtful].max(axis=1, initial=0)
    for at in np.flatnonzero(4 * bulges[doubtful].max(axis=1, initial=0) > gap):
        allowed = gap[at], slack.bend[doubtful[at]].max()
        gap[at] += max(
            _offset(first[at], second[at], *allowed), _offset(second[at], first[at], *allowed)
        )
    # A gap is never more than a sliver beside the smaller of the two.
    gap = np.minimum(gap, np.sqrt(np.minimum(shapely.area(first), shapely.area(second))) / 8)
    first = shapely.snap(first, second, gap)
    second = shapely.snap(second, first, gap)
    common = shapely.intersection(shapely.make_valid(first), shapely.make_valid(second))
    return np.concatenate([ends[exact], doubtful[shapely.length(common) > 4 * gap]])
