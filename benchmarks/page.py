"""The page in a real browser, on 2,000 people and on 100,000 sites; and its suspects."""

import io
import shutil
import threading
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright
from scipy.spatial import KDTree

import satclust as sc
from benchmarks.common import banking, table, timed
from benchmarks.learning import scaled, started
from satclust.cli import feedback
from satclust.cli.options import Options
from satclust.cli.review.actions import Actions
from satclust.cli.review.server import listening
from satclust.cli.session import Session
from satclust.files.table import id_table

MOVES = 20
#: Seconds from a call in the page until what it has changed is painted.
UNTIL_PAINTED = """async (given) => {
    const started = performance.now();
    await %s;
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return (performance.now() - started) / 1000;
}"""
ANSWER = "send('answer', given).then(refresh)"


def state_of(frame: pd.DataFrame, path: Path, **options) -> Path:
    frame.to_csv(path, index=False)
    with redirect_stdout(io.StringIO()):
        feedback.start(Options(path, id="name", time_limit=10, **options), path.with_suffix(""))
    return path.with_suffix("")


def school(folder: Path, n: int = 2_000) -> Path:
    rng, names = np.random.default_rng(0), np.array([f"pupil {row}" for row in range(n)])
    friends = names[(np.arange(n)[:, None] + [1, 3, 7]) % n]
    columns = {"name": names, "sex": rng.choice(["F", "M"], n), "score": rng.normal(68, 11, n)}
    frame = pd.DataFrame(columns | {"friends": list(map(", ".join, friends))})
    goals = {"wishes": ("friends",), "balance": ("sex", "score")}
    return state_of(
        frame, folder / "school.csv", clusters=80, rule=("24 <= count() <= 26",), **goals
    )


def sites(folder: Path, n: int = 100_000) -> Path:
    xy = np.random.default_rng(0).uniform(0, 1_000, (n, 2)).round(3)
    frame = pd.DataFrame({"name": [f"town {row}" for row in range(n)], "x": xy.T[0], "y": xy.T[1]})
    return state_of(frame, folder / "sites.csv", clusters=20, max_size=n // 18)


@contextmanager
def opened(state: Path):
    """The page, and the seconds that it took to open."""
    server = listening({"job": lambda: state}, "token", 0)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 690})

        def load():
            page.goto(f"http://127.0.0.1:{server.port}/?token=token")
            page.wait_for_selector("body[aria-busy=false]")

        yield page, timed(load)[1]
    server.shutdown()


def waits(name: str, state: Path):
    live, rng = Session.load(state).live, np.random.default_rng(0)
    labels, k = live.labels, live.model.n_labels
    rows = rng.choice(len(labels), MOVES, replace=False).tolist()
    moves = [{"rows": [row], "cluster": int(labels[row] + 1) % k} for row in rows]
    with opened(state) as (page, seconds):

        def measured(what, call, arguments):
            times = [page.evaluate(UNTIL_PAINTED % call, each) for each in arguments]
            return [name, what, np.median(times), max(times)]

        yield [name, "Open the page", seconds, ""]
        if (xy := live.model.data.coordinates) is not None:
            nearest = KDTree(xy).query(xy[rows], 2)[1].tolist()
            pairs = [{"rows": pair, "same": False} for pair in nearest]
            yield measured("Part two neighbours, on the map", ANSWER, pairs)
            moved = np.count_nonzero(Session.load(state).live.labels != labels)
            yield [name, f"({moved} points moved for {MOVES} such answers)", "", ""]
            yield measured("Draw the map again", "paint()", range(5))
        page.evaluate("openTab('board')")
        yield measured("Show the totals of a move, during the drag", "preview(given)", moves)
        yield measured("Make the move, save it and draw the board", "act('move', given)", moves)
        search = "(document.getElementById('search').value = given, refresh())"
        yield measured("Search", search, [f" {row}" for row in rows])


def suspects(name: str, x: np.ndarray, classes: np.ndarray, answers: int = 80):
    """Of the answers that are wrong, one in twenty, those that the page marks."""
    counts = np.zeros(3, int)
    for seed in range(3):
        live, rng, wrong = started(x, classes, seed), np.random.default_rng(seed), []
        for _ in range(answers):
            ((a, b),), mistaken = live.suggest(), rng.random() < 0.05
            link = (sc.MustLink if (classes[a] == classes[b]) != mistaken else sc.CannotLink)(a, b)
            wrong += [[a, b]] * mistaken
            live.add(link, strategy="learn")
        rows = id_table(Path(name), "row", list(map(str, range(len(x)))))
        listed = Actions(Session(live, rows, [])).rules.listing("")["rules"]
        marked = [each["rows"] for each in listed if each["suspect"]]
        counts += len(wrong), sum(pair in marked for pair in wrong), len(marked)
    return [name, *counts.tolist()]


def run() -> str:
    with TemporaryDirectory() as folder:
        times = [
            *waits("2,000 pupils", school(Path(folder))),
            *waits("100,000 sites", sites(Path(folder))),
        ]
    x, topics = banking()
    few = np.isin(topics, np.unique(topics)[:10])
    sets = {name: scaled(name) for name in ("iris", "wine", "segmentation", "digits")}
    sets["Banking77, ten topics"] = x[few], topics[few]
    marks = [suspects(name, *data) for name, data in sets.items()]
    return f"""## The page

Seconds in Chromium, which shares the two cores with the server, from a call in the page until its result is painted, over {MOVES} random
records. The pupils are in 80 classes of 24 to 26, with three wishes each and two columns to balance. The sites are in 20 clusters of limited
size. The longest is mostly the first.

{table(["Job", "Step", "Median", "Longest"], times)}

The suspects after 80 answers to the page's questions, of which one in twenty is wrong, summed over three seeds:

{table(["Data", "Wrong answers", "Of those, marked", "Marked in all"], marks)}"""
