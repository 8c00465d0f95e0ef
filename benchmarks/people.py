"""Jobs about people: like batches, folds, classes, project choices and the natural number.

`python -m benchmarks.people [NAME ...]` prints the tables of those functions.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_multilabel_classification
from sklearn.metrics import silhouette_score
from sklearn.model_selection import StratifiedGroupKFold

import satclust as sc
from benchmarks.common import table, timed


def samples(n=372, numbers=4, categories=3, seed=0):
    """Normal and log-normal columns, and categories of two to five unequal levels."""
    q = np.random.default_rng(seed)
    frame = {
        f"x{at}": q.lognormal(0, 0.5, n) if at % 2 else q.normal(50, 10, n) for at in range(numbers)
    }
    for at in range(categories):
        levels = list("abcde"[: 2 + at % 4])
        frame[f"c{at}"] = q.choice(levels, n, p=q.dirichlet(np.full(len(levels), 4)))
    return pd.DataFrame(frame)


def unlikeness(frame, labels):
    """The widest range among the clusters: of a mean and of a deviation, in deviations of the
    column; and of a category's count."""
    numbers = frame.select_dtypes("number")
    by_cluster = (numbers / numbers.std(ddof=0)).groupby(labels)
    counts = [pd.crosstab(labels, frame[name]) for name in frame if name not in numbers]
    spans = [
        np.ptp(each.to_numpy(), axis=0).max()
        for each in (by_cluster.mean(), by_cluster.std(ddof=0))
    ]
    return [*spans, max((int(np.ptp(each.to_numpy(), axis=0).max()) for each in counts), default=0)]


def best_exchanges(frame, k, seed=0):
    """From a random start, each row in turn makes the swap that most evens out the standardised
    numbers, their squares and the categories."""
    numbers = frame.select_dtypes("number")
    squares = (numbers - numbers.mean()) ** 2
    x = np.hstack([numbers, squares, pd.get_dummies(frame.drop(columns=numbers.columns))]).astype(
        float
    )
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    labels = np.random.default_rng(seed).permutation(len(x)) % k
    sums = np.array([x[labels == c].sum(axis=0) for c in range(k)])
    for row in range(len(x)):
        steps = x - x[row]
        rises = ((sums[labels[row]] - sums[labels] + steps) * steps).sum(axis=1)
        other = np.where(labels == labels[row], np.inf, rises).argmin()
        if rises[other] < 0:
            sums[labels[row]] += steps[other]
            sums[labels[other]] -= steps[other]
            labels[[row, other]] = labels[[other, row]]
    return labels


def best_draw(frame, k, draws=1_000):
    """The random labels whose means and category shares are nearest to those of the whole."""
    from scipy.sparse import csr_array

    x, q = pd.get_dummies(frame).to_numpy(float), np.random.default_rng(0)
    x, rows = (x - x.mean(axis=0)) / x.std(axis=0), np.arange(len(frame))
    drawn = (q.permutation(len(x)) % k for _ in range(draws))
    return min(
        drawn, key=lambda labels: ((csr_array((np.ones(len(x)), (labels, rows))) @ x) ** 2).sum()
    )


def word_lists(seed=0):
    """Twenty words, nine copies of each, with a measure that is blank for a quarter of them."""
    q = np.random.default_rng(seed)
    words = pd.DataFrame(
        {
            "length": q.integers(3, 12, 20),
            "frequency": q.lognormal(3, 1, 20),
            "imagery": q.normal(4, 1, 20),
        }
    )
    words.loc[q.permutation(20)[:5], "imagery"] = np.nan
    return words.iloc[q.permutation(180) % 20].reset_index(drop=True)


