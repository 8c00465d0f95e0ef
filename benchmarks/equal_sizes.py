"""k-means with clusters of equal size, beside k-means-constrained."""

import numpy as np
import pandas as pd
from k_means_constrained import KMeansConstrained

import satclust as sc
from benchmarks.common import table
from benchmarks.peers import prepared, trials

SETS = ["iris", "wine", "wdbc", "ionosphere", "vehicle", "yeast", "digits", "segmentation"]
SEEDS = 5


def _sizes(x: np.ndarray, k: int) -> tuple[int, int]:
    return len(x) // k, -(-len(x) // k)


def _ours(x: np.ndarray, k: int, links: sc.Links, seed: int) -> np.ndarray:
    least, most = _sizes(x, k)
    clustering = sc.ConstrainedClustering(k, min_size=least, max_size=most, random_state=seed)
    return clustering.fit_predict(x)


def _peer(x: np.ndarray, k: int, links: sc.Links, seed: int) -> np.ndarray:
    return KMeansConstrained(k, *_sizes(x, k), random_state=seed).fit_predict(x)


def measure() -> pd.DataFrame:
    """One row for each fit."""
    records = []
    _ours(prepared("iris")[0], 3, sc.Links(), 0)  # loads the compiled code
    for name in SETS:
        x, y = prepared(name)
        for title, method in {"ours": _ours, "peer": _peer}.items():
            cell = {"set": name, "n": len(x), "k": y.max() + 1, "method": title}
            records += [cell | fit for fit in trials(method, x, y, [sc.Links()] * SEEDS)]
    return pd.DataFrame(records)


def report(fits: pd.DataFrame) -> str:
    """The page."""
    rows = []
    for (name, n, k), cell in fits.groupby(["set", "n", "k"], sort=False):
        means = cell.groupby("method")[["inertia", "seconds"]].mean()
        ours, peer = means.loc["ours"], means.loc["peer"]
        inertias = [ours.inertia, peer.inertia, f"{ours.inertia / peer.inertia - 1:+.2%}"]
        times = [ours.seconds, peer.seconds, f"{ours.seconds / peer.seconds:.2f}"]
        rows.append([name, int(n), int(k), *inertias, *times])
    header = ["Set", "Points", "Clusters", "Our inertia", "Its inertia", "Difference"]
    return f"""## Equal sizes

`ConstrainedClustering` beside `KMeansConstrained` from k-means-constrained, with sizes that differ
by at most one point. Both keep their default of ten starts. Columns are standardised, and figures
are means over {SEEDS} seeds. Times are CPU seconds on one thread.

{table([*header, "Our seconds", "Its seconds", "Our time over its"], rows)}
"""


def run() -> str:
    return report(measure())
