"""``satclust pareto``."""

from dataclasses import replace

import satclust as sc
from satclust.cli.console import Exit, note, show
from satclust.cli.handing_out import write_labels
from satclust.cli.job import Job
from satclust.cli.options import Options
from satclust.cli.outputs import check_outputs, write_picture
from satclust.cli.progress import activity
from satclust.cli.summary import conflict_facts
from satclust.errors import InputError
from satclust.templating import aligned


def run(options: Options, backend: str, pick: int | None) -> Exit:
    """List the front, and write the labels of the trade-off numbered `pick`."""
    if (pick is None) != (options.output is None):
        raise InputError("--pick and -o go together: which trade-off to write, and where.")
    check_outputs(options)
    job, between = Job.read(options), options.between
    known = {goal.key: goal.objective for goal in job.goals}
    if known and not between:
        names = ", ".join(key for key in known if key != "sizes")
        raise InputError(f"Name two objectives with --between, such as: {names}.")
    goals = [known.get(name) or job.named(name, flag="--between") for name in between or ()]
    if "sizes" in known and isinstance(count := job.model.n_clusters, int):
        n, spare = job.model.data.n, job.model.outliers
        even = sc.ClusterSize((n - spare) // count, -(-n // count))
        job = replace(job, model=job.model.with_constraints(even))
        note("these are the trade-offs among even sizes.")
    with activity("Tracing the trade-offs"):
        front = job.model.pareto_front(*goals, backend=backend, **job.effort)
    if options.plot and front:
        write_picture(options.plot, sc.plots.pareto_front, front)
    if options.output and pick and front:
        if pick > len(front):
            raise InputError(f"--pick {pick}: the trade-offs run from 1 to {len(front)}.")
        write_labels(job, front[pick - 1], options.output)
    status = "infeasible" if front.conflict else "complete" if front.complete else "incomplete"
    facts = {
        "status": status,
        "front": [
            dict(zip(between or ("diameter", "separation"), each.values or (), strict=True))
            | {"sizes": each.sizes}
            for each in front
        ],
        "conflict": conflict_facts(front.conflict),
    }
    show([job.dataset.description, *_describe(front)], facts, options.json)
    return Exit.OK if front else Exit.INFEASIBLE if front.conflict else Exit.UNKNOWN


def _describe(front: sc.ParetoFront) -> list[str]:
    if front.conflict:
        return [f"Impossible. {front.conflict}"]
    picks = ["pick", *map(str, range(1, len(front) + 1))]
    return [
        aligned([(pick, *row) for pick, row in zip(picks, front.table, strict=True)]),
        front.caveat,
    ]
