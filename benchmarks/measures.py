"""Jobs that are composed of measures, each beside the CP-SAT model that one would write for it."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import networkx as nx
import numpy as np
from ortools.sat.python import cp_model
from scipy.sparse import csgraph, csr_array

import satclust as sc
from benchmarks.common import banking, table, timed

LIMIT = 20


class Job(NamedTuple):
    """`peer` fills a CP-SAT model, given a variable for each point and cluster."""

    model: sc.Model
    objective: sc.Objective | None
    peer: Callable
    greedy: np.ndarray | None = None
    rows: int = 0  # of those variables, if must-linked points share one


def columns(x, weights):
    """Each cluster's total."""
    rows = np.flatnonzero(weights)
    return [cp_model.LinearExpr.weighted_sum(own[rows], weights[rows].tolist()) for own in x.T]


def heaviest_first(weights, k):
    """Each item goes to the lightest cluster so far."""
    labels, totals = np.zeros(len(weights), int), np.zeros(k)
    for row in np.argsort(-weights):
        labels[row] = totals.argmin()
        totals[labels[row]] += weights[row]
    return labels


def projects(seed, n=200, k=45):
    """Students rank six projects. A team has two skills and a free hour in common, or is closed."""
    q = np.random.default_rng(seed)
    high, appeal = q.integers(4, 9, k), q.lognormal(0, 0.4, k)
    low, costs = np.where(high > 6, 4, 3), np.full((n, k), 100)
    for row in costs:
        row[q.choice(k, 6, replace=False, p=appeal / appeal.sum())] = np.arange(6) ** 2
    skills, busy = q.random((2, n)) < 0.5, q.random((8, n)) > 0.6
    rules = [sc.count().between(low, high), *(sc.count(each) >= 1 for each in skills)]
    rules.append(sc.AnyOf([sc.count(each) == 0 for each in busy]))

    def peer(m, x):
        for c, own in enumerate(x.T):
            used, hours = m.new_bool_var(""), [m.new_bool_var("") for _ in busy]
            m.add(sum(own) >= int(low[c]) * used)
            m.add(sum(own) <= int(high[c]) * used)
            for each in skills:
                m.add(sum(own[each]) >= used)
            m.add_exactly_one(hours)
            for hour, each in zip(hours, busy, strict=True):
                m.add(sum(own[each]) == 0).only_enforce_if(hour)
        m.minimize(cp_model.LinearExpr.weighted_sum(x.ravel(), costs.ravel().tolist()))

    return Job(sc.Model(n, (1, k), rules), sc.Minimize(sc.chosen(costs).sum()), peer)


def split(hard=False):
    """Two test sets with four texts of each class, where near-duplicates stay together."""
    vectors, classes = banking()
    close = np.argwhere(np.triu(vectors @ vectors.T > 0.85, 1))
    graph = csr_array((np.ones(len(close)), close.T), shape=(len(classes),) * 2)
    groups, group = csgraph.connected_components(graph, directed=False)
    masks = [classes == each for each in np.unique(classes)]
    rules = [sc.Links(close), *(sc.count()[c].between(292, 323) for c in (1, 2))]
    counts = [sc.count(mask)[c] for mask in masks for c in (1, 2)]

    def peer(m, x):
        x, misses = x[group][:, 1:], []
        for size in columns(x, np.ones(len(x), int)):
            m.add_linear_constraint(size, 292, 323)
        for count in (each for mask in masks for each in columns(x, 1 * mask)):
            misses.append(m.new_int_var(0, 0 if hard else 40, ""))
            m.add_abs_equality(misses[-1], count - 4)
        m.minimize(sum(misses))

    if hard:
        return Job(
            sc.Model(len(classes), 3, rules + [each == 4 for each in counts]),
            None,
            peer,
            rows=groups,
        )
    objective = sc.Minimize(sum(abs(each - 4) for each in counts))
    return Job(sc.Model(len(classes), 3, rules), objective, peer, rows=groups)


def even_totals(n, k, low, high):
    weights = np.random.default_rng(0).integers(low, high + 1, n)
    totals = sc.total(weights)

    def peer(m, x):
        least, most = (m.new_int_var(0, int(weights.sum()), "") for _ in range(2))
        for total in columns(x, weights):
            m.add(least <= total)
            m.add(total <= most)
        m.minimize(most - least)

    objective = sc.Minimize(totals.max() - totals.min())
    return Job(sc.Model(n, k), objective, peer, heaviest_first(weights, k))


def too_few_or_too_many():
    """Sixty points in six clusters, which all have under ten or all have over ten."""

    def peer(m, x):
        small = m.new_bool_var("")
        for size in columns(x, np.ones(60, int)):
            m.add(size <= 9).only_enforce_if(small)
            m.add(size >= 11).only_enforce_if(~small)

    return Job(sc.Model(60, 6, [sc.ClusterSize(None, 9) | sc.ClusterSize(11)]), None, peer)


