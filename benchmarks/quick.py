"""One short job of each kind in the other benchmarks, to compare two versions in ten minutes.

`python -m benchmarks.quick [WORD ...]` prints a line of JSON for each job whose name has a word.
"""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csgraph

import satclust as sc
from benchmarks import districts, linkage, medoids, noisy_links, outliers, signed, territories
from benchmarks.common import (
    banking,
    data_dir,
    links_among,
    load,
    read_graph,
    table,
    timed,
    towns,
)
from benchmarks.own_rules import NoSingletons
from benchmarks.scale import blobs
from benchmarks.teams import Roster
from examples.new_constraint import Implies

RELEASE = "f422ee1"
ROOT = Path(__file__).parent.parent
DIAMETER, INERTIA, FEWEST = sc.MinimizeDiameter(), sc.MinimizeInertia(), sc.MinimizeClusters()


def distance_jobs():
    yield "diameter, yeast", lambda: (sc.Model(load("yeast")[0], 10), DIAMETER)
    yield "diameter, a million points", lambda: (sc.Model(blobs(10**6, 8, 5), 5), DIAMETER)
    yield "diameter, digits", lambda: (sc.Model(load("digits")[0], 10), DIAMETER)
    yield "separation, blobs", lambda: (sc.Model(blobs(10**5, 4, 5), 5), sc.MaximizeSeparation())
    yield "radius, vehicle", lambda: (sc.Model(load("vehicle")[0], 8), sc.MinimizeRadius())
    yield "sum of diameters", lambda: (sc.Model(load("wdbc")[0], 2), sc.MinimizeDiameterSum())
    yield "ratio, glass", lambda: (sc.Model(load("glass")[0], 7), sc.MinimizeRatio())
    equal = [sc.ClusterSize(59, 60)]
    yield "diameter, equal sizes", lambda: (sc.Model(load("wine")[0], 3, equal), DIAMETER)
    yield "outliers, vehicle", lambda: (sc.Model(load("vehicle")[0], 4, outliers=10), DIAMETER)

    def far_points():
        far = 200 * np.random.default_rng(1).normal(size=(10, 4))
        return sc.Model(np.vstack([outliers.blobs(10**5, 5, 4)[0], far]), 5, outliers=10), DIAMETER

    def disjunctions():
        triples = np.random.default_rng(1).integers(10**5, size=(50, 3))
        rules = [sc.MustLink(a, b) | sc.MustLink(a, c) for a, b, c in triples]
        return sc.Model(outliers.blobs(10**5, 5, 4)[0], 5, rules), DIAMETER

    yield "outliers, 100,000 points", far_points
    yield "disjunctions, 100,000 points", disjunctions
    yield "a lazy rule", lambda: (sc.Model(load("waveform21")[0], 3, [NoSingletons()]), DIAMETER)


def inertia_jobs():
    def linked():
        x, classes = load("letter")
        pairs = np.random.default_rng(0).integers(len(x), size=(100_000, 2))
        return sc.Model(x, 26, [links_among(classes, pairs)]), INERTIA

    def capacities():
        q = np.random.default_rng(0)
        x, weights = q.random((1_200, 2)) * 100, q.integers(1, 20, 1_200)
        rules = [sc.ClusterSize(10, 14), sc.ClusterSize(0, 132, weights=weights)]
        return sc.Model(x, 100, rules), INERTIA

    def sites():
        q = np.random.default_rng(0)
        site = q.integers(30, size=5_000)
        x = 3 * q.normal(size=(5_000, 2)) + 30 * q.random((30, 2))[site]
        return sc.Model(x, 10, [sc.Distinct(site, at_most=6)]), INERTIA

    def priced_links():
        x, classes = banking()
        links = sc.Soft(sc.Links(*noisy_links.noisy(x, classes, 3_000, 0)))
        return sc.Model(x, 77, [links]), INERTIA + 0.1 * sc.MinimizePenalty()

    square, equal = np.random.default_rng(0).random((10_000, 2)), [sc.ClusterSize(179, 180)]
    yield "inertia, segmentation", lambda: (sc.Model(load("segmentation")[0], 20), INERTIA)
    yield "inertia, embeddings", lambda: (sc.Model(banking()[0], 77), INERTIA)
    yield "inertia, 100,000 links", linked
    yield "inertia, equal sizes", lambda: (sc.Model(load("digits")[0], 10, equal), INERTIA)
    yield "inertia, two capacities", capacities
    yield "inertia, few sites", sites
    yield "inertia, priced links", priced_links
    yield (
        "inertia, negated diameter",
        lambda: (sc.Model(square, 6, [~sc.MaxDiameter(1.2)]), INERTIA),
    )


