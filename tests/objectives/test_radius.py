"""The radius on more points than enumeration reaches."""

import numpy as np
import pytest

import satclust as sc


class GoodEnough(Exception):
    pass


def test_a_cover_as_good_as_a_grid_is_found():
    x = np.random.default_rng(0).random((2_000, 2)) * 100
    model = sc.Model(x, 25, [sc.MaxRadius(15)])
    assert model.violations((x // 20).astype(int) @ [5, 1]) == []
    assert model.solve().status is sc.Status.FEASIBLE


def test_a_link_that_spoils_every_cover_leaves_the_bound_and_good_labels():
    q = np.random.default_rng(0)
    x = q.random((5, 2))[np.arange(300) % 5] * 50 + q.normal(size=(300, 2))
    free, model = sc.Model(x, 5), sc.Model(x, 5, [sc.CannotLink(0, 5)])
    radius = sc.MinimizeRadius()
    bound = free.solve(radius).value
    value = radius.evaluate(model.data, model.solve(sc.MinimizeDiameter()).labels)

    def stop_when_as_good(progress):
        if (progress.bound or 0) >= bound and progress.value <= 1.1 * value:
            raise GoodEnough

    with pytest.raises(GoodEnough):
        model.solve(radius, progress=stop_when_as_good)
