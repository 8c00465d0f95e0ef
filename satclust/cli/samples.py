"""Made-up jobs for ``satclust demo --review``: a school, a map and some support tickets."""

import csv
import io
import itertools
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from satclust.cli import feedback
from satclust.cli.options import Options
from satclust.cli.session import Session

_GIRLS = "Ada Bea Chloé Dora Eva Farah Hana Ivy Léa Mina Nia Olga Priya Rosa Zoë"
_BOYS = "Ali Ben Cai Dev Émile Finn Gus Hugo José Kai Max Nils Omar Søren Tom"
_FAMILIES = "Berg Chen Costa Dubois Evans García Haddad Ito Khan Novák Okafor Rossi"
_TOPICS = (  # a sentence, and the words that may fill each gap in it
    "My {} card was {} {}|new,bank,travel|refused,blocked,swallowed|at the till,abroad,today",
    "I cannot {} {} {}|sign in to,log in to,open|the app,my account|since the update,at all",
    "When will the {} for my {} {}|refund,money back|order,ticket,return|arrive,be paid",
    "The {} to my {} is {}|transfer,payment|landlord,sister,savings|late,missing,pending",
    "How do I {} my {} {}|change,update,correct|address,phone number,name|online,today",
)
_OPENINGS = "", "Hello. ", "Please help. ", "This is the second time that I write. "
_SECONDS = 4


def _saved(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def _started(points: Path, **given: Any) -> Path:
    state = points.with_suffix(".satclust")
    with redirect_stdout(io.StringIO()):
        feedback.start(Options(points, delimiter=",", time_limit=_SECONDS, **given), state)
    return state


def school(folder: Path) -> Path:
    """72 pupils in circles of six friends, for three classes."""
    rng, n, rows = np.random.default_rng(0), 72, []
    girls, boys = (
        rng.permutation([f"{a} {b}" for a in each.split() for b in _FAMILIES.split()])
        for each in (_GIRLS, _BOYS)
    )
    names = np.concatenate([girls[: n // 2], boys[: n // 2]])
    for row in np.argsort(names).tolist():
        liking = np.where(np.arange(n) // 6 == row // 6, 25.0, 1) * (np.arange(n) != row)
        friends = rng.choice(names, 3, replace=False, p=liking / liking.sum())
        own = "FM"[row >= n // 2], int(rng.normal(68, 11)), "yes" if row % 8 == 0 else ""
        foe = names[(row + 7) % n] if row % 12 == 0 else ""
        rows.append([names[row], *own, ", ".join(friends), foe])
    header = "name", "sex", "score", "needs", "friends", "not with"
    return _started(
        _saved(folder / "school.csv", header, rows),
        id="name",
        cluster_names=("Ash", "Elm", "Oak"),
        wishes=("friends",),
        avoid=("not with",),
        balance=("sex", "score"),
        rule=("23 <= count() <= 25", "count(needs) <= 3", "mates() >= 1"),
    )


def territories(folder: Path) -> Path:
    """An island of hexagonal areas with two towns on it, for five territories."""
    cells = np.array(list(itertools.product(range(22), range(16))))
    xy = np.column_stack([cells[:, 0] + cells[:, 1] % 2 / 2, cells[:, 1] * 0.75**0.5])
    offsets = (xy - xy.mean(axis=0)) / [10, 6]
    coast = 0.9 + 0.15 * np.sin(3 * np.arctan2(*offsets.T))
    land = np.hypot(*offsets.T) < coast
    cells, xy = cells[land], xy[land]
    towns = np.exp(-((xy[:, None] - [[7, 5], [15, 8]]) ** 2).sum(axis=2) / 6).sum(axis=1)
    visits = np.rint(np.random.default_rng(0).uniform(5, 15, len(xy)) + 40 * towns).astype(int)
    names = [f"{chr(ord('A') + row)}{column + 1}" for column, row in cells.tolist()]
    touching = np.argwhere(np.triu(np.linalg.norm(xy[:, None] - xy, axis=2) < 1.1, 1))
    rows = zip(names, *xy.T.round(3), visits, strict=True)
    state = _started(
        _saved(folder / "map.csv", ["area", "x", "y", "visits"], rows),
        id="area",
        clusters=5,
        connected=True,
        edges=_saved(folder / "borders.csv", ["from", "to"], np.array(names)[touching]),
        size=(("visits", "5%"),),
    )
    angles, session = np.radians(np.arange(30, 390, 60)), Session.load(state)
    hexagon = np.column_stack([np.cos(angles), np.sin(angles)]) / 3**0.5
    session.outlines = {
        x: [(at + hexagon).ravel().tolist()] for x, at in zip(names, xy, strict=True)
    }
    session.save(state)
    return state


def tickets(folder: Path) -> Path:
    """Tickets on five topics, placed by the words in them."""
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer

    rng, texts = np.random.default_rng(0), []
    for topic in rng.choice(_TOPICS, 200):
        template, *slots = topic.split("|")
        words = (rng.choice(slot.split(",")) for slot in slots)
        texts.append(f"{rng.choice(_OPENINGS)}{template.format(*words)}.")
    vectors = TruncatedSVD(16, random_state=0).fit_transform(TfidfVectorizer().fit_transform(texts))
    header = ["ticket", "text", *(f"e{at}" for at in range(16))]
    rows = ([f"T{at + 1}", text, *vectors[at].round(4)] for at, text in enumerate(texts))
    points = _saved(folder / "tickets.csv", header, rows)
    return _started(points, id="ticket", ignore=("text",), clusters=5)


JOBS = {"A school": school, "A map": territories, "Support tickets": tickets}
