"""``satclust cross-check`` and ``satclust export``: second opinions from other solvers."""

import csv
import io
from pathlib import Path
from typing import Any

import click
import numpy as np

from satclust.audit.cross_check import Entry
from satclust.cli.console import Exit, show, warn
from satclust.cli.job import Job
from satclust.cli.options import Options
from satclust.cli.outputs import check_outputs, write_text
from satclust.cli.progress import activity
from satclust.files.formulas import defuse


def cross_check(options: Options, backends: tuple[str, ...], dimacs: Path | None) -> Exit:
    """Compare solvers. Agreeing that the constraints are impossible is a success too."""
    check_outputs(options, dimacs)
    job = Job.read(options)
    with activity("Running each solver"):
        report = job.model.cross_check(job.objective, backends or None, dimacs=dimacs, **job.effort)
    facts = {
        "status": "agree" if report.agree else "disagree" if report.disagreements else "unknown",
        "agree": report.agree,
        "runs": [_run_facts(entry) for entry in report.entries],
        "disagreements": report.disagreements,
        "dimacs": report.dimacs and str(report.dimacs),
    }
    show([job.dataset.description, str(report)], facts, options.json)
    return Exit.OK if report.agree else Exit.FAILED if report.disagreements else Exit.UNKNOWN


def _run_facts(entry: Entry) -> dict[str, Any]:
    result = entry.result
    return {
        "backend": entry.backend,
        "status": result.status.value if result else "error",
        "value": result and result.value,
        "bound": result and result.bound,
        "seconds": entry.seconds,
    }


def export(options: Options, variables: Path | None, form: str) -> Exit:
    """Write the formula, and the literal for each point and cluster."""
    check_outputs(options, variables)
    job = Job.read(options)
    warn(job.dataset.description)
    cnf = job.model.to_cnf()
    text = cnf.to_wcnf() if form == "wcnf" else cnf.to_dimacs()
    if variables:
        write_text(variables, _variable_map(job, cnf.variables))
    if options.output:
        write_text(options.output, text)
        warn(f"Wrote {cnf.n_variables:,} variables and {len(cnf):,} clauses to {options.output}.")
    else:
        click.echo(text, nl=False)
    return Exit.OK


def _variable_map(job: Job, literals: np.ndarray) -> str:
    names = defuse(job.dataset.names(np.arange(len(literals))).astype(str))
    text = io.StringIO()
    rows = ((names[row], cluster, each) for (row, cluster), each in np.ndenumerate(literals))
    csv.writer(text).writerows([("point", "cluster", "literal"), *rows])
    return text.getvalue()
