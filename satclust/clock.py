"""The time limit and Ctrl-C, for Python loops, compiled loops and SAT solvers alike.

The deadline in force is ambient, so that a scan deep inside a user's constraint obeys it too.
Python code calls `check`. Native code runs in a thread while the caller waits, since only a
waiting thread can notice Ctrl-C or the deadline and tell the native code to stop.
"""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

BRIEF = 5_000_000  # steps of a compiled loop that end too soon to be worth a thread
_THREADS = min(os.cpu_count() or 1, 8)
_NEVER = np.zeros(1, np.int32)


class OutOfTime(Exception):
    """The deadline has passed. Searches catch this and return what they have."""


class _Stopwatch:
    """Seconds that stand still while Numba compiles, so a first run gets its whole limit."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._lost = 0.0
        self._paused_at = 0.0

    def now(self) -> float:
        with self._lock:
            return (self._paused_at if self._depth else time.monotonic()) - self._lost

    def pause(self) -> None:
        with self._lock:
            if not self._depth:
                self._paused_at = time.monotonic()
            self._depth += 1

    def resume(self) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                self._lost += time.monotonic() - self._paused_at

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.pause()
        try:
            yield
        finally:
            self.resume()


stopwatch = _Stopwatch()


@dataclass
class Deadline:
    """A moment on the stopwatch. It expires early if the deadline around it does."""

    at: float
    outer: "Deadline | None" = None
    #: Whether some work under this deadline was stopped by it, or by a share of it.
    cut_short: bool = False

    @classmethod
    def after(cls, seconds: float | None, outer: "Deadline | None" = None) -> "Deadline":
        """The moment `seconds` from now; with None, never."""
        return cls(math.inf if seconds is None else stopwatch.now() + seconds, outer)

    def left(self) -> float:
        own = self.at - stopwatch.now()
        return own if self.outer is None else min(own, self.outer.left())

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (time.time() + self.left(),)  # processes share only the wall clock


def _arrive(wall_time: float) -> Deadline:
    return Deadline.after(wall_time - time.time())


_current: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


@contextmanager
def under(deadline: Deadline) -> Iterator[Deadline]:
    """Put an existing deadline in force."""
    token = _current.set(deadline)
    try:
        yield deadline
    finally:
        _current.reset(token)


def limit(seconds: float | None) -> Any:
    """A context that allows `seconds` more, within any limit already in force."""
    return under(Deadline.after(seconds, _current.get()))


def suspended() -> Any:
    """A context with no deadline at all, for the little that must be finished."""
    return under(Deadline(math.inf))


@contextmanager
def share(fraction: float) -> Iterator[None]:
    """Give a block a part of the time left, and carry on after it if that runs out."""
    try:
        with limit(left() * fraction):
            yield
    except OutOfTime:
        note_cut()


def note_cut() -> None:
    """Record, on every deadline in force, that work was cut short."""
    deadline = _current.get()
    while deadline is not None:
        deadline.cut_short, deadline = True, deadline.outer


def left() -> float:
    """Seconds until the deadline in force."""
    deadline = _current.get()
    return math.inf if deadline is None else deadline.left()


def check() -> None:
    """Raise `OutOfTime` once the deadline has passed."""
    if left() <= 0:
        raise OutOfTime


def wait(jobs: Sequence[Callable[[], T]], cancel: Callable[[], object] = lambda: None) -> list[T]:
    """Run each job in a thread, and leave none running.

    At the deadline or Ctrl-C, `cancel` must make the jobs return, unless they are brief.
    """
    check()
    results: list[Any] = [None] * len(jobs)
    errors: list[BaseException] = []
    threads: list[threading.Thread] = []
    done = [threading.Event() for _ in jobs]

    def work(index: int) -> None:
        try:
            results[index] = jobs[index]()
        except BaseException as error:
            errors.append(error)
        finally:
            done[index].set()

    try:
        for index in range(len(jobs)):
            thread = threading.Thread(target=work, args=(index,), daemon=True)
            thread.start()
            threads.append(thread)
        for event in done:
            while not event.wait(0.02):
                check()
    except BaseException:
        cancel()
        for event in done[: len(threads)]:
            while not event.wait(0.02):
                cancel()  # a solver that was still starting has missed the first call
        raise
    finally:
        for thread, event in zip(threads, done, strict=False):
            if event.is_set():
                thread.join()
    if errors:
        raise errors[0]
    return results


def run(kernel: Callable[..., T], *args: Any, work: float) -> T:
    """Call a compiled loop of about `work` steps, whose last argument is a stop flag."""
    if work < BRIEF:
        check()
        return kernel(*args, _NEVER, work=work)
    stop = np.zeros(1, np.int32)
    return wait([partial(kernel, *args, stop, work=work)], partial(stop.fill, 1))[0]


def spread(kernel: Callable[..., None], *args: Any, work: float) -> None:
    """Like `run`, on every core. The loop takes `(*args, part, n_parts, stop)`."""
    if work < BRIEF:
        return run(kernel, *args, 0, 1, work=work)
    stop = np.zeros(1, np.int32)
    jobs = [partial(kernel, *args, part, _THREADS, stop, work=work) for part in range(_THREADS)]
    wait(jobs, partial(stop.fill, 1))
