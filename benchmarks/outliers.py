"""What outliers and logic cost on large data, beside the same job without them and CP-SAT."""

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans

import satclust as sc
from benchmarks.common import load, median_time, table, timed
from benchmarks.teams import CAP, run_cp_sat

DIAMETER = sc.MinimizeDiameter()


def blobs(n, k, width, seed=0):
    rng = np.random.default_rng(seed)
    classes = rng.integers(k, size=n)
    return rng.normal(size=(n, width)) + 40 * rng.random((k, width))[classes], classes


def verdict(result):
    return f"{result.value:.6g}, " + (
        "proved" if result.status is sc.Status.OPTIMAL else f"at least {result.bound:.6g}"
    )


def far_points():
    for k, width in (3, 2), (5, 4), (10, 8):
        x = blobs(100_000, k, width)[0]
        far = np.random.default_rng(1).normal(size=(10, width))
        dirty = np.vstack([x, far / np.linalg.norm(far, axis=1, keepdims=True) * 400])
        _, before = median_time(lambda x=x, k=k: sc.Model(x, k).solve(DIAMETER))
        result, after = median_time(
            lambda x=dirty, k=k: sc.Model(x, k, outliers=10).solve(DIAMETER)
        )
        right = np.flatnonzero(result.labels < 0).tolist() == list(range(100_000, 100_010))
        yield [k, width, verdict(result), "yes" if right else "no", after, before, after / before]


def disjunctions():
    x, classes = blobs(100_000, 5, 4)
    rng, free = np.random.default_rng(1), median_time(lambda: sc.Model(x, 5).solve(DIAMETER))[1]
    a, b, c, d = rng.integers(len(x), size=(4, 50))
    mates = [rng.choice(np.flatnonzero(classes == classes[row])) for row in a]
    jobs = {
        "with a stranger or a blob-mate": map(
            lambda a, b, c: sc.MustLink(a, b) | sc.MustLink(a, c), a, b, mates
        ),
        "a random must-link or a random cannot-link": map(
            lambda a, b, c, d: sc.MustLink(a, b) | sc.CannotLink(c, d), a, b, c, d
        ),
        "with one of two strangers": map(
            lambda a, b, c: sc.MustLink(a, b) | sc.MustLink(a, c), a, b, c
        ),
    }
    for name, rules in jobs.items():
        model = sc.Model(x, 5, list(rules))
        result, seconds = median_time(lambda model=model: model.solve(DIAMETER, time_limit=CAP), 1)
        yield [name, verdict(result), seconds, free, seconds / free]


def negations():
    x = np.random.default_rng(0).random((10_000, 2))
    for rule in ~sc.MaxDiameter(1.2), ~sc.MinSeparation(0.001), ~sc.MaxRadius(0.6):
        result, seconds = timed(
            lambda rule=rule: sc.Model(x, 6, [rule]).solve(sc.MinimizeInertia())
        )
        yield [f"`{rule!r}`", result.headline, seconds]


def cp_sat_diameter(x, k, spare, ceiling):
    """A clause for each pair and cluster, from half of a known valid diameter up to it."""
    from ortools.sat.python import cp_model

    model, distances = cp_model.CpModel(), np.round(pdist(x) * 1e4).astype(int)
    top = int(ceiling * 1e4) + 1
    width = model.new_int_var(top // 2, top, "")
    member = [[model.new_bool_var("") for _ in range(k + 1)] for _ in x]
    for row in member:
        model.add_exactly_one(row)
    model.add(sum(row[k] for row in member) <= spare)
    for a, b, distance in zip(*np.triu_indices(len(x), 1), distances.tolist(), strict=True):
        if distance > top // 2:
            model.add(width >= distance).only_enforce_if(same := model.new_bool_var(""))
            for c in range(k):
                model.add_bool_or([~member[a][c], ~member[b][c], same])
    model.minimize(1e-4 * width)
    return run_cp_sat(model)


def real_data(peer=True):
    for name, k, spare in (
        ("iris", 3, 5),
        ("glass", 7, 10),
        ("vehicle", 4, 10),
        ("waveform21", 3, 50),
        ("shuttle", 7, 100),
    ):
        x = load(name)[0]
        result, seconds = timed(
            lambda x=x, k=k, spare=spare: sc.Model(x, k, outliers=spare).solve(
                DIAMETER, time_limit=CAP
            )
        )
        centres = KMeans(k, n_init=10, random_state=0).fit(x)
        labels = centres.labels_.copy()
        labels[np.argsort(-centres.transform(x).min(axis=1))[:spare]] = -1
        trimmed = DIAMETER.evaluate(sc.Data(x), labels)
        other = (
            cp_sat_diameter(x, k, spare, trimmed) if peer and len(x) < 300 else ("not tried", "")
        )
        yield [name, k, spare, verdict(result), seconds, f"{trimmed:.6g}", *other]


def warm_up():
    sc.Model(blobs(20_000, 3, 2)[0], 3, outliers=1).solve(DIAMETER)
    sc.Model(load("iris")[0], 3, outliers=3).solve(DIAMETER)


def run():
    warm_up()
    return f"""## Outliers and logic

The least diameter of 100,000 points in blobs and 10 far ones, with `outliers=10`, beside the blobs alone. Times are medians
of three runs. A CP-SAT model needs a clause for each pair, and cannot be built at this size.

{table(["k", "Columns", "Diameter", "Just those 10 left out", "s", "Blobs alone, s", "Ratio"], far_points())}

The least diameter of real data, within {CAP} s. The script runs k-means and drops the points farthest from their centres.
CP-SAT is told that the answer lies between half of the script's and all of it.

{table(["Data", "k", "Outliers", "satclust", "s", "Script", "CP-SAT", "s"], real_data())}

Negated limits on 10,000 points in the unit square, with six clusters:

{table(["Rule", "Result", "s"], negations())}"""
