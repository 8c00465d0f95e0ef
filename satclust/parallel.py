"""Independent work through joblib, so that `n_jobs` reaches threads, processes or Dask."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from satclust import clock

T = TypeVar("T")


def run_all(jobs: Sequence[Callable[[], T]], n_jobs: int, shared: bool = False) -> list[T | None]:
    """Each job's result, in order; None for a job that the deadline cut off.

    Each worker gets one task with its share of the jobs, so that their data travels to it once.
    Jobs that change `shared` objects always run in threads.
    """
    with clock.limit(None) as deadline:
        if n_jobs == 1 or len(jobs) < 2:
            return _run(jobs, deadline)[0]

        from joblib import Parallel, delayed, effective_n_jobs, parallel

        def cancel() -> None:
            deadline.at = -math.inf

        count = min(effective_n_jobs(n_jobs), len(jobs))
        tasks = [partial(_run, jobs[first::count], deadline) for first in range(count)]
        # The hot loops release the GIL, and threads need no copy of the data. joblib's own threads
        # would outlive the call.
        backend = parallel.get_active_backend(prefer="threads")[0]
        if shared or getattr(backend, "supports_sharedmem", False):
            with clock.suspended():  # each task stops at the deadline by itself
                shares = clock.wait(tasks, cancel)
        else:
            shares = Parallel(count, batch_size=1)(delayed(task)() for task in tasks)
        if any(cut for _, cut in shares):
            clock.note_cut()
        return [shares[at % count][0][at // count] for at in range(len(jobs))]


def _run(jobs: Sequence[Callable[[], T]], deadline: clock.Deadline) -> tuple[list[T | None], bool]:
    results: list[T | None] = [None] * len(jobs)
    with clock.under(deadline), clock.share(1):
        for at, job in enumerate(jobs):
            clock.check()
            results[at] = job()
    return results, deadline.cut_short