def batches():
    rows = []

    def add(job, frame, method, labels, seconds):
        rows.append([job, method, *unlikeness(frame, labels), seconds])

    def solved(frame, k, limit, **options):
        return (
            sc.Model(len(frame), k)
            .solve(sc.MinimizeImbalance(frame, **options), time_limit=limit)
            .labels
        )

    solved(samples(), 12, 1)
    for numbers, seed in (2, 0), (2, 1), (3, 0), (4, 0):
        job, frame = (
            f"372 samples in 12, {numbers} columns of numbers, seed {seed}",
            samples(372, numbers, 3, seed),
        )
        add(job, frame, "satclust", *timed(lambda frame=frame: solved(frame, 12, 5)))
        add(
            "",
            frame,
            "a pass of best exchanges",
            *timed(lambda frame=frame: best_exchanges(frame, 12)),
        )
    words = word_lists()
    add(
        "180 words in 40, 40, 40, 60",
        words,
        "satclust",
        *timed(lambda: solved(words, 4, 5, shares=[2, 2, 2, 3])),
    )
    large = samples(100_000, 14, 6)
    add("100,000 rows of 20 columns in 10", large, "satclust", *timed(lambda: solved(large, 10, 8)))
    add("", large, "the best of 1,000 draws", *timed(lambda: best_draw(large, 10)))
    return f"""### Like batches

Every second column of numbers is log-normal. The samples also have three columns of categories, and the large table has 14 and 6. The time limits are 5 and 8 s. Each figure is the widest range
among the clusters, over all columns. Those of means and deviations are in deviations of the column.

{table(["Job", "Method", "Means", "Deviations", "A category's count", "s"], rows)}"""


def grouped_classes(n, groups, classes, seed):
    """Groups of log-normal sizes, each of which leans to some of the unequal classes."""
    q = np.random.default_rng(seed)
    sizes = q.lognormal(0, 0.8, groups)
    group = np.append(np.arange(groups), q.choice(groups, n - groups, p=sizes / sizes.sum()))
    leanings = q.dirichlet(classes * q.dirichlet(np.full(classes, 2)), groups)
    return (q.random((n, 1)) > leanings[group].cumsum(axis=1)[:, :-1]).sum(axis=1), group


def unevenness(splits, marks):
    """Three mean deviations over the test folds, in per cent: of each class's share in a fold, as
    scikit-learn has it; of each class's proportion; and of the size."""
    counts = np.array([[*marks[test].sum(axis=0), len(test)] for _, test in splits], float)
    counts = counts[:, counts.any(axis=0)]
    shares, proportions = counts / counts.sum(axis=0), counts[:, :-1] / counts[:, -1:]
    return 100 * np.array(
        [shares[:, :-1].std(axis=0).mean(), proportions.std(axis=0).mean(), shares[:, -1].std()]
    )


def _raced(name, jobs, peer):
    own, others, seconds = [], [], []
    for y, marks, groups in jobs:
        splits, spent = timed(
            lambda y=y, groups=groups, marks=marks: list(sc.BalancedKFold().split(marks, y, groups))
        )
        own.append(unevenness(splits, marks))
        others.append(unevenness(peer.split(marks, y, groups), marks))
        seconds.append(spent)
    behind = (np.array(own) > np.array(others) + 1e-9).sum(axis=0)
    cells = (
        f"{a:.2f}, {b:.2f} ({c})"
        for a, b, c in zip(np.mean(own, axis=0), np.mean(others, axis=0), behind, strict=True)
    )
    return [name, *cells, float(np.mean(seconds))]


