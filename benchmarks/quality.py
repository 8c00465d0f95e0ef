"""Agreement with known classes, beside k-means and three constrained variants of it."""

import numpy as np
import pandas as pd

import satclust as sc
from benchmarks.common import table
from benchmarks.peers import PEERS, k_means, ours, prepared, trials

SETS = ["iris", "wine", "wdbc", "ionosphere", "vehicle", "digits"]
LINK_COUNTS = [50, 200, 500]
LINK_SETS = 20
PEER_BUDGET = 8  # CPU seconds for one peer on one data set and number of links
FIT_CAP = 40  # CPU seconds for one fit
PLAIN, LEARNED = "satclust", "satclust, learned metric"
METHODS = {PLAIN: ours(), LEARNED: ours(learn_metric=True), "KMeans": k_means} | PEERS
CELL = ["set", "links"]


def measure() -> pd.DataFrame:
    """One row for each fit."""
    records = []
    for name in SETS:
        x, y = prepared(name)
        for count in LINK_COUNTS:
            link_sets = [sc.sample_links(y, count, random_state=s) for s in range(LINK_SETS)]
            METHODS[PLAIN](x, y.max() + 1, link_sets[0], 0)  # loads the compiled code
            for title, method in METHODS.items():
                budget = PEER_BUDGET if title in PEERS else np.inf
                cell = {"set": name, "links": count, "method": title}
                records += [cell | fit for fit in trials(method, x, y, link_sets, budget, FIT_CAP)]
    return pd.DataFrame(records)


def _beside(fits: pd.DataFrame, method: str, own: str) -> pd.DataFrame:
    """The fits in which `method` gave labels, each with ours on the same links."""
    theirs = fits[(fits.method == method) & ~fits.failed]
    return theirs.merge(fits[fits.method == own], on=[*CELL, "seed"], suffixes=("", "_own"))


def _summary(fits: pd.DataFrame) -> str:
    rows = []
    for method, own in fits.groupby("method", sort=False):
        pairs = [_beside(fits, method, other).groupby(CELL) for other in (PLAIN, LEARNED)]
        scores = [pairs[0].ari.mean(), *(pair.ari_own.mean() for pair in pairs)]
        counts = [len(own), int(own.failed.sum()), int((own.broken > 0).sum()), len(pairs[0])]
        rows.append([method, *counts, *(f"{score.mean():.3f}" for score in scores)])
    header = ["Method", "Fits", "No labels", "Broke a link", "Cells", "Adjusted Rand"]
    return table([*header, "satclust, same links", "Learned metric, same links"], rows)


def _by_cell(fits: pd.DataFrame, column: str, style: str, counted: bool = False) -> str:
    def shown(own: pd.DataFrame) -> str:
        values = own[column].dropna()
        text = format(values.mean(), style) if len(values) else "none"
        return (
            f"{text} ({len(values)} of {len(own)})" if counted and len(values) < LINK_SETS else text
        )

    rows = [
        [name, int(count), *(shown(cell[cell.method == method]) for method in METHODS)]
        for (name, count), cell in fits.groupby(CELL, sort=False)
    ]
    return table(["Set", "Links", *METHODS], rows)


def _against_cop(fits: pd.DataFrame) -> str:
    rows = []
    for name, pairs in _beside(fits, "COPKMeans", PLAIN).groupby("set", sort=False):
        valid = pairs[pairs.broken == 0]
        ratios = valid.inertia_own / valid.inertia
        ratio = f"{ratios.mean():.4f}" if len(valid) else "none"
        speed = f"{pairs.seconds.sum() / pairs.seconds_own.sum():.1f}"
        rows.append([name, len(pairs), speed, len(valid), ratio, int((ratios > 1 + 1e-9).sum())])
    header = ["Set", "Fits with labels", "Its time over ours", "Valid fits"]
    return table([*header, "Our inertia over its", "Fits where ours is higher"], rows)


def report(fits: pd.DataFrame) -> str:
    """The page."""
    return f"""## Quality with links

`ConstrainedClustering` with its defaults, with and without `learn_metric`, beside scikit-learn's
`KMeans(n_init=10)`, which ignores links, and three methods of active-semi-supervised-clustering
with their defaults, which make one start. Every method gets the same standardised columns, less the
constant ones, and the number of classes. A cell is a data set and a number of links, with
{LINK_SETS} sets of random pairs linked by their classes, so valid labels always exist. Scores are
over all points, the linked ones included. None of these data sets was used to choose the metric
learner's design.

Times are CPU seconds on one thread. In each cell a slow peer makes two fits, then more until it has
used {PEER_BUDGET} s, so its means on the larger sets rest on few fits. A fit has no labels if the
method gave up or passed {FIT_CAP} s; {(fits.seconds >= FIT_CAP).sum()} passed it. The search for
the farthest pair in `MPCKMeans` is replaced by a vectorised one, which flatters its times.

### Summary

Scores are means of the cells' means. The last two columns use only the link sets on which that
row's method gave labels.

{_summary(fits)}

### Beside COP-k-means

Inertia is compared only where `COPKMeans` broke no link.

{_against_cop(fits)}

### Adjusted Rand index

In brackets, where there are fewer than {LINK_SETS}: the fits that gave labels, of those tried.

{_by_cell(fits, "ari", ".3f", counted=True)}

### Broken links per fit

{_by_cell(fits, "broken", ".1f")}

### Inertia

On the standardised columns, which the learned metric does not aim at. Breaking links lowers it.

{_by_cell(fits, "inertia", ",.0f")}

### Seconds per fit

{_by_cell(fits, "seconds", ".3f")}
"""


def run() -> str:
    return report(measure())
