from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import satclust as sc


def as_set(pairs):
    return {tuple(sorted(pair)) for pair in pairs.tolist()}


@pytest.mark.parametrize(
    "labels",
    [
        [2, 0, -1, 2, 1, 0, 2],
        ["c", "a", -1, "c", "b", "a", "c"],
        np.array([2, 0, np.nan, 2, 1, 0, 2]),
        pd.Series(["c", "a", None, "c", "b", "a", "c"], index=range(7, 0, -1), dtype="category"),
    ],
)
def test_drawing_every_pair_gives_each_known_pair_once(labels):
    links = sc.sample_links(labels, 15)
    must = {(0, 3), (0, 6), (3, 6), (1, 5)}
    assert as_set(links.must) == must
    assert as_set(links.cannot) == set(combinations([0, 1, 3, 4, 5, 6], 2)) - must


def test_every_pair_is_equally_likely():
    counts = np.zeros((5, 5))
    rng = np.random.default_rng(0)
    for _ in range(500):
        links = sc.sample_links([0, 1, 0, 0, 1], 4, random_state=rng)
        np.add.at(counts, tuple(np.sort(np.vstack([links.must, links.cannot])).T), 1)
    assert counts[np.triu_indices(5, 1)] == pytest.approx(200, abs=40)


def test_must_share_sets_the_mix():
    links = sc.sample_links(np.arange(100) % 10, 40, must_share=0.75)
    assert (len(links.must), len(links.cannot)) == (30, 10)


def test_the_seed_decides_the_draw():
    first, again, other = (sc.sample_links([0, 1] * 50, 20, random_state=s) for s in (1, 1, 2))
    assert first == again != other


def test_a_million_rows_need_no_list_of_pairs():
    labels = np.arange(1_000_000) % 3
    links = sc.sample_links(labels, 1_000)
    assert len(links.must) + len(links.cannot) == 1_000
    assert not np.diff(labels[links.must]).any() and np.diff(labels[links.cannot]).all()


def test_no_links_from_no_known_labels():
    assert sc.sample_links([-1, -1], 0) == sc.Links()


@pytest.mark.parametrize(
    ("labels", "n_links", "options", "message"),
    [
        ([0, 0, 1], 4, {}, "cannot draw 4 links: the labels give only 3"),
        ([0, 0, 1], 2, {"must_share": 1}, "2 must-links: the labels give only 1"),
        ([0, 0, 1], -1, {}, "n_links"),
        ([0, 0, 1], 1, {"must_share": 50}, "must_share"),
        ([[0, 1], [1, 0]], 1, {}, "one per row"),
    ],
)
def test_bad_input_is_named(labels, n_links, options, message):
    with pytest.raises(sc.InputError, match=message):
        sc.sample_links(labels, n_links, **options)