def folds():
    from iterstrat.ml_stratifiers import MultilabelStratifiedKFold

    rows = []
    for n, groups, classes in (300, 20, 3), (2_000, 100, 5), (50_000, 3_000, 20):
        drawn = (grouped_classes(n, groups, classes, seed) for seed in range(6))
        jobs = [(y, np.eye(classes)[y], group) for y, group in drawn]
        rows.append(
            _raced(
                f"{n:,} rows, {groups:,} groups, {classes} classes", jobs, StratifiedGroupKFold()
            )
        )
    for n, labels in (300, 8), (5_000, 40):
        drawn = (
            make_multilabel_classification(n, 5, n_classes=labels, random_state=seed)[1]
            for seed in range(6)
        )
        rows.append(
            _raced(
                f"{n:,} rows, {labels} labels",
                [(y, y, None) for y in drawn],
                MultilabelStratifiedKFold(5),
            )
        )
    return f"""### Folds

Five folds, beside scikit-learn's `StratifiedGroupKFold` or, on several labels, iterative-stratification. Each cell is a deviation over the folds in
per cent, as a mean of six seeds: `BalancedKFold`'s, then the peer's, and in brackets the seeds on which the peer is more even.

{table(["Job", "A class's share in each fold", "Its proportion", "The size", "s"], rows)}"""


