"""Large jobs in many dimensions, beside k-means-constrained, scikit-learn and faiss."""

import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import satclust as sc
from benchmarks.common import banking, links_among, table, timed

HEADER = ["Job", "satclust", "s", "Peer", "Its result", "s", "Our time over its"]


def blobs(n, k, spread=1.5, width=384, out=None):
    """Unit vectors in single precision around k random directions, and their classes."""
    rng = np.random.default_rng(0)
    centres, classes = rng.standard_normal((k, width), np.float32), rng.integers(k, size=n)
    x = np.empty((n, width), np.float32) if out is None else out
    for first in range(0, n, 20_000):
        rows = centres[classes[first : first + 20_000]]
        rows += spread * rng.standard_normal(rows.shape, np.float32)
        x[first : first + 20_000] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return x, classes


def inertia(x, labels):
    return sc.MinimizeInertia().evaluate(sc.Data(x), labels.astype(np.int32))


def row(job, ours, our_seconds, peer, theirs, their_seconds):
    return [job, ours, our_seconds, peer, theirs, their_seconds, our_seconds / their_seconds]


def sized():
    from k_means_constrained import KMeansConstrained

    x, classes = blobs(20_000, 100)
    own = sc.ConstrainedClustering(100, min_size=120, max_size=280, metric="cosine", time_limit=20)
    peer = KMeansConstrained(100, 120, 280, n_init=1, random_state=0)
    (a, s), (b, t) = timed(lambda: own.fit_predict(x)), timed(lambda: peer.fit_predict(x))
    scores = [f"Rand {adjusted_rand_score(classes, labels):.3f}" for labels in (a, b)]
    yield row(
        "20,000 x 384, k=100, sizes 120 to 280",
        scores[0],
        s,
        "k-means-constrained, one start",
        scores[1],
        t,
    )


def texts():
    x = banking()[0]
    own, s = timed(lambda: sc.Model(x, 77).solve(sc.MinimizeInertia()))
    peer, t = timed(lambda: KMeans(77, n_init=10, random_state=0).fit(x))
    yield row(
        "Banking77, k=77",
        f"inertia {own.value:.1f}",
        s,
        "`KMeans(n_init=10)`",
        f"inertia {peer.inertia_:.1f}",
        t,
    )


def hurried():
    x, classes = blobs(50_000, 200)
    peer, t = timed(lambda: KMeans(200, n_init=1, random_state=0).fit(x))
    theirs = f"inertia {inertia(x, peer.labels_):,.0f}, Rand {adjusted_rand_score(classes, peer.labels_):.3f}"
    links = sc.sample_links(classes, 10_000, must_share=0.5)
    for name, rules in ("no links", []), ("10,000 links", [links]):
        model = sc.Model(x, 200, rules)
        own, s = timed(lambda model=model: model.solve(sc.MinimizeInertia(), time_limit=2 * t))
        assert not model.violations(own.labels)
        ours = f"inertia {own.value:,.0f}, Rand {adjusted_rand_score(classes, own.labels):.3f}"
        yield row(
            f"50,000 x 384, k=200, {name}, given twice the peer's time",
            ours,
            s,
            "`KMeans(n_init=1)`, no links",
            theirs,
            t,
        )


def million():
    import faiss

    with tempfile.TemporaryDirectory() as folder:
        x = np.lib.format.open_memmap(Path(folder, "x.npy"), "w+", np.float32, (10**6, 384))
        blobs(len(x), 700, out=x)
        peer = faiss.Kmeans(384, 1_000, niter=10, max_points_per_centroid=len(x), seed=0)
        labels, t = timed(lambda: (peer.train(x), peer.index.search(x, 1)[1][:, 0])[1])
        tracemalloc.start()
        model = sc.Model(x, 1_000, [sc.ClusterSize(800, 1_200)])
        own, s = timed(lambda: model.solve(sc.MinimizeInertia(), time_limit=2 * t))
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        assert not model.violations(own.labels)
        ours = f"inertia {own.value:,.0f}; {peak:,.0f} MB beside the {x.nbytes / 2**20:,.0f} mapped"
        job = (
            "1,000,000 x 384 in 700 blobs, k=1,000, sizes 800 to 1,200, given twice the peer's time"
        )
        yield row(
            job, ours, s, "faiss, 10 passes, no sizes", f"inertia {inertia(x, labels):,.0f}", t
        )


def scan(x, limit):
    """Count the close pairs of unit vectors, each pair once."""
    return sum(
        int((x[i : i + 2_048] @ x[i:].T >= 1 - limit).sum()) for i in range(0, len(x), 2_048)
    )


def duplicates(sizes=(20_000, 200_000)):
    for n in sizes:
        x = blobs(n, n // 3, spread=0.15)[0]
        model = sc.Model(x, None, [sc.MaxDiameter(0.1)], metric="cosine")
        own, s = timed(lambda model=model: model.solve(sc.MinimizeClusters(), time_limit=None))
        t = timed(lambda x=x: scan(x, 0.1))[1]
        ours = f"{own.value:,} clusters, {own.status.value}"
        yield row(f"Near-duplicates, {n:,} x 384", ours, s, "one NumPy scan of the pairs", "", t)


def warm_up():
    x, classes = blobs(3_000, 70)
    links = links_among(classes, np.arange(600).reshape(-1, 2))
    for rules in [], [links], [sc.ClusterSize(40, 45)]:
        sc.Model(x, 70, rules).solve(sc.MinimizeInertia(1))
    list(duplicates([5_000]))


def run():
    warm_up()
    rows = [each for job in (sized, texts, hurried, million, duplicates) for each in job()]
    return f"""## Embeddings

One run of each, on both cores. The generated points are unit vectors in single precision, scattered around
random directions; "Rand" is the adjusted Rand index against those. Banking77 is 3,080 real questions.
Near-duplicates are the fewest clusters under a cosine diameter of 0.1. Among the million, a blob holds about
1,430 points, so the sizes force some blobs to share a cluster; faiss is spared that.

{table(HEADER, rows)}"""
