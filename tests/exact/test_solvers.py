"""The 2SAT solver, the PySAT backends, counting and MaxSAT."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pysat.examples.rc2 import RC2
from pysat.formula import CNF as PySATFormula
from pysat.formula import WCNF
from pysat.solvers import Minisat22

import satclust as sc
from satclust.exact.counting import at_most

LITERALS = st.integers(-12, 12).filter(bool)


@given(st.lists(st.lists(LITERALS, min_size=1, max_size=2), max_size=30))
def test_2sat_agrees_with_pysat(clauses):
    assignment = sc.solve_2sat(clauses)
    with Minisat22(bootstrap_with=clauses) as solver:
        assert solver.solve() == (assignment is not None)
    if assignment is not None:
        assert all(set(clause) & set(assignment.tolist()) for clause in clauses)


@pytest.mark.parametrize("seed", range(20))
def test_2sat_agrees_with_pysat_at_the_threshold(seed):
    rng = np.random.default_rng(seed)
    clauses = rng.integers(1, 2_001, (2_200, 2)) * rng.choice([-1, 1], (2_200, 2))
    assignment = sc.solve_2sat(clauses)
    with Minisat22(bootstrap_with=clauses.tolist()) as solver:
        assert solver.solve() == (assignment is not None)
    assert assignment is None or np.isin(clauses, assignment).any(axis=1).all()


def test_2sat_follows_a_chain_of_a_million_implications():
    n = 1_000_000
    chain = np.column_stack([-np.arange(1, n), np.arange(2, n + 1)])
    assert (sc.solve_2sat(np.vstack([chain, [1, 1]])) > 0).all()
    assert sc.solve_2sat(np.vstack([chain, [1, 1], [-n, -n]])) is None


@pytest.mark.parametrize(
    ("clause", "message"), [([1, 2, 3], "more than two"), ([1, 0], "literal 0")]
)
def test_2sat_refuses_other_clauses(clause, message):
    with pytest.raises(ValueError, match=message):
        sc.solve_2sat([clause])


@pytest.mark.parametrize(
    "name", ["2sat", "minisat22", "cadical103", "cadical195", "cadical300", "g4", "maplesat"]
)
def test_backends_conform(name):
    sc.testing.check_backend(name, formulas=40)
    result = sc.Model([0, 1, 10, 12], 2, [sc.MustLink(1, 2)]).solve(
        sc.MinimizeDiameter(), backend=name
    )
    assert (result.value, result.stats.backend) == (10, name)
    assert result.stats.sat_calls


@pytest.mark.parametrize(
    ("name", "reason"),
    [("kissat404", "assumptions"), ("lingeling", "budget"), ("gurobi", "unknown"), ("2sat", "two")],
)
def test_unfit_backends_are_refused_with_the_reason(name, reason):
    with pytest.raises(ValueError, match=reason):
        sc.Model([0, 1, 2], 3).solve(backend=name)


def test_auto_takes_2sat_only_when_it_applies():
    model = sc.Model([0, 1, 2, 10], 2, [sc.CannotLink(0, 1)])
    stats = model.solve(sc.MinimizeDiameter()).stats
    assert (stats.backend, stats.sat_calls > 0) == ("2sat", True)
    soft = sc.Model(40, 2, [sc.CannotLink(0, 1), sc.Soft(sc.MustLink(0, 1))])
    assert soft.solve().stats.backend != "2sat"


WEIGHTS = st.sampled_from([0, 1, 1, 2, 3, -1, -2, 31_415, 10**6 + 1, 10**20])


@given(st.lists(WEIGHTS, min_size=1, max_size=6), st.data())
def test_at_most_allows_exactly_the_light_sets(weights, data):
    bound = sum(w for w in weights if data.draw(st.booleans()))
    cnf = sc.CNF()
    literals = cnf.new_variables(len(weights))
    at_most(cnf, literals, np.array(weights, object), bound, [])
    with Minisat22(bootstrap_with=cnf.clauses) as solver:
        for chosen in itertools.product([False, True], repeat=len(weights)):
            light = sum(itertools.compress(weights, chosen)) <= bound
            assert solver.solve(np.where(chosen, literals, -literals).tolist()) == light


@pytest.mark.parametrize("seed", range(8))
def test_the_least_penalty_agrees_with_rc2_on_the_exported_formula(seed):
    rng = np.random.default_rng(seed)
    kinds = [sc.MustLink, sc.CannotLink]
    soft = [
        sc.Soft(kinds[rng.integers(2)](*rng.choice(14, 2, replace=False)), rng.integers(1, 9) / 4)
        for _ in range(45)
    ]
    model = sc.Model(14, 3, soft)
    text = model.to_cnf().to_dimacs()
    with RC2(WCNF(from_string=text)) as peer:
        peer.compute()
        least = peer.cost / int(text.split("\n")[0].split()[-1])
    result = model.solve()
    assert result.penalty == result.penalty_bound == least


def test_two_clusters_export_one_variable_per_point(tmp_path):
    sc.Model([0, 1, 5], 2, [sc.MaxDiameter(4)]).to_cnf().to_dimacs(tmp_path / "model.cnf")
    formula = PySATFormula(from_file=tmp_path / "model.cnf")
    assert sorted(map(sorted, formula.clauses)) == [[-3, -2, -1], [-3, -1], [1, 2, 3], [1, 3]]


@pytest.mark.parametrize("weights", [(1e-10, 4e-10), (1e19, 4e19), (0.1, 0.4), (1 / 3, 4 / 3)])
@pytest.mark.parametrize("write", [sc.CNF.to_dimacs, sc.CNF.to_wcnf])
def test_exported_weights_keep_their_ratio(weights, write):
    opinions = map(sc.Soft, [sc.MustLink(0, 1), sc.CannotLink(0, 1)], weights)
    text = write(sc.Model(3, 2, opinions).to_cnf())
    formula = WCNF(from_string=text)
    assert 4 * min(formula.wght) == max(formula.wght) < 2**62
    assert ("p wcnf" in text, "\nh " in text) == (
        write is sc.CNF.to_dimacs,
        write is sc.CNF.to_wcnf,
    )
    with RC2(formula) as solver:
        solver.compute()
        assert solver.cost == min(formula.wght)


def test_weights_too_far_apart_for_wcnf_are_refused():
    opinions = [sc.Soft(sc.MustLink(0, 1), 1e19), sc.Soft(sc.CannotLink(0, 1), 1)]
    with pytest.raises(sc.InputError, match="63 bits"):
        sc.Model(3, 2, opinions).to_cnf().to_wcnf()
