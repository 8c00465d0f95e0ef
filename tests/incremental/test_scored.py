"""Asking and learning from scored pairs alone."""

import numpy as np
import pytest

import satclust as sc


def linkage(n, pairs, scores, sources=None):
    model = sc.Model(n, None, [] if sources is None else [sc.OnePer(sources)])
    objective = sc.MinimizeDisagreement(pairs, scores)
    return sc.IncrementalClustering(model, model.solve(objective), objective)


def test_the_first_question_would_change_most_and_its_answer_merges_whole_entities():
    pairs = [(0, 1), (1, 2), (0, 2), (3, 4), (2, 3), (5, 6), (5, 7)]
    live = linkage(8, pairs, [9, 9, 9, 9, -1, -0.9, -9])
    assert live.suggest(2) == [(2, 3), (5, 6)]
    assert sorted(live.add(sc.MustLink(2, 3), strategy="learn").moved) in ([3, 4], [0, 1, 2])
    assert len(set(live.labels[:5])) == 1 and (2, 3) not in live.suggest(20)
    live.add(sc.CannotLink(5, 6), sc.CannotLink(0, 1), strategy="learn")
    assert (5, 6) not in live.suggest(20) and live.suspects()[0] == sc.CannotLink(0, 1)
    live.remove(sc.CannotLink(0, 1), strategy="learn")
    assert len(set(live.labels[:5])) == 1
    assert live.certainty([7])[0] > live.certainty([6])[0]


@pytest.mark.parametrize("seed", range(2))
def test_true_answers_mend_more_than_those_nearest_the_threshold(seed):
    rng, n = np.random.default_rng(seed), 400
    truth, sources = np.divmod(np.arange(n), 4)
    true = [(a, b) for a in range(n) for b in range(a + 1, a // 4 * 4 + 4)]
    false = [(a, b) for a, b in rng.integers(n, size=(600, 2)).tolist() if sources[a] != sources[b]]
    pairs = np.array(true + [(a, b) for a, b in false if truth[a] != truth[b]])
    scores = rng.normal(np.where(np.arange(len(pairs)) < len(true), 0.5, -1.5))

    def wrong_after(choose):
        live = linkage(n, pairs, scores, sources)
        for turn in range(20):
            a, b = choose(live, turn)
            assert sources[a] != sources[b]
            kind = sc.MustLink if truth[a] == truth[b] else sc.CannotLink
            assert live.add(kind(a, b), strategy="learn").accepted
        assert not live.model.violations(live.labels)
        return np.count_nonzero((live.labels[:, None] == live.labels) != (truth[:, None] == truth))

    nearest = pairs[np.argsort(np.abs(scores))].tolist()
    assert wrong_after(lambda live, _: live.suggest()[0]) < wrong_after(
        lambda _, turn: nearest[turn]
    )


def test_the_fewest_moves_among_many_entities_displace_a_rival():
    pairs = np.arange(400).reshape(-1, 2)
    live = linkage(400, pairs, np.ones(200), np.arange(400) % 2)
    update = live.add(sc.MustLink(0, 3))
    assert (len(update.moved), update.proved, update.method) == (2, True, "nearby search")
    assert not live.add(sc.MustLink(4, 6)).accepted
