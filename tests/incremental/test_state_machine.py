"""Any sequence of changes to any model, against enumeration of all labellings."""

import itertools
import math
import tempfile
from pathlib import Path

from hypothesis import assume, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import satclust as sc
from satclust.modelling.constraint import within
from tests import oracle
from tests.incremental.test_live import moves, nearest_valid
from tests.strategies import HARD, cases, constraint, nested, points, soft

KINDS = tuple(kind for kind in HARD if kind not in ("implies", "loners"))  # those cannot be saved
COUNTS = 2, 3, (1, 3)
CASES = st.one_of(
    cases(KINDS, COUNTS, **options)
    for options in ({}, {"softened": True}, {"outliers": True}, {"logic": True})
)
OBJECTIVES = st.sampled_from(
    [
        sc.MinimizeInertia(n_init=2),
        sc.MinimizeDiameter(),
        sc.MaximizeDiversity(),
        sc.Lexicographic(sc.MinimizeRadius(), sc.MinimizeMedoidDistance()),
    ]
)
LOGIC = sc.AnyOf, sc.AtLeast, sc.AtMost, sc.Not


def entries_for_a_new_point(model, data):
    """The same new entry for constraints that have the same old ones."""
    weights, values, drawn = {}, {}, {}
    for each in (part for whole in model.constraints for part in within(whole)):
        if isinstance(each, sc.ClusterSize) and each.weights:
            found, options = weights, [0, 1]
        elif isinstance(each, sc.Distinct | sc.OnePer):
            found, options = values, ["a", "d", None]
        elif isinstance(each, sc.Quota) and each.entries:
            found, options = values, [True, False]
        else:
            continue
        key = type(each.entries[0]), each.entries
        found[each] = drawn.setdefault(key, [data.draw(st.sampled_from(options))])
    return {"weights": weights, "values": values}


