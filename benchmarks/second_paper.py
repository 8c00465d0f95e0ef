"""The experiments of Davidson, Ester and Ravi's paper on incremental constrained clustering."""

import warnings
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.metrics.cluster import contingency_matrix
from threadpoolctl import threadpool_limits

import satclust as sc
from benchmarks.common import table
from benchmarks.peers import (
    PEERS,
    COPKMeans,
    cpu_timed,
    fit_peer,
    inertia,
    ours,
    prepared,
    purity,
)

IMAGE = Path(__file__).parents[1] / "docs" / "images" / "second_paper.png"
SETS = ["iris", "wine", "glass", "hepatitis", "heart_statlog", "ionosphere"]
REPETITIONS = 10
INITIAL, STEPS = 20, [0, 1, 5, 10, 20]  # links at the start, and links added when measured
FIT_CAP = 4  # CPU seconds for one run of a peer
STRATEGIES = ["fewest_moves", "greedy"]
LEARNERS = {"MPCKMeans": PEERS["MPCKMeans"], "learned metric": ours(learn_metric=True)}
MEASURES = {"drift": "Drift (KL)", "moves": "Moves", "purity": "Purity"}

#: For each of `STEPS`, the labels and the moves made to reach them; None if there are no labels.
Course = list[tuple[np.ndarray, float] | None]


def _links(pairs: np.ndarray, y: np.ndarray) -> sc.Links:
    alike = y[pairs[:, 0]] == y[pairs[:, 1]]
    return sc.Links(pairs[alike], pairs[~alike])


def _incremental(
    live: sc.IncrementalClustering, feedback: np.ndarray, y: np.ndarray, strategy: str
) -> Course:
    course, moves = [(live.labels, 0)], 0
    for a, b in feedback:
        link = sc.MustLink(a, b) if y[a] == y[b] else sc.CannotLink(a, b)
        moves += len(live.add(link, strategy=strategy).moved)
        course.append((live.labels, moves))
    return [course[step] for step in STEPS]


