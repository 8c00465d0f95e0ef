"""``satclust cross-check``, ``export`` and ``prove``: second opinions from other tools."""

import csv
import io
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import numpy as np

import satclust as sc
from satclust.audit.cross_check import Entry
from satclust.audit.export import ModelCNF
from satclust.cli.console import Exit, show, warn
from satclust.cli.job import Job
from satclust.cli.options import Options
from satclust.cli.outputs import check_outputs, write_text
from satclust.cli.progress import activity
from satclust.cli.summary import result_facts
from satclust.errors import InputError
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
        write_text(variables, _variable_map(job, cnf))
    if options.output:
        write_text(options.output, text)
        warn(f"Wrote {cnf.n_variables:,} variables and {len(cnf):,} clauses to {options.output}.")
    else:
        click.echo(text, nl=False)
    return Exit.OK


def prove(options: Options, folder: Path) -> Exit:
    """Solve, and write the proof of what was found."""
    job = Job.read(options)
    with activity("Solving"):
        result = job.model.solve(job.objective, **job.effort)
    paragraphs, facts = [job.dataset.description, str(result)], result_facts(result)
    if result.status is sc.Status.FEASIBLE and not (job.objective and job.objective.exact):
        raise InputError(
            "The constraints can all hold, so there is nothing to prove. To prove an optimum, "
            "name an objective such as --minimize diameter."
        )
    proofs = None
    if result.status in (sc.Status.OPTIMAL, sc.Status.INFEASIBLE):
        with activity("Writing the proof"), suppress(TimeoutError):
            proofs = sc.export_proof(job.model, result, folder, time_limit=job.effort["time_limit"])
    if proofs is None:
        paragraphs.append("There is no proof yet, so nothing was written. Raise --time-limit.")
    else:
        paragraphs.append(f"Wrote the proof to {folder}. proof.txt there says how to check it.")
    files = [
        {"formula": str(p.formula), "proof": str(p.proof), "claim": p.claim} for p in proofs or ()
    ]
    show(paragraphs, facts | {"proofs": files}, options.json)
    return Exit.UNKNOWN if proofs is None else Exit.OK


def _variable_map(job: Job, cnf: ModelCNF) -> str:
    literals, data = cnf.variables, job.model.data
    names = defuse(job.dataset.names(np.arange(len(literals))).astype(str).tolist())
    text = io.StringIO()
    rows = ((names[row], cluster, each) for (row, cluster), each in np.ndenumerate(literals))
    out = (
        (names[row], -1, cnf.literal(data.name(row), -1))
        for row in range(data.n if data.outliers else 0)
    )
    csv.writer(text).writerows([("point", "cluster", "literal"), *rows, *out])
    return text.getvalue()
