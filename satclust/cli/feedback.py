"""``satclust feedback``: change a saved clustering one constraint at a time."""

import warnings
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

import satclust as sc
from satclust.cli.console import Exit, itemise, show
from satclust.cli.constraints import from_flags
from satclust.cli.job import Job
from satclust.cli.options import Options
from satclust.cli.outputs import check_outputs, write_picture
from satclust.cli.progress import activity, solve_interruptibly
from satclust.cli.session import Session
from satclust.cli.solve import conclude
from satclust.cli.spec import Spec
from satclust.cli.summary import cluster_table, conflict_facts
from satclust.cluster_stats import measure_clusters
from satclust.errors import InputError
from satclust.files.output import write_table
from satclust.report.constraints import one_by_one


def start(options: Options, state: Path) -> Exit:
    """Save the user's labels, mended if need be, or else those of a fresh solve."""
    check_outputs(options, state)
    if state.exists():
        raise InputError(f"{state} exists, and may hold feedback. Delete it, or use another name.")
    if options.label_column and not options.labels:
        options = replace(options, labels=options.points)
    job = Job.read(options)
    labels = job.labels() if options.labels else None
    if labels is not None and options.clusters is None:
        job = replace(job, model=job.model.replace(n_clusters=len(np.unique(labels))))
    objective = job.natural_objective()
    if labels is None or any(each.hard for each in job.model.violations(labels)):
        # With labels to mend, this only asks whether that is possible.
        goal = objective if labels is None else None
        result, interrupted = solve_interruptibly(job.model, goal, **job.effort)
        if result.labels is None or interrupted:
            return conclude(job, result, interrupted)
        labels = result.labels if labels is None else labels
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the summary says it
        live = sc.IncrementalClustering(
            job.model,
            labels,
            objective,
            time_limit=job.effort["time_limit"],
            random_state=options.seed,
        )
    session = Session(live, job.dataset.table, options.inputs)
    session.save(state)
    update = live.last_update if live.last_update.moved else None
    return _conclude(options, session, update, f"{job.dataset.description}\nStarted {state}.")


def add(options: Options, strategy: str) -> Exit:
    """Add all the constraints on the command line, or none."""
    return _change(options, lambda each: each.live.add(_stated(options, each), strategy=strategy))


def remove(options: Options) -> Exit:
    """Drop the constraints on the command line. Each link in a file is dropped on its own."""

    def drop(session: Session) -> sc.Update:
        return session.live.remove(*one_by_one(_stated(options, session), session.dataset.data))

    return _change(options, drop)


def undo(options: Options) -> Exit:
    """Take back the last change."""
    return _change(options, lambda session: session.live.undo())


def display(options: Options) -> Exit:
    """List the constraints and the clusters, and change nothing."""
    session = _open(options)
    model = session.live.model
    listed = itemise("Constraints:", [repr(each) for each in model.constraints], most=50)
    return _conclude(options, session, None, listed or "There are no constraints.")


def _open(options: Options) -> Session:
    session = Session.load(options.points)
    check_outputs(options, protected=session.sources)
    return session


def _stated(options: Options, session: Session) -> list[sc.Constraint]:
    spec, dataset = Spec.read(options), session.dataset
    if spec.goal is not None:
        raise InputError(f"{options.spec}: the objective was fixed at the start. Remove it here.")
    if constraints := [*from_flags(options, dataset), *spec.constraints(dataset)]:
        return constraints
    raise InputError("Name a constraint, as in --cannot-link A B.")


def _change(options: Options, change: Callable[[Session], sc.Update]) -> Exit:
    session = _open(options)
    with activity("Updating the clusters"):
        update = change(session)
    if update.accepted:
        session.save(options.points)
    return _conclude(options, session, update)


def _conclude(options: Options, session: Session, update: sc.Update | None, lead: str = "") -> Exit:
    """Write the outputs, which show the unchanged labels after a refusal, and summarise."""
    live, conflict = session.live, update.conflict if update else None
    if options.output:
        write_table(session.table, live.labels, options.output, ())
    if options.plot and conflict:
        write_picture(options.plot, sc.plots.conflict, live.model, conflict)
    elif options.plot and update:
        write_picture(options.plot, sc.plots.moves, live, update)
    elif options.plot:
        write_picture(options.plot, sc.plots.clusters, live.model, live.labels)
    refused = update is not None and not update.accepted
    clusters = measure_clusters(live.model, live.labels, live.objective)
    facts = {
        "status": "infeasible" if conflict else "unknown" if refused else "feasible",
        "accepted": not refused,
        "moved": update.moved if update else [],
        "before": update.before if update else None,
        "value": live.value,
        "conflict": conflict_facts(conflict),
        "clusters": [asdict(cluster) for cluster in clusters],
        "labels": live.labels.tolist(),
    }
    show([lead, str(update or ""), cluster_table(clusters) * (not refused)], facts, options.json)
    return Exit.INFEASIBLE if conflict else Exit.UNKNOWN if refused else Exit.OK
