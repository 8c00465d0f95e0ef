"""The experiments of Davidson, Ravi and Shamis's paper on clustering through 2SAT."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import rand_score

import satclust as sc
from benchmarks.common import table
from benchmarks.peers import PEERS, ours, prepared, trials

IMAGE = Path(__file__).parents[1] / "docs" / "images" / "first_paper.png"
OURS = {name: ours(name) for name in ("separation", "diameter", "inertia")}
OURS["learned metric"] = ours(learn_metric=True)
LINK_SETS = 50
LINK_COUNTS = [0, 10, 24, 50, 100]
PEER_BUDGET, PEER_CAP = 2, 4  # CPU seconds for one peer: in one cell, and for one fit

# The paper's figures. Table 1: CKM, PKM, MKM, MPKM.
TABLE_1 = {
    "glass": (31, 7, 16, 3),
    "ionosphere": (26, 68, 3, 80),
    "iris": (27, 23, 31, 41),
    "wine": (35, 38, 82, 69),
}
# Table 3: CKM, MPKM, separation, diameter.
TABLE_3 = {
    "iris without setosa": (0.83, 0.82, 0.87, 0.88),
    "ionosphere": (0.59, 0.59, 0.64, 0.66),
    "spect": (0.50, 0.55, 0.66, 0.66),
    "hepatitis": (0.73, 0.72, 0.76, 0.78),
}
# Table 4: separation, diameter.
TABLE_4 = {
    "iris without setosa": (8, 12),
    "ionosphere": (11, 7),
    "spect": (8, 6),
    "hepatitis": (11, 5),
}


def _fits(
    name: str, methods: dict[str, Any], link_sets: list[sc.Links], standardise: bool = True
) -> Iterator[dict[str, Any]]:
    x, y = prepared(name, standardise)
    for title, method in methods.items():
        cell = {"set": name, "method": title, "standardised": standardise}
        limits = (PEER_BUDGET, PEER_CAP) if title in PEERS else ()
        yield from (cell | fit for fit in trials(method, x, y, link_sets, *limits))


def _links(name: str, count: int, must_share: float | None = None) -> list[sc.Links]:
    y = prepared(name)[1]
    return [
        sc.sample_links(y, count, must_share=must_share, random_state=s) for s in range(LINK_SETS)
    ]


def measure() -> pd.DataFrame:
    """One row for each fit."""
    records = []

    def add(part: str, count: int, fits: Iterator[dict[str, Any]]) -> None:
        records.extend({"part": part, "links": count} | fit for fit in fits)

    k_means = PEERS | {name: OURS[name] for name in ("inertia", "learned metric")}
    for name, count in product(TABLE_1, (0, 25)):
        add("table 1", count, _fits(name, k_means, _links(name, count)))
    for name, count in product(TABLE_3, (0, 24)):
        link_sets = _links(name, count)
        add("table 3", count, _fits(name, OURS, link_sets))
        exact = {title: OURS[title] for title in ("separation", "diameter")}
        add("table 3", count, _fits(name, exact, link_sets, standardise=False))
    plotted = OURS | {name: PEERS[name] for name in ("COPKMeans", "MPCKMeans")}
    for name, count in product(TABLE_3, LINK_COUNTS):
        add("figures", count, _fits(name, plotted, _links(name, count, 0.5)))
    return pd.DataFrame(records)


def _drops(fits: pd.DataFrame, score: str) -> pd.core.groupby.SeriesGroupBy:
    """For each fit with links, whether it scores below the fit with none and the same seed."""
    keys, fits = ["set", "method", "standardised"], fits[~fits.failed]
    pairs = fits[fits.links > 0].merge(fits[fits.links == 0], on=[*keys, "seed"])
    return pairs.assign(drop=pairs[f"{score}_x"] < pairs[f"{score}_y"]).groupby(keys)["drop"]


def _table_1(fits: pd.DataFrame) -> str:
    drops = _drops(fits, "purity")
    shown = drops.agg(lambda drop: f"{drop.sum()} of {len(drop)}")
    methods = [*PEERS, "inertia", "learned metric"]
    rows = [
        [
            name,
            *(f"{each}%" for each in paper),
            *(shown.get((name, m, True), "none") for m in methods),
        ]
        for name, paper in TABLE_1.items()
    ]
    return table(
        ["Set", "Paper: CKM", "PKM", "MKM", "MPKM", f"Here: {methods[0]}", *methods[1:]], rows
    )


def _ours(values: pd.Series, name: str, style: str) -> list[str]:
    """A cell for each of our methods: raw / standardised, or standardised alone."""
    return [" / ".join(format(v, style) for v in values[name, method]) for method in OURS]


def _table_3(fits: pd.DataFrame) -> str:
    means = fits[fits.links > 0].groupby(["set", "method", "standardised"]).rand.mean()
    rows = [
        [
            name,
            *(f"{v:.2f}" for v in paper),
            *_ours(means, name, ".2f"),
            f"{_one_cluster(name):.2f}",
        ]
        for name, paper in TABLE_3.items()
    ]
    header = ["Set", "Paper: CKM", "MPKM", "separation", "diameter", "Here: separation"]
    return table([*header, *list(OURS)[1:], "One big cluster"], rows)


def _table_4(fits: pd.DataFrame) -> str:
    shares = _drops(fits, "rand").mean()
    rows = [
        [name, *(f"{each}%" for each in paper), *_ours(shares, name, ".0%")]
        for name, paper in TABLE_4.items()
    ]
    return table(
        ["Set", "Paper: separation", "diameter", "Here: separation", *list(OURS)[1:]], rows
    )


def _one_cluster(name: str) -> float:
    y = prepared(name)[1]
    return rand_score(y, np.zeros_like(y))


def _plot(fits: pd.DataFrame) -> None:
    figure = Figure(figsize=(9, 6), layout="constrained")
    for axes, name in zip(figure.subplots(2, 2, sharex=True).flat, TABLE_3, strict=True):
        for method, own in fits[fits.set == name].groupby("method", sort=False):
            style = "o--" if method in PEERS else "o-"
            axes.plot(own.groupby("links").rand.mean(), style, label=method, markersize=3)
        axes.axhline(_one_cluster(name), color="grey", linestyle=":", label="one big cluster")
        axes.set(title=name, xticks=LINK_COUNTS)
    figure.supxlabel("Links")
    figure.supylabel("Rand index")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(IMAGE, dpi=80)


def _figures(fits: pd.DataFrame) -> str:
    rows = [
        [name, method, *(_point(own[own.links == count]) for count in LINK_COUNTS)]
        for (name, method), own in fits.groupby(["set", "method"], sort=False)
    ]
    return table(["Set", "Method", *(f"{count} links" for count in LINK_COUNTS)], rows)


def _point(fits: pd.DataFrame) -> str:
    scores = fits.rand.dropna()
    text = f"{scores.mean():.2f}" if len(scores) else "none"
    return text if len(scores) == LINK_SETS else f"{text} ({len(scores)} of {len(fits)})"


def report(fits: pd.DataFrame) -> str:
    """Draw the plot, and return the page."""
    parts = dict(list(fits.groupby("part")))
    _plot(parts["figures"])
    return f"""## The experiments of the 2SAT paper

