"""``satclust pareto``."""

import satclust as sc
from satclust.cli.console import Exit, show, tabulate
from satclust.cli.job import Job
from satclust.cli.options import Options
from satclust.cli.outputs import check_outputs, write_picture
from satclust.cli.progress import activity
from satclust.cli.summary import conflict_facts
from satclust.errors import InputError
from satclust.files.output import write_table


def run(options: Options, backend: str, pick: int | None) -> Exit:
    """List the front, and write the labels of the trade-off numbered `pick`."""
    if (pick is None) != (options.output is None):
        raise InputError("--pick and -o go together: which trade-off to write, and where.")
    check_outputs(options)
    job = Job.read(options)
    with activity("Tracing the trade-offs"):
        front = job.model.pareto_front(backend=backend, **job.effort)
    if options.plot and front:
        write_picture(options.plot, sc.plots.pareto_front, front)
    if options.output and pick and front:
        if pick > len(front):
            raise InputError(f"--pick {pick}: the trade-offs run from 1 to {len(front)}.")
        write_table(job.dataset.table, front[pick - 1].labels, options.output, ())
    status = "infeasible" if front.conflict else "complete" if front.complete else "incomplete"
    facts = {
        "status": status,
        "front": [
            {"diameter": each.diameter, "separation": each.separation, "sizes": each.sizes}
            for each in front
        ],
        "conflict": conflict_facts(front.conflict),
    }
    show([job.dataset.description, *_describe(front)], facts, options.json)
    return Exit.OK if front else Exit.INFEASIBLE if front.conflict else Exit.UNKNOWN


def _describe(front: sc.ParetoFront) -> list[str]:
    if front.conflict:
        return [f"Impossible. {front.conflict}"]
    rows = [
        (str(number), f"{each.diameter:.7g}", f"{each.separation:.7g}", str(len(each.sizes)))
        for number, each in enumerate(front, start=1)
    ]
    table = tabulate([("pick", "diameter", "separation", "clusters"), *rows])
    return [table, "Time ran out before the list was complete." * (not front.complete)]
