"""``satclust feedback``: change a saved clustering one constraint at a time."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import satclust as sc
from satclust.cli.console import Exit, itemise, show
from satclust.cli.constraints import column_rules, from_flags
from satclust.cli.dataset import Dataset
from satclust.cli.graphs import with_edges
from satclust.cli.handing_out import write_state
from satclust.cli.job import Job
from satclust.cli.newcomers import add_points, update_points
from satclust.cli.options import Options
from satclust.cli.outlines import outlines_of
from satclust.cli.outputs import check_outputs, write_picture
from satclust.cli.progress import activity, solve_interruptibly
from satclust.cli.session import Rule, Session, require_new
from satclust.cli.solve import conclude, search
from satclust.cli.spec import Spec
from satclust.cli.summary import cluster_table, conflict_facts
from satclust.cluster_stats import measure_clusters
from satclust.errors import InputError
from satclust.files.atomic import locked
from satclust.report.constraints import one_by_one


def start(options: Options, state: Path, origin: str = "") -> Exit:
    """Save the user's labels, mended if need be, or else those of a fresh solve."""
    check_outputs(options, state)
    with locked(state):
        return _start(options, state, origin)


def _start(options: Options, state: Path, origin: str) -> Exit:
    require_new(state)
    job = Job.read(options)
    labels = job.start
    if labels is not None and job.model.n_clusters is None and not job.model.cluster_names:
        job = replace(job, model=job.model.replace(n_clusters=len(np.unique(labels[labels >= 0]))))
    objective = job.natural_objective()
    if labels is None or -1 in labels or any(each.hard for each in job.model.violations(labels)):
        if labels is None:
            result, interrupted = search(job, objective)
        else:  # This only asks whether the labels can be mended.
            result, interrupted = solve_interruptibly(job.model, None, **job.solving)
        if result.labels is None or interrupted:
            return conclude(job, result, interrupted)
        labels = result.labels if labels is None else labels
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the summary says it
        live = sc.IncrementalClustering(
            job.model,
            labels,
            objective,
            keep_count=job.objective is None or None,
            time_limit=job.effort["time_limit"],
            random_state=options.seed,
        )
    rules = [column_rules(options, job.dataset)]
    session = Session(live, job.dataset.table, options.inputs, job.dataset.layout, rules)
    session.clusters, session.origin = job.dataset.clusters, origin
    if job.dataset.table.shapes is not None:
        session.outlines = outlines_of(job.dataset.table.shapes, session.row_keys)
    session.save(state)
    update = live.last_update if live.last_update.moved else None
    return _conclude(options, session, update, f"{job.dataset.description}\nStarted {state}.")


def add(options: Options, strategy: str) -> Exit:
    """Add all the constraints on the command line, or none."""

    def extend(session: Session) -> sc.Update:
        dataset = session.dataset
        constraints = _stated(options, dataset)
        session.table = dataset.table  # It now knows any column of sizes.
        session.rules.append([*session.current_rules, *column_rules(options, dataset)])
        return session.live.add(constraints, strategy=strategy)

    return _change(options, extend)


def grow(options: Options, new: Path, moves: int) -> Exit:
    """Add the points in another file."""

    def extend(session: Session) -> sc.Update:
        check_outputs(options, protected=[new])
        session.rules.append(session.current_rules)
        return add_points(session, replace(options, points=new), moves)

    # A conflict names refused points, which the picture has no place for.
    return _change(options, extend, drawable=False)


def revise(options: Options, new: Path, moves: int) -> Exit:
    """Give the points in another file the weights and values that they have there."""

    def change(session: Session) -> sc.Update:
        check_outputs(options, protected=[new])
        session.keep_table()
        return update_points(session, replace(options, points=new), moves)

    return _change(options, change)


def shrink(options: Options, names: Sequence[str], moves: int) -> Exit:
    """Remove some points."""

    def change(session: Session) -> sc.Update:
        dataset = session.dataset
        points = [dataset.point(name, None, "remove-points") for name in names]
        session.remove_rows(dataset.data.rows(points))
        return session.live.remove_points(points, moves=moves)

    return _change(options, change, drawable=False)


def remove(options: Options, strategy: str) -> Exit:
    """Drop the constraints on the command line. Each link in a file is dropped on its own."""

    def drop(session: Session) -> sc.Update:
        dataset, model = session.dataset, session.live.model
        dropped = column_rules(options, dataset)
        session.rules.append([rule for rule in session.current_rules if rule not in dropped])
        stated = one_by_one(_stated(options, dataset), dataset.data)
        return session.live.remove(*stated, *_outgrown(model, dataset, dropped), strategy=strategy)

    return _change(options, drop)


def _outgrown(model: sc.Model, dataset: Dataset, rules: list[Rule]) -> Iterator[sc.Constraint]:
    """What ``--apart`` asked of a group before new points joined it."""
    held = set(model.constraints)
    for flag, column in rules:
        for group in dataset.groups(column) if flag == "--apart" else ():
            names = [dataset.data.name(row) for row in group]
            yield from held & {sc.CannotLink(*names[:size]) for size in range(2, len(names))}


def undo(options: Options) -> Exit:
    """Take back the last change."""
    return _change(options, Session.undo)


def suggest(options: Options, count: int) -> Exit:
    """List the pairs that are most worth asking about, and the answers that look wrong."""
    live = _open(options).live
    with activity("Choosing the pairs"):
        pairs, suspects = live.suggest(count), list(map(repr, live.suspects()))
    asked = itemise("Same or different?", [f"{a}  {b}" for a, b in pairs], most=count)
    paragraphs = [asked or "No pair is left to ask about.", itemise("Likely mistakes:", suspects)]
    show(paragraphs, {"status": "feasible", "pairs": pairs, "suspects": suspects}, options.json)
    return Exit.OK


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


def _stated(options: Options, dataset: Dataset) -> list[sc.Constraint]:
    spec = Spec.read(options)
    dataset = with_edges(replace(dataset, index_base=options.index_base), options)
    if spec.outliers is not None:
        raise InputError("The number of outliers was fixed at the start. Remove it here.")
    if spec.goals:
        raise InputError(
            f"{spec.goals[0][0]}: the objective was fixed at the start. Remove it here."
        )
    if constraints := [
        *from_flags(options, dataset, spec.mentions("edges")),
        *spec.constraints(dataset),
    ]:
        return constraints
    raise InputError("Name a constraint, as in --cannot-link A B.")


def _change(
    options: Options, change: Callable[[Session], sc.Update], drawable: bool = True
) -> Exit:
    """Read, change and write the state, while any other command that would change it waits."""
    with activity("Updating the clusters"), locked(options.points):
        session = _open(options)
        update = change(session)
        if update.accepted:
            session.save(options.points)
    return _conclude(options, session, update, drawable=drawable)


def _conclude(
    options: Options,
    session: Session,
    update: sc.Update | None,
    lead: str = "",
    drawable: bool = True,
) -> Exit:
    """Write the outputs, which show the unchanged labels after a refusal, and summarise."""
    live, conflict = session.live, update.conflict if update else None
    if options.output:
        write_state(session, options.output)
    if options.plot and conflict and drawable:
        write_picture(options.plot, sc.plots.conflict, live.model, conflict)
    elif options.plot and update and not conflict:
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
        "clusters": [cluster.facts() for cluster in clusters],
        "labels": live.labels.tolist(),
    }
    show([lead, str(update or ""), "" if refused else cluster_table(clusters)], facts, options.json)
    return Exit.INFEASIBLE if conflict else Exit.UNKNOWN if refused else Exit.OK
