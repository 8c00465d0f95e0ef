"""Models from the whole grammar against enumeration: with the whole plan, and each method alone."""

import pickle
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pysat.solvers import Minisat22

import satclust as sc
from satclust.expressions import cells
from satclust.expressions.network import Network
from satclust.expressions.node import Shape
from satclust.graph.groups import Groups
from satclust.graph.partition import Partition
from satclust.measures import tracking
from satclust.native import ints, pairs, referring
from tests.conftest import CP_SAT, without
from tests.grammar import Grammar, Job

SEEDS = st.integers(0, 10**9)


@given(SEEDS)
def test_the_whole_plan_proves_every_small_model(seed):
    job = Job.drawn(seed)
    result = job.model.solve(job.objective)
    job.check(result, proved=True)
    if result.conflict:
        assert result.conflict.minimal
        assert job.model.replace(constraints=result.conflict.constraints).solve().conflict


@given(SEEDS)
def test_cp_sat_alone(seed):
    job = Job.drawn(seed, linear=True)
    rounded = "mean" in repr(job.objective)
    job.check(job.model.solve(job.objective, backend="cp-sat"), proved=not rounded)


@settings(max_examples=settings().max_examples // 2)
@given(seed=SEEDS)
def test_a_sat_solver_alone(monkeypatch, seed):
    without(monkeypatch, "AllLabellings", "Annealing")
    job = Job.drawn(seed, linear=True, depth=1)
    if "mean" not in repr(job.objective):
        job.check(job.model.solve(job.objective, backend="minisat22", time_limit=None), proved=True)


def test_annealing_alone_is_never_wrong_and_nearly_always_optimal(monkeypatch):
    without(monkeypatch, "AllLabellings", "AllSolutions", *CP_SAT, "Exchange")
    monkeypatch.setattr("satclust.thresholds.ANNEALING_WORK", (3e4, 1e8))
    missed = 0
    for job in map(Job.drawn, range(40)):
        job.check(result := job.model.solve(job.objective, time_limit=5), proved=False)
        missed += bool(job.ranks) and job.ranks[tuple(result.labels)] != min(job.ranks.values())
    assert missed <= 2


@given(SEEDS)
def test_the_exported_formula_has_exactly_the_valid_labellings(seed):
    grammar = Grammar(seed, linear=True, n=4)
    term = grammar.condition(grammar.rng.choice(["clusters", "points", "single"]), 1)
    cnf = grammar.model([term.written]).to_cnf()
    with Minisat22(bootstrap_with=cnf.clauses) as solver:
        for labels in grammar.labellings():
            allowed = solver.solve([cnf.literal(row, c) for row, c in enumerate(labels)])
            assert allowed == (not grammar.failures(term, labels)) or "mean" in repr(term.written)
            assert allowed or grammar.failures(term, labels)


class Followed(NamedTuple):
    measures: tracking.Tracked
    network: cells.Cells
    partition: Partition


@referring
def tried(state, v, u, b, accept):
    """The change in the guide under a move or a swap, which is then kept or taken back."""
    measures, network, partition = state.measures, state.network, state.partition
    a = partition.colours[v]
    tracking.change_costs(measures, network, partition, v, u, b)
    tracking.change_counts(measures, network, partition, v, u, b)
    cells.propagate(network)
    rise = network.figures[cells.RISE]
    if not accept:
        cells.undo(network)
        return rise
    cells.keep(network)
    for turn in range(2 if u >= 0 else 1):
        tracking.move(measures, partition, u if turn else v, a if turn else b)
    return rise


def follow(node, data, k, seed, joins=()):
    """A random walk, along which each compiled change must equal that of the definition."""
    rng, groups = np.random.default_rng(seed), Groups(data.n, pairs(joins))
    network = Network(groups, k, Shape(data.n, 1, k, data.n))
    value = network.term(node)
    partition, before = Partition.unplaced(groups.sizes, k), None
    compiled = network.finish(value, value, 0.03)
    state = Followed(tracking.Measures(network).fresh(compiled, partition)[0], compiled, partition)
    for step in range(groups.n + 40):
        colours = partition.colours.copy()
        v, u = (step, -1) if step < groups.n else rng.integers([0, -1], groups.n)
        b = colours[u] if u >= 0 else rng.integers(k + (step >= groups.n))
        colours[[u, v] if u >= 0 else [v]] = [colours[v], b] if u >= 0 else [b]
        if b == partition.colours[v] or (colours == k).all():
            continue
        accept = step < groups.n or rng.random() < 0.6
        rise = tried(state, int(v), int(u), int(b), accept)
        after = node.value(groups.labels(ints(np.where(colours == k, -1, colours))))
        assert before is None or rise == pytest.approx(after - before, abs=1e-4)
        before = after if accept else before


@given(SEEDS, st.sampled_from([(), [(0, 1)], [(0, 1), (1, 2)]]))
def test_every_compiled_change_equals_recomputing(seed, joins):
    grammar = Grammar(seed, n=7)
    written, data = grammar.measure("single", 2).written, sc.Data(grammar.x).with_outliers(6)
    follow(sc.Minimize(written).as_node(data), data, grammar.k, seed, joins)


@pytest.mark.parametrize("objective", [sc.MinimizeMedoidDistance(), sc.MaximizeDiversity()])
def test_the_compiled_changes_of_the_private_measures(objective):
    data = sc.Data(np.random.default_rng(0).random((9, 2)))
    for seed in range(5):
        follow(objective.as_node(data), data, 3, seed)


@given(seed=SEEDS)
def test_expressions_are_saved_pickled_and_compared(tmp_path, seed):
    job = Job.drawn(seed)
    if job.ranks:
        labels = min(job.ranks, key=job.ranks.get)
        sc.IncrementalClustering(job.model, labels, job.objective).save(tmp_path / "state")
        loaded = sc.IncrementalClustering.load(tmp_path / "state")
        own = job.model.constraints, job.objective
        assert (
            (loaded.model.constraints, loaded.objective) == own == pickle.loads(pickle.dumps(own))
        )
        assert repr((loaded.model.constraints, loaded.objective)) == repr(own)
        assert job.objective.sign * loaded.value == pytest.approx(job.ranks[labels][1])
