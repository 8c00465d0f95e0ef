"""The review page: its guards and its file, and then the page itself in a real browser."""

import csv
import io
import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import satclust as sc
from satclust.cli.review.desk import Desk
from satclust.cli.review.server import application, listening

MARKUP = "<img src=x onerror=alert(1)>"
STATE = Path("notes.state")


@pytest.fixture
def state(cli):
    """Three groups of twenty notes."""
    x = np.random.default_rng(0).normal(size=(60, 2)) + 6 * np.eye(3, 2).repeat(20, axis=0)
    rows = [(f"n{row}", *x[row], f"={MARKUP} note {row}.") for row in range(60)]
    with open("notes.csv", "w", newline="") as file:
        csv.writer(file).writerows([("id", "x", "y", "text"), *rows])
    assert cli("feedback start notes.csv notes.state -k 3 --id id --ignore text").status == 0


def saved():
    return sc.IncrementalClustering.load(STATE).model.constraints


class Tab:
    def __init__(self, desk):
        self.client = application(desk, "secret", 81).test_client()
        self.seen = self.ask("/api/overview").json

    def ask(self, path, host="127.0.0.1:81", token="secret", **options):
        method = "POST" if "json" in options else "GET"
        return self.client.open(
            f"{path}?token={token}", base_url=f"http://{host}", method=method, **options
        )

    def act(self, action, **given):
        known = {key: self.seen[key] for key in ("points", "version")}
        return self.ask(f"/api/{action}", json=known | given)


@pytest.mark.parametrize(
    "options",
    [
        {"token": ""},
        {"token": "sécret"},
        {"host": "other.test:81"},
        {"headers": {"Origin": "http://127.0.0.1:82"}},
        {"headers": {"Origin": "null"}},
    ],
)
def test_strangers_get_nothing(state, options):
    tab = Tab(Desk(STATE))
    for path in "/", "/labels.csv", "/api/overview", "/assets/review.js":
        assert (tab.ask(path).status_code, tab.ask(path, **options).status_code) == (200, 403)
    answer = {"rows": [0, 1], "points": tab.seen["points"]}
    assert tab.ask("/api/same", json=answer, **options).status_code == 403
    assert saved() == ()


@pytest.mark.parametrize("rows", [None, [0], [0, 0], [0, 60], [-1, 2], ["a", "b"], [[0], [1]]])
def test_bad_rows_are_refused(state, rows):
    assert "takes 2 of the 60" in Tab(Desk(STATE)).act("same", rows=rows).json["error"]


def test_tabs_and_commands_keep_each_others_answers(state, cli):
    desk = Desk(STATE)
    first, second = Tab(desk), Tab(Desk(STATE))
    assert first.act("same", rows=[0, 1]).json["accepted"]
    cli("feedback add notes.state --cannot-link n2 n30 --strategy learn")
    assert second.act("different", rows=[3, 50]).json["accepted"]
    assert "newer change" in first.act("undo").json["error"]
    assert len(saved()) == 3
    cli("feedback remove-points notes.state n0")
    assert "points have changed" in first.act("same", rows=[4, 5]).json["error"]
    assert Tab(desk).act("undo").json["accepted"]
    assert Tab(desk).seen["count"] == 60


def test_a_state_from_python_shows_its_coordinates(cli):
    sc.IncrementalClustering(sc.Model([0, 1.5, 10, 12], 2), [0, 0, 1, 1]).save(STATE)
    tab = Tab(Desk(STATE))
    assert tab.seen["columns"] == ["row", "column 0"]
    assert ["1", "1.5"] in [each["cells"] for each in tab.ask("/api/members").json["records"]]


def test_a_restart_resumes_after_a_skip(state):
    tab = Tab(Desk(STATE))
    tab.act("skip", rows=[each["row"] for each in tab.seen["question"]])
    later = Tab(Desk(STATE))
    assert (
        later.seen["question"] == tab.ask("/api/overview").json["question"] != tab.seen["question"]
    )
    later.act("undo")
    assert later.ask("/api/overview").json["question"] == tab.seen["question"]


