"""Record linkage with one record per source, beside greedy merging."""

import io
import json
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.sparse import triu
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.cluster import pair_confusion_matrix

import satclust as sc
from benchmarks.common import data_dir, in_own_process, peak_megabytes, table, timed
from satclust.cli import main

ANSWERS = 100


def greedy(n, pairs, scores, source):
    """Join the best pair first, unless the two groups have a source in common."""
    leader, sources = list(range(n)), [1 << each for each in source.tolist()]

    def find(a):
        while leader[a] != a:
            leader[a] = a = leader[leader[a]]
        return a

    for a, b in pairs[np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)]].tolist():
        a, b = find(a), find(b)
        if not sources[a] & sources[b]:
            leader[a], sources[b] = b, sources[a] | sources[b]
    return np.unique([find(a) for a in range(n)], return_inverse=True)[1]


def scored(texts, source, threshold):
    """The cosine of letter triples, less a threshold, for pairs of two sources above half of it."""
    vectors = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32
    ).fit_transform(texts)
    found = []
    for first in range(0, len(texts), 1_000):
        block = triu(vectors[first : first + 1_000] @ vectors.T, first + 1)
        kept = (block.data > threshold / 2) & (source[block.row + first] != source[block.col])
        found.append(np.column_stack([block.row + first, block.col, block.data - threshold])[kept])
    found = np.concatenate(found)
    return found[:, :2].astype(int), found[:, 2]


def f1(truth, labels):
    (_, extra), (missed, right) = pair_confusion_matrix(truth, labels)
    return f"{2 * right / (2 * right + extra + missed):.4f}"


def compared(truth, pairs, scores, source, n_jobs=1):
    model, objective = (
        sc.Model(len(truth), None, [sc.OnePer(source)]),
        sc.MinimizeDisagreement(pairs, scores),
    )
    result, seconds = timed(lambda: model.solve(objective, n_jobs=n_jobs))
    memory = peak_megabytes()
    peer, its_seconds = timed(lambda: greedy(len(truth), pairs, scores, source))
    own = result.value, f"{1 - result.bound / result.value:.2%}", f1(truth, result.labels), seconds
    return [
        len(truth),
        len(pairs),
        *own,
        objective.evaluate(model.data, peer),
        f1(truth, peer),
        its_seconds,
        memory,
    ]


def real_jobs():
    folder = data_dir() / "signed" / "entities"
    geo, music = (
        pd.read_csv(folder / name, keep_default_na=False) for name in ("geo.csv", "music-20.csv.gz")
    )
    songs = music.title + " " + music.artist + " " + music.album
    for name, frame, texts in ("Geo", geo, geo.name), ("Music-20", music, songs):
        for threshold in 0.4, 0.5, 0.6:
            source, truth = frame.source.to_numpy(), frame.entity.to_numpy()
            yield f"{name}, {threshold}", truth, *scored(texts, source, threshold), source


def linked(folder, pairs, scores, source):
    """What `satclust link` prints as JSON, with its state saved in the folder."""
    pd.DataFrame(pairs, columns=["left", "right"]).assign(score=scores).to_csv(
        folder / "s.csv", index=False
    )
    pd.DataFrame({"id": range(len(source)), "source": source}).to_csv(folder / "r.csv", index=False)
    arguments = ["link", folder / "s.csv", "--records", folder / "r.csv", "--one-per", "source"]
    with redirect_stdout(io.StringIO()) as printed:
        main(list(map(str, [*arguments, "--state", folder / "state", "--json"])))
    return json.loads(printed.getvalue())


def wrong_pairs(truth, labels):
    (_, extra), (missed, _) = pair_confusion_matrix(truth, labels)
    return int(extra + missed) // 2


def mended(state, truth, strategy, listed=None):
    """The wrong pairs that true answers remove: about some listed pairs, or those suggested."""
    live = sc.IncrementalClustering.load(state)
    before = wrong_pairs(truth, live.labels)
    for turn in range(ANSWERS):
        a, b = live.suggest()[0] if listed is None else map(str, listed[turn])
        kind = sc.MustLink if truth[int(a)] == truth[int(b)] else sc.CannotLink
        live.add(kind(a, b), strategy=strategy)
    return before - wrong_pairs(truth, live.labels)


