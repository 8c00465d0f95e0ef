"""Quotas, distinct values and wishes, beside a CP-SAT model and a plain annealer."""

import math
import random
import time
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans

import satclust as sc
from benchmarks.common import table, timed

CAP = 20  # seconds for CP-SAT


class Roster(NamedTuple):
    leaders: np.ndarray
    women: np.ndarray
    faculty: np.ndarray
    grade: np.ndarray
    wishes: list  # a student, and the friends of whom one will do

    @classmethod
    def drawn(cls, n, wishes, friends, leaders, seed=0):
        rng = np.random.default_rng(seed)
        wishers = rng.permutation(n)[np.arange(wishes) % n]
        listed = [
            (int(a), ((a + 1 + rng.choice(n - 1, friends, False)) % n).tolist()) for a in wishers
        ]
        faculty = rng.choice(5, n, p=[0.35, 0.25, 0.2, 0.1, 0.1])
        return cls(
            rng.permutation(n) < leaders,
            rng.random(n) < 0.3,
            faculty,
            rng.integers(50, 101, n),
            listed,
        )

    def quotas(self):
        return [
            sc.ClusterSize(5, 5),
            sc.Quota(self.leaders, at_least=1),
            sc.Quota(self.women, at_least=2, or_none=True),
            sc.Distinct(self.faculty, at_least=3),
        ]

    def links(self):
        return [sc.AnyOf([sc.MustLink(a, b) for b in friends]) for a, friends in self.wishes]

    def band(self):
        """Each team's mean grade is within 4 of everyone's."""
        mean = round(self.grade.mean())
        return 5 * (mean - 4), 5 * (mean + 4)


