"""Exported proofs, judged by dratify, a checker that shares no code with this project."""

import dratify
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris

import satclust as sc
from tests.strategies import cases

THRESHOLDS = [
    sc.MinimizeDiameter(),
    sc.MaximizeSeparation(),
    sc.MinimizeClusters(),
    sc.MinimizeRadius(),
    sc.MinimizeRatio(),
]


def accepted(formula, proof):
    return dratify.check_proof(dratify.parse_dimacs(formula), proof).ok


def assert_checked(model, result, folder):
    proofs = sc.export_proof(model, result, folder)
    assert all(accepted(each.formula.read_text(), each.proof.read_text()) for each in proofs)
    assert len(list(folder.glob("*.cnf"))) == len(proofs)
    return proofs


@settings(max_examples=settings().max_examples // 3)
@given(
    case=cases() | cases(softened=True) | cases(outliers=True),
    objective=st.sampled_from(THRESHOLDS),
)
def test_every_proof_is_accepted(tmp_path_factory, case, objective):
    result = case.model().solve(objective)
    proofs = assert_checked(case.model(), result, tmp_path_factory.mktemp("proof"))
    unbeatable = {"diameter": 0, "radius": 0, "ratio": 0, "separation": np.inf, "clusters": 1}
    at_the_floor = result.labels is not None and result.value == unbeatable[objective.quantity]
    assert proofs or (at_the_floor and not result.penalty)


@pytest.mark.parametrize("objective", THRESHOLDS[:2], ids=repr)
def test_iris(tmp_path, objective):
    model = sc.Model(load_iris().data, 3)
    assert len(assert_checked(model, model.solve(objective), tmp_path)) == 1
    assert "Optimal" in (tmp_path / "proof.txt").read_text()


def test_too_few_leaders(tmp_path):
    model = sc.Model(100, 20, [sc.Quota(np.arange(100) >= 81, at_least=1)])
    assert assert_checked(model, model.solve(), tmp_path)


def test_a_damaged_proof_fails(tmp_path):
    import networkx as nx

    model = sc.Model(23, 4, [sc.Links(cannot=list(nx.mycielski_graph(5).edges))])
    (found,) = assert_checked(model, model.solve(), tmp_path)
    formula, steps = found.formula.read_text(), found.proof.read_text().splitlines()
    assert not accepted(formula, "\n".join([*steps[: len(steps) // 10], "0"]))
    clauses = formula.splitlines()
    assert not accepted("\n".join(clauses[:1] + clauses[20:]), "\n".join(steps))


def test_what_has_no_proof_is_refused(tmp_path):
    model = sc.Model([0, 1, 5, 9], 2)
    with pytest.raises(sc.InputError, match="only an INFEASIBLE or OPTIMAL"):
        sc.export_proof(model, model.solve(), tmp_path)
    with pytest.raises(sc.InputError, match="not proved by SAT"):
        sc.export_proof(model, model.solve(lambda labels: labels[0]), tmp_path)
    with pytest.raises(sc.InputError, match="not one of this model"):
        sc.export_proof(model.replace(data=[0, 1, 2, 3]), model.solve(THRESHOLDS[0]), tmp_path)
    assert not list(tmp_path.iterdir())