def real():
    """The rows of three tables: the objective as it is, the command, and the questions."""
    for name, truth, pairs, scores, source in real_jobs():
        plain = compared(truth, pairs, scores, source)[:-1]
        with TemporaryDirectory() as folder:
            found, seconds = timed(partial(linked, Path(folder), pairs, scores, source))
            nearest, state = pairs[np.argsort(np.abs(scores))], Path(folder, "state")
            answers = [
                mended(state, truth, strategy, listed)
                for strategy in ("learn", "fewest_moves")
                for listed in (None, nearest)
            ]
        yield (
            [name, *plain],
            [name, found["against"], f1(truth, found["labels"]), plain[-2], seconds],
            [name, wrong_pairs(truth, found["labels"]), *answers],
        )


def generated(n, wrong):
    """Entities of one to five records. Each true pair is scored, and others near by in the file."""
    rng, slots = np.random.default_rng(0), np.arange(n * 5 // 3)
    truth, source = np.divmod(np.sort(rng.choice(slots, n, replace=False)), 5)
    pairs = np.concatenate(
        [np.flatnonzero(truth[:-d] == truth[d:])[:, None] + [0, d] for d in range(1, 5)]
    )
    first = rng.integers(n, size=5 * n - len(pairs))
    pairs = np.concatenate(
        [pairs, np.column_stack([first, (first + rng.integers(5, 200, len(first))) % n])]
    )
    signs = np.where(
        (truth[pairs[:, 0]] == truth[pairs[:, 1]]) == (rng.random(len(pairs)) > wrong), 1, -1
    )
    order = rng.permutation(n)
    back = np.argsort(order)
    return truth[order], back[pairs], signs * rng.random(len(pairs)), source[order]


def _warmed(n, wrong, n_jobs):
    warm_up()
    return compared(*generated(n, wrong), n_jobs)


def scale():
    for n, wrong, n_jobs in (
        (100_000, 0.02, 1),
        (1_000_000, 0.02, 1),
        (1_000_000, 0.02, 2),
        (1_000_000, 0.05, 1),
    ):
        yield [f"{wrong:.0%} wrong, n_jobs={n_jobs}", *in_own_process(_warmed, n, wrong, n_jobs)]


def warm_up():
    compared(*generated(2_000, 0.1))


def run():
    warm_up()
    header = [
        "Job",
        "Records",
        "Pairs",
        "Disagreement",
        "Proved gap",
        "Pair F1",
        "s",
        "Greedy",
        "Its F1",
        "s",
    ]
    plain, command, questions = zip(*real(), strict=True)
    return f"""## Record linkage

`MinimizeDisagreement` with `OnePer(source)` and any number of clusters, with default settings. The peer joins the best
pair first, unless the groups have a source in common.

Real records. A score is the TF-IDF cosine of letter triples less the threshold that the row names: of the place's name,
or of title, artist and album. Pairs from two sources are listed from half the threshold up.

{table(header, plain)}

The same through `satclust link --one-per source`, which [weighs the scores below the threshold](../duplicates.md#scores-below-the-threshold). The seconds include the files.

{table(["Job", "Weight", "Pair F1", "Greedy's", "s"], command)}

From there, the wrong pairs that {ANSWERS} true answers remove: about the pairs that `suggest` picks one at a time, or about those whose scores are nearest the threshold.
Answers are added under `"learn"`, or with the fewest moves.

{table(["Job", "Wrong pairs", "Learn: suggested", "Nearest", "Fewest moves: suggested", "Nearest"], questions)}

Generated records, in entities of one to five. Every true pair has a score, as have other pairs up to five for each
record. A score's size is uniform from 0 to 1, and its sign is wrong by the chance given. Memory includes the input.

{table([*header, "Peak MB"], scale())}"""
