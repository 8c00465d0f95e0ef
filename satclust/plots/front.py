"""The picture of a Pareto front."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from satclust.errors import InputError
from satclust.plots import canvas
from satclust.result import ParetoFront

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def pareto_front(front: ParetoFront, *, ax: Axes | None = None) -> Axes:
    """The greatest separation that each diameter allows, as a staircase."""
    if not front:
        raise InputError("this front is empty, so there is nothing to draw")
    ax = canvas.axes(ax)
    diameters, separations = np.array([(each.diameter, each.separation) for each in front]).T
    ax.step(diameters, separations, where="post", marker="o", color=canvas.COLOURS[0])
    ax.set_xlabel("diameter (smaller is better)")
    ax.set_ylabel("separation (larger is better)")
    return canvas.finish(ax, "The best trade-offs" + " found in time" * (not front.complete))