def school(n=150, k=6, seed=0):
    """Pupils, with three wishes each, mostly within circles of ten; and pairs of foes."""
    q = np.random.default_rng(seed)
    names = [f"Pupil {row}" for row in range(n)]
    sex = np.where((np.arange(n) // 10 % 2 == 0) ^ (q.random(n) < 0.15), "F", "M")
    columns = {"sex": sex, "score": q.normal(70, 12, n).round(), "needs": q.random(n) < 0.15}
    wishes = []
    for row in range(n):
        chances = np.where(np.arange(n) // 10 == row // 10, 0.8 / 9, 0.2 / (n - 10))
        chances[row] = 0
        wishes += [
            (names[row], names[at])
            for at in q.choice(n, 3, replace=False, p=chances / chances.sum())
        ]
    foes = [tuple(q.choice(names, 2, replace=False).tolist()) for _ in range(n // 5)]
    return (
        pd.DataFrame(columns, names),
        wishes,
        foes,
        [f"7{letter}" for letter in "ABCDEFGHIJKL"[:k]],
    )


def classes_of(pupils, wishes, foes, names):
    friends = sc.mates(wishes, name="wishes")
    rules = [friends >= 1, sc.Links(cannot=foes), sc.count() <= -(-len(pupils) // len(names))]
    model = sc.Model(len(pupils), len(names), rules, ids=pupils.index, cluster_names=names)
    return model, sc.Maximize(friends.sum()) + 10 * sc.MinimizeImbalance(pupils)


def classes():
    rows, answers = [], []
    for seed in range(3):
        pupils, wishes, *others = school(seed=seed)
        model, objective = classes_of(pupils, wishes, *others)
        result, seconds = timed(
            lambda model=model, goal=objective: model.solve(goal, time_limit=10)
        )
        least = int(model.point_table(result)["wishes met"].min())
        rows.append(
            [
                seed,
                f"{result.values[0]:.0f} of {len(wishes)}",
                least,
                *unlikeness(pupils, result.labels),
                seconds,
            ]
        )
    pupils, wishes, foes, names = school(200, 8)
    model, objective = classes_of(pupils, wishes, foes, names)
    result = model.solve(objective, time_limit=10)
    cluster = dict(zip(pupils.index, result.labels, strict=True))
    unmet = [sc.MustLink(a, b) for a, b in wishes if cluster[a] != cluster[b]][:12]
    sent = [sc.InCluster(name, int(cluster[name] + 1) % 8) for name in pupils.index[::25]]
    model.why_not(unmet[0], result)
    for kind, asked in (
        ("a wish that was not met", unmet),
        ("another class", sent),
        ("a foe", [sc.MustLink(*x) for x in foes[:8]]),
    ):
        found, seconds = zip(
            *(timed(lambda wish=wish: model.why_not(wish, result)) for wish in asked), strict=True
        )
        proved = sum(bool(each.minimal or each.conflict) for each in found)
        moved = [len(each.moved) for each in found]
        answers.append(
            [
                kind,
                len(asked),
                proved,
                f"{min(moved)} to {max(moved)}",
                float(np.median(seconds)),
                max(seconds),
            ]
        )
    return f"""### Classes

150 pupils in 6 classes, by the [manual's recipe](../people.md#classes), with 10 s.

{table(["Seed", "Wishes met", "The fewest for a pupil", "Means", "Deviations", "A category's count", "s"], rows)}

`why_not` on such a school of 200, in 8 full classes:

{table(["Asking for", "Questions", "Proved", "Pupils moved", "Median s", "Longest s"], answers)}"""


def projects(n=2_000, k=100, seed=0):
    """Each student ranks five projects by a log-normal appeal. There are a fifth more places."""
    q = np.random.default_rng(seed)
    names, appeal = [f"Project {at}" for at in range(k)], q.lognormal(0, 0.5, k)
    ranks = np.full((n, k), np.nan)
    for row in range(n):
        ranks[row, q.choice(k, 5, replace=False, p=appeal / appeal.sum())] = np.arange(1, 6)
    most = np.round(1.2 * n / k * q.uniform(0.6, 1.4, k))
    limits = pd.DataFrame({"least": np.ceil(most * 0.6), "most": most}, names)
    return pd.DataFrame(ranks, columns=names), limits


def allotment(ranks, limits):
    rank = sc.chosen(ranks, name="rank")
    rules = [sc.count().between(limits.least, limits.most)]
    model = sc.Model(len(ranks), None, rules, cluster_names=limits.index)
    return model, sc.Lexicographic(sc.Minimize(rank.max()), sc.Minimize(rank.sum()))


def choices():
    rows = []
    for seed, unranked in (0, np.nan), (1, np.nan), (2, np.nan), (0, 6):
        ranks, limits = projects(seed=seed)
        model, objective = allotment(ranks.fillna(unranked), limits)
        result, seconds = timed(
            lambda model=model, goal=objective: model.solve(goal, time_limit=30)
        )
        values = [f"{value:,.0f}" for value in result.values or "--"]
        rows.append(
            [
                seed,
                "barred" if np.isnan(unranked) else "rank 6",
                result.status.name,
                *values,
                len(result.sizes),
                seconds,
            ]
        )
    return f"""### Project choices

2,000 students rank 5 of 100 named projects. Each project has limits of its own, or is closed. The worst rank is minimised, and then the sum.

{table(["Seed", "Other projects", "Status", "Worst rank", "Sum", "Open", "s"], rows)}"""


def natural_number():
    rows = []
    for n, planted, links in (1_000, 4, 0), (1_000, 7, 200), (100_000, 6, 0), (100_000, 6, 2_000):
        x, truth = make_blobs(n, 8, centers=planted, cluster_std=1.5, random_state=planted)
        ends = np.random.default_rng(0).integers(n, size=(links, 2))
        same = truth[ends[:, 0]] == truth[ends[:, 1]]
        rules = [sc.Links(ends[same], ends[~same]), sc.count() >= n // 20] if links else []
        result, seconds = timed(
            lambda x=x, rules=rules: sc.Model(x, (2, 10), rules).solve(sc.MaximizeSilhouette())
        )

        def sweep(x=x):
            fits = (KMeans(k, n_init=3, random_state=0).fit_predict(x) for k in range(2, 11))
            return 2 + int(
                np.argmax(
                    [silhouette_score(x, each, sample_size=5_000, random_state=0) for each in fits]
                )
            )

        under = f"{links:,} links, sizes" if links else "none"
        rows.append([f"{n:,}", under, planted, len(result.sizes), seconds, *timed(sweep)])
    return f"""### The natural number

Blobs in 8 columns, in 2 to 10 clusters. The peer scores `KMeans(n_init=3)` for each number, and knows of no constraints.

{table(["Points", "Constraints", "Planted", "Found", "s", "Peer", "s"], rows)}"""


PARTS = batches, folds, classes, choices, natural_number


def run():
    return "\n\n".join(["## Groups of people", *(part() for part in PARTS)])


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(globals()[name]())
