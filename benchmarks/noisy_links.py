"""Links of which a tenth are wrong, on embeddings: priced, ranked first, and ignored."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import satclust as sc
from benchmarks.common import banking, table, timed


def noisy(x, classes, count, seed):
    """Must-links and cannot-links from random points to one of their 40 nearest."""
    rng, near = np.random.default_rng(seed), np.argsort(-x @ x.T, axis=1)[:, 1:41]
    first = rng.integers(len(x), size=count)
    pairs = np.column_stack([first, near[first, rng.integers(40, size=count)]])
    same = (classes[pairs[:, 0]] == classes[pairs[:, 1]]) ^ (rng.random(count) < 0.1)
    return pairs[same], pairs[~same]


def priced(x, k, must, cannot):
    return sc.ConstrainedClustering(k, link_price="auto").fit_predict(
        x, must_link=must, cannot_link=cannot
    )


def ranked(x, k, must, cannot):
    return sc.Model(x, k, [sc.Soft(sc.Links(must, cannot))]).solve(sc.MinimizeInertia()).labels


def ignored(x, k, must, cannot):
    return KMeans(k, n_init=10, random_state=0).fit_predict(x)


def rows():
    x, classes = banking()
    priced(x[:200], 5, *noisy(x[:200], classes, 100, 0))
    for seed in range(3):
        row, links = [seed], noisy(x, classes, 3_000, seed)
        for method in priced, ranked, ignored:
            labels, seconds = timed(lambda m=method, own=links: m(x, 77, *own))
            row += [adjusted_rand_score(classes, labels), seconds]
        yield row


def run():
    header = [
        "Seed",
        '`link_price="auto"`',
        "s",
        "`Soft`, before inertia",
        "s",
        "`KMeans(n_init=10)`",
        "s",
    ]
    with warnings.catch_warnings(action="ignore"):
        return f"""## Links that may be wrong

The adjusted Rand index on the 3,080 Banking77 embeddings, with k=77 and 3,000 links. Each is from a random point to one of
its 40 nearest, and is wrong by a chance of a tenth.

{table(header, rows())}"""
