"""Built-in constraints and users' own, through the one protocol."""

from dataclasses import dataclass

import numpy as np
import pytest

import satclust as sc
from examples.new_constraint import Implies, NoLoners

BUILT_IN = [
    sc.MustLink(0, 1, 2),
    sc.CannotLink(0, 1, 2),
    sc.Links([(0, 1)], [(1, 2)]),
    sc.InCluster(1, 1),
    sc.NotInCluster(1, 0),
    sc.MaxDiameter(3),
    sc.MaxDiameter(1, cluster=1),
    sc.MinSeparation(2),
    sc.MaxRadius(1.5),
    sc.TwoDiameter(1, 4),
    sc.ClusterSize(2, 3),
    sc.ClusterSize(1.5, 4, weights=[0.5, 1, 2, np.pi, 0], cluster=0),
    sc.ClusterSize(-1, 0.5, weights=[-2, 0.1, 0.2, 1, -0.3]),
    sc.Quota([0, 2, 4], 2, or_none=True),
    sc.Distinct(["a", "b", None, "a", "c"], 2, 2),
    sc.OnePer(["a", "b", "a", "a", None]),
    Implies(0, 1, 2, 3),
    NoLoners(2),
]


@pytest.mark.parametrize("constraint", BUILT_IN + [sc.Soft(each, 2) for each in BUILT_IN], ids=repr)
def test_every_constraint_conforms(constraint):
    counts = 2 if "TwoDiameter" in repr(constraint) else (2, 3)
    sc.testing.check_constraint(constraint, [0, 1, 3, 4, 6], counts)
    if constraint.is_hard:
        sc.testing.check_constraint(constraint, [0, 1, 3, 4, 6], 2, outliers=2)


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


@dataclass(frozen=True)
class Wrapper(sc.Constraint):
    """Requires another constraint or, given a weight, prefers it."""

    inner: sc.Constraint
    weight: float = 0
    symmetric = True

    def violations(self, data, labels):
        return [] if self.weight else self.inner.violations(data, labels)

    def encode(self, enc):
        enc.prefer(self.inner, self.weight) if self.weight else enc.require(self.inner)


def test_a_preference_inside_a_constraint_has_its_price():
    wish = Wrapper(sc.CannotLink(0, 1), 3)
    model = sc.Model([0, 1, 10], 2, [wish, sc.MustLink(0, 1)])
    result = model.solve(sc.MinimizeDiameter())
    assert (result.penalty, result.penalty_bound, result.broken) == (3, 3, [sc.Soft(wish.inner, 3)])
    assert [found.weight for found in model.violations(result.labels)] == [3]
    assert sc.verify(model, result).ok
    assert model.replace(constraints=[wish, sc.Soft(sc.MustLink(0, 1), 2)]).solve().penalty == 2
    sc.testing.check_constraint(wish, 3)


def test_a_lazy_constraint_inside_another():
    model = sc.Model([0, 1, 2, 5, 6], 2, [Wrapper(NoLoners(1.5))])
    assert model.cross_check(sc.MinimizeDiameter()).agree
    with pytest.raises(sc.InputError, match="no complete encoding"):
        model.to_cnf()


@pytest.mark.parametrize("heavy", [1e10, 1e19, 1e10 + 0.5])
@pytest.mark.parametrize("light", [1, 1e-3])
def test_light_weights_count_beside_a_heavy_one(heavy, light):
    wishes = [sc.CannotLink(0, 1), sc.CannotLink(0, 2), sc.MustLink(2, 3)]
    opinions = list(map(sc.Soft, wishes, [heavy, light, light]))
    model = sc.Model([0, 1, 2, 10, 11, 12], 2, [sc.MustLink(0, 1), *opinions])
    result = model.solve(sc.MinimizeDiameter())
    assert (result.broken, result.penalty, result.penalty_bound) == (opinions[:1], heavy, heavy)


class NotAsTheyAre(NoLoners):
    """Symmetric, though each cut names the clusters of the labels that it rules out."""

    def refine(self, enc, labels):
        enc.add_clause(-enc.member(row, label) for row, label in enumerate(labels))


@pytest.mark.parametrize("seed", range(5))
def test_cuts_that_name_clusters_rule_their_labels_out(seed):
    model = sc.Model([0, 1, 2, 3, 4, 5], 3, [NotAsTheyAre(1), sc.CannotLink(5, 3, 0)])
    model = model.with_constraints(sc.Soft(sc.MustLink(0, 2)))
    assert model.solve(random_state=seed).labels.tolist() == [0, 0, 1, 1, 2, 2]
