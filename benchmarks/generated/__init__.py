"""Generated models beside a plain greedy and a plain CP-SAT model.

`python -m benchmarks.generated FIRST LAST` prints a line for each seed in that range.
"""

import time
from typing import NamedTuple

import numpy as np
from ortools.sat.python import cp_model

import satclust as sc
from benchmarks.common import table
from benchmarks.generated.models import Generator
from benchmarks.generated.terms import Evaluation, Peer

SEEDS, LIMIT = range(2_000, 2_200), 2
LARGE = 500


class Race(NamedTuple):
    """The value of each side, which is infinite if it has no valid labels."""

    seed: int
    n: int
    own: float
    greedy: float
    peer: float
    seconds: float


def greedy(instance):
    """The heaviest point first, to where the rules fail least and then the objective is least."""
    labels = np.full(instance.n, -1)
    for point in instance.order:
        at = Evaluation(labels, instance.k, point)
        failures = sum(rule.failure(at) for rule in instance.rules)
        labels[point] = np.lexsort([at.totals(None), instance.objective.value(at)[:, 0], failures])[
            0
        ]
    return labels


def by_cp_sat(instance, limit):
    """Two workers and the default settings. The time to build the model is not counted."""
    peer = Peer(instance.n, instance.least, instance.k)
    for rule in instance.rules:
        rule.state(peer)
    peer.m.minimize(peer.of(instance.objective)[0])
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds, solver.parameters.num_workers = limit, 2
    status = solver.solve(peer.m)
    assert status in (cp_model.OPTIMAL, cp_model.FEASIBLE, cp_model.UNKNOWN), status
    if status == cp_model.UNKNOWN:
        return None
    labels = np.array([[solver.value(each) for each in row] for row in peer.x]).argmax(axis=1)
    assert judged(instance, labels) <= round(solver.objective_value)
    return labels


def judged(instance, labels):
    if labels is None or instance.model.violations(labels):
        return np.inf
    return float(instance.objective.value(Evaluation(np.asarray(labels), instance.k))[0, 0])


def by_satclust(instance, limit):
    result = instance.model.solve(sc.Minimize(instance.objective.written), time_limit=limit)
    assert result.labels is None or result.value == judged(instance, result.labels)
    assert result.status is not sc.Status.INFEASIBLE
    return result


def race(seed, limit=LIMIT):
    instance = Generator(seed).instance()
    assert judged(instance, instance.planted) < np.inf
    started = time.perf_counter()
    result = by_satclust(instance, limit)
    seconds = time.perf_counter() - started
    found = result.labels, greedy(instance), by_cp_sat(instance, limit)
    own, *others = (judged(instance, labels) for labels in found)
    assert result.bound is None or result.bound <= min(others)
    return Race(seed, instance.n, own, *others, seconds)


def counts(races):
    own, plain, peer = np.array([each[2:5] for each in races]).T
    valid = [np.count_nonzero(each < np.inf) for each in (own, plain, peer)]
    beside = [own > plain, own < peer, own == peer, own > peer]
    return [len(races), *map(int, valid), *(int(each.sum()) for each in beside)]


def run():
    for seed in range(8):
        by_satclust(Generator(seed).instance(), 0.3)
    races = [race(seed) for seed in SEEDS]
    sizes = [
        [f"50 to {LARGE}", *counts([each for each in races if each.n <= LARGE])],
        [f"{LARGE + 1} to 5,000", *counts([each for each in races if each.n > LARGE])],
        ["All", *counts(races)],
    ]
    header = ["Points", "Models", "Valid: satclust", "Greedy", "CP-SAT", "Behind the greedy"]
    header += ["Ahead of CP-SAT", "Level", "Behind"]
    losses = [
        [each.seed, each.n, *(f"{x:,.0f}" if x < np.inf else "none" for x in each[2:5])]
        for each in races
        if each.own > min(each.greedy, each.peer) or each.own == np.inf
    ]
    return f"""## Generated models

Seeds {SEEDS[0]} to {SEEDS[-1]} of benchmarks/generated/models.py, which were not used in tuning. A model has 2 to 60 clusters, one to four rules whose limits
lie just outside a planted labelling, and a sum of one to three objectives. satclust and CP-SAT each have {LIMIT} s and two cores. CP-SAT's
model has a Boolean for each point and cluster, and its time does not count building that. The greedy places the heaviest point
first, where the rules fail least and then the objective is least.

{table(header, sizes)}

The models on which satclust is behind, or has no labels:

{table(["Seed", "Points", "satclust", "Greedy", "CP-SAT"], losses)}"""
