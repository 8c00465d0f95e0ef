"""Connected regions of like areas and max-p regions, beside pygeoda and spopt."""

import contextlib
import io
import warnings

import numpy as np
import pandas as pd

import satclust as sc
from benchmarks.common import data_dir, table, timed

SAMPLES = {  # those that come with libpysal: the file, the columns to be alike in, and the size
    "Mexico": ("mexicojoin.shp", [f"PCGDP{year}" for year in range(1940, 2001, 10)], None),
    "Columbus": ("columbus.shp", ["HOVAL", "INC", "CRIME", "OPEN", "PLUMB"], "AREA"),
    "North Carolina": ("sids2.shp", ["SIDR74", "SIDR79", "NWR74", "NWR79"], "BIR74"),
    "Georgia": (
        "G_utm.shp",
        ["PctRural", "PctBach", "PctEld", "PctFB", "PctPov", "PctBlack"],
        "TotPop90",
    ),
}


def samples():
    """Each map, its standardised columns, its sizes, and its neighbours in both libraries."""
    import geopandas
    import libpysal
    import pygeoda

    for name, (file, columns, size) in SAMPLES.items():
        frame = geopandas.read_file(path := libpysal.examples.get_path(file))
        frame[columns] = (frame[columns] - frame[columns].mean()) / frame[columns].std()
        frame["size"] = 1.0 if size is None else frame[size].astype(float)
        geoda = pygeoda.rook_weights(pygeoda.open(path))
        weights = libpysal.weights.W(
            {row: list(geoda.get_neighbors(row)) for row in range(len(frame))}
        )
        yield name, frame, columns, weights, geoda


def peers(frame, columns, weights, geoda, k, least):
    import pygeoda
    from spopt import region

    x = [frame[column].tolist() for column in columns]
    bound = {"bound_variable": frame["size"].tolist(), "min_bound": least} if least else {}

    def of_geoda(method, *more):
        return lambda: np.array(method(k, geoda, x, *more, **bound)["Clusters"]) - 1

    def of_spopt(method):
        def solve():
            model = method(frame, weights, columns, n_clusters=k)
            model.solve()
            return np.unique(model.labels_, return_inverse=True)[1]

        return solve

    yield "pygeoda SKATER", of_geoda(pygeoda.skater)
    yield "pygeoda REDCAP", of_geoda(pygeoda.redcap, "fullorder-wardlinkage")
    yield "pygeoda AZP", of_geoda(pygeoda.azp_greedy)
    yield "pygeoda AZP annealing", of_geoda(pygeoda.azp_sa)
    yield "pygeoda AZP tabu", of_geoda(pygeoda.azp_tabu, 10)
    if not least:
        yield "spopt SKATER", of_spopt(region.Skater)
        yield "spopt AZP", of_spopt(region.AZP)


def alike():
    for name, frame, columns, weights, geoda in samples():
        for k, share in (5, 0), (10, 0), (5, 0.1):
            least = share * frame["size"].sum()
            rules = [
                sc.Connected(weights),
                *[sc.ClusterSize(least, weights=frame["size"])] * bool(share),
            ]
            model, found, spent = sc.Model(frame[columns], k, rules), [], 0.0
            for peer, solve in peers(frame, columns, weights, geoda, k, least):
                labels, seconds = timed(solve)
                spent += seconds
                if len(labels) == len(frame) and not model.violations(labels):
                    found.append((sc.MinimizeInertia().evaluate(model.data, labels), peer, seconds))
            seen = []
            result, seconds = timed(
                lambda m=model, s=seen: m.solve(sc.MinimizeInertia(), progress=s.append)
            )
            value, peer, its_seconds = min(found)
            ahead = next(
                (s.seconds for s in seen if (s.value or np.inf) <= value * (1 + 1e-9)), "never"
            )
            yield [
                name,
                len(frame),
                k,
                f"{share:.0%}",
                f"{result.value:.2f}",
                seconds,
                ahead,
                f"{value:.2f}",
                peer,
                its_seconds,
                spent,
            ]


def tracts(name):
    import libpysal

    frame = pd.read_csv(data_dir() / "regions" / f"{name}.nodes.csv").assign(
        size=lambda f: f.population
    )
    edges = pd.read_csv(data_dir() / "regions" / f"{name}.edges.csv")
    both = pd.concat([edges, edges.rename(columns={"a": "b", "b": "a"})])
    return (
        name,
        frame,
        ["latitude", "longitude"],
        libpysal.weights.W(both.groupby("a").b.agg(list).to_dict()),
        None,
    )


def max_p():
    from spopt.region import MaxPHeuristic

    for name, frame, columns, weights, _ in [*samples(), tracts("UT-tract")]:
        for each in 3, 8:
            least = each * frame["size"].mean()
            rules = [sc.Connected(weights), sc.ClusterSize(least, weights=frame["size"])]
            result, seconds = timed(
                lambda r=rules, x=frame[columns]: sc.Model(x, None, r).solve(sc.MaximizeClusters())
            )
            np.random.seed(0)
            peer = MaxPHeuristic(frame, weights, columns, "size", least)
            its_seconds = timed(peer.solve)[1]
            yield [
                name,
                len(frame),
                each,
                int(result.value),
                int(result.bound),
                seconds,
                peer.p,
                its_seconds,
            ]


def warm_up():
    x = np.random.default_rng(0).random((200, 2))
    for objective in sc.MinimizeInertia(), sc.MaximizeClusters():
        sc.Model(x, (5, 30), [sc.Connected(), sc.ClusterSize(3, weights=x[:, 0])]).solve(
            objective, time_limit=1
        )


def run():
    warm_up()
    header = [
        "Map",
        "Areas",
        "k",
        "Least size",
        "satclust",
        "s",
        "Level at s",
        "Best peer",
        "Which",
        "Its s",
        "All peers' s",
    ]
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        return f"""## Regions of like areas

Inertia on standardised columns under `Connected`, on the sample maps that come with libpysal. The peers are pygeoda's SKATER,
REDCAP (Ward, full order) and three kinds of AZP, and without a least size spopt's SKATER and AZP, all with their defaults. A
peer's answer counts if it is valid. "Level" is when satclust first matched the best of them.

{table(header, alike())}

### The most regions that each reach a least size

`MaximizeClusters` beside spopt's `MaxPHeuristic`, both with their defaults. The least size is in average areas.

{table(["Map", "Areas", "Least size", "satclust", "Bound", "s", "spopt", "s"], max_p())}"""
