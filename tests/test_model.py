"""Kinds of problem that other tools get wrong, each reduced to a few points."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse

import satclust as sc
from satclust import CannotLink, ClusterSize, MaxDiameter, Model, MustLink, Soft

CHAIN = sparse.coo_array(([0.012, 0.001, 0.012], ([0, 1, 2], [1, 2, 3])), shape=(4, 4))
DATE_LINE = [(0, 179.99), (0, -179.99), (0, 0)]
SPACE_AND_TIME = [(0, 0), (15, 7), (16, 14), (31, 21)]
OPINIONS = [Soft(CannotLink(0, 1), 5), Soft(CannotLink(1, 2), 5), Soft(CannotLink(0, 2), 1)]
CASES = {
    "greedy gives up": (Model([0, 10, 5], 2, [CannotLink(0, 2), CannotLink(1, 2)]), "001"),
    "a must-link across a gap": (Model([0, 1, 10, 12], 2, [MustLink(1, 2)]), "0001"),
    "one per sample": (
        Model([0, 1, 2, 3], None, [CannotLink(0, 1), CannotLink(2, 3), MaxDiameter(2)]),
        "0101",
    ),
    "linkage wastes a cluster": (Model([0, 3, 5, 8], None, [MaxDiameter(3)]), "0011"),
    "the limit is inclusive": (Model([0.1, 0.4], None, [MaxDiameter(0.3)]), "00"),
    "sparse distances": (Model(CHAIN, None, [MaxDiameter(0.015)], metric="precomputed"), "0011"),
    "the date line": (Model(DATE_LINE, None, [MaxDiameter(3)], metric="haversine"), "001"),
    "space and time": (
        Model(SPACE_AND_TIME, None, [MaxDiameter(15, dims=0), MaxDiameter(7, dims=1)]),
        "0011",
    ),
    "equal sizes": (Model([0, 1, 2, 10], 2, [ClusterSize(2, 2)]), "0011"),
    "capacity": (Model([0, 1, 10, 11], 2, [ClusterSize(at_most=4, weights=[3, 3, 1, 1])]), "0101"),
    "conflicting opinions": (Model([0, 1, 2], 2, OPINIONS), "010"),
}


@pytest.mark.parametrize(("model", "labels"), CASES.values(), ids=CASES)
def test_the_right_labels(model, labels):
    result = model.solve(sc.MinimizeDiameter() if model.n_clusters else sc.MinimizeClusters())
    assert result.status is sc.Status.OPTIMAL
    assert "".join(map(str, result.labels)) == labels
    assert sc.verify(model, result).ok


def test_what_was_given_up_is_listed():
    result = Model(3, 2, OPINIONS).solve()
    assert (result.broken, result.penalty, result.penalty_bound) == ([OPINIONS[2]], 1, 1)


@pytest.mark.parametrize("objective", [None, sc.MinimizeClusters()])
def test_no_coordinates_and_no_count(objective):
    ring = [CannotLink(i, (i + 1) % 5) for i in range(5)]
    assert len(Model(5, None, ring).solve(objective).sizes) == 3


def test_all_points_equal():
    result = Model([0, 0, 0], 2).solve(sc.MinimizeDiameter())
    assert (result.value, len(result.sizes)) == (0, 2)


def test_separation_chains():
    limits = [MaxDiameter(1), sc.MinSeparation(1.5)]
    conflict = Model([0, 1, 2], None, limits).solve(sc.MinimizeClusters()).conflict
    assert conflict.constraints == limits
    assert "A chain joins 0 to 2: 0 to 1 (1 apart) to 2 (1 apart)." in str(conflict)
    assert "0 and 2 are 2 apart, more than 1." in str(conflict)


def test_too_few_clusters():
    model = Model(4, 2, [CannotLink(0, 1, 2), CannotLink(0, 3)])
    assert model.solve().conflict.constraints == [CannotLink(0, 1, 2)]
    assert [r.model.n_clusters for r in model.repairs() if r.kind == "n_clusters"] == [3]


def test_a_long_chain():
    links = [MustLink(a, b) for a, b in pairwise(range(100_000)) if b != 50_000]
    labels = Model(100_000, 2, links).solve().labels
    assert np.array_equal(labels, np.arange(100_000) >= 50_000)


def test_a_long_chain_that_is_closed_is_cited_whole():
    links = sc.Links(must=list(pairwise(range(5_000))), cannot=[(0, 4_999)])
    conflict = Model(5_001, 2, [links]).solve().conflict
    assert conflict.minimal
    assert len(conflict.constraints) == 5_000
