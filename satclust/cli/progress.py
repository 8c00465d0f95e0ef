"""Show a search's progress on a terminal, and remember its best labels for Ctrl-C."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import satclust as sc


@contextmanager
def activity(text: str) -> Iterator[Callable[[str], object]]:
    """Keep a line with a clock on stderr, and yield a way to change it. A pipe gets nothing."""
    if not sys.stderr.isatty():
        yield lambda text: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as line:
        task = line.add_task(text)
        yield lambda text: line.update(task, description=text)


def solve_interruptibly(
    model: sc.Model, objective: sc.Objective | None, **settings: Any
) -> tuple[sc.Result, bool]:
    """`Model.solve`, and whether Ctrl-C cut it short. If so, the result is the best until then."""
    latest = sc.Progress(0, None, None, None)

    def record(progress: sc.Progress) -> None:
        nonlocal latest
        latest = progress
        say(_line(progress, objective.quantity if objective else "value"))

    try:
        with activity("Looking for labels. A first run also compiles, which takes a while") as say:
            return model.solve(objective, progress=record, **settings), False
    except KeyboardInterrupt:
        return _result(model, objective, latest), True


def _line(progress: sc.Progress, quantity: str) -> str:
    if progress.labels is None:
        return "Looking for labels"
    figures = {
        "broken weight": progress.penalty or None,
        quantity: progress.value,
        "bound": progress.bound,
    }
    known = [f"{name} {figure:.7g}" for name, figure in figures.items() if figure is not None]
    return f"Best so far: {', '.join(known) or 'valid labels'}. Ctrl-C stops and keeps it."


def _result(model: sc.Model, objective: sc.Objective | None, progress: sc.Progress) -> sc.Result:
    stats = sc.Stats("", progress.seconds, 0, 0, 0, timed_out=True)
    if progress.labels is None:
        return sc.Result(sc.Status.UNKNOWN, stats, objective=objective)
    violations = model.violations(progress.labels) if progress.penalty else []
    return sc.Result(
        sc.Status.FEASIBLE,
        stats,
        progress.labels,
        progress.value,
        progress.bound,
        broken=[each.constraint for each in violations if each.constraint is not None],
        penalty=sum(each.weight for each in violations),
        penalty_bound=0,
        objective=objective,
    )