def test_an_answer_that_is_not_saved_is_not_kept(state, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    tab = Tab(Desk(STATE))
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        assert "No space" in tab.act("same", rows=[0, 1]).json["error"]
    assert tab.ask("/api/constraints").json["constraints"] == []


@pytest.fixture
def page(state):
    with browsing() as page:
        yield page


@contextmanager
def browsing():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    server, faults = listening(Desk(STATE), "secret", 0), []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    home = f"http://127.0.0.1:{server.port}/"
    expect.set_options(timeout=60_000)  # the first answer may have to compile
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        page.on("request", lambda sent: sent.url.startswith(home) or faults.append(sent.url))
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(f"{home}?token=secret")
        yield page
    server.shutdown()
    assert faults == []


def settled(page, outcome):
    expect(page.locator("#outcome")).to_contain_text(outcome)
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def pick(page, *rows):
    page.select_option("#cluster", "")
    for row in rows:
        page.fill("#search", f"NOTE {row}.")
        page.get_by_label(f"Pick n{row}", exact=True).press("Enter")
        expect(page.locator("#pair")).to_contain_text(f"note {row}.")
    expect(page.locator("#asking")).to_be_focused()


def test_a_review_in_the_browser(page):
    settled(page, "")
    expect(page.locator("#pair")).to_contain_text(MARKUP)
    page.keyboard.press("s")
    settled(page, "Saved")
    assert isinstance(saved()[0], sc.MustLink)
    page.keyboard.press("u")
    settled(page, "Undone")

    pick(page, 1, 25)
    page.keyboard.press("s")
    settled(page, "Moved")
    pick(page, 25, 1)
    page.keyboard.press("d")
    settled(page, "That contradicts")
    page.get_by_label("Drop this instead: 'n1' and 'n25' must be together").press("Enter")
    settled(page, "Saved: 'n25' and 'n1' must be apart")
    assert saved() == (sc.CannotLink("n25", "n1"),)
    page.get_by_label("Remove: 'n25'").click()
    settled(page, "Dropped")

    before = sc.IncrementalClustering.load(STATE).labels
    page.get_by_label("Cluster for n1", exact=True).click()
    page.keyboard.type("2")
    page.keyboard.press("Enter")
    settled(page, "n1 to 2")
    labels = sc.IncrementalClustering.load(STATE).labels
    assert before[1] != 2 and (labels[before == 2] == labels[1]).all()
    with page.expect_download() as download:
        page.get_by_text("Download").click()
    table = list(csv.reader(io.StringIO(download.value.path().read_text())))
    assert table[2][3:] == [f"'={MARKUP} note 1.", "2"]

    for at in 10, 50:
        page.locator("#picture").scroll_into_view_if_needed()
        box = page.locator("#picture .trace").first.locator(".point").nth(at).bounding_box()
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=50)
        expect(page.locator("#pair")).to_contain_text(f"note {at}.")
        page.wait_for_timeout(500)  # or it would be a double click
    page.click("#different")
    settled(page, "Saved: 'n10' and 'n50' must be apart")
    assert page.locator("img").count() == 0


def test_dropping_instead_is_one_step_or_none(cli, state):
    chain = "--must-link n1 n25 --must-link n1 n26 --must-link n26 n25"
    cli(f"feedback add notes.state {chain}")
    before = saved()
    with browsing() as page:
        settled(page, "")
        pick(page, 25, 1)
        page.keyboard.press("d")
        settled(page, "That contradicts")
        page.get_by_label("Drop this instead").first.click()
        settled(page, "Nothing was dropped")
        assert saved() == before
        page.get_by_label("Drop this as well").first.click()
        settled(page, "Saved")
        assert len(saved()) == 2 and saved()[-1] == sc.CannotLink("n25", "n1")
        page.keyboard.press("u")
        settled(page, "Undone")
        assert saved() == before


def test_a_double_click_or_a_held_key_acts_once(cli, state):
    cli("feedback add notes.state --must-link n1 n2 --must-link n3 n4 --must-link n5 n6")
    with browsing() as page:
        settled(page, "")
        page.click("#skip")  # so that nothing is left to compile, and the next action is quick
        settled(page, "Skipped")
        page.evaluate("""async () => {
            same.click();
            await new Promise((done) => setTimeout(done, 300));
            same.click();
        }""")
        settled(page, "Saved")
        assert len(saved()) == 4
        page.get_by_label("Remove:").first.focus()
        for _ in range(3):
            page.keyboard.down("Enter")  # each but the first is a repeat
            settled(page, "Dropped")
        assert len(saved()) == 3


def test_outliers_and_very_many_clusters_show_as_they_are(cli):
    model = sc.Model(1_203, 1_200, outliers=3)
    sc.IncrementalClustering(model, [*range(1_200), -1, -1, -1]).save(STATE)
    with browsing() as page:
        expect(page.locator("#totals")).to_contain_text("in 1,200 clusters, with 3 left out")
        page.select_option("#cluster", "-1")
        expect(page.get_by_label("Cluster for 1200")).to_have_value("")
        page.select_option("#cluster", "1199")
        expect(page.get_by_label("Cluster for 1199")).to_have_value("1199")
