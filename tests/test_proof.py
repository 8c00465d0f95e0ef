"""Explanations, repairs, certificates, cross-checks and the conformance checks."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from pysat.formula import CNF
from pysat.solvers import Glucose3
from sklearn.datasets import load_iris

import satclust as sc
from examples.new_constraint import Implies, NoLoners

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
    assert "3 clusters can hold at most 99999" in str(conflict)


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
    assert names == ["2sat", "minisat22", "glucose4", "cadical153", "plain encoding (cadical153)"]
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


BUILT_IN = [
    sc.MustLink(0, 1, 2),
    sc.CannotLink(0, 1, 2),
    sc.Links([(0, 1)], [(1, 2)]),
    sc.InCluster(1, 1),
    sc.NotInCluster(1, 0),
    sc.MaxDiameter(3),
    sc.MaxDiameter(1, cluster=1),
    sc.MinSeparation(2),
    sc.TwoDiameter(1, 4),
    sc.ClusterSize(2, 3),
    sc.ClusterSize(1.5, 4, weights=[0.5, 1, 2, np.pi, 0], cluster=0),
    Implies(0, 1, 2, 3),
    NoLoners(2),
]


@pytest.mark.parametrize("constraint", BUILT_IN + [sc.Soft(each, 2) for each in BUILT_IN], ids=repr)
def test_every_constraint_conforms(constraint):
    counts = 2 if "TwoDiameter" in repr(constraint) else (2, 3)
    sc.testing.check_constraint(constraint, [0, 1, 3, 4, 6], counts)


@dataclass(frozen=True)
class FirstInZero(sc.Constraint):
    """Point 0 is in cluster 0, encoded as each of `rows` being there."""

    rows: tuple
    symmetric: bool = False

    def violations(self, data, labels):
        return [sc.Violation(self)] * int(labels[0] != 0)

    def encode(self, enc):
        for row in self.rows:
            enc.add_clause([enc.member(row, 0)])


class Silent(NoLoners):
    def refine(self, enc, labels):
        pass


@pytest.mark.parametrize(
    ("constraint", "fault"),
    [
        (FirstInZero(()), r"allow too much.*\[1, 0, 0\]"),
        (FirstInZero((0, 1)), r"forbid too much.*\[0, 1, 0\]"),
        (FirstInZero((0,), symmetric=True), "wrongly claims to be symmetric"),
        (Silent(1), "refine does not rule them out"),
    ],
)
def test_a_wrong_constraint_is_caught_with_a_counter_example(constraint, fault):
    with pytest.raises(AssertionError, match=fault):
        sc.testing.check_constraint(constraint, [0, 1, 2])


def test_labels_that_a_wrong_encoding_lets_through_are_never_returned():
    for constraints in [FirstInZero(()), sc.InCluster(0, 1)], [Silent(1)]:
        with pytest.raises(sc.SolverError, match="check_constraint"):
            sc.Model([0, 1, 2], 2, constraints).solve()


def test_a_lazy_constraint_has_no_formula():
    with pytest.raises(ValueError, match="no complete encoding"):
        sc.Model([0, 1, 2], 2, [NoLoners(1)]).to_cnf()


def test_false_optima_of_every_kind_fail_verification():
    model = sc.Model([0, 1, 10, 11, 20], None, [sc.CannotLink(0, 1, 2)])
    one_too_many = {"labels": np.array([0, 1, 2, 3, 0]), "value": 4, "bound": 4}
    assert not sc.verify(model, replace(model.solve(sc.MinimizeClusters()), **one_too_many)).ok
    model = sc.Model([0, 1, 10, 11, 20], 2)
    inertia, point = model.solve(sc.MinimizeInertia()), model.pareto_front()[0]
    proved = {"status": sc.Status.OPTIMAL, "certificate": sc.Certificate()}
    forgeries = [
        replace(inertia, bound=inertia.value, **proved),
        replace(inertia, penalty_bound=5),
        replace(point, separation=1000),
        replace(point, diameter=0),
    ]
    assert sc.verify(model, point).ok
    assert not any(sc.verify(model, forgery).ok for forgery in forgeries)


def test_a_near_tie_verifies():
    model = sc.Model([0, 0.5, 1.5, 2.5000000015], 2)
    assert sc.verify(model, model.solve(sc.MaximizeSeparation())).ok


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