def classes(n=120, k=5):
    """Everyone has a friend, the mean scores are alike, and the wishes met are the most."""
    q = np.random.default_rng(0)
    near = nx.watts_strogatz_graph(n, 8, 0.2, seed=0)
    wishes = [(a, int(b)) for a in near for b in q.choice(list(near[a]), 3, replace=False)]
    score, friends = q.integers(40, 101, n), sc.mates(wishes)
    mean = round(score.mean())
    rules = [sc.count().between(n // k - 1, n // k + 1), friends >= 1]
    rules.append(sc.mean(score).between(mean - 2, mean + 2))

    def peer(m, x):
        met = np.array([m.new_bool_var("") for _ in wishes])
        for ((a, b), both), c in itertools.product(zip(wishes, met, strict=True), range(k)):
            m.add_bool_or([~both, ~x[a, c], x[b, c]])
        for own in met.reshape(n, 3):
            m.add_bool_or(own)
        for size in columns(x, np.ones(n, int)):
            m.add_linear_constraint(size, n // k - 1, n // k + 1)
        for above, below in zip(
            columns(x, score - mean + 2), columns(x, score - mean - 2), strict=True
        ):
            m.add(above >= 0)
            m.add(below <= 0)
        m.maximize(sum(met))

    return Job(sc.Model(n, k, rules), sc.Maximize(friends.sum()), peer)


def ovens(n=150, k=12):
    """A batch takes as long as its slowest job, and holds so much and at most three materials."""
    q = np.random.default_rng(0)
    minutes, size, material = q.integers(10, 200, n), q.integers(1, 10, n), q.integers(8, size=n)
    room = int(1.1 * size.sum() / k)
    rules = [sc.total(size) <= room, sc.distinct(material) <= 3]

    def peer(m, x):
        lengths = [m.new_int_var(0, 200, "") for _ in range(k)]
        for own, length, total in zip(x.T, lengths, columns(x, size), strict=True):
            used = [m.new_bool_var("") for _ in range(8)]
            m.add(total <= room)
            m.add(sum(used) <= 3)
            for row in range(n):
                m.add_implication(own[row], used[material[row]])
                m.add(length >= int(minutes[row]) * own[row])
        m.minimize(sum(lengths))

    order = np.lexsort([-minutes, material // 2])  # two materials at a time, the slowest first
    greedy = np.zeros(n, int)
    greedy[order] = (np.cumsum(size[order]) - 1) * k // size.sum()
    return Job(sc.Model(n, (1, k), rules), sc.Minimize(sc.largest(minutes).sum()), peer, greedy)


JOBS = {
    **{
        f"200 students to 45 projects, seed {seed}": lambda s=seed: projects(s) for seed in range(3)
    },
    "Banking77 split: the total miss": split,
    "Banking77 split: hard quotas": lambda: split(hard=True),
    "Range of 50 totals over 2,000 items": lambda: even_totals(2_000, 50, 800, 2_400),
    "Two teams from 10 players": lambda: even_totals(10, 2, 1_000, 3_000),
    "Two teams from 40 players": lambda: even_totals(40, 2, 1, 100_000),
    "Four teams from 40 players": lambda: even_totals(40, 4, 1, 1_000),
    "All under ten, or all over ten": too_few_or_too_many,
    "Classes: wishes met (maximised)": classes,
    "Ovens: the sum of the longest jobs": ovens,
}


def by_hand(job):
    """The value and whether it is proved, with the model's building counted in the time."""
    m, (n, k) = cp_model.CpModel(), (job.rows or job.model.data.n, job.model.counts[1])
    x = np.array([[m.new_bool_var("") for _ in range(k)] for _ in range(n)])
    for row in x:
        m.add_exactly_one(row)
    job.peer(m, x)
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds, solver.parameters.num_workers = LIMIT, 1
    solver.parameters.linearization_level = 2
    status = solver.solve(m)
    if status in (cp_model.INFEASIBLE, cp_model.UNKNOWN):
        return "impossible" if status == cp_model.INFEASIBLE else "no answer"
    return f"{solver.objective_value:,.0f}" + (", proved" if status == cp_model.OPTIMAL else "")


def in_words(result):
    if result.labels is None:
        return (
            f"impossible: {len(result.conflict.constraints)} cited"
            if result.conflict
            else "no answer"
        )
    return f"{result.value:,.0f}" + (", proved" if result.status is sc.Status.OPTIMAL else "")


def measure(name, job):
    job.model.solve(job.objective, time_limit=0.5)
    result, seconds = timed(lambda: job.model.solve(job.objective, time_limit=LIMIT))
    greedy = ""
    if job.greedy is not None:
        value = job.objective.evaluate(job.model.data, job.greedy)
        greedy = "invalid" if job.model.violations(job.greedy) else f"{value:,.0f}"
    return [name, in_words(result), seconds, *timed(lambda: by_hand(job)), greedy]


def run():
    rows = [measure(name, make()) for name, make in JOBS.items()]
    return f"""## Composed jobs

Each has {LIMIT} s. The peer is a CP-SAT model written by hand, with a Boolean for each point and cluster, one worker and
`linearization_level=2`; its time includes building it. The greedy puts the heaviest item in the lightest cluster or, for ovens, fills
them in order of material and time. benchmarks/measures.py states each job both ways.

{table(["Job", "satclust", "s", "CP-SAT by hand", "s", "Greedy"], rows)}"""
