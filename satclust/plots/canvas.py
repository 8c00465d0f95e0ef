"""The marks that all pictures share, and a way to make one without pyplot or a screen."""

from __future__ import annotations

import io
import textwrap
import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SIZE = (8, 4.8)  # inches
GREY, INK, RED = "#c3c9d0", "#24292f", "#cf222e"
# Red is left out, since it marks cannot-links.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#8c564b", "#7b52ab", "#a6a800")
MARKERS = "os^Dv"  # colour and shape repeat together only after 40 clusters
TOGETHER = {"color": INK, "linestyle": "-"}
APART = {"color": RED, "linestyle": "--"}
MOST_NAMES, MOST_LINES, MOST_IN_LEGEND, NAME_LENGTH = 30, 2_000, 12, 40


def axes(ax: Axes | None) -> Axes:
    """The given axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=SIZE, layout="constrained")[1]


def render(format: str, draw: Callable[..., object], *subjects: Any) -> bytes:
    """What `draw(*subjects)` draws, as the bytes of a file."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure, file = Figure(figsize=SIZE, layout="constrained"), io.BytesIO()
    draw(*subjects, ax=figure.subplots())
    # In SVG, text stays text, and the viewer has fonts for scripts that matplotlib's lack.
    with (
        rc_context({"svg.fonttype": "none", "font.sans-serif": ["DejaVu Sans"]}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore" if format == "svg" else "once", "Glyph .* missing")
        figure.savefig(file, format=format, dpi=120)
    return file.getvalue()


def literal(name: Hashable, length: int = NAME_LENGTH) -> str:
    """A user's name as short, printable text that matplotlib does not take for mathematics."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    text = text if len(text) <= length else text[: length - 1] + "…"
    return text.replace("$", r"\$")


def wrapped(title: str) -> str:
    """A title in lines that fit the picture."""
    return textwrap.fill(literal(title, 300), 100)


def evenly(count: int, most: int) -> np.ndarray:
    """At most `most` of the positions below `count`: always the same, and with no pattern."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def draw_clusters(
    ax: Axes,
    xy: np.ndarray,
    labels: np.ndarray,
    names: Sequence[str] | None,
    sizes: np.ndarray | None = None,
    **style: Any,
) -> None:
    """Scatter points in their clusters' colours and shapes. Outliers are crosses.

    The legend shows any `names`, and any `sizes`, of which the first is that of the outliers.
    """
    styles = len(COLOURS) * len(MARKERS)
    outliers, xy, labels = xy[labels < 0], xy[labels >= 0], labels[labels >= 0]
    named = len(np.unique(labels)) <= MOST_IN_LEGEND and labels.max(initial=0) < styles
    for kind in np.unique(labels % styles).tolist():
        name = literal(names[kind]) if names and named else f"cluster {kind}"
        label = name + ("" if sizes is None else f" ({sizes[kind + 1]:,})")
        ax.scatter(
            *xy[labels % styles == kind].T,
            color=COLOURS[kind % len(COLOURS)],
            marker=MARKERS[kind % len(MARKERS)],
            label=label if named else None,
            linewidths=0,
            **style,
        )
    if len(outliers):
        label = "outliers" + ("" if sizes is None else f" ({sizes[0]:,})")
        ax.scatter(
            outliers[:, 0], outliers[:, 1], color=INK, marker="x", s=30, linewidths=1, label=label
        )


def draw_lines(ax: Axes, xy: np.ndarray, pairs: np.ndarray, label: str, **style: Any) -> None:
    """Join pairs of rows of `xy`. Many lines are drawn faintly."""
    if not len(pairs):
        return
    shown = pairs[evenly(len(pairs), MOST_LINES)]
    if len(shown) < len(pairs):
        label += f" ({len(shown):,} of {len(pairs):,})"
    segments = np.concatenate([xy[shown], np.full((len(shown), 1, 2), np.nan)], axis=1)
    # A thicket of lines goes behind the points.
    width, alpha, depth = (1.3, 1, 2) if len(shown) <= 20 else (0.6, 0.35, 0.5)
    style = {"linewidth": width, "alpha": alpha, "zorder": depth} | style
    ax.plot(*segments.reshape(-1, 2).T, label=label, **style)


def draw_names(ax: Axes, xy: np.ndarray, names: Sequence[Hashable]) -> None:
    """Write each name by its point, on the side away from the rest, if there are few enough."""
    if not 0 < len(names) <= MOST_NAMES:
        return
    box = {"boxstyle": "round,pad=0.1", "facecolor": "white", "linewidth": 0, "alpha": 0.7}
    for (x, y), name, (right, above) in zip(xy, names, xy >= xy.mean(axis=0), strict=True):
        text, side = literal(name), "left" if right else "right"
        ax.annotate(
            text,
            (x, y),
            (4 if right else -4, 5 if above else -5),
            textcoords="offset points",
            horizontalalignment=side if len(text) <= 14 else "center",
            verticalalignment="bottom" if above else "top",
            fontsize=8,
            bbox=box,
        )
    ax.margins(0.1)


def finish(ax: Axes, title: str) -> Axes:
    """Add the title, and a legend beside the picture, where it hides nothing."""
    ax.set_title(title, loc="left", fontsize=11)
    ax.spines[["top", "right"]].set_visible(False)
    if ax.get_legend_handles_labels()[0]:
        legend = ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9)
        for handle in legend.findobj(lambda artist: hasattr(artist, "set_sizes")):
            handle.set(sizes=[36])  # however small the points are
    return ax
