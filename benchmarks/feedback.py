"""The time that one correction takes."""

import numpy as np
from sklearn.cluster import KMeans

import satclust as sc
from benchmarks.common import links_among, load, median_time, table, timed, warm_up

CORRECTIONS = 300


def measure(copies: int) -> list:
    (x, classes), rng = load("pendigits"), np.random.default_rng(0)
    x, classes = np.tile(x, (copies, 1)), np.tile(classes, copies)
    x += rng.normal(size=x.shape) * (copies > 1)
    peer = median_time(lambda: KMeans(10, n_init=10, random_state=0).fit(x))[1]
    model = sc.Model(x, 10, [links_among(classes, rng.integers(len(x), size=(1_000, 2)))])
    live, times = sc.IncrementalClustering(model, model.solve(sc.MinimizeInertia(1))), []
    while len(times) < CORRECTIONS:
        (a, b), labels = rng.integers(len(x), size=2), live.labels
        if (classes[a] == classes[b]) != (labels[a] == labels[b]):
            link = (sc.MustLink if classes[a] == classes[b] else sc.CannotLink)(a, b)
            update, seconds = timed(lambda link=link: live.add(link))
            assert update.accepted and update.proved and update.moved
            times.append(seconds)
    median, worst = np.percentile(times, [50, 99])
    return [len(x), median * 1e3, worst * 1e3, peer * 1e3, f"1/{peer / median:.0f}"]


def run() -> str:
    warm_up()
    header = ["Points", "Median ms", "99th percentile ms", "KMeans ms", "Median over KMeans"]
    return f"""## Feedback

pendigits with 1,000 links, then {CORRECTIONS} corrections: true links that the current labels break, each
repaired with the proved fewest moves. The larger set is ten jittered copies. The peer is `KMeans(n_init=10)`.

{table(header, [measure(1), measure(10)])}"""
