"""Suggestions, learning and suspects."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score

import satclust as sc
from tests import oracle
from tests.strategies import cases


def started(model):
    return sc.IncrementalClustering(
        model, model.solve(sc.MinimizeInertia(1) if model.data.coordinates is not None else None)
    )


def answer(live, classes, count):
    for _ in range(count):
        for a, b in live.suggest():
            kind = sc.MustLink if classes[a] == classes[b] else sc.CannotLink
            assert live.add(kind(a, b), strategy="learn").accepted


@given(
    cases() | cases(outliers=True) | cases(softened=True),
    st.lists(st.booleans(), min_size=4, max_size=4),
)
def test_questions_are_open_and_answers_keep_every_constraint(case, answers):
    if (result := case.model().solve()).labels is None:
        return
    live = sc.IncrementalClustering(case.model(), result)
    for same in answers:
        held = list(live.model.constraints)
        links = [c for c in held if isinstance(c, sc.MustLink | sc.CannotLink | sc.Links)]
        for a, b in live.suggest():
            by_links = oracle.least_broken(case.x, (1, live.model.counts[1]), links, case.outliers)[
                1
            ]
            assert len({oracle.together(labels, a, b) for labels in by_links}) == 2
            link, before = (sc.MustLink if same else sc.CannotLink)(a, b), live.labels
            valid = oracle.feasible(*case._replace(constraints=[*held, link]))
            assert live.add(link, strategy="learn").accepted == valid
            assert not [each for each in live.model.violations(live.labels) if each.hard]
            assert valid or (live.labels == before).all()


@pytest.mark.parametrize("precomputed", [False, True])
def test_a_few_answers_teach_rings(precomputed):
    x, classes = make_circles(400, factor=0.4, noise=0.05, random_state=0)
    live = started(sc.Model(pdist(x), 2, metric="precomputed") if precomputed else sc.Model(x, 2))
    answer(live, classes, 25)
    assert adjusted_rand_score(classes, live.labels) > 0.95


def test_a_range_gains_clusters_and_a_sample_stands_for_all(monkeypatch):
    monkeypatch.setattr("satclust.incremental.landscape.SAMPLE", 150)
    x, classes = make_blobs(1_000, centers=10 * np.eye(4), random_state=0)
    live = sc.IncrementalClustering(sc.Model(x, (1, 9)), [0] * 1_000)
    answer(live, classes, 30)
    assert adjusted_rand_score(classes, live.labels) > 0.99


def test_numbers_stay_and_it_is_saved_and_undone(tmp_path):
    x, classes = make_blobs(150, centers=4 * np.eye(3), random_state=0)
    live = started(sc.Model(x, 3, [sc.ClusterSize(50, 50)]))
    first = live.labels
    answer(live, classes, 10)
    assert (live.labels == first).mean() > 0.9
    live.save(tmp_path / "state")
    again = sc.IncrementalClustering.load(tmp_path / "state")
    assert again.suggest(3) == live.suggest(3)
    assert live.suggest(skip=live.suggest()) == live.suggest(2)[1:]
    for _ in range(10):
        again.undo()
    assert (again.labels == first).all()


def test_a_wrong_answer_is_the_first_suspect():
    x, classes = make_blobs(300, centers=6 * np.eye(3), random_state=0, shuffle=False)
    live = started(sc.Model(x, 3))
    answer(live, classes, 30)
    assert live.suspects() == []
    free = [row for row in range(300) if all(row not in c.points for c in live.model.constraints)]
    live.add(mistake := sc.MustLink(free[0], free[-1]), strategy="learn")
    assert live.suspects()[0] == mistake
    live.remove(mistake, strategy="learn")
    assert adjusted_rand_score(classes, live.labels) == 1


def test_learning_needs_distances():
    with pytest.raises(sc.InputError, match="needs distances"):
        sc.IncrementalClustering(sc.Model(4, 2), [0, 0, 1, 1]).suggest()


@pytest.mark.parametrize("strategy", ["fewest_moves", "learn", "optimal"])
@pytest.mark.parametrize("size", [4, 20, 400])
@pytest.mark.parametrize("linked", [False, True])
def test_a_moved_point_joins_the_members(strategy, size, linked):
    blobs = np.repeat([0, 1, 2], size)
    x = np.random.default_rng(0).normal(size=(3 * size, 2)) + 8 * np.eye(3, 2)[blobs]
    live = sc.IncrementalClustering(sc.Model(x, 3, [sc.CannotLink(0, 2 * size)] * linked), blobs)
    update = live.add(sc.InCluster(0, 1), strategy=strategy)
    assert 0 in update.moved and len(update.moved) <= 1 + size // 5
    assert update.proved == (strategy == "fewest_moves")
    live.add(sc.CannotLink(size, 2 * size), strategy="learn")  # and later answers do not undo it
    assert live.labels[0] == 1 and np.count_nonzero(live.labels != blobs) <= 1 + size // 5
