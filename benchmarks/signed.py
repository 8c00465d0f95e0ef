"""Correlation clustering on CP-Lib and PACE 2021, beside their best known values."""

import numpy as np
import pandas as pd

import satclust as sc
from benchmarks.common import data_dir, table, timed


def instances(library, only=""):
    """Each row of best.csv, its objective, and the best known disagreement."""
    folder = data_dir() / "signed" / library
    for row in pd.read_csv(folder / "best.csv").itertuples():
        if not only or row.name in only.split():
            edges = pd.read_csv(folder / row.file)
            pairs, weights = edges[["a", "b"]].to_numpy(), edges.get("weight")
            if weights is None:
                yield row, sc.MinimizeDisagreement(pairs, 1, unlisted=-1), row.best
            else:  # the library maximises the weight within clusters
                yield row, sc.MinimizeDisagreement(pairs, weights), weights.clip(0).sum() - row.best


def attempt(n, objective, best, limit):
    """The result, its seconds, and the seconds until the best known value, if it came."""
    seen = []
    result, seconds = timed(
        lambda: sc.Model(n, None).solve(objective, time_limit=limit, progress=seen.append, n_jobs=1)
    )
    reached = (each.seconds for each in seen if each.value is not None and each.value <= best)
    return result, seconds, next(reached, np.inf)


def rows(library, limit, only=""):
    for row, objective, best in instances(library, only):
        result, seconds, reached = attempt(row.n, objective, best, limit)
        known = f"{best:,}" + " (open)" * (not row.proved)
        found = int(result.value), reached if reached < np.inf else "no"
        yield [row.name, row.n, known, *found, int(result.bound), seconds]


def summary(found):
    reached = sum(row[4] != "no" and row[4] <= 10 for row in found)
    proved = sum(row[3] == row[5] for row in found)
    return f"The best known value comes within 10 s on {reached} of {len(found)}, and {proved} are proved optimal."


def warm_up():
    list(rows("cplib", 1, "cars rand100-5"))
    list(rows("pace2021", 1, "exact057"))


def run():
    warm_up()
    header = ["Instance", "Points", "Best known", "satclust", "Reached at s", "Bound", "s"]
    cplib, pace = list(rows("cplib", 10)), list(rows("pace2021", 60))
    return f"""## Correlation clustering

`Model(n, None).solve(MinimizeDisagreement(...))`, on one core. All figures are disagreements. "Open" marks a best
known value that the library has not proved.

### CP-Lib, with `time_limit=10`

{summary(cplib)}

{table(header, cplib)}

### PACE 2021, with `unlisted=-1` and 60 s

{summary(pace)}

{table(header, pace)}"""
