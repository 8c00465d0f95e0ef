"""The state file under review. Each change starts from what is on disk, and ends there."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

from satclust.cli.review.actions import Actions
from satclust.cli.session import Session
from satclust.errors import InputError
from satclust.files.atomic import locked

#: What these do depends on all that came before.
_ONLY_IF_CURRENT = "undo", "accept", "repair", "discard"


class Desk:
    """Serves one request at a time.

    Attributes
    ----------
    version
        Tells apart the files that have stood at `path`. It is empty if none is known to.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, Lock()
        self.version = self.on_disk() if path.exists() else ""
        self.actions = Actions(Session.load(path))

    def on_disk(self) -> str:
        """The version that there is now. This waits for no other request."""
        if not self.path.exists():
            raise InputError(f"The file {self.path.name} is gone, so nothing more can be saved.")
        found = self.path.stat()
        return f"{found.st_ino}-{found.st_mtime_ns}-{found.st_size}"

    def _refresh(self) -> None:
        if (version := self.on_disk()) != self.version:
            if self.actions.improving:
                self.actions.improving.stop()
            self.actions, self.version = Actions(Session.load(self.path)), version

    @contextmanager
    def reading(self) -> Iterator[Actions]:
        with self._lock:
            self._refresh()
            yield self.actions

    def change(self, action: str, given: dict[str, Any]) -> dict[str, Any]:
        """Carry out an action and save it, while any command that would change the file waits."""
        with self._lock, locked(self.path):
            self._refresh()
            if given.get("points") != self.actions.view.checksum:
                raise InputError(
                    "The points have changed elsewhere, so nothing was done. Try again."
                )
            if action in _ONLY_IF_CURRENT and given.get("version") != self.version:
                raise InputError("There is a newer change from elsewhere, so nothing was done.")
            report = None
            try:
                report = self.actions.carry_out(action, given)
                if report["changed"]:
                    self.actions.view.session.save(self.path)
                    self.version = self.on_disk()
            except BaseException as error:
                if report is not None or not isinstance(error, InputError):
                    self.version = ""  # what is in memory may not be on disk
                raise
            return report
