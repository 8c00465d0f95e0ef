"""Saved states: older versions open whole, and damage is always reported."""

from pathlib import Path

import numpy as np
import pytest

import satclust as sc

HERE = Path(__file__).parent


def test_version_1_opens_whole():
    live = sc.IncrementalClustering.load(HERE / "version1.satclust")
    assert (live.labels.tolist(), live.value) == ([0, 0, 3, 1, 2, 2, 3], 3.125)
    assert (live.model.data.ids, live.model.data.columns) == (tuple("abcdefg"), ("x", "y"))
    assert (live.undo().after, live.undo().moved) == (2.625, ["c"])
    assert live.model.constraints == (
        sc.Links(must=[("a", "b")], cannot=[("a", "f")]),
        sc.ClusterSize(at_most=9, weights=[1, 2, 3, 1, 2, 3]),
        sc.Soft(sc.MaxDiameter(3, dims="x"), 2.5),
        sc.NotInCluster("a", 2),
    )
    bare = sc.IncrementalClustering.load(HERE / "version1_no_geometry.satclust")
    assert (bare.value, bare.add(sc.MustLink(1, 2)).moved) == (None, [2])


def test_a_flipped_bit_is_harmless_or_gets_the_plain_error(tmp_path):
    path, rng = tmp_path / "state", np.random.default_rng(0)
    sc.IncrementalClustering(sc.Model([0, 1, 10], 2), [0, 0, 1]).save(path)
    whole, refused = path.read_bytes(), 0
    for bit in rng.permutation(8 * len(whole))[:1_500]:
        damaged = bytearray(whole)
        damaged[bit // 8] ^= 1 << bit % 8
        path.write_bytes(damaged)
        try:
            live = sc.IncrementalClustering.load(path)
        except sc.InputError as error:
            refused += 1
            assert "damaged" in str(error)
        else:
            assert (live.labels.tolist(), live.value) == ([0, 0, 1], 0.5)
    assert refused > 500


def test_each_measure_gets_its_own_weights_for_new_points():
    kilos = sc.ClusterSize(at_most=10, weights=[9, 1])
    hours = sc.ClusterSize(at_most=50, weights=[1, 20])
    for weights in {hours: [30], kilos: [2]}, [[2], [30]]:
        live = sc.IncrementalClustering(sc.Model([0, 10], 2, [kilos, sc.Soft(hours)]), [0, 1])
        with pytest.raises(sc.InputError, match="2 measures"):
            live.add_points([1], weights=[2])
        live.add_points([1], weights=weights)
        first, second = live.model.constraints
        assert (first.weights, second.constraint.weights) == ((9, 1, 2), (1, 20, 30))
        assert live.labels.tolist() == [0, 1, 1]


def test_version_2_opens_whole():
    live = sc.IncrementalClustering.load(HERE / "version2.satclust")
    assert (live.labels.tolist(), live.model.outliers) == ([0, 0, 0, 1], 0)
    assert (live.undo().moved, len(live.model.constraints)) == ([2], 2)


def test_version_3_opens_whole():
    """Its first cluster holds together only by an edge that is now too long to count."""
    live = sc.IncrementalClustering.load(HERE / "version3.satclust")
    assert live.labels.tolist() == [0, 1, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 1]
    assert live.model.constraints == (sc.Connected(long_edges=True), sc.MustLink(0, 9))
    assert live.model.replace(constraints=[sc.Connected()]).violations(live.labels) != []
    live.undo()
    assert live.model.data.n == 18
