"""Independent work through joblib, so that `n_jobs` reaches threads, processes or Dask."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from satclust import clock

T = TypeVar("T")


def run_all(jobs: Sequence[Callable[[], T]], n_jobs: int) -> list[T | None]:
    """Each job's result, in order; None for a job that the deadline cut off."""
    with clock.limit(None) as deadline:
        if n_jobs == 1 or len(jobs) < 2:
            return [_run(job, deadline) for job in jobs]
        from joblib import Parallel, delayed

        try:
            # The hot loops release the GIL, and threads need no copy of the data.
            return Parallel(n_jobs, prefer="threads")(delayed(_run)(job, deadline) for job in jobs)
        finally:
            deadline.at = -math.inf  # after Ctrl-C, stops the threads that are still at work


def _run(job: Callable[[], T], deadline: clock.Deadline) -> T | None:
    try:
        with clock.under(deadline):
            clock.check()
            return job()
    except clock.OutOfTime:
        return None
