"""The first run after installing, and how soon a call with no time limit returns."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

import satclust as sc
from benchmarks import linkage, outliers, partitions, quick
from benchmarks.common import data_dir, table, timed

ROOT = Path(__file__).parent.parent
PUPILS = """
import networkx as nx, numpy as np, satclust as sc
q, near = np.random.default_rng(0), nx.watts_strogatz_graph(120, 8, 0.2, seed=0)
friends = sc.mates([(a, int(b)) for a in near for b in q.choice(list(near[a]), 3, replace=False)])
rules = [sc.count().between(23, 25), friends >= 1, sc.mean(q.integers(40, 101, 120)).between(68, 72)]
assert sc.Model(120, 5, rules).solve(sc.Maximize(friends.sum())).labels is not None
"""


def first_runs():
    readme = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)[1]
    for name, code in ("The README's first example", readme), ("120 pupils with wishes", PUPILS):
        with tempfile.TemporaryDirectory() as cache:
            command, settings = (
                [sys.executable, "-c", code],
                os.environ | {"NUMBA_CACHE_DIR": cache},
            )
            first, later = (
                timed(lambda c=command, s=settings: subprocess.check_output(c, env=s, cwd=ROOT))[1]
                for _ in range(2)
            )
        yield [name, first, later, first / later]


def geo():
    frame = pd.read_csv(data_dir() / "signed" / "entities" / "geo.csv", keep_default_na=False)
    source = pd.factorize(frame.source)[0]
    objective = sc.MinimizeDisagreement(*linkage.scored(frame.name, source, 0.4))
    return sc.Model(len(frame), None, [sc.OnePer(source)]), objective


def default_calls():
    jobs = {
        "Teams with more wishes than can be met": dict(quick.jobs())["teams, soft wishes"](),
        "Seating with heavy couples": partitions.seating()[:2],
        "Geo's records, at a threshold of 0.4": geo(),
    }
    for name, (model, objective) in jobs.items():
        model.solve(objective, time_limit=0.5)
        results = model.solve(objective), model.solve(objective, time_limit=60)
        yield [name, *(x for each in results for x in (f"{each.value:.6g}", each.stats.seconds))]


def run():
    return f"""## Waiting

A whole process with no compiled code yet, and the same process again:

{table(["Job", "First run, s", "Later, s", "Ratio"], first_runs())}

Jobs that are not proved, with the default time limit and with `time_limit=60`:

{table(["Job", "Default", "s", "Given 60", "s"], default_calls())}

The least diameter of 100,000 points in five blobs, under 50 disjunctions of two links:

{table(["Each says", "Diameter", "s", "Without, s", "Ratio"], outliers.disjunctions())}"""
