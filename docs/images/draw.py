"""Draw the pictures of the README's jobs from its own code: `python docs/images/draw.py`."""

import re
from pathlib import Path

import numpy as np
from matplotlib import pyplot

from satclust.plots import regions
from satclust.plots.canvas import COLOURS, INK, RED

HERE, job = Path(__file__).parent, {}
for code in re.findall(r"```python\n(.*?)```", (HERE.parents[1] / "README.md").read_text(), re.S):
    exec(code, job)


def axes(height):
    return pyplot.subplots(figsize=(8, height), layout="constrained")[1]


def teams():
    ax, labels = axes(2.4), job["teams"].labels
    for place, row in enumerate(np.lexsort([~job["woman"], ~job["leader"], labels])):
        style = {"color": COLOURS[job["faculty"][row]], "marker": "o" if job["woman"][row] else "s"}
        ax.scatter(labels[row], -(place % 5), 220, **style)
        ax.scatter(labels[row], -(place % 5), 70 * job["leader"][row], "white", marker="*")
    ax.set_title(
        "A column is a team. Star: leader. Circle: woman. Colour: faculty.", loc="left", fontsize=11
    )
    ax.margins(y=0.15)
    ax.set_axis_off()
    return ax


def territories():
    return regions(job["plan"], job["territories"], ax=axes(4))


def duplicates():
    ax, labels = axes(2), job["entities"].labels
    xy = np.column_stack([np.arange(6), [0, 1, 0, 0.5, 0, 0.5]])
    for (a, b), score in zip(job["pairs"], job["scores"], strict=True):
        overruled = (labels[a] == labels[b]) != (score > 0)
        ax.plot(*xy[[a, b]].T, ":" if overruled else "-", color=INK if score > 0 else RED, zorder=0)
        ax.text(
            *xy[[a, b]].mean(axis=0),
            f"{score:+}",
            ha="center",
            va="center",
            backgroundcolor="white",
        )
    for row, source in enumerate(job["records"].constraints[0].values):
        box = {"boxstyle": "round,pad=0.5", "color": COLOURS[labels[row]]}
        ax.text(*xy[row], f"{row}: {source}", color="white", ha="center", va="center", bbox=box)
    ax.set_title("A colour is an entity. Dotted scores are overruled.", loc="left", fontsize=11)
    ax.margins(0.08, 0.25)
    ax.set_axis_off()
    return ax


for draw in teams, territories, duplicates:
    draw().figure.savefig(HERE / f"{draw.__name__}.png", dpi=90)