class Feedback(RuleBasedStateMachine):
    @initialize(case=CASES, objective=OBJECTIVES)
    def start(self, case, objective):
        result = case.model().solve()
        assume(result.labels is not None and len(case.x) <= 6)
        self.x, self.n_clusters, _, self.outliers = case
        self.objective, self.past = objective, []
        self.live = sc.IncrementalClustering(case.model(), result, objective, keep_count=False)

    @property
    def constraints(self):
        return list(self.live.model.constraints)

    @property
    def labels(self):
        return tuple(self.live.labels.tolist())

    def snapshot(self):
        return self.x, self.constraints, self.labels

    def rank(self, labels):
        return oracle.rank(self.objective, self.x, labels, self.constraints)

    def draw(self, data):
        one = constraint(len(self.x), self.live.model.counts[1], KINDS)
        return data.draw(one | one | soft(one) | nested(one))

    def nearest(self, before, x, constraints, old):
        paid = oracle.penalty(before[1], before[0], before[2])
        return nearest_valid(x, self.n_clusters, constraints, old, paid, self.outliers)

    def settle(self, update, before, x, old):
        """Check what every change has in common. Returns whether it was accepted."""
        if not update.accepted:
            cited = update.conflict.constraints
            assert not oracle.feasible(x, self.n_clusters, cited, self.outliers)
            assert self.snapshot() == before
            return False
        self.past.append(before)
        self.x = x
        assert update.moved == [row for row, label in enumerate(old) if self.labels[row] != label]
        assert oracle.equal(update.after, oracle.value(self.objective, x, self.labels))
        return True

    def assert_best(self, update):
        """The members of a cluster that feedback names stay there, which may cost the optimum."""
        assert update.proved or not self.objective.exact or "InCluster" in repr(self.constraints)
        if update.proved:
            valid = oracle.least_broken(self.x, self.n_clusters, self.constraints, self.outliers)[1]
            assert self.labels in valid
            assert not any(oracle.outranks(self.rank(x), self.rank(self.labels)) for x in valid)

    @rule(data=st.data())
    def add(self, data):
        new, before = self.draw(data), self.snapshot()
        update = self.live.add(new)
        if self.settle(update, before, self.x, before[2]):
            expected = self.nearest(before, self.x, self.constraints, before[2])
            assert update.proved or "InCluster" in repr(new)
            assert self.labels in expected or not update.proved

    @rule(data=st.data(), strategy=st.sampled_from(["fewest_moves", "learn", "optimal"]))
    def move(self, data, strategy):
        row = data.draw(st.integers(0, len(self.x) - 1))
        cluster, before = data.draw(st.sampled_from(sorted({*self.labels} - {-1}))), self.snapshot()
        hosts = [at for at, label in enumerate(self.labels) if label == cluster and at != row]
        moved = self.labels[row] != cluster
        update = self.live.add(sc.InCluster(row, cluster), strategy=strategy)
        if self.settle(update, before, self.x, before[2]) and moved:
            valid = oracle.least_broken(self.x, self.n_clusters, self.constraints, self.outliers)[1]

            def joins_most(labels):
                return 2 * sum(labels[at] == cluster for at in hosts) > len(hosts)

            assert joins_most(self.labels) or not any(map(joins_most, valid))

    @rule(data=st.data())
    def add_optimally(self, data):
        new, before = self.draw(data), self.snapshot()
        update = self.live.add(new, strategy="optimal")
        if self.settle(update, before, self.x, before[2]):
            self.assert_best(update)

    @rule(data=st.data())
    def learn(self, data):
        new, before = self.draw(data), self.snapshot()
        update = self.live.add(new, strategy="learn")
        if self.settle(update, before, self.x, before[2]):
            assert not update.proved

    @precondition(lambda self: self.constraints)
    @rule(data=st.data())
    def remove(self, data):
        dropped, before = data.draw(st.sampled_from(self.constraints)), self.snapshot()
        update = self.live.remove(dropped)
        assert self.settle(update, before, self.x, before[2])
        assert dropped not in self.constraints
        self.assert_best(update)

    @precondition(lambda self: self.constraints)
    @rule(data=st.data())
    def replace(self, data):
        old, before = data.draw(st.sampled_from(self.constraints)), self.snapshot()
        new = self.draw(data)
        if self.settle(self.live.replace(old, new), before, self.x, before[2]):
            assert new in self.constraints and (old == new or old not in self.constraints)

    @precondition(lambda self: len(self.x) < 6)
    @rule(rows=points(1, 1), data=st.data())
    def add_points(self, rows, data):
        x, before = self.x + rows, self.snapshot()
        edges = [(len(self.x), data.draw(st.integers(0, len(self.x) - 1)))]
        entries = entries_for_a_new_point(self.live.model, data)
        update = self.live.add_points(rows, edges=edges, **entries)
        if self.settle(update, before, x, before[2]):
            assert self.labels in self.nearest(before, x, self.constraints, before[2])

    @precondition(lambda self: len(self.x) > 3)
    @rule(data=st.data())
    def remove_points(self, data):
        row, before = data.draw(st.integers(0, len(self.x) - 1)), self.snapshot()
        x, old = (each[:row] + each[row + 1 :] for each in (self.x, self.labels))
        update = self.live.remove_points([row])
        if not self.settle(update, before, x, old):
            return
        assert self.labels in self.nearest(before, x, self.constraints, old)
        left = iter(self.constraints)
        for whole in before[1]:
            new = None if whole in update.dropped else next(left)
            if isinstance(whole, LOGIC):
                self.assert_same_logic(whole, new, before[0], row)
        assert next(left, None) is None

    def assert_same_logic(self, old, new, x, row):
        """The new rule says what the old one does with that row in no cluster."""
        every = list(itertools.product(range(self.live.model.counts[1]), repeat=len(self.x)))
        verdicts = [oracle.breaks(old, x, (*each[:row], -1, *each[row:])) for each in every]
        if new is None:
            assert len(set(verdicts)) == 1
        else:
            assert verdicts == [oracle.breaks(new, self.x, each) for each in every]

    @precondition(lambda self: self.past)
    @rule()
    def undo(self):
        before, update = self.labels, self.live.undo()
        self.x = self.past[-1][0]
        assert self.snapshot() == self.past.pop()
        assert len(before) != len(self.x) or len(update.moved) == moves(before, self.labels)

    @rule()
    def save_and_load(self):
        before = self.snapshot()
        with tempfile.TemporaryDirectory() as folder:
            self.live.save(Path(folder, "state"))
            self.live = sc.IncrementalClustering.load(Path(folder, "state"))
        assert self.snapshot() == before

    @invariant()
    def labels_are_valid(self):
        low, high = oracle.count_range(self.n_clusters, len(self.x))
        assert low <= len(oracle.clusters(self.labels)) <= high
        assert self.labels.count(-1) <= self.outliers
        assert oracle.penalty(self.constraints, self.x, self.labels) < math.inf


TestFeedback = Feedback.TestCase
TestFeedback.settings = settings(stateful_step_count=10)


def test_a_member_that_was_barred_from_another_cluster_stays_with_the_newcomer():
    model = sc.Model([(0, 1), (0, 0), (0, 0)], (1, 3), [sc.CannotLink(0, 1)], outliers=2)
    live = sc.IncrementalClustering(model, [-1, -1, 0], sc.MinimizeInertia(), keep_count=False)
    live.add(sc.NotInCluster(2, 1))
    live.add(sc.InCluster(0, 0), strategy="optimal")
    assert live.labels[0] == live.labels[2] == 0
