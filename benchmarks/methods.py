"""What each specialised method is worth: one job with it, and with the general methods alone."""

from contextlib import ExitStack
from unittest import mock

from benchmarks import partitions, quick
from benchmarks.common import table, timed
from satclust.methods.relaxation import Relaxations, least
from satclust.search import plan

LIMIT = 6
RACES = {
    "Bisection": "diameter, yeast",
    "FewestClusters": "fewest, German towns",
    "MostClusters": "regions, max-p",
    "RatioFront": "ratio, glass",
    "DiameterSumFront": "sum of diameters",
    "Lloyd": "inertia, embeddings",
    "AssignmentBound": "costs, 20 depots",
    "SignedParts": "linkage, 100,000 records",
    "BranchAndCut": "signed, corr40-2",
    "PAM": "medoids, pmed23",
    "Carving": "districts, WV-county",
    "Metis": "t60k in 2 parts, 10 s",
}


def unrelaxed(problem):
    return Relaxations([], [least(problem, 1.0, problem.objective)])


def cells(job):
    (value, bound), seconds = timed(lambda: quick.solved(*job, LIMIT))
    return f"{value:,.7g}", "" if bound is None else f"{bound:,.7g}", seconds


def named(name):
    for own, make, *arguments in [*quick.jobs(), *partitions.jobs()]:
        if own == name:
            return make(*arguments)[:2]


def race(method, name):
    job = named(name)
    quick.solved(*job, 0.7)
    own = cells(job)
    with ExitStack() as patches:
        patches.enter_context(mock.patch.object(plan, "_relaxations", unrelaxed))
        if hasattr(plan, method):
            patches.enter_context(
                mock.patch.object(getattr(plan, method), "applies", lambda *_: False)
            )
        return [f"`{method}`", name, *own, *cells(job)]


def run():
    rows = [race(*each) for each in RACES.items()]
    return f"""## Specialised methods beside the general ones

Jobs from [the quick benchmark](composed.md#one-job-of-each-kind) and [partitions](packing.md#packing-partitioning-and-scheduling), with `time_limit={LIMIT}`: as planned, and then with only annealing, CP-SAT and the other general methods.
Max-p is maximised.

{table(["Method", "Job", "Value", "Bound", "s", "Without", "Bound", "s"], rows)}"""
