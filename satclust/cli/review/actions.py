"""What the page can ask for. Each action returns a report, which says if it needs saving."""

from collections.abc import Callable
from typing import Any

import numpy as np

import satclust as sc
from satclust.cli.review import edits
from satclust.cli.review.checks import Checks
from satclust.cli.review.edits import Change, Refused
from satclust.cli.review.improving import Improving
from satclust.cli.review.rules import RuleList, repair_in_words, unwrapped
from satclust.cli.review.view import View, is_lock
from satclust.cli.session import Session
from satclust.cli.text.reader import read_condition
from satclust.cli.text.syntax import Syntax
from satclust.cli.why_not import keeping_sizes
from satclust.constraints.locks import SwitchedOff
from satclust.errors import InputError, counted
from satclust.native import ints
from satclust.tabulation.tables import in_figures

Report = dict[str, Any]
ACTIONS = (
    *("move", "lock", "mend", "discard", "undo", "accept", "improve", "why_not"),
    *("answer", "skip", "add_rule", "change_rule", "repair"),
)


class Actions:
    """Carries out the page's requests on one session.

    `offers` are the changes that any tab has been shown since the last one was made.
    """

    def __init__(self, session: Session) -> None:
        self._open(session)

    def _open(self, session: Session) -> None:
        self.view = View(session)
        self.rules, self._checks = RuleList(self.view), Checks(self.view)
        self.offers: list[Change] = []
        self.improving: Improving | None = None
        self.placed: dict[int, int] = {}  # the moves by hand since the state was opened

    @property
    def checks(self) -> Checks:
        if not self._checks.are_current(self.view):
            self._checks = Checks(self.view)
        return self._checks

    def carry_out(self, action: str, given: dict[str, Any]) -> Report:
        """The report has `changed` if the session has."""
        if action not in ACTIONS:
            raise InputError("The page cannot do that.")
        if self.improving and self.improving.running:
            raise InputError("A search is running. Stop it first.")
        try:
            report = getattr(self, f"_{action}")(given)
        except Refused as refused:
            found = self.rules.refusal(refused, with_repairs=action != "answer")
            mending = action in ("mend", "improve")
            lead = "The draft cannot be mended." if mending else "That is not possible."
            return {"message": lead, "changed": False, "conflict": found}
        if report["changed"]:
            self.offers, self.improving, self.rules.repairs = [], None, []
        return report

    def _made(self, change: Change, message: str) -> Report:
        before, locked = self.view.labels, self.view.locked
        if not edits.commit(self.view, change):
            return {"message": "That changes nothing.", "changed": False}
        effects = self.checks.between(before, self.view.labels, locked)
        return {"message": message, "changed": True, "effects": effects}

    def _offered(self, change: Change, message: str) -> Report:
        effects = self.checks.between(self.view.labels, change.shown)
        report = {"message": message, "changed": False, "effects": effects}
        if effects["moved"]:
            self.offers.append(change)
            report["offer"] = len(self.offers)
        return report

    def targets(self, given: dict[str, Any]) -> dict[int, int]:
        """The new cluster of each row in a move, or in a swap if no cluster is given."""
        if "cluster" in given:
            return dict.fromkeys(
                self.view.rows(given.get("rows")), self.view.cluster(given["cluster"])
            )
        rows = self.view.rows(given.get("rows"), 2)
        return dict(zip(rows, self.view.labels[rows[::-1]].tolist(), strict=True))

    def preview(self, given: dict[str, Any]) -> dict[str, Any]:
        """What a move or a swap would do."""
        change = edits.moved(self.view, self.targets(given))
        return self.checks.between(self.view.labels, change.shown, self.view.locked)

    def _move(self, given: dict[str, Any]) -> Report:
        targets = self.targets(given)
        change, message = edits.moved(self.view, targets), "Moved."
        if given.get("follow") and min(targets.values()) >= 0 and change.is_valid(self.view):
            change = change._replace(locked=ints(np.union1d(change.locked, list(targets))))
            message = "Moved, and locked so that later answers keep to it."
        self.placed |= targets
        return self._made(change, message)

    def _lock(self, given: dict[str, Any]) -> Report:
        """Some rows, the members of a cluster, or else everyone."""
        view, on = self.view, bool(given.get("on"))
        rows = np.arange(view.data.n)
        if "cluster" in given:
            rows = rows[view.labels == view.cluster(given["cluster"])]
        elif "rows" in given:
            rows = ints(view.rows(given["rows"]))
        if on and (view.live.labels[rows] < 0).any():
            raise InputError(
                "An outlier cannot be locked, and nor can one that a draft has placed."
            )
        count = len(np.setdiff1d(rows, view.locked) if on else np.intersect1d(rows, view.locked))
        message = f"{'Locked' if on else 'Unlocked'} {counted(count, 'record')}."
        return self._made(edits.locking(view, rows.tolist(), on), message)

    def _require_draft(self) -> None:
        if not self.view.session.draft:
            raise InputError("No rule is broken.")

    def _mend(self, given: dict[str, Any]) -> Report:
        self._require_draft()
        return self._made(edits.mended(self.view, self.placed), "Mended.")

    def _discard(self, given: dict[str, Any]) -> Report:
        self._require_draft()
        return self._made(
            Change.present(self.view)._replace(draft={}), "Back at the last valid labels."
        )

    def _undo(self, given: dict[str, Any]) -> Report:
        session, before = self.view.session, self.view.labels
        if session.skipped and session.skipped[-1][2] >= session.steps:
            session.skipped.pop()
            return {"message": "The skipped pair is back.", "changed": True}
        if not session.undo_draft():
            session.undo()
        if session.live.model.data is not self.view.data:
            self._open(session)
            return {"message": "Undone.", "changed": True}
        effects = self.checks.between(before, self.view.labels)
        return {"message": "Undone.", "changed": True, "effects": effects}

    def _accept(self, given: dict[str, Any]) -> Report:
        offer = given.get("offer")
        if type(offer) is not int or not 0 < offer <= len(self.offers):
            raise InputError("The plan has changed since, so that is no longer on offer.")
        return self._made(self.offers[offer - 1], "Accepted.")

    def _improve(self, given: dict[str, Any]) -> Report:
        view = self.view
        if not view.live.objective.quantity and all(each.is_hard for each in view.rules):
            raise InputError("There is no goal to improve.")
        start = edits.mended(view, self.placed) if view.session.draft else Change.present(view)
        self.improving = Improving(view, start)
        return {"message": "Improving.", "changed": False, "searching": True}

    def searched(self) -> Report:
        """The progress of the search or, once it has ended, what it offers."""
        if (search := self.improving) is None:
            raise InputError("The plan has changed, so the search was dropped.")
        if search.running:
            goals = self.checks.of(search.best).goals
            so_far = [f"{goal.quantity}: {in_figures(value)}" for goal, value in goals]
            return {"searching": True, "goals": so_far} | search.progress()
        if search.failure:
            raise InputError(search.failure)
        if np.array_equal(search.found.labels, self.view.labels):
            best = "Nothing better exists" if search.proved else "Nothing better was found"
            return {"message": f"{best} that keeps the locks.", "changed": False}
        return self._offered(search.found, "This is the best that was found.")

    def _why_not(self, given: dict[str, Any]) -> Report:
        view, live = self.view, self.view.live
        if view.session.draft:
            raise InputError("There is a draft. Mend it or discard it, and then ask.")
        if "cluster" in given:
            (row,), cluster = view.rows(given.get("rows"), 1), view.cluster(given["cluster"])
            wish = view.placing(row, cluster)
        else:
            a, b = rows = view.rows(given.get("rows"), 2)
            together = view.labels[a] == view.labels[b] >= 0
            wish = (sc.CannotLink if together else sc.MustLink)(*map(view.data.name, rows))
        answer, _ = keeping_sizes(live.model, wish, live.labels, live.objective, time_limit="auto")
        if answer.labels is None:
            return {"message": str(answer), "changed": False}
        lead = str(answer).splitlines()[0].removesuffix(":").removesuffix(".")
        return self._offered(Change.present(view)._replace(labels=ints(answer.labels)), f"{lead}.")

    def _answer(self, given: dict[str, Any]) -> Report:
        kind = sc.MustLink if given.get("same") else sc.CannotLink
        link = kind(*map(self.view.data.name, self.view.rows(given.get("rows"), 2)))
        keys = given.get("instead_of")
        dropped = list(map(self.rules.offered, keys if isinstance(keys, list) else []))
        rules = [*self.rules.replacing(dropped, []), link]
        change = edits.with_rules(self.view, rules, self._strategy(given))
        return self._made(change, f"Saved: {self.rules.words(link)}.")

    def _strategy(self, given: dict[str, Any]) -> str:
        return "learn" if given.get("follow") and self.view.learns else "fewest_moves"

    def _skip(self, given: dict[str, Any]) -> Report:
        view = self.view
        first, second = (str(view.data.name(row)) for row in view.rows(given.get("rows"), 2))
        view.session.skipped.append((first, second, view.session.steps))
        return {"message": "Skipped.", "changed": True}

    def _add_rule(self, given: dict[str, Any]) -> Report:
        view = self.view
        rule = read_condition(Syntax(str(given.get("text", "")), "The rule"), view.dataset)
        words = rule.describe(view.data)
        if isinstance(rule, sc.InCluster):  # it is a move, mended if need be, and then a lock
            row, cluster = view.data.row(rule.point), view.data.cluster(rule.cluster)
            change = edits.mended(view, self.placed, {row: cluster})
            locked = ints(np.union1d(change.locked, [row]))
            return self._made(change._replace(locked=locked), f"Locked: {words}.")
        return self._made(edits.with_rules(view, [*view.rules, rule]), f"Added: {words}.")

    def _change_rule(self, given: dict[str, Any]) -> Report:
        old, to = self.rules.offered(given.get("key")), given.get("to")
        on, hard = unwrapped(old)
        weight: Any = given.get("weight")
        if to == "soft" and (type(weight) not in (int, float) or not 0 < weight < np.inf):
            raise InputError("A soft rule needs a cost above 0.")
        forms: dict[str, tuple[str, Callable[[], list[sc.Constraint]]]] = {
            "off": ("Switched off", lambda: [SwitchedOff(on)]),
            "on": ("Switched on", lambda: [on]),
            "soft": ("Made soft", lambda: [sc.Soft(hard, weight)]),
            "hard": ("Made hard", lambda: [hard]),
            "removed": ("Removed", list),
        }
        if not isinstance(to, str) or to not in forms:
            raise InputError("The page cannot do that to a rule.")
        verb, new = forms[to]
        strategy = self._strategy(given) if to == "removed" else "fewest_moves"
        change = edits.with_rules(self.view, self.rules.replacing([old], new()), strategy)
        return self._made(change, f"{verb}: {self.rules.words(hard)}.")

    def _repair(self, given: dict[str, Any]) -> Report:
        at, repairs = given.get("at"), self.rules.repairs
        if type(at) is not int or not 0 <= at < len(repairs):
            raise InputError("That repair is no longer on offer.")
        rules = [each for each in repairs[at].model.constraints if not is_lock(each)]
        return self._made(
            edits.with_rules(self.view, rules), f"Done. {repair_in_words(repairs[at])}"
        )
