"""A search in the background, which can be watched and stopped."""

import logging
from threading import Thread
from typing import Any

import numpy as np

import satclust as sc
from satclust import clock, thresholds
from satclust.cli.review.edits import Change, closed_clusters, trial
from satclust.cli.review.view import View
from satclust.constraints.statement import Statement
from satclust.errors import InputError
from satclust.native import ints


class Improving:
    """The best objective that keeps the locks, from valid labels.

    Attributes
    ----------
    best
        The best labels so far.
    found
        The change, once the search has ended.
    failure
        A sentence, if it has ended without one.
    """

    def __init__(self, view: View, start: Change) -> None:
        self.start, self.found, self.failure = start, start, ""
        other = trial(view, start, closed_clusters(view), thresholds.DEFAULT_SECONDS)
        self.proved, self._started = False, clock.stopwatch.now()
        self._deadline, self.best = clock.Deadline.after(None), start.labels
        self._thread = Thread(target=self._run, args=[other], daemon=True)
        self._thread.start()

    def _run(self, other: sc.IncrementalClustering) -> None:
        try:
            with clock.under(self._deadline):
                self.proved = other.improve(progress=self._note).proved
            self.found = self.start._replace(labels=ints(other.labels))
        except clock.OutOfTime:  # it was stopped between two searches
            best = self.best
            if other.objective.symmetric:  # its clusters may have been renumbered
                best = Statement.of(other.model).matched(best, self.start.labels)
            self.found = self.start._replace(labels=best)
        except InputError as error:
            self.failure = str(error)
        except Exception:
            logging.exception("The search has failed.")
            self.failure = "The search has failed, and nothing was changed."

    def _note(self, progress: sc.Progress) -> None:
        if progress.labels is not None:
            self.best = ints(progress.labels)

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        """End it, with the best labels so far."""
        self._deadline.at = -np.inf

    def progress(self) -> dict[str, Any]:
        seconds = clock.stopwatch.now() - self._started
        return {"seconds": seconds, "most": thresholds.DEFAULT_SECONDS}
