"""``satclust solve``."""

import math
import time
from bisect import bisect_left
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import satclust as sc
from satclust.cli.console import Exit, in_flags, itemise, show
from satclust.cli.handing_out import Extras, write_files
from satclust.cli.job import Job
from satclust.cli.options import Options
from satclust.cli.outputs import check_outputs
from satclust.cli.progress import activity, solve_interruptibly
from satclust.cli.summary import cluster_table, goal_values, repair_list, result_facts, verdict
from satclust.cluster_stats import measure_clusters
from satclust.files.table import listing

REPAIR_SECONDS = EVENING_SECONDS = 10
EXITS = {sc.Status.INFEASIBLE: Exit.INFEASIBLE, sc.Status.UNKNOWN: Exit.UNKNOWN}


def run(options: Options, backend: str, epsilon: float) -> Exit:
    """Read, solve, write and summarise."""
    check_outputs(options)
    job = Job.read(options)
    settings = {"backend": backend, "epsilon": epsilon, "start": job.start}
    result, interrupted = search(job, job.natural_objective(), **settings)
    return conclude(job, result, interrupted)


def search(job: Job, objective: sc.Objective | None, **settings: Any) -> tuple[sc.Result, bool]:
    """The result, and whether Ctrl-C cut it short."""
    result, interrupted = solve_interruptibly(job.model, objective, **settings, **job.solving)
    if result.labels is None or interrupted or job.model.data.has_distances:
        return result, interrupted
    if settings.get("start") is not None or not isinstance(objective, sc.MinimizeClusters | None):
        return result, False
    with suppress(KeyboardInterrupt), activity("Evening out the sizes"):
        return _evened(job, result), False
    return result, True


def _evened(job: Job, result: sc.Result) -> sc.Result:
    """Labels that are no worse and nearer to one size, since a roster has no other merit.

    The largest cluster is made as small as it can be, and then the smallest as large.
    """
    seconds = min(EVENING_SECONDS, job.seconds - result.stats.seconds)
    deadline, count = time.monotonic() + seconds, len(result.sizes)
    nameless = all(constraint.symmetric for constraint in job.model.constraints)
    model = job.model.replace(n_clusters=count) if nameless else job.model

    def meets(least: int, most: int) -> bool:
        """Take labels with sizes in this range, if some are found in time."""
        nonlocal result
        if (left := deadline - time.monotonic()) <= 0:
            return False
        limited = model.with_constraints(sc.ClusterSize(least, most))
        found = limited.solve(time_limit=left / 3, random_state=job.options.seed)
        if len(found.sizes) != count or (found.penalty or 0) > (result.penalty or 0):
            return False
        result = replace(result, labels=found.labels, broken=found.broken, penalty=found.penalty)
        return True

    placed = model.data.n - result.n_outliers
    least, most = placed // count, math.ceil(placed / count)
    even = least <= min(result.sizes.values()) and max(result.sizes.values()) <= most
    if not even and not meets(least, most):
        bisect_left(range(most, max(result.sizes.values())), True, key=lambda size: meets(1, size))
        smallest, largest = min(result.sizes.values()), max(result.sizes.values())
        bisect_left(range(least, smallest, -1), True, key=lambda size: meets(size, largest))
    return result


def conclude(job: Job, result: sc.Result, interrupted: bool, extras: Extras | None = None) -> Exit:
    """Write a result's files, and print its summary."""
    options, repairs, extras = job.options, _find_repairs(job, result), extras or Extras()
    with activity("Writing the results"):
        written = write_files(job, result, repairs, extras) + extras.written
        clusters = measure_clusters(job.model, result.labels, result.objective)
    moved = _moves(job, result)
    paragraphs = [
        "\n".join([job.dataset.description, *extras.sentences]),
        _verdict(job, result, interrupted),
        f"Moved {len(moved):,}: {listing(list(map(str, moved)))}." if moved else "",
        cluster_table(clusters),
        itemise("Given up:", [repr(constraint) for constraint in result.broken]),
        repair_list(repairs),
        _receipt(options, result, written),
    ]
    facts = {}
    if options.json:
        facts = result_facts(result) | extras.facts
        facts |= {
            "interrupted": interrupted,
            "moved": moved,
            "columns": job.model.data.columns,
            "clusters": [cluster.facts() for cluster in clusters],
            "cluster_names": job.model.cluster_names,
            "goals": [
                {"goal": goal.key, "value": value}
                for goal, value in goal_values(job, result.labels)
            ],
            "repairs": [{"kind": repair.kind, "description": str(repair)} for repair in repairs],
        }
    show(paragraphs, facts, options.json)
    return Exit.INTERRUPTED if interrupted else EXITS.get(result.status, Exit.OK)


def _find_repairs(job: Job, result: sc.Result) -> list[sc.Repair]:
    """The ways out of a conflict that turn up in a few seconds, unless Ctrl-C skips them."""
    if result.conflict:
        seconds = min(REPAIR_SECONDS, max(job.seconds - result.stats.seconds, 0))
        with suppress(KeyboardInterrupt), activity("Impossible. Looking for repairs"):
            repairs = job.model.repairs(
                job.objective, time_limit=seconds, random_state=job.options.seed
            )
            return [replace(each, description=in_flags(each.description)) for each in repairs]
    return []


def _moves(job: Job, result: sc.Result) -> list[Hashable]:
    """The points that have left their clusters in ``--start``."""
    if job.start is None or result.labels is None:
        return []
    rows = np.flatnonzero((job.start >= 0) & (job.start != result.labels))
    return [job.model.data.name(row) for row in rows.tolist()]


def _verdict(job: Job, result: sc.Result, interrupted: bool) -> str:
    if interrupted and result.labels is None:
        return "Interrupted before any valid labels were found."
    if interrupted:
        return f"Interrupted. {verdict(job, result)}"
    if result.stats.timed_out and result.status is not sc.Status.OPTIMAL:
        return f"{verdict(job, result)}\nA longer --time-limit may do better."
    return verdict(job, result)


def _receipt(options: Options, result: sc.Result, written: list[Path]) -> str:
    sentences = [f"Wrote {', '.join(map(str, written))}."] if written else []
    if options.output and result.labels is None:
        sentences.append(f"There are no labels, so {options.output} was not written.")
    elif result.labels is not None and not options.output:
        sentences.append("To save the labels, add -o labels.csv.")
    return " ".join(sentences)