Davidson, Ravi and Shamis's Tables 1, 3 and 4 and Figures 3 to 6, beside satclust. The paper states
no preprocessing. Here empty cells take the column's mean, constant columns are dropped, and the
rest are standardised; a cell with two figures is raw / standardised. Its "Heart" is spect. "Learned
metric" is inertia with `learn_metric=True`. Tables use {LINK_SETS} sets of random links, where the
paper uses 1,000.

The peers come from active-semi-supervised-clustering and make one start, where the paper makes
ten. In each cell a peer makes two fits, then more until it has used {PEER_BUDGET} CPU seconds, so
its figures are rough. A fit gives no labels if the peer gives up or passes {PEER_CAP} s. That
package's counterpart of MKM does not run with the current metric-learn.

### Table 1: how often 25 links lower the purity

Each fit is compared with the same method and seed without links. `PCKMeans` and `MPCKMeans` choose
their first centres from the links, so for them the two starts differ.

{_table_1(parts["table 1"])}

### Table 3: Rand index with 24 links

Many clusterings share the best diameter or separation. The paper does not say which it scores;
satclust returns a compact one. With unequal classes, one big cluster already scores well.

{_table_3(parts["table 3"])}

### Table 4: how often 24 links lower the Rand index

A drop of any size counts. Where the fit without links scores about as one big cluster does, and
that is high, nearly every link set lowers the score.

{_table_4(parts["table 3"])}

### Figures 3 to 6: Rand index as links are added

Half of the links are must-links, and each point is the mean of {LINK_SETS} link sets. In
brackets, where there are fewer: the fits that gave labels, of those tried.

![Rand index against the number of links, on four data sets](../images/{IMAGE.name})

{_figures(parts["figures"])}
"""


def run() -> str:
    return report(measure())
