"""Conflicts in words, and the repairs that follow."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import satclust as sc

IRIS = load_iris().data


def test_a_chain_is_told_with_ids():
    links = sc.Links(must=[("ann", "bo"), ("bo", "cy"), ("di", "ed")], cannot=[("cy", "ann")])
    conflict = sc.Model(5, 2, [links], ids=["ann", "bo", "cy", "di", "ed"]).solve().conflict
    assert len(conflict.constraints) == 3
    assert "A chain joins 'ann' to 'cy': 'ann' to 'bo' to 'cy'." in str(conflict)


def test_an_odd_cycle_is_told():
    links = sc.Links(cannot=[(i, (i + 1) % 5) for i in range(5)] + [(4, 5)])
    assert "cycle of odd length 5" in str(sc.Model(6, 2, [links]).solve().conflict)


def test_points_that_must_all_be_apart_are_told_with_column_and_distances():
    frame = pd.DataFrame({"km": [0, 1, 10, 20, 30], "day": 0})
    text = str(sc.Model(frame, 3, [sc.MaxDiameter(5, dims="km")]).solve().conflict)
    assert "in column 'km'" in text
    assert "2 and 3 are 10 apart, more than 5." in text
    assert "must all be apart, which takes 4 clusters" in text


def test_sizes_are_refuted_by_arithmetic():
    conflict = sc.Model(10**5, 3, [sc.ClusterSize(at_most=33_333)]).solve().conflict
    assert "3 clusters can hold at most 99,999" in str(conflict)


def test_a_point_apart_from_itself_is_infeasible_not_bad_input():
    assert sc.Model(3, 2, [sc.CannotLink(0, 0)]).solve().conflict.constraints == [
        sc.CannotLink(0, 0)
    ]


def test_each_kind_of_repair():
    repairs = sc.Model(IRIS, 3, [sc.MaxDiameter(2.5), sc.MustLink(0, 1)]).repairs()
    drop, count, limit = repairs
    assert (drop.dropped, count.model.n_clusters) == ((sc.MaxDiameter(2.5),), 4)
    assert limit.added[0].limit == pytest.approx(2.584570)
    assert all(repair.model.solve().status is sc.Status.FEASIBLE for repair in repairs)
    nearest = sc.Model([0, 1, 3], 2, [sc.MinSeparation(5)]).repairs()[-1]
    assert nearest.added == (sc.MinSeparation(2),)


def test_a_short_time_limit_still_gives_a_minimal_conflict():
    links = [sc.MustLink(0, 1), sc.CannotLink(0, 1), sc.MustLink(2, 3), sc.Soft(sc.MustLink(3, 4))]
    assert sc.Model(5, 2, links).solve(time_limit=0.2).conflict.constraints == links[:2]


def test_a_group_that_is_too_large_is_cited_with_just_enough_links():
    links = sc.Links(must=[(a, b) for a in range(12) for b in range(a)], cannot=[(20, 21)])
    conflict = sc.Model(30, 3, [links, sc.ClusterSize(at_most=10)]).solve().conflict
    assert (conflict.minimal, len(conflict.constraints)) == (True, 11)


def test_a_repair_that_is_cut_short_is_still_feasible():
    ends = np.random.default_rng(0).integers(300, size=(3_000, 2))
    model = sc.Model(300, 3, [sc.Links(ends[:1_000], ends[1_000:])])
    for repair in model.repairs(time_limit=1):
        assert repair.model.solve().status is sc.Status.FEASIBLE


def test_copies_of_a_constraint_are_dropped_as_one():
    links = [sc.MustLink(0, 1), sc.CannotLink(0, 1)] * 3 + [sc.MustLink(2, 3), sc.CannotLink(2, 3)]
    assert len(sc.Model(4, 2, links).repairs()[0].dropped) == 2


@pytest.mark.parametrize(("apart", "size"), [(6, 4), (30, 5)])
def test_too_few_people_for_the_clusters_that_links_demand(apart, size):
    rules = [sc.CannotLink(*range(apart)), sc.ClusterSize(size)]
    conflict = sc.Model(apart * size - 1, None, rules).solve(time_limit=10).conflict
    assert (conflict.constraints, conflict.minimal) == (rules, True)
    assert f"but {apart} clusters need at least {apart * size}" in str(conflict)


def test_a_radius_is_loosened():
    repair = sc.Model([0, 1, 2, 9, 15], 2, [sc.MaxRadius(1)]).repairs()[-1]
    assert (repair.added, repair.minimal) == ((sc.MaxRadius(6),), True)
