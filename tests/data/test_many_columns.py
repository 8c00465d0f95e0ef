"""Matrix products in single precision, against every distance measured in full."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import satclust as sc


@pytest.mark.parametrize("width", [30, 200])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_scans_agree_with_all_the_distances(width, offset):
    x = np.random.default_rng(0).normal(size=(600, width)) + offset
    data, table, rows = sc.Data(x), squareform(pdist(x)), np.arange(600, dtype=np.int32)
    assert sc.MinimizeDiameter().evaluate(data, 0 * rows) == pytest.approx(table.max(), rel=1e-12)
    cutoff = np.quantile(table, 0.99, method="lower") * (1 + 1e-12)
    assert len(data.space().far_pairs(rows, cutoff)) == (table > cutoff).sum() // 2
    assert len(data.space().close_pairs(cutoff, 10**6)) == np.triu(table <= cutoff, 1).sum()
