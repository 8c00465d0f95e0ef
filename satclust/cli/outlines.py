"""The shapes of a map, simplified for the page and kept in the state file."""

from typing import Any

import numpy as np

from satclust.data.shapes import across_the_date_line, are_areas, in_degrees_if_global, narrowing

_DETAIL = 4_000  # steps across a map that an outline keeps
Outlines = dict[str, list[list[float]]]
"""By each point's name, its rings as x, y, x, y and so on. A site has a ring of one corner."""


def outlines_of(shapes: Any, names: list[str]) -> Outlines:
    """A map's shapes on a plane, in proportion."""
    import shapely

    shapes = in_degrees_if_global(shapes)
    globe = shapes.crs is not None and shapes.crs.is_geographic
    shapes = across_the_date_line(shapes) if globe else shapes
    west, south, east, north = shapes.total_bounds
    scale = np.array([narrowing((south + north) / 2) if globe else 1, 1])
    geometry = shapes.geometry.to_numpy()
    if not are_areas(shapes):
        sites = shapely.get_coordinates(shapely.point_on_surface(geometry)) * scale
        return {name: [site] for name, site in zip(names, sites.tolist(), strict=True)}
    simple = shapely.simplify(geometry, max(east - west, north - south) / _DETAIL)
    rings = (shapely.get_rings(shapely.get_parts(each)) for each in simple)
    corners = (
        [(shapely.get_coordinates(x) * scale).ravel().tolist() for x in own] for own in rings
    )
    return dict(zip(names, corners, strict=True))
