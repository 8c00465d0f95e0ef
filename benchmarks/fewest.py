"""The fewest clusters, beside complete linkage and DSATUR."""

import csv

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics.pairwise import haversine_distances

import satclust as sc
from benchmarks.common import data_dir, load, read_graph, table, timed, warm_up
from satclust.data.metrics import EARTH_RADIUS_KM

LIMIT = 15


def dsatur(apart: np.ndarray) -> int:
    """networkx's rule on a dense matrix. networkx itself takes hours on these graphs."""
    barred, priority, count = np.zeros_like(apart), apart.sum(axis=1), 0
    for _ in apart:
        node = priority.argmax()
        colour = barred[: count + 1, node].argmin()
        priority += len(apart) * (apart[node] & ~barred[colour])
        barred[colour] |= apart[node]
        priority[node], count = -(2**62), max(count, colour + 1)
    return int(count)


def ours(model: sc.Model) -> list:
    result = model.solve(sc.MinimizeClusters(), time_limit=LIMIT)
    return [int(result.value), int(result.bound), result.stats.seconds]


def compare(name: str, x: np.ndarray, metric: str, distances: np.ndarray, limit: float) -> list:
    linked, linking = timed(lambda: fcluster(linkage(distances, "complete"), limit, "distance"))
    colours, colouring = timed(lambda: dsatur(squareform(distances > limit)))
    own = ours(sc.Model(x, None, [sc.MaxDiameter(limit)], metric=metric))
    return [name, len(x), *own, int(linked.max()), linking, colours, colouring]


def run() -> str:
    warm_up()
    digits, (places, countries) = load("digits")[0], load("world_cities")
    germany = places[countries == "DE"]
    km = squareform(haversine_distances(np.radians(germany)), checks=False) * EARTH_RADIUS_KM
    rows = [compare("digits, 55", digits, "euclidean", pdist(digits), 55)]
    rows += [compare(f"Germany, {d} km", germany, "haversine", km, d) for d in (5, 25)]
    rng = np.random.default_rng(0)
    groups = np.repeat(rng.random((25_000, 2)) * 3_000, 4, axis=0) + rng.normal(0, 0.4, (10**5, 2))
    rows.append(
        ["small groups", 10**5, *ours(sc.Model(groups, None, [sc.MaxDiameter(1.5)])), *[""] * 4]
    )
    graphs, folder = [], data_dir() / "dimacs"
    for row in csv.DictReader((folder / "chromatic.csv").read_text().splitlines()):
        n, edges = read_graph(folder / row["file"])
        graphs.append(
            [
                row["file"],
                row["chromatic_number"],
                *ours(sc.Model(n, None, [sc.Links(cannot=edges)])),
            ]
        )
    own = ["satclust", "Proved bound", "s"]
    return f"""## Fewest clusters

Clusters needed under a diameter limit, with {LIMIT} s for satclust. The peers are given their distance
matrix for free; it would not fit for the 100,000 synthetic points. Germany is its towns in GeoNames.

{table(["Data, limit", "Points", *own, "Complete linkage", "s", "DSATUR", "s"], rows)}

DIMACS graphs as cannot-links, with the same time limit.

{table(["Graph", "Chromatic number", *own], graphs)}"""