def count_jobs():
    def graph():
        n, edges = read_graph(data_dir() / "dimacs" / "le450_15a.col")
        return sc.Model(n, None, [sc.Links(cannot=edges)]), FEWEST

    def records():
        q = np.random.default_rng(0)
        x = np.repeat(q.random((2_000, 2)) * 900, 3, axis=0) + q.normal(size=(6_000, 2)) * 0.3
        return sc.Model(x, None, [sc.MaxDiameter(1.5), Implies(0, 1, 30, 60)]), FEWEST

    def germany():
        x = towns("DE", 12_000)
        return sc.Model(x, None, [sc.MaxDiameter(25)], metric="haversine"), FEWEST

    def routes():
        x = towns("FR", 6_000)
        return sc.Model(x, None, [sc.ClusterSize(10, 14)], metric="haversine"), FEWEST

    def boxes():
        x = np.random.default_rng(0).random((20_000, 2)) * 60
        rules = [sc.MaxDiameter(5, dims=0), sc.MaxDiameter(5, dims=1), sc.ClusterSize(0, 100)]
        return sc.Model(x, None, rules), FEWEST

    yield "fewest, le450_15a", graph
    yield "fewest, records with a clause", records
    yield "fewest, German towns", germany
    yield "fewest, routes", routes
    yield "fewest, boxes", boxes


