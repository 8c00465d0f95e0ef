"""Connected districts of nearly equal population that cut the fewest edges."""

import pandas as pd

import satclust as sc
from benchmarks.common import data_dir, table, timed


def states(only=""):
    folder = data_dir() / "regions"
    for row in pd.read_csv(folder / "best.csv").itertuples():
        if not only or row.name in only.split():
            people = pd.read_csv(folder / f"{row.name}.nodes.csv").population
            edges = pd.read_csv(folder / f"{row.name}.edges.csv")
            rules = [sc.Connected(edges), sc.ClusterSize(row.lower, row.upper, weights=people)]
            yield row, sc.Model(row.n, row.k, rules), sc.MinimizeCut(edges)


def rows(only="", limit=60):
    for row, model, cut in states(only):
        seen = []
        result, seconds = timed(
            lambda m=model, c=cut, s=seen: m.solve(c, time_limit=limit, progress=s.append, n_jobs=1)
        )
        if result.labels is None:
            yield [row.name, row.n, row.k, "none", result.status.value, "", "", seconds]
            continue
        reached = next(each.seconds for each in seen if each.value == result.value)
        known = f"{row.best:.0f}" + " (open)" * (not row.proved)
        yield [
            row.name,
            row.n,
            row.k,
            known,
            int(result.value),
            reached,
            int(result.bound),
            seconds,
        ]


def run():
    list(rows("NM-county", 1))
    header = ["Graph", "Points", "k", "Published", "satclust", "Reached at s", "Bound", "s"]
    return f"""## Districts

`MinimizeCut` under `Connected`, with each population within half a percent of the mean, 60 s and one core. The
published values are Validi and Buchanan's, from an exact method on Gurobi. "Open" marks one that they did not prove.

{table(header, rows())}"""
