"""Independent work through joblib, so that `n_jobs` reaches threads, processes or Dask."""

import math
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from satclust import clock

T = TypeVar("T")


def run_all(jobs: Sequence[Callable[[], T]], n_jobs: int, shared: bool = False) -> list[T | None]:
    """Each job's result, in order; None for a job that the deadline cut off.

    Each worker gets one task with its share of the jobs, so that their data travels to it once.
    Jobs that change `shared` objects always run in threads.
    """
    running: list[None] = []  # an entry for each thread that is at work
    with clock.limit(None) as deadline:
        if n_jobs == 1 or len(jobs) < 2:
            return _run(jobs, deadline, running)[0]
        from joblib import Parallel, delayed, effective_n_jobs

        count = min(effective_n_jobs(n_jobs), len(jobs))
        tasks = (delayed(_run)(jobs[first::count], deadline, running) for first in range(count))
        try:
            # The hot loops release the GIL, and threads need no copy of the data.
            shares = Parallel(
                n_jobs, "threading" if shared else None, prefer="threads", batch_size=1
            )(tasks)
        finally:
            deadline.at = -math.inf  # after Ctrl-C, stops the threads that are still at work
            while running:
                time.sleep(0.01)
        if any(cut for _, cut in shares):
            clock.note_cut()
        return [shares[at % count][0][at // count] for at in range(len(jobs))]


def _run(
    jobs: Sequence[Callable[[], T]], deadline: clock.Deadline, running: list[None]
) -> tuple[list[T | None], bool]:
    results: list[T | None] = [None] * len(jobs)
    running.append(None)
    try:
        with clock.under(deadline), clock.share(1):
            for at, job in enumerate(jobs):
                clock.check()
                results[at] = job()
    finally:
        running.pop()
    return results, deadline.cut_short
