"""The page in a real browser, with real keys and drags."""

import shutil
import threading
from contextlib import contextmanager

import geopandas
import pytest
import shapely
from playwright.sync_api import expect, sync_playwright

import satclust as sc
from satclust.cli.review.server import listening
from tests.cli.plans import (
    BEST,
    CAI,
    ELM,
    FINN,
    FIRST,
    IVY,
    MARKUP,
    OAK,
    STATE,
    draft,
    rules,
    start_notes,
    start_school,
    valid,
)


@contextmanager
def browsing():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    server, faults = listening({"plan": lambda: STATE}, "secret", 0), []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    home = f"http://127.0.0.1:{server.port}/"
    expect.set_options(timeout=60_000)  # the first answer may have to compile
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        page = browser.new_context(viewport={"width": 1366, "height": 690}).new_page()
        page.on("request", lambda sent: sent.url.startswith(home) or faults.append(sent.url))
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(f"{home}?token=secret")
        settled(page, "")
        yield page
    server.shutdown()
    assert faults == []


def settled(page, outcome):
    expect(page.locator("#outcome")).to_contain_text(outcome)
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def card(page, title):
    return page.get_by_role("group", name=title)


def member(page, row):
    return page.locator(f'[data-row="{row}"]')


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def hold_over(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=6)
    page.mouse.move(end[0] + 1, end[1])
    expect(page.locator("#preview")).to_be_visible()


def pick(page, *rows):
    for row in rows:
        page.locator("#search").select_text()
        page.keyboard.type(f"NOTE {row}.")
        expect(member(page, 0)).to_be_hidden()
        member(page, row).press("Enter")
        expect(page.locator("#picked")).to_contain_text(f"note {row}.")


def test_dragging_and_a_second_tab(cli):
    start_school(cli)
    with browsing() as page:
        other = page.context.new_page()
        other.goto(page.url)
        hold_over(page, middle(member(page, CAI)), middle(card(page, "Elm").locator("h3")))
        expect(card(page, "Elm").locator(".outside")).to_contain_text("4")
        assert draft() == {}
        page.mouse.up()
        settled(page, "That breaks a rule")
        assert (valid(), draft()) == (FIRST, {CAI: ELM})
        expect(card(other, "Elm")).to_contain_text("Cai")
        with page.expect_download() as download:
            page.get_by_role("button", name="CSV").click()
        assert "should be exactly 3" in download.value.path().read_text(encoding="utf-8")
        settled(page, "")
        page.click("#discard")
        settled(page, "Back at")

        hold_over(page, middle(member(page, FINN)), middle(member(page, IVY).locator(".swap")))
        page.mouse.up()
        settled(page, "Ivy: from Oak to Elm")
        assert valid() == BEST


def test_the_keyboard_alone(cli):
    start_school(cli)
    with browsing() as page:

        def press(*keys):
            for key in keys:
                page.keyboard.press(key)

        press("/", "Enter")
        expect(member(page, 0)).to_be_focused()
        press("ArrowDown", "ArrowDown", "Enter")
        expect(page.locator("#picked")).to_contain_text("Cai")
        press("m", "ArrowDown", "Enter")
        settled(page, "Cai: from Ash to Oak")
        expect(member(page, CAI)).to_be_focused()
        assert draft() == {CAI: OAK}
        press("u")
        settled(page, "Undone")

        press("ArrowRight", "Enter")
        expect(page.locator("#picked")).to_contain_text("Finn")
        press("ArrowRight", "Enter")
        expect(page.locator("#picked")).to_contain_text("Swap")
        press("x")
        settled(page, "Ivy: from Oak to Elm")
        assert valid() == BEST
        press("Enter")
        expect(page.locator("#picked")).to_contain_text("Ivy")
        press("l")
        settled(page, "Locked 1")
        assert rules()[-1].cells.tolist() == [[IVY, ELM]]


def test_locking_improving_and_a_rule(cli):
    start_school(cli)
    with browsing() as page:
        page.get_by_label("Lock all of Ash").click()
        settled(page, "Locked 3")
        page.click("#improve")
        settled(page, "the best that was found")
        assert valid() == FIRST
        page.get_by_role("button", name="Apply").click()
        settled(page, "Accepted")
        assert valid()[:3] == FIRST[:3] and valid()[FINN] == valid()[6] != valid()[IVY]

        page.click("#tab-rules")
        page.locator("#rule").press_sequentially("together('Dev', 'Gus')")
        page.keyboard.press("Enter")
        settled(page, "These cannot all hold")
        page.get_by_label("Switch off: in each cluster, the number of members among").click()
        settled(page, "Switched off")
        page.press("#rule", "Enter")
        settled(page, "Added")
        assert valid()[3] == valid()[6]


