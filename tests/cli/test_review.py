"""The page's server: its guards, its file, and each action."""

import csv
import io
import itertools
import time
from pathlib import Path
from string import ascii_letters
from zipfile import ZipFile

import numpy as np
import pytest

import satclust as sc
from satclust.cli import reviewing, samples
from satclust.cli.review.server import application
from satclust.cli.session import Session
from tests.cli.plans import (
    ADA,
    ASH,
    BEA,
    BEST,
    CAI,
    DEV,
    ELM,
    EMILE,
    FINN,
    FIRST,
    GUS,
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


class Tab:
    """A client of a server of its own, as after a restart."""

    def __init__(self, state=STATE):
        self.client = application({"plan": lambda: state}, "secret", 81).test_client()
        self.seen, self.offer = self.read("overview"), None

    def ask(self, path, host="127.0.0.1:81", token="secret", **options):
        method = "POST" if "json" in options else "GET"
        return self.client.open(
            f"{path}?token={token}", base_url=f"http://{host}", method=method, **options
        )

    def read(self, part, **given):
        return self.ask(f"/read/{part}", json=given).json

    def act(self, action, **given):
        known = {key: self.seen[key] for key in ("points", "version")}
        report = self.ask(f"/do/{action}", json=known | {"offer": self.offer} | given).json
        self.offer = report.get("offer")
        if "error" not in report:
            self.seen = self.read("overview")
        return report

    def improved(self):
        assert self.act("improve")["searching"]
        return self.searched()

    def searched(self, stop=False):
        while (report := self.read("search", stop=stop)).get("searching"):
            time.sleep(0.02)
        self.offer = report.get("offer")
        return report

    def rule(self, words):
        return next(x for x in self.read("rules")["rules"] if words in x["text"])

    @property
    def shown(self):
        return self.read("labels")["labels"]


@pytest.fixture
def school(cli):
    start_school(cli)
    return Tab()


@pytest.fixture
def notes(cli):
    start_notes(cli)
    return Tab()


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
def test_strangers_get_nothing(school, options):
    for path in "/", "/download/clusters.csv", "/version", "/assets/review.js":
        assert (school.ask(path).status_code, school.ask(path, **options).status_code) == (200, 403)
    move = {"rows": [FINN, IVY], "points": school.seen["points"]}
    for path in "/read/overview", "/do/move":
        assert school.ask(path, json=move, **options).status_code == 403
    assert valid() == FIRST


def test_errors_are_plain_sentences(school, monkeypatch):
    for rows in None, [0], [0, 0], [0, 9], [-1, 2], ["a", "b"], [[0], [1]]:
        assert school.act("answer", rows=rows)["error"] == "That takes 2 of the 9 records."
    assert school.act("move", rows=[0], cluster=3)["error"] == "There is no such cluster."
    assert school.act("undo")["error"] == "There is nothing to undo."
    assert "Did you mean needs?" in school.act("add_rule", text="count(neds) < 2")["error"]
    assert "Reload the page" in school.read("nothing")["error"]
    monkeypatch.setattr("satclust.cli.review.edits.moved", lambda *_: 1 / 0)
    assert school.act("move", rows=[0, 3])["error"].startswith("Something went wrong, and nothing")


def test_a_change_that_is_not_saved_is_not_kept(school, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        assert "No space" in school.act("move", rows=[FINN, IVY])["error"]
    assert school.shown == valid() == FIRST


def test_tabs_and_commands_keep_each_others_answers(notes, cli):
    second = Tab()
    assert notes.act("answer", rows=[0, 1], same=True)["changed"]
    cli(f"feedback add {STATE} --cannot-link n2 n30 --strategy learn")
    assert second.act("answer", rows=[3, 50], same=False)["changed"]
    assert "newer change" in notes.act("undo")["error"]
    assert len(rules()) == 3
    cli(f"feedback remove-points {STATE} n0")
    assert "points have changed" in notes.act("answer", rows=[4, 5])["error"]
    assert Tab().act("undo")["changed"]
    assert Tab().seen["count"] == 60


def test_a_move_that_breaks_a_rule_is_a_draft_beside_the_valid_labels(school):
    preview = school.read("preview", rows=[CAI], cluster=ELM)
    effects = school.act("move", rows=[CAI], cluster=ELM)["effects"]
    assert effects["moved"] == preview["moved"] == [[CAI, "Cai", "Ash", "Elm"]]
    assert "in 'Elm', the number of members is 4, but should be exactly 3" in effects["breaks"]
    assert "Cai, wishes met: from 1 to 0" in effects["worse"]
    size = effects["totals"][str(ELM)][0]
    assert (size["heading"], size["value"], size["outside"]) == ("size", "4", True)
    assert (valid(), draft(), Tab().shown[CAI]) == (FIRST, {CAI: ELM}, ELM)

    school.act("move", rows=[CAI], cluster=OAK)
    assert draft() == {CAI: OAK}
    school.act("move", rows=[IVY], cluster=ASH)
    assert (draft(), valid()[CAI], valid()[IVY]) == ({}, OAK, ASH)
    for earlier in {CAI: OAK}, {CAI: ELM}, {}:
        Tab().act("undo")
        assert (valid(), draft()) == (FIRST, earlier)


def test_mending_moves_the_fewest_others(school):
    model = sc.IncrementalClustering.load(STATE).model
    allowed = [x for x in set(itertools.permutations(FIRST)) if not model.violations(x)]
    for row, cluster in (CAI, ELM), (ADA, OAK):
        school.act("move", rows=[row], cluster=cluster)
        school.act("mend")
        fewest = min(np.not_equal(x, FIRST).sum() for x in allowed if x[row] == cluster)
        assert (valid()[row], np.not_equal(valid(), FIRST).sum(), draft()) == (cluster, fewest, {})
        school.act("undo")
        school.act("discard")
        assert school.shown == FIRST


def test_mending_leaves_earlier_moves_alone(school):
    school.act("move", rows=[FINN, CAI])
    school.act("move", rows=[BEA], cluster=ELM)
    school.act("mend")
    assert [valid()[row] for row in (FINN, CAI, BEA, EMILE)] == [ASH, ELM, ELM, ASH]


def test_a_draft_that_the_locks_forbid_stays_a_draft(school):
    school.act("lock", rows=[DEV], on=True)
    school.act("move", rows=[ADA], cluster=ELM)
    assert "'Dev' must be in 'Elm'" in school.act("mend")["conflict"]["rules"]
    assert draft() == {ADA: ELM}


def test_commands_go_on_from_the_valid_labels_and_keep_the_draft(school, cli):
    school.act("move", rows=[IVY], cluster=ASH)
    assert cli(f"feedback show {STATE} --json").json["labels"] == FIRST
    assert cli(f"feedback add {STATE} --cannot-link Ada Gus").status == 0
    assert cli(f"feedback undo {STATE}").status == 0
    assert draft() == {IVY: ASH}


def test_a_draft_follows_its_rows(notes, cli):
    notes.act("answer", rows=[5, 6], same=True)
    other = (valid()[5] + 1) % 3
    notes.act("move", rows=[5], cluster=other)
    cli(f"feedback remove-points {STATE} n0 n1")
    assert draft() == {3: other}
    Tab().act("move", rows=[4], cluster=3 - other - valid()[4])
    later = draft()[4]
    cli(f"feedback undo {STATE}")
    assert draft() == {5: other, 6: later}
    Tab().act("undo")
    assert draft() == {5: other}


def test_improving_keeps_the_locks_and_waits_to_be_accepted(school):
    school.act("lock", rows=[FINN], on=True)
    if school.improved().get("offer"):
        school.act("accept")
    assert valid()[FINN] == ELM
    while Tab().act("undo").get("changed"):
        pass
    tab = Tab()
    tab.act("lock", rows=[ADA, DEV], on=True)
    assert [name for _, name, *_ in tab.improved()["effects"]["moved"]] == ["Finn", "Ivy"]
    assert valid() == FIRST
    tab.act("accept")
    assert valid() == BEST
    assert "no longer on offer" in tab.act("accept")["error"]


def test_a_locked_cluster_takes_nobody_new(cli):
    sc.IncrementalClustering(sc.Model([0, 1, 2, 10, 11], 2), [0, 0, 1, 1, 1]).save(STATE)
    tab = Tab()
    assert tab.improved()["offer"]
    tab.act("lock", cluster=0, on=True)
    assert tab.improved()["message"].startswith("Nothing better")
    assert len(rules()) == 1


def test_stopping_keeps_the_best_so_far(cli):
    x = np.random.default_rng(0).normal(size=(3_000, 4))
    model = sc.Model(x, 30, [sc.ClusterSize(95, 105)])
    sc.IncrementalClustering(model, np.arange(3_000) % 30).save(STATE)
    tab = Tab()
    ((_, before),) = tab.seen["goals"]
    tab.act("improve")
    while tab.read("search").get("goals") == [f"inertia: {before}"]:
        time.sleep(0.02)
    assert tab.searched(stop=True)["offer"]
    tab.act("accept")
    assert sc.MinimizeInertia().evaluate(model.data, np.array(valid())) < 0.7 * (x**2).sum()
    assert not model.violations(valid())


def test_improving_keeps_a_cluster_that_was_made_by_hand(cli):
    model = sc.Model([0, 1, 10, 11, 30, 31], (2, 4))
    sc.IncrementalClustering(model, [0, 0, 0, 0, 1, 1]).save(STATE)
    tab = Tab()
    tab.act("move", rows=[2, 3], cluster=2)
    assert tab.improved()["message"].startswith("Nothing better")


def test_each_offer_is_applied_as_it_was_shown(school):
    first = school.act("why_not", rows=[FINN], cluster=OAK)
    school.act("why_not", rows=[CAI], cluster=ELM)
    assert school.act("accept", offer=first["offer"])["effects"] == first["effects"]


def test_a_stated_membership_stays_until_its_record_is_moved(school, cli):
    cli(f"feedback add {STATE} --in-cluster Finn Elm")
    tab = Tab()
    tab.act("lock", rows=[ADA], on=True)
    assert sc.InCluster("Finn", "Elm") in rules()
    effects = tab.act("move", rows=[FINN, IVY])["effects"]
    assert "Finn is locked, and the lock moves too" in effects["worse"]
    assert rules()[-1].cells.tolist() == [[ADA, ASH], [FINN, OAK]]


def test_a_lock_in_a_draft_does_not_hold_the_old_cluster(school):
    school.act("move", rows=[CAI], cluster=ELM, follow=True)
    assert not school.seen["locked"]
    school.act("lock", rows=[CAI, DEV], on=True)
    assert school.act("answer", rows=[CAI, DEV], same=True)["changed"]
    assert school.shown[CAI] == school.shown[DEV] == ELM
    school.act("move", rows=[IVY], cluster=ELM)
    school.act("add_rule", text="InCluster('Ivy', 'Ash')")
    assert (valid()[IVY], draft()) == (ASH, {})


def test_a_locked_cluster_is_refilled_if_it_must_be(school):
    school.act("lock", cluster=ASH, on=True)
    school.act("move", rows=[CAI], cluster=ELM)
    school.act("mend")
    assert valid()[:3] == [ASH, ASH, ELM] and not draft()


def test_a_conflict_names_its_locks(school):
    school.act("lock", rows=[CAI, FINN], on=True)
    conflict = school.act("answer", rows=[CAI, FINN], same=True)["conflict"]
    assert conflict["locks"] == [[CAI, "Cai"], [FINN, "Finn"]]


def test_undo_goes_back_through_just_what_changed(school):
    school.act("answer", rows=[ADA, BEA], same=True)
    school.act("move", rows=[CAI], cluster=ELM)
    school.act("skip", rows=[ADA, DEV])
    assert not school.act("answer", rows=[ADA, BEA], same=True)["changed"]
    assert not school.act("lock", on=False)["changed"]
    assert "skipped pair" in school.act("undo")["message"] and draft()
    school.act("undo")
    assert (draft(), len(rules())) == ({}, 3)


def test_mending_opens_a_project_with_few_moves_and_good_ranks(cli):
    home = np.arange(200) % 19
    ranks = np.where(np.arange(20) == home[:, None], 1, 9)
    ranks[[50, 90, 130, 170], 19] = 2
    model = sc.Model(200, None, [sc.count().between(5, 14)], cluster_names=list(ascii_letters[:20]))
    sc.IncrementalClustering(model, home, sc.Minimize(sc.chosen(ranks).sum())).save(STATE)
    tab = Tab()
    tab.act("move", rows=[0], cluster=19)
    tab.act("mend")
    assert np.flatnonzero(valid() != home).tolist() == [0, 50, 90, 130, 170]


def test_a_new_rule_leaves_a_locked_cluster_alone(cli):
    sc.IncrementalClustering(sc.Model([0, 1, 2, 3, 50, 51], 3), [0, 0, 1, 1, 2, 2]).save(STATE)
    tab = Tab()
    tab.act("lock", cluster=0, on=True)
    tab.act("answer", rows=[2, 3], same=False)
    assert valid().count(0) == 2 and len(rules()) == 2


def test_latitudes_and_longitudes_make_a_map(cli):
    Path("towns.csv").write_text("people,lat,lon\n5,60,0\n900,60,2\n40,61,0\n7,61,2\n")
    assert cli(f"feedback start towns.csv {STATE} -k 2 --columns people").status == 0
    (west,), (east,), (north,), _ = Tab().read("picture")["shapes"]
    assert (east[0] - west[0]) / (north[1] - west[1]) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_any_changes_keep_the_rules_and_are_undone_in_turn(school, seed):
    def snapshot():
        return valid(), draft(), list(map(repr, rules())), school.read("labels")["locked"]

    rng, earlier = np.random.default_rng(seed), []
    for action in rng.choice(["move", "move", "lock", "answer", "mend", "discard"], 25):
        before, shown, yes = snapshot(), school.shown, bool(rng.integers(2))
        given = {"rows": rng.choice(9, 2, replace=False).tolist(), "on": yes, "same": yes}
        if action == "move" and yes:
            given |= {"rows": given["rows"][:1], "cluster": int(rng.integers(3))}
        if school.act(action, **given).get("changed"):
            earlier.append(before)
        assert not sc.IncrementalClustering.load(STATE).model.violations(valid())
        if action in ("answer", "mend"):
            assert all(school.shown[row] == shown[row] for row in before[-1])
    assert len(earlier) > 10
    for before in reversed(earlier):
        Tab().act("undo")
        assert snapshot() == before


def test_why_not_offers_its_answer(school):
    report = school.act("why_not", rows=[FINN, GUS])
    assert "moving 2 points" in report["message"] and valid() == FIRST
    school.act("accept")
    assert valid()[FINN] == valid()[GUS] and len(rules()) == 2
    refusal = school.act("why_not", rows=[ADA, DEV])
    assert "needs" in refusal["message"] and "offer" not in refusal


def test_rules_are_added_switched_off_and_made_soft(school):
    school.act("add_rule", text="together('Finn', 'Gus')")
    assert valid()[FINN] == valid()[GUS]
    assert school.rule("Finn")["text"] == "Finn and Gus must be together"

    school.act("change_rule", key=school.rule("exactly 3")["key"], to="off")
    school.act("move", rows=[CAI], cluster=OAK)
    assert not draft() and Tab().rule("exactly 3")["off"]
    school.act("change_rule", key=school.rule("exactly 3")["key"], to="on")
    assert np.bincount(valid()).tolist() == [3, 3, 3]

    key = school.rule("needs")["key"]
    assert "above 0" in school.act("change_rule", key=key, to="soft", weight=0)["error"]
    school.act("change_rule", key=key, to="soft", weight=2)
    effects = school.act("move", rows=[ADA, EMILE])["effects"]
    assert not effects["breaks"] and any("needs" in each for each in effects["worse"])
    assert Tab().rule("needs")["weight"] == 2


def test_a_conflict_shows_its_rules_and_repairs(school):
    conflict = school.act("add_rule", text="together('Ada', 'Dev')")["conflict"]
    assert len(conflict["rules"]) == 2 and len(rules()) == 2
    at = next(at for text, at in conflict["repairs"] if "at most 2" in text)
    school.act("repair", at=at)
    assert valid()[ADA] == valid()[DEV] and school.rule("at most 2")


def test_a_search_covers_all_clusters_without_accents(school):
    (card,) = school.read("overview", board=True, search="EMILE")["board"]["cards"]
    assert (card["title"], [each["name"] for each in card["members"]]) == ("Elm", ["Émile"])


def test_the_download_of_a_draft_lists_what_it_breaks(school):
    assert school.ask("/download/clusters.csv").text.splitlines()[1] == "Ada,Bea,yes,Ash,Ash"
    school.act("move", rows=[ADA], cluster=ELM)
    rows = list(csv.DictReader(io.StringIO(school.ask("/download/clusters.csv").text)))
    assert rows[ADA]["cluster"] == "Elm" and "needs" in rows[ADA]["cluster_breaks"]
    book = ZipFile(io.BytesIO(school.ask("/download/clusters.xlsx").data))
    assert any(b"is 4, but should be exactly 3" in book.read(name) for name in book.namelist())
    report = school.ask("/download/clusters.html").text
    assert "Draft: these labels break rules" in report and "broken" in report


def test_a_csv_changes_only_the_cells_that_a_spreadsheet_would_run(notes):
    given = list(csv.reader(io.StringIO(Path("notes.csv").read_text())))
    got = list(csv.reader(io.StringIO(notes.ask("/download/clusters.csv").text)))
    assert [row[:4] for row in got] == [row[:4] for row in given]
    assert got[2][4] == f"'={MARKUP} note 1."


def test_a_wrong_answer_is_marked_and_listed_in_its_own_words(notes):
    for a in 0, 2, 4, 20, 22, 24:
        notes.act("answer", rows=[a, a + 1], same=True, follow=True)
    notes.act("answer", rows=[7, 30], same=True, follow=True)
    first = notes.read("rules")["rules"][0]
    assert first["suspect"] and "note 7." in first["text"] and "note 30." in first["text"]


def test_a_restart_resumes_after_a_skip(notes):
    first = notes.read("question")["question"]
    notes.act("skip", rows=[each["row"] for each in first])
    later = Tab()
    assert later.read("question")["question"] == notes.read("question")["question"] != first
    later.act("undo")
    assert later.read("question")["question"] == first


def test_scored_records_get_questions(cli):
    Path("scores.csv").write_text("a,b,score\np,q,0.9\nq,r,0.55\nr,s,0.9\np,s,0.3\n")
    assert cli(f"link scores.csv --threshold 0.5 --state {STATE}").status == 0
    tab = Tab()
    a, b = rows = [each["row"] for each in tab.read("question")["question"]]
    same = valid()[a] != valid()[b]
    tab.act("answer", rows=rows, same=same, follow=True)
    assert (valid()[a] == valid()[b]) == same


def test_a_state_from_python_shows_its_coordinates(cli):
    sc.IncrementalClustering(sc.Model([0, 1.5, 10, 12], 2), [0, 0, 1, 1]).save(STATE)
    tab = Tab()
    assert [each["name"] for each in tab.seen["columns"]] == ["row", "column 0"]
    assert tab.read("people", rows=[1])["people"][0]["cells"] == ["1", "1.5"]


def test_the_command_starts_a_state_and_resumes_it(cli, monkeypatch):
    served = []
    monkeypatch.setattr(reviewing, "serve", lambda states, _: served.extend(states) or 0)
    assert "Started shops.satclust" in cli("review SHOPS -k 2").out
    assert "Resuming" in cli("review SHOPS -k 2").out
    assert cli("review shops.satclust").status == 0
    assert served == ["shops.satclust"] * 3
    before = Path("shops.satclust").read_bytes()
    assert "other files or options" in cli("review SHOPS -k 3").err
    assert "only --port" in cli("review shops.satclust -k 3").err
    assert Path("shops.satclust").read_bytes() == before


@pytest.mark.parametrize("title", samples.JOBS)
def test_the_demos_open(title, tmp_path, monkeypatch):
    monkeypatch.setattr(samples, "_SECONDS", 2)
    state = samples.JOBS[title](tmp_path)
    tab = Tab(state)
    assert tab.seen["used"] in (3, 5) and not tab.seen["broken"]
    assert bool(Session.load(state).outlines) == tab.seen["is_map"] == (title == "A map")


def test_rules_and_conflicts_call_people_as_the_board_does(cli):
    Path("ids.csv").write_text("no,name,class\nP1,Ann,0\nP2,Bo,0\nP3,Cy,1\nP4,Di,1\n")
    given = "--id no --label-column class -k 2 --must-link P1 P2 --not-in-cluster P3 0"
    assert cli(f"feedback start ids.csv {STATE} {given}").status == 0
    tab = Tab()
    assert tab.rule("must not")["text"] == "'Cy (P3)' must not be in cluster 0"
    conflict = tab.act("add_rule", text="apart('Ann (P1)', 'Bo')")["conflict"]
    assert "'Ann (P1)' and 'Bo (P2)' must be both together and apart" in conflict["why"][-1]
    assert (
        "'Ann (P1)' and 'Bo (P2)'" in tab.act("move", rows=[0], cluster=1)["effects"]["breaks"][0]
    )
