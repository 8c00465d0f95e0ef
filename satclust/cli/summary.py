"""Clusters, conflicts and repairs, as text for people and as facts for JSON."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import satclust as sc
from satclust.cli.console import itemise
from satclust.cli.goals import Goal
from satclust.cli.job import Job
from satclust.cluster_stats import Cluster, as_rows
from satclust.native import ints
from satclust.result import VALID
from satclust.templating import aligned

_SHOWN = 20


def cluster_table(clusters: Sequence[Cluster]) -> str:
    """Each cluster's size and diameter, and the two points that are that far apart."""
    if not clusters:
        return ""
    table = aligned(as_rows(clusters[:_SHOWN]))
    if len(clusters) > _SHOWN:
        table += f"\nand {len(clusters) - _SHOWN:,} more clusters"
    return table


def goal_values(job: Job, labels: Any) -> list[tuple[Goal, float]]:
    """Each goal with its value, if there are labels."""
    if labels is None:
        return []
    data = job.model.data
    return [(goal, goal.objective.evaluate(data, data.labelling(labels))) for goal in job.goals]


def goal_list(job: Job, labels: Any) -> str:
    """How some labels do in each goal, if there are any."""
    found = enumerate(goal_values(job, labels), start=1)
    lines = [f"{n}. {goal.words(value, ints(labels))}" for n, (goal, value) in found]
    return itemise("The goals, in order:", lines, most=len(lines))


def verdict(job: Job, result: sc.Result) -> str:
    """A result's summary. For a job with goals, it lists those in their order."""
    if not (goals := goal_list(job, result.labels)):
        return result.summary
    headline = VALID
    if result.status is sc.Status.OPTIMAL:
        headline = "Optimal: the labels obey every hard constraint, and nothing better exists."
    _, *others = replace(result, values=None).summary.splitlines()
    return "\n".join([headline, goals, *others])


def repair_list(repairs: Sequence[sc.Repair]) -> str:
    """The ways out of a conflict."""
    return itemise("Any one of these changes makes it possible:", repairs)


def conflict_facts(conflict: sc.Conflict | None) -> dict[str, Any] | None:
    """A conflict's constraints and explanation."""
    if conflict is None:
        return None
    constraints = [repr(constraint) for constraint in conflict.constraints]
    return {"constraints": constraints, "minimal": conflict.minimal, "explanation": str(conflict)}


def result_facts(result: sc.Result) -> dict[str, Any]:
    """What a result proves, and its labels."""
    return {
        "status": result.status.value,
        "objective": result.objective.quantity if result.objective else None,
        "value": result.value,
        "bound": result.bound,
        "values": result.values,
        "centres": result.centres,
        "penalty": result.penalty,
        "penalty_bound": result.penalty_bound,
        "broken": [repr(constraint) for constraint in result.broken],
        "conflict": conflict_facts(result.conflict),
        "notes": list(result.notes),
        "seconds": result.stats.seconds,
        "labels": None if result.labels is None else result.labels.tolist(),
    }
