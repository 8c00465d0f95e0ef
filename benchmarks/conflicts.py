"""Explaining a planted contradiction; equal sizes; noisy soft links."""

import numpy as np
from sklearn.datasets import make_blobs

import satclust as sc
from benchmarks.common import links_among, load, median_time, table, warm_up


def planted(k: int) -> list:
    x, classes = make_blobs(50_000, 4, centers=k, random_state=0)
    model = sc.Model(
        x, k, [links_among(classes, np.random.default_rng(0).integers(len(x), size=(10**5, 2)))]
    )
    largest = max(model.graph().components, key=len)
    broken = model.with_constraints(sc.CannotLink(largest[0], largest[-1]))
    solving, (result, explaining) = median_time(model.solve)[1], median_time(broken.solve)
    assert result.conflict.minimal
    return [k, solving, explaining, explaining / solving, len(result.conflict.constraints)]


def equal_sizes(name: str, k: int) -> list:
    x = load(name)[0]
    result = sc.Model(x, k, [sc.ClusterSize(len(x) // k, len(x) // k + 1)]).solve(
        sc.MinimizeDiameter(), time_limit=60
    )
    return [
        name,
        k,
        result.status.value,
        f"{result.value:.4f}",
        f"{result.bound:.4f}",
        result.stats.seconds,
    ]


def noisy(seed: int) -> list:
    (x, names), rng = load("vehicle"), np.random.default_rng(seed)
    classes = np.unique(names, return_inverse=True)[1]
    ends = np.array([rng.choice(len(x), 2, replace=False) for _ in range(2_000)])
    same = (classes[ends[:, 0]] == classes[ends[:, 1]]) ^ (rng.permutation(2_000) < 100)
    model = sc.Model(x, 4, [sc.Soft(sc.Links(ends[same], ends[~same]))])
    result = model.solve(time_limit=5)
    return [seed, result.penalty, result.penalty_bound, len(model.violations(classes))]


def run() -> str:
    warm_up()
    return f"""## Conflicts, sizes and soft links

100,000 true links on 50,000 points, solved; then with one cannot-link planted inside the largest must-link
component, and explained by a minimal conflict. Medians of three runs.

{table(["k", "Solve s", "Explain s", "Ratio", "Constraints cited"], map(planted, (2, 5, 10)))}

The least diameter with sizes equal to within one point, on raw columns, with 60 s.

{table(["Set", "k", "Status", "Value", "Bound", "Seconds"], [equal_sizes("wine", 3), equal_sizes("digits", 10)])}

2,000 soft links on vehicle, 5% of them flipped, with 5 s.

{table(["Seed", "Penalty", "Proved bound", "Penalty of the true classes"], map(noisy, range(3)))}"""