def test_a_map_is_in_proportion_and_takes_drags(cli):
    squares = [shapely.box(x, y, x + 1, y + 1) for x in range(4) for y in range(2)]
    areas = {"name": list("ABCDEFGH"), "part": [0] * 4 + [1] * 4}
    geopandas.GeoDataFrame(areas, geometry=squares, crs=4326).to_file("areas.geojson")
    start = f"feedback start areas.geojson {STATE} --id name --label-column part --connected"
    assert cli(start).status == 0
    with browsing() as page:
        box, (x, y) = page.locator("#map").bounding_box(), middle(page.locator("#map"))
        side = min((box["width"] - 30) / 4, (box["height"] - 30) / 2)
        in_d, in_f = (x - 0.9 * side, y - 0.9 * side), (x + side / 2, y - side / 2)
        page.mouse.move(*in_d)
        expect(page.locator("#hover")).to_contain_text("D (cluster 0)")
        page.mouse.click(*in_d)
        expect(page.locator("#picked h2")).to_contain_text("D")
        hold_over(page, in_d, in_f)
        page.mouse.up()
        settled(page, "D: from cluster 0 to cluster 1")
        assert valid() == [0, 0, 0, 1, 1, 1, 1, 1]
        expect(page.locator("#legend")).to_contain_text("cluster 1 (5)")


def test_answers_about_pairs(cli):
    start_notes(cli)
    with browsing() as page:
        expect(page.locator("#pair")).to_contain_text(MARKUP)
        page.keyboard.press("s")
        settled(page, "Saved")
        assert isinstance(rules()[0], sc.MustLink)
        page.click("#tab-rules")
        expect(page.locator("#rules")).to_contain_text(MARKUP)
        page.keyboard.press("u")
        settled(page, "Undone")
        assert rules() == () and page.locator("img").count() == 0


def test_dropping_instead_is_one_step_or_none(cli):
    start_notes(cli)
    cli(f"feedback add {STATE} --must-link n1 n25 --must-link n1 n26 --must-link n26 n25")
    before = rules()
    with browsing() as page:
        pick(page, 25, 1)
        page.get_by_role("button", name="Keep apart").click()
        settled(page, "That contradicts")
        page.get_by_label("Drop this instead").first.click()
        settled(page, "Nothing was dropped")
        assert rules() == before
        page.get_by_label("Drop this as well").first.click()
        settled(page, "Saved")
        assert len(rules()) == 2 and rules()[-1] == sc.CannotLink("n25", "n1")
        page.keyboard.press("u")
        settled(page, "Undone")
        assert rules() == before


def test_a_double_click_or_a_held_key_acts_once(cli):
    start_notes(cli)
    cli(f"feedback add {STATE} --must-link n1 n2 --must-link n3 n4 --must-link n5 n6")
    with browsing() as page:
        page.click("#skip")  # so that nothing is left to compile, and the next action is quick
        settled(page, "Skipped")
        page.evaluate("""async () => {
            same.click();
            await new Promise((done) => setTimeout(done, 300));
            same.click();
        }""")
        settled(page, "Saved")
        assert len(rules()) == 4
        page.click("#tab-rules")
        page.get_by_label("Remove:").first.focus()
        for _ in range(3):
            page.keyboard.down("Enter")  # each but the first is a repeat
            settled(page, "Removed")
        assert len(rules()) == 3


def test_outliers_and_very_many_clusters_show_as_they_are(cli):
    model = sc.Model(1_203, 1_200, outliers=3)
    sc.IncrementalClustering(model, [*range(1_200), -1, -1, -1]).save(STATE)
    with browsing() as page:
        expect(page.locator("#totals")).to_contain_text("in 1,200 clusters, with 3 left out")
        expect(card(page, "outliers").locator(".member")).to_have_count(3)
        page.fill("#search", "1199")
        expect(card(page, "cluster 1199").locator(".member")).to_have_count(1)
