"""Asking about pairs and learning from the answers, beside random pairs and COBRAS."""

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import minmax_scale

import satclust as sc
from benchmarks.common import banking, links_among, load, table, timed

MARKS = 50, 100, 200
COBRAS = {  # Van Craenendonck and others' method, after those numbers of answers
    "iris": (0.816, 0.894, 0.949),
    "wine": (0.886, 0.899, 0.945),
    "glass": (0.271, 0.387, 0.512),
    "ionosphere": (0.583, 0.606, 0.731),
    "wdbc": (0.763, 0.775, 0.804),
    "segmentation": (0.532, 0.639, 0.739),
}


def scaled(name):
    x, classes = load(name)
    return minmax_scale(x), classes


def started(x, classes, seed, how="k"):
    k = len(set(classes))
    if how == "range":
        labels = sc.Model(x, 2).solve(sc.MinimizeInertia(1), random_state=seed)
        return sc.IncrementalClustering(sc.Model(x, (2, 2 * k + 4)), labels, random_state=seed)
    model = sc.Model(pdist(x), k, metric="precomputed") if how == "distances" else sc.Model(x, k)
    return sc.IncrementalClustering(
        model, KMeans(k, random_state=seed).fit_predict(x), random_state=seed
    )


def session(x, classes, seed, marks=MARKS, how="k", wrong=0.0):
    """The index after so many answers, and the share of the first five suspects that are wrong."""
    live, rng, mistakes, found = started(x, classes, seed, how), np.random.default_rng(seed), [], []
    for count in range(1, marks[-1] + 1):
        for a, b in (
            [rng.choice(len(x), 2, replace=False).tolist()] if how == "random" else live.suggest()
        ):
            mistaken = rng.random() < wrong
            link = (sc.MustLink if (classes[a] == classes[b]) != mistaken else sc.CannotLink)(a, b)
            mistakes += [link] * mistaken
            live.add(link, strategy="learn")
        found += [adjusted_rand_score(classes, live.labels)] * (count in marks)
    return [*found, np.mean([link in mistakes for link in live.suspects(0)[:5]])]


def over_seeds(x, classes, seeds=5, **options):
    return np.mean([session(x, classes, seed, **options) for seed in range(seeds)], axis=0)


def six_sets(seeds=5):
    sets = [scaled(name) for name in COBRAS]
    plain = np.mean(
        [
            adjusted_rand_score(c, KMeans(len(set(c)), random_state=0).fit_predict(x))
            for x, c in sets
        ]
    )
    yield ["KMeans, with no answers", *[plain] * 3, ""]
    yield ["COBRAS", *np.mean(list(COBRAS.values()), axis=0), ""]
    for name, options in {
        "`suggest`": {},
        "`suggest`, from 2 clusters, with up to 2k + 4": {"how": "range"},
        "`suggest`, on precomputed distances": {"how": "distances", "seeds": 2},
        "`suggest`, one answer in twenty wrong": {"wrong": 0.05},
        "Random pairs": {"how": "random", "seeds": 2},
    }.items():
        *found, caught = np.mean(
            [over_seeds(*each, **{"seeds": seeds} | options) for each in sets], axis=0
        )
        yield [name, *found, f"{caught:.0%}" if "wrong" in options else ""]


def larger_sets(seeds=2):
    for name, (x, classes), count, cobras in (
        ("digits", scaled("digits"), 200, 0.775),
        ("pendigits", scaled("pendigits"), 200, 0.707),
        ("Banking77", banking(), 500, ""),
    ):
        k, pairs = len(set(classes)), np.random.default_rng(0).integers(len(x), size=(count, 2))
        refit = sc.Model(x, k, [links_among(classes, pairs)]).solve(sc.MinimizeInertia()).labels
        plain = KMeans(k, n_init=10, random_state=0).fit_predict(x)
        own = (
            over_seeds(x, classes, seeds, marks=[count])[0],
            session(x, classes, 0, [count], "random")[0],
        )
        yield [
            name,
            count,
            *own,
            *(adjusted_rand_score(classes, each) for each in (refit, plain)),
            cobras,
        ]


def speed(answers=200):
    rng = np.random.default_rng(0)
    for n, d, k in (10_000, 16, 10), (100_000, 384, 50):
        classes = rng.integers(k, size=n)
        x = (rng.normal(size=(n, d)) + 3 * d**-0.5 * rng.normal(size=(k, d))[classes]).astype(
            np.float32
        )
        live = started(x, classes, 0)
        (pair,), first = timed(live.suggest)
        times = []
        for _ in range(answers):
            link = (sc.MustLink if classes[pair[0]] == classes[pair[1]] else sc.CannotLink)(*pair)
            (_, (pair,)), seconds = timed(
                lambda c=link, own=live: (own.add(c, strategy="learn"), own.suggest())
            )
            times.append(seconds)
        yield [n, d, k, first, np.median(times), max(times)]


def warm_up():
    session(*scaled("glass"), 0, [60], wrong=0.1)


def run():
    warm_up()
    return f"""## Learning from answers

The adjusted Rand index on all points, as pairs are asked and added with `strategy="learn"`. Columns are scaled to 0 to 1, and
the start is one run of k-means with the true k, unless the row says otherwise. The figures for COBRAS are from a separate run on
the same data. It is not told k.

The mean over iris, wine, glass, ionosphere, wdbc and segmentation, and five seeds; two for distances and random pairs:

{table(["Pairs", *(f"{count} answers" for count in MARKS), "Wrong among 5 suspects"], six_sets())}

Larger sets, with two seeds for `suggest`. The refit is `MinimizeInertia` under as many random links.

{table(["Data", "Answers", "`suggest`", "Random pairs", "Refit", "KMeans", "COBRAS"], larger_sets())}

Seconds for the first question, and then from an answer to the next question, over 200 answers on Gaussian blobs:

{table(["Points", "Columns", "k", "First", "Median", "Longest"], speed())}"""
