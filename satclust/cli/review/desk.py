"""The state file under review. Each change starts from what is on disk, and ends there."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

import satclust as sc
from satclust.cli.review.view import View
from satclust.cli.session import Session
from satclust.errors import InputError
from satclust.files.atomic import locked


class Desk:
    """Serves one request at a time.

    Attributes
    ----------
    version
        Tells apart the files that have stood at `path`. It is empty if none is known to.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.version, self._lock = path, "", Lock()
        self._refresh()

    def _on_disk(self) -> str:
        found = self.path.stat()
        return f"{found.st_ino}-{found.st_mtime_ns}-{found.st_size}"

    def _refresh(self) -> None:
        version = self._on_disk() if self.path.exists() else None
        if version != self.version:
            self.view = View(Session.load(self.path))
            self.version = version or ""

    @contextmanager
    def reading(self) -> Iterator[View]:
        with self._lock:
            self._refresh()
            yield self.view

    def change(self, action: str, given: dict[str, Any]) -> dict[str, Any]:
        """Carry out an action and save it, while any command that would change the file waits."""
        with self._lock, locked(self.path):
            self._refresh()
            if given.get("points") != self.view.points:
                raise InputError(
                    "The points have changed elsewhere, so nothing was done. Try again."
                )
            if action == "undo" and given.get("version") != self.version:
                raise InputError(
                    "There is a newer change from elsewhere. Undo again to take it back."
                )
            report = None
            try:
                report = self._carry_out(action, given)
                if report["accepted"]:
                    self.view.session.save(self.path)
                    self.version = self._on_disk()
            except BaseException as error:
                if report is not None or not isinstance(error, InputError):
                    self.version = ""  # what is in memory may not be on disk
                raise
            return report

    def _carry_out(self, action: str, given: dict[str, Any]) -> dict[str, Any]:
        view, session = self.view, self.view.session
        if action == "skip":
            first, second = map(str, view.names(given.get("rows"), 2))
            session.skipped.append((first, second, len(session.rules)))
            return view.report("Skipped.")
        if action == "undo":
            if session.skipped and session.skipped[-1][2] >= len(session.rules):
                session.skipped.pop()
                return view.report("The skipped pair is back.")
            update = session.undo()
            self.view = view = view if session.live.model.data is view.data else View(session)
            return view.report("Undone.", update)
        if action == "drop":
            update = session.live.remove(view.offered(given.get("key")), strategy=view.strategy)
            lead = "Dropped."
        else:
            constraint = self._stated(action, given)
            keys = given.get("instead_of", [])
            if not isinstance(keys, list):
                raise InputError("That constraint is no longer listed.")
            if dropped := list(map(view.offered, keys)):
                update = session.live.replace(dropped, constraint, strategy=view.strategy)
            else:
                update = session.live.add(constraint, strategy=view.strategy)
            lead = f"{'Saved' if update.accepted else 'Refused'}: {constraint.describe(view.data)}."
        if update.accepted:
            session.rules.append(session.current_rules)
        return view.report(lead, update)

    def _stated(self, action: str, given: dict[str, Any]) -> sc.Constraint:
        if action == "move":
            (point,) = self.view.names(given.get("rows"), 1)
            return sc.InCluster(point, given.get("cluster", -1))
        if action not in ("same", "different"):
            raise InputError(f"There is no action {action!r}.")
        kind = sc.MustLink if action == "same" else sc.CannotLink
        return kind(*self.view.names(given.get("rows"), 2))
