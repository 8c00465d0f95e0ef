"""The files that a result is written to: the table or the workbook, the picture and the report."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import satclust as sc
from satclust.cli.job import Job
from satclust.cli.options import Options
from satclust.cli.outputs import write_picture, write_text
from satclust.cli.session import Session
from satclust.cli.summary import verdict
from satclust.files.output import FIRST_SHEET, write_table
from satclust.files.rows import is_workbook
from satclust.files.sheets import Sheet
from satclust.report.handout import SUMMARY, Handout


@dataclass(frozen=True)
class Extras:
    """What a command has to add to the summary, to the JSON and to a workbook."""

    sentences: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    sheets: dict[str, Sheet] = field(default_factory=dict)
    written: list[Path] = field(default_factory=list)


def write_files(
    job: Job, result: sc.Result, repairs: list[sc.Repair], extras: Extras
) -> list[Path]:
    """Write each output that the result has something for, and list them."""
    options, written, shapes = job.options, [], job.dataset.table.shapes
    notes = [job.dataset.description, *extras.sentences]
    if options.output and result.labels is not None:
        lines = ([line.strip()] for line in [*notes, *verdict(job, result).splitlines()])
        write_labels(job, result, options.output, more=extras.sheets | {SUMMARY: lines})
        written.append(options.output)
    if options.plot and result.status is not sc.Status.UNKNOWN:
        from satclust.plots.maps import connections

        draw = sc.plots.conflict if result.conflict else sc.plots.clusters
        if not result.conflict and (shapes is not None or connections(job.model)):
            write_picture(options.plot, sc.plots.regions, job.model, result, shapes)
        else:
            write_picture(options.plot, draw, job.model, result)
        written.append(options.plot)
    if options.report:
        page = sc.report.page(
            job.model,
            result,
            title=f"Clusters of {options.points.name}",
            notes=notes,
            repairs=repairs,
            shapes=shapes,
            names=job.dataset.shown_names,
            summary=verdict(job, result),
        )
        write_text(options.report, page)
        written.append(options.report)
    return written


def write_labels(
    job: Job,
    found: Any,
    path: Path,
    objective: sc.Objective | None = None,
    more: dict[str, Sheet] | None = None,
) -> None:
    """Write the user's table with some labels or a result's, and with any centres marked."""
    data, sheets = job.model.data, dict[str, Sheet]()
    centres = getattr(found, "centres", None)
    if is_workbook(path):
        sheets = Handout(job.model, found, objective, job.dataset.shown_names).sheets() | (
            more or {}
        )
        taken = {FIRST_SHEET, *sheets}
        sheets |= {x: rows for x, rows in _input_sheets(job).items() if x.casefold() not in taken}
    rows = data.rows(list(centres.values())) if centres else None
    write_table(job.dataset.table, data.named_labels(data.labelling(found)), path, (), rows, sheets)


def write_state(session: Session, path: Path) -> None:
    """Write a saved clustering's table with its labels."""
    live, dataset = session.live, session.dataset
    job = Job(Options(dataset.table.path), dataset, live.model)
    write_labels(job, live.labels, path, live.objective)


def _input_sheets(job: Job) -> dict[str, Sheet]:
    """The clusters and the rules that came with the points, so that the output is a whole job."""
    from satclust.files.workbook import read_sheet

    options = job.options
    given = (options.cluster_table, options.cluster_sheet), (options.rules, options.rules_sheet)
    own = [sheet for path, sheet in given if sheet and path == options.points]
    return {sheet: read_sheet(options.points, sheet)[0] for sheet in own}