def cp_sat_teams(roster, soft):
    """A Boolean for each student and team. The first leaders are pinned, to break symmetry."""
    from ortools.sat.python import cp_model

    model, n = cp_model.CpModel(), len(roster.leaders)
    x = np.array([[model.new_bool_var("") for _ in range(n // 5)] for _ in range(n)])
    for row in x:
        model.add_exactly_one(row.tolist())
    for members in x.T:
        model.add(sum(members) == 5)
        model.add_bool_or(members[roster.leaders].tolist())
        model.add(sum(members[roster.women]) != 1)
        present = [model.new_bool_var("") for _ in range(5)]
        for faculty, has in enumerate(present):
            model.add_bool_or([*members[roster.faculty == faculty], ~has])
        model.add(sum(present) >= 3)
        if soft:
            model.add_linear_constraint(members @ roster.grade, *roster.band())
    for team, leader in enumerate(np.flatnonzero(roster.leaders)[: n // 5]):
        model.add(sum(x[leader, : team + 1]) == 1)
    met = [model.new_bool_var("") if soft else model.new_constant(1) for _ in roster.wishes]
    for kept, (a, friends) in zip(met, roster.wishes, strict=True):
        for team in range(n // 5):
            model.add_bool_or([~kept, ~x[a, team], *x[friends, team]])
    if soft:
        model.maximize(sum(met))
    return run_cp_sat(model)


def run_cp_sat(model):
    """The verdict in words, and the seconds without the making of the model."""
    from ortools.sat.python import cp_model

    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds, solver.parameters.num_workers = CAP, 8
    status, seconds = timed(lambda: solver.status_name(solver.solve(model)).lower())
    if status in ("optimal", "feasible"):
        status = f"{solver.objective_value:,.6g}, {status}" if model.has_objective() else "valid"
    return status.replace("unknown", "no answer"), seconds


def plain_annealer(roster, labels, seconds):
    """Swap two students, if both teams stay valid. It is given valid teams to start from."""
    labels, (low, high) = labels.tolist(), roster.band()
    teams = [[s for s, t in enumerate(labels) if t == team] for team in range(max(labels) + 1)]
    leaders, women, faculty, grade = (column.tolist() for column in roster[:4])
    partners = [[] for _ in labels]
    for a, (b,) in roster.wishes:
        partners[a].append(b)
        partners[b].append(a)

    def valid(team):
        mixed = len({faculty[s] for s in team}) >= 3 and sum(women[s] for s in team) != 1
        return (
            mixed and any(leaders[s] for s in team) and low <= sum(grade[s] for s in team) <= high
        )

    def met(*students):
        return sum(labels[s] == labels[p] for s in students for p in partners[s])

    rng, started = random.Random(0), time.perf_counter()
    while (done := (time.perf_counter() - started) / seconds) < 1:
        a, b = rng.sample(range(len(labels)), 2)
        s, t, before = labels[a], labels[b], met(a, b)
        labels[a], labels[b] = t, s
        if s != t and math.log(rng.random()) * (0.5 - 0.4 * done) < met(a, b) - before:
            first, second = (
                [b if m == a else m for m in teams[s]],
                [a if m == b else m for m in teams[t]],
            )
            if valid(first) and valid(second):
                teams[s], teams[t] = first, second
                continue
        labels[a], labels[b] = s, t
    return met(*range(len(labels))) // 2


def hard_teams(peer=True):
    for n, leaders in (300, 66), (300, 60), (3_000, 660), (300, 59):
        roster = Roster.drawn(n, n // 3, 3, leaders)
        model = sc.Model(n, n // 5, roster.quotas() + roster.links())
        result, seconds = timed(model.solve)
        verdict = "valid" if result.labels is not None else str(result).splitlines()[-1]
        other = cp_sat_teams(roster, False) if peer and n < 1_000 else ("not tried", "")
        yield [f"{n:,} students, {leaders} leaders", verdict, seconds, *other]


def soft_teams(peer=True):
    for seed in range(3):
        roster = Roster.drawn(120, 240, 1, 28, seed)
        hard = sc.Model(
            120, 24, [*roster.quotas(), sc.ClusterSize(*roster.band(), weights=roster.grade)]
        )
        model = hard.with_constraints(*map(sc.Soft, roster.links()))
        quick, (result, seconds) = model.solve(time_limit=1), timed(model.solve)
        plain = plain_annealer(roster, hard.solve().labels, 1)
        other = cp_sat_teams(roster, True) if peer else ("not tried", "")
        yield [seed, 240 - int(quick.penalty), 240 - int(result.penalty), seconds, plain, *other]


def by_hand(x, site):
    """Put the sites in five sets of six, by where they lie, and split each set in two by k-means."""
    means = np.array([x[site == s].mean(axis=0) for s in range(30)])
    sets = sc.Model(means, 5, [sc.ClusterSize(6, 6)]).solve(sc.MinimizeInertia()).labels[site]
    return sum(KMeans(2, n_init=10, random_state=0).fit(x[sets == s]).inertia_ for s in range(5))


def few_sites():
    rng = np.random.default_rng(0)
    blobs = rng.normal(size=(5_000, 2)) + 30 * rng.random((10, 2))[rng.integers(10, size=5_000)]
    site = rng.integers(30, size=5_000)
    around = 3 * rng.normal(size=(5_000, 2)) + 30 * rng.random((30, 2))[site]
    for name, x in (
        ("sites mixed through ten blobs", blobs),
        ("each site around its own place", around),
    ):
        model = sc.Model(x, 10, [sc.Distinct(site, at_most=6)])
        result, seconds = timed(lambda model=model: model.solve(sc.MinimizeInertia()))
        yield [name, result.value, seconds, (hand := by_hand(x, site)), result.value / hand]


def warm_up():
    roster = Roster.drawn(300, 100, 3, 70)
    sc.Model(roster.grade, 60, roster.quotas() + roster.links()).solve(sc.MinimizeInertia(1))
    list(few_sites())


def run():
    warm_up()
    return f"""## Teams

Teams of five, each with a leader, no lone woman and three of five faculties. Rosters are drawn at random, with 30% women
and faculties from 10% to 35%. CP-SAT has eight workers and {CAP} s, which leave out the making of its model.

A third of the students must be with one of three friends:

{table(["Job", "satclust", "s", "CP-SAT", "s"], hard_teams())}

120 students, whose teams' mean grades are also within 4 points of the class's, and 240 soft wishes for one friend. The
figures are wishes met. The plain annealer is in Python, runs for a second and is handed valid teams.

{table(["Seed", "satclust in 1 s", "By default", "s", "Plain annealer", "CP-SAT", "s"], soft_teams())}

The inertia of 5,000 points in 10 clusters, each with at most 6 of 30 sites. The labelling by hand puts the sites in five
sets of six by their means, and halves each set by k-means. CP-SAT cannot state inertia.

{table(["Data", "satclust", "s", "By hand", "Ratio"], few_sites())}"""