def roster_jobs():
    def hard(n, leaders):
        roster = Roster.drawn(n, n // 3, 3, leaders)
        return sc.Model(n, n // 5, roster.quotas() + roster.links()), None

    def wishes():
        roster = Roster.drawn(120, 240, 1, 28)
        grades = sc.ClusterSize(*roster.band(), weights=roster.grade)
        model = sc.Model(120, 24, [*roster.quotas(), grades, *map(sc.Soft, roster.links())])
        return model, sc.MinimizePenalty()

    def noisy():
        (x, classes), q = load("vehicle"), np.random.default_rng(0)
        ends = np.array([q.choice(len(x), 2, replace=False) for _ in range(2_000)])
        same = (classes[ends[:, 0]] == classes[ends[:, 1]]) ^ (q.permutation(2_000) < 100)
        return sc.Model(x, 4, [sc.Soft(sc.Links(ends[same], ends[~same]))]), sc.MinimizePenalty()

    def diverse(n, k):
        x, classes = load("pendigits")
        kind = np.unique(classes[:n], return_inverse=True)[1] % 3
        masks = [kind == value for value in range(3)]
        quotas = [sc.Quota(mask, mask.sum() // k, -(-mask.sum() // k)) for mask in masks]
        return sc.Model(x[:n], k, quotas), sc.MaximizeDiversity()

    def conflict():
        x, classes = outliers.blobs(50_000, 5, 4)
        pairs = np.random.default_rng(0).integers(len(x), size=(10**5, 2))
        model = sc.Model(x, 5, [links_among(classes, pairs)])
        largest = max(model.graph().components, key=len)
        return model.with_constraints(sc.CannotLink(largest[0], largest[-1])), None

    yield "teams, 300 students", lambda: hard(300, 60)
    yield "teams, 3,000 students", lambda: hard(3_000, 660)
    yield "teams, a leader short", lambda: hard(300, 59)
    yield "teams, soft wishes", wishes
    yield "soft links, vehicle", noisy
    yield "diversity, 100 groups", lambda: diverse(1_000, 100)
    yield "diversity, 10,000 points", lambda: diverse(10_000, 10)
    yield "conflict, 100,000 links", conflict


def sum_jobs():
    def scores(library, name):
        ((row, objective, _),) = signed.instances(library, name)
        return sc.Model(row.n, None), objective

    def records():
        _, pairs, weights, source = linkage.generated(100_000, 0.02)
        return sc.Model(100_000, None, [sc.OnePer(source)]), sc.MinimizeDisagreement(pairs, weights)

    def median():
        ((row, edges),) = medoids.listed("pmed", "pmed23")
        graph = coo_array((edges.length, (edges.a, edges.b)), shape=(row.n, row.n))
        distances = csgraph.shortest_path(graph, directed=False)
        return sc.Model(distances, row.k, metric="precomputed"), sc.MinimizeMedoidDistance()

    def capacitated(name):
        ((row, points),) = medoids.listed("capacitated", name)
        rules = [sc.ClusterSize(at_most=row.capacity, weights=points.demand)]
        return sc.Model(points[["x", "y"]], row.k, rules), sc.MinimizeMedoidDistance()

    def depots():
        q = np.random.default_rng(0)
        model = sc.Model(2_000, 20, [sc.ClusterSize(90, 110)])
        return model, sc.MinimizeCost(q.integers(1, 1_000, (2_000, 20)))

    yield "signed, corr40-2", lambda: scores("cplib", "corr40-2")
    yield "signed, rand300-5", lambda: scores("cplib", "rand300-5")
    yield "signed, exact099", lambda: scores("pace2021", "exact099")
    yield "linkage, 100,000 records", records
    yield "medoids, pmed23", median
    yield "medoids, SJC3a", lambda: capacitated("SJC3a")
    yield "medoids, u724_075", lambda: capacitated("u724_075")
    yield "medoids, shuttle", lambda: (sc.Model(load("shuttle")[0], 7), sc.MinimizeMedoidDistance())
    yield "costs, 20 depots", depots


def map_jobs():
    def state(name):
        return next(districts.states(name))[1:]

    def tracts(least, k, objective):
        nodes = pd.read_csv(data_dir() / "regions" / "UT-tract.nodes.csv")
        edges = pd.read_csv(data_dir() / "regions" / "UT-tract.edges.csv")
        size = sc.ClusterSize(least * nodes.population.mean(), weights=nodes.population)
        alike = np.random.default_rng(0).normal(size=(len(nodes), 4))
        return sc.Model(alike, k, [sc.Connected(edges), size]), objective

    def depots():
        x = towns("DE", 5_000)
        measures = np.random.default_rng(0).integers(1, 20, (len(x), 2))
        even = sc.Model(x, 12, [sc.ClusterSize(290)], metric="haversine").solve(INERTIA).labels
        sites = np.array([np.median(x[even == c], axis=0) for c in range(12)])
        return territories.plan(x, measures, sites, 450)

    yield "districts, WV-county", lambda: state("WV-county")
    yield "districts, KS-county", lambda: state("KS-county")
    yield "districts, NM-tract", lambda: state("NM-tract")
    yield "regions, alike", lambda: tracts(10, 10, INERTIA)
    yield "regions, max-p", lambda: tracts(8, None, sc.MaximizeClusters())
    yield "territories, 10,000 cells", lambda: (territories.grid(100), INERTIA)
    yield "territories, depots", depots


def front():
    return len(sc.Model(load("vehicle")[0], (2, 4)).pareto_front()), None


def corrections():
    (x, classes), q, moved = load("pendigits"), np.random.default_rng(0), 0
    live = sc.IncrementalClustering(sc.Model(x, 10), np.unique(classes, return_inverse=True)[1])
    for a, b in q.integers(len(x), size=(200, 2)):
        moved += len(live.add((sc.MustLink if a % 2 else sc.CannotLink)(a, b)).moved)
    return moved, None


def solved(model, objective, limit):
    result = model.solve(objective, time_limit=limit)
    return result.status.value if result.value is None else result.value, result.bound


def jobs():
    kinds = distance_jobs, inertia_jobs, count_jobs, roster_jobs, sum_jobs, map_jobs
    return (job for kind in kinds for job in kind())


def measure(words, limit=6):
    """Each job runs once for a second, so that its loops are compiled, and is then timed."""
    for name, make in jobs():
        if not words or any(word in name for word in words):
            solved(*make(), 0.7)
            job = make()
            yield name, *timed(lambda job=job: solved(*job, limit))
    for name, job in ("front, vehicle", front), ("feedback, 200 links", corrections):
        if not words or any(word in name for word in words):
            job()
            yield name, *timed(job)


def in_checkout(folder):
    """The figures of the package in a folder, on these jobs."""
    code = f"import sys; sys.path[:0] = [{str(folder)!r}]; import satclust; del sys.path[0]\n"
    code += "from benchmarks.quick import main; main([])"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=os.environ)
    return [json.loads(line) for line in output.splitlines()]


def run():
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, "satclust"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        both = zip(in_checkout(folder), in_checkout(ROOT), strict=True)

    def cells(line):
        shown = (f"{x:,.7g}" if isinstance(x, int | float) else x or "" for x in line[1:3])
        return *shown, line[3]

    rows = [[new[0], *cells(new), *cells(old)] for old, new in both]
    return f"""## One job of each kind

The value, the bound and the seconds of one run with `time_limit=6`, beside release 0.2.0. Diversity, separation and max-p are
maximised. The front counts its points, and feedback the points moved.

{table(["Job", "Value", "Bound", "s", "0.2.0", "Bound", "s"], rows)}"""


def main(words):
    warnings.simplefilter("ignore")
    for name, (value, bound), seconds in measure(words):
        print(json.dumps([name, value, bound, seconds]), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
