"""Where the page draws the points or the areas."""

from typing import Any

import numpy as np

from satclust.cli.review.view import View
from satclust.data.metrics import GLOBE_UNITS
from satclust.data.shapes import narrowing
from satclust.plots.plane import flatten

_GRID = 100_000  # steps across the picture, to which places are rounded


def picture(view: View) -> dict[str, Any]:
    """Each row's rings, or else its place, as whole numbers with the same scale on both axes."""
    data, outlines, caption = view.data, view.session.outlines, ""
    if outlines:
        shapes = [outlines.get(key, []) for key in view.session.row_keys]
        corners = np.concatenate([ring for rings in shapes for ring in rings]).reshape(-1, 2)
        if missing := shapes.count([]):
            caption = f"{missing:,} that were added later have no place on the map."
    elif view.degrees is not None:
        corners = view.degrees * [narrowing(np.median(view.degrees[:, 1])), 1]
        shapes = [[site] for site in corners.tolist()]
    else:
        plane = flatten(data)
        corners, spans = plane.xy.astype(float), np.ptp(plane.xy, axis=0)
        if data.metric in GLOBE_UNITS:
            corners = corners * [narrowing(np.median(corners[:, 1])), 1]
        elif not (plane.to_scale or (view.is_map and plane.y_label != "row")):
            corners = corners / np.where(spans > 0, spans, 1)
        shapes = [[site] for site in corners.tolist()]
        caption = " against ".join(filter(None, [plane.y_label, plane.x_label]))
    low = corners.min(axis=0)
    step = (np.ptp(corners, axis=0).max() or 1) / _GRID
    whole = iter(np.rint((corners - low) / step).astype(int).ravel().tolist())
    rounded = [[[next(whole) for _ in ring] for ring in rings] for rings in shapes]
    return {"shapes": rounded, "caption": caption}
