"""Sums on small jobs whose answers are known, and on larger ones beside independent methods."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import LinearConstraint, milp
from scipy.spatial.distance import cdist

import satclust as sc
from tests.conftest import CP_SAT, without


def test_scores_that_disagree():
    result = sc.Model(4, None).solve(sc.MinimizeDisagreement([(0, 1), (1, 2), (0, 2)], [5, 4, -6]))
    assert (result.labels.tolist(), result.value, result.bound) == ([0, 0, 1, 2], 4, 4)


def test_alike_groups():
    result = sc.Model([1, 2, 9, 10], 2).solve(sc.MaximizeDiversity())
    assert result.value == 16
    assert result.labels[0] != result.labels[1]


def test_fixed_depots():
    costs = abs(np.subtract.outer([8, 30], [0, 10]))
    assert sc.Model(2, (1, 2)).solve(sc.MinimizeCost(costs)).labels.tolist() == [1, 1]


@pytest.mark.parametrize("seed", range(6))
def test_branch_and_cut_agrees_with_an_integer_programme(seed, monkeypatch):
    monkeypatch.setattr("satclust.graph.signed.small.LARGEST", 0)
    without(monkeypatch, "AllLabellings", *CP_SAT)
    rng, pairs = np.random.default_rng(seed), list(itertools.combinations(range(14), 2))
    scores = rng.normal(size=len(pairs)) if seed % 2 else rng.choice([-1, 1], len(pairs))
    rows = []
    for three in itertools.combinations(range(14), 3):
        sides = np.eye(len(pairs))[[pairs.index(two) for two in itertools.combinations(three, 2)]]
        rows += [sides.sum(axis=0) - 2 * side for side in sides]
    best = milp(-scores, constraints=LinearConstraint(rows, ub=1), integrality=1, bounds=(0, 1))
    result = sc.Model(14, None).solve(sc.MinimizeDisagreement(pairs, scores), time_limit=None)
    assert result.value == result.bound == pytest.approx(scores.clip(0).sum() + best.fun)


@pytest.mark.parametrize(
    ("name", "n", "best"), [("hayes-roth", 160, 2_800), ("companies", 137, 81_802)]
)
def test_published_optima_are_proved(data_dir, name, n, best):
    edges = pd.read_csv(data_dir / "signed" / "cplib" / f"{name}.csv")
    result = sc.Model(n, None).solve(sc.MinimizeDisagreement(edges[["a", "b"]], edges.weight))
    assert result.status is sc.Status.OPTIMAL
    assert edges.weight.clip(0).sum() - result.value == best


def test_clusters_of_several_runs_combine_under_a_capacity():
    rng = np.random.default_rng(0)
    x = np.repeat(100 * np.arange(15), 4)[:, None] + rng.random((60, 2))
    result = sc.Model(x, 15, [sc.ClusterSize(at_most=4)]).solve(sc.MinimizeMedoidDistance())
    assert result.value == pytest.approx(sum(cdist(g, g).sum(0).min() for g in np.split(x, 15)))


class Seats(sc.Objective):
    def point_costs(self, data):
        return np.random.default_rng(0).integers(9, size=(data.n, 3))


class Rivals(Seats):
    def pair_costs(self, data):
        return [(0, 1), (1, 2), (2, 3)], [4, -3, 5]


def test_a_users_costs_get_the_bounds_of_the_built_in_ones():
    sc.testing.check_objective(Rivals(), 5, n_clusters=3)
    model = sc.Model(300, 3, [sc.ClusterSize(100, 100)])
    own, built_in = (
        model.solve(Seats()),
        model.solve(sc.MinimizeCost(Seats().point_costs(model.data))),
    )
    assert own.value == own.bound == built_in.value