def _courses(x: np.ndarray, y: np.ndarray, seed: int) -> Iterator[tuple[str, Course]]:
    """Give every method the same feedback: first the pairs that the starting labels get wrong."""
    rng, k = np.random.default_rng(seed), int(y.max()) + 1
    known = rng.choice(len(y), len(y) // 10, replace=False)
    initial, rest = np.split(rng.permutation(list(combinations(known, 2))), [INITIAL])
    start = cpu_timed(fit_peer, COPKMeans, x, k, _links(initial, y), seed, cap=FIT_CAP)[0]
    if start is None:
        return
    right = (np.diff(start.labels_[rest]) == 0) == (np.diff(y[rest]) == 0)
    feedback = rest[np.argsort(right.ravel(), kind="stable")[: STEPS[-1]]]
    link_sets = [_links(np.vstack([initial, feedback[:step]]), y) for step in STEPS]
    objective = sc.MaximizePurity(np.where(np.isin(np.arange(len(y)), known), y, -1))
    for strategy in STRATEGIES:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # a mended start
            live = sc.IncrementalClustering(sc.Model(x, k, link_sets[:1]), start.labels_, objective)
        yield strategy, _incremental(live, feedback, y, strategy)
    later = (
        cpu_timed(fit_peer, COPKMeans, x, k, links, seed, cap=FIT_CAP)[0] for links in link_sets[1:]
    )
    yield "COPKMeans", [fit and (fit.labels_, fit.moves) for fit in (start, *later)]
    for title, method in LEARNERS.items():
        fits = (cpu_timed(method, x, k, links, seed, cap=FIT_CAP)[0] for links in link_sets)
        yield title, [None if labels is None else (labels, np.nan) for labels in fits]


def _drift(x: np.ndarray, old: np.ndarray, new: np.ndarray) -> float:
    """The Kullback-Leibler divergence between two clusterings' mixtures of round Gaussians."""

    def mixture(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        used, sizes = np.unique(labels, return_counts=True)
        means = np.array([x[labels == each].mean(axis=0) for each in used])
        return sizes / len(x), means, inertia(x, labels) / x.size

    def log_density(weights: np.ndarray, means: np.ndarray, variance: float) -> np.ndarray:
        exponents = -cdist(sample, means, "sqeuclidean") / (2 * variance)
        return logsumexp(exponents, b=weights, axis=1) - x.shape[1] / 2 * np.log(variance)

    rng, (weights, means, variance) = np.random.default_rng(0), mixture(old)
    sample = rng.normal(rng.choice(means, 4_000, p=weights), np.sqrt(variance))
    ratio = log_density(*mixture(new)) - log_density(weights, means, variance)
    return max(0.0, -ratio.mean())


def _changed(old: np.ndarray, new: np.ndarray) -> float:
    """The share of the points in another cluster, under the best matching of cluster numbers."""
    shared = contingency_matrix(old, new)
    return 1 - shared[linear_sum_assignment(shared, maximize=True)].sum() / len(old)


def _scores(x: np.ndarray, y: np.ndarray, course: Course) -> Iterator[dict[str, Any]]:
    for step, reached in zip(STEPS, course, strict=True):
        if course[0] and reached:
            start, (labels, moves) = course[0][0], reached
            scores = {"drift": _drift(x, start, labels), "changed": _changed(start, labels)}
            yield {"step": step, "moves": moves, "purity": purity(y, labels)} | scores


def measure() -> pd.DataFrame:
    """One row for each clustering."""
    records = []
    with threadpool_limits(1):
        for name in SETS:
            x, y = prepared(name)
            for seed in range(REPETITIONS):
                for method, course in _courses(x, y, seed):
                    cell = {"set": name, "seed": seed, "method": method}
                    records += [cell | scores for scores in _scores(x, y, course)]
    return pd.DataFrame(records)


def _plot(fits: pd.DataFrame) -> None:
    figure = Figure(figsize=(13, 6.5), layout="constrained")
    grid = figure.subplots(len(MEASURES), len(SETS), sharex=True)
    for column, name in zip(grid.T, SETS, strict=True):
        for method, own in fits[fits.set == name].groupby("method", sort=False):
            means = own.groupby("step")[list(MEASURES)].mean()
            for axes, score in zip(column, MEASURES, strict=True):
                style = "x-" if method in STRATEGIES else "o--"
                axes.plot(means[score], style, label=method, markersize=4)
        column[0].set_title(name)
        column[1].set_yscale("symlog", linthresh=1)
        column[1].set_ylim(0, 1.5 * fits.groupby(["set", "method", "step"]).moves.mean().max())
    for axes, title in zip(grid[:, 0], MEASURES.values(), strict=True):
        axes.set_ylabel(title)
    figure.supxlabel("Links added")
    handles = grid[0, 0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside upper center", ncols=5, frameon=False)
    figure.savefig(IMAGE, dpi=80)


def _table(fits: pd.DataFrame) -> str:
    rows = []
    for (name, method), own in fits.groupby(["set", "method"], sort=False):
        means, last = own.groupby("step").mean(numeric_only=True), own[own.step == STEPS[-1]]
        first, end = means.loc[1], means.loc[STEPS[-1]]
        changed = [f"{first.changed:.1%}", f"{end.changed:.1%}", f"{end.drift:.3f}"]
        moves = "" if np.isnan(end.moves) else f"{end.moves:,.1f}"
        purities = [f"{means.purity[0]:.3f}", f"{end.purity:.3f}"]
        rows.append([name, method, len(last), *changed, moves, *purities])
    header = ["Set", "Method", "Runs", "Changed by 1 link", f"By {STEPS[-1]}", "Drift", "Moves"]
    return table([*header, "Purity before", "After"], rows)


def report(fits: pd.DataFrame) -> str:
    """Draw the plot, and return the page."""
    _plot(fits)
    return f"""## The experiments of the incremental paper

Davidson, Ester and Ravi's Figures 7, 9 and 10, with the default strategy added. Columns are
standardised, with means in empty cells. A tenth of the points are labelled, and `COPKMeans`
clusters under {INITIAL} random links between them. Then {STEPS[-1]} more links arrive one at a
time, those that this clustering gets wrong first. Figures are means over {REPETITIONS} repetitions,
less those in which a peer gave up or passed {FIT_CAP} CPU seconds; the paper makes 500.

`fewest_moves` and `greedy` are the strategies of `IncrementalClustering`, with purity on the
labelled points as the objective. The others cluster again from the same seed: `COPKMeans` and
`MPCKMeans` from active-semi-supervised-clustering (the latter in place of the paper's MKM), and
`ConstrainedClustering(learn_metric=True)`. Unlike in the paper, all get the same links, and a link
that `greedy` refuses is not replaced.

- **Changed** is the share of points in another cluster than in the method's own first clustering.
- **Drift** (Figure 7) is the Kullback-Leibler divergence from that clustering. The paper does not
  define its mixtures; here each cluster is a round Gaussian, all with one variance.
- **Moves** (Figure 9) are the total so far for a strategy. For `COPKMeans` they are the changes
  from iteration to iteration of a single run.
- **Purity** (Figure 10) is over all points.

On the smaller sets the first links already settle most of the labelled points, which leaves little
to correct. The paper finds incremental purity above COP-k-means's in all cases; compare the last
column.

![Drift, moves and purity against the links added, on six data sets](../images/{IMAGE.name})

{_table(fits)}
"""


def run() -> str:
    return report(measure())
