"""Quotas, distinct values, and the encoder's counting."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import satclust as sc
from benchmarks.teams import Roster
from tests import oracle
from tests.strategies import HARD, constraint

X = [(0, 0), (1, 0), (3, 1), (4, 3)]


def test_nobody_alone_of_their_kind():
    model = sc.Model(
        [0, 1, 2, 10, 11, 12], 2, [sc.ClusterSize(3, 3), sc.Quota([0, 5], 2, or_none=True)]
    )
    labels = model.solve(sc.MinimizeInertia()).labels
    assert labels[0] == labels[5]


@pytest.mark.parametrize("geometry", [False, True])
def test_teams(geometry):
    roster = Roster.drawn(600, 200, 3, leaders=120)
    model = sc.Model(roster.grade if geometry else 600, 120, roster.quotas() + roster.links())
    labels = model.solve().labels
    for team in oracle.clusters(labels.tolist()):
        assert (len(team), roster.leaders[team].sum()) == (5, 1)
        assert roster.women[team].sum() != 1 and len(set(roster.faculty[team])) >= 3
    assert all(labels[a] in labels[friends] for a, friends in roster.wishes)


def test_soft_wishes_beat_chance_by_far():
    roster = Roster.drawn(60, 120, 1, leaders=14)
    result = sc.Model(60, 12, [*roster.quotas(), *map(sc.Soft, roster.links())]).solve(time_limit=2)
    assert 120 - result.penalty >= 45


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        (
            [sc.Quota(np.arange(300) < 59, at_least=1)],
            "There are 59 of those points, but 60 clusters",
        ),
        ([sc.Quota([7], at_least=2, or_none=True)], "There is 1 of those points"),
        (
            [sc.Distinct(np.minimum(np.arange(300), 58), 2)],
            "enough different values for at most 58",
        ),
        ([sc.Distinct(np.arange(300), at_most=4)], "300 values need at least 75 clusters"),
        ([sc.OnePer(["x"] * 61 + [None] * 239)], "61 points have the value 'x', so 61 clusters"),
    ],
)
def test_shortages_are_argued_by_counting(rules, words):
    roster = Roster.drawn(300, 20, 3, leaders=70)
    result = sc.Model(300, 60, [sc.ClusterSize(5, 5), *rules, *roster.links()]).solve()
    assert (result.conflict.constraints, result.conflict.minimal) == (rules, True)
    assert words in str(result)


def test_repairs_loosen_counts_and_allow_more_outliers():
    quota = sc.Quota(range(7), at_most=1)
    assert "to Quota([0, 1, 2, 3, 4, 5, 6], at_most=3)]." in str(
        sc.Model(9, 3, [quota]).repairs()[-1]
    )
    assert any("[outliers=4]" in str(x) for x in sc.Model(9, 3, [quota], outliers=1).repairs())


def test_a_value_may_have_very_many_points():
    source = np.arange(30_000) % 3
    assert sc.Model(30_000, 9_999, [sc.OnePer(source)]).solve().status is sc.Status.INFEASIBLE
    labels = sc.Model(30_000, 10_000, [sc.OnePer(source)]).solve().labels
    assert len(set(zip(labels.tolist(), source.tolist(), strict=True))) == 30_000


def test_few_sites_in_a_cluster_are_chosen_well():
    rng = np.random.default_rng(0)
    x, site = rng.random((1_500, 1)), rng.integers(12, size=1_500)
    result = sc.Model(x, 6, [sc.Distinct(site, at_most=4)]).solve(sc.MinimizeInertia(2))
    halves = site // 4 * 2 + (x[:, 0] > 0.5)
    assert result.value < 1.02 * sc.MinimizeInertia().evaluate(sc.Data(x), halves)


def test_columns_name_themselves_and_missing_values_are_free():
    frame = pd.DataFrame({"club": ["x", None, np.nan, "x"], "chair": [True, False, False, True]})
    model = sc.Model(4, 2, [sc.OnePer(frame.club), sc.Quota(frame.chair, 1)])
    assert model.violations([0, 0, 0, 1]) == []
    assert [each.describe(model.data) for each in model.constraints] == [
        "points with the same value of 'club' must be apart",
        "each cluster must hold at least 1 of the 2 points marked 'chair'",
    ]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: sc.Quota([0, 1]), "needs at_least"),
        (lambda: sc.Quota([0, 1, 1, 0], 1), "astype"),
        (lambda: sc.Quota([True, None, False, True], 1), "None in row 1"),
        (lambda: sc.Quota([True, False], 1), "2 entries in the mask for 4 points"),
        (lambda: sc.Quota([9], 1), "unknown point 9"),
        (lambda: sc.Distinct("club", 2), r"frame\['club'\]"),
        (lambda: sc.OnePer([[1], [2], [3], [4]]), "must be text, numbers"),
        (lambda: sc.Distinct([1, 2, 3], 2), "3 values for 4 points"),
    ],
)
def test_bad_input(make, words):
    with pytest.raises(sc.InputError, match=words):
        sc.Model(4, 2, [make()])


@dataclass(frozen=True)
class Weighed(sc.Constraint):
    """The weights of the constraints that hold add up to from `low` to `high`."""

    terms: tuple
    weights: tuple
    low: float
    high: float

    def violations(self, data, labels):
        kept = [not oracle.breaks(each, X, labels.tolist()) for each in self.terms]
        total = np.dot(kept, self.weights)
        return [sc.Violation(self)] * (not self.low - 1e-9 <= total <= self.high + 1e-9)

    def encode(self, enc):
        literals = [enc.literal(each) for each in self.terms]
        enc.at_least(literals, self.low, self.weights)
        enc.at_most(literals, self.high, self.weights)


@given(
    st.lists(
        st.tuples(constraint(4, 2, HARD), st.sampled_from([1, 1, 2, -1, 0.1, 0.2])), max_size=3
    ),
    st.sampled_from([(1, 1), (0, 0.3), (2, np.inf), (-np.inf, 0), (0.3, 2)]),
)
def test_sums_of_the_literals_for_any_constraints(terms, limits):
    parts, weights = (tuple(term[at] for term in terms) for at in (0, 1))
    sc.testing.check_constraint(Weighed(parts, weights, *limits), X, 2)


class FewOfTheFirst(sc.Constraint):
    symmetric = True

    def violations(self, data, labels):
        return [sc.Violation(self)] * int(np.bincount(labels[: data.n // 2]).max() > data.n // 5)

    def encode(self, enc):
        for cluster in range(enc.n_clusters):
            enc.at_most(
                [enc.member(row, cluster) for row in range(enc.data.n // 2)], enc.data.n // 5
            )


def test_a_users_quota_is_as_good_as_the_built_in_one():
    sc.testing.check_constraint(FewOfTheFirst(), 6, 3)
    x = np.sort(np.random.default_rng(0).random(3_000))
    own, built_in = (
        sc.Model(x, 4, [rule]).solve(sc.MinimizeInertia(2))
        for rule in (FewOfTheFirst(), sc.Quota(range(1_500), at_most=600))
    )
    assert own.value < 1.02 * built_in.value
    assert own.stats.sat_calls < 5
