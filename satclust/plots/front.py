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
    """The best value of the second objective that each value of the first allows, as steps."""
    if not front:
        raise InputError("this front is empty, so there is nothing to draw")
    ax = canvas.axes(ax)
    ax.step(
        *np.array([each.values for each in front]).T,
        where="post",
        marker="o",
        color=canvas.COLOURS[0],
    )
    x, y = (
        f"{o.quantity} ({'smaller' if o.sign > 0 else 'larger'} is better)"
        for o in front.objectives
    )
    ax.set(xlabel=x, ylabel=y)
    title = "The best trade-offs" if front.complete else "The best trade-offs that were found"
    return canvas.finish(ax, title)
