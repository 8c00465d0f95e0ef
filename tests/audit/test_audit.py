"""Verification and cross-checks."""

from dataclasses import replace

import numpy as np
import pytest
from pysat.formula import CNF
from pysat.solvers import Glucose3
from sklearn.datasets import load_iris

import satclust as sc

IRIS = load_iris().data


def test_the_certificate_is_small():
    certificate = sc.Model(IRIS, 3).solve(sc.MinimizeDiameter()).certificate
    assert len(certificate.points) < 15


@pytest.mark.parametrize("objective", [sc.MinimizeDiameter(), sc.MaximizeSeparation()])
def test_tampering_fails_verification(objective):
    model = sc.Model(IRIS, 3, [sc.CannotLink(0, 1), sc.MustLink(60, 120)])
    result, worse = (
        model.solve(objective),
        model.with_constraints(sc.CannotLink(0, 17, 27)).solve(objective),
    )
    labels, certificate = result.labels.copy(), result.certificate
    labels[60] = labels[0]
    forgeries = [
        replace(result, labels=labels),
        replace(result, value=result.value * 1.01, bound=result.bound * 1.01),
        replace(result, certificate=None),
        replace(result, certificate=replace(certificate, points=certificate.points[:1])),
        replace(result, certificate=replace(certificate, constraints=())),
        replace(worse, certificate=certificate),
        replace(worse, certificate=sc.Certificate()),
        worse,
    ]
    assert sc.verify(model, result).ok
    assert [sc.verify(model, forgery).ok for forgery in forgeries] == [False] * len(forgeries)


def test_a_tampered_tree_or_conflict_fails_verification():
    model = sc.Model(IRIS, 3)
    result = model.solve(sc.MaximizeSeparation())
    star = np.column_stack([np.zeros(149, int), np.arange(1, 150)])
    for tree in star, result.certificate.tree[1:]:
        assert not sc.verify(
            model, replace(result, certificate=replace(result.certificate, tree=tree))
        ).ok
    assert not sc.verify(model, model.with_constraints(sc.MaxDiameter(1)).solve()).ok


def test_what_cannot_be_checked_in_time_is_unchecked():
    model = sc.Model(IRIS, 3)
    report = sc.verify(model, model.solve(sc.MinimizeDiameter()), time_limit=0)
    assert report.unchecked
    assert not report.ok


class Honest(sc.Backend):
    def solve(self, cnf):
        with Glucose3(bootstrap_with=cnf.clauses) as solver:
            return solver.get_model() if solver.solve() else None


class Pessimist(Honest):
    def solve(self, cnf):
        return None if len(cnf) > 10 else super().solve(cnf)


class Optimist(Honest):
    def solve(self, cnf):
        return super().solve(cnf) or []


def test_cross_check_runs_every_default_backend():
    report = sc.Model(IRIS[50:], 2, [sc.CannotLink(0, 1)]).cross_check(sc.MinimizeDiameter())
    names = [entry.backend for entry in report.entries]
    assert report.agree
    assert names[:5] == ["2sat", "minisat22", "glucose4", "cadical153", "cp-sat"]
    assert names[5:] == ["plain encoding (cadical153)"]
    assert all(name in str(report) for name in names)


def test_a_users_backend_plugs_in():
    sc.testing.check_backend(Honest())
    model = sc.Model(IRIS[::3], 3, [sc.Soft(sc.CannotLink(0, 1, 2, 3))])
    assert model.cross_check(sc.MinimizeDiameter(), [Honest()]).agree


@pytest.mark.parametrize("wrong", [Pessimist(), Optimist()])
def test_a_wrong_backend_is_caught_with_a_formula_that_shows_it(wrong, tmp_path):
    with pytest.raises(AssertionError, match=wrong.name):
        sc.testing.check_backend(wrong)
    model = sc.Model(IRIS, 3)
    report = model.cross_check(
        sc.MinimizeDiameter(), ["minisat22", wrong], dimacs=tmp_path / "x.cnf"
    )
    formula = sc.CNF(CNF(from_file=report.dimacs).clauses)
    assert not report.agree
    assert (wrong.solve(formula) is None) != (Honest().solve(formula) is None)


def test_false_optima_of_every_kind_fail_verification():
    model = sc.Model([0, 1, 10, 11, 20], None, [sc.CannotLink(0, 1, 2)])
    one_too_many = {"labels": np.array([0, 1, 2, 3, 0]), "value": 4, "bound": 4}
    assert not sc.verify(model, replace(model.solve(sc.MinimizeClusters()), **one_too_many)).ok
    model = sc.Model([0, 1, 10, 11, 20], 2)
    inertia, point = model.solve(sc.MinimizeInertia()), model.pareto_front()[0]
    proved = {"status": sc.Status.OPTIMAL, "certificate": sc.Certificate()}
    forgeries = [
        replace(inertia, labels=np.array([0, 1, 1, 1, 1]), value=181, bound=181, **proved),
        replace(inertia, penalty_bound=5),
        replace(point, separation=1000),
        replace(point, diameter=0),
    ]
    assert sc.verify(model, point).ok
    assert not any(sc.verify(model, forgery).ok for forgery in forgeries)


def test_a_near_tie_verifies():
    model = sc.Model([0, 0.5, 1.5, 2.5000000015], 2)
    assert sc.verify(model, model.solve(sc.MaximizeSeparation())).ok


@pytest.mark.parametrize(
    "objective", [sc.MinimizeRatio(), sc.MinimizeDiameterSum(), sc.MinimizeDiameterDifference()]
)
def test_a_false_trade_off_fails_whatever_the_search_says(objective, monkeypatch):
    monkeypatch.setattr("satclust.solving.minimise", lambda _, best: best.prove(best.value))
    model = sc.Model([0, 6, 7, 8, 12, 13, 14, 15], 2, [sc.CannotLink(0, 7)])
    wrong = model.with_constraints(sc.CannotLink(5, 6)).solve(objective)
    assert wrong.status is sc.Status.OPTIMAL
    assert sc.verify(model, wrong).checks[-1].outcome == "failed"


def test_a_difference_on_many_points_says_that_it_has_no_check():
    model = sc.Model(np.random.default_rng(0).normal(size=(40, 3)), 2)
    report = sc.verify(model, model.solve(sc.MinimizeDiameterDifference()))
    assert "has no check" in str(report)
    assert report.unchecked
