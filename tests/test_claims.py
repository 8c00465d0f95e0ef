"""Statuses and bounds are true whatever the spread of the numbers, and no rule is made up."""

import _thread
import threading
import time

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array

import satclust as sc
from satclust import clock, parallel
from tests.cli.conftest import partition


def assignment(heavy, unit=1):
    """Forty points in four clusters of ten, with a tenth of the choices as good as barred."""
    rng = np.random.default_rng(0)
    costs, barred = unit * rng.integers(1, 10, (40, 4)), rng.random((40, 4)) < 0.1
    barred[:, 0] = False
    apart = [(a, b) for a, b in rng.integers(0, 40, (40, 2)) if a != b]
    model = sc.Model(40, 4, [sc.Links(cannot=apart), sc.ClusterSize(10, 10)])
    return model, np.where(barred, heavy, costs)


@pytest.mark.parametrize("unit", [1, 0.37, 1e-15])
@pytest.mark.parametrize("heavy", [1e3, 1e9, 1e12, 1e15, 1e250])
def test_a_huge_cost_beside_small_ones(heavy, unit):
    model, costs = assignment(heavy, unit)
    result = model.solve(sc.MinimizeCost(costs))
    assert result.status is sc.Status.OPTIMAL
    assert result.value == pytest.approx(124 * unit, rel=1e-12, abs=0)


@pytest.mark.parametrize("base", [1e9, 1e14, -1e14])
def test_small_differences_on_top_of_huge_costs(base):
    model, costs = assignment(1e3)
    result = model.solve(sc.MinimizeCost(base + costs))
    assert (result.status, result.value) == (sc.Status.OPTIMAL, 40 * base + 124)


def moves_with(heavy, rng):
    weights = 0.7 * rng.integers(1, 10, 40)
    weights[0] = heavy
    return sc.MinimizeMoves(rng.integers(4, size=40), weights=weights)


def scores_with(heavy, rng):
    ends = list(nx.gnm_random_graph(40, 70, seed=1).edges)
    scores = 0.1 * rng.integers(-9, 10, len(ends))
    scores[:2] = heavy, -heavy
    return sc.MinimizeDisagreement(ends, scores)


def cut_with(heavy, _):
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(4, 10))
    graph.edges[4, 5]["weight"] = heavy
    return sc.MinimizeCut(graph)


def medoids_with(heavy, rng):
    return sc.MinimizeMedoidDistance(weights=[heavy, *rng.random(39)])


@pytest.mark.parametrize("heavy", [1e9, 1e15])
@pytest.mark.parametrize("make", [moves_with, scores_with, cut_with, medoids_with])
def test_one_heavy_weight_changes_no_optimum(make, heavy):
    x = np.random.default_rng(1).random((40, 2))
    model = {
        moves_with: assignment(1)[0],
        scores_with: sc.Model(40, None),
        cut_with: sc.Model(40, 4, [sc.Connected(cut_with(1, None).graph), sc.ClusterSize(10, 10)]),
        medoids_with: sc.Model(x, 4),
    }[make]
    expected, found = (model.solve(make(w, np.random.default_rng(0))) for w in (1e3, heavy))
    assert expected.status is sc.Status.OPTIMAL
    assert found.value == pytest.approx(expected.value, rel=1e-9)
    assert found.bound <= expected.value * (1 + 1e-9)


@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_diversity_beyond_single_precision(scale):
    x = np.random.default_rng(0).random((14, 2))
    expected, found = (sc.Model(x * s, 2).solve(sc.MaximizeDiversity()) for s in (1, scale))
    assert found.value == pytest.approx(scale * expected.value, rel=1e-9, abs=0)


def test_a_huge_weight_does_not_loosen_a_limit_on_the_others():
    light = sc.ClusterSize(at_least=0.5, weights=[1e12, 0.4, 0.3, -0.3])
    assert len(sc.Model(4, 2, [light]).violations([0, 1, 1, 1])) == 1
    assert sc.Model(4, 3, [light]).solve().status is sc.Status.INFEASIBLE


def test_zero_weights_on_a_map():
    model = sc.Model(4, 3, [sc.Connected([(0, 1), (0, 2), (0, 3)]), sc.Quota([1], at_most=1)])
    assert model.solve().status is sc.Status.FEASIBLE
    assert sorted(map(partition, model.solutions())) == ["01|2|3", "02|1|3", "03|1|2"]
    assert not model.entails(sc.MustLink(0, 1)).holds


def test_even_sizes_rank_just_above_diversity():
    line = sc.Model([0, 1, 2, 3, 4, 50], 2)
    narrow, diverse = sc.MinimizeDiameter(), sc.MaximizeDiversity()
    result = line.solve(sc.Lexicographic(narrow, diverse))
    assert (result.status, result.value) == (sc.Status.OPTIMAL, 4)
    assert line.solve(sc.Lexicographic(diverse, narrow)).sizes == {0: 3, 1: 3}
    front = line.pareto_front(narrow, diverse)
    assert (front[0].values[0], front[-1].sizes) == (4, {0: 3, 1: 3})
    result = line.with_constraints(sc.MustLink(0, 1, 2, 3)).solve(diverse)
    assert (result.status, result.sizes) == (sc.Status.OPTIMAL, {0: 4, 1: 2})


def test_sizes_are_as_even_as_they_can_be_on_larger_data():
    x = np.random.default_rng(0).random((300, 2))
    result = sc.Model(x, 5, [sc.MustLink(*range(100))]).solve(sc.MaximizeDiversity(), time_limit=2)
    assert sorted(result.sizes.values()) == [50, 50, 50, 50, 100]


def alternating(depth):
    rule = sc.MustLink(0, 1)
    for level in range(depth):
        other = sc.CannotLink(level % 5, 5)
        rule = rule & other if level % 2 else rule | other
    return rule


def test_deep_logic_is_solved_up_to_its_limit(tmp_path):
    model = sc.Model(6, 3, [~alternating(99)])
    live = sc.IncrementalClustering(model, model.solve())
    live.save(tmp_path / "state")
    assert sc.IncrementalClustering.load(tmp_path / "state").model.constraints == model.constraints
    assert model.with_constraints(alternating(99)).solve().status is sc.Status.INFEASIBLE
    with pytest.raises(sc.TooLargeError, match="100 levels"):
        alternating(400)


def test_an_island_that_is_too_small_can_be_left_out():
    rules = [sc.Connected([(0, 1), (1, 2), (2, 3), (3, 4), (4, 5)]), sc.ClusterSize(at_least=3)]
    repairs = {each.kind: each for each in sc.Model(7, 2, rules).repairs()}
    assert str(repairs["outliers"]) == "Leave 1 point out of every cluster [outliers=1]."
    assert repairs["outliers"].model.solve().labels.tolist() == [0, 0, 0, 1, 1, 1, -1]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_nothing_runs_on_after_the_time_limit(n_jobs):
    rng, before = np.random.default_rng(0), set(threading.enumerate())
    apart = rng.integers(1_000, size=(9_000, 2))
    model = sc.Model(1_000, 10, [sc.Links(cannot=apart[apart[:, 0] != apart[:, 1]])])
    result = model.solve(sc.MinimizeCost(rng.random((1_000, 10))), time_limit=1.5, n_jobs=n_jobs)
    assert result.stats.timed_out
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize("heavy", [1e6, 1e12, 1e18])
@pytest.mark.parametrize("form", [np.array, csr_array])
def test_inertia_beside_a_heavy_point(form, heavy):
    x = form(np.array([(4.0, 3), (3, 1), (4, 0), (1, 0), (2, 2)]))
    result = sc.Model(x, 2).solve(sc.MinimizeInertia(weights=[1, heavy, 0, heavy, 0.5]))
    assert result.value == pytest.approx(6, rel=1e-5)


def test_no_job_runs_on_after_ctrl_c():
    at_work = set()

    def job():
        at_work.add(threading.get_ident())
        try:
            while True:
                clock.check()
                time.sleep(0.2)
        finally:
            at_work.remove(threading.get_ident())

    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        parallel.run_all([job, job], 2)
    assert not at_work
